"""Running and resuming, from a user's options."""

import contextlib
import itertools
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias, Unpack

import attrs

from ...kernel.errors import SettingError, TapeError
from ...kernel.state import State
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
from ..problems.resolve import TOLD, LoadedTask, TaskLike, load_task
from .held_out import held_out_report
from .options import Options
from .plan import make_plan
from .resolving import check_names, resolve_seed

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
    loader = loader_of(task, options)
    return drive(lambda: open_run(loader, out, resume, overwrite, record, options), options)


def resume(tape: StrPath, *, task: TaskLike | None = None, **options: Unpack[Options]) -> Result:
    """Go on with a run. Budgets count the whole run, and changed settings become events."""
    loader = loader_of(task, options)
    Tape(tape, quiet=True)  # so that a wrong path is refused, not created

    def open_live() -> tuple[LiveRun, LoadedTask]:
        writer = Writer(Path(tape), exist_ok=True)
        with closed_on_error(writer):
            return _resume(writer, Tape(writer.path, quiet=True), loader, options)

    return drive(open_live, options)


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
        writer = new_writer(out, overwrite, plan) if record else None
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


def loader_of(task: TaskLike | None, options: Options) -> Loader:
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
    plan = with_objective(plan, tape, objective_changed(tape, loaded, options))
    hashes = {code.name: code.sha256 for code in last.plugins}
    for code in plan.start.plugins:
        if hashes.get(code.name, code.sha256) != code.sha256:
            _log.warning("%s goes on with another %r than it had", tape.path, code.name)
    return lifecycle.resume(writer, tape, state, plan), loaded


def with_objective(plan: Plan, tape: Tape, changed: str | None) -> Plan:
    if changed:
        _log.warning("the run on %s is judged anew, as %s", tape.path, changed)
    return plan._replace(is_new_objective=bool(changed))


def new_writer(out: StrPath | None, overwrite: bool, plan: Plan) -> Writer:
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


def drive(open_live: Callable[[], tuple[LiveRun, LoadedTask]], options: Options) -> Result:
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
