"""The operators that add structure. One that cannot apply makes no edit."""

import numpy as np

from ..codes import Edit, NodeKind
from ..edits import ABSENT, find_node
from ..jit import as_int, inlined
from ..rng import below
from .bench import (
    Bench,
    add_neuron_gene,
    change,
    connect,
    fresh_weight,
    has_room,
    offer,
    take,
    unused_node_id,
)
from .wiring import bar_partners, survey_sensors


@inlined
def interpose(bench: Bench, source: int, target: int, weight_in: float, weight_out: float) -> int:
    """Add a neuron that leads from one node to another, and return its id."""
    node_id = unused_node_id(bench, source, target)
    add_neuron_gene(bench.draft, bench.log, bench.stream, bench.knobs, node_id)
    if bench.knobs.topology.neuron_bias:
        change(bench.draft, bench.log, Edit.SET_BIAS, node_id, 0.0)
    connect(bench, source, node_id, weight_in)
    connect(bench, node_id, target, weight_out)
    return node_id


@inlined
def split(bench: Bench, at: int) -> int:
    """NEAT's split: the connection is disabled, and its weight moves behind a new neuron."""
    gene = bench.draft.connections[at]
    change(bench.draft, bench.log, Edit.SET_ENABLED, as_int(gene.innovation), 0.0)
    return interpose(bench, as_int(gene.source), as_int(gene.target), 1.0, np.float64(gene.weight))


@inlined
def add_neuron(bench: Bench) -> None:
    draft = bench.draft
    for at in range(draft.extent.connections):
        offer(bench.log, at, draft.connections[at].enabled != 0)
    at = take(bench.log, bench.stream)
    if at != ABSENT and has_room(draft, bench.knobs, 1, 2):
        split(bench, at)


@inlined
def outsplice(bench: Bench) -> None:
    """DXNN2's split: a neuron's outgoing connection is deleted, and the new ones are fresh."""
    draft, stream = bench.draft, bench.stream
    for node in range(draft.extent.nodes):
        for at in range(draft.extent.connections):
            gene = draft.connections[at]
            if gene.enabled and gene.source == draft.nodes[node].id:
                offer(bench.log, as_int(gene.source), True)
                break
    source = take(bench.log, bench.stream)
    if source == ABSENT or not has_room(draft, bench.knobs, 1, 1):
        return
    for at in range(draft.extent.connections):
        gene = draft.connections[at]
        offer(bench.log, at, gene.enabled != 0 and gene.source == source)
    gene = draft.connections[take(bench.log, bench.stream)]
    target = as_int(gene.target)
    change(draft, bench.log, Edit.REMOVE_CONNECTION, as_int(gene.innovation), 0.0)
    weight_in = fresh_weight(stream, bench.knobs)
    interpose(bench, source, target, weight_in, fresh_weight(stream, bench.knobs))


@inlined
def _neuron_from(bench: Bench, first: int, nth: int) -> int:
    """Neurons in turn from a random one, so an operator fails only if it suits none."""
    return as_int(bench.draft.nodes[(first + nth) % bench.draft.extent.nodes].id)


@inlined
def _free_source(bench: Bench, target: int) -> int:
    """A neuron, or an input of a sensor in use, that may start to feed the target. Or ABSENT."""
    draft, mark = bench.draft, bar_partners(bench, target, True)
    for at in range(len(bench.sensors)):
        sensor = bench.sensors[at]
        for source in range(sensor.start, sensor.stop if sensor.used else sensor.start):
            offer(bench.log, source, bench.marks[source] != mark)
    for at in range(draft.extent.nodes):
        offer(bench.log, as_int(draft.nodes[at].id), bench.marks[draft.nodes[at].id] != mark)
    return take(bench.log, bench.stream)


@inlined
def add_inlink(bench: Bench) -> None:
    draft = bench.draft
    survey_sensors(draft, bench.log.tally, bench.marks, bench.sensors)
    first = below(bench.stream, draft.extent.nodes)
    for nth in range(draft.extent.nodes if has_room(draft, bench.knobs, 0, 1) else 0):
        target = _neuron_from(bench, first, nth)
        source = _free_source(bench, target)
        if source != ABSENT:
            connect(bench, source, target, fresh_weight(bench.stream, bench.knobs))
            return


@inlined
def add_outlink(bench: Bench, to_actuator: bool) -> None:
    """A neuron gains a target: any neuron, or for add_actuatorlink an output."""
    draft = bench.draft
    first = below(bench.stream, draft.extent.nodes)
    for nth in range(draft.extent.nodes if has_room(draft, bench.knobs, 0, 1) else 0):
        source = _neuron_from(bench, first, nth)
        mark = bar_partners(bench, source, False)
        for at in range(draft.extent.nodes):
            node = draft.nodes[at]
            suits = node.kind == NodeKind.OUTPUT or not to_actuator
            offer(bench.log, as_int(node.id), suits and bench.marks[node.id] != mark)
        target = take(bench.log, bench.stream)
        if target != ABSENT:
            connect(bench, source, target, fresh_weight(bench.stream, bench.knobs))
            return


@inlined
def link_sensor(bench: Bench, in_use: bool) -> None:
    """A whole sensor feeds a neuron: one in use for add_sensorlink, or a new one for add_sensor."""
    draft, candidates = bench.draft, 0
    survey_sensors(draft, bench.log.tally, bench.marks, bench.sensors)
    for at in range(len(bench.sensors)):
        candidates += bench.sensors[at].used == in_use
    first = below(bench.stream, draft.extent.nodes)
    for nth in range(draft.extent.nodes if candidates else 0):
        target = _neuron_from(bench, first, nth)
        mark = bar_partners(bench, target, True)
        for at in range(len(bench.sensors)):
            sensor, missing = bench.sensors[at], 0
            for source in range(sensor.start, sensor.stop):
                missing += bench.marks[source] != mark
            fits = missing > 0 and has_room(draft, bench.knobs, 0, missing)
            offer(bench.log, at, fits and sensor.used == in_use)
        at = take(bench.log, bench.stream)
        if at != ABSENT:
            for source in range(bench.sensors[at].start, bench.sensors[at].stop):
                if bench.marks[source] != mark:
                    connect(bench, source, target, fresh_weight(bench.stream, bench.knobs))
            return
        if not in_use:  # what stopped a new sensor here would stop it at any neuron
            return


@inlined
def add_actuator(bench: Bench) -> None:
    """Each output of an unused actuator becomes a neuron, with one source."""
    draft = bench.draft
    for at in range(len(bench.actuators)):
        missing = 0
        for output in range(bench.actuators[at].start, bench.actuators[at].stop):
            missing += find_node(draft, output) == ABSENT
        offer(bench.log, at, missing > 0 and has_room(draft, bench.knobs, 0, missing))
    at = take(bench.log, bench.stream)
    if at == ABSENT:
        return
    survey_sensors(draft, bench.log.tally, bench.marks, bench.sensors)
    for output in range(bench.actuators[at].start, bench.actuators[at].stop):
        if find_node(draft, output) != ABSENT:  # a saved network may have brought it
            continue
        source = _free_source(bench, output)  # before the output exists, so it is never itself
        add_neuron_gene(draft, bench.log, bench.stream, bench.knobs, output)
        connect(bench, source, output, fresh_weight(bench.stream, bench.knobs))
