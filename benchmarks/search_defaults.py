"""Search for one set of default settings with CMA-ES, on seeds below 1000.

    uv run --extra train python benchmarks/search_defaults.py

It starts near the present defaults, and prints the centre of the search as TOML.
Run again, it goes on from its checkpoint.
"""

import argparse
import json
import math
import pickle
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cma
import numpy as np

from evotape.experiments.problems.scoring import scores_of
from evotape.experiments.tasks import BUILT_IN
from evotape.kernel.decide.algorithm import Algorithm
from evotape.kernel.decide.generation import Generation
from evotape.kernel.decide.given import given_events
from evotape.kernel.settings.schema import Settings
from evotape.kernel.state import State

# For each task: runs per candidate, the cap on evaluations, and its weight in the objective.
TASKS = {
    "xor": (4, 8_000, 0.25),
    "double-pole": (1, 6_000, 0.2),
    "double-pole-no-velocity": (4, 15_000, 0.8),
    "multiplexer-6": (3, 30_000, 1.2),
    "decoys": (1, 20_000, 0.25),
}
# A trivial and a perfect score, for tasks that often fail, so that a near miss costs less.
SCALES = {"double-pole-no-velocity": (0, 200), "multiplexer-6": (52, 64), "decoys": (416, 512)}
SIZE_WEIGHT = 0.4  # of the logarithm of the genes per genome

# The lowest and highest value of each setting. A range of more than 8 to 1 is searched in ratios.
RANGES = {
    "population": (100, 200),
    "mutation_rate": (0.3, 1.0),
    "mutation_strength": (0.2, 8.0),
    "selection_ratio": (0.05, 0.6),
    "topology_mutation_rate": (0.1, 1.0),
    "add_neuron_rate": (0.05, 1.0),
    "add_connection_rate": (0.05, 1.0),
    "remove_connection_rate": (0.03, 0.5),
    "complexity_penalty": (0.0003, 0.008),
    "weights.share": (0.1, 0.8),
    "weights.replace_rate": (0.005, 0.3),
    "weights.spread": (0.0, 7.0),
    "weights.fresh_range": (0.3, 3.0),
    "weights.replace_range": (0.3, 4.0),
    "weights.blend_rate": (0.0, 1.0),
    "weights.difference_rate": (0.0, 0.9),
    "weights.difference_scale": (0.06, 0.6),
    "topology.change_neuron_rate": (0.01, 0.3),
    "topology.neuron_bias": (False, True),
    "breeding.crossover_rate": (0.1, 0.9),
    "breeding.interspecies_rate": (0.001, 0.2),
    "breeding.disabled_rate": (0.3, 1.0),
    "breeding.rank_power": (1, 12),
    "species.weight": (0.1, 4.0),
    "species.threshold": (1.0, 6.0),
    "species.target": (4, 20),
    "species.threshold_step": (0.03, 0.5),
    "species.patience": (5, 80),
    "constraints.operators.add_outlink": (0.05, 2.0),
    "constraints.operators.add_bias": (0.2, 4.0),
    "constraints.operators.enable_connection": (0.05, 1.0),
}
ACTIVATIONS = ("steep_sigmoid", "tanh", "gaussian", "sin", "relu")  # each listed 0 to 4 times


def in_ratios(low, high):
    return low > 0 and high > 8 * low


def decode(point):
    """The changes to the settings at a point of the unit cube."""
    changes = {}
    for (key, (low, high)), at in zip(RANGES.items(), point, strict=False):
        value = low * (high / low) ** at if in_ratios(low, high) else low + (high - low) * at
        changes[key] = float(f"{value:.2g}") if type(low) is float else type(low)(round(value))
    counts = (round(4 * at) for at in point[len(RANGES) :])
    listed = [name for name, count in zip(ACTIVATIONS, counts, strict=True) for _ in range(count)]
    return changes | {"constraints.hidden_activations": listed or ["tanh"]}


def encode(settings):
    flat, point = settings.flat(), []
    for key, (low, high) in RANGES.items():
        scale = math.log if in_ratios(low, high) else float
        point.append((scale(flat[key]) - scale(low)) / (scale(high) - scale(low)))
    listed = settings.constraints.hidden_activations
    return np.clip([*point, *(listed.count(name) / 4 for name in ACTIVATIONS)], 0.1, 0.9)


def attempt(name, changes, seed, cap):
    """What a run cost, and the genes per genome at its end. A failure costs more than the cap."""
    task = BUILT_IN[name]()
    algorithm, state = Algorithm(Settings().changed(changes), task.facts), State()

    def judge(request):
        return scores_of(task, request.networks(), request.is_test, request.seed)

    while state.progress.solver_id is None and state.progress.evaluations < cap:
        state = Generation(state, algorithm).finish(judge, given_events(state, algorithm, seed, {}))
    genes = state.population.genes
    size = (len(genes.nodes) + len(genes.connections)) / len(state.population)
    shortfall = 1 / 3
    if name in SCALES:
        trivial, perfect = SCALES[name]
        shortfall = (perfect - state.champion.score) / (perfect - trivial)
    return state.progress.evaluations_to_solve or cap * (1 + 3 * shortfall), size


def objective(point, round_number):
    total, costs = 0.0, []
    for name, (runs, cap, weight) in TASKS.items():
        seeds = ((round_number * runs + run) % 1000 for run in range(runs))
        cost, size = np.mean([attempt(name, decode(point), seed, cap) for seed in seeds], axis=0)
        total += weight * math.log(cost) + SIZE_WEIGHT / len(TASKS) * math.log(size)
        costs.append(cost)
    return total, costs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--checkpoint", type=Path, default=Path("runs/search_defaults.pickle"))
    arguments = parser.parse_args()
    if arguments.checkpoint.exists():
        search = pickle.loads(arguments.checkpoint.read_bytes())
    else:
        options = {"bounds": [0, 1], "popsize": 20, "seed": 1, "CMA_diagonal": True, "verbose": -9}
        search = cma.CMAEvolutionStrategy(encode(Settings()), 0.13, options)
    arguments.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        while search.countiter < arguments.rounds:
            points = search.ask()
            totals, costs = zip(
                *pool.map(objective, points, [search.countiter] * len(points)), strict=True
            )
            search.tell(points, list(totals))
            arguments.checkpoint.write_bytes(pickle.dumps(search))
            print(
                f"# round {search.countiter}: median costs",
                np.median(costs, axis=0).round(),
                flush=True,
            )
    for key, value in decode(search.result.xfavorite).items():
        print(f"{key} = {json.dumps(value)}")


if __name__ == "__main__":
    main()
