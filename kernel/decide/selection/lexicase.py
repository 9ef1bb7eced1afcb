"""Lexicase selection: a parent is whoever is left after the cases, in random order, have each
dropped all but the best (Spector, 2012). So one that is good at what few can do gets to breed.

Scores count as equal within a case's median absolute deviation (La Cava et al., 2016).
"""

from typing import NamedTuple

import attrs
import numpy as np

from ... import limits
from ...codes import Origin, Parameter
from ...fold.score_lists import CasesScored
from ...numeric.arrays import Array
from ...numeric.jit import compiled, on_stack
from ...numeric.rng import STREAM, Key, Purpose, Stream, below, chance, keyed, seek
from ..stages import Parents, Ranking, Selector, Turn

_CASES_MAX = 64  # drawn for one parent; few pools outlast them


class _Cases(NamedTuple):
    scores: Array  # by genome and case; higher is better
    tolerance: Array  # by case


@attrs.frozen
class WithLexicase:
    """Chooses `lexicase_share` of the parents anew, each from the whole of its species."""

    select: Selector

    def __call__(self, turn: Turn, ranking: Ranking) -> Parents:
        state, parents = turn.state, self.select(turn, ranking)
        if (given := CasesScored.matrix(state)) is not None:
            population, key = state.population, (state.seed, state.generation, Purpose.LEXICASE)
            scores = np.fmax(state.setup.sign * given, -limits.WEIGHT_MAX)
            cases = _Cases(scores, np.median(np.abs(scores - np.median(scores, axis=0)), axis=0))
            pool = np.empty(len(population), np.int64)
            _choose(key, cases, state.species, ranking, population.first_id, pool, parents)
        return parents


@compiled
def _choose(
    key: Key,
    cases: _Cases,
    species: Array,
    ranking: Ranking,
    first_id: int,
    pool: Array,
    parents: Parents,
) -> None:
    stream, stop = keyed(on_stack(STREAM), key), 0
    for row in range(len(species)):
        group, share = ranking.groups[row], ranking.rates[row, Parameter.LEXICASE_SHARE.value]
        members = ranking.members[group.start : group.start + max(group.scored, 1)]
        first, stop = stop + species[row].elites, stop + species[row].offspring
        for child in range(first, stop):
            seek(stream, child)
            if chance(stream, share):
                parent = mate = _survivor(stream, cases, members, pool)
                if parents.origin[child] == Origin.CROSSOVER:
                    mate = _survivor(stream, cases, members, pool)
                parents.origin[child] = Origin.CLONE if mate == parent else Origin.CROSSOVER
                parents.parent_id[child], parents.mate_id[child] = (
                    first_id + parent,
                    first_id + mate,
                )


@compiled
def _survivor(stream: Stream, cases: _Cases, members: Array, pool: Array) -> int:
    """Of those that are left at the end, the one that stands highest."""
    left = len(members)
    for at in range(left):
        pool[at] = members[at]
    for _ in range(_CASES_MAX):
        case, best, kept = below(stream, len(cases.tolerance)), -np.inf, 0
        for at in range(left):
            best = max(best, cases.scores[pool[at], case])
        for at in range(left):
            pool[kept] = pool[at]
            kept += cases.scores[pool[at], case] >= best - cases.tolerance[case]
        if (left := kept) == 1:
            break
    return pool[0]  # type: ignore[no-any-return]
