"""Gymnasium's control tasks at a budget of simulator steps, beside neat-python and pycma.

    uv run --all-extras --group benchmarks python benchmarks/control.py ENVIRONMENT METHOD [SEEDS]

The methods are at the end of this file, and include each file in examples/settings by its name.
Every step counts, those of champions' tests and repeats too. The result is the champion's mean
return on fresh episodes. Each run is a line of control.jsonl, and is not made twice.
"""

import contextlib
import functools
import json
import statistics
import sys
from pathlib import Path

import gymnasium
import numpy as np

import evotape
from evotape.experiments.problems.resolve import load_task
from evotape.replay.read.result import network_of

RESULTS = Path("control.jsonl")
FRESH_EPISODES = range(10**6, 10**6 + 20)
#: For each environment: its budget of steps, and the hidden neurons that pycma is handed.
ENVIRONMENTS = {
    "HalfCheetah-v5": (1_000_000, 0),
    "Swimmer-v5": (1_000_000, 0),
    "Hopper-v5": (3_000_000, 0),
    "Pendulum-v1": (1_000_000, 8),
    "LunarLander-v3": (500_000, 0),
    "BipedalWalker-v3": (1_000_000, 0),
}
SETTINGS = Path(__file__).parents[1] / "examples" / "settings"


class OutOfSteps(BaseException):
    """Unwinds a run, past any `except Exception` in it."""


@contextlib.contextmanager
def budget(steps):
    """Ends its block at the step that would pass the budget, in any environment."""
    step, left = gymnasium.wrappers.TimeLimit.step, iter(range(steps))

    def counted(environment, action):
        if next(left, None) is None:
            raise OutOfSteps
        return step(environment, action)

    gymnasium.wrappers.TimeLimit.step = counted
    try:
        with contextlib.suppress(OutOfSteps):
            yield
    finally:
        gymnasium.wrappers.TimeLimit.step = step


def episode(environment, policy, seed):
    observation, _ = environment.reset(seed=seed)
    total, is_over = 0.0, False
    while not is_over:
        observation, reward, ended, cut, _ = environment.step(policy(observation))
        total, is_over = total + float(reward), ended or cut
    return total


def ours(name, seed, **options):
    """The champion of the last generation that was finished within the budget."""
    states = [None]
    with budget(ENVIRONMENTS[name][0]):
        evotape.run(
            f"gym:{name}",
            seed=seed,
            generations=10**6,
            keep_going=True,
            record=False,
            on_generation=lambda state: states.__setitem__(0, state),
            **options,
        )
    state, facts = states[0], load_task(f"gym:{name}", {}).facts
    network = network_of(state.champion.genome_id, state.champion.genes, state, facts)
    return evotape.Policy(network), sum(state.champion.size)


def action_of(space, outputs):
    """From outputs between -1 and 1."""
    if isinstance(space, gymnasium.spaces.Discrete):
        return int(np.argmax(outputs))
    return space.low + (np.clip(outputs, -1, 1) + 1) / 2 * (space.high - space.low)


def sizes_of(environment):
    spaces = environment.observation_space, environment.action_space
    return map(gymnasium.spaces.flatdim, spaces)


def pycma(name, seed):
    """On a fixed network with standardised observations, one common episode for each candidate."""
    import cma

    environment, (steps, hidden) = gymnasium.make(name), ENVIRONMENTS[name]
    inputs, outputs = sizes_of(environment)
    shapes = [(inputs + 1, hidden), (hidden + 1, outputs)] if hidden else [(inputs + 1, outputs)]
    counts = [rows * columns for rows, columns in shapes]
    sums = np.array([np.full(inputs, 1e-3), np.zeros(inputs), np.full(inputs, 1e-3)])

    def policy_of(weights, seen):
        mean = sums[1] / sums[0]
        deviation = np.sqrt(np.maximum(sums[2] / sums[0] - mean**2, 1e-8))
        layers = list(map(np.reshape, np.split(weights, np.cumsum(counts)[:-1]), shapes))

        def policy(observation):
            seen.append(observation)
            values = (observation - mean) / deviation
            for layer in layers:
                values = np.tanh(values @ layer[:-1] + layer[-1])
            return action_of(environment.action_space, values)

        return policy

    options = {"seed": seed + 1, "verbose": -9}
    search = cma.CMAEvolutionStrategy(np.zeros(sum(counts)), 0.5 if hidden else 0.1, options)
    with budget(steps):
        for generation in range(10**6):
            tried, seen = search.ask(), []
            common = 1000 * seed + generation
            search.tell(tried, [-episode(environment, policy_of(w, seen), common) for w in tried])
            sums += [np.full(inputs, len(seen)), np.sum(seen, 0), np.square(seen).sum(0)]
    return policy_of(search.mean, []), sum(counts)


def neat_python(name, seed):
    """With the settings of its own XOR example, tanh neurons, and one common episode each."""
    import random

    import neat
    from peers import neat_config

    environment, best = gymnasium.make(name), []
    config = neat_config(
        *sizes_of(environment), 150, activation_default="tanh", activation_options="tanh"
    )

    def policy_of(genome):
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        return lambda seen: action_of(environment.action_space, network.activate(seen.tolist()))

    def evaluate(genomes, _):
        for _, genome in genomes:
            genome.fitness = episode(environment, policy_of(genome), 1000 * seed + len(best))
        leader = max((genome for _, genome in genomes), key=lambda genome: genome.fitness)
        best.append((policy_of(leader), sum(leader.size())))

    random.seed(seed)
    with budget(ENVIRONMENTS[name][0]):
        neat.Population(config).run(evaluate, 10**6)
    return best[-1]


METHODS = {
    "default": ours,
    "classic": functools.partial(ours, preset="classic"),
    **{p.stem: functools.partial(ours, config=p) for p in SETTINGS.glob("*.toml")},
    "pycma": pycma,
    "neat-python": neat_python,
}


def fresh_return(name, policy):
    with gymnasium.make(name) as environment:
        return statistics.mean(episode(environment, policy, seed) for seed in FRESH_EPISODES)


def main(name, method, seeds=5):
    runs = (
        [json.loads(line) for line in RESULTS.read_text().splitlines()] if RESULTS.exists() else []
    )
    runs = {run["seed"]: run for run in runs if (run["name"], run["method"]) == (name, method)}
    for seed in sorted(set(range(1, int(seeds) + 1)) - runs.keys()):
        policy, genes = METHODS[method](name, seed)
        runs[seed] = {"name": name, "method": method, "seed": seed, "genes": genes}
        runs[seed]["return"] = fresh_return(name, policy)
        with RESULTS.open("a") as file:
            print(json.dumps(runs[seed]), file=file)
    returns = sorted(round(run["return"]) for run in runs.values())
    genes = statistics.median(run["genes"] for run in runs.values())
    print(f"| {name} | {method} | {statistics.median(returns):,} | {returns} | {genes} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
