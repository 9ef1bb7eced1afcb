"""Fitness sharing, stagnation and elitism: which species go on, and with how many children."""

from typing import NamedTuple

import numpy as np

from .. import maths
from ..arrays import Array, Record, record_type
from ..codes import Ending, Parameter
from ..events import OffspringAllotted, SpeciesEnded
from ..jit import as_int, compiled
from ..state import State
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


def rank(state: State, rules: Rules) -> Ranking:
    population, breeding = state.population, rules.settings.breeding
    badness = population.fitness * -state.setup.sign
    order = _ascending(badness, np.arange(len(badness)))
    rows = state.species["id"].searchsorted(population.species_id)
    merit, claims, places = np.empty(len(order)), np.empty(len(order)), np.empty_like(order)
    _rank(order, badness, breeding.rank_power, places, merit, claims)
    if breeding.sharing == "fitness":
        _claim_by_fitness(badness, claims)
    rates = rules.rates(state)
    penalties = rates[:, Parameter.COMPLEXITY_PENALTY.value]
    if np.count_nonzero(penalties):
        merit -= penalties[rows] * (
            population.genes.node_counts + population.genes.connection_counts
        )
        order = _ascending(-merit, order)
    ranking = Ranking(np.empty_like(order), np.zeros(len(state.species), GROUP), rates, merit)
    _group(order, rows, places, claims, ranking)
    return ranking


def _ascending(keys: Array, tie_order: Array) -> Array:
    """Indices by key, with NaN last and equals as in `tie_order`.

    NumPy's stable sort is far slower than its vector one, whose order of equals varies by CPU.
    """
    order, ties = keys.argsort(), np.empty((2, len(keys)), np.int64)
    _settle_ties(keys, tie_order, order, ties[0], ties[1])
    return order


@compiled
def _settle_ties(keys: Array, tie_order: Array, order: Array, run_of: Array, free: Array) -> None:
    run = 0  # the first place of the current run of equals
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
def _rank(
    order: Array, badness: Array, power: int, places: Array, merit: Array, claims: Array
) -> None:
    """Equal scores share the mean of their ranks."""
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
def _group(order: Array, rows: Array, places: Array, claims: Array, ranking: Ranking) -> None:
    groups = ranking.groups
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


def allot(
    state: State, rules: Rules, ranking: Ranking
) -> tuple[SpeciesEnded | None, OffspringAllotted, Ranking]:
    """The species that end, the children of the others, and the ranking of those others."""
    ids, groups = state.species["id"], ranking.groups
    unimproved = state.generation - state.species["improved"]
    population_unimproved = state.generation - state.progress.improved
    endings, offspring, elites = np.empty((3, len(ids)), np.int32)
    _choose_endings(groups, unimproved, population_unimproved, rules.knobs, endings)
    _guarantee(
        ranking, state.species, state.generation, rules.settings.population, endings, offspring
    )
    _share_out(groups, rules.settings.population, rules.knobs, endings, offspring, elites)
    lives = endings == _LIVES
    if np.count_nonzero(lives) == len(ids):
        return None, OffspringAllotted(ids, offspring, elites), ranking
    return (
        SpeciesEnded(ids[~lives], endings[~lives]),
        OffspringAllotted(ids[lives], offspring[lives], elites[lives]),
        ranking._replace(groups=groups[lives], rates=ranking.rates[lives]),
    )


@compiled
def _choose_endings(
    groups: Array, unimproved: Array, population_unimproved: int, knobs: Record, endings: Array
) -> None:
    species = knobs.species
    every = species.refocus_after
    refocus = every > 0 and population_unimproved > 0 and population_unimproved % every == 0
    for row in range(len(groups)):
        better = 0
        for other in range(len(groups)):
            better += groups[other].best_place < groups[row].best_place
        endings[row] = _LIVES
        if better < species.protected:
            continue
        if 0 < species.patience <= unimproved[row]:
            endings[row] = Ending.STAGNANT
        elif refocus and better >= 2:
            endings[row] = Ending.REFOCUSED


@compiled
def _guarantee(
    ranking: Ranking, species: Array, generation: int, population: int, endings: Array, sure: Array
) -> None:
    """The children that each species has whatever its share. The best always has one.

    Favour could starve any species, so under it the best and the young have floors.
    """
    spare = population // 2
    for row in range(len(species)):
        favour = ranking.rates[row, Parameter.FAVOUR.value]
        is_young = generation - species[row].founded < YOUTH and endings[row] == _LIVES
        if ranking.groups[row].best_place == 0:
            sure[row] = max(1, population // BEST_FLOOR) if favour == favour else 1
        elif is_young and favour == favour:
            sure[row] = min(max(1, population // YOUNG_FLOOR), spare)
            spare -= sure[row]
        else:
            sure[row] = 0


@compiled
def _share_out(
    groups: Array, population: int, knobs: Record, endings: Array, offspring: Array, elites: Array
) -> None:
    """Add to the `offspring` that are sure. It rounds a running total, so the sum is exact."""
    total, rest = 0.0, population
    for row in range(len(groups)):
        rest -= offspring[row]
        total += groups[row].share if endings[row] == _LIVES else 0.0
    running, given = 0.0, 0
    for row in range(len(groups)):
        if endings[row] != _LIVES:
            continue
        group, is_best = groups[row], groups[row].best_place == 0
        running += group.share
        if total > 0.0:
            due = int(running / total * rest + 0.5)
        else:
            due = rest if is_best else given
        offspring[row], given = offspring[row] + due - given, due
        if offspring[row] == 0:
            endings[row] = Ending.OUTCOMPETED
        has_elites = is_best or group.size >= knobs.breeding.elite_min_size
        most = min(min(knobs.breeding.elites, group.scored), as_int(offspring[row]))
        elites[row] = most if has_elites else 0
