"""The bench on which operators work: a draft of one genome, and a log of the edits made to it.

The draft lets one mutation build on another. Only the log leaves the bench, as events.
"""

import functools
from typing import NamedTuple

import numpy as np

from .. import maths
from ..arrays import Array, Record, copy_of, new_record, record_type
from ..batch import Batch
from ..codes import Aggregation, Edit, GeneKind, NodeKind
from ..edits import ABSENT, Draft, Fault, add_connection, add_node, change_gene, find_node
from ..events import GenomeMutated, InnovationAssigned, OperatorNamed
from ..fold_genes import new_extent
from ..genes import CONNECTION, NODE
from ..jit import as_int, compiled, inlined
from ..registry import INNOVATION, Catalogue, empty_slots, find_slot
from ..rng import around_zero, below, chance
from ..settings import CHOICES_MAX
from ..state import State
from .rules import Rules

_GAP = record_type(stamp=np.int64, size=np.float64)
_MUTATION = record_type(genome_id=np.int64, operator=np.int32, length=np.int32)
_TALLY = record_type(
    genome_id=np.int64,
    edits=np.int64,
    filed=np.int64,  # edits that belong to finished mutations
    mutations=np.int64,
    innovations=np.int64,
    mark=np.int64,
    offers=np.int64,
    full=np.bool_,  # something did not fit, so the work must be done again on a larger bench
)


class Log(NamedTuple):
    edit: Array
    gene: Array
    value: Array
    mutations: Array
    offers: Array
    tally: Record


class Book(NamedTuple):
    """Where innovations are looked up."""

    known: Catalogue
    fresh: Catalogue  # those first made on this bench
    discoverers: Array  # the genome that made each of those


class Bench(NamedTuple):
    """A call copies all of it, which takes longer than most operators do. So what takes a whole
    bench is inlined, and what is called takes only the parts that it needs."""

    draft: Draft
    log: Log
    stream: Record
    knobs: Record
    book: Book
    marks: Array  # by node id; a node is marked if its entry is the tally's `mark`
    gaps: Array  # by gene number, for shift_weights
    sensors: Array
    actuators: Array


def new_log(edits: int, mutations: int, offers: int = 0) -> Log:
    return Log(
        edit=np.empty(edits, np.uint8),
        gene=np.empty(edits, np.int32),
        value=np.empty(edits, np.float32),
        mutations=np.empty(mutations, _MUTATION),
        offers=np.empty(offers, np.int32),
        tally=new_record(_TALLY),
    )


def new_bench(state: State, rules: Rules, stream: Record, room: int) -> Bench:
    """A bench for the whole population. Each of its sizes grows with `room`."""
    genes, size = state.population.genes, len(state.population)
    founding = rules.founder_genes if state.generation == 0 else 0
    gene_count = len(genes.nodes) + len(genes.connections) + founding * size
    draft_size = gene_count + 64 * room  # memory that is never touched costs nothing
    offers = 2 * draft_size + state.registry.first + CHOICES_MAX
    innovations = room * (size + 2 * founding + 64)
    fresh = Catalogue(np.empty(innovations, INNOVATION), empty_slots(innovations))
    return Bench(
        draft=Draft(
            np.empty(draft_size, NODE), np.empty(draft_size, CONNECTION), new_extent(state)
        ),
        log=new_log(room * (2 * gene_count + 8 * size), room * 4 * size, offers),
        stream=stream,
        knobs=rules.knobs,
        book=Book(state.registry.catalogue(), fresh, np.empty(innovations, np.int64)),
        marks=np.zeros(state.registry.stop + innovations, np.int32),
        gaps=np.zeros(state.registry.stop + innovations, _GAP),
        sensors=copy_of(rules.sensors),
        actuators=rules.actuators,
    )


def logged_columns(log: Log) -> tuple[Array, Array, tuple[Array, Array, Array, Array]]:
    """The genome and the operator of each mutation, and the columns of their lists of edits."""
    mutations, filed = log.mutations[: log.tally["mutations"]], log.tally["filed"]
    lists = (mutations["length"], log.edit[:filed], log.gene[:filed], log.value[:filed])
    return mutations["genome_id"], mutations["operator"], lists


def bench_events(state: State, rules: Rules, bench: Bench) -> list[Batch]:
    """What was done on the bench. A mutation without edits is left out."""
    batches: list[Batch] = []
    if count := int(bench.log.tally["innovations"]):
        new = bench.book.fresh.rows[:count]
        numbers = np.arange(state.registry.stop, state.registry.stop + count)
        columns = (new["kind"], new["source"], new["target"], new["nth"])
        batches.append(InnovationAssigned(numbers, *columns, bench.book.discoverers[:count]))
    genome_ids, operators, (lengths, *edits) = logged_columns(bench.log)
    if rules.own_operators:
        genome_ids, operators, lengths = (c[lengths > 0] for c in (genome_ids, operators, lengths))
    if len(lengths):
        on_tape = _numbers_on_tape(rules.operator_names, state.operators).take(operators)
        if on_tape[on_tape.argmin()] == ABSENT:
            unnamed = sorted({rules.operator_names[code] for code in operators[on_tape == ABSENT]})
            batches.append(OperatorNamed(np.array(unnamed, object)))
            named = (*state.operators, *unnamed)
            on_tape = _numbers_on_tape(rules.operator_names, named).take(operators)
        batches.append(GenomeMutated(genome_ids, on_tape, lengths, *edits))
    return batches


@functools.lru_cache(maxsize=16)
def _numbers_on_tape(names: tuple[str, ...], named: tuple[str, ...]) -> Array:
    return np.array([named.index(name) if name in named else ABSENT for name in names], np.int32)


@inlined
def log_edit(log: Log, edit: Edit, gene: int, value: float) -> None:
    at = log.tally.edits
    log.tally.edits += 1
    if at < len(log.edit):  # past that, filing finds the log full
        log.edit[at], log.gene[at], log.value[at] = edit, gene, value


@inlined
def file_mutation(log: Log, operator: int, even_if_empty: bool) -> bool:
    """Put the edits since the last mutation down to `operator`. False if there are none."""
    tally = log.tally
    if tally.edits == tally.filed and not even_if_empty:
        return False
    if tally.mutations == len(log.mutations) or tally.edits >= len(log.edit):
        tally.full = True
        return True
    mutation = log.mutations[tally.mutations]
    mutation.genome_id, mutation.operator = tally.genome_id, operator
    mutation.length, tally.filed = tally.edits - tally.filed, tally.edits
    tally.mutations += 1
    return True


@inlined
def change(draft: Draft, log: Log, edit: Edit, gene: int, value: float) -> Fault:
    """Make and log any edit but an addition."""
    fault = change_gene(draft, edit.value, gene, value)
    if fault == Fault.NONE:
        log_edit(log, edit, gene, value)
    return fault


@compiled
def _innovation(book: Book, tally: Record, first: int, key: tuple[int, int, int, int]) -> int:
    """The number of this change: the one it got the first time, in this run."""
    known, fresh = book.known, book.fresh
    kind, source, target, nth = key
    entry = known.slots[find_slot(known, kind, source, target, nth)]
    if entry:
        return first + entry - 1  # type: ignore[no-any-return]
    slot = find_slot(fresh, kind, source, target, nth)
    if not fresh.slots[slot]:
        if tally.innovations == len(fresh.rows):
            tally.full = True
            return ABSENT
        row = fresh.rows[tally.innovations]
        row.kind, row.source, row.target, row.nth = kind, source, target, nth
        book.discoverers[tally.innovations] = tally.genome_id
        tally.innovations += 1
        fresh.slots[slot] = tally.innovations
    return first + len(known.rows) + fresh.slots[slot] - 1  # type: ignore[no-any-return]


@inlined
def connect(bench: Bench, source: int, target: int, weight: float) -> int:
    """Add a connection that the genome lacks, and return its innovation number."""
    key = (GeneKind.CONNECTION.value, source, target, 0)
    gene = _innovation(bench.book, bench.log.tally, bench.draft.extent.first_hidden, key)
    if (
        bench.log.tally.full
        or add_connection(bench.draft, gene, source, target, weight) != Fault.NONE
    ):
        bench.log.tally.full = True
    log_edit(bench.log, Edit.ADD_CONNECTION, gene, weight)
    return gene


@inlined
def unused_node_id(bench: Bench, source: int, target: int) -> int:
    """The id for the genome's next neuron between these two."""
    nth = 0
    while True:
        key = (GeneKind.NODE.value, source, target, nth)
        node_id = _innovation(bench.book, bench.log.tally, bench.draft.extent.first_hidden, key)
        if find_node(bench.draft, node_id) == ABSENT:
            return node_id
        nth += 1


@inlined
def add_neuron_gene(draft: Draft, log: Log, stream: Record, knobs: Record, node_id: int) -> None:
    """Add an output or a hidden neuron, drawn from what the constraints allow."""
    is_hidden = node_id >= draft.extent.first_hidden
    activations = knobs.hidden_activations if is_hidden else knobs.output_activations
    activation = float(draw(stream, activations))
    if log.tally.full or add_node(draft, node_id, activation) != Fault.NONE:
        log.tally.full = True
    log_edit(log, Edit.ADD_NODE, node_id, activation)
    aggregation = draw(stream, knobs.aggregations)
    if aggregation != Aggregation.SUM:
        change(draft, log, Edit.SET_AGGREGATION, node_id, float(aggregation))
    if is_hidden and chance(stream, knobs.topology.ltc_share):
        change(draft, log, Edit.SET_KIND, node_id, float(NodeKind.LTC.value))


@inlined
def draw(stream: Record, choices: Record) -> int:
    return choices.codes[below(stream, choices.count)]  # type: ignore[no-any-return]


@inlined
def fresh_weight(stream: Record, knobs: Record) -> float:
    limit = knobs.weights.limit
    return maths.clip(around_zero(stream, knobs.weights.fresh_range), -limit, limit)


@inlined
def fresh_bias(stream: Record, knobs: Record) -> float:
    limit = knobs.weights.limit
    return maths.clip(knobs.weights.bias_scale * fresh_weight(stream, knobs), -limit, limit)


@inlined
def has_room(draft: Draft, knobs: Record, hidden: int, connections: int) -> bool:
    """Whether the size limits allow this many more."""
    if connections and draft.extent.connections + connections > knobs.constraints.max_connections:
        return False
    total = hidden
    for at in range(draft.extent.nodes if hidden else 0):
        total += draft.nodes[at].kind != NodeKind.OUTPUT
    return bool(total <= knobs.constraints.max_hidden)


@inlined
def offer(log: Log, candidate: int, is_eligible: bool) -> None:
    """Enter a candidate in a draw. It takes no branch, as eligibility is hard to predict."""
    log.offers[log.tally.offers] = candidate
    log.tally.offers += is_eligible


@inlined
def take(log: Log, stream: Record) -> int:
    """End the draw, with any of its candidates or ABSENT."""
    count, log.tally.offers = log.tally.offers, 0
    return as_int(log.offers[below(stream, count)]) if count else ABSENT
