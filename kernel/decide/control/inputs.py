"""What a controller sees of a generation. No input depends on the scale of fitness, or on a clock.

Fitness is taken as a position: 0 at the median of the first generation seen, and 1 at the record.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...codes import NodeKind, Origin
from ...genes import Genes, gene_count
from ...numeric import maths
from ...numeric.arrays import Array
from ...numeric.jit import inlined
from ...numeric.records import Record
from ...state import species_row
from .scene import FITNESS_MAX, Scene, nth_best, parent_score_of, score_of

#: Of the whole population, each with its meaning. All lie between -1 and 1.
INPUTS = {
    "best": "The position of the best fitness.",
    "mean": "The mean position.",
    "worst": "The position of the worst, squashed.",
    "improvement": "The square root of how far the record moved, as a position.",
    "stagnation": "Generations since the record last rose by 2%. 10 of them give 0.5.",
    "age": "Generations since the controller took over. 30 give 0.5.",
    "success": "The share of new genomes that beat their parent.",
    "neutrality": "The share that tie with it.",
    "weight_diversity": "The mean gap between like weights of neighbouring genomes. 1 gives 0.5.",
    "neurons": "Hidden neurons in a genome. 4 give 0.5.",
    "connections": "Connection genes in a genome. 20 give 0.5.",
    "complexity_variance": "The deviation of gene counts over their mean. 0.2 gives 0.5.",
    "unique_topologies": "Different wirings, as a share of the genomes.",
    "innovation": "New innovations for each genome. 0.2 gives 0.5.",
    "species": "The number of species. 6 give 0.5.",
    "species_health": "The share of genomes whose species improved in the last 5 generations.",
    "validation_gap": "How far the best genome's validation lies below its fitness, as a position.",
    "compute": "Working genes per evaluation: neurons and enabled connections. 20 give 0.5.",
    "waste": "The relative growth of genomes, times 10, in a generation that stagnated.",
    "size_payoff": "How much larger than usual the genomes above the mean are, in deviations.",
}
#: Of one species.
SPECIES_INPUTS = {
    "age": "Generations since its founding. 10 give 0.5.",
    "size": "Its share of the population.",
    "stagnation": "Generations since it beat its own record. 10 give 0.5.",
    "rank": "1 for the species with the best genome, and 0 for the last.",
    "complexity": "Twice the relative excess of its genes over the population's.",
    "improvement": "The square root of how far its record moved, as a position.",
    "best": "The position of its best fitness.",
    "success": "The share of its new genomes that beat their parent.",
}
SPECIES_LANDMARKS = ("record",)
WASTE_PRICE = 0.15  # of genomes that grow by a factor of e and gain nothing

_MILESTONE = 0.02  # a smaller rise of the record does not end a stagnation
_PAIRS = 50  # of neighbours, for the diversity of weights


# The inputs are records too, with a field for each name in the tables above.
_SEEN = np.dtype([(name, np.float64) for name in INPUTS])
_SPECIES_SEEN = np.dtype([(name, np.float64) for name in SPECIES_INPUTS])
Seen: TypeAlias = Any


class _Landmarks(Record):
    """Facts of the run so far, against which the next inputs are measured."""

    anchor: float  # the fitness at position 0
    record: float  # the fitness at position 1
    milestone: float  # the record when it last rose by enough to end a stagnation
    stagnation: float
    age: float
    genes: float  # in the mean genome of the generation before
    innovations: float


LANDMARKS, _MARKS = tuple(_Landmarks.__annotations__), _Landmarks.dtype


class _Totals(Record):
    """Over the members of one species."""

    size: float
    best: float
    genes: float
    bred: float  # those that are no copies, and whose parent had a score
    better: float  # those of them that beat their parent
    tied: float


class Scratch(NamedTuple):
    totals: Array  # zeros, for each species
    wirings: Array  # an empty hash table, whose size is a power of two

    @classmethod
    def for_sizes(cls, species: int, genomes: int) -> "Scratch":
        return cls(_Totals.zeros(species), np.zeros(4 << genomes.bit_length(), np.uint64))


@inlined
def see_population(now: Scene, scratch: Scratch, landmarks: Array, inputs: Array) -> float:
    """Fill in the inputs, and move the landmarks on. They are NaN if there were none.

    Returns the reward: the progress for each 100 evaluations, less the price of waste.
    """
    marks, seen, size = landmarks.view(_MARKS)[0], inputs.view(_SEEN)[0], len(now.fitness)
    genes = (len(now.genes.nodes) + len(now.genes.connections)) / size
    if np.isnan(marks.anchor):
        _set_first_landmarks(now, genes, marks)
    _add_up(now, scratch.totals)
    progress = _note_progress(marks, scratch.totals)
    seen.improvement = np.sqrt(progress)
    seen.stagnation, seen.age = squash(marks.stagnation, 10.0), squash(marks.age, 30.0)
    seen.innovation = squash((now.innovations - marks.innovations) / size, 0.2)
    waste = (genes - marks.genes) / max(genes, marks.genes, 1.0) if marks.stagnation else 0.0
    seen.waste = maths.clip(10.0 * waste, -1.0, 1.0)
    marks.genes, marks.innovations = genes, now.innovations
    _see_fitness(now, marks, seen)
    _see_structure(now.genes, scratch.wirings, seen)
    seen.weight_diversity = squash(_weight_gap(now.genes), 1.0)
    _see_species(now, marks, scratch.totals, seen)
    return progress * 100 / size - WASTE_PRICE * waste


@inlined
def _set_first_landmarks(now: Scene, genes: float, marks: _Landmarks) -> None:
    """Without any score the anchor stays NaN, and the next generation counts as the first."""
    scored = 0
    for cost in now.costs:
        scored += not np.isnan(cost)
    marks.anchor = nth_best(now, max(scored - 1, 0) // 2)
    marks.record = marks.milestone = nth_best(now, 0)
    marks.stagnation = marks.age = -1.0
    marks.genes, marks.innovations = genes, now.innovations


@inlined
def squash(amount: float, half: float) -> float:
    """From 0 toward 1, and 0.5 at `half`."""
    return amount / (abs(amount) + half)


@inlined
def _distance(marks: _Landmarks, low: float, high: float) -> float:
    """From one fitness to another, as a position. It is 0 where that has no meaning."""
    apart = maths.clip(high, -FITNESS_MAX, FITNESS_MAX) - maths.clip(low, -FITNESS_MAX, FITNESS_MAX)
    span = marks.record - marks.anchor
    return maths.clip(apart / span, -1e9, 1e9) if span > 0.0 and apart == apart else 0.0


@inlined
def _add_up(now: Scene, totals: Array) -> None:
    """Fill in each species' totals."""
    for row in range(len(totals)):
        totals[row].best = -np.inf
    for index in range(len(now.fitness)):
        own, score = totals[species_row(now.species, now.species_id[index])], score_of(now, index)
        is_new = now.origin[index] == Origin.CLONE or now.origin[index] == Origin.CROSSOVER
        rival = parent_score_of(now, index) if is_new else np.nan
        own.size += 1
        own.genes += gene_count(now.genes, index)
        own.best = score if score > own.best else own.best
        own.bred += rival == rival
        own.better += score > rival
        own.tied += score == rival


@inlined
def _note_progress(marks: _Landmarks, totals: Array) -> float:
    """Move the record and the counters on, and return how far the record rose, as a position."""
    before = marks.record
    for row in range(len(totals)):
        if totals[row].best > marks.record:
            marks.record = min(totals[row].best, FITNESS_MAX)
    marks.age += 1
    marks.stagnation += 1
    if _distance(marks, marks.milestone, marks.record) >= _MILESTONE:
        marks.milestone, marks.stagnation = marks.record, 0.0
    return _distance(marks, before, marks.record)


@inlined
def _see_fitness(now: Scene, marks: _Landmarks, seen: Seen) -> None:
    """The inputs on how fitness is spread, and on how it goes with size."""
    size, best, lowest, total = len(now.fitness), 0, 1.0, 0.0
    for index in range(size):
        score = score_of(now, index)
        position = _distance(marks, marks.anchor, score) if score == score else -1.0
        lowest, total = min(lowest, position), total + max(position, -1.0)
        best = index if maths.beats(score, score_of(now, best)) else best
    seen.best = max(_distance(marks, marks.anchor, score_of(now, best)), -1.0)
    seen.mean, seen.worst = total / size, squash(lowest, 1.0)
    seen.validation_gap = maths.clip(
        _distance(marks, now.sign * now.validation[best], score_of(now, best)), -1.0, 1.0
    )
    squares = above = excess = 0.0
    for index in range(size):
        extra = gene_count(now.genes, index) - marks.genes
        is_above = _distance(marks, marks.anchor, score_of(now, index)) > seen.mean
        squares, above, excess = (
            squares + extra * extra,
            above + is_above,
            excess + is_above * extra,
        )
    deviation = np.sqrt(squares / size)
    seen.complexity_variance = squash(deviation / max(marks.genes, 1.0), 0.2)
    seen.size_payoff = squash(excess / (above * deviation), 0.5) if above * deviation else 0.0


@inlined
def _see_structure(genes: Genes, wirings: Array, seen: Seen) -> None:
    """The inputs on the size of genomes, and on how many of them are wired differently."""
    size, hidden, enabled, unique = len(genes.node_offsets) - 1, 0, 0, 0
    for at in range(len(genes.nodes)):
        hidden += genes.nodes[at].kind != NodeKind.OUTPUT
    for index in range(size):
        wiring = np.uint64(1)
        for at in range(genes.connection_offsets[index], genes.connection_offsets[index + 1]):
            gene = genes.connections[at]
            mixed = (wiring + np.uint64(gene.innovation)) * np.uint64(0x9E3779B97F4A7C15)
            wiring = (mixed ^ mixed >> np.uint64(29)) if gene.enabled else wiring
            enabled += gene.enabled
        unique += _enter(wirings, wiring | np.uint64(1))
    seen.neurons = squash(hidden / size, 4.0)
    seen.connections = squash(len(genes.connections) / size, 20.0)
    seen.compute = squash((len(genes.nodes) + enabled) / size, 20.0)
    seen.unique_topologies = unique / size


@inlined
def _enter(table: Array, key: np.uint64) -> bool:
    """Whether the key is new."""
    slot = np.int64(key >> np.uint64(32)) & (len(table) - 1)
    while table[slot] and table[slot] != key:
        slot = (slot + 1) & (len(table) - 1)
    is_new, table[slot] = table[slot] == 0, key
    return is_new  # type: ignore[no-any-return]


@inlined
def _weight_gap(genes: Genes) -> float:
    """The mean difference of matching weights, over some pairs of neighbouring genomes."""
    offsets, gap, matching = genes.connection_offsets, 0.0, 0
    neighbours = len(offsets) - 2
    for pair in range(min(_PAIRS, neighbours)):
        index = pair * neighbours // min(_PAIRS, neighbours)
        a, b = offsets[index], offsets[index + 1]
        while a < offsets[index + 1] and b < offsets[index + 2]:
            left, right = genes.connections[a], genes.connections[b]
            matches = left.innovation == right.innovation
            gap += matches * abs(np.float64(left.weight) - right.weight)
            matching += matches
            a += left.innovation <= right.innovation
            b += left.innovation >= right.innovation
    return gap / max(matching, 1)


@inlined
def _see_species(now: Scene, marks: _Landmarks, totals: Array, seen: Seen) -> None:
    """The inputs that sum over the species."""
    new = better = tied = healthy = 0.0
    for row in range(len(totals)):
        own = totals[row]
        new, better, tied = new + own.bred, better + own.better, tied + own.tied
        healthy += own.size if now.generation - now.species[row].improved < 5 else 0.0
    seen.success, seen.neutrality = better / max(new, 1.0), tied / max(new, 1.0)
    seen.species = squash(float(len(totals)), 6.0)
    seen.species_health = healthy / len(now.fitness)


@inlined
def see_one_species(
    now: Scene, row: int, landmarks: Array, totals: Array, record: Array, inputs: Array
) -> None:
    """Fill in the inputs of one species, after `see_population`. This also moves its record on."""
    marks, seen = landmarks.view(_MARKS)[0], inputs.view(_SPECIES_SEEN)[0]
    own, species, ahead = totals[row], now.species[row], 0
    for other in range(len(totals)):
        ahead += totals[other].best > own.best
    seen.age = squash(float(now.generation - species.founded), 10.0)
    seen.size = own.size / len(now.fitness)
    seen.stagnation = squash(float(now.generation - species.improved), 10.0)
    seen.rank = 1.0 - ahead / max(len(totals) - 1, 1)
    excess = own.genes / own.size / max(marks.genes, 1.0) - 1.0
    seen.complexity = maths.clip(2.0 * excess, -1.0, 1.0)
    seen.improvement = np.sqrt(maths.clip(_distance(marks, record[0], own.best), 0.0, 1.0))
    seen.best = max(_distance(marks, marks.anchor, own.best), -1.0)
    seen.success = own.better / max(own.bred, 1.0)
    record[0] = record[0] if record[0] >= own.best else own.best
