"""One program and one INI file, under neat-python and under evotape.

    uv run python benchmarks/same_program.py [evaluations] [speed]

The program is examples/neat_python_xor.py, with nothing changed but its import.
"""

import contextlib
import logging
import random
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from evotape.replay.sweeps.intervals import interval, resample

PROGRAM = Path(__file__).resolve().parents[1] / "examples" / "neat_python_xor.py"
IMPORTS = {"evotape": "from evotape import neat", "neat-python": "import neat"}
SEEDS, GENERATIONS = range(1000, 1100), 300


def run(library, seed, generations, **changes):
    """The evaluations made, in whole generations, whether it solved XOR, and the seconds."""
    program, count = {"__name__": "program", "__file__": str(PROGRAM)}, [0]
    exec(PROGRAM.read_text().replace(IMPORTS["evotape"], IMPORTS[library]), program)

    def counted(genomes, config):
        count[0] += len(genomes)
        program["eval_genomes"](genomes, config)

    logging.getLogger("evotape").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        random.seed(seed)
        config, started = program["configure"](), time.perf_counter()
        vars(config).update(changes)
        winner = program["neat"].Population(config).run(counted, generations)
        return count[0], winner.fitness >= 3.9, time.perf_counter() - started


def evaluations():
    for library in IMPORTS:
        with ProcessPoolExecutor() as pool:
            jobs = [pool.submit(run, library, seed, GENERATIONS) for seed in SEEDS]
        rows = np.array([job.result()[:2] for job in jobs], float)
        spent, solved = rows.sum(axis=0)
        low, high = interval(np.divide(*resample(rows).T))
        print(
            f"{library}: {spent / solved:,.0f} evaluations per success "
            f"({low:,.0f} to {high:,.0f}); {solved:.0f}/{len(rows)} solved"
        )


def speed():
    rates = {library: [] for library in IMPORTS}
    for seed in range(4):
        for library in IMPORTS:
            count, _, seconds = run(library, seed, 50, pop_size=1000, no_fitness_termination=True)
            rates[library].append(count / seconds)
    ours, theirs = (statistics.median(each[1:]) for each in rates.values())  # the first warms up
    print(f"population 1,000: {ours:,.0f} and {theirs:,.0f} evaluations/s; {ours / theirs:.1f}x")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("evaluations", "speed"):
        {"evaluations": evaluations, "speed": speed}[part]()
