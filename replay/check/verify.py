"""Deciding a recorded run again with today's code, and comparing."""

import itertools
from collections import deque
from collections.abc import Sequence
from typing import Any

import attrs

from ...kernel.decide.algorithm import Algorithm
from ...kernel.decide.by_hand import recorded_by_hand
from ...kernel.decide.control.weights import installed_weights
from ...kernel.decide.generation import Generation
from ...kernel.decide.given import given_events
from ...kernel.decide.plugins.declaring import OwnActivation, Plugin
from ...kernel.fold.activations import ActivationDefined
from ...kernel.fold.champion import GenomeTested
from ...kernel.fold.control import Control, ControllerInstalled
from ...kernel.fold.descent import WeightsDescended
from ...kernel.fold.evaluation import GenomeEvaluated, GenomeRescored
from ...kernel.fold.event import Event
from ...kernel.fold.inputs import InputsObserved
from ...kernel.fold.judging import GenomeRepeated, JudgedAnew
from ...kernel.fold.run import Seeded, SettingChanged
from ...kernel.fold.score_lists import SCORE_LISTS, ScoreList
from ...kernel.fold.vetoes import Vetoed
from ...kernel.genes.moments import Moments
from ...kernel.state import State
from ...kernel.task import EvaluationRequest, Judge, Scores
from ..format.notes import Source, current_versions
from ..read.reader import RecordedGeneration, locating_damage
from ..read.tape import Tape, read_changes
from ..run.lifecycle import recorded_founder, recorded_settings
from .diff import Difference, first_difference

_SCORE_FIELDS = {
    GenomeEvaluated.kind: ("fitness", "solved", "validation"),
    GenomeRepeated.kind: ("fitness", "solved", "validation"),
    InputsObserved.kind: ("count", "mean", "variance"),
    WeightsDescended.kind: ("value",),
    GenomeRescored.kind: ("fitness",),
    **{kind.kind: ("genome_id", "length", "value") for kind in SCORE_LISTS},
    GenomeTested.kind: ("score", "solved"),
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
    tape: Tape, plugins: Sequence[Plugin], judge: Judge | None, code: Sequence[Source]
) -> Verdict:
    """With a `judge`, genomes are scored again too. `code` is what the user named this time."""
    tape.generation_number(None)  # refuses a tape with nothing to verify
    tape.audit()  # first, so that damage is never taken for a change
    difference = _decide_again(tape, plugins, judge)
    changed, hints = None, []
    if difference:
        is_score = judge and difference.field in _SCORE_FIELDS.get(difference.kind, ())
        changed = "evaluator" if is_score else "algorithm"
        start = tape.skimmed_provenance.start_of(difference.generation)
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
    state, algorithm = State(), None
    loaded = {each.name: each.formula for each in plugins if isinstance(each, OwnActivation)}
    others = [each for each in plugins if not isinstance(each, OwnActivation)]
    for recorded in tape.recorded_generations():
        seed, changes = _recorded_inputs(tape, state, recorded)
        installed = [b for b in recorded.batches if isinstance(b, ControllerInstalled)]
        defined = [
            f for b in recorded.batches if isinstance(b, ActivationDefined) for f in b.formulas()
        ]
        anew = next((b for b in recorded.batches if isinstance(b, JudgedAnew)), None)
        vetoes = [
            row
            for b in recorded.batches
            if isinstance(b, Vetoed)
            for row in zip(*b.arrays(), strict=True)
        ]
        facts = tape.skimmed_provenance.start_of(recorded.position.generation).facts
        if algorithm is None or changes or installed or defined or facts is not algorithm.facts:
            settings = recorded_settings(tape, tape.settings_at(state) | changes)
            weights = installed_weights(
                installed[0] if installed else state.part(Control).installed
            )
            # An activation is defined when the tape says, but as today's plugin has it, if given.
            formulas = (*state.population.formulas, *(loaded.get(f.name, f) for f in defined))
            founder = recorded_founder(tape)
            algorithm = Algorithm(settings, facts, others, founder, weights, formulas)
        script = _Script(recorded)
        try:
            given = given_events(state, algorithm, seed, changes, anew, vetoes)
            given += recorded_by_hand(state, recorded.batches)
            state = Generation(state, algorithm, script.watch).finish(judge or script.scores, given)
        except _MismatchError as mismatch:
            return mismatch.args[0]  # type: ignore[no-any-return]
    return None


def _recorded_inputs(
    tape: Tape, state: State, recorded: RecordedGeneration
) -> tuple[int, dict[str, Any]]:
    """The seed and the changed settings. Like scores, they are facts and not decisions."""
    seed, changes = state.seed, dict[str, Any]()
    for batch in recorded.batches:
        if isinstance(batch, Seeded):
            seed = int(batch.seed[0])
        elif isinstance(batch, SettingChanged):
            with locating_damage(tape.file, recorded.offset, state.generation):
                changes |= read_changes(zip(batch.key, batch.value, strict=True))
    return seed, changes


class _Script:
    """The recorded events of a generation, against which each new decision is held."""

    def __init__(self, recorded: RecordedGeneration) -> None:
        self._generation = recorded.position.generation
        self._left = deque(recorded.batches)

    def watch(self, state: State, decided: Event) -> None:
        recorded = self._left.popleft()
        found = first_difference(recorded, decided, self._generation, state.events, state.operators)
        if found:
            raise _MismatchError(found)

    def scores(self, request: EvaluationRequest) -> Scores:
        """The recorded ones. A genome that has none is a mismatch, which `watch` then sees."""
        recorded, scores = self._left[0], Scores.blank(len(request.indices))
        if request.descent:
            descended = next((b for b in self._left if isinstance(b, WeightsDescended)), None)
            by_id = descended.values_by_id() if descended else {}
            ids = enumerate(request.genome_ids.tolist())
            return attrs.evolve(scores, values={at: by_id[i] for at, i in ids if i in by_id})
        shared = slice(min(len(recorded), len(request.indices)))
        columns = (scores.fitness, scores.solved, scores.validation)
        is_scores = isinstance(
            recorded, GenomeEvaluated | GenomeRepeated | GenomeRescored | GenomeTested
        )
        for name, column in zip(
            _SCORE_FIELDS[recorded.kind] if is_scores else (), columns, strict=False
        ):
            column[shared] = getattr(recorded, name)[shared]
        for later in (
            itertools.islice(self._left, 1, 2 + len(SCORE_LISTS)) if request.attempt == 0 else ()
        ):
            if isinstance(later, InputsObserved):
                scores.inputs[0] = Moments(*later.arrays())
            elif isinstance(later, ScoreList):
                setattr(scores, later.key, later.by_row(request.first_id))
        return scores
