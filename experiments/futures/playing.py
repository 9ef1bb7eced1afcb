"""Playing one future of a run, unrecorded, wherever the work was sent."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...kernel.batch import Batch
from ...kernel.decide.algorithm import Algorithm
from ...kernel.decide.generation import Generation
from ...kernel.fold import snapshot
from ...kernel.fold.event import Event
from ...kernel.fold.run import Seeded
from ...kernel.state import State
from ...kernel.task import Judge
from ...replay.format.notes import Stops
from ...replay.futures.findings import Replay
from ..parallel.pools import Parcel
from ..parallel.workers import Workers
from ..problems.resolve import LoadedTask
from ..problems.traits import check_arrival, left_as_found


class Success(NamedTuple):
    """What a replay must do, and when it gives up."""

    goal: float | None  # for the champion's score; with none, the task must be solved
    stops: Stops

    def is_reached(self, state: State) -> bool:
        if self.goal is None:
            return state.progress.solver_id is not None
        return bool(
            state.champion
            and state.setup.sign * state.champion.score >= state.setup.sign * self.goal
        )


class Past(NamedTuple):
    """A state and the way on from it, in a form that can travel."""

    tables: dict[str, Batch] | None  # None before generation 0
    algorithm: tuple[Any, ...]  # its arguments
    given: Sequence[Event]
    is_made_again: bool  # the next generation keeps the run's own seed

    @classmethod
    def of(
        cls, state: State, algorithm: Algorithm, given: Sequence[Event], is_made_again: bool
    ) -> "Past":
        tables = snapshot.tabulate(state) if state.generation >= 0 else None
        return cls(tables, algorithm.arguments, given, is_made_again)


Job = Parcel[tuple[LoadedTask, Past, Success]]


def play(job: Job, seeds: Sequence[int], is_fresh: bool) -> list[Replay]:
    """Each seed finds the task as it was given, whichever seeds this process had before."""
    loaded, past, success = job.content
    if job.has_travelled:
        check_arrival(loaded, is_fresh)
    algorithm, replays = Algorithm(*past.algorithm), []
    state = snapshot.restore(past.tables) if past.tables else State()
    for seed in seeds:
        with (
            left_as_found(loaded, but_logs=True),
            contextlib.closing(Workers(loaded, {}, None, None)) as workers,
        ):
            replays.append(_future(state, algorithm, past, seed, success, workers.judge))
    return replays


def _future(
    state: State, algorithm: Algorithm, past: Past, seed: int, success: Success, judge: Judge
) -> Replay:
    given = past.given
    if past.is_made_again:
        state, given = Generation(state, algorithm).finish(judge, given), ()
    given = [*given, Seeded(np.array([seed]))]
    while not (success.is_reached(state) or success.stops.reason(state)):
        state, given = Generation(state, algorithm).finish(judge, given), []
    progress, solved = state.progress, success.is_reached(state)
    spent = progress.evaluations_to_solve if solved and success.goal is None else None
    return Replay(
        solved, spent or progress.evaluations, state.champion.score if state.champion else math.nan
    )
