"""Running, resuming, forking and verifying, from a user's options."""

import contextlib
import itertools
import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, Unpack, cast

import attrs

from ...kernel.errors import SettingError, TapeError
from ...kernel.fold.event import Event
from ...kernel.state import State
from ...kernel.task import EvaluationRequest, Scores
from ...replay.check import verify as verifying
from ...replay.format.notes import Start
from ...replay.read.result import Result
from ...replay.read.tape import StrPath, Tape, UnstartedTapeError
from ...replay.run import lifecycle
from ...replay.run.lifecycle import Plan, closed_on_error
from ...replay.run.live import LiveRun
from ...replay.write.writer import Writer, create_first
from ..parallel.pools import outside_executor, worker_count
from ..parallel.workers import Workers
from ..problems.identity import objective_changed
from ..problems.resolve import TOLD, LoadedTask, TaskLike, load_task, load_told
from .held_out import held_out_report
from .options import TASK_USES, Options, Use, options_for
from .plan import make_plan
from .plugins import load_plugins
from .resolving import check_names, resolve_seed, resolve_stops
from .vetoes import Objection, take_objection

#: Loads the task, given what a tape says of it.
Loader: TypeAlias = Callable[[Start | None], LoadedTask]
_log = logging.getLogger("evotape")


def run(
    task: TaskLike,
    *,
    out: StrPath | None = None,
    resume: bool = False,
    overwrite: bool = False,
    record: bool = True,
    **options: Unpack[Options],
) -> Result:
    """Evolve networks for a task, and record the run on the tape `out`.

    With `resume`, start the run, continue it, or find it already done.
    """
    loader = _loader(task, options)
    return _drive(lambda: open_run(loader, out, resume, overwrite, record, options), options)


def resume(tape: StrPath, *, task: TaskLike | None = None, **options: Unpack[Options]) -> Result:
    """Go on with a run. Budgets count the whole run, and changed settings become events."""
    loader = _loader(task, options)
    Tape(tape, quiet=True)  # so that a wrong path is refused, not created

    def open_live() -> tuple[LiveRun, LoadedTask]:
        writer = Writer(Path(tape), exist_ok=True)
        with closed_on_error(writer):
            return _resume(writer, Tape(writer.path, quiet=True), loader, options)

    return _drive(open_live, options)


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
        plan = _with_objective(plan, origin, changed)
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
    loaded = load_told(options, parting.start) if is_told else _loader(task, options)(parting.start)
    plan, given = parting.plan(origin, loaded, options)
    if out is not None and Path(out).exists() and Path(out).samefile(origin.path):
        raise SettingError(f"a fork needs a file of its own, and {out} is its origin")

    def open_live() -> tuple[LiveRun, LoadedTask]:
        writer = _new_writer(out, overwrite, plan)
        with closed_on_error(writer):
            if parting.state.generation < 0:
                return lifecycle.start(writer, plan), loaded
            return lifecycle.fork(writer, origin, parting.state, plan, given), loaded

    if is_told:  # it goes on in an Evolution
        with contextlib.closing(open_live()[0]) as live:
            live.finish("closed", {})
        return attrs.evolve(live.result(), stopped="closed")
    return _drive(open_live, options)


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
    make_plan(_loader(task, options)(parting.start), options, origin, parting.start, parting.state)
    begun = _fork(
        origin, parting, out, overwrite, task, cast(Options, unchanged | {"generations": first})
    )
    return resume(cast(Path, begun.path), task=task, **cast(Options, options | attrs.asdict(stops)))


def verify(
    tape: StrPath,
    *,
    evaluate: bool = False,
    task: TaskLike | None = None,
    **options: Unpack[Options],
) -> verifying.Verdict:
    """Decide everything again from the recorded scores. With `evaluate`, score again too.

    The verdict is true if nothing differs. A damaged tape raises TapeError.
    """
    check_names(options, [*options_for(*TASK_USES, Use.CODE, Use.SCORING), "controller"])
    opened, (plugins, code) = Tape(tape), load_plugins(options)
    if not evaluate:
        return verifying.verify(opened, plugins, None, code)
    with outside_executor(options) as outside, contextlib.ExitStack() as closing:
        # A resume may have changed the task's options, such as its goal.
        judges = {}
        for start in opened.provenance.starts:
            if (key := repr((start.task_options, start.time_limit))) not in judges:
                loaded = load_task(task, options, start)
                lifecycle.check_same_problem(opened, loaded.task.facts)
                workers = closing.enter_context(
                    contextlib.closing(Workers(loaded, options, *outside))
                )
                judges[key] = workers.judge

        def judge(request: EvaluationRequest) -> Scores:
            start = opened.provenance.start_of(request.generation)
            return judges[repr((start.task_options, start.time_limit))](request)

        return verifying.verify(opened, plugins, judge, (loaded.code, *code))


def open_run(
    loader: Loader,
    out: StrPath | None,
    resume: bool,
    overwrite: bool,
    record: bool,
    options: Options,
) -> tuple[LiveRun, LoadedTask]:
    if resume and (overwrite or out is None):
        raise SettingError("--resume needs --out, and excludes --overwrite")
    if not record and out is not None:
        raise SettingError("a run that is not recorded has no `out`")
    if not (resume and out and Path(out).exists()):
        loaded = loader(None)
        plan = make_plan(loaded, options)
        writer = _new_writer(out, overwrite, plan) if record else None
        with closed_on_error(writer):
            return lifecycle.start(writer, plan), loaded
    writer = Writer(Path(out), exist_ok=True)
    with closed_on_error(writer):
        try:
            tape = Tape(out, quiet=True)
        except UnstartedTapeError:
            loaded = loader(None)
            plan = make_plan(loaded, options)
            writer.set_aside(0)
            return lifecycle.start(writer, plan), loaded
        seeds = [start.seed for start in tape.provenance.starts]
        if resolve_seed(options, seeds[-1]) not in seeds:
            raise SettingError(f"{out} is the run of seed {seeds[0]}, not {options.get('seed')}")
        return _resume(writer, tape, loader, options | {"seed": None})


def _loader(task: TaskLike | None, options: Options) -> Loader:
    check_names(options)
    worker_count(options)  # so that a wrong one makes no file
    return lambda recorded: load_task(task, options, recorded)


def _resume(
    writer: Writer, tape: Tape, loader: Loader, options: Options
) -> tuple[LiveRun, LoadedTask]:
    last = tape.provenance.starts[-1]
    loaded = loader(last)
    state = tape.state() if tape.generations else State()
    plan = make_plan(loaded, options, tape, last, state)
    lifecycle.check_same_problem(tape, plan.algorithm.facts)  # first, as it names the cause better
    # A function may move to another file, but one of another name is another objective.
    was, now = (code.name.rpartition(":")[2] for code in (last.task, loaded.code))
    is_code = ":" in last.task.name and "table" not in last.facts.context
    if is_code and was != now and loaded.code.name != TOLD:
        raise SettingError(f"{tape.path} is a run of {last.task.name}, not of {loaded.code.name}")
    plan = _with_objective(plan, tape, objective_changed(tape, loaded, options))
    hashes = {code.name: code.sha256 for code in last.plugins}
    for code in plan.start.plugins:
        if hashes.get(code.name, code.sha256) != code.sha256:
            _log.warning("%s goes on with another %r than it had", tape.path, code.name)
    return lifecycle.resume(writer, tape, state, plan), loaded


def _with_objective(plan: Plan, tape: Tape, changed: str | None) -> Plan:
    if changed:
        _log.warning("the run on %s is judged anew, as %s", tape.path, changed)
    return plan._replace(is_new_objective=bool(changed))


def _new_writer(out: StrPath | None, overwrite: bool, plan: Plan) -> Writer:
    if out is None:
        stem = re.sub(r"[^\w-]+", "-", plan.algorithm.facts.name).strip("-")[:80]
        numbers = itertools.count(1)
        writer = create_first(Path("runs", f"{stem}-{n:03}.tape") for n in numbers)
        _log.warning("recording to %s", writer.path)
        return writer
    if Path(out).is_dir():
        raise TapeError(f"cannot write {out}: it is a folder")
    writer = Writer(Path(out), exist_ok=overwrite)
    with closed_on_error(writer):
        if writer.size:
            writer.truncate(0)
    return writer


def _drive(open_live: Callable[[], tuple[LiveRun, LoadedTask]], options: Options) -> Result:
    observe = options.get("on_generation")
    with outside_executor(options) as outside:  # first, so that a wrong address makes no file
        live, loaded = open_live()
        if live.stop_reason:
            remedy = "--keep-going" if live.stop_reason == "solved" else "a larger budget"
            _log.info("%s is already done (%s); %s goes on", live.path, live.stop_reason, remedy)
        with (
            contextlib.closing(live),
            contextlib.closing(Workers(loaded, options, *outside, live.path)) as workers,
        ):
            while not (reason := live.stop_reason):
                live.play_generation(workers)
                if observe:
                    observe(live.state)
            result, report = live.result(), live.report
            if loaded.report and result.champion:
                report = loaded.report(result.champion)
            report = report or held_out_report(workers.judge, result.state, result.facts)
            live.finish(reason, report)
    return attrs.evolve(result, report=report)
