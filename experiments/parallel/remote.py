"""Scoring in other processes, and getting past the genomes that kill or hang them."""

import functools
import logging
import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from typing import cast

import attrs
import numpy as np

from ...kernel.errors import SettingError
from ...kernel.networks.network import Networks
from ...kernel.numeric.arrays import Array
from ...kernel.task import EvaluationRequest, Order, Scores
from ..problems.resolve import LoadedTask
from ..problems.scoring import timed_scores
from ..problems.traits import check_arrival
from .pools import Parcel
from .processes import OutOfTimeError, Processes, WorkerDiedError

Parts = Iterator[tuple[Array, Scores]]
Answer = Future[tuple[Scores, float]]
_RECOUNT_SECONDS = 1.0  # how soon a worker that joins a cluster gets work
_FAILURES = WorkerDiedError, OutOfTimeError
_log = logging.getLogger("evotape")
_own_task: LoadedTask | None = None  # in a worker process
_checked: set[str] = set()  # the tasks that this worker of an executor has seen


def _score(
    parcel: Parcel[LoadedTask] | None, networks: Networks, order: Order
) -> tuple[Scores, float]:
    """Without a task, use this process's own."""
    loaded = parcel.content if parcel else cast(LoadedTask, _own_task)
    if parcel and parcel.has_travelled and (key := repr(loaded.options)) not in _checked:
        check_arrival(loaded, is_fresh=False)
        _checked.add(key)
    return timed_scores(loaded.task, networks, order)


def _adopt(parcel: Parcel[LoadedTask], networks: Networks) -> None:
    """Load what a time limit should not count: the task's code, and that of the networks."""
    global _own_task
    _own_task = loaded = parcel.content
    check_arrival(loaded, is_fresh=parcel.has_travelled)
    if loaded.time_limit:
        if loaded.warm_up:
            loaded.warm_up()
        row = np.zeros(networks.programs.inputs)
        networks[0].activate(row), networks[0].activate([row]), networks.activate([row])


class Remote:
    """An evaluator on the given executor, or else on processes of its own."""

    def __init__(
        self,
        loaded: LoadedTask,
        executor: Executor | None,
        count: Callable[[], int],
        part_size: Callable[[int, float], int],
        fork: bool = False,
    ) -> None:
        self._loaded, self._parcel, self._executor = loaded, Parcel(loaded), executor
        self._count, self._part_size, self._fork = count, part_size, fork
        self._seconds_each = 0.0 if loaded.is_compiled else math.inf
        self._processes: Processes | None = None

    def __call__(self, request: EvaluationRequest, rows: Array) -> Parts:
        try:
            yield from (self._in_parts if self._loaded.is_splittable else self._whole)(
                request, rows
            )
        except BrokenExecutor as error:
            raise SettingError(
                f"the executor broke in generation {request.generation} ({error}); resume with "
                "workers= in its place, which names a genome that kills its process and goes on"
            ) from None

    def try_out(self, request: EvaluationRequest, rows: Array) -> None:
        """Score them once, for nothing but what that raises."""
        self._submit(request, rows).result()

    def close(self) -> None:
        processes, self._processes = self._processes, None
        if processes:
            processes.shutdown()

    def _submit(self, request: EvaluationRequest, rows: Array) -> Answer:
        work = request.networks(rows), request.order(rows)
        if self._executor:
            return self._executor.submit(_score, self._parcel, *work)
        if self._processes is None:
            if not self._fork:
                self._parcel.check()
            start = functools.partial(_adopt, self._parcel, request.networks(slice(1)))
            self._processes = Processes(self._count(), start, self._fork)
        limit = self._loaded.time_limit
        return self._processes.within(limit and limit * len(rows), _score, None, *work)

    def _in_parts(self, request: EvaluationRequest, rows: Array) -> Parts:
        """A genome is blamed for a death only if it dies again alone: the first may be chance."""
        total, suspects = len(rows), deque[Array]()
        pending: dict[Answer, tuple[Array, bool]] = {}
        crashed: list[tuple[Array, Scores]] = []
        try:
            while len(rows) or suspects or pending:
                count = self._count()
                most = 1 if self._loaded.time_limit else math.ceil(total / count)
                while (len(rows) or suspects) and len(pending) < 2 * count:
                    size = 0 if suspects else self._part_size(most, self._seconds_each)
                    part, rows = rows[:size] if size else suspects.popleft(), rows[size:]
                    pending[self._submit(request, part)] = part, not size
                for future in wait(pending, _RECOUNT_SECONDS, FIRST_COMPLETED).done:
                    part, is_suspect = pending.pop(future)
                    error = future.exception()
                    if isinstance(error, OutOfTimeError):
                        yield part, self._lost(request, part, error)
                    elif isinstance(error, WorkerDiedError) and is_suspect:
                        crashed.append((part, self._lost(request, part, error)))
                    elif isinstance(error, WorkerDiedError):
                        suspects.extend(part[:, None])
                    else:
                        scores, seconds_each = future.result()
                        if not request.is_test:  # which takes far longer than an evaluation
                            self._seconds_each = seconds_each
                        yield part, scores
        finally:
            for future in pending:
                future.cancel()
        self._check_any_lives(request, len(crashed))
        yield from crashed

    def _whole(self, request: EvaluationRequest, rows: Array) -> Parts:
        """If the round fails, each genome is tried alone, and it is held again without those that
        fail then too. What the others score or raise alone means nothing."""
        answer, lost = self._submit(request, rows), list[tuple[Array, Scores]]()
        if isinstance(answer.exception(), _FAILURES):
            errors = [self._submit(request, row).exception() for row in rows[:, None]]
            is_lost = np.array([isinstance(error, _FAILURES) for error in errors])
            lost = [
                (row, self._lost(request, row, error))
                for row, error in zip(rows[:, None], errors, strict=True)
                if isinstance(error, _FAILURES)
            ]
            self._check_any_lives(request, sum(isinstance(e, WorkerDiedError) for e in errors))
            if not len(rows := rows[~is_lost]):
                yield from lost
                return
            answer = self._submit(request, rows)
        if isinstance(error := answer.exception(), _FAILURES):
            raise SettingError(
                f"{self._loaded.code.name} {error} on generation {request.generation} as a whole, "
                "though on none of its remaining genomes alone"
            )
        # As one part, so that a crash cannot leave half of a round's scores on the tape.
        scores = Scores.blank(len(request.indices))
        for part in ((rows, answer.result()[0]), *lost):
            scores.put(*part)
        yield np.arange(len(request.indices)), scores

    def _lost(self, request: EvaluationRequest, row: Array, error: BaseException) -> Scores:
        metric = "timed_out" if isinstance(error, OutOfTimeError) else "crashed"
        if metric == "crashed":
            name, genome_id = self._loaded.code.name, request.genome_ids[row[0]]
            _log.warning("%s %s on genome %d, which is scored NaN", name, error, genome_id)
        return attrs.evolve(Scores.blank(1), metrics={0: {metric: 1.0}})

    def _check_any_lives(self, request: EvaluationRequest, crashed: int) -> None:
        """Then the fault is not a genome's, and no such score should reach the tape."""
        if not request.attempt and not request.is_test and crashed == len(request.indices) > 1:
            raise SettingError(
                f"{self._loaded.code.name} killed its process on every genome of generation "
                f"{request.generation}"
            )
