"""Choosing parents: a species' elites as they are, and for its other children some of its best."""

import numpy as np

from ...codes import Origin, Parameter
from ...numeric.arrays import Array
from ...numeric.jit import inlined, on_stack, unchecked
from ...numeric.rng import STREAM, Key, Purpose, Stream, below, chance, keyed, seek
from ...settings.schema import BreedingSettings
from ..stages import Parents, Ranking, Turn


def select_by_truncation(turn: Turn, ranking: Ranking) -> Parents:
    """The built-in selection stage."""
    state, size = turn.state, turn.rules.population(turn.state)
    key = state.seed, state.generation + 1, Purpose.BIRTH
    parents = Parents(np.empty(size, np.uint8), np.empty(size, np.int64), np.empty(size, np.int64))
    _pair(key, turn.rules.breeding, state.species, ranking, state.population.first_id, parents)
    return parents


@unchecked
def _pair(
    key: Key,
    breeding: Array,
    species: Array,
    ranking: Ranking,
    first_id: int,
    parents: Parents,
) -> None:
    """Choose each child's parents, from the top `selection_ratio` of its species."""
    stream = keyed(on_stack(STREAM), key)
    child = 0
    for row in range(len(species)):
        group = ranking.groups[row]
        breeders = int(ranking.rates[row, Parameter.SELECTION_RATIO.value] * group.size) + 1
        breeders = max(1, min(breeders, group.scored))
        for nth in range(species[row].offspring):
            seek(stream, 2 * child)  # the odd numbers are for its crossover
            if nth < species[row].elites:
                parent = mate = ranking.members[group.start + nth]
                origin = Origin.ELITE
            else:
                parent, mate = _couple(stream, breeding[0], ranking, group.start, breeders)
                origin = Origin.CLONE if mate == parent else Origin.CROSSOVER
            parents.origin[child] = origin
            parents.parent_id[child], parents.mate_id[child] = first_id + parent, first_id + mate
            child += 1


@inlined
def _tournament(stream: Stream, draws: int, entrants: int) -> int:
    """The best of some draws among entrants who stand in order, with the best first."""
    winner = entrants
    for _ in range(draws):
        winner = min(winner, below(stream, entrants))
    return winner


@inlined
def _couple(
    stream: Stream, breeding: BreedingSettings, ranking: Ranking, start: int, breeders: int
) -> tuple[int, int]:
    """The fitter parent and the other, or one genome twice."""
    place = _tournament(stream, breeding.tournament, breeders)
    parent = mate = ranking.members[start + place]
    if chance(stream, breeding.crossover_rate):
        if chance(stream, breeding.interspecies_rate):
            mate = ranking.members[ranking.groups[below(stream, len(ranking.groups))].start]
        elif breeders > 1:
            other = _tournament(stream, breeding.tournament, breeders - 1)
            mate = ranking.members[start + other + (other >= place)]
    is_tie = ranking.standing[mate] == ranking.standing[parent]
    if ranking.standing[mate] > ranking.standing[parent] or (is_tie and chance(stream, 0.5)):
        return mate, parent
    return parent, mate
