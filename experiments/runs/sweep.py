"""Many seeds of one experiment, on all cores, with a tape each."""

import contextlib
import copy
import itertools
import json
import queue
import re
import tempfile
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any, Unpack

import attrs

from ...kernel.errors import SettingError, TapeError
from ...kernel.limits import SEED_MAX
from ...kernel.settings.checks import whole
from ...kernel.task import Facts
from ...replay.files.locks import taking_turns
from ...replay.format.notes import Start
from ...replay.read.tape import StrPath, Tape, UnstartedTapeError
from ...replay.sweeps.folder import (
    MANIFEST,
    Outcome,
    Sweep,
    experiment_of,
    finished_run,
    first_conflict,
    read_manifest,
    tape_of,
)
from ...replay.write.writer import Writer
from ..parallel.pools import Parcel, as_finished, cores, next_of, outside_executor, worker_count
from ..parallel.processes import Processes, WorkerDiedError
from ..problems.identity import objective_changed
from ..problems.resolve import LoadedTask, TaskLike, load_task
from ..problems.traits import check_arrival, left_as_found, without_state
from ..training.controller_file import Trained
from . import commands
from .options import OPTIONS, Options
from .plan import make_plan
from .plugins import plugin_items, plugin_settings
from .resolving import check_names

SEEDS_MAX = 100_000
_DEATHS_MAX = 3  # of the processes on one run
Job = Parcel[tuple[LoadedTask, Options]]
Outcomes = Generator[Outcome, None, None]


def sweep_task(
    task: TaskLike,
    *,
    seeds: str | Iterable[int],
    out: StrPath,
    on_run: Callable[[Outcome], object] | None = None,
    **options: Unpack[Options],
) -> Sweep:
    """Run each seed into the folder `out`. Called again, it finishes only what is missing."""
    check_names(options, OPTIONS.keys() - {"seed", "on_generation"})
    wanted, folder = parse_seeds(seeds), Path(out)
    loaded = load_task(task, options)
    plan = make_plan(loaded, options)
    # Each run gets all that was read here, so it needs no file, and sees no later edit to one.
    each: Options = {
        "settings": plan.algorithm.settings.as_if_default(),
        "plugin": plugin_items(options),
        "set": plugin_settings(plan.algorithm.settings)
        | {rate: plan.start.settings[rate] for rate in plan.start.given_rates},
        "start_from": plan.algorithm.founder,
        **attrs.asdict(plan.start.stops),  # type: ignore[typeddict-item]
    }
    if plan.algorithm.weights:
        each["controller"] = Trained(plan.algorithm.settings.controller, plan.algorithm.weights)
    count = worker_count(options) or cores()
    with outside_executor(options) as (executor, _):
        _check_objective(folder, loaded, options)
        loaded = without_state(loaded)
        _claim(folder, attrs.evolve(plan.start, task_options=loaded.options), wanted)
        manifest = read_manifest(folder)
        found = {seed: finished_run(folder, seed, manifest) for seed in wanted}
        missing = {seed: tape_of(folder, seed).absolute() for seed in wanted if found[seed] is None}
        job = Parcel((loaded, each))
        running = _run_away(job, missing, executor) if executor else _run_here(job, missing, count)
        outcomes = []
        with contextlib.closing(running):
            for outcome in itertools.chain(filter(None, found.values()), running):
                outcomes.append(outcome)
                if on_run:
                    on_run(outcome)
    return Sweep(folder, manifest, tuple(sorted(outcomes, key=lambda outcome: outcome.seed)))


def parse_seeds(seeds: str | Iterable[int]) -> list[int]:
    """From `0..99`, which includes both ends, from `1,5,10..12`, or from numbers."""
    if not isinstance(seeds, Iterable):
        raise SettingError(f'seeds are written as "0..99" or [1, 2, 3], not {seeds!r}')
    spans: list[Iterable[Any]] = []
    for part in seeds.split(",") if isinstance(seeds, str) else ():
        if not (found := re.fullmatch(r"\s*(\d{1,19})(?:\.\.(\d{1,19}))?\s*", part)):
            raise SettingError(f"seeds are written as 0..99 or 1,2,3, not {seeds!r}")
        spans.append(range(int(found[1]), int(found[2] or found[1]) + 1))
        if not spans[-1]:
            raise SettingError(f"the seeds {part} run backward")
    listed = list(itertools.islice(itertools.chain(*spans or [seeds]), SEEDS_MAX + 1))
    if not 0 < len(listed) <= SEEDS_MAX:
        raise SettingError(f"a sweep takes from 1 to {SEEDS_MAX:,} seeds")
    return sorted({whole(0, SEED_MAX)("a seed", seed) for seed in listed})


def _check_objective(folder: Path, loaded: LoadedTask, options: Options) -> None:
    """Against a tape, as no manifest shows all that a task depends on, such as a file it reads."""
    for path in sorted(folder.glob("seed-*.tape")) if (folder / MANIFEST).exists() else ():
        with contextlib.suppress(UnstartedTapeError):
            tape = Tape(path, quiet=True)
            facts = tape.start.facts, loaded.task.facts
            if tape.start.task.sha256 != loaded.code.sha256 or not _is_alike(*facts):
                return  # the manifest refuses that
            if reason := objective_changed(tape, loaded, options):
                raise SettingError(
                    f"{folder} was made with another objective: {reason}; choose another folder"
                )
            if tape.generations:
                return


def _is_alike(a: Facts, b: Facts) -> bool:
    return (a.name, a.inputs, a.outputs) == (b.name, b.inputs, b.outputs)


def _claim(folder: Path, start: Start, seeds: list[int]) -> None:
    """Write down what the folder is for, unless it is for something else."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with taking_turns(folder / MANIFEST):  # the jobs of an array may share one folder
            draft = folder / f"{MANIFEST}.new"
            draft.write_text(json.dumps(_merged_manifest(folder, start, seeds), indent=1))
            draft.replace(folder / MANIFEST)
    except OSError as error:
        raise TapeError(f"cannot write in {folder}: {error.strerror}") from None


def _merged_manifest(folder: Path, start: Start, seeds: list[int]) -> dict[str, Any]:
    experiment = experiment_of(start)
    if (folder / MANIFEST).exists():
        manifest = read_manifest(folder)
        seeds = sorted({*seeds, *manifest["seeds"]})
        if conflict := first_conflict(manifest, experiment):
            raise SettingError(
                f"{folder} was made with other settings or code: {conflict} here; "
                "choose another folder"
            )
    elif any(folder.glob("*.tape")):
        raise SettingError(f"{folder} has tapes that no sweep made; choose another folder")
    return experiment | {"seeds": seeds}


def _outcome(loaded: LoadedTask, options: Options, seed: int, path: Path) -> Outcome:
    result = commands.run(loaded, out=path, resume=True, **options | {"seed": seed})
    return Outcome.of(result, options.get("evaluations"))


def _run_one(job: Job, seed: int, path: Path, is_fresh: bool = True) -> Outcome:
    """Each seed finds the task as the sweep did, whichever seeds this process had before."""
    loaded, options = job.content
    if job.has_travelled:
        check_arrival(loaded, is_fresh)
    with left_as_found(loaded, but_logs=True):
        return _outcome(loaded, options, seed, path)


def _run_here(job: Job, paths: dict[int, Path], count: int) -> Outcomes:
    count = min(count, len(paths))
    if count <= 1:
        yield from (_run_one(job, seed, path) for seed, path in paths.items())
        return
    job.check()
    with Processes(count) as pool:
        pending = {pool.submit(_run_one, job, *run): (run, 1) for run in paths.items()}
        finished = queue.SimpleQueue[Future[Outcome]]()
        for future in pending:
            future.add_done_callback(finished.put)
        while pending:
            run, tries = pending.pop(future := next_of(finished))
            if not isinstance(death := future.exception(), WorkerDiedError):
                yield future.result()
            elif tries < _DEATHS_MAX:  # resumed, the run gets past the genome
                pending[future := pool.submit(_run_one, job, *run)] = run, tries + 1
                future.add_done_callback(finished.put)
            else:
                raise SettingError(f"the process on seed {run[0]} {death}, {tries} times over")


def _run_on_a_copy(job: Job, seed: int, begun: bytes) -> tuple[Outcome, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.tape")
        path.write_bytes(begun)
        if job.has_travelled:
            return _run_one(job, seed, path, is_fresh=False), path.read_bytes()
        loaded, options = job.content  # on threads, other seeds are at work on it meanwhile
        with contextlib.suppress(TypeError, copy.Error):  # it holds a lock, and is to be shared
            loaded = loaded._replace(task=copy.deepcopy(loaded.task))
        return _outcome(loaded, options, seed, path), path.read_bytes()


def _run_away(job: Job, paths: dict[int, Path], executor: Executor) -> Outcomes:
    """Other machines may share no disk with this one, so each finished tape is sent back."""
    futures = {
        executor.submit(_run_on_a_copy, job, seed, path.read_bytes() if path.exists() else b"")
        for seed, path in paths.items()
    }
    try:
        for future in as_finished(futures):
            futures.remove(future)  # and with it the tape's bytes
            outcome, tape = future.result()
            with contextlib.closing(Writer(paths[outcome.seed], exist_ok=True)) as writer:
                writer.truncate(writer.write(0, [tape]))
            yield outcome
    finally:
        for future in futures:
            future.cancel()
