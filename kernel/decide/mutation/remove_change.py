"""The operators that remove or alter genes. One that cannot apply makes no edit."""

import numpy as np

from ...codes import Edit, NodeKind
from ...genes import NodeGene
from ...genes.edits import ABSENT, Draft
from ...numeric import maths
from ...numeric.arrays import Array
from ...numeric.jit import as_int, compiled, inlined
from ...numeric.rng import Stream, around_zero
from .constraints import MutationSettings, fresh_bias
from .edit_log import EditLog, add_candidate, change, draw_candidate
from .operators import Op
from .reachability import clear_marks, spread_marks

TIME_CONSTANT_MIN, TIME_CONSTANT_MAX = 0.05, 100.0  # in steps of the network


@inlined
def alter_connection(draft: Draft, log: EditLog, stream: Stream, operator: int) -> None:
    """Remove, enable or disable one."""
    removing, enabling = operator == Op.REMOVE_CONNECTION, operator == Op.ENABLE_CONNECTION
    for at in range(draft.extent.connections):
        add_candidate(
            log,
            as_int(draft.connections[at].innovation),
            removing or draft.connections[at].enabled != enabling,
        )
    gene = draw_candidate(log, stream)
    if gene != ABSENT:
        edit = Edit.REMOVE_CONNECTION if removing else Edit.SET_ENABLED
        change(draft, log, edit, gene, 1.0 if enabling else 0.0)


@compiled
def remove_with_connections(draft: Draft, log: EditLog, node_id: int) -> None:
    """Remove a neuron, after every connection to it or from it."""
    for at in range(draft.extent.connections - 1, -1, -1):
        gene = draft.connections[at]
        if gene.source == node_id or gene.target == node_id:
            change(draft, log, Edit.REMOVE_CONNECTION, as_int(gene.innovation), 0.0)
    change(draft, log, Edit.REMOVE_NODE, node_id, 0.0)


@compiled
def prune(draft: Draft, log: EditLog, marks: Array) -> None:
    """Remove every neuron from which no enabled path leads to an output."""
    mark = clear_marks(log.counts)
    for at in range(draft.extent.nodes):
        if draft.nodes[at].kind == NodeKind.OUTPUT:
            marks[draft.nodes[at].id] = mark
    spread_marks(draft, marks, mark, False, True)
    for at in range(draft.extent.nodes - 1, -1, -1):
        if marks[draft.nodes[at].id] != mark:
            remove_with_connections(draft, log, as_int(draft.nodes[at].id))


@inlined
def _alternatives(node: NodeGene, settings: MutationSettings, operator: int) -> tuple[Array, int]:
    """The activations or aggregations that the neuron may have, and the one that it has."""
    choices, current = settings.hidden_activations, node.activation
    if operator == Op.CHANGE_AGGREGATION:
        choices, current = settings.aggregations, node.aggregation
    elif node.kind == NodeKind.OUTPUT:
        choices = settings.output_activations
    return choices.codes[: choices.count], current


@inlined
def _suits(node: NodeGene, settings: MutationSettings, operator: int) -> bool:
    """Whether the operator can change anything about this neuron."""
    if operator == Op.ADD_BIAS:
        return not node.has_bias
    if operator == Op.CHANGE_TIME_CONSTANT:
        return bool(node.kind == NodeKind.LTC)
    if operator == Op.REMOVE_NEURON or operator == Op.TOGGLE_LTC:
        return bool(node.kind != NodeKind.OUTPUT)
    choices, current = _alternatives(node, settings, operator)
    others = 0
    for at in range(len(choices)):
        others += choices[at] != current
    # An LTC neuron's gate is always a sigmoid.
    return others > 0 and (operator == Op.CHANGE_AGGREGATION or node.kind != NodeKind.LTC)


@inlined
def alter_neuron(
    draft: Draft, log: EditLog, stream: Stream, settings: MutationSettings, operator: int
) -> None:
    """Apply one of the operators that pick a neuron to one that it suits."""
    for at in range(draft.extent.nodes):
        add_candidate(log, at, _suits(draft.nodes[at], settings, operator))
    at = draw_candidate(log, stream)
    if at == ABSENT:
        return
    node, node_id = draft.nodes[at], as_int(draft.nodes[at].id)
    if operator == Op.REMOVE_NEURON:
        remove_with_connections(draft, log, node_id)
    elif operator == Op.ADD_BIAS:
        change(draft, log, Edit.SET_BIAS, node_id, fresh_bias(stream, settings))
    elif operator == Op.TOGGLE_LTC:
        kind = NodeKind.HIDDEN if node.kind == NodeKind.LTC else NodeKind.LTC
        change(draft, log, Edit.SET_KIND, node_id, float(kind.value))
    elif operator == Op.CHANGE_TIME_CONSTANT:
        scaled = node.time_constant * maths.exp(around_zero(stream, 1.0))
        bounded = maths.clip(scaled, TIME_CONSTANT_MIN, TIME_CONSTANT_MAX)
        if np.float32(bounded) != node.time_constant:
            change(draft, log, Edit.SET_TIME_CONSTANT, node_id, bounded)
    else:
        choices, current = _alternatives(node, settings, operator)
        for at in range(len(choices)):
            add_candidate(log, as_int(choices[at]), choices[at] != current)
        edit = Edit.SET_AGGREGATION if operator == Op.CHANGE_AGGREGATION else Edit.SET_ACTIVATION
        change(draft, log, edit, node_id, float(draw_candidate(log, stream)))
