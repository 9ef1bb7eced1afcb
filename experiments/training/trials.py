"""One short, unrecorded run, and what it says of a controller."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...kernel.arrays import Array
from ...kernel.codes import Role
from ...kernel.control.observing import WASTE_PRICE
from ...kernel.decide.generation import Generation, given_events
from ...kernel.decide.rules import Rules
from ...kernel.state import State
from ...kernel.task import Question, Scores
from ..scoring import scores_of
from .families import Trial

_WASTE = (Role.INPUT, "waste")
_WORST_FAILURE = 3.0  # caps; the best failure costs one


class Attempt(NamedTuple):
    solved: bool
    spent: int  # evaluations, within the cap
    score: float  # the champion's, higher being better
    genes: int  # the champion's neurons and enabled connections
    waste: float  # the net relative growth of genomes in generations that stagnated


def attempt(trial: Trial, rules: Rules, seed: int) -> Attempt:
    state, waste = State(), 0.0

    def judge(question: Question) -> Scores:
        return scores_of(trial.task, question.networks(), question.is_test, question.seed)

    given = given_events(state, rules, seed, {})
    while state.progress.solver_id is None and state.progress.evaluations < trial.cap:
        state, given = Generation(state, rules).finish(judge, given), []
        if rules.controller:
            step = state.last_step
            waste += step.value[step.channel == state.channels.index(_WASTE)].item() / 10
    champion, spent = state.champion, state.progress.evaluations_to_solve or trial.cap + 1
    if champion is None:
        return Attempt(False, trial.cap, -np.inf, 0, waste)
    score = state.setup.sign * champion.score
    return Attempt(spent <= trial.cap, min(spent, trial.cap), score, sum(champion.size), waste)


def rewards(attempts: Sequence[Attempt]) -> Array:
    """Of rival controllers on one task and seed: progress per evaluation, less the price of waste.

    A solution is full progress. A failure is part of it, by its rank among the rivals. The rate is
    taken as a logarithm, less the rivals' mean, so every task weighs alike.
    """
    solved, spent, scores, _, waste = np.array(attempts, float).T
    scores[solved > 0] = np.inf
    beaten = (scores[:, None] < scores).mean(axis=1) + (scores[:, None] == scores).mean(axis=1) / 2
    costs = spent * np.where(solved, 1.0, 1.0 + (_WORST_FAILURE - 1.0) * beaten)
    return np.log(costs).mean() - np.log(costs) - WASTE_PRICE * waste  # type: ignore[no-any-return]
