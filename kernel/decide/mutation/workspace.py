"""Where operators work: a draft of one genome, a log of its edits, and its innovation numbers.

The draft lets one mutation build on another. Every scheme of mutation, and users' own code, adds
genes through the functions here.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...codes import Edit, GeneKind, Origin
from ...fold.inputs import observed_units
from ...fold.mutations import run_facts
from ...genes import ConnectionGene, Genes, NodeGene
from ...genes.edits import (
    ABSENT,
    Draft,
    Extent,
    Fault,
    RunFacts,
    add_connection,
    add_node,
    describe_run,
    find_node,
    load,
)
from ...genes.innovations import Innovation, InnovationIndex, empty_slots, find_slot
from ...genes.moments import Units
from ...genes.shifts import Shift
from ...numeric.arrays import Array
from ...numeric.jit import as_int, compiled, inlined, unchecked
from ...numeric.rng import Key, Purpose, Stream, keyed, seek
from ...settings.schema import CHOICES_MAX
from ...state import State, species_row
from ..rules import Rules
from .constraints import MutationSettings, actuators_of, mutation_settings, sensors_of
from .edit_log import Counts, EditLog, change, end_mutation, log_edit
from .scaling import Scales, is_scaled, standardise, to_raw_edits


class Innovations(NamedTuple):
    """Where the number of a change is looked up."""

    known: InnovationIndex  # those that the state has
    fresh: InnovationIndex  # those first made in this workspace
    discoverers: Array  # the genome that made each of those


class Workspace(NamedTuple):
    """A call copies all of it, which takes longer than most operators do. So a function that takes
    the whole workspace is inlined, and one that is called takes only the parts that it needs."""

    draft: Draft
    log: EditLog
    stream: Stream
    settings: MutationSettings
    innovations: Innovations
    marks: Array  # by node id; a node is marked if its entry is the log's present `mark`
    shifts: Array  # those of shift_weights, which are recorded whole and not as edits
    sensors: Array
    actuators: Array
    scales: Scales


class Children(NamedTuple):
    """The genomes to mutate."""

    genes: Genes
    first_id: int
    origin: Array
    species_id: Array  # the parent's
    species: Array  # the living ones

    @classmethod
    def of(cls, state: State) -> "Children":
        born = state.population
        return cls(born.genes, born.first_id, born.origin, born.species_id, state.species)


class Workspaces:
    """Lends a run its workspace, whose arrays last from one generation to the next."""

    def __init__(self, rules: Rules, founder_genes: int) -> None:
        self._settings = mutation_settings(rules)
        self._ports = sensors_of(rules), actuators_of(rules)
        self._founder_genes = founder_genes
        self._records = Extent.zeros(1), Counts.zeros(1), Stream.zeros(1)
        self._workspace: Workspace | None = None
        self._rules = rules
        self._scaled_for: tuple[Units | None, float] | None = None
        self._genes = self._genomes = 0  # what it has room for

    def run(self, state: State, work: Callable[[Workspace], None]) -> Workspace:
        """A workspace with the work done in it. The work is keyed, so a second try is the same."""
        size, genes = len(state.population), state.population.genes
        count = len(genes.nodes) + len(genes.connections) or self._founder_genes * size
        while True:
            workspace = self._cleared(state, count, size)
            work(workspace)
            if not workspace.log.counts["is_full"]:
                return workspace
            count, size = 2 * self._genes, 2 * self._genomes

    def _cleared(self, state: State, genes: int, genomes: int) -> Workspace:
        workspace = self._workspace
        if (
            workspace is None
            or genes > self._genes
            or genomes > self._genomes
            or state.registry.stop + len(workspace.innovations.fresh.rows) > len(workspace.marks)
        ):
            self._genes, self._genomes = 2 * genes + 64, 2 * genomes
            workspace = self._workspace = self._new(state)
            self._scaled_for = None
        if workspace.innovations.known.rows is not state.registry.rows:
            innovations = Innovations(
                state.registry.index(),
                workspace.innovations.fresh,
                workspace.innovations.discoverers,
            )
            workspace = self._workspace = workspace._replace(innovations=innovations)
        if not self._rules.settings.genewise.enabled:
            workspace = self._workspace = self._rescaled(workspace, state)
        key = state.seed, state.generation, Purpose.MUTATION
        _clear(self._records, workspace.innovations.fresh.slots, run_facts(state), key)
        return workspace

    def _rescaled(self, workspace: Workspace, state: State) -> Workspace:
        units = observed_units(state) if self._rules.settings.weights.scale_inputs else None
        gain, last = self._rules.output_gain(state), self._scaled_for
        if last and last[0] is units and last[1] == gain:
            return workspace
        self._scaled_for, old = (units, gain), workspace.scales
        return workspace._replace(scales=Scales.of(units, gain, old.offset, old.latest))

    def _new(self, state: State) -> Workspace:
        genes, genomes = self._genes, self._genomes
        extents, counts, streams = self._records
        # The draft has room for all genes of the generation. Memory that is never touched is free.
        candidates = 2 * genes + state.registry.first + CHOICES_MAX
        innovations = genomes + 2 * genes // genomes + 64
        if self._rules.settings.genewise.own_hidden:  # and so all of the founders' genes are new
            innovations += genes
        fresh = InnovationIndex(Innovation.empty(innovations), empty_slots(innovations))
        numbers = 2 * (state.registry.stop + innovations)
        return Workspace(
            Draft(NodeGene.empty(genes), ConnectionGene.empty(genes), extents[0]),
            EditLog.with_room(genes + 4 * genomes, 2 * genomes, candidates)._replace(
                counts=counts[0]
            ),
            streams[0],
            self._settings,
            Innovations(fresh, fresh, np.empty(innovations, np.int64)),
            np.zeros(numbers, np.int64),
            Shift.empty(genomes),
            *self._ports,
            Scales.of(None, 1.0, np.empty(numbers), np.empty(numbers)),
        )


@unchecked
def _clear(records: tuple[Array, Array, Array], slots: Array, facts: RunFacts, key: Key) -> None:
    """Forget the last work. The mark goes on counting, so that old marks need no wiping."""
    extents, all_counts, streams = records
    describe_run(extents[0], facts)
    keyed(streams[0], key)
    counts = all_counts[0]
    counts.edits = counts.ended_edits = counts.mutations = 0
    counts.shifts = counts.innovations = counts.candidates = 0
    counts.is_full = False
    for slot in range(len(slots)):
        slots[slot] = 0


@inlined
def begin_founder(workspace: Workspace, genome_id: int) -> None:
    """Start on a founder, which has no genes yet."""
    workspace.log.counts.genome_id = genome_id
    seek(workspace.stream, genome_id)
    workspace.draft.extent.nodes = workspace.draft.extent.connections = 0


@inlined
def begin_child(workspace: Workspace, children: Children, child: int) -> int:
    """Start on a child, and return the row of its parent's species. ABSENT says to leave it be."""
    origin = children.origin[child]
    if origin == Origin.ELITE or origin == Origin.SAMPLE or workspace.log.counts.is_full:
        return ABSENT
    workspace.log.counts.genome_id = children.first_id + child
    seek(workspace.stream, child)
    load_standardised(workspace, children.genes, child)
    return species_row(children.species, children.species_id[child])


@inlined
def load_standardised(workspace: Workspace, genes: Genes, row: int) -> None:
    """Load a genome for operators whose mutations end with `end_standardised`."""
    load(workspace.draft, genes, row)
    if is_scaled(workspace.scales):
        standardise(workspace.draft, workspace.scales)


@inlined
def end_standardised(workspace: Workspace, operator: int) -> bool:
    """As `end_mutation`, for edits that were made as if the inputs were standardised."""
    if is_scaled(workspace.scales) and not workspace.log.counts.is_full:
        to_raw_edits(workspace.draft, workspace.log, workspace.scales)
    return end_mutation(workspace.log, operator)


@compiled
def _innovation(
    innovations: Innovations, counts: Counts, first: int, key: tuple[int, int, int, int]
) -> int:
    """The number of this change: the one it got the first time, in this run."""
    known, fresh = innovations.known, innovations.fresh
    kind, source, target, nth = key
    entry = known.slots[find_slot(known, kind, source, target, nth)]
    if entry:
        return first + entry - 1  # type: ignore[no-any-return]
    slot = find_slot(fresh, kind, source, target, nth)
    if not fresh.slots[slot]:
        if counts.innovations == len(fresh.rows):
            counts.is_full = True
            return ABSENT
        row = fresh.rows[counts.innovations]
        row.kind, row.source, row.target, row.nth = kind, source, target, nth
        innovations.discoverers[counts.innovations] = counts.genome_id
        counts.innovations += 1
        fresh.slots[slot] = counts.innovations
    return first + len(known.rows) + fresh.slots[slot] - 1  # type: ignore[no-any-return]


@inlined
def connect(workspace: Workspace, source: int, target: int, weight: float) -> int:
    """Add a connection that the genome lacks, and return its innovation number."""
    draft, counts = workspace.draft, workspace.log.counts
    key = (GeneKind.CONNECTION.value, source, target, 0)
    gene = _innovation(workspace.innovations, counts, draft.extent.first_hidden, key)
    if counts.is_full or add_connection(draft, gene, source, target, weight) != Fault.NONE:
        counts.is_full = True
    log_edit(workspace.log, Edit.ADD_CONNECTION, gene, weight)
    return gene


@inlined
def nth_node_id(workspace: Workspace, source: int, target: int, nth: int) -> int:
    key, first = (GeneKind.NODE.value, source, target, nth), workspace.draft.extent.first_hidden
    return _innovation(workspace.innovations, workspace.log.counts, first, key)


@inlined
def unused_node_id(workspace: Workspace, source: int, target: int) -> int:
    """The id for the genome's next neuron between these two."""
    nth = 0
    while True:
        node_id = nth_node_id(workspace, source, target, nth)
        if find_node(workspace.draft, node_id) == ABSENT:
            return node_id
        nth += 1


@inlined
def add_node_gene(draft: Draft, log: EditLog, node_id: int, activation: int) -> None:
    """Add a neuron that sums its inputs, and has no bias."""
    if log.counts.is_full or add_node(draft, node_id, float(activation)) != Fault.NONE:
        log.counts.is_full = True
    log_edit(log, Edit.ADD_NODE, node_id, float(activation))


@inlined
def bridge(
    workspace: Workspace, source: int, node_id: int, target: int, weights: tuple[float, float]
) -> None:
    """Connect a new neuron between two nodes, with these weights into it and out of it."""
    weight_in, weight_out = weights
    connect(workspace, source, node_id, weight_in)
    connect(workspace, node_id, target, weight_out)


@inlined
def set_enabled(draft: Draft, log: EditLog, innovation: int, is_enabled: bool) -> None:
    change(draft, log, Edit.SET_ENABLED, as_int(innovation), 1.0 if is_enabled else 0.0)
