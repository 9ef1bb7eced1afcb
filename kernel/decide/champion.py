"""Whom to test, and whom to crown: the first solver, else the best tested, else the best."""

import numpy as np

from ..arrays import Array
from ..codes import Merit, Origin
from ..events import ChampionCrowned, GenomeTested, SpeciesReviewed
from ..state import State


def _best(state: State, indices: Array) -> int | None:
    """The first of the fittest among these, unless all are NaN."""
    scores = state.population.fitness.take(indices) * state.setup.sign
    top = np.fmax.reduce(scores, initial=np.nan)
    return int(indices[(scores == top).argmax()]) if top == top else None


def candidate(state: State, reviewed: SpeciesReviewed, leaders: Array) -> int | None:
    """The best of the species that just improved, as in NEAT. Failing that, the best new genome."""
    index = _best(state, leaders[reviewed.improved])
    if index is None:
        index = _best(state, np.flatnonzero(state.population.origin != Origin.ELITE))
    return index


def crown(state: State, leaders: Array, tested: GenomeTested | None) -> ChampionCrowned | None:
    """A new champion, if this generation has one."""
    population, champion, solver_id = state.population, state.champion, state.progress.solver_id
    if champion and champion.merit == Merit.SOLVED:
        return None
    if tested and not np.isnan(tested.score[0]) and solver_id in (None, tested.genome_id[0]):
        genome_id, score = int(tested.genome_id[0]), float(tested.score[0])
        merit = Merit.TESTED if solver_id is None else Merit.SOLVED
    else:
        index = _best(state, leaders) if solver_id is None else solver_id - population.first_id
        if index is None:
            return None
        genome_id, score = population.first_id + index, float(population.fitness[index])
        merit = Merit.EVALUATED if solver_id is None else Merit.SOLVED
    if champion and (
        merit < champion.merit
        or (merit == champion.merit and not state.setup.beats(score, champion.score))
    ):
        return None
    return ChampionCrowned(np.array([genome_id]), np.array([merit]), np.array([score]))
