"""One Python fitness function under evotape and under its peers, on one core, with the tape on.

    uv run --all-extras --group benchmarks python benchmarks/same_function.py [PART]...

The parts are at the end of this file. The sides take turns, after a turn that warms them up.
"""

import functools
import statistics

import cma
import genoxide
import numpy as np
import peers
from timing import in_turns, main, on_one_core, row, timed

import evotape

GENERATIONS = 50
SEEDS = {1000: 6, 150: 20, 25: 40}  # for each population
XOR_GOAL, CAP = 15.0, 100_000
FIRST_SEED = 1000


def ours(task, tape, seed, **options):
    """The result, and the seconds."""
    tape.unlink(missing_ok=True)  # which is no part of the run
    return timed(evotape.run, task, seed=FIRST_SEED + seed, out=tape, **options)


def genoxide_on_xor(seed, sizes, **stops):
    def fitness(network):
        return peers.xor_fitness(network.feed_forward())

    return timed(
        genoxide.Neat(2, 1, sharing="raw", seed=FIRST_SEED + seed, **sizes).run, fitness, **stops
    )


@on_one_core()
def throughput(tape):
    for population, seeds in SEEDS.items():
        sizes = {"population": population, "generations": GENERATIONS, "keep_going": True}

        def own(seed, task, sizes=sizes, **options):
            return ours(task, tape, seed, **sizes, **options)[1:]

        def theirs(seed, population=population):
            # With these rates its genomes grow about as large as ours.
            sizes = {"population_size": population, "structural_mutation": (0.02, 0.03)}
            return genoxide_on_xor(seed, sizes, generations=GENERATIONS - 1)[1:]

        function = functools.partial(own, task=peers.xor_fitness, inputs=2, outputs=1)
        sides = {
            "genoxide": theirs,
            "The same function": function,
            "The same, with --preset classic": functools.partial(function, preset="classic"),
            "Built-in XOR": functools.partial(own, task="xor"),
        }
        found = in_turns(sides, seeds, statistics.fmean)
        rates = {name: population * GENERATIONS / seconds for name, (seconds,) in found.items()}
        peer = rates.pop("genoxide")
        for name, rate in rates.items():
            row(
                f"{name} at {population:,}, times genoxide ({rate:,.0f} and {peer:,.0f}/s)",
                rate / peer,
            )


def time_to_solve(what, peer, sides, seeds):
    """Each side gives its seconds, its evaluations, and whether it solved the problem."""
    words, costs = [], []
    for seconds, spent, solved in in_turns(sides, seeds, sum).values():
        costs.append(seconds / solved)
        words.append(
            f"{1000 * costs[-1]:,.0f} ms, {spent / solved:,.0f} evaluations, {solved}/{seeds}"
        )
    row(
        f"Time to solve {what}, {peer}'s over ours ({' against '.join(words)})", costs[0] / costs[1]
    )


def outcome(result, seconds):
    return seconds, result.evaluations, result.solved


@on_one_core()
def solve_xor(tape):
    def theirs(seed):
        result, seconds = genoxide_on_xor(seed, {}, target=XOR_GOAL, evaluations=CAP)
        return seconds, result.evaluations, result.best_fitness >= XOR_GOAL

    def own(seed):
        return outcome(*ours(peers.xor_fitness, tape, seed, inputs=2, outputs=1, goal=XOR_GOAL))

    time_to_solve("XOR", "genoxide", {"genoxide": theirs, "evotape": own}, 50)


class LinearMap:
    """Scores answers by the variance that they explain.

    The score without its noise must pass 0.95.
    """

    def __init__(self, seed, rows, inputs, outputs, noise):
        self.random, self.noise = np.random.default_rng(FIRST_SEED + seed), noise
        self.rows = self.random.normal(size=(rows, inputs))
        self.targets = self.rows @ self.random.normal(size=(inputs, outputs)) / inputs**0.5

    def score(self, answers):
        clean = 1 - np.square(answers - self.targets).mean() / self.targets.var()
        return {"fitness": clean + self.noise * self.random.normal(), "solved": clean >= 0.95}


def pycma_on(problem, seed):
    """It is handed the linear network, and the options that suit each problem."""
    rows, spent = np.column_stack([problem.rows, np.ones(len(problem.rows))]), 0
    options = {"popsize": 50} if problem.noise else {"CMA_diagonal": True}
    start = np.zeros(rows.shape[1] * problem.targets.shape[1])
    search = cma.CMAEvolutionStrategy(start, 0.5, {"seed": seed + 1, "verbose": -9, **options})
    while spent < CAP:
        tried = search.ask()
        scores = [problem.score(rows @ each.reshape(rows.shape[1], -1)) for each in tried]
        spent += len(tried)
        if any(each["solved"] for each in scores):
            return spent, True
        search.tell(tried, [-each["fitness"] for each in scores])
    return spent, False


@on_one_core()
def solve_maps(tape):
    for name, sizes in {"wide": (96, 24, 4, 0.0), "noisy": (60, 10, 2, 0.3)}.items():

        def theirs(seed, sizes=sizes):
            found, seconds = timed(pycma_on, LinearMap(seed, *sizes), seed)
            return seconds, *found

        def own(seed, sizes=sizes):
            problem, ports = LinearMap(seed, *sizes), {"inputs": sizes[1], "outputs": sizes[2]}

            def fitness(network):
                return problem.score(network.activate(problem.rows))

            return outcome(*ours(fitness, tape, seed, linear_outputs=True, **ports))

        time_to_solve(f"the {name} map", "pycma", {"pycma": theirs, "evotape": own}, 20)


if __name__ == "__main__":
    main({part.__name__: part for part in (throughput, solve_xor, solve_maps)})
