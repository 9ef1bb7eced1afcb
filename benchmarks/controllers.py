"""Evaluations per success of each controller, on a set of task families that none was trained on.

    uv run --all-extras --group benchmarks python benchmarks/controllers.py SET [CONTENDER...]

Every contender gets the same tasks, seeds and caps. Results are kept in runs/controllers, and the
command goes on from what it finds there.
"""

import argparse
import hashlib
import json
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import final_set
import numpy as np
import validation_set
from results import FIRST_SEED, table

import evotape
from evotape.experiments.training.controller_file import Trained
from evotape.experiments.training.designs import untrained
from evotape.experiments.training.trials import attempt, steered
from evotape.kernel.decide.algorithm import Algorithm
from evotape.kernel.settings.presets import CLASSIC

BASELINES = Path(__file__).with_name("baselines")
SETS = {
    "validation": validation_set.VALIDATION,
    "validation-niches": validation_set.NICHES,
    "test": final_set.TEST,
    "test-niches": final_set.NICHES,
}
CONTENDERS = ["fixed", "classic", "rule", "liquid", "conglomerate"]
#: Times fewer runs, for the families that are slow.
FEWER_RUNS = {"mountain_car": 8, "cart_pole": 4, "acrobot": 5, "friedman": 2}
RESAMPLES = 2000


def weights_of(name):
    """None for `classic`, which is the search without a controller."""
    if name in ("classic", "rule"):
        return untrained("liquid") if name == "rule" else None
    path = BASELINES / f"{name}.json"
    return Trained.load(str(path) if path.exists() else name).weights


def run(weights, family, seed):
    trial = family(np.random.default_rng(seed))
    classic = Algorithm(evotape.Settings().changed(CLASSIC), trial.task.facts)
    made = attempt(trial, steered(trial, weights) if weights else classic, seed)
    return made.spent, made.solved, made.genes


def results(pool, folder, name, family, runs):
    """A row for each run: the evaluations spent, whether it solved, and the champion's genes."""
    weights = weights_of(name)
    stamp = hashlib.sha256(repr(weights).encode()).hexdigest()[:16]
    path = folder / f"{family.__name__}-{stamp}.json"
    rows = json.loads(path.read_text()) if path.exists() else []
    runs //= FEWER_RUNS.get(family.__name__, 1)
    seeds = range(FIRST_SEED + len(rows), FIRST_SEED + runs)
    rows += pool.map(run, [weights] * len(seeds), [family] * len(seeds), seeds)
    path.write_text(json.dumps(rows))
    return np.array(rows[:runs], float)


def cost(rows):
    """All evaluations over the successes, of which none counts as half of one.

    `rows` may be many samples.
    """
    return rows[..., 0].sum(axis=-1) / np.maximum(rows[..., 1].sum(axis=-1), 0.5)


def size(rows):
    return np.exp(np.log(rows[..., 2]).mean(axis=-1))


def solvers_sizes(ours, theirs):
    """For each family, the runs on the tasks and seeds that both solved, if there are any."""
    both = [(a[:, 1] * b[:, 1] > 0, a, b) for a, b in zip(ours, theirs, strict=True)]
    return zip(*((a[kept], b[kept]) for kept, a, b in both if kept.any()), strict=True)


def ratio(measure, ours, theirs):
    """The geometric mean over families of ours to theirs, with a paired bootstrap interval."""
    random, estimate, resampled = np.random.default_rng(0), [], []
    for a, b in zip(ours, theirs, strict=True):
        draws = random.integers(len(a), size=(RESAMPLES, len(a)))
        estimate.append(np.log(measure(a) / measure(b)))
        resampled.append(np.log(measure(a[draws]) / measure(b[draws])))
    low, high = np.quantile(np.mean(resampled, axis=0), [0.025, 0.975], method="inverted_cdf")
    return "{:.2f} ({:.2f} to {:.2f})".format(*np.exp([np.mean(estimate), low, high]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("contenders", nargs="*", help="the first is the one to compare with")
    parser.add_argument("--runs", type=int, default=40, help="of each family")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--folder", type=Path, default=Path("runs/controllers"))
    arguments = parser.parse_args()
    families, names = SETS[arguments.set], arguments.contenders or CONTENDERS
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(arguments.workers) as pool:
        found = {
            name: [results(pool, arguments.folder, name, f, arguments.runs) for f in families]
            for name in names
        }
    base, summary = found[names[0]], []
    for name in names[1:]:
        gains = [cost(theirs) / cost(ours) for ours, theirs in zip(found[name], base, strict=True)]
        worst = f"{min(gains):.2f} on {families[np.argmin(gains)].__name__}"
        sizes = ratio(size, *solvers_sizes(found[name], base))
        summary.append([name, ratio(cost, base, found[name]), worst, sizes])
    table(["", f"Times fewer evaluations than {names[0]}", "Worst family", "Size"], summary)
    cells = [
        [
            family.__name__,
            *(f"{cost(rows[at]):,.0f} ({rows[at][:, 1].mean():.0%})" for rows in found.values()),
        ]
        for at, family in enumerate(families)
    ]
    table(["", *names], cells)


if __name__ == "__main__":
    main()
