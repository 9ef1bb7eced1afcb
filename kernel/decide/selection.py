"""Fitness sharing, stagnation and elitism: which species go on, and with how many children."""

from typing import NamedTuple

import numpy as np

from .. import maths
from ..arrays import Array, Record, record_type
from ..codes import Ending, Parameter
from ..events import OffspringAllotted, SpeciesEnded
from ..genes import Genes, gene_count
from ..jit import as_int, compiled, inlined
from ..state import State, species_row
from .rules import Rules

GROUP = record_type(
    start=np.int64,  # in Ranking.members
    size=np.int64,
    scored=np.int64,  # members whose fitness is not NaN
    best_place=np.int64,  # of its best member, in the whole population
    share=np.float64,  # its members' mean claim on the offspring
)
_LIVES = -1
YOUTH = 3  # generations
BEST_FLOOR, YOUNG_FLOOR = 10, 50  # a floor is the population over this


class Ranking(NamedTuple):
    """A generation by species, with the best of each first."""

    members: Array
    groups: Array  # one for each living species
    rates: Array  # a row of Parameters for each, too
    merit: Array  # for each genome: its rank from 0 to 1, less its complexity penalty


class _Standings(NamedTuple):
    """For each genome."""

    badness: Array
    demerit: Array
    claims: Array
    places: Array
    rows: Array  # of its species
    ties: Array  # two rows of scratch


def rank(state: State, rules: Rules) -> Ranking:
    population, breeding, size = state.population, rules.settings.breeding, len(state.population)
    floats, ints = np.empty((3, size)), np.empty((5, size), np.int64)
    badness = population.fitness * -state.setup.sign
    standings = _Standings(badness, floats[0], floats[1], ints[0], ints[1], ints[2:4])
    ranking = Ranking(ints[4], np.zeros(len(state.species), GROUP), rules.rates(state), floats[2])
    # NumPy's stable sort is far slower than its vector one, whose order of equals varies by CPU.
    by_fitness = badness.argsort()
    _rank(by_fitness, standings, breeding.rank_power, ranking)
    if breeding.sharing == "fitness":
        _claim_by_fitness(badness, standings.claims)
    _penalise(population.genes, population.species_id, state.species, standings, ranking)
    _group(standings.demerit.argsort(), by_fitness, standings, ranking)
    return ranking


@compiled
def _settle_ties(keys: Array, tie_order: Array, order: Array, ties: Array) -> None:
    """Put equal keys in `order` as they are in `tie_order`."""
    run_of, free, run = ties[0], ties[1], 0  # a run of equals goes by its first place
    for place in range(len(order)):
        key, first = keys[order[place]], keys[order[run]]
        run = run if (key == first) | (first != first) else place
        run_of[order[place]], free[place] = run, place
    for at in range(len(order)):
        run = run_of[tie_order[at]]
        order[free[run]] = tie_order[at]
        free[run] += 1


@compiled
def _claim_by_fitness(badness: Array, claims: Array) -> None:
    """Proportional to fitness, counted from the worst if that is negative."""
    low = high = 0.0
    for at in range(len(badness)):
        fitness = -badness[at] if np.isfinite(badness[at]) else 0.0
        low, high = min(low, fitness), max(high, fitness)
    span = high / 2 - low / 2  # halves, because the range of two finite doubles may not be finite
    for at in range(len(badness)):
        claim = (maths.clip(-badness[at], low, high) / 2 - low / 2) / (span if span else 1.0)
        claims[at] = 1.0 if badness[at] == -np.inf else claim if claim == claim else 0.0


@compiled
def _rank(order: Array, standings: _Standings, power: int, ranking: Ranking) -> None:
    """Equal scores share the mean of their ranks."""
    badness, places, merit, claims = (
        standings.badness,
        standings.places,
        ranking.merit,
        standings.claims,
    )
    for at in range(len(places)):
        places[at] = at
    _settle_ties(badness, places, order, standings.ties)
    first = 0
    while first < len(order):
        score, stop = badness[order[first]], first + 1
        while stop < len(order) and badness[order[stop]] == score:
            stop += 1
        standing, claim = 1.0 - (first + stop - 1) / (2 * len(order)), 1.0
        for _ in range(power):
            claim *= standing
        for place in range(first, stop):
            places[order[place]] = place
            merit[order[place]] = standing if score == score else -np.inf
            claims[order[place]] = claim if score == score else 0.0
        first = stop


@compiled
def _penalise(
    genes: Genes, species_ids: Array, species: Array, standings: _Standings, ranking: Ranking
) -> None:
    for index in range(len(species_ids)):
        row = standings.rows[index] = species_row(species, species_ids[index])
        penalty = ranking.rates[row, Parameter.COMPLEXITY_PENALTY.value]
        ranking.merit[index] -= penalty * gene_count(genes, index)
        standings.demerit[index] = -ranking.merit[index]


@compiled
def _group(order: Array, by_fitness: Array, standings: _Standings, ranking: Ranking) -> None:
    _settle_ties(standings.demerit, by_fitness, order, standings.ties)
    groups, rows, places, claims = (
        ranking.groups,
        standings.rows,
        standings.places,
        standings.claims,
    )
    for at in range(len(rows)):
        groups[rows[at]].size += 1
    start = 0
    for row in range(len(groups)):
        groups[row].start, groups[row].best_place = start, len(order)
        start += groups[row].size
        groups[row].size = 0
    for at in range(len(order)):
        index = order[at]
        group = groups[rows[index]]
        ranking.members[group.start + group.size] = index
        group.size += 1
        group.scored += ranking.merit[index] > -np.inf
        group.share += claims[index]
        group.best_place = min(group.best_place, places[index])
    for row in range(len(groups)):
        favour = ranking.rates[row, Parameter.FAVOUR.value]
        groups[row].share /= groups[row].size
        groups[row].share *= favour if favour == favour else 1.0


class _Shares(NamedTuple):
    """For each species."""

    endings: Array
    offspring: Array
    elites: Array


def allot(
    state: State, rules: Rules, ranking: Ranking
) -> tuple[SpeciesEnded | None, OffspringAllotted, Ranking]:
    """The species that end, the children of the others, and the ranking of those others."""
    ids, groups, knobs = state.species["id"], ranking.groups, rules.knobs
    shares = _Shares(*np.empty((3, len(ids)), np.int32))
    ages = state.generation, state.generation - state.progress.improved
    size, (endings, offspring, elites) = rules.settings.population, shares
    if not _allot(state.species, ranking, *ages, size, knobs["species"], knobs["breeding"], shares):
        return None, OffspringAllotted(ids, offspring, elites), ranking
    lives = endings == _LIVES
    return (
        SpeciesEnded(ids[~lives], endings[~lives]),
        OffspringAllotted(ids[lives], offspring[lives], elites[lives]),
        ranking._replace(groups=groups[lives], rates=ranking.rates[lives]),
    )


@compiled
def _allot(
    species: Array,
    ranking: Ranking,
    generation: int,
    unimproved: int,
    population: int,
    rules: Record,
    breeding: Record,
    shares: _Shares,
) -> int:
    """Returns how many species end."""
    _choose_endings(species, ranking.groups, generation, unimproved, rules, shares.endings)
    _guarantee(ranking, species, generation, population, breeding.min_offspring, shares)
    _share_out(ranking.groups, population, breeding, shares)
    ended = 0
    for row in range(len(species)):
        ended += shares.endings[row] != _LIVES
    return ended


@inlined
def _choose_endings(
    species: Array, groups: Array, generation: int, unimproved: int, rules: Record, endings: Array
) -> None:
    """`unimproved` counts the generations since the whole population's last record."""
    every = rules.refocus_after
    refocus = every > 0 and unimproved > 0 and unimproved % every == 0
    for row in range(len(groups)):
        better = 0
        for other in range(len(groups)):
            better += groups[other].best_place < groups[row].best_place
        endings[row] = _LIVES
        if better < rules.protected:
            continue
        if 0 < rules.patience <= generation - species[row].improved:
            endings[row] = Ending.STAGNANT
        elif refocus and better >= 2:
            endings[row] = Ending.REFOCUSED


@inlined
def _guarantee(
    ranking: Ranking, species: Array, generation: int, population: int, least: int, shares: _Shares
) -> None:
    """The children that each species has whatever its share, as far as the population goes.

    The best always has one. Favour could starve any species, so under it the best and the young
    have floors. Those of the young take no more than half of the population.
    """
    is_steered = False
    for row in range(len(species)):
        is_steered |= not np.isnan(ranking.rates[row, Parameter.FAVOUR.value])
    of_best = min(max(1, least, is_steered * (population // BEST_FLOOR)), population)
    spare, floors = population - of_best, population // 2
    for row in range(len(species)):
        is_young = is_steered and generation - species[row].founded < YOUTH
        sure = 0
        if ranking.groups[row].best_place == 0:
            sure = of_best
        elif shares.endings[row] == _LIVES:
            floor = min(max(1, population // YOUNG_FLOOR), floors) if is_young else 0
            sure = min(max(least, floor), spare)
            spare, floors = spare - sure, floors - floor
        shares.offspring[row] = sure


@inlined
def _share_out(groups: Array, population: int, breeding: Record, shares: _Shares) -> None:
    """Add to the `offspring` that are sure. It rounds a running total, so the sum is exact."""
    total, rest, (endings, offspring, elites) = 0.0, population, shares
    for row in range(len(groups)):
        rest -= offspring[row]
        total += groups[row].share if endings[row] == _LIVES else 0.0
    running, given = 0.0, 0
    for row in range(len(groups)):
        if endings[row] != _LIVES:
            continue
        group, is_best = groups[row], groups[row].best_place == 0
        running += group.share
        without_shares = rest if is_best else given
        due = int(running / total * rest + 0.5) if total > 0.0 else without_shares
        offspring[row], given = offspring[row] + due - given, due
        if offspring[row] == 0:
            endings[row] = Ending.OUTCOMPETED
        has_elites = is_best or group.size >= breeding.elite_min_size
        most = min(min(breeding.elites, group.scored), as_int(offspring[row]))
        elites[row] = most if has_elites else 0
