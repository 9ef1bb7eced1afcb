"""The operators that add structure. One that cannot apply makes no edit."""

import numpy as np

from ...codes import NOBODY, Aggregation, Edit, NodeKind
from ...genes.edits import ABSENT, Draft, find_node
from ...numeric.jit import as_int, compiled, inlined
from ...numeric.rng import Stream, around_zero, below, chance
from .constraints import MutationSettings, activations_for, draw_choice, fresh_weight, has_room
from .edit_log import EditLog, add_candidate, change, close_draw, draw_candidate
from .reachability import bar_partners, survey_sensors
from .workspace import Workspace, add_node_gene, bridge, connect, set_enabled, unused_node_id


@inlined
def add_drawn_neuron(
    draft: Draft, log: EditLog, stream: Stream, settings: MutationSettings, node_id: int
) -> None:
    """Add an output or a hidden neuron, drawn from what the constraints allow."""
    add_node_gene(
        draft, log, node_id, draw_choice(stream, activations_for(draft, settings, node_id))
    )
    aggregation = draw_choice(stream, settings.aggregations)
    if aggregation != Aggregation.SUM:
        change(draft, log, Edit.SET_AGGREGATION, node_id, float(aggregation))
    if node_id >= draft.extent.first_hidden and chance(stream, settings.topology.ltc_share):
        change(draft, log, Edit.SET_KIND, node_id, float(NodeKind.LTC.value))


@inlined
def interpose(workspace: Workspace, source: int, target: int, weights: tuple[float, float]) -> int:
    """Add a neuron that leads from one node to another, and return its id."""
    draft, log, node_id = workspace.draft, workspace.log, unused_node_id(workspace, source, target)
    add_drawn_neuron(draft, log, workspace.stream, workspace.settings, node_id)
    if workspace.settings.topology.neuron_bias:
        change(draft, log, Edit.SET_BIAS, node_id, 0.0)
    bridge(workspace, source, node_id, target, weights)
    return node_id


@inlined
def split(workspace: Workspace, at: int) -> int:
    """NEAT's split: the connection is disabled, and its weight moves behind a new neuron."""
    gene = workspace.draft.connections[at]
    set_enabled(workspace.draft, workspace.log, gene.innovation, False)
    weights = 1.0, np.float64(gene.weight)
    return interpose(workspace, as_int(gene.source), as_int(gene.target), weights)


@inlined
def add_neuron(workspace: Workspace) -> None:
    """Split any enabled connection."""
    draft = workspace.draft
    for at in range(draft.extent.connections):
        add_candidate(workspace.log, at, draft.connections[at].enabled != 0)
    at = draw_candidate(workspace.log, workspace.stream)
    if at != ABSENT and has_room(draft, workspace.settings, 1, 2):
        split(workspace, at)


@inlined
def outsplice(workspace: Workspace) -> None:
    """DXNN2's split: a neuron's outgoing connection is deleted, and the new ones are fresh."""
    draft, stream = workspace.draft, workspace.stream
    for node in range(draft.extent.nodes):
        for at in range(draft.extent.connections):
            gene = draft.connections[at]
            if gene.enabled and gene.source == draft.nodes[node].id:
                add_candidate(workspace.log, as_int(gene.source), True)
                break
    source = draw_candidate(workspace.log, workspace.stream)
    if source == ABSENT or not has_room(draft, workspace.settings, 1, 1):
        return
    for at in range(draft.extent.connections):
        gene = draft.connections[at]
        add_candidate(workspace.log, at, gene.enabled != 0 and gene.source == source)
    gene = draft.connections[draw_candidate(workspace.log, workspace.stream)]
    target = as_int(gene.target)
    change(draft, workspace.log, Edit.REMOVE_CONNECTION, as_int(gene.innovation), 0.0)
    weight_in = fresh_weight(stream, workspace.settings)
    interpose(workspace, source, target, (weight_in, fresh_weight(stream, workspace.settings)))


@inlined
def _neuron_from(workspace: Workspace, first: int, nth: int) -> int:
    """Neurons in turn from a random one, so an operator fails only if it suits none."""
    return as_int(workspace.draft.nodes[(first + nth) % workspace.draft.extent.nodes].id)


@inlined
def _free_source(workspace: Workspace, target: int) -> int:
    """A neuron, or an input of a sensor in use, that may start to feed the target. Or ABSENT."""
    draft, mark = workspace.draft, bar_partners(workspace, target, True)
    for at in range(len(workspace.sensors)):
        sensor = workspace.sensors[at]
        if sensor.used:
            for source in range(sensor.start, sensor.stop):
                add_candidate(workspace.log, source, workspace.marks[source] != mark)
    for at in range(draft.extent.nodes):
        add_candidate(
            workspace.log, as_int(draft.nodes[at].id), workspace.marks[draft.nodes[at].id] != mark
        )
    return draw_candidate(workspace.log, workspace.stream)


@inlined
def add_inlink(workspace: Workspace, is_neutral: bool) -> None:
    """A neuron gains a source. For graft_link its weight is 0, so the network acts as before."""
    draft = workspace.draft
    survey_sensors(draft, workspace.log.counts, workspace.marks, workspace.sensors)
    first = below(workspace.stream, draft.extent.nodes)
    if not has_room(draft, workspace.settings, 0, 1):
        return
    for nth in range(draft.extent.nodes):
        target = _neuron_from(workspace, first, nth)
        source = _free_source(workspace, target)
        if source != ABSENT:
            weight = 0.0 if is_neutral else fresh_weight(workspace.stream, workspace.settings)
            connect(workspace, source, target, weight)
            return


@compiled
def graft_neuron(workspace: Workspace) -> None:
    """A new neuron listens to some inputs, and feeds each output with a weight of 0.

    So the network acts as before, and a search on its weights can find a use for the neuron.
    """
    draft, log, stream = workspace.draft, workspace.log, workspace.stream
    settings, outputs = workspace.settings, 0
    survey_sensors(draft, log.counts, workspace.marks, workspace.sensors)
    for sensor in workspace.sensors:
        for source in range(sensor.start, sensor.stop):
            add_candidate(log, source, sensor.used)
    offered = close_draw(log)
    wanted = min(offered, settings.topology.graft_fan_in)
    for at in range(draft.extent.nodes):
        outputs += draft.nodes[at].kind == NodeKind.OUTPUT
    if not has_room(draft, settings, 1, wanted + outputs + settings.recurrent):
        return
    node_id, reach = unused_node_id(workspace, NOBODY, NOBODY), np.sqrt(3.0 / max(wanted, 1))
    add_drawn_neuron(draft, log, stream, settings, node_id)
    change(draft, log, Edit.SET_BIAS, node_id, _within_limit(stream, 1.0, settings))
    for nth in range(offered):
        if below(stream, offered - nth) < wanted:  # so each set of inputs is equally likely
            wanted -= 1
            weight = _within_limit(stream, reach, settings)
            connect(workspace, as_int(log.candidates[nth]), node_id, weight)
    for at in range(outputs + settings.recurrent):  # outputs come first, and then its own loop
        connect(workspace, node_id, as_int(draft.nodes[at].id) if at < outputs else node_id, 0.0)


@inlined
def _within_limit(stream: Stream, reach: float, settings: MutationSettings) -> float:
    return around_zero(stream, min(reach, settings.weights.limit))


@inlined
def add_outlink(workspace: Workspace, to_actuator: bool) -> None:
    """A neuron gains a target: any neuron, or for add_actuatorlink an output."""
    draft = workspace.draft
    first = below(workspace.stream, draft.extent.nodes)
    if not has_room(draft, workspace.settings, 0, 1):
        return
    for nth in range(draft.extent.nodes):
        source = _neuron_from(workspace, first, nth)
        mark = bar_partners(workspace, source, False)
        for at in range(draft.extent.nodes):
            node = draft.nodes[at]
            suits = node.kind == NodeKind.OUTPUT or not to_actuator
            add_candidate(
                workspace.log, as_int(node.id), suits and workspace.marks[node.id] != mark
            )
        target = draw_candidate(workspace.log, workspace.stream)
        if target != ABSENT:
            connect(workspace, source, target, fresh_weight(workspace.stream, workspace.settings))
            return


@inlined
def link_sensor(workspace: Workspace, in_use: bool) -> None:
    """A whole sensor feeds a neuron: one in use for add_sensorlink, or a new one for add_sensor."""
    draft, candidates = workspace.draft, 0
    survey_sensors(draft, workspace.log.counts, workspace.marks, workspace.sensors)
    for at in range(len(workspace.sensors)):
        candidates += workspace.sensors[at].used == in_use
    first = below(workspace.stream, draft.extent.nodes)
    if not candidates:
        return
    for nth in range(draft.extent.nodes):
        target = _neuron_from(workspace, first, nth)
        mark = bar_partners(workspace, target, True)
        for at in range(len(workspace.sensors)):
            sensor, missing = workspace.sensors[at], 0
            for source in range(sensor.start, sensor.stop):
                missing += workspace.marks[source] != mark
            fits = missing > 0 and has_room(draft, workspace.settings, 0, missing)
            add_candidate(workspace.log, at, fits and sensor.used == in_use)
        at = draw_candidate(workspace.log, workspace.stream)
        if at != ABSENT:
            for source in range(workspace.sensors[at].start, workspace.sensors[at].stop):
                if workspace.marks[source] != mark:
                    connect(
                        workspace,
                        source,
                        target,
                        fresh_weight(workspace.stream, workspace.settings),
                    )
            return
        if not in_use:  # what stopped a new sensor here would stop it at any neuron
            return


@inlined
def add_actuator(workspace: Workspace) -> None:
    """Each output of an unused actuator becomes a neuron, with one source."""
    draft = workspace.draft
    for at in range(len(workspace.actuators)):
        missing = 0
        for output in range(workspace.actuators[at].start, workspace.actuators[at].stop):
            missing += find_node(draft, output) == ABSENT
        add_candidate(
            workspace.log, at, missing > 0 and has_room(draft, workspace.settings, 0, missing)
        )
    at = draw_candidate(workspace.log, workspace.stream)
    if at == ABSENT:
        return
    survey_sensors(draft, workspace.log.counts, workspace.marks, workspace.sensors)
    for output in range(workspace.actuators[at].start, workspace.actuators[at].stop):
        if find_node(draft, output) != ABSENT:  # a saved network may have brought it
            continue
        source = _free_source(workspace, output)  # before the output exists, so it is never itself
        add_drawn_neuron(draft, workspace.log, workspace.stream, workspace.settings, output)
        connect(workspace, source, output, fresh_weight(workspace.stream, workspace.settings))
