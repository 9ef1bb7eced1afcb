"""Measuring in turns, and printing a figure beside its target and its limit."""

import contextlib
import cProfile
import os
import pstats
import statistics
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 5
#: The work that no change to the Python around it could save, by its names in a profile.
ESSENTIAL = {
    "compiled": ("jit.py:__call__",),
    "checksums": (
        "~:<method 'update' of '_hashlib.HASH' objects>",
        "~:<built-in method zlib.crc32>",
    ),
    "file": tuple(f"~:<built-in method posix.{name}>" for name in ("pwritev", "pread", "fsync")),
}


def timed(work, *arguments, **options):
    started = time.perf_counter()
    answer = work(*arguments, **options)
    return answer, time.perf_counter() - started


def in_turns(contestants, rounds=ROUNDS, average=statistics.median):
    """The average of each figure that each contestant returns, over the seeds after a warm-up."""
    figures = {name: [] for name in contestants}
    for seed in range(rounds + 1):
        for name, contestant in contestants.items():
            figures[name].append(contestant(seed))
    return {name: list(map(average, zip(*rows[1:], strict=True))) for name, rows in figures.items()}


def shares(work, kinds=ESSENTIAL, rest="Python"):
    """Where the time of `work()` goes. A profiler slows only Python, so that is what is left."""
    seconds = min(timed(work)[1] for _ in range(3))
    profiles = []
    for _ in range(3):
        profile = cProfile.Profile()
        profile.runcall(work)
        stats = pstats.Stats(profile).stats.items()
        own = [(f"{Path(file).name}:{name}", times[3]) for (file, _, name), times in stats]
        profiles.append({k: sum(t for name, t in own if name in v) for k, v in kinds.items()})
    found = {key: min(each[key] for each in profiles) / seconds for key in kinds}
    return found | {rest: max(0.0, 1 - sum(found.values()))}


def row(what, figure, target, limit, time_goes):
    """`time_goes` is words, or `shares`. Then the limit is the figure with no Python at all."""
    if isinstance(time_goes, dict):
        limit = limit or figure / (1 - time_goes["Python"])
        time_goes = ", ".join(f"{name} {share:.0%}" for name, share in time_goes.items())
    limit = "" if limit is None else f"{limit:,.3g}"
    print(f"| {what} | {figure:,.3g} | {target} | {limit} | {time_goes} |", flush=True)


@contextlib.contextmanager
def on_one_core():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def main(parts):
    """Run the parts named on the command line, or all, each with a path for its tape."""
    print("| Work | Measured | Target | Limit | Where the time goes |\n" + "| --- " * 5 + "|")
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder, "benchmark.tape"))
