"""Getting a request's genomes scored: here, on threads, or in other processes.

How the genomes are split up and in what order they finish never shows in the scores.
"""

import contextlib
import math
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from typing import cast

import attrs
import numpy as np

from ...kernel.networks.network import Networks
from ...kernel.numeric.arrays import Array
from ...kernel.task import EvaluationRequest, Scores
from ..problems.resolve import LoadedTask
from ..problems.scoring import scores_of
from ..runs.options import Options
from .pools import Parcel, process_pool, worker_count

_PART_SECONDS = 0.25  # short enough to lose little to a crash, long enough to hide the hand-over
_PARTS_FOR_AN_EXECUTOR = 16  # whose number of workers cannot be asked

Parts = Iterator[tuple[Array, Scores]]
_own_task: Parcel[LoadedTask] | None = None  # in a worker process


def score(
    parcel: Parcel[LoadedTask] | None, networks: Networks, is_test: bool, seed: int
) -> tuple[Scores, float]:
    """The scores, and the seconds that each took. Without a task, use this process's own."""
    task, started = cast(Parcel[LoadedTask], parcel or _own_task).content.task, time.monotonic()
    scores = scores_of(task, networks, is_test, seed)
    return scores, (time.monotonic() - started) / len(networks)


def _adopt(task: Parcel[LoadedTask]) -> None:
    global _own_task
    _own_task = task


def _warm_up(networks: Networks) -> None:
    """Load what a time limit should not count: the task's code, and that of the networks."""
    if warm_up := cast(Parcel[LoadedTask], _own_task).content.warm_up:
        warm_up()
    row = np.zeros(networks.programs.inputs)
    networks[0].activate(row), networks[0].activate([row]), networks.activate([row])


class Workers:
    """An evaluator. A compiled task gets threads, and one in Python gets processes."""

    def __init__(
        self, loaded: LoadedTask, options: Options, executor: Executor | None, slots: int | None
    ) -> None:
        self._task, self._is_compiled = Parcel(loaded), loaded.is_compiled
        self._seconds_each = 0.0 if loaded.is_compiled else math.inf
        self._time_limit = loaded.time_limit
        self._closing = contextlib.ExitStack()
        self._executor = executor
        by_default = (slots or _PARTS_FOR_AN_EXECUTOR) if self._executor else 1
        self._count = worker_count(options) or by_default
        self._pool: Executor | None = None
        self._idle: list[Executor] = []

    def __call__(self, request: EvaluationRequest, rows: Array) -> Parts:
        if self._time_limit:
            return self._against_the_clock(request, rows, self._time_limit)
        if self._executor or (self._count > 1 and not self._is_compiled):
            return self._elsewhere(request, rows)
        return self._here(request, rows)

    def judge(self, request: EvaluationRequest) -> Scores:
        """All of a request's scores."""
        scores = Scores.blank(len(request.indices))
        for rows, part in self(request, np.arange(len(request.indices))):
            scores.put(rows, part)
        return scores

    def close(self) -> None:
        with self._closing:
            pool, self._pool = self._pool, None
            if pool:
                pool.shutdown(cancel_futures=True)

    def _part_size(self, most: int) -> int:
        return max(1, int(min(most, _PART_SECONDS / (self._seconds_each + 1e-12))))

    def _here(self, request: EvaluationRequest, rows: Array) -> Parts:
        """This thread takes a share too, as a woken one can wait long for its core."""
        if self._pool is None and self._count > 1:
            self._pool = ThreadPoolExecutor(self._count - 1)

        def work(part: Array) -> tuple[Scores, float]:
            return score(self._task, *_work(request, part))

        while len(rows):
            size = self._count * self._part_size(len(rows))
            batch, rows = rows[:size], rows[size:]
            # Dealt out in turn, since relatives stand together and take alike times.
            own, *others = (batch[n :: self._count] for n in range(min(self._count, len(batch))))
            futures = [cast(Executor, self._pool).submit(work, part) for part in others]
            yield own, self._timed(request, *work(own))
            for part, future in zip(others, futures, strict=True):
                yield part, future.result()[0]

    def _timed(self, request: EvaluationRequest, scores: Scores, seconds_each: float) -> Scores:
        if not request.is_test:  # which takes far longer than an evaluation
            self._seconds_each = seconds_each
        return scores

    def _elsewhere(self, request: EvaluationRequest, rows: Array) -> Parts:
        if self._pool is None and not self._executor:
            self._pool = process_pool(self._count, _adopt, self._task)
        submit = cast(Executor, self._executor or self._pool).submit
        task = self._task if self._executor else None
        share = math.ceil(len(rows) / self._count)
        pending: dict[Future[tuple[Scores, float]], Array] = {}
        try:
            while len(rows) or pending:
                while len(rows) and len(pending) < 2 * self._count:
                    size = self._part_size(share)
                    part, rows = rows[:size], rows[size:]
                    pending[submit(score, task, *_work(request, part))] = part
                for future in wait(pending, return_when=FIRST_COMPLETED).done:
                    scores = self._timed(request, *future.result())
                    yield pending.pop(future), scores
        finally:
            for future in pending if self._executor else ():
                future.cancel()

    def _against_the_clock(self, request: EvaluationRequest, rows: Array, limit: float) -> Parts:
        """Each worker is a pool of one process, so that a genome that hangs ends only its own."""
        waiting = deque(rows[:, None])
        running: dict[Future[tuple[Scores, float]], tuple[Array, Executor, float]] = {}
        while waiting or running:
            while waiting and len(running) < self._count:
                pool, row = (
                    self._idle.pop() if self._idle else self._warm_pool(request),
                    waiting.popleft(),
                )
                future = pool.submit(score, None, *_work(request, row))
                running[future] = row, pool, time.monotonic() + limit
            soonest = min(deadline for _, _, deadline in running.values())
            wait(running, max(0.0, soonest - time.monotonic()), FIRST_COMPLETED)
            for future, (row, pool, deadline) in list(running.items()):
                if future.done():
                    del running[future]
                    self._idle.append(pool)
                    yield row, future.result()[0]
                elif time.monotonic() >= deadline:
                    del running[future]
                    pool.shutdown(cancel_futures=True)
                    yield row, attrs.evolve(Scores.blank(1), metrics={0: {"timed_out": 1.0}})

    def _warm_pool(self, request: EvaluationRequest) -> Executor:
        pool = process_pool(1, _adopt, self._task)
        self._closing.callback(pool.shutdown, cancel_futures=True)
        pool.submit(_warm_up, request.networks(slice(1))).result()
        return pool


def _work(request: EvaluationRequest, rows: Array) -> tuple[Networks, bool, int]:
    return request.networks(rows), request.is_test, request.seed
