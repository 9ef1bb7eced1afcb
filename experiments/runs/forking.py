"""A new run that shares the past of a recorded one."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import attrs

from ...kernel.errors import SettingError
from ...kernel.fold.event import Event
from ...kernel.state import State
from ...replay.format.notes import Start
from ...replay.read.result import Result
from ...replay.read.tape import StrPath, Tape
from ...replay.run import lifecycle
from ...replay.run.lifecycle import Plan, closed_on_error
from ...replay.run.live import LiveRun
from ..problems.identity import objective_changed
from ..problems.resolve import TOLD, LoadedTask, TaskLike, load_told
from .commands import drive, loader_of, new_writer, resume, with_objective
from .options import Options, Use, options_for
from .plan import make_plan
from .resolving import check_names, resolve_stops
from .vetoes import Objection, take_objection


def fork(
    tape: StrPath,
    *,
    at: int | None = None,
    out: StrPath | None = None,
    overwrite: bool = False,
    task: TaskLike | None = None,
    **given: Any,
) -> Result:
    """A new tape that shares generations 0 to `at` with this one, and goes its own way.

    It takes the options of `run`. Told what to do without, it parts where that arose.
    """
    origin = Tape(tape)
    objection, options = take_objection(origin, given), cast(Options, given)
    if (objection is None) == (at is None):
        raise SettingError("say where to fork: with --at, or else with one thing to do without")
    check_names(options)
    if objection:
        return _fork_without(origin, objection, out, overwrite, task, options)
    return _fork(origin, Parting.after(origin, cast(int, at)), out, overwrite, task, options)


class Parting(NamedTuple):
    """Where a fork leaves its origin, and how it would go on if nothing were changed."""

    state: State
    start: Start

    @classmethod
    def after(cls, origin: Tape, generation: int) -> "Parting":
        state = origin.state(generation)
        return cls(state, _start_at(origin, state))

    @classmethod
    def before(cls, origin: Tape, generation: int, *vetoes: tuple[int, int, int, int]) -> "Parting":
        """So that this generation is made again as it was, but for the vetoes."""
        if generation == origin.generations:  # as for a species of the last
            state = made = origin.state()
        else:
            transition = next(origin.history(generation))
            state, made = transition.before, transition.after
        start = _start_at(origin, made)
        had = start.vetoes if start.generation == generation else ()
        return cls(state, attrs.evolve(start, generation=generation, vetoes=(*had, *vetoes)))

    def plan(
        self, origin: Tape, loaded: LoadedTask, options: Options
    ) -> tuple[Plan, Sequence[Event]]:
        """With the events that lead to it."""
        plan = make_plan(loaded, options, origin, self.start, self.state)
        lifecycle.check_same_problem(origin, plan.algorithm.facts)
        changed = objective_changed(origin, loaded, options, max(self.state.generation, 0))
        plan = with_objective(plan, origin, changed)
        return plan, lifecycle.changes_to(origin, self.state, plan)


def _start_at(origin: Tape, state: State) -> Start:
    return attrs.evolve(
        origin.provenance.start_of(state.generation),
        seed=state.seed,
        settings=origin.settings_at(state),
        stops=origin.provenance.starts[-1].stops,
    )


def _fork(
    origin: Tape,
    parting: Parting,
    out: StrPath | None,
    overwrite: bool,
    task: TaskLike | None,
    options: Options,
) -> Result:
    is_told = task is None and parting.start.task.name == TOLD
    loaded = (
        load_told(options, parting.start) if is_told else loader_of(task, options)(parting.start)
    )
    plan, given = parting.plan(origin, loaded, options)
    if out is not None and Path(out).exists() and Path(out).samefile(origin.path):
        raise SettingError(f"a fork needs a file of its own, and {out} is its origin")

    def open_live() -> tuple[LiveRun, LoadedTask]:
        writer = new_writer(out, overwrite, plan)
        with closed_on_error(writer):
            if parting.state.generation < 0:
                return lifecycle.start(writer, plan), loaded
            return lifecycle.fork(writer, origin, parting.state, plan, given), loaded

    if is_told:  # it goes on in an Evolution
        with contextlib.closing(open_live()[0]) as live:
            live.finish("closed", {})
        return attrs.evolve(live.result(), stopped="closed")
    return drive(open_live, options)


def _fork_without(
    origin: Tape,
    objection: Objection,
    out: StrPath | None,
    overwrite: bool,
    task: TaskLike | None,
    options: Options,
) -> Result:
    """A new seed or setting holds only from the next generation on, so as to undo no more."""
    parting = Parting.before(origin, objection.generation, objection.row)
    later = {key for key in options_for(Use.SETTING) if options.get(key) is not None}
    if not later:
        return _fork(origin, parting, out, overwrite, task, options)
    stops, first = resolve_stops(options, parting.start.stops), objection.generation + 1
    unchanged = {
        key: value for key, value in options.items() if key not in {*later, *options_for(Use.STOP)}
    }
    # This refuses bad options before the new tape is made.
    make_plan(
        loader_of(task, options)(parting.start), options, origin, parting.start, parting.state
    )
    begun = _fork(
        origin, parting, out, overwrite, task, cast(Options, unchanged | {"generations": first})
    )
    return resume(cast(Path, begun.path), task=task, **cast(Options, options | attrs.asdict(stops)))
