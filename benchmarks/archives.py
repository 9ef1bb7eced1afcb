"""The searches that keep an archive: on the mazes, beside pyribs, and with a large archive.

uv run --group benchmarks python benchmarks/archives.py [novelty|deception|maps|speed|large]...
"""

import functools
import statistics
import time

import numpy as np
from results import FIRST_SEED, cell
from timing import in_turns, main, on_one_core, row, timed

import evotape
from evotape.experiments.tasks import mazes
from evotape.kernel.fold.archive import Archive
from evotape.kernel.networks.network import Networks

MAZE, SIDES = mazes.hard(), (50, 50)
RUNS = {"seeds": range(FIRST_SEED, FIRST_SEED + 40), "evaluations": 250_000}


def novelty(tape):
    for task in ("maze-medium", "maze-hard"):
        found = evotape.sweep(task, search="novelty", out=tape.with_name(task), **RUNS)
        print(f"| {task} by novelty, evaluations per success | {cell(found)} |", flush=True)


def deception(tape):
    options = {"preset": "neat2002", "evaluations": RUNS["evaluations"], "record": False}
    solved = [evotape.run("maze-hard", seed=seed, **options).solved for seed in RUNS["seeds"]]
    row(f"Of {len(solved)} runs of maze-hard by fitness with neat2002, those solved", sum(solved))


class FixedNetwork:
    """Our simulator and our networks, for pyribs: all have one structure, and its weights."""

    def __init__(self, hidden, batch):
        start = {"start.hidden": [hidden] if hidden else [], "start.bias": True}
        options = {"preset": "classic", "population": batch, "record": False}
        with evotape.Evolution(inputs=10, outputs=2, set=start, **options) as evolution:
            self.networks = evolution.ask()
        programs = self.networks.programs
        self.links, self.size = len(programs.links) // batch, len(programs.steps) // batch
        self.size += self.links

    def __call__(self, solutions):
        programs = self.networks.programs
        links, steps = programs.links.copy(), programs.steps.copy()
        links["weight"] = solutions[:, : self.links].ravel()
        steps["bias"] = solutions[:, self.links :].ravel()
        programs = programs._replace(links=links, steps=steps).sealed()
        scores = MAZE.evaluate(Networks(programs, self.networks.genomes), 0)
        return scores.fitness, np.array(list(scores.measures.values()))


def theirs(emitter, hidden, evaluations, seed):
    from ribs import archives, emitters, schedulers

    network, ranges = FixedNetwork(hidden, 100), MAZE.facts.measure_ranges
    grid = functools.partial(archives.GridArchive, dims=SIDES, ranges=ranges, seed=seed)
    archive = result = grid(solution_dim=network.size)
    if emitter == "CMA-MAE":
        archive = grid(solution_dim=network.size, learning_rate=0.01, threshold_min=0.0)
    kind, options, count = {
        "Gaussian": (emitters.GaussianEmitter, {"sigma": 0.5}, 1),
        "IsoLine": (emitters.IsoLineEmitter, {"iso_sigma": 0.3, "line_sigma": 0.2}, 1),
        "CMA-ME": (emitters.EvolutionStrategyEmitter, {"sigma0": 0.5, "ranker": "2imp"}, 4),
        "CMA-MAE": (emitters.EvolutionStrategyEmitter, CMA_MAE, 4),
    }[emitter]
    options = options | {"x0": np.zeros(network.size), "batch_size": 100 // count}
    all_emitters = [kind(archive, seed=10 * seed + nth, **options) for nth in range(count)]
    apart = None if result is archive else result
    scheduler = schedulers.Scheduler(archive, all_emitters, result_archive=apart)
    for _ in range(evaluations // 100):
        scheduler.tell(*network(scheduler.ask()))
    return result.stats.qd_score, result.stats.coverage


CMA_MAE = {"sigma0": 0.5, "ranker": "imp", "selection_rule": "mu", "restart_rule": "basic"}
EMITTERS = ["Gaussian", "IsoLine", "CMA-ME", "CMA-MAE"]


def ours(tape, evaluations, seed):
    options = {"search": "map-elites", "keep_going": True, "workers": 1, "overwrite": True}
    result = evotape.run("maze-hard", evaluations=evaluations, seed=seed, out=tape, **options)
    elites = result.state.part(Archive).entries
    return elites["fitness"].sum(), len(elites) / np.prod(SIDES)


@functools.cache
def their_best():
    """The emitter and the network that do best on another seed."""
    choices = [(emitter, hidden) for emitter in EMITTERS for hidden in (0, 8)]
    scores = {choice: theirs(*choice, 100_000, 0)[0] for choice in choices}
    print(f"| pyribs' qd_score on seed 0 | {scores} |", flush=True)
    return max(scores, key=scores.get)


def maps(tape):
    sides = {"ours": (ours, tape), f"pyribs, {their_best()}": (theirs, *their_best())}
    for name, (search, *arguments) in sides.items():
        scores, coverage = zip(
            *(search(*arguments, 100_000, s) for s in RUNS["seeds"][:10]), strict=True
        )
        spread = f"{statistics.mean(scores):,.0f} ({min(scores):,.0f} to {max(scores):,.0f})"
        print(f"| qd_score and coverage, {name} | {spread}; {np.mean(coverage):.1%} |", flush=True)


def speed(tape):
    def rate(search, *arguments):
        return lambda seed: [20_000 / timed(search, *arguments, 20_000, seed)[1]]

    sides = {f"{name}, 8 hidden": rate(theirs, name, 8) for name in EMITTERS}
    sides |= {f"{name}, none hidden": rate(theirs, name, 0) for name in EMITTERS}
    with on_one_core():
        for name, (figure,) in in_turns({"ours": rate(ours, tape), **sides}, rounds=1).items():
            row(f"Evaluations a second, {name}", figure)


class Scatter:
    """It costs next to nothing, so that the archive's cost shows."""

    facts = evotape.Facts(
        "scatter", (evotape.Sensor("x"),), (evotape.Actuator("y"),), measure_ranges=((0, 1),) * 2
    )

    def evaluate(self, networks, seed):
        scores, random = evotape.Scores.blank(len(networks)), np.random.default_rng(seed)
        scores.fitness[:] = random.random(len(networks))
        scores.measures = dict(enumerate(random.random((len(networks), 2))))
        return scores


def large(tape):
    """Each archive is filled first. Then 200 generations of 100 are timed, with the tape on."""
    sizes = {
        "novelty": lambda size: {"archive.limit": size, "archive.novelty_share": 1.0},
        "map-elites": lambda size: {"archive.cells": size},
    }
    for search, settings in sizes.items():
        seconds = {}
        for size in (1000, 100_000):
            filling = {"population": size // 20, "generations": 80, "set": settings(size)}
            evotape.run(Scatter(), search=search, seed=1, out=tape, overwrite=True, **filling)
            clock, usual = [], {"population": 100, "archive.novelty_share": 0.05}
            with on_one_core():
                evotape.resume(
                    tape,
                    task=Scatter(),
                    set=usual,
                    generations=282,
                    on_generation=lambda _, clock=clock: clock.append(time.perf_counter()),
                )
            seconds[size] = clock[-1] - clock[1]
            row(f"Microseconds an evaluation, {search}, {size:,}", seconds[size] / 20_000 * 1e6)
        row("Their ratio", seconds[100_000] / seconds[1000])


if __name__ == "__main__":
    main({each.__name__: each for each in (novelty, deception, maps, speed, large)})
