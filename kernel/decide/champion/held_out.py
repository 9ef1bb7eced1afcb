"""The default champion: the genome that does best on what selection has not seen."""

import numpy as np

from ...codes import NOBODY, Merit, Origin
from ...fold.champion import ChampionCrowned
from ...fold.judging import Judging, former_champion
from ...numeric import maths
from ...numeric.arrays import Array
from ...numeric.jit import unchecked
from ...numeric.rng import Purpose, task_seed
from ...state import Champion, State
from ..stages import Asking, Review, Turn
from .claims import Claim, crown_if_better, first_solver, fittest, fittest_leader, try_candidate
from .race import race
from .repeats import repeat

#: Under noise, a newborn must beat the best elite by this many times the most that an elite moved.
_MARGIN = 2.0


def choose_by_held_out_score(turn: Turn, review: Review) -> Asking:
    """By the first that applies: a race under noise, the task's test, validation, or fitness.

    A genome that solves the task beats any that does not.
    """
    facts, judging = turn.rules.facts, turn.state.part(Judging)
    if judging.former and facts.repeatable and (former := former_champion(turn.state)):
        yield from _judge_again(turn, former)
    # A test that is noisy itself says what solves the task, but is too short to rank by.
    if judging.needs_repeats and (facts.noisy or not facts.tested):
        if facts.tested and turn.state.progress.solver_id is None:
            tested = yield from try_candidate(turn, review)
            if tested and tested.merit == Merit.SOLVED:
                crown_if_better(turn, tested)
                return
        yield from race(turn)
    elif facts.tested:
        solver = first_solver(turn.state)
        claim = solver or (yield from try_candidate(turn, review))
        crown_if_better(turn, claim or fittest_leader(turn.state, review))
    else:
        crown_if_better(turn, _best_claim(turn.state, review, judging.is_noisy))


def _judge_again(turn: Turn, former: Champion) -> Asking:
    """An edit to a task may have changed nothing, and then its champion must not be lost."""
    seed = task_seed((turn.state.seed, turn.state.generation, Purpose.EPISODE))
    repeated = yield from repeat(turn, [(former.genome_id, seed)])
    _, _, fitness, _, validation = repeated.only_row()
    if not np.isnan(fitness):
        is_validated = not (np.isnan(validation) or turn.rules.facts.tested)
        merit, score = (Merit.VALIDATED, validation) if is_validated else (Merit.EVALUATED, fitness)
        turn.emit(ChampionCrowned.of_rows([(former.genome_id, merit, score)]))


def _best_claim(state: State, review: Review, is_noisy: bool) -> Claim | None:
    population = state.population
    scores = population.fitness, population.solved, population.validation
    solver, validated = _best_rows(*scores, state.setup.sign)
    if validated != NOBODY:
        merit = Merit.VALIDATED if solver == NOBODY else Merit.SOLVED
        return Claim(population.first_id + validated, merit, population.validation.item(validated))
    if solver != NOBODY:
        best = Claim(population.first_id + solver, Merit.SOLVED, population.fitness.item(solver))
        return first_solver(state) or best
    claim = fittest_leader(state, review)
    return _surest(state, claim) if claim and is_noisy else claim


def _surest(state: State, best: Claim) -> Claim:
    """An elite was chosen on one draw and has now had another, so its score owes less to luck."""
    population, sign = state.population, state.setup.sign
    elites = np.flatnonzero(population.origin == Origin.ELITE)
    if (row := fittest(population.fitness, sign, elites)) != NOBODY:
        earlier = state.parents.fitness[state.parents.rows_of(population.parent_id[elites])]
        with np.errstate(all="ignore"):  # of infinities
            moved = np.fmax.reduce(np.abs(population.fitness[elites] - earlier))
        if not sign * (best.score - population.fitness.item(row)) > _MARGIN * float(moved):
            best = Claim(population.first_id + row, best.merit, population.fitness.item(row))
    return best._replace(merit=Merit.RECENT)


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
