"""One short, unrecorded run, and what it says of a controller."""

import collections
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...kernel.decide.algorithm import Algorithm
from ...kernel.decide.control.weights import Weights
from ...kernel.decide.generation import Generation
from ...kernel.decide.given import given_events
from ...kernel.numeric.arrays import Array
from ...kernel.settings.schema import Settings
from ...kernel.state import State
from ...kernel.task import EvaluationRequest, Scores
from ..problems.scoring import timed_scores
from .controller_file import FROM_A_FILE
from .families import Trial

_WORST_FAILURE = 3.0  # a failure costs from 1 to this many times the cap on evaluations
_SIZE_PRICE = 0.4  # a champion twice as large weighs as much as 32% more evaluations


class Attempt(NamedTuple):
    solved: bool
    spent: int  # evaluations and steps of descent, within the cap
    score: float  # the champion's, higher being better
    genes: int  # the champion's neurons and enabled connections


class Moment(NamedTuple):
    """A run after some generation."""

    state: State = State()
    steps: int = 0  # of descent, each of which passes over the rows as an evaluation does


def course(
    trial: Trial, algorithm: Algorithm, seed: int, start: Moment | None = None
) -> Iterator[Moment]:
    """Each further generation, until the task is solved or the cap is reached."""
    state, steps = start or Moment()

    def judge(request: EvaluationRequest) -> Scores:
        nonlocal steps
        steps += request.descent.steps * len(request.indices) if request.descent else 0
        return timed_scores(trial.task, request.networks(), request.order())[0]

    given = [] if start else given_events(state, algorithm, seed, {})
    while state.progress.solver_id is None and state.progress.evaluations + steps < trial.cap:
        state, given = Generation(state, algorithm).finish(judge, given), []
        yield Moment(state, steps)


def outcome(trial: Trial, end: Moment) -> Attempt:
    (state, steps), champion = end, end.state.champion
    if champion is None:
        return Attempt(False, trial.cap, -np.inf, 0)
    spent = (state.progress.evaluations_to_solve or trial.cap + 1) + steps
    score = state.setup.sign * champion.score
    return Attempt(spent <= trial.cap, min(spent, trial.cap), score, sum(champion.size))


def attempt(trial: Trial, algorithm: Algorithm, seed: int) -> Attempt:
    return outcome(trial, collections.deque(course(trial, algorithm, seed), maxlen=1)[0])


def steered(trial: Trial, weights: Weights) -> Algorithm:
    """The default settings, under a controller with these weights."""
    return Algorithm(_STEERED, trial.task.facts, weights=weights)


_STEERED = Settings(controller=FROM_A_FILE)


def rewards(attempts: Sequence[Attempt]) -> Array:
    """Of rival controllers on one task and seed: the fewer evaluations and genes, the higher.

    A failure costs from one to three times the cap, by its rank among the rivals. Costs are taken
    as logarithms, less the rivals' mean, so every task weighs alike.
    """
    solved, spent, scores, genes = np.array(attempts, float).T
    scores[solved > 0] = np.inf
    beaten = (scores[:, None] < scores).mean(axis=1) + (scores[:, None] == scores).mean(axis=1) / 2
    costs = np.log(spent * np.where(solved, 1.0, 1.0 + (_WORST_FAILURE - 1.0) * beaten))
    costs += _SIZE_PRICE * np.log1p(genes)
    return costs.mean() - costs  # type: ignore[no-any-return]
