"""The genes of generation 0: inputs wired to outputs, through hidden layers if any are set."""

from ..arrays import Array
from ..codes import Edit
from ..events import NOBODY
from ..jit import as_int, compiled, inlined
from ..rng import below, chance, seek
from .bench import (
    Bench,
    add_neuron_gene,
    change,
    connect,
    file_mutation,
    fresh_bias,
    fresh_weight,
    unused_node_id,
)
from .names import Op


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
