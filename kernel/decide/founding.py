"""The genes of generation 0: inputs wired to outputs, through hidden layers if any are set."""

import numpy as np

from ..arrays import Array, Record
from ..codes import Aggregation, Edit, NodeKind
from ..edits import Draft, add_node
from ..events import NOBODY
from ..genes import Genes
from ..jit import as_int, compiled, inlined
from ..rng import below, chance, seek
from .bench import (
    Bench,
    Log,
    add_neuron_gene,
    change,
    connect,
    file_mutation,
    fresh_bias,
    fresh_weight,
    log_edit,
    unused_node_id,
)
from .names import Op
from .weights import mutate_weights


@compiled
def initialise(bench: Bench, layers: Array, size: int) -> None:
    for genome_id in range(size):
        bench.log.tally.genome_id = genome_id
        seek(bench.stream, genome_id)
        bench.draft.extent.nodes = bench.draft.extent.connections = 0
        _initialise(bench, layers)
        file_mutation(bench.log, Op.INITIALISE.value, False)
        if bench.log.tally.full:
            return


@compiled
def copy_founder(bench: Bench, founder: Genes, ids: Array, size: int, strength: float) -> None:
    """Give each genome a saved network's genes under new numbers. All but the first then mutate.

    `ids` has an item for each of the saved network's node ids, and gets the new id there.
    """
    draft, log = bench.draft, bench.log
    for genome_id in range(size):
        log.tally.genome_id = genome_id
        seek(bench.stream, genome_id)
        draft.extent.nodes = draft.extent.connections = 0
        for at in range(len(founder.nodes)):
            node = founder.nodes[at]
            if node.kind != NodeKind.OUTPUT and genome_id == 0:
                ids[node.id] = unused_node_id(bench, NOBODY, NOBODY)
            _copy_node(draft, log, ids[node.id], node)
        for at in range(len(founder.connections)):
            link = founder.connections[at]
            gene = connect(bench, ids[link.source], ids[link.target], np.float64(link.weight))
            if not link.enabled:
                change(draft, log, Edit.SET_ENABLED, gene, 0.0)
        file_mutation(log, Op.INITIALISE.value, False)
        if log.tally.full:
            return
        if genome_id:
            mutate_weights(draft, log, bench.stream, bench.knobs.weights, strength)
            file_mutation(log, Op.MUTATE_WEIGHTS.value, False)


@inlined
def _copy_node(draft: Draft, log: Log, node_id: int, node: Record) -> None:
    add_node(draft, node_id, float(node.activation))
    log_edit(log, Edit.ADD_NODE, node_id, float(node.activation))
    for edit, value, is_needed in (
        (Edit.SET_KIND, np.float64(node.kind), node.kind == NodeKind.LTC),
        (Edit.SET_AGGREGATION, np.float64(node.aggregation), node.aggregation != Aggregation.SUM),
        (Edit.SET_BIAS, np.float64(node.bias), node.has_bias != 0),
        (Edit.SET_RESPONSE, np.float64(node.response), node.response != 1),
        (Edit.SET_TIME_CONSTANT, np.float64(node.time_constant), node.time_constant != 1),
    ):
        if is_needed:
            change(draft, log, edit, node_id, value)


@inlined
def _initialise(bench: Bench, layers: Array) -> None:
    draft, start = bench.draft, bench.knobs.start
    for at in range(len(bench.actuators)):
        actuator = bench.actuators[at]
        for output in range(actuator.start, actuator.stop if actuator.given else actuator.start):
            _add(bench, output)
    # Hidden neurons get rising ids, so each layer is a span of positions in the draft.
    outputs = first = stop = draft.extent.nodes
    for layer in range(len(layers)):
        for _ in range(layers[layer]):
            node_id = _add(bench, unused_node_id(bench, NOBODY, NOBODY))
            _feed(bench, node_id, first, stop, start.connected)
        first, stop = stop, draft.extent.nodes
    for at in range(outputs):
        _feed(bench, as_int(draft.nodes[at].id), first, stop, start.connected)
    for _ in range(1 + below(bench.stream, start.random_hidden) if start.random_hidden else 0):
        node_id = _add(bench, unused_node_id(bench, NOBODY, NOBODY))
        _feed(bench, node_id, 0, 0, 0.5)
        output = as_int(draft.nodes[below(bench.stream, outputs)].id)
        connect(bench, node_id, output, fresh_weight(bench.stream, bench.knobs))


@compiled
def _add(bench: Bench, node_id: int) -> int:
    add_neuron_gene(bench.draft, bench.log, bench.stream, bench.knobs, node_id)
    if bench.knobs.start.bias:
        bias = fresh_bias(bench.stream, bench.knobs)
        change(bench.draft, bench.log, Edit.SET_BIAS, node_id, bias)
    return node_id


@compiled
def _feed(bench: Bench, target: int, first: int, stop: int, share: float) -> None:
    """Connect the neurons at these positions to the target, or the sensors if there are none."""
    stream = bench.stream
    for at in range(first, stop):
        if chance(stream, share):
            source = as_int(bench.draft.nodes[at].id)
            connect(bench, source, target, fresh_weight(stream, bench.knobs))
    for at in range(len(bench.sensors) if first == stop else 0):
        sensor = bench.sensors[at]
        for source in range(sensor.start, sensor.stop if sensor.given else sensor.start):
            if chance(stream, share):
                connect(bench, source, target, fresh_weight(stream, bench.knobs))
