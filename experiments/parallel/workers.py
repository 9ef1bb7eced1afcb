"""Getting a request's genomes scored: here, on threads, or in other processes.

How the genomes are split up and in what order they finish never shows in the scores.
"""

import contextlib
import logging
import math
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ...kernel.numeric.arrays import Array
from ...kernel.task import EvaluationRequest, Scores
from ...replay.format.notes import Source
from ...replay.system import IS_WINDOWS
from ..problems.resolve import LoadedTask
from ..problems.scoring import timed_scores
from ..problems.traits import note_state
from ..runs.options import Options
from .deaths import NONE, Watch, take_mark
from .pools import outside_executor, worker_count
from .processes import WorkerDiedError
from .remote import Parts, Remote

_PART_SECONDS = 0.25  # short enough to lose little to a crash, long enough to hide the hand-over
_PARTS_FOR_AN_EXECUTOR = 16  # whose number of workers cannot be asked
#: Tasks that are known to kill their process, as in a sweep, and whether their worker is a fork.
_killers: dict[Source, bool] = {}


class Workers:
    """An evaluator. A compiled task gets threads, and one in Python gets processes.

    With the path of the run's `tape`, it gets past a genome that killed the last process on it.
    """

    def __init__(
        self,
        loaded: LoadedTask,
        options: Options,
        executor: Executor | None,
        slots: Callable[[], int] | None,
        tape: Path | None = None,
    ) -> None:
        self._loaded, self._tape = loaded, tape
        self._seconds_each = 0.0 if loaded.is_compiled else math.inf
        self._closing = contextlib.ExitStack()
        self._watch: Watch | None = None
        self._death = take_mark(tape) if tape and not loaded.is_compiled else None
        asked = worker_count(options)
        self._count = count = (asked if loaded.is_splittable else 1) or 1
        if asked and asked > count:
            logging.getLogger("evotape").warning(
                "%s gets each round whole, in one worker; give it splittable = True if no score "
                "depends on the other networks",
                loaded.code.name,
            )
        self._remote: Remote | None = None
        self._threads: Executor | None = None
        if executor:
            self._remote = self._send(
                executor, lambda: asked or (slots and slots()) or _PARTS_FOR_AN_EXECUTOR
            )
        elif loaded.time_limit or (count > 1 and not loaded.is_compiled):
            self._remote = self._send(None, lambda: count)
        elif loaded.code in _killers:
            self._remote = self._send(None, lambda: 1, _killers[loaded.code])
        elif count > 1:
            self._threads = ThreadPoolExecutor(count - 1)
            self._closing.callback(self._threads.shutdown, cancel_futures=True)
        self._is_direct = loaded.is_compiled and not (self._remote or self._threads)

    def __call__(self, request: EvaluationRequest, rows: Array) -> Parts:
        if self._is_direct and self._seconds_each * len(rows) < _PART_SECONDS:
            return iter(((rows, self._score(request, rows)),))
        if not self._loaded.is_splittable:  # also where a resume found some of the scores saved
            rows = np.arange(len(request.indices))
        if self._death and not self._remote and self._death.is_of(request):
            self._look_into_death(request, rows, self._death.genome_id)
        if self._remote:
            return self._remote(request, rows)
        if self._threads:
            return self._on_threads(request, rows, self._threads)
        return self._here(request, rows)

    def judge(self, request: EvaluationRequest) -> Scores:
        """All of a request's scores."""
        if self._is_direct:
            return self._score(request, slice(None))
        scores = Scores.blank(len(request.indices))
        for rows, part in self(request, np.arange(len(request.indices))):
            scores.put(rows, part)
        return scores

    def close(self) -> None:
        self._closing.close()

    def _send(
        self, executor: Executor | None, count: Callable[[], int], fork: bool = False
    ) -> Remote:
        remote = Remote(self._loaded, executor, count, _part_size, fork)
        self._closing.callback(remote.close)
        if executor:  # which may be one of threads
            self._closing.callback(note_state, self._loaded)
        return remote

    def _look_into_death(self, request: EvaluationRequest, rows: Array, genome_id: int) -> None:
        """Score the suspect in a child process. If that dies too, use a child from now on.

        Otherwise the earlier death came from outside, as a kill leaves the same mark.
        """
        self._death = None
        suspects = rows if genome_id == NONE else rows[request.genome_ids[rows] == genome_id]
        for fork in ((False,) if IS_WINDOWS else (False, True)) if len(suspects) else ():
            remote = self._send(None, lambda: 1, fork)
            try:
                remote.try_out(request, suspects)
            except WorkerDiedError:
                self._remote, _killers[self._loaded.code] = remote, fork
                return
            except Exception:  # it may be one that no new process can load, but a copy can run
                remote.close()
            else:
                remote.close()
                return

    def _score(self, request: EvaluationRequest, rows: Array | slice) -> Scores:
        networks, watch = request.networks(rows), self._watch
        if watch:
            networks = watch.begin(request, networks, self._loaded.is_one_by_one)
        try:
            scores, seconds = timed_scores(self._loaded.task, networks, request.order(rows))
        finally:
            if watch:
                watch.end()
        if not request.is_test:  # which takes far longer than an evaluation
            self._seconds_each = seconds
        return scores

    def _here(self, request: EvaluationRequest, rows: Array) -> Parts:
        if not (self._watch or self._loaded.is_compiled):
            self._watch = Watch(self._loaded.code.name, self._tape)
            self._closing.callback(self._watch.close)
            self._closing.callback(note_state, self._loaded)
        while size := len(rows):
            if self._loaded.is_splittable:
                size = _part_size(size, self._seconds_each)
            part, rows = rows[:size], rows[size:]
            yield part, self._score(request, part)

    def _on_threads(self, request: EvaluationRequest, rows: Array, threads: Executor) -> Parts:
        """This thread takes a share too, as a woken one can wait long for its core."""
        while len(rows):
            size = self._count * _part_size(len(rows), self._seconds_each)
            batch, rows = rows[:size], rows[size:]
            # Dealt out in turn, since relatives stand together and take alike times.
            own, *others = (batch[n :: self._count] for n in range(min(self._count, len(batch))))
            futures = [threads.submit(self._score, request, part) for part in others]
            yield own, self._score(request, own)
            for part, future in zip(others, futures, strict=True):
                yield part, future.result()


def _part_size(most: int, seconds_each: float) -> int:
    return max(1, int(min(most, _PART_SECONDS / (seconds_each + 1e-12))))


@contextlib.contextmanager
def open_workers(loaded: LoadedTask, options: Options) -> Iterator[Workers]:
    """For scores apart from any run."""
    with (
        outside_executor(options) as outside,
        contextlib.closing(Workers(loaded, options, *outside)) as workers,
    ):
        yield workers
