"""The ways a live run comes about: started, resumed, or forked from another's tape."""

import contextlib
import logging
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import attrs

from ...kernel.decide.algorithm import Algorithm
from ...kernel.decide.given import given_events
from ...kernel.errors import ImpossibleEventError, SettingError
from ...kernel.fold.archive import Archive
from ...kernel.fold.event import Event
from ...kernel.fold.judging import JudgedAnew
from ...kernel.fold.run import SettingChanged
from ...kernel.fold.vetoes import Vetoed
from ...kernel.formats.network_json import SavedNetwork
from ...kernel.settings.schema import FORMERLY, Settings, differences
from ...kernel.state import State
from ...kernel.task import Facts
from ..format.frames import PREAMBLE
from ..format.notes import Fork, SavedScores, Start, now
from ..read.reader import Position, locating_damage
from ..read.snapshots import Snapshot
from ..read.tape import Tape, read_changes
from ..sweeps.objective import is_same_task
from ..write.recorder import Recorder, Tip
from ..write.writer import Writer
from .live import LiveRun

_log = logging.getLogger("evotape")
#: What a later resume takes from a start, so that it is worth writing even if the run is done.
_INHERITED = ("seed", "settings", "given_rates")

_SHAPING_AN_ARCHIVE = {"search", "archive.size_objective"}
_SHAPING_AN_ARCHIVE |= {f"archive.{key}" for key in ("low", "high", "grid", "cells")}


class Plan(NamedTuple):
    """What a process means to do with a run: its algorithm, and what the tape is to say of that."""

    algorithm: Algorithm
    start: Start
    is_new_objective: bool = False  # the task is not the one that gave the tape its last scores

    def note(self, generation: int) -> Start:
        return attrs.evolve(self.start, generation=generation)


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
    recorder.note(note := plan.start)
    return LiveRun(
        recorder,
        plan.algorithm,
        note,
        given_events(State(), plan.algorithm, plan.start.seed, {}, None, plan.start.vetoes),
    )


def resume(writer: Writer, tape: Tape, state: State, plan: Plan) -> LiveRun:
    """Go on from the last commit, which has this state.

    The file of a finished run stays as it is, unless there are new settings to keep.
    """
    given = changes_to(tape, state, plan)
    position = tape.end._replace(offset=tape.intact_bytes, snapshot=tape.latest_snapshot)
    recorder = Recorder(writer, _tip(tape, state, position), tape.file.version)
    note = plan.note(state.generation + 1)
    live = LiveRun(recorder, plan.algorithm, note, given, _saved_scores(tape, plan))
    if live.stop_reason and tape.stop:
        live.report, last = tape.stop.report, tape.provenance.starts[-1]
        if all(getattr(last, name) == getattr(note, name) for name in _INHERITED):
            live.is_start_written = False
            return live
    if aside := writer.set_aside(tape.intact_bytes):
        _log.info("%s ended inside a frame or generation; those bytes are in %s", tape.path, aside)
    recorder.note(note)
    return live


def fork(writer: Writer, tape: Tape, state: State, plan: Plan, given: Sequence[Event]) -> LiveRun:
    """Copy the tape up to the state's generation onto an empty file, and go on from there."""
    position = next(
        c.position for c in tape.recorded_generations() if c.position.generation == state.generation
    )
    recorder = Recorder(writer, _tip(tape, state, position))
    origin = Fork(str(tape.path), state.generation, position.digest.hex())
    # The first byte goes last, so a copy that is cut short cannot pass for its origin and be
    # resumed with the origin's settings.
    writer.copy(tape.file, len(PREAMBLE), position.offset, writer.write(1, [PREAMBLE[1:]]))
    recorder.note(origin, note := plan.note(state.generation + 1))
    writer.write(0, [PREAMBLE[:1]])
    return LiveRun(recorder, plan.algorithm, note, given)


def recorded_settings(tape: Tape, flat: dict[str, Any]) -> Settings:
    """Settings from a tape. An operator that it does not list was not allowed."""
    operators = dict.fromkeys(Settings().constraints.operators, 0.0)
    try:
        return Settings().changed({"constraints.operators": operators}).changed(FORMERLY | flat)
    except SettingError as error:
        release = tape.start.versions.get("evotape")
        raise SettingError(f"{tape.path}, written by evotape {release}: {error}") from None


def recorded_founder(tape: Tape) -> SavedNetwork | None:
    with locating_damage(tape.file, len(PREAMBLE), -1):
        try:
            return (
                None if tape.start.founder is None else SavedNetwork.from_json(tape.start.founder)
            )
        except SettingError as error:
            raise ImpossibleEventError(f"the network that it starts from is bad: {error}") from None


def check_same_problem(tape: Tape, facts: Facts) -> None:
    was = tape.start.facts
    fixed = ("inputs", "outputs", "sensors", "actuators", "needs_memory", "minimise", "tested")
    if any(was.context.get(key) != facts.context.get(key) for key in ("table", "substrate")):
        raise SettingError(f"{tape.path} was made with another table or substrate than this")
    for name in (*fixed, "linear_outputs"):
        if getattr(was, name) != getattr(facts, name):
            raise SettingError(
                f"{name} cannot change during a run: {tape.path} has {getattr(was, name)}, "
                f"and {facts.name} has {getattr(facts, name)}"
            )


def changes_to(tape: Tape, state: State, plan: Plan) -> Sequence[Event]:
    """The events that lead from the tape's state to the plan. Refuses what cannot change."""
    check_same_problem(tape, plan.algorithm.facts)
    was = recorded_settings(tape, tape.settings_at(state))
    changes, goal, anew = _changes(was, plan.algorithm.settings, state), plan.start.facts.goal, None
    if state.generation >= 0 and (
        plan.is_new_objective or goal != tape.provenance.start_of(state.generation).facts.goal
    ):
        anew = JudgedAnew.of_rows([(math.nan if goal is None else goal, plan.is_new_objective)])
    return given_events(state, plan.algorithm, plan.start.seed, changes, anew, plan.start.vetoes)


def change_settings(live: LiveRun, settings: Settings, given_rates: tuple[str, ...]) -> LiveRun:
    """The run under other settings, from the generation being made, which is decided anew."""
    state, old = live.state, live.algorithm
    if settings.controller != old.settings.controller:
        raise SettingError("to change the controller, close the run and resume it")
    algorithm = old.with_settings(settings)
    changes: dict[str, Any] = {}
    for batch in live.given:
        if isinstance(batch, SettingChanged):
            changes |= read_changes(zip(batch.key, batch.value, strict=True))
    changes |= _changes(old.settings, settings, state)
    vetoes = live.start.vetoes if live.given else ()
    given = given_events(state, algorithm, live.start.seed, changes, live.anew, vetoes)
    fresh = {"generation": state.generation + 1, "settings": settings.flat(), "time": now()}
    note = attrs.evolve(live.start, given_rates=given_rates, vetoes=vetoes, **fresh)  # type: ignore[arg-type]
    live.recorder.note(note)
    changed = LiveRun(live.recorder, algorithm, note, given)
    changed.bring([each for each in live.brought if isinstance(each, Vetoed)])
    return changed


def _changes(was: Settings, wanted: Settings, state: State) -> dict[str, Any]:
    # Only an operator's weight can be absent, and then it is 0.
    changes = {
        key: 0.0 if new is None else new
        for key, (old, new) in differences(was.flat(), wanted.flat()).items()
        if old or new is not None
    }
    if state.generation >= 0 and (early := [key for key in changes if key.startswith("start.")]):
        raise SettingError(f"{early[0]} cannot change during a run: it describes generation 0")
    fixed = sorted(_SHAPING_AN_ARCHIVE & changes.keys())
    is_left = wanted.search == "fitness" and fixed == ["search"]
    if fixed and len(state.part(Archive).entries) and not is_left:
        raise SettingError(
            f"{fixed[0]} cannot change once the run has an archive; fork it from before that"
        )
    return changes


def _tip(tape: Tape, state: State, position: Position) -> Tip:
    if not position.snapshot:
        return Tip(state, position)
    with locating_damage(tape.file, position.snapshot, position.generation):
        latest = Snapshot.of(tape.file.frame_at(position.snapshot))
    return Tip(state, position, latest.position.generation, latest.innovations)


def _saved_scores(tape: Tape, plan: Plan) -> list[SavedScores]:
    """Those after the last commit that this very task gave."""
    if plan.is_new_objective:
        return []
    earlier = len(tape.provenance.starts) - sum(isinstance(n, Start) for n in tape.tail_notes)
    scorer = tape.provenance.starts[max(earlier - 1, 0)]
    saved = []
    for note in tape.tail_notes:
        if isinstance(note, Start):
            scorer = note
        if isinstance(note, SavedScores) and is_same_task(scorer, plan.start):
            saved.append(note)
    return saved
