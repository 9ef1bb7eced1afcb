"""Fitness sharing, stagnation and elitism: which species go on, and with how many children."""

from typing import NamedTuple

import numpy as np

from ...codes import Ending, Parameter
from ...fold.species import OffspringAllotted, SpeciesEnded
from ...numeric.arrays import Array
from ...numeric.jit import as_int, inlined, unchecked
from ...settings.schema import BreedingSettings, SpeciesSettings
from ..stages import Ranking, Turn
from ..vetoes import vetoed_species

_LIVES = 255  # in place of an Ending
# A controller's favour could starve any species. So under it the best species is sure of a tenth of
# the population, and a species in its first generations is sure of a fiftieth.
YOUTH = 3  # generations
BEST_FLOOR, YOUNG_FLOOR = 10, 50


class _Run(NamedTuple):
    generation: int
    unimproved: int  # generations since the whole population's last record
    population: int  # the size of the next generation
    is_vetoed: Array  # for each species


class _Shares(NamedTuple):
    """A row for each species."""

    species_id: Array
    endings: Array
    offspring: Array
    elites: Array


def allot(turn: Turn, ranking: Ranking) -> Ranking:
    state, rules = turn.state, turn.rules
    unimproved = state.generation - state.progress.improved
    run = _Run(state.generation, unimproved, rules.population(state), vetoed_species(state))
    count = len(state.species)
    shares = _Shares(
        species_id=np.empty(count, np.int32),
        endings=np.empty(count, np.uint8),
        offspring=np.empty(count, np.int32),
        elites=np.empty(count, np.int32),
    )
    ids, endings, offspring, elites = shares
    ended = _allot(state.species, ranking, run, rules.species, rules.breeding, shares)
    if not ended:
        turn.emit(OffspringAllotted.made(ids, offspring, elites))
        return ranking
    living = count - ended
    turn.emit(
        SpeciesEnded.made(ids[living:], endings[living:]),
        OffspringAllotted.made(ids[:living], offspring[:living], elites[:living]),
    )
    return Ranking(
        ranking.members, ranking.groups[:living], ranking.rates[:living], ranking.standing
    )


@unchecked
def _allot(
    species: Array,
    ranking: Ranking,
    run: _Run,
    settings: Array,
    breeding: Array,
    shares: _Shares,
) -> int:
    """Fill in the shares, and return how many species end. The rows of those come last."""
    _choose_endings(species, ranking.groups, run, settings[0], shares.endings)
    _guarantee(species, ranking, run, breeding[0].min_offspring, shares)
    _share_out(ranking.groups, run.population, breeding[0], shares)
    return len(species) - _living_first(species, ranking, shares)


@inlined
def _living_first(species: Array, ranking: Ranking, shares: _Shares) -> int:
    """Move the rows of the species that live to the front, and return their count.

    The ids and reasons of the others go behind them. Both stay in order of id.
    """
    living = 0
    for row in range(len(species)):
        if shares.endings[row] == _LIVES:
            shares.species_id[living] = species[row].id
            shares.offspring[living], shares.elites[living] = (
                shares.offspring[row],
                shares.elites[row],
            )
            ranking.groups[living] = ranking.groups[row]
            for parameter in range(ranking.rates.shape[1]):
                ranking.rates[living, parameter] = ranking.rates[row, parameter]
            living += 1
    last = len(species)
    for row in range(len(species) - 1, -1, -1):
        if shares.endings[row] != _LIVES:
            last -= 1
            shares.species_id[last], shares.endings[last] = species[row].id, shares.endings[row]
    return living


@inlined
def _choose_endings(
    species: Array, groups: Array, run: _Run, settings: SpeciesSettings, endings: Array
) -> None:
    """End the stagnant species, or all but two if the whole population has long been stagnant."""
    every = settings.refocus_after
    refocus = every > 0 and run.unimproved > 0 and run.unimproved % every == 0
    for row in range(len(groups)):
        better = 0
        for other in range(len(groups)):
            better += groups[other].best_place < groups[row].best_place
        is_vetoed = run.is_vetoed[row] and better > 0
        endings[row] = Ending.VETOED.value if is_vetoed else _LIVES
        if is_vetoed or better < settings.protected:
            continue
        if 0 < settings.patience <= run.generation - species[row].improved:
            endings[row] = Ending.STAGNANT
        elif refocus and better >= 2:
            endings[row] = Ending.REFOCUSED


@inlined
def _guarantee(species: Array, ranking: Ranking, run: _Run, least: int, shares: _Shares) -> None:
    """The children that each species has whatever its share, as far as the population goes.

    The best always has one. The floors of the young take no more than half of the population.
    """
    population, is_steered = run.population, False
    for row in range(len(species)):
        is_steered |= not np.isnan(ranking.rates[row, Parameter.FAVOUR.value])
    of_best = min(max(1, least, is_steered * (population // BEST_FLOOR)), population)
    spare, floors = population - of_best, population // 2
    for row in range(len(species)):
        is_young = is_steered and run.generation - species[row].founded < YOUTH
        sure = 0
        if ranking.groups[row].best_place == 0:
            sure = of_best
        elif shares.endings[row] == _LIVES:
            floor = min(max(1, population // YOUNG_FLOOR), floors) if is_young else 0
            sure = min(max(least, floor), spare)
            spare, floors = spare - sure, floors - floor
        shares.offspring[row] = sure


@inlined
def _share_out(groups: Array, population: int, breeding: BreedingSettings, shares: _Shares) -> None:
    """Deal out the children that are not yet sure, in proportion to the species' shares.

    It rounds a running total, and not each share, so that the sum is exact.
    """
    endings, offspring, elites = shares.endings, shares.offspring, shares.elites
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
        without_shares = rest if is_best else given
        due = int(running / total * rest + 0.5) if total > 0.0 else without_shares
        offspring[row], given = offspring[row] + due - given, due
        if offspring[row] == 0:
            endings[row] = Ending.OUTCOMPETED
        has_elites = is_best or group.size >= breeding.elite_min_size
        most = min(min(breeding.elites, group.scored), as_int(offspring[row]))
        elites[row] = most if has_elites else 0
