"""Deciding a recorded run again with today's code, and comparing."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from ..kernel import events
from ..kernel.batch import Batch
from ..kernel.control.weights import installed_weights
from ..kernel.decide.generation import Generation, given_events
from ..kernel.decide.plugins import Plugin
from ..kernel.decide.rules import Rules
from ..kernel.state import State
from ..kernel.task import Question, Scores
from .difference import Difference, first_difference
from .notes import Code, current_versions
from .reader import Chapter, blaming
from .starting import recorded_founder, recorded_settings
from .tape import Tape, read_changes

Judge = Callable[[Question], Scores]
_SCORE_FIELDS = {
    events.GenomeEvaluated.kind: ("fitness", "solved", "validation"),
    events.GenomeTested.kind: ("score", "solved"),
}


@attrs.frozen
class Verdict:
    """What verifying an undamaged tape found. It is true if nothing differed."""

    path: str
    generations: int
    digest: str
    evaluated: bool
    changed: str | None  # algorithm or evaluator
    difference: Difference | None  # `a` is the tape's value, and `b` today's
    hints: tuple[str, ...] = ()  # what else is known to have changed since the recording

    @property
    def ok(self) -> bool:
        return self.difference is None

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        if self.difference is None:
            again = "decided and scored again" if self.evaluated else "decided again"
            return f"{self.path}: ok, {self.generations} generations {again} the same"
        where = self.difference.describe("on the tape", "now")
        return "\n  ".join([f"{self.path}: the {self.changed} changed", where, *self.hints])

    def as_json(self) -> dict[str, Any]:
        return attrs.asdict(self) | {"ok": self.ok}


class _MismatchError(Exception):
    pass


def verify(
    tape: Tape, plugins: Sequence[Plugin], judge: Judge | None, code: Sequence[Code]
) -> Verdict:
    """With a `judge`, genomes are scored again too. `code` is what the user named this time."""
    provenance = tape.provenance
    tape.generation_number(None)  # refuses a tape with nothing to verify
    tape.audit()  # first, so that damage is never taken for a change
    difference = _decide_again(tape, plugins, judge)
    changed, hints = None, []
    if difference:
        is_score = judge and difference.field in _SCORE_FIELDS.get(difference.kind, ())
        changed = "evaluator" if is_score else "algorithm"
        start = provenance.start_of(difference.generation)
        then, now = (
            f"evotape {versions.get('evotape')} (kernel {versions.get('kernel')})"
            for versions in (start.versions, current_versions())
        )
        hints.append(f"It was recorded by {then}; this is {now}.")
        recorded = {each.name: each.sha256 for each in (start.task, *start.plugins)}
        edited = [each.name for each in code if recorded.get(each.name, each.sha256) != each.sha256]
        hints += [f"The source of {name} is not what it was." for name in edited]
    return Verdict(
        str(tape.path),
        tape.generations,
        tape.digest,
        bool(judge),
        changed,
        difference,
        tuple(hints),
    )


def _decide_again(tape: Tape, plugins: Sequence[Plugin], judge: Judge | None) -> Difference | None:
    state, rules = State(), None
    for chapter in tape.chapters():
        seed, changes = _brought(tape, state, chapter)
        installed = [b for b in chapter.batches if isinstance(b, events.ControllerInstalled)]
        if rules is None or changes or installed:
            settings = recorded_settings(tape, tape.settings_at(state) | changes)
            weights = installed_weights(installed[0] if installed else state.controller)
            rules = Rules(settings, tape.start.facts, plugins, recorded_founder(tape), weights)
        script = _Script(chapter)
        try:
            generation = Generation(state, rules, script.watch)
            state = generation.finish(
                judge or script.scores, given_events(state, rules, seed, changes)
            )
        except _MismatchError as mismatch:
            return mismatch.args[0]  # type: ignore[no-any-return]
    return None


def _brought(tape: Tape, state: State, chapter: Chapter) -> tuple[int, dict[str, Any]]:
    """The seed and the changed settings. Like scores, they are facts and not decisions."""
    seed, changes = state.seed, dict[str, Any]()
    for batch in chapter.batches:
        if isinstance(batch, events.Seeded):
            seed = int(batch.seed[0])
        elif isinstance(batch, events.SettingChanged):
            with blaming(tape.file, chapter.offset, state.generation):
                changes |= read_changes(zip(batch.key, batch.value, strict=True))
    return seed, changes


class _Script:
    """The recorded events of a generation, against which each new decision is held."""

    def __init__(self, chapter: Chapter) -> None:
        self._generation = chapter.mark.generation
        self._left = deque(chapter.batches)

    def watch(self, state: State, decided: Batch) -> None:
        recorded = self._left.popleft()
        found = first_difference(recorded, decided, self._generation, state.events, state.operators)
        if found:
            raise _MismatchError(found)

    def scores(self, question: Question) -> Scores:
        """The recorded ones. A genome that has none is a mismatch, which `watch` then sees."""
        recorded, scores = self._left[0], Scores.blank(len(question.indices))
        shared = slice(min(len(recorded), len(question.indices)))
        columns = (scores.fitness, scores.solved, scores.validation)
        for name, column in zip(_SCORE_FIELDS.get(recorded.kind, ()), columns, strict=False):
            column[shared] = getattr(recorded, name)[shared]
        return scores
