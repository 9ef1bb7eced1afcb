"""A genome's claim to be champion, and the task's own test of one."""

import math
from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np

from ...codes import NOBODY, Merit, Origin
from ...fold.champion import ChampionCrowned, GenomeTested
from ...numeric import maths
from ...numeric.arrays import Array
from ...numeric.jit import unchecked
from ...numeric.rng import Purpose
from ...state import Champion, State
from ...task import EvaluationRequest, Scores
from ..evaluation import request_for
from ..rules import Rules
from ..stages import Review, Turn

#: A champion of a higher precedence beats any of a lower, whatever their scores.
_PRECEDENCE = {
    Merit.EVALUATED: 0,
    Merit.RECENT: 1,
    Merit.REPEATED: 1,
    Merit.TESTED: 2,
    Merit.VALIDATED: 2,
    Merit.SOLVED: 3,
}


class Claim(NamedTuple):
    genome_id: int
    merit: Merit
    score: float


def crown_if_better(turn: Turn, claim: Claim | None) -> None:
    if claim and _beats_champion(turn, claim):
        turn.emit(ChampionCrowned.of_rows([claim]))


def _beats_champion(turn: Turn, claim: Claim) -> bool:
    state, champion = turn.state, turn.state.champion
    if champion is None:
        return True
    own, rival = _PRECEDENCE[claim.merit], _PRECEDENCE[champion.merit]
    if claim.merit == Merit.SOLVED and _meets_goal(champion, turn.rules):
        rival = own
    if own != rival:
        return own > rival
    return claim.merit == Merit.RECENT or state.setup.beats(claim.score, champion.score)


def _meets_goal(champion: Champion, rules: Rules) -> bool:
    """As one may that was crowned under a higher goal."""
    if not rules.settings.champion.held_out:
        return False
    if rules.facts.tested:
        return champion.merit != Merit.EVALUATED and bool(rules.facts.reaches_goal(champion.score))
    return bool(rules.facts.reaches_goal(champion.fitness))


def mean_of(scores: Sequence[float]) -> float:
    """With the same bits on every CPU."""
    mean = 0.0
    for score in scores:
        mean += score / len(scores)
    return mean if scores else math.nan


def fittest_leader(state: State, review: Review) -> Claim | None:
    """None if this generation has no score but NaN."""
    population = state.population
    row = fittest(population.fitness, state.setup.sign, review.leaders)
    if row == NOBODY:
        return None
    return Claim(population.first_id + row, Merit.EVALUATED, population.fitness.item(row))


def first_solver(state: State) -> Claim | None:
    """If the run was solved in this very generation."""
    population, solver_id = state.population, state.progress.solver_id
    if solver_id is None or solver_id < population.first_id:
        return None
    return Claim(solver_id, Merit.SOLVED, population.fitness[solver_id - population.first_id])


def try_candidate(turn: Turn, review: Review) -> Generator[EvaluationRequest, Scores, Claim | None]:
    """Give the task's own test to the best of the species that just improved, as in NEAT.

    Failing that, and while the run is unsolved, the best new genome takes it.
    """
    population, sign = turn.state.population, turn.state.setup.sign
    row = fittest(population.fitness, sign, review.leaders[review.improved])
    if row == NOBODY and turn.state.progress.solver_id is None:
        row = fittest(population.fitness, sign, np.flatnonzero(population.origin != Origin.ELITE))
    if row == NOBODY:
        return None
    request = request_for(turn, population.genes, np.array([row]), Purpose.TEST)
    scores = yield request
    turn.emit(
        tested := GenomeTested(
            request.genome_ids, np.array([request.seed]), scores.fitness, scores.solved
        )
    )
    genome_id, _, score, is_solved = tested.only_row()
    merit = Merit.SOLVED if is_solved else Merit.TESTED
    return None if np.isnan(score) else Claim(genome_id, merit, score)


@unchecked
def fittest(scores: Array, sign: float, rows: Array) -> int:
    """The first of the best among these rows, or NOBODY if all are NaN."""
    best, top = NOBODY, np.nan
    for row in rows:
        if maths.beats(sign * scores[row], top):
            best, top = row, sign * scores[row]
    return best
