"""Getting a question's genomes scored: here, on threads, or in other processes.

How the genomes are split up and in what order they finish never shows in the scores.
"""

import math
import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from typing import cast

import numpy as np

from ..kernel.arrays import Array
from ..kernel.errors import SettingError
from ..kernel.networks.network import Networks
from ..kernel.task import Question, Scores, Task, TestedTask

WORKERS_MAX = 1024
_PART_SECONDS = 0.25  # short enough to lose little to a crash, long enough to hide the hand-over

_own_task: Task | None = None  # in a worker process


def score(task: Task | None, networks: Networks, is_test: bool, seed: int) -> tuple[Scores, float]:
    """The scores, and the seconds that each took. Without a task, use this process's own."""
    started, task = time.monotonic(), cast(TestedTask, task or _own_task)
    scores = (task.test if is_test else task.evaluate)(networks, seed)
    columns = (scores.fitness, scores.solved, scores.validation)
    if any(np.shape(column) != (len(networks),) for column in columns):
        raise SettingError(
            f"{task.facts.name} must give one score for each of {len(networks)} networks"
        )
    return scores, (time.monotonic() - started) / len(networks)


def process_pool(count: int, task: Task | None = None) -> Executor:
    """Processes that can take closures and notebook functions, and that end with this one."""
    import loky

    return loky.ProcessPoolExecutor(count, initializer=_start_worker, initargs=(os.getpid(), task))  # type: ignore[no-any-return]


def _start_worker(parent: int, task: Task | None) -> None:
    global _own_task
    _own_task = task
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()


def _exit_after(parent: int) -> None:
    """A worker that outlived a killed sweep would keep its tape locked."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


class Workers:
    """An evaluator. A compiled task gets threads, and one in Python gets processes."""

    def __init__(
        self, task: Task, is_compiled: bool, count: int, executor: Executor | None
    ) -> None:
        self._task, self._count = task, count
        self._is_compiled = is_compiled
        self._seconds_each = 0.0 if is_compiled else math.inf
        self._executor = executor
        self._pool: Executor | None = None

    def __call__(self, question: Question, rows: Array) -> Iterator[tuple[Array, Scores]]:
        if self._count == 1 and self._executor is None:
            while len(rows):
                size = self._part_size(len(rows))
                part, rows = rows[:size], rows[size:]
                networks = question.networks(part)
                scores, self._seconds_each = score(
                    self._task, networks, question.is_test, question.seed
                )
                yield part, scores
        else:
            yield from self._in_parallel(question, rows)

    def judge(self, question: Question) -> Scores:
        """All of a question's scores."""
        scores = Scores.blank(len(question.indices))
        for rows, part in self(question, np.arange(len(question.indices))):
            scores.put(rows, part)
        return scores

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if isinstance(pool, ThreadPoolExecutor):
            pool.shutdown(cancel_futures=True)
        elif pool:
            pool.shutdown(kill_workers=True)  # type: ignore[call-arg]

    def _part_size(self, most: int) -> int:
        return max(1, int(min(most, _PART_SECONDS / (self._seconds_each + 1e-12))))

    def _in_parallel(self, question: Question, rows: Array) -> Iterator[tuple[Array, Scores]]:
        share = math.ceil(len(rows) / self._count)
        pending: dict[Future[tuple[Scores, float]], Array] = {}
        try:
            while len(rows) or pending:
                while len(rows) and len(pending) < 2 * self._count:
                    size = self._part_size(share)
                    part, rows = rows[:size], rows[size:]
                    pending[self._submit(question, part)] = part
                for future in wait(pending, return_when=FIRST_COMPLETED).done:
                    scores, self._seconds_each = future.result()
                    yield pending.pop(future), scores
        finally:
            for future in pending if self._executor else ():
                future.cancel()

    def _submit(self, question: Question, rows: Array) -> Future[tuple[Scores, float]]:
        work = (question.networks(rows), question.is_test, question.seed)
        if self._executor:
            return self._executor.submit(score, self._task, *work)
        if self._pool is None:
            self._pool = self._new_pool()
        return self._pool.submit(score, self._task if self._is_compiled else None, *work)

    def _new_pool(self) -> Executor:
        if self._is_compiled:
            return ThreadPoolExecutor(self._count)
        return process_pool(self._count, self._task)
