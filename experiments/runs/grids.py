"""Sweeps of a grid of settings, and of a function that drives an evolution of its own."""

import contextlib
import functools
import itertools
import math
import urllib.parse
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack, cast

import numpy as np

from ...kernel.errors import SettingError
from ...replay.read.tape import StrPath, Tape, UnstartedTapeError
from ...replay.sweeps.folder import Grid, Outcome, Sweep, tape_of
from ..parallel.pools import Parcel, executor_for
from ..parallel.processes import Processes
from ..problems.resolve import TaskLike, load_task
from .options import Options
from .plan import make_plan
from .resolving import set_option
from .sweep import parse_seeds, sweep_task

_COMBINATIONS_MAX = 1000


def sweep(
    task: TaskLike | None = None,
    *,
    seeds: str | Iterable[int],
    out: StrPath,
    grid: Mapping[str, Sequence[Any]] | Sequence[str] | None = None,
    driver: Callable[..., object] | None = None,
    on_run: Callable[[Outcome], object] | None = None,
    **options: Unpack[Options],
) -> Sweep | Grid:
    """Run each seed into the folder `out`. Called again, it finishes only what is missing.

    A `grid` has values for some settings, and each combination gets a folder in `out`.
    With no task, `driver(seed=, out=, resume=True, **options)` may make each run itself.
    """
    if (task is None) == (driver is None):
        raise SettingError("a sweep needs a task, or else a driver")
    wanted = parse_seeds(seeds)

    def one(folder: Path, own: Options) -> Sweep:
        if driver:
            return _sweep_driver(driver, wanted, folder, on_run, own)
        return sweep_task(cast(TaskLike, task), seeds=wanted, out=folder, on_run=on_run, **own)

    if not grid:
        return one(Path(out), options)
    arms = {
        name: options | {"set": set_option(options) | values}
        for name, values in combinations(grid).items()
    }
    for key in next(iter(combinations(grid).values())):
        if options.get(key) is not None:
            raise SettingError(f"{key} is an axis of the grid, so it cannot be given beside it")
    if task is not None:  # a wrong value must not wait for its turn
        loaded = load_task(task, options)
        for own in arms.values():
            make_plan(loaded, own)
    return Grid(Path(out), tuple(one(Path(out, name), own) for name, own in arms.items()))


def combinations(grid: Mapping[str, Sequence[Any]] | Sequence[str]) -> dict[str, dict[str, Any]]:
    """By the name of each one's folder. On the command line, an axis is KEY=VALUE,VALUE."""
    given = grid if isinstance(grid, Mapping) else set_option({"set": grid})
    axes = {
        key: list(each) if isinstance(each, list | tuple | range | np.ndarray) else [each]
        for key, each in given.items()
    }
    if not 0 < math.prod(map(len, axes.values())) <= _COMBINATIONS_MAX:
        raise SettingError(f"a grid has from 1 to {_COMBINATIONS_MAX:,} combinations")
    found = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
    return {
        urllib.parse.quote(",".join(f"{k}={v}" for k, v in each.items()), "=,"): each
        for each in found
    }


def _sweep_driver(
    driver: Callable[..., object],
    seeds: list[int],
    folder: Path,
    on_run: Callable[[Outcome], object] | None,
    options: Options,
) -> Sweep:
    own = {
        key: value
        for key, value in options.items()
        if key not in ("workers", "executor", "scheduler")
    }
    job = Parcel(functools.partial(driver, **own))
    paths = {seed: tape_of(folder, seed).absolute() for seed in seeds}
    with executor_for(options, len(seeds)) as executor:
        if isinstance(executor, Processes):
            job.check()
        for outcome in (executor.map if executor else map)(
            _drive, [job] * len(paths), paths, paths.values()
        ):
            if on_run:
                on_run(outcome)
    return Sweep.of_tapes(folder, [tape_of(folder, seed) for seed in seeds])


def _drive(job: Parcel[Callable[..., object]], seed: int, path: Path) -> Outcome:
    if not _is_finished(path):
        job.content(seed=seed, out=path, resume=True)
    if not _is_finished(path):
        raise SettingError(
            f"the driver left no finished run at {path}; give its "
            "arguments to an Evolution, and close that"
        )
    tape = Tape(path, quiet=True)
    return Outcome.of(tape.result(), tape.start.stops.evaluations)


def _is_finished(path: Path) -> bool:
    with contextlib.suppress(UnstartedTapeError):
        return path.exists() and Tape(path, quiet=True).stop is not None
    return False
