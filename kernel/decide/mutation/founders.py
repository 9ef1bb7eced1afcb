"""The founders' genes: a saved network's, or inputs wired to outputs through any layers."""

import itertools
from typing import NamedTuple, cast

import numpy as np

from ... import limits
from ...codes import NOBODY, Aggregation, Edit, NodeKind, Origin
from ...errors import SettingError
from ...fold.births import GenomeBorn
from ...formats.network_json import SavedNetwork
from ...genes import Genes, NodeGene
from ...genes.edits import Draft
from ...numeric.arrays import Array
from ...numeric.jit import as_int, compiled, inlined, unchecked
from ...numeric.rng import below, chance
from ..rules import Rules
from .add import add_drawn_neuron
from .constraints import actuators_of, fresh_bias, fresh_weight, sensors_of
from .edit_log import EditLog, change, end_mutation
from .operators import Op
from .weights import mutate_weights
from .workspace import (
    Workspace,
    add_node_gene,
    begin_founder,
    connect,
    end_standardised,
    set_enabled,
    unused_node_id,
)


class FounderSize(NamedTuple):
    """The most genes of each kind that a genome of generation 0 has."""

    outputs: int
    hidden: int
    connections: int


def founders(first_id: int, size: int) -> GenomeBorn:
    """Without genes as yet."""
    nobody, origin = np.full(size, NOBODY), np.full(size, Origin.FOUNDER)
    return GenomeBorn(
        first_id + np.arange(size), origin, nobody, nobody, np.zeros(size), np.empty(0)
    )


def check_founders(size: FounderSize, rules: Rules) -> None:
    """Refuse a start that is past a limit."""
    constraints, population = rules.settings.constraints, rules.settings.population
    for count, what, key, limit in (
        (size.hidden, "hidden neurons", "constraints.max_hidden", constraints.max_hidden),
        (
            size.connections,
            "connections",
            "constraints.max_connections",
            constraints.max_connections,
        ),
        (sum(size) * population, "genes in a generation", "the limit", limits.GENES_MAX),
        (rules.facts.outputs * population, "outputs in all", "the limit", limits.OUTPUT_SLOTS_MAX),
    ):
        if count > limit:
            raise SettingError(f"the run would start with {count:,} {what}; {key} is {limit:,}")


def layered_size(rules: Rules) -> FounderSize:
    """That of the founders which `wire_in_layers` makes."""
    start = rules.settings.start
    inputs, outputs = (
        int((ports["stop"] - ports["start"])[ports["given"]].sum())
        for ports in (sensors_of(rules), actuators_of(rules))
    )
    connections = sum(a * b for a, b in itertools.pairwise((inputs, *start.hidden, outputs)))
    connections += start.random_hidden * (inputs + 1)
    return FounderSize(outputs, sum(start.hidden) + start.random_hidden, connections)


def saved_size(founder: SavedNetwork, rules: Rules) -> FounderSize:
    """That of a saved network, which must fit the task."""
    founder.check_fits(rules.setup)
    nodes = founder.genes.nodes
    outputs = int((nodes["kind"] == NodeKind.OUTPUT).sum())
    return FounderSize(outputs, len(nodes) - outputs, len(founder.genes.connections))


def copy_saved(workspace: Workspace, genome_ids: Array, rules: Rules) -> None:
    """Give each genome the saved network's genes, numbered anew. All but the first then mutate."""
    genes, settings = cast(SavedNetwork, rules.founder).genes, rules.settings
    ids = np.arange(rules.facts.inputs + rules.facts.outputs + len(genes.nodes))
    _copy_saved(workspace, genes, ids, genome_ids, settings.mutation_strength)


@compiled
def _copy_saved(
    workspace: Workspace, saved: Genes, ids: Array, genome_ids: Array, strength: float
) -> None:
    """`ids` has an item for each of the saved network's node ids, and gets the new id there."""
    draft, log = workspace.draft, workspace.log
    for genome_id in genome_ids:
        begin_founder(workspace, genome_id)
        for node in saved.nodes:
            if node.kind != NodeKind.OUTPUT and genome_id == genome_ids[0]:
                ids[node.id] = unused_node_id(workspace, NOBODY, NOBODY)
            _copy_node(draft, log, ids[node.id], node)
        for link in saved.connections:
            gene = connect(workspace, ids[link.source], ids[link.target], np.float64(link.weight))
            if not link.enabled:
                set_enabled(draft, log, gene, False)
        end_mutation(log, Op.INITIALISE.value)
        if log.counts.is_full:
            return
        if genome_id != genome_ids[0]:
            mutate_weights(draft, log, workspace.stream, workspace.settings.weights, strength)
            end_mutation(log, Op.MUTATE_WEIGHTS.value)


@inlined
def _copy_node(draft: Draft, log: EditLog, node_id: int, node: NodeGene) -> None:
    """Add a neuron, and an edit for each of its values that differs from a new one's."""
    add_node_gene(draft, log, node_id, as_int(node.activation))
    for edit, value, is_needed in (
        (Edit.SET_KIND, np.float64(node.kind), node.kind == NodeKind.LTC),
        (Edit.SET_AGGREGATION, np.float64(node.aggregation), node.aggregation != Aggregation.SUM),
        (Edit.SET_BIAS, np.float64(node.bias), node.has_bias != 0),
        (Edit.SET_RESPONSE, np.float64(node.response), node.response != 1),
        (Edit.SET_TIME_CONSTANT, np.float64(node.time_constant), node.time_constant != 1),
    ):
        if is_needed:
            change(draft, log, edit, node_id, value)


@unchecked
def wire_in_layers(workspace: Workspace, layers: Array, genome_ids: Array) -> None:
    """Give each founder its outputs and hidden layers, each fed by the layer before."""
    for genome_id in genome_ids:
        begin_founder(workspace, genome_id)
        _wire_layers(workspace, layers)
        end_standardised(workspace, Op.INITIALISE.value)
        if workspace.log.counts.is_full:
            return


@inlined
def _wire_layers(workspace: Workspace, layers: Array) -> None:
    draft, stream, start = workspace.draft, workspace.stream, workspace.settings.start
    for actuator in workspace.actuators:
        if actuator.given:
            for output in range(actuator.start, actuator.stop):
                _add_neuron(workspace, output)
    # Hidden neurons get rising ids, so each layer is a span of positions in the draft.
    outputs = first = stop = draft.extent.nodes
    for layer_size in layers:
        for _ in range(layer_size):
            node_id = _add_neuron(workspace, unused_node_id(workspace, NOBODY, NOBODY))
            _feed(workspace, node_id, first, stop, start.connected)
        first, stop = stop, draft.extent.nodes
    for at in range(outputs):
        _feed(workspace, as_int(draft.nodes[at].id), first, stop, start.connected)
    if start.random_hidden:
        for _ in range(1 + below(stream, start.random_hidden)):
            node_id = _add_neuron(workspace, unused_node_id(workspace, NOBODY, NOBODY))
            _feed(workspace, node_id, 0, 0, 0.5)
            output = as_int(draft.nodes[below(stream, outputs)].id)
            connect(workspace, node_id, output, fresh_weight(stream, workspace.settings))


@compiled
def _add_neuron(workspace: Workspace, node_id: int) -> int:
    draft, log, stream, settings = (
        workspace.draft,
        workspace.log,
        workspace.stream,
        workspace.settings,
    )
    add_drawn_neuron(draft, log, stream, settings, node_id)
    if settings.start.bias:
        change(draft, log, Edit.SET_BIAS, node_id, fresh_bias(stream, settings))
    return node_id


@compiled
def _feed(workspace: Workspace, target: int, first: int, stop: int, share: float) -> None:
    """Connect the neurons at these positions to the target, or the sensors if there are none."""
    stream = workspace.stream
    for at in range(first, stop):
        if chance(stream, share):
            source = as_int(workspace.draft.nodes[at].id)
            connect(workspace, source, target, fresh_weight(stream, workspace.settings))
    if first < stop:
        return
    if 0 < workspace.settings.start.fan_in < workspace.draft.extent.inputs:
        share *= workspace.settings.start.fan_in / workspace.draft.extent.inputs
    for sensor in workspace.sensors:
        if sensor.given:
            for source in range(sensor.start, sensor.stop):
                if chance(stream, share):
                    connect(workspace, source, target, fresh_weight(stream, workspace.settings))
