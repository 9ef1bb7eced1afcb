"""The ways a live run comes about: started, resumed, or forked from another's tape."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import attrs

from ..kernel.batch import Batch
from ..kernel.blueprint import Blueprint
from ..kernel.decide.generation import given_events
from ..kernel.decide.rules import Rules
from ..kernel.errors import ImpossibleEventError, SettingError
from ..kernel.events import SettingChanged
from ..kernel.settings import Settings, differences
from ..kernel.state import State
from ..kernel.task import Facts
from .frames import PREAMBLE
from .live import LiveRun
from .notes import Code, Fork, SavedScores, Start, Stops, now
from .reader import Mark, Snapshot, blaming
from .recorder import Head, Recorder
from .tape import Tape, read_changes
from .writer import Writer

_log = logging.getLogger("evotape")


class Plan(NamedTuple):
    """What a process means to do with a run."""

    rules: Rules
    seed: int
    stops: Stops
    task: Code
    task_options: dict[str, Any]
    time_limit: float | None
    plugins: tuple[Code, ...]

    def note(self, generation: int) -> Start:
        settings, facts = self.rules.settings.flat(), self.rules.facts
        founder = self.rules.founder.to_json() if self.rules.founder else None
        task = (facts, self.task, self.task_options, self.time_limit)
        return Start(generation, self.seed, settings, self.stops, *task, self.plugins, founder)


@contextlib.contextmanager
def closed_on_error(writer: Writer | None) -> Iterator[None]:
    try:
        yield
    except BaseException:
        if writer:
            writer.close()
        raise


def start(writer: Writer | None, plan: Plan) -> LiveRun:
    """A new run, on an empty file or none."""
    recorder = Recorder.blank(writer)
    recorder.note(note := plan.note(0))
    return LiveRun(recorder, plan.rules, note, given_events(State(), plan.rules, plan.seed, {}))


def resume(writer: Writer, tape: Tape, plan: Plan) -> LiveRun:
    """Go on from the last commit. A run that is already done leaves its file as it is."""
    state = tape.state() if tape.generations else State()
    given = changes_to(tape, state, plan)
    mark = tape.end._replace(offset=tape.intact_bytes, snapshot=tape.latest_snapshot)
    recorder = Recorder(writer, _head(tape, state, mark))
    note = plan.note(state.generation + 1)
    live = LiveRun(recorder, plan.rules, note, given, _saved_scores(tape, plan))
    if plan.stops.reason(state) and tape.stop:
        live.is_start_written = False
        return live
    if aside := writer.set_aside(tape.intact_bytes):
        _log.info("%s ended inside a frame or generation; those bytes are in %s", tape.path, aside)
    recorder.note(note)
    return live


def fork(writer: Writer, tape: Tape, state: State, plan: Plan, given: Sequence[Batch]) -> LiveRun:
    """Copy the tape up to the state's generation onto an empty file, and go on from there."""
    mark = next(c.mark for c in tape.chapters() if c.mark.generation == state.generation)
    recorder = Recorder(writer, _head(tape, state, mark))
    origin = Fork(str(tape.path), state.generation, mark.digest.hex())
    # The first bytes go last, so a copy that is cut short cannot pass for its origin and be
    # resumed with the origin's settings.
    writer.copy(tape.file, 1, mark.offset, 1)
    recorder.note(origin, note := plan.note(state.generation + 1))
    writer.copy(tape.file, 0, 1, 0)
    return LiveRun(recorder, plan.rules, note, given)


def recorded_settings(tape: Tape, flat: dict[str, Any]) -> Settings:
    """Settings from a tape. An operator that it does not list was not allowed."""
    operators = dict.fromkeys(Settings().constraints.operators, 0.0)
    try:
        return Settings().changed({"constraints.operators": operators}).changed(flat)
    except SettingError as error:
        release = tape.start.versions.get("evotape")
        raise SettingError(f"{tape.path}, written by evotape {release}: {error}") from None


def recorded_founder(tape: Tape) -> Blueprint | None:
    with blaming(tape.file, len(PREAMBLE), -1):
        try:
            return None if tape.start.founder is None else Blueprint.from_json(tape.start.founder)
        except SettingError as error:
            raise ImpossibleEventError(f"the network that it starts from is bad: {error}") from None


def check_same_problem(tape: Tape, facts: Facts) -> None:
    was = tape.start.facts
    fixed = ("inputs", "outputs", "sensors", "actuators", "needs_memory", "minimise", "tested")
    if was.context != facts.context:
        raise SettingError(f"{tape.path} was made with another table or substrate than this")
    for name in (*fixed, "linear_outputs"):
        if getattr(was, name) != getattr(facts, name):
            raise SettingError(
                f"{name} cannot change during a run: {tape.path} has {getattr(was, name)}, "
                f"and {facts.name} has {getattr(facts, name)}"
            )


def changes_to(tape: Tape, state: State, plan: Plan) -> Sequence[Batch]:
    """The events that lead from the tape's state to the plan. Refuses what cannot change."""
    check_same_problem(tape, plan.rules.facts)
    was = recorded_settings(tape, tape.settings_at(state))
    return given_events(state, plan.rules, plan.seed, _changes(was, plan.rules.settings, state))


def change_settings(live: LiveRun, settings: Settings) -> LiveRun:
    """The run under other settings, from the generation being made, which is decided anew."""
    state, old = live.state, live.rules
    if settings.controller != old.settings.controller:
        raise SettingError("to change the controller, close the run and resume it")
    rules = Rules(settings, old.facts, old.plugins, old.founder, old.weights)
    changes: dict[str, Any] = {}
    for batch in live.given:
        if isinstance(batch, SettingChanged):
            changes |= read_changes(zip(batch.key, batch.value, strict=True))
    changes |= _changes(old.settings, settings, state)
    given = given_events(state, rules, live.start.seed, changes)
    fresh = {"generation": state.generation + 1, "settings": settings.flat(), "time": now()}
    note = attrs.evolve(live.start, **fresh)  # type: ignore[arg-type]
    live.recorder.note(note)
    return LiveRun(live.recorder, rules, note, given)


def _changes(was: Settings, wanted: Settings, state: State) -> dict[str, Any]:
    # Only an operator's weight can be absent, and then it is 0.
    changes = {
        key: 0.0 if new is None else new
        for key, (old, new) in differences(was.flat(), wanted.flat()).items()
        if old or new is not None
    }
    if state.generation >= 0 and (early := [key for key in changes if key.startswith("start.")]):
        raise SettingError(f"{early[0]} cannot change during a run: it describes generation 0")
    return changes


def _head(tape: Tape, state: State, mark: Mark) -> Head:
    if not mark.snapshot:
        return Head(state, mark)
    with blaming(tape.file, mark.snapshot, mark.generation):
        latest = Snapshot.of(tape.file.frame_at(mark.snapshot))
    return Head(state, mark, latest.mark.generation, latest.innovations)


def _saved_scores(tape: Tape, plan: Plan) -> list[SavedScores]:
    """Those after the last commit that this very task gave."""
    earlier = len(tape.provenance.starts) - sum(isinstance(n, Start) for n in tape.tail_notes)
    scorer = tape.provenance.starts[max(earlier - 1, 0)]
    saved = []
    for note in tape.tail_notes:
        if isinstance(note, Start):
            scorer = note
        is_same = (scorer.task.sha256, scorer.task_options) == (plan.task.sha256, plan.task_options)
        if isinstance(note, SavedScores) and is_same:
            saved.append(note)
    return saved
