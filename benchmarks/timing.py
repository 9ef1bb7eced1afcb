"""Measuring in turns, and printing figures."""

import contextlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 5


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


def row(what, figure):
    print(f"| {what} | {figure:,.3g} |", flush=True)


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
    print("| Work | Measured |\n| --- | --- |")
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder, "benchmark.tape"))
