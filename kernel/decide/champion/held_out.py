"""The default champion: the genome that does best on what selection has not seen."""

import numpy as np

from ...codes import NOBODY, Merit
from ...fold.judging import Judging
from ...numeric import maths
from ...numeric.arrays import Array
from ...numeric.jit import unchecked
from ..stages import Asking, Review, Turn
from .claims import Claim, crown_if_better, first_solver, fittest, fittest_leader, try_candidate
from .elites import follow_leaders, surest
from .race import race
from .repeats import confirm_solver, judge_former_champion


def choose_by_held_out_score(turn: Turn, review: Review) -> Asking:
    """By the first that applies: a race under noise, the task's test, validation, or fitness.

    A genome that solves the task beats any that does not.
    """
    facts, judging = turn.rules.facts, turn.state.part(Judging)
    if facts.repeatable:
        yield from judge_former_champion(turn)
        if not judging.is_noisy:
            yield from confirm_solver(turn)
            judging = turn.state.part(Judging)
    # A test that is noisy itself says what solves the task, but is too short to rank by.
    if judging.is_noisy and facts.races_under_noise:
        if facts.tested and _may_pass(turn):
            tested = yield from try_candidate(turn, review)
            if tested and tested.merit == Merit.SOLVED:
                crown_if_better(turn, tested)
                return
        yield from race(turn)
    elif facts.tested:
        solver = first_solver(turn.state)
        claim = solver or (yield from try_candidate(turn, review))
        crown_if_better(turn, claim or fittest_leader(turn.state, review))
    elif judging.needs_repeats:
        follow_leaders(turn, review)
    else:
        crown_if_better(turn, _best_claim(turn, review, judging.is_noisy))


def _may_pass(turn: Turn) -> bool:
    """A test is not worth its cost while no fitness reaches the goal."""
    facts, state = turn.rules.facts, turn.state
    is_near = facts.has_criterion or facts.reaches_goal(state.population.fitness).any()
    return state.progress.solver_id is None and bool(is_near)


def _best_claim(turn: Turn, review: Review, is_noisy: bool) -> Claim | None:
    state, population = turn.state, turn.state.population
    scores = population.fitness, population.solved, population.validation
    solver, validated = _best_rows(*scores, state.setup.sign)
    if validated != NOBODY and turn.rules.facts.validates_on_sample:
        # As in early stopping, validation only says which generation's fittest to take.
        row = fittest(population.fitness, state.setup.sign, review.leaders)
        row = row if solver == NOBODY else solver
        validated = validated if np.isnan(population.validation[row]) else row
    if validated != NOBODY:
        merit = Merit.VALIDATED if solver == NOBODY else Merit.SOLVED
        return Claim(population.first_id + validated, merit, population.validation.item(validated))
    if solver != NOBODY:
        best = Claim(population.first_id + solver, Merit.SOLVED, population.fitness.item(solver))
        return first_solver(state) or best
    claim = fittest_leader(state, review)
    return surest(state, claim) if claim and is_noisy else claim


@unchecked
def _best_rows(fitness: Array, solved: Array, validation: Array, sign: float) -> tuple[int, int]:
    """The fittest solver; and the best by validation, among the solvers if there are any."""
    solver, validated, top = NOBODY, NOBODY, np.nan
    for row in range(len(fitness)):
        if solved[row] and maths.beats(sign * fitness[row], top):
            solver, top = row, sign * fitness[row]
    top = np.nan
    for row in range(len(fitness)):
        may_win = not np.isnan(fitness[row]) and (solved[row] or solver == NOBODY)
        if may_win and maths.beats(sign * validation[row], top):
            validated, top = row, sign * validation[row]
    return solver, validated
