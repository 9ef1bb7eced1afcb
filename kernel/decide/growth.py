"""The operators that add structure. One that cannot apply makes no edit."""

import numpy as np

from ..codes import Edit, NodeKind
from ..edits import ABSENT, find_node
from ..jit import as_int, compiled, inlined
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


@compiled
def interpose(bench: Bench, source: int, target: int, weight_in: float, weight_out: float) -> int:
    """Add a neuron that leads from one node to another, and return its id."""
    node_id = unused_node_id(bench, source, target)
    add_neuron_gene(bench.draft, bench.log, bench.stream, bench.knobs, node_id)
    if bench.knobs.topology.neuron_bias:
        change(bench.draft, bench.log, Edit.SET_BIAS, node_id, 0.0)
    connect(bench, source, node_id, weight_in)
    connect(bench, node_id, target, weight_out)
    return node_id


@compiled
def split(bench: Bench, at: int) -> int:
    """NEAT's split: the connection is disabled, and its weight moves behind a new neuron."""
    gene = bench.draft.connections[at]
    change(bench.draft, bench.log, Edit.SET_ENABLED, as_int(gene.innovation), 0.0)
    return interpose(bench, as_int(gene.source), as_int(gene.target), 1.0, np.float64(gene.weight))


@compiled
def add_neuron(bench: Bench) -> None:
    draft, tally = bench.draft, bench.log.tally
    for at in range(draft.extent.connections):
        if draft.connections[at].enabled:
            offer(tally, bench.stream, at)
    at = take(tally)
    if at != ABSENT and has_room(draft, bench.knobs, 1, 2):
        split(bench, at)


@compiled
def outsplice(bench: Bench) -> None:
    """DXNN2's split: a neuron's outgoing connection is deleted, and the new ones are fresh."""
    draft, tally, stream = bench.draft, bench.log.tally, bench.stream
    for node in range(draft.extent.nodes):
        for at in range(draft.extent.connections):
            gene = draft.connections[at]
            if gene.enabled and gene.source == draft.nodes[node].id:
                offer(tally, stream, as_int(gene.source))
                break
    source = take(tally)
    if source == ABSENT or not has_room(draft, bench.knobs, 1, 1):
        return
    for at in range(draft.extent.connections):
        if draft.connections[at].enabled and draft.connections[at].source == source:
            offer(tally, stream, at)
    gene = draft.connections[take(tally)]
    target = as_int(gene.target)
    change(draft, bench.log, Edit.REMOVE_CONNECTION, as_int(gene.innovation), 0.0)
    weight_in = fresh_weight(stream, bench.knobs)
    interpose(bench, source, target, weight_in, fresh_weight(stream, bench.knobs))


@inlined
def _neuron_from(bench: Bench, first: int, nth: int) -> int:
    """Neurons in turn from a random one, so an operator fails only if it suits none."""
    return as_int(bench.draft.nodes[(first + nth) % bench.draft.extent.nodes].id)


@compiled
def _free_source(bench: Bench, target: int) -> int:
    """A neuron, or an input of a sensor in use, that may start to feed the target. Or ABSENT."""
    draft, tally, mark = bench.draft, bench.log.tally, bar_partners(bench, target, True)
    for at in range(len(bench.sensors)):
        sensor = bench.sensors[at]
        for source in range(sensor.start, sensor.stop if sensor.used else sensor.start):
            if bench.marks[source] != mark:
                offer(tally, bench.stream, source)
    for at in range(draft.extent.nodes):
        if bench.marks[draft.nodes[at].id] != mark:
            offer(tally, bench.stream, as_int(draft.nodes[at].id))
    return take(tally)


@compiled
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


@compiled
def add_outlink(bench: Bench, to_actuator: bool) -> None:
    """A neuron gains a target: any neuron, or for add_actuatorlink an output."""
    draft, tally = bench.draft, bench.log.tally
    first = below(bench.stream, draft.extent.nodes)
    for nth in range(draft.extent.nodes if has_room(draft, bench.knobs, 0, 1) else 0):
        source = _neuron_from(bench, first, nth)
        mark = bar_partners(bench, source, False)
        for at in range(draft.extent.nodes):
            node = draft.nodes[at]
            if bench.marks[node.id] != mark and (node.kind == NodeKind.OUTPUT or not to_actuator):
                offer(tally, bench.stream, as_int(node.id))
        target = take(tally)
        if target != ABSENT:
            connect(bench, source, target, fresh_weight(bench.stream, bench.knobs))
            return


@compiled
def link_sensor(bench: Bench, in_use: bool) -> None:
    """A whole sensor feeds a neuron: one in use for add_sensorlink, or a new one for add_sensor."""
    draft, tally = bench.draft, bench.log.tally
    survey_sensors(draft, tally, bench.marks, bench.sensors)
    first = below(bench.stream, draft.extent.nodes)
    for nth in range(draft.extent.nodes):
        target = _neuron_from(bench, first, nth)
        mark = bar_partners(bench, target, True)
        for at in range(len(bench.sensors)):
            sensor, missing = bench.sensors[at], 0
            for source in range(sensor.start, sensor.stop):
                missing += bench.marks[source] != mark
            if sensor.used == in_use and missing and has_room(draft, bench.knobs, 0, missing):
                offer(tally, bench.stream, at)
        at = take(tally)
        if at != ABSENT:
            for source in range(bench.sensors[at].start, bench.sensors[at].stop):
                if bench.marks[source] != mark:
                    connect(bench, source, target, fresh_weight(bench.stream, bench.knobs))
            return
        if not in_use:  # what stopped a new sensor here would stop it at any neuron
            return


@compiled
def add_actuator(bench: Bench) -> None:
    """Each output of an unused actuator becomes a neuron, with one source."""
    draft, tally = bench.draft, bench.log.tally
    for at in range(len(bench.actuators)):
        actuator = bench.actuators[at]
        fits = has_room(draft, bench.knobs, 0, actuator.stop - actuator.start)
        if fits and find_node(draft, actuator.start) == ABSENT:
            offer(tally, bench.stream, at)
    at = take(tally)
    if at == ABSENT:
        return
    survey_sensors(draft, tally, bench.marks, bench.sensors)
    for output in range(bench.actuators[at].start, bench.actuators[at].stop):
        source = _free_source(bench, output)  # before the output exists, so it is never itself
        add_neuron_gene(draft, bench.log, bench.stream, bench.knobs, output)
        connect(bench, source, output, fresh_weight(bench.stream, bench.knobs))
