"""One short, unrecorded run, and what it says of a controller."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...kernel.codes import Role
from ...kernel.decide.algorithm import Algorithm
from ...kernel.decide.control.inputs import WASTE_PRICE
from ...kernel.decide.generation import Generation
from ...kernel.decide.given import given_events
from ...kernel.fold.control import Control
from ...kernel.numeric.arrays import Array
from ...kernel.state import State
from ...kernel.task import EvaluationRequest, Scores
from ..problems.scoring import timed_scores
from .families import Trial

_WASTE = (Role.INPUT, "waste")
_WORST_FAILURE = 3.0  # caps; the best failure costs one


class Attempt(NamedTuple):
    solved: bool
    spent: int  # evaluations, within the cap
    score: float  # the champion's, higher being better
    genes: int  # the champion's neurons and enabled connections
    waste: float  # the net relative growth of genomes in generations that stagnated


def attempt(trial: Trial, algorithm: Algorithm, seed: int) -> Attempt:
    state, waste = State(), 0.0

    def judge(request: EvaluationRequest) -> Scores:
        return timed_scores(trial.task, request.networks(), request.order())[0]

    given = given_events(state, algorithm, seed, {})
    while state.progress.solver_id is None and state.progress.evaluations < trial.cap:
        state, given = Generation(state, algorithm).finish(judge, given), []
        if algorithm.stages.control:
            _, channels, step = state.part(Control)
            waste += step.value[step.channel == channels.index(_WASTE)].item() / 10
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
