"""Many seeds of one experiment, on all cores, with a tape each."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, as_completed
from pathlib import Path
from typing import Any, Unpack

from ..kernel.errors import SettingError, TapeError
from ..kernel.limits import SEED_MAX
from ..kernel.setting_fields import whole
from ..replay.starting import Plan
from ..replay.sweep_folder import (
    MANIFEST,
    Outcome,
    Sweep,
    experiment_of,
    finished_run,
    first_conflict,
    read_manifest,
    tape_of,
)
from ..replay.tape import StrPath
from . import launch
from .loading import TaskLike, load_task
from .options import Options, check_names, count_option
from .workers import WORKERS_MAX, process_pool

SEEDS_MAX = 100_000


def sweep(
    task: TaskLike,
    *,
    seeds: str | Iterable[int],
    out: StrPath,
    on_run: Callable[[Outcome], object] | None = None,
    **options: Unpack[Options],
) -> Sweep:
    """Run each seed into the folder `out`. Called again, it finishes only what is missing."""
    check_names(options, Options.__annotations__.keys() - {"seed", "on_generation"})
    wanted, folder = parse_seeds(seeds), Path(out)
    count = count_option(options, "workers", WORKERS_MAX) or _cores()
    plan = launch.make_plan(load_task(task, options), options)
    _claim(folder, plan, wanted)

    # The workers get the resolved settings, so an edit to the config file cannot reach them.
    resolved: Any = dict.fromkeys(("preset", "config", "set", "workers", "executor"))
    each: Options = options | resolved | {"settings": plan.rules.settings}
    manifest = read_manifest(folder)
    found = {seed: finished_run(folder, seed, manifest) for seed in wanted}
    missing = [seed for seed in wanted if found[seed] is None]
    running = _run_all(task, missing, folder, each, count, options.get("executor"))
    outcomes = []
    with contextlib.closing(running):
        for outcome in itertools.chain(filter(None, found.values()), running):
            outcomes.append(outcome)
            if on_run:
                on_run(outcome)
    return Sweep(folder, manifest, tuple(sorted(outcomes, key=lambda outcome: outcome.seed)))


def parse_seeds(seeds: str | Iterable[int]) -> list[int]:
    """From `0..99`, which includes both ends, from `1,5,10..12`, or from numbers."""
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


def _cores() -> int:
    import loky

    return loky.cpu_count()  # type: ignore[no-any-return]


def _claim(folder: Path, plan: Plan, seeds: list[int]) -> None:
    """Write down what the folder is for, unless it is for something else."""
    experiment = experiment_of(plan.note(0))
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
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{MANIFEST}.{os.getpid()}"
        draft.write_text(json.dumps(experiment | {"seeds": seeds}, indent=1))
        draft.replace(folder / MANIFEST)
    except OSError as error:
        raise TapeError(f"cannot write in {folder}: {error.strerror}") from None


def _run_one(task: TaskLike, seed: int, folder: Path, options: Options) -> Outcome:
    options = options | {"seed": seed}
    return Outcome.of(launch.run(task, out=tape_of(folder, seed), resume=True, **options))


def _run_all(
    task: TaskLike,
    seeds: list[int],
    folder: Path,
    options: Options,
    count: int,
    executor: Executor | None,
) -> Generator[Outcome, None, None]:
    if executor is None and min(count, len(seeds)) <= 1:
        yield from (_run_one(task, seed, folder, options) for seed in seeds)
        return
    pool = executor or process_pool(min(count, len(seeds)))
    futures = [pool.submit(_run_one, task, seed, folder.absolute(), options) for seed in seeds]
    try:
        yield from (future.result() for future in as_completed(futures))
    finally:
        if executor is None:
            pool.shutdown(kill_workers=True)  # type: ignore[call-arg]
        else:
            for future in futures:
                future.cancel()
