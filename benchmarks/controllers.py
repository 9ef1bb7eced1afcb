"""Evaluations per success of each controller, on a set of task families that none was trained on.

    uv run --all-extras --group benchmarks python benchmarks/controllers.py validation|test|species

Every contender gets the same tasks, seeds and caps. Results are kept in runs/controllers, and the
command goes on from what it finds there.
"""

import argparse
import hashlib
import inspect
import json
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from held_out import SETS
from results import FIRST_SEED, table

import evotape
from evotape.experiments.training.controller_file import Trained
from evotape.experiments.training.designs import FIRST_RATES, Space, started_from, untrained
from evotape.experiments.training.trials import attempt
from evotape.kernel.codes import RATES
from evotape.kernel.decide.algorithm import Algorithm
from evotape.kernel.decide.control.learned import bounded
from evotape.kernel.numeric.source_hash import sources_hash

BASELINES = Path(__file__).with_name("baselines")
FEWER_RUNS = {"mountain_car": 16, "cart_pole": 4}  # times fewer, as Gymnasium is slow
RESAMPLES = 2000


def trained(name):
    path = BASELINES / f"{name}.json"
    return Trained.load(str(path) if path.exists() else name).weights


@evotape.controller
def random_variation(view):
    """Each generation, every rate is drawn anew around the best fixed one."""
    random = evotape.Random(view.state.seed, view.state.generation)
    for at, rate in enumerate(RATES):
        level = FIXED[f"population.output.{rate}"][0] + random.uniform(-1, 1)
        yield evotape.Action(rate, bounded(at, level))


def untrained_network(seed):
    """One of the candidates that the search for `liquid` could have begun with."""
    space = Space(started_from(untrained("liquid"), FIXED))
    return space.weights(np.random.default_rng(seed).standard_normal(space.size))


def silenced(weights, prefix):
    """Those outputs keep their bias, and no longer heed any neuron."""
    return {
        key: [row[0], *[0.0] * (len(row) - 1)] if key.startswith(prefix) else row
        for key, row in weights.items()
    }


def level_1_only(weights):
    quiet = silenced(weights, "population.output.")
    return {key: row for key, row in quiet.items() if ".output.favour_" not in key}


def equal_time_constants(weights):
    keys = ["population.time_constant", "species.time_constant"]
    mean = float(np.exp(np.mean([np.log(weights[key]).mean() for key in keys])).round(4))
    return {**weights, **{key: [mean] * len(weights[key]) for key in keys}}


FIXED = trained("fixed")
ABLATIONS = {
    "level 1 only": level_1_only,
    "level 2 only": lambda weights: silenced(weights, "species.output."),
    "equal time constants": equal_time_constants,
}
OF_LIQUID = [
    "first rates",
    "defaults",
    "random variation",
    "schedule",
    "rule",
    "untrained",
    "memoryless",
    "liquid",
]
CONTENDERS = {
    "validation": ["fixed", *OF_LIQUID, "conglomerate"],
    "test": ["fixed", *OF_LIQUID],
    "species": ["liquid", "fixed", "defaults", "conglomerate", *ABLATIONS],
}


def control_of(name, seed):
    """The settings, the plugins and the weights."""
    if name in ("defaults", "first rates"):
        return {} if name == "defaults" else FIRST_RATES, [], None
    if name == "random variation":
        return {"controller": "random_variation"}, [random_variation], None
    if name in ABLATIONS:
        weights = ABLATIONS[name](trained("conglomerate"))
    else:
        weights = untrained_network(seed) if name == "untrained" else trained(name)
    return {"controller": "trained"}, [], weights


def run(name, family, seed):
    trial = family(np.random.default_rng(seed))
    settings, plugins, weights = control_of(name, seed)
    algorithm = Algorithm(evotape.Settings(**settings), trial.task.facts, plugins, None, weights)
    made = attempt(trial, algorithm, seed)
    return made.spent, made.solved, made.genes


def results(pool, folder, name, family, runs):
    """A row for each run: the evaluations spent, whether it solved, and the champion's genes."""
    settings, _, weights = control_of(name, 0)
    code = sources_hash(), inspect.getsource(inspect.getmodule(family))
    decides = evotape.Settings(**settings).flat(), weights or FIXED, code
    stamp = hashlib.sha256(repr(decides).encode()).hexdigest()[:16]
    path = folder / f"{family.__name__}-{stamp}-{Path(name).stem}.json"
    rows = json.loads(path.read_text()) if path.exists() else []
    runs //= FEWER_RUNS.get(family.__name__, 1)
    seeds = range(FIRST_SEED + len(rows), FIRST_SEED + runs)
    rows += pool.map(run, [name] * len(seeds), [family] * len(seeds), seeds, chunksize=4)
    path.write_text(json.dumps(rows))
    return np.array(rows[:runs], float)


def cost(rows):
    """All evaluations, those of failures too, over the successes. `rows` may be many samples."""
    with np.errstate(divide="ignore"):
        return rows[..., 0].sum(axis=-1) / rows[..., 1].sum(axis=-1)


def size(rows):
    return np.exp(np.log(rows[..., 2]).mean(axis=-1))


def ratio(measure, ours, theirs):
    """The geometric mean over families of ours to theirs, with a paired bootstrap interval."""
    random, estimate, resampled = np.random.default_rng(0), [], []
    for a, b in zip(ours, theirs, strict=True):
        draws = random.integers(len(a), size=(RESAMPLES, len(a)))
        estimate.append(np.log(measure(a) / measure(b)))
        with np.errstate(invalid="ignore", divide="ignore"):
            resampled.append(np.log(measure(a[draws]) / measure(b[draws])))
    low, high = np.nanquantile(np.mean(resampled, axis=0), [0.025, 0.975], method="inverted_cdf")
    return "{:.2f} ({:.2f} to {:.2f})".format(*np.exp([np.mean(estimate), low, high]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("contenders", nargs="*", help="the first is the one to compare with")
    parser.add_argument("--runs", type=int, default=200, help="of each family")
    parser.add_argument("--folder", type=Path, default=Path("runs/controllers"))
    arguments = parser.parse_args()
    families, names = SETS[arguments.set], arguments.contenders or CONTENDERS[arguments.set]
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        found = {
            name: [results(pool, arguments.folder, name, f, arguments.runs) for f in families]
            for name in names
        }
    base = found[names[0]]
    summary = []
    for name in names[1:]:
        gains = [cost(theirs) / cost(ours) for ours, theirs in zip(found[name], base, strict=True)]
        worst = f"{min(gains):.2f} on {families[np.argmin(gains)].__name__}"
        summary.append(
            [name, ratio(cost, base, found[name]), worst, ratio(size, found[name], base)]
        )
    table(["", f"Times fewer evaluations than {names[0]}", "Worst family", "Size"], summary)
    cells = [
        [name, *(f"{cost(rows):,.0f} ({rows[:, 1].mean():.0%})" for rows in found[name])]
        for name in names
    ]
    table(["", *(family.__name__ for family in families)], cells)


if __name__ == "__main__":
    main()
