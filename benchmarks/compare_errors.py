"""How often `compare` calls a setting worse than itself, and how often it catches a worse one.

    uv run python benchmarks/compare_errors.py [FOLDER]

Each trial compares two sweeps of XOR on seeds that no other trial of its row shares.
"""

import sys
from pathlib import Path

import attrs

import evotape
from evotape.analysis.compare import compare_sweeps

RUNS, TRIALS = 30, 100
CANDIDATES = {
    "itself": {},
    "half the neuron rate": {"add_neuron_rate": evotape.Settings().add_neuron_rate / 2},
    "no weight mutation": {"mutation_rate": 0},
    "no new neurons": {"add_neuron_rate": 0},
}


def trials(nth, changes, count):
    seeds = range(nth * RUNS * TRIALS, nth * RUNS * TRIALS + count * RUNS)
    options = {"preset": "classic", "evaluations": 2500, "set": changes}
    found = evotape.sweep("xor", seeds=seeds, out=FOLDER / str(nth), **options)
    return [
        attrs.evolve(found, runs=found.runs[at : at + RUNS]) for at in range(0, len(seeds), RUNS)
    ]


if __name__ == "__main__":
    FOLDER = Path(sys.argv[1] if len(sys.argv) > 1 else "runs/compare_errors")
    baselines = trials(0, {}, TRIALS)
    print(
        "| B | Trials | Called worse | Called better | Median cost, B / A |\n" + "| --- " * 5 + "|"
    )
    for nth, (name, changes) in enumerate(CANDIDATES.items(), 1):
        candidates = trials(nth, changes, TRIALS // 4 if changes else TRIALS)
        found = [compare_sweeps(a, b) for a, b in zip(baselines, candidates, strict=False)]
        worse, better = (
            sum(each.verdict == verdict for each in found) for verdict in ("worse", "better")
        )
        ratio = sorted(each.measures[1].effect for each in found)[len(found) // 2]
        print(f"| {name} | {len(found)} | {worse} | {better} | {ratio:.2f} |", flush=True)
