"""The champion of NEAT as published: the first solver, else the best tested, else the best."""

from ...codes import Merit
from ..stages import Asking, Review, Turn
from .claims import crown_if_better, first_solver, fittest_leader, try_candidate
from .repeats import judge_former_champion


def choose_by_single_score(turn: Turn, review: Review) -> Asking:
    if turn.rules.facts.repeatable:
        yield from judge_former_champion(turn)
    champion, tested = turn.state.champion, None
    if champion and champion.merit == Merit.SOLVED:
        return
    if turn.rules.facts.tested and turn.state.progress.solver_id is None:
        tested = yield from try_candidate(turn, review)
    crown_if_better(turn, tested or first_solver(turn.state) or fittest_leader(turn.state, review))
