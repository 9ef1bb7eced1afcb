"""Each brood's strategy: the last one of its species, adapted to how its samples scored."""

from typing import NamedTuple

import numpy as np

from ...codes import NOBODY, Origin, Parameter
from ...fold.inputs import units_of
from ...fold.strategies import Strategies, StrategySet
from ...genes import Genes, gene_count
from ...genes.moments import Units
from ...numeric.arrays import Array
from ...numeric.jit import as_int, inlined, unchecked
from ..stages import Ranking, Turn
from .adaptation import Strategy, adapt, part_of
from .broods import Elders, centre_of
from .values import Renewal, Room, renew


class _Past(NamedTuple):
    """The latest strategies, end to end, and the noise of their samples."""

    species_id: Array
    length: Array
    strategies: Strategy  # a copy in doubles, to adapt in place
    noise_length: Array
    noise: Array
    elders: Elders


class _Children(NamedTuple):
    genes: Genes
    parent_id: Array
    species: Array
    broods: Array
    units: Units
    may_start_at_zero: bool
    limit: float
    output_gain: float


class _Scratch(NamedTuple):
    order: Array  # the elders' rows, from the lowest standing to the highest
    rows: Array  # this and the next have room for the samples of a species
    ranks: Array
    sums: Array
    room: Room


def next_strategies(turn: Turn, ranking: Ranking, broods: Array, settings: Array) -> StrategySet:
    state, rules = turn.state, turn.rules
    born, (latest, samples) = state.population, state.part(Strategies)
    values = np.array((latest.centre, latest.step, latest.path), np.float64)
    learned = Strategy(latest.gene, values[0], values[1], values[2])
    elders = Elders.of(state, state.parents)
    past = _Past(latest.species_id, latest.length, learned, samples.length, samples.noise, elders)
    # A founder's weights are mere noise. With a hidden layer, though, zero is a dead end.
    is_blank = not (rules.founder or rules.settings.start.hidden)
    limits = is_blank, rules.settings.weights.limit, rules.output_gain(state)
    children = _Children(
        born.genes, born.parent_id, state.species, broods, units_of(state), *limits
    )
    scratch = _Scratch(
        ranking.standing.argsort(),  # equals share a rank, so their order does not matter
        np.empty(len(samples), np.int64),
        np.zeros(len(samples)),
        np.empty((2, len(latest.gene))),
        Room.for_genes(state.registry.stop),
    )
    most = _count_genes(born.genes, broods)
    ids, lengths = np.empty(len(broods), np.int32), np.empty(len(broods), np.int32)
    genes, values = np.empty(most, np.int32), np.empty((3, most), np.float32)
    count = _learn(past, ranking, children, settings, scratch, (ids, lengths, genes, values))
    lists = genes[:count], values[0, :count], values[1, :count], values[2, :count]
    return StrategySet.made(ids, lengths, *lists)


@unchecked
def _count_genes(genes: Genes, broods: Array) -> int:
    count = 0
    for brood in broods:
        count += gene_count(genes, brood.first)
    return count


@unchecked
def _learn(
    past: _Past,
    ranking: Ranking,
    children: _Children,
    settings: Array,
    scratch: _Scratch,
    columns: tuple[Array, ...],
) -> int:
    """Fill in the columns of the event, and return the length of its lists."""
    ids, lengths, genes, values = columns
    fresh, elders, count = Strategy(genes, values[0], values[1], values[2]), past.elders, 0
    for nth in range(len(children.broods)):
        brood = children.broods[nth]
        ids[nth], rates = children.species[brood.row].id, ranking.rates[brood.row]
        centre, learned = centre_of(elders, as_int(ids[nth])), part_of(past.strategies, 0, 0)
        if centre != NOBODY:
            learned = _last_strategy(past, as_int(ids[nth]))
        if len(learned.gene):
            ranks = scratch.ranks[: _rank_samples(elders, centre, ranking.standing, scratch)]
            noise = past.noise[_noise_before(past, centre) :]
            adapt(learned, noise, ranks, rates, settings[0], scratch.sums)
        model_id = children.parent_id[brood.first]
        is_of_founder = elders.origin[model_id - elders.first_id] == Origin.FOUNDER
        renewal = Renewal(
            centre != NOBODY and model_id == elders.sample_id[centre],
            is_of_founder and children.may_start_at_zero,
            rates[Parameter.STRATEGY_STEP.value],
            rates[Parameter.STEP_FLOOR.value],
            children.limit,
            children.output_gain,
        )
        own = part_of(fresh, count, len(genes))
        lengths[nth] = renew(
            learned, children.genes, brood.first, children.units, renewal, scratch.room, own
        )
        count += lengths[nth]
    return count


@inlined
def _last_strategy(past: _Past, species_id: int) -> Strategy:
    start = nth = 0
    while past.species_id[nth] != species_id:
        start, nth = start + past.length[nth], nth + 1
    return part_of(past.strategies, start, start + past.length[nth])


@inlined
def _noise_before(past: _Past, sample: int) -> int:
    start = 0
    for at in range(sample):
        start += past.noise_length[at]
    return start


@inlined
def _rank_samples(elders: Elders, centre: int, standing: Array, scratch: _Scratch) -> int:
    """Rank each sample around this centre by the share of them that it beats, and count them.

    A tie counts half.
    """
    owners, stop = elders.sample_species_id, centre + 1
    while stop < len(owners) and owners[stop] == owners[centre]:
        stop += 1
    first_row, count = elders.sample_id[centre] + 1 - elders.first_id, stop - centre - 1
    rows, found, below = scratch.rows, 0, 0
    for row in scratch.order:
        rows[found] = row
        found += first_row <= row < first_row + count
    while below < found:
        up_to = below + 1
        while up_to < found and standing[rows[up_to]] == standing[rows[below]]:
            up_to += 1
        for at in range(below, up_to):
            scratch.ranks[rows[at] - first_row] = (below + up_to) / (2 * count)
        below = up_to
    return count
