"""The scheme of mutation that neat-python's INI files describe.

Each kind of structural change has a chance of its own, and then so does each value of each gene.
"""

import numpy as np

from ...codes import Edit, NodeKind, Parameter
from ...genes.edits import ABSENT, Draft
from ...numeric.arrays import Array
from ...numeric.jit import as_int, compiled, inlined, unchecked
from ...numeric.rng import Stream, below, chance, uniform
from ...settings.genewise import Genewise
from ...state import State
from ..rules import Rules
from ..stages import Ranking
from .constraints import MutationSettings, activations_for, draw_choice, has_room
from .edit_log import EditLog, add_candidate, close_draw, end_mutation, log_edit, log_mutation
from .founders import FounderSize
from .operators import FIRST_OWN_OPERATOR, Op, OperatorTable, operator_chance
from .per_gene_founders import per_gene_size, wire_per_gene
from .per_gene_values import (
    PerGeneSettings,
    add_neuron_with_values,
    connect_with_values,
    per_gene_settings,
    varied_value,
)
from .reachability import bar_partners
from .remove_change import alter_connection, alter_neuron
from .workspace import Children, Workspace, begin_child, bridge, set_enabled, unused_node_id


class PerGene:
    def __init__(self, rules: Rules, table: OperatorTable) -> None:
        self._rules, self._table = rules, table
        self._settings = per_gene_settings(rules.settings, rules.formulas)

    def founder_size(self) -> FounderSize:
        return per_gene_size(self._rules)

    def found(self, workspace: Workspace, genome_ids: Array) -> None:
        wire_per_gene(workspace, self._settings, genome_ids, sum(self._rules.settings.start.hidden))

    def mutate(self, workspace: Workspace, state: State, ranking: Ranking) -> None:
        _mutate(workspace, self._settings, Children.of(state), ranking.rates, self._table)


@unchecked
def _mutate(
    workspace: Workspace,
    per_genes: Array,
    children: Children,
    all_rates: Array,
    table: OperatorTable,
) -> None:
    per_gene, draft, log, stream = per_genes[0], workspace.draft, workspace.log, workspace.stream
    for child in range(len(children.origin)):
        row = begin_child(workspace, children, child)
        if row == ABSENT:
            continue
        rates = all_rates[row]
        if chance(stream, rates[Parameter.TOPOLOGY_MUTATION_RATE.value]):
            if not workspace.settings.constraints.fixed_topology:
                _restructure(workspace, per_gene, rates)
            for at in range(len(table.operator)):
                is_own = table.operator[at] >= FIRST_OWN_OPERATOR
                if is_own and chance(stream, operator_chance(table, at, rates)):
                    log_mutation(log, table.operator[at])  # Python runs it afterwards
        if chance(stream, rates[Parameter.MUTATION_RATE.value]):
            _vary_numbers(draft, log, stream, per_gene, rates[Parameter.MUTATION_STRENGTH.value])
            _switch_connections(draft, log, stream, per_gene.rates)
            _redraw_functions(draft, log, stream, workspace.settings, per_gene.rates)


@inlined
def _restructure(workspace: Workspace, per_gene: PerGeneSettings, rates: Array) -> None:
    """Each of four changes has its own chance. With `single`, one draw picks at most one."""
    draft, log, stream = workspace.draft, workspace.log, workspace.stream
    changes = (
        (Op.ADD_NEURON, rates[Parameter.ADD_NEURON_RATE.value]),
        (Op.REMOVE_NEURON, per_gene.rates.remove_neuron_rate),
        (Op.ADD_INLINK, rates[Parameter.ADD_CONNECTION_RATE.value]),
        (Op.REMOVE_CONNECTION, rates[Parameter.REMOVE_CONNECTION_RATE.value]),
    )
    total = 0.0
    for _, rate in changes:
        total += rate
    drawn = uniform(stream) * max(1.0, total)
    for operator, rate in changes:
        is_picked = 0.0 <= drawn < rate
        drawn -= rate
        if not (is_picked if per_gene.rates.single else chance(stream, rate)):
            continue
        if operator == Op.REMOVE_NEURON:
            alter_neuron(draft, log, stream, workspace.settings, operator.value)
            end_mutation(log, operator.value)
        elif operator == Op.REMOVE_CONNECTION:
            alter_connection(draft, log, stream, operator.value)
            end_mutation(log, operator.value)
        elif operator == Op.ADD_NEURON and draft.extent.connections:
            _split(workspace, per_gene)
        elif operator == Op.ADD_INLINK or per_gene.rates.surer:  # in place of a split, too
            _add_connection(workspace, per_gene)


@inlined
def _split(workspace: Workspace, per_gene: PerGeneSettings) -> None:
    """Split any connection, even one that is disabled already."""
    draft = workspace.draft
    if has_room(draft, workspace.settings, 1, 2):
        gene = draft.connections[below(workspace.stream, draft.extent.connections)]
        source, target, weight = as_int(gene.source), as_int(gene.target), np.float64(gene.weight)
        if gene.enabled:
            set_enabled(draft, workspace.log, gene.innovation, False)
        node_id = unused_node_id(workspace, source, target)
        add_neuron_with_values(workspace, per_gene, node_id, 0.0)
        bridge(workspace, source, node_id, target, (1.0, weight))
        end_mutation(workspace.log, Op.ADD_NEURON.value)


@inlined
def _add_connection(workspace: Workspace, per_gene: PerGeneSettings) -> None:
    """One try, from an input or a hidden neuron. With `surer`, one that is there is enabled."""
    draft, log, inputs = workspace.draft, workspace.log, workspace.draft.extent.inputs
    if not draft.extent.nodes:  # a saved network may have none
        return
    target = as_int(draft.nodes[below(workspace.stream, draft.extent.nodes)].id)
    for node in draft.nodes[: draft.extent.nodes]:
        add_candidate(log, as_int(node.id), node.kind != NodeKind.OUTPUT)
    source = below(workspace.stream, inputs + close_draw(log))
    source = source if source < inputs else as_int(log.candidates[source - inputs])
    mark = bar_partners(workspace, target, True)
    if workspace.marks[source] != mark and has_room(draft, workspace.settings, 0, 1):
        connect_with_values(workspace, per_gene, source, target)
        end_mutation(log, Op.ADD_INLINK.value)
    elif per_gene.rates.surer:
        for gene in draft.connections[: draft.extent.connections]:
            if gene.source == source and gene.target == target and not gene.enabled:
                set_enabled(draft, log, gene.innovation, True)
        end_mutation(log, Op.ENABLE_CONNECTION.value)


@compiled
def _vary_numbers(
    draft: Draft, log: EditLog, stream: Stream, per_gene: PerGeneSettings, power: float
) -> None:
    """Give each of the genes' numbers its chance to change.

    Nothing later reads these values, so the draft keeps the old ones.
    """
    for node in draft.nodes[: draft.extent.nodes]:
        bias = varied_value(stream, per_gene.bias, per_gene.bias.power, np.float64(node.bias))
        if bias != node.bias:
            log_edit(log, Edit.SET_BIAS, as_int(node.id), bias)
        gain = varied_value(
            stream, per_gene.response, per_gene.response.power, np.float64(node.response)
        )
        if gain != node.response:
            log_edit(log, Edit.SET_RESPONSE, as_int(node.id), gain)
        times = per_gene.time_constant
        if times.mutate_rate or times.replace_rate:
            time = varied_value(stream, times, times.power, np.float64(node.time_constant))
            if time != node.time_constant:
                log_edit(log, Edit.SET_TIME_CONSTANT, as_int(node.id), time)
    for gene in draft.connections[: draft.extent.connections]:
        weight = varied_value(stream, per_gene.weight, power, np.float64(gene.weight))
        if weight != gene.weight:
            log_edit(log, Edit.SET_WEIGHT, as_int(gene.innovation), weight)
    end_mutation(log, Op.MUTATE_WEIGHTS.value)


@compiled
def _switch_connections(draft: Draft, log: EditLog, stream: Stream, rates: Genewise) -> None:
    """Give each connection its chance to be disabled, or enabled."""
    for gene in draft.connections[: draft.extent.connections]:
        if chance(stream, rates.disable_rate if gene.enabled else rates.enable_rate):
            log_edit(log, Edit.SET_ENABLED, as_int(gene.innovation), 1.0 - gene.enabled)
            operator = Op.DISABLE_CONNECTION if gene.enabled else Op.ENABLE_CONNECTION
            end_mutation(log, operator.value)


@compiled
def _redraw_functions(
    draft: Draft, log: EditLog, stream: Stream, settings: MutationSettings, rates: Genewise
) -> None:
    """Give each neuron its chances to draw another activation, and another aggregation."""
    for node in draft.nodes[: draft.extent.nodes]:
        if chance(stream, rates.activation_rate):
            code = draw_choice(stream, activations_for(draft, settings, as_int(node.id)))
            if code != node.activation:
                log_edit(log, Edit.SET_ACTIVATION, as_int(node.id), float(code))
                end_mutation(log, Op.CHANGE_ACTIVATION.value)
        if chance(stream, rates.aggregation_rate):
            code = draw_choice(stream, settings.aggregations)
            if code != node.aggregation:
                log_edit(log, Edit.SET_AGGREGATION, as_int(node.id), float(code))
                end_mutation(log, Op.CHANGE_AGGREGATION.value)
