"""A run in progress: it asks for scores, is told them, and records each generation."""

import functools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np

from ...kernel.decide.algorithm import Algorithm
from ...kernel.decide.generation import Generation
from ...kernel.decide.list_checks import check_lists
from ...kernel.decide.stages import Asking
from ...kernel.fold.event import Event, fold
from ...kernel.fold.judging import JudgedAnew
from ...kernel.numeric.arrays import Array, are_equal
from ...kernel.state import State
from ...kernel.task import EvaluationRequest, Scores
from ..format.notes import Metrics, SavedScores, Start, Stop, score_keys
from ..read.result import Result
from ..write.recorder import Recorder
from .growth import GrowthWatch

#: Scores some rows of a request, and yields them in parts as they are ready, in any order.
Evaluator: TypeAlias = Callable[[EvaluationRequest, Array], Iterator[tuple[Array, Scores]]]

# Scores are saved ahead of their commit once they are worth more than saving them costs.
_SAVE_AFTER_SECONDS = 0.1
_SAVE_FROM_SECONDS_EACH = 20e-6


class _Round:
    """A request, and the part of its answer that is in."""

    def __init__(self, request: EvaluationRequest) -> None:
        self.request = request
        self.open_rows = np.arange(len(request.indices))
        self.scores: Scores | None = None

    def take(self, rows: Array, scores: Scores) -> None:
        if self.scores is None and are_equal(rows, self.open_rows):
            self.scores, self.open_rows = scores, self.open_rows[:0]
            return
        count = len(self.request.indices)
        self.scores = self.scores or Scores.blank(count)
        self.scores.put(rows, scores)
        is_open = np.zeros(count, np.bool_)
        is_open[self.open_rows], is_open[rows] = True, False
        self.open_rows = is_open.nonzero()[0]

    @property
    def answer(self) -> Scores:
        """Once no row is open."""
        return cast(Scores, self.scores)


class LiveRun:
    """Any call may be interrupted, and made again: the generation is then decided anew."""

    def __init__(
        self,
        recorder: Recorder,
        algorithm: Algorithm,
        start: Start,
        given: Sequence[Event],
        saved: Iterable[SavedScores] = (),
    ) -> None:
        self.recorder, self.algorithm, self.start = recorder, algorithm, start
        self._given = given
        self._brought: tuple[int, list[Event]] = -1, []  # with the generation that they are for
        self._saved = {key: scores for batch in saved for key, scores in batch.by_key()}
        self._rounds: list[_Round] = []  # of the generation being made
        self._playing: tuple[Generation, Asking] | None = None
        self._is_recovering = False
        self._growth = GrowthWatch(self.path, start.stops) if self.path else None
        #: False for a run that is already done, whose file changes only if it goes on after all.
        self.is_start_written = True
        #: What the task had to say of the champion, if the run was done when it was taken up.
        self.report: dict[str, Any] | None = None

    @property
    def state(self) -> State:
        """As of the last commit."""
        return self.recorder.tip.state

    @property
    def given(self) -> Sequence[Event]:
        """The events that the user brings to the generation being made."""
        return self._given if self.state.generation < self.start.generation else ()

    @property
    def brought(self) -> list[Event]:
        """Those that came later than the `given` ones, by `bring`."""
        generation, events = self._brought
        return events if generation > self.state.generation else []

    def bring(self, events: Sequence[Event]) -> None:
        """Decide the generation anew, with these vetoes or genes that were written by hand.

        Any scores that were told for it are dropped.
        """
        self._brought = self.state.generation + 1, [*self.brought, *events]
        self._playing, self._rounds = None, []

    @property
    def unfinished(self) -> State:
        """That of the generation being scored, which is decided up to its evaluation."""
        self.ask()
        return cast(tuple[Generation, Asking], self._playing)[0].state

    @property
    def path(self) -> Path | None:
        return self.recorder.writer.path if self.recorder.writer else None

    @property
    def stop_reason(self) -> str | None:
        """A new goal or objective gets a generation, even past the budget, to take effect in."""
        reason = self.start.stops.reason(self.state)
        return None if reason and self.anew else reason

    @property
    def anew(self) -> JudgedAnew | None:
        """If the generation being made is the first under a new goal or objective."""
        last = self.given[-1:]
        return last[0] if last and isinstance(last[0], JudgedAnew) else None

    def result(self) -> Result:
        digest, reason = self.recorder.tip.position.digest.hex(), self.stop_reason
        state = (
            functools.reduce(fold, self._given, State())
            if self.state.generation < 0
            else self.state
        )
        return Result.of(
            self.path,
            state,
            digest,
            self.algorithm.facts,
            Stop(reason, self.report or {}) if reason else None,
        )

    @property
    def has_scores_waiting(self) -> bool:
        """Whether any score is in for a generation that is not yet committed."""
        first = self._rounds[0] if self._rounds else None
        is_begun = first and first.request.generation > self.state.generation
        return bool(self._saved or (first and is_begun and first.scores))

    def ask(self) -> tuple[EvaluationRequest, Array]:
        """The open request, and its rows that still need scores. Asking changes nothing."""
        while not self.advance():
            pass
        return self._rounds[-1].request, self._rounds[-1].open_rows

    def tell(self, rows: Array, scores: Scores) -> None:
        """Scores for rows of the open request. `advance` acts on them."""
        self._rounds[-1].take(rows, scores)

    def check(self, rows: Array, scores: Scores) -> None:
        """Refuse scores for these rows of the open request, before they are saved or told."""
        opened, rules = self._rounds[-1], self.algorithm.rules
        has_lists = (
            scores.cases
            or scores.measures
            or scores.objectives
            or rules.settings.search != "fitness"
        )
        if has_lists and opened.request.attempt == 0 and not opened.request.is_test:
            check_lists(
                self.unfinished, rules, opened.request.genome_ids[rows], scores, opened.scores
            )

    def save(self, told: Sequence[tuple[EvaluationRequest, Array, Scores]]) -> None:
        """Put scores on the tape before their commit, so that a crash does not lose them."""
        if self._is_recovering:
            self.recorder.recover()
        if self.recorder.writer:
            self.recorder.note(*(SavedScores.of(*each) for each in told if not each[0].descent))

    def advance(self) -> bool:
        """Go on to the next request that lacks a score, or else to the commit.

        True if there is such a request.
        """
        if self._is_recovering:
            self._playing = None
            self.recorder.recover()
        self._is_recovering = True
        generation, asking = self._playing or self._begin()
        is_asking = True
        try:
            while not len(self._rounds[-1].open_rows):
                self._open(asking.send(self._rounds[-1].answer))
        except StopIteration:
            self._playing, is_asking = None, False
            self.recorder.commit(generation.batches, generation.state, self._metrics())
            self._saved = {}
            if self._growth:
                self._growth.see(self.recorder.tip)
        self._is_recovering = False
        return is_asking

    def play_generation(self, evaluator: Evaluator) -> None:
        unsaved, seconds, count = [], 0.0, 0
        while self.advance():
            request, open_rows = self._rounds[-1].request, self._rounds[-1].open_rows
            started = time.monotonic()
            try:
                for rows, scores in evaluator(request, open_rows):
                    self.check(rows, scores)
                    self.tell(rows, scores)
                    unsaved.append((request, rows, scores))
                    now = time.monotonic()
                    seconds, count, started = seconds + now - started, count + len(rows), now
                    if seconds >= max(_SAVE_AFTER_SECONDS, _SAVE_FROM_SECONDS_EACH * count):
                        self.save(unsaved)
                        unsaved, seconds, count = [], 0.0, 0
            except Exception:
                self.save(unsaved)
                raise

    def finish(self, reason: str, report: dict[str, Any]) -> None:
        """Say on the tape why the run ends here, unless it says so already."""
        if not self.is_start_written:
            return
        self.recorder.recover()
        self.recorder.snapshot()
        self.recorder.note(Stop(reason, report))

    def close(self) -> None:
        if self.recorder.writer:
            self.recorder.writer.close()

    def _begin(self) -> tuple[Generation, Asking]:
        """Start on the next generation, with the rounds that it had before any interrupt."""
        if not self.is_start_written:
            self.recorder.note(self.start)
            self.is_start_written = True
        number, self.report = self.state.generation + 1, None
        generation = Generation(self.state, self.algorithm)
        asking = generation.play([*self.given, *self.brought])
        request = next(asking)
        if self._rounds and self._rounds[0].request.generation == number:
            for answered in self._rounds[:-1]:
                asking.send(answered.answer)
        else:
            self._rounds = []
            self._open(request)
        self._playing = generation, asking
        return self._playing

    def _metrics(self) -> Metrics | None:
        by_name: dict[str, list[tuple[int, int, float]]] = {}
        for each in self._rounds:
            if each.request.is_test or each.request.attempt < 0 or not each.answer.metrics:
                continue
            request, ids = each.request, each.request.genome_ids
            for row, named in sorted(each.answer.metrics.items()):
                for name, value in named.items():
                    by_name.setdefault(name, []).append((ids[row], request.attempt, value))
        if not by_name:
            return None
        columns = np.array([row for rows in by_name.values() for row in rows], object).T
        lengths = np.array([len(rows) for rows in by_name.values()])
        return Metrics(np.array(list(by_name), object), lengths, *columns)

    def _open(self, request: EvaluationRequest) -> None:
        opened = _Round(request)
        if self._saved and not request.descent:
            keys = list(score_keys(request, opened.open_rows))
            rows = [row for row, key in enumerate(keys) if key in self._saved]
            scores = Scores.blank(len(rows))
            for at, row in enumerate(rows):
                scores.put(np.array([at]), self._saved[keys[row]])
            if rows:
                opened.take(np.array(rows), scores)
        self._rounds.append(opened)
