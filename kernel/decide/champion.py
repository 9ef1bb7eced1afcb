"""Whom to test, and whom to crown: the first solver, else the best tested, else the best."""

from typing import NamedTuple

import numpy as np

from ..codes import NOBODY, Merit, Origin
from ..fold.champion import ChampionCrowned, GenomeTested
from ..numeric import maths
from ..numeric.arrays import Array
from ..numeric.jit import unchecked
from ..numeric.rng import Purpose
from ..state import State
from .evaluation import request_for
from .stages import Asking, Review, Turn

#: A champion of one merit beats any of a lower, whatever their scores.
_PRECEDENCE = {Merit.EVALUATED: 0, Merit.TESTED: 1, Merit.SOLVED: 2}


class _Claim(NamedTuple):
    genome_id: int
    merit: Merit
    score: float


def choose_champion(turn: Turn, review: Review) -> Asking:
    """The built-in champion stage."""
    state, tested = turn.state, None
    if state.champion and state.champion.merit == Merit.SOLVED:
        return
    if turn.rules.facts.tested and state.progress.solver_id is None:
        row = _candidate(state, review)
        if row != NOBODY:
            request = request_for(turn, state.population.genes, np.array([row]), Purpose.TEST)
            scores = yield request
            tested = GenomeTested(
                request.genome_ids, np.array([request.seed]), scores.fitness, scores.solved
            )
            turn.emit(tested)
    claim = _best_claim(turn.state, review, tested)
    if claim and _beats_champion(turn.state, claim):
        turn.emit(ChampionCrowned.of_rows([claim]))


def _candidate(state: State, review: Review) -> int:
    """The best of the species that just improved, as in NEAT. Failing that, the best new genome."""
    fitness, sign = state.population.fitness, state.setup.sign
    row = _fittest(fitness, sign, review.leaders[review.improved])
    if row == NOBODY:
        row = _fittest(fitness, sign, np.flatnonzero(state.population.origin != Origin.ELITE))
    return row


def _best_claim(state: State, review: Review, tested: GenomeTested | None) -> _Claim | None:
    """That of this generation, unless it has no score but NaN."""
    population, solver_id = state.population, state.progress.solver_id
    if tested and not np.isnan(tested.score[0]):
        merit = Merit.TESTED if solver_id is None else Merit.SOLVED
        return _Claim(int(tested.genome_id[0]), merit, float(tested.score[0]))
    if solver_id is not None:
        return _Claim(solver_id, Merit.SOLVED, population.fitness[solver_id - population.first_id])
    row = _fittest(population.fitness, state.setup.sign, review.leaders)
    if row == NOBODY:
        return None
    return _Claim(population.first_id + row, Merit.EVALUATED, population.fitness.item(row))


def _beats_champion(state: State, claim: _Claim) -> bool:
    champion = state.champion
    if champion is None:
        return True
    if claim.merit == champion.merit:
        return state.setup.beats(claim.score, champion.score)
    return _PRECEDENCE[claim.merit] > _PRECEDENCE[champion.merit]


@unchecked
def _fittest(fitness: Array, sign: float, rows: Array) -> int:
    """The first of the fittest among these rows, or NOBODY if all are NaN."""
    best, top = NOBODY, np.nan
    for row in rows:
        if maths.beats(sign * fitness[row], top):
            best, top = row, sign * fitness[row]
    return best
