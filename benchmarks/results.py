"""Evaluations per success beside the NEAT paper's, on seeds that no search used.

    uv run python benchmarks/results.py [FOLDER]

Failures count, at their cap. The tapes go to FOLDER, by default runs/results, and the command
goes on from what it finds there.
"""

import statistics
import sys
from pathlib import Path

import evotape

FIRST_SEED = 1000
# Each task's seeds, its cap on evaluations, and the paper's mean.
PAPER = {
    "xor": (100, 100_000, "4,755"),
    "double-pole": (100, 100_000, "3,600"),
    "double-pole-no-velocity": (20, 500_000, "33,184"),
}
CHECKS = [
    "single-pole",
    "parity-3",
    "parity-4",
    "parity-5",
    "multiplexer-6",
    "multiplexer-11",
    "t-maze",
]
CHECK_SEEDS, CHECK_CAP = 20, 200_000
RANDOM_START = {"start.random_hidden": 10}
# Each one's settings, and the paper's mean over its successes and its share of failures.
ABLATIONS = {
    "none": ({}, "3,600", "0%"),
    "no growth": ({"constraints.fixed_topology": True, "start.hidden": [10]}, "30,239", "80%"),
    "no species, random start": (RANDOM_START | {"species.limit": 1}, "25,600", "25%"),
    "random start": (RANDOM_START, "23,033", "5%"),
    "no mating": ({"breeding.crossover_rate": 0}, "5,557", "0%"),
}


def sweep(task, seeds, cap, preset, ablation="none"):
    out = FOLDER / "-".join([task, preset, *ablation.replace(",", "").split()])
    changes, span = ABLATIONS[ablation][0], range(FIRST_SEED, FIRST_SEED + seeds)
    return evotape.sweep(task, seeds=span, evaluations=cap, preset=preset, set=changes, out=out)


def cell(found):
    solved = f"{found.successes}/{len(found.runs)}"
    if not found.successes:
        return f"none; {solved}"
    return "{:,.0f} ({:,.0f} to {:,.0f}); {}".format(
        found.evaluations_per_success, *found.interval, solved
    )


def table(heading, rows):
    for row in (heading, ["---"] * len(heading)):
        print(f"| {' | '.join(row)} |")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def against_the_paper():
    for task, (seeds, cap, paper) in PAPER.items():
        yield (
            task,
            paper,
            *(cell(sweep(task, seeds, cap, preset)) for preset in ("neat2002", "default")),
        )


def checks():
    for task in CHECKS:
        yield (
            task,
            *(
                cell(sweep(task, CHECK_SEEDS, CHECK_CAP, preset))
                for preset in ("neat2002", "default")
            ),
        )


def ablations():
    for name, (_, paper_mean, paper_failures) in ABLATIONS.items():
        found = sweep("double-pole", 100, 100_000, "neat2002", name)
        mean = statistics.mean(run.spent for run in found.runs if run.solved)
        failures = 1 - found.successes / len(found.runs)
        yield name, paper_mean, paper_failures, f"{mean:,.0f}", f"{failures:.0%}", cell(found)


if __name__ == "__main__":
    FOLDER = Path(sys.argv[1] if len(sys.argv) > 1 else "runs/results")
    table(["Task", "Paper", "`neat2002`", "Defaults"], against_the_paper())
    table(["Task", "`neat2002`", "Defaults"], checks())
    heading = [
        "Ablation",
        "Paper: mean",
        "Paper: failed",
        "Ours: mean",
        "Ours: failed",
        "Ours: per success",
    ]
    table(heading, ablations())
