"""Noise in a run that can score no genome apart from its generation.

An elite was chosen on one draw and has now had another, so its score owes nothing to luck.
"""

import math

import numpy as np

from ...codes import NOBODY, Merit, Origin
from ...fold.arrays import Arrays, ArrayWritten
from ...fold.champion import ChampionCrowned, GenomeTested
from ...fold.evaluation import GenomeEvaluated
from ...fold.judging import Judging
from ...numeric.arrays import Array
from ...state import State
from ..plugins.view import RESERVED
from ..stages import Review, Turn
from .claims import Claim, crown_if_better, fittest, fittest_leader, mean_of

#: A newborn must beat the best elite by this many times the most that an elite's score moved.
_MARGIN = 2.0
_GENERATIONS_TO_SOLVE = 8
_LEADERS = f"{RESERVED}leader_scores"


def surest(state: State, best: Claim) -> Claim:
    """The best elite, unless this best genome of the generation is far ahead of it."""
    population, sign = state.population, state.setup.sign
    elites = np.flatnonzero(population.origin == Origin.ELITE)
    if (row := fittest(population.fitness, sign, elites)) != NOBODY:
        earlier = state.parents.fitness[state.parents.rows_of(population.parent_id[elites])]
        with np.errstate(all="ignore"):  # of infinities
            moved = np.fmax.reduce(np.abs(population.fitness[elites] - earlier))
        if not sign * (best.score - population.fitness.item(row)) > _MARGIN * float(moved):
            best = Claim(population.first_id + row, best.merit, population.fitness.item(row))
    return best._replace(merit=Merit.RECENT)


def follow_leaders(turn: Turn, review: Review) -> None:
    """The goal is reached once each generation's best has, on average, reached it in the next."""
    state, facts = turn.state, turn.rules.facts
    if not (best := fittest_leader(state, review)):
        return
    population, known = state.population, state.part(Arrays).by_name.get(_LEADERS)
    is_new_objective = state.part(Judging).since == state.generation
    row, claim = _leaders_copy(state), surest(state, best)
    earlier = [] if known is None or is_new_objective else known.tolist()
    scores = [*earlier, population.fitness.item(row)][-_GENERATIONS_TO_SOLVE:]
    old = {} if known is None else {_LEADERS: known}
    turn.emit(ArrayWritten.between(old, {_LEADERS: np.array(scores)}) or None)
    if state.progress.solver_id is None:
        mean = mean_of(scores)
        is_reached = len(scores) == _GENERATIONS_TO_SOLVE and facts.reaches_goal(
            mean - state.setup.sign * _standard_error(scores, mean)
        )
        vouched = _vouched_for(turn)
        if len(vouched) or is_reached:
            row = int(vouched[0]) if len(vouched) else row
            claim = Claim(population.first_id + row, Merit.SOLVED, population.fitness.item(row))
            turn.emit(GenomeTested.of_rows([(claim.genome_id, 0, mean, True)]))
    scored = np.flatnonzero(~np.isnan(population.fitness))
    if (row := fittest(population.validation, state.setup.sign, scored)) != NOBODY:
        validation = population.validation.item(row)
        crown_if_better(turn, Claim(population.first_id + row, Merit.VALIDATED, validation))
    elif not math.isnan(claim.score):
        turn.emit(ChampionCrowned.of_rows([claim]))


def _standard_error(scores: list[float], mean: float) -> float:
    """The mean is looked at in every generation, so with no margin luck would soon pass a goal."""
    variance = mean_of([(each - mean) * (each - mean) for each in scores])
    return math.sqrt(variance / (len(scores) - 1)) if math.isfinite(variance) else 0.0


def _vouched_for(turn: Turn) -> Array:
    """The rows that were marked as solvers short of the goal, and so have the task's own word.

    It goes by the single scores, as a mean over several seeds may fall short after a lucky one.
    """
    population = turn.state.population
    is_vouched = population.solved.copy()
    for batch in turn.batches:
        if isinstance(batch, GenomeEvaluated):
            at_goal = batch.genome_id[batch.kept & turn.rules.facts.reaches_goal(batch.fitness)]
            is_vouched[population.rows_of(at_goal)] = False
    return np.flatnonzero(is_vouched)


def _leaders_copy(state: State) -> int:
    """The row of the elite whose parent scored best. With no elites, that of the median genome."""
    population, parents = state.population, state.parents
    elites = np.flatnonzero(population.origin == Origin.ELITE)
    if not len(elites):
        return int(population.fitness.argsort(kind="stable")[len(population) // 2])
    earlier = state.setup.sign * parents.fitness[parents.rows_of(population.parent_id[elites])]
    return int(elites[(-earlier).argsort(kind="stable")[0]])
