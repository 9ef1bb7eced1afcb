"""Each feature through each interface, on an input of the usual size and on one ten times that.

    uv run --all-extras --group benchmarks python benchmarks/interfaces.py [NAME]...

Work that grows in step with its input takes at most ten times as long. A NAME is the start of a
row's name. Each row is first run at a fifth of the usual size, to warm it up.
"""

import contextlib
import functools
import io
import itertools
import logging
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import timed

import evotape
from evotape import neat
from evotape.sklearn import EvotapeClassifier, EvotapeRegressor

INI = Path(__file__).resolve().parents[1] / "examples" / "neat_python_xor.ini"
ROWS = np.random.default_rng(7).normal(size=(8, 5))
OWN = {"inputs": 5, "outputs": 2, "seed": 7, "generations": 30}
_names = (f"out-{number}" for number in itertools.count())
WORK = {}


def fresh(suffix=""):
    return next(_names) + suffix


def row(name, usual):
    """The function gets the size, prepares its input, and returns the work to time."""
    return lambda prepare: WORK.update({name: (usual, prepare)})


def fitness(network):
    answers = network.activate(ROWS)
    return -float(np.square(answers[:, 0] - (ROWS[:, 0] * ROWS[:, 1] > 0)).sum())


def behaviour(network):
    answers = network.activate(ROWS)
    return {"objectives": answers.std(axis=0).tolist(), "measures": answers.mean(axis=0).tolist()}


def command(*words):
    line = [sys.executable, "-m", "evotape", *map(str, words)]
    return functools.partial(subprocess.run, line, check=True, capture_output=True)


@functools.cache
def tape(generations, seed=7):
    options = {"population": 150, "generations": generations, "keep_going": True}
    return evotape.run("parity-5", seed=seed, out=fresh(".tape"), **options).path


@functools.cache
def folder(runs, rate=0.5):
    options = {"evaluations": 1500, "set": {"mutation_rate": rate}}
    return evotape.sweep("parity-3", seeds=range(runs), out=fresh(), **options).folder


@functools.cache
def table(rows, columns=12):
    random = np.random.default_rng(7)
    frame = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    frame["kind"] = random.choice(list("abcde"), rows)
    return frame, np.sin(frame.x0) + frame.x1 * frame.x2 + (frame.kind == "a")


@functools.cache
def csv(rows):
    x, y = table(rows)
    x.assign(y=y).to_csv(path := fresh(".csv"), index=False)
    return path


@row("command line: run, by population", 150)
def _(size):
    return command("run", "parity-5", "--population", size, "--generations", 30, "--keep-going")


@row("run: a function, by population", 150)
def _(size):
    return lambda: evotape.run(fitness, population=size, **OWN)


@row("run: a function, by generations", 100)
def _(size):
    return lambda: evotape.run(fitness, **OWN | {"generations": size, "population": 50})


@row("run: a function, by inputs", 100)
def _(size):
    seen = np.random.default_rng(7).normal(size=size)
    options = OWN | {"inputs": size, "population": 50}
    return lambda: evotape.run(lambda network: -abs(network.activate(seen)[0] - 0.3), **options)


@row("run: two workers, by population", 150)
def _(size):
    return lambda: evotape.run(fitness, population=size, workers=2, **OWN)


for search in ("novelty", "pareto", "map-elites"):

    @row(f"run: {search}, by population", 150)
    def _(size, search=search):
        ranges = {"archive.low": [0, 0], "archive.high": [1, 1]}
        return lambda: evotape.run(behaviour, search=search, population=size, set=ranges, **OWN)


@row("run: a CSV file, by rows", 2000)
def _(size):
    return functools.partial(evotape.run, csv(size), target="y", seed=7, generations=10)


@row("run: Gymnasium, by population", 20)
def _(size):
    return lambda: evotape.run("gym:MountainCar-v0", seed=7, population=size, generations=3)


@row("Evolution: all at once, by population", 150)
def _(size):
    def work():
        with evotape.Evolution(population=size, **OWN) as evolution:
            for networks in evolution:
                evolution.tell(list(map(fitness, networks)))

    return work


@row("Evolution: one at a time, by population", 150)
def _(size):
    def work():
        with evotape.Evolution(population=size, **OWN | {"generations": 5}) as evolution:
            for network in itertools.chain.from_iterable(evolution):
                evolution.tell(network, fitness(network))

    return work


@row("neat: with reporters, by population", 150)
def _(size):
    kinds = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet
    config = neat.Config(*kinds, neat.DefaultStagnation, INI)
    config.pop_size, config.no_fitness_termination = size, True

    def score(genomes, config):
        for _, genome in genomes:
            genome.fitness = neat.nn.FeedForwardNetwork.create(genome, config).activate([1, 0])[0]

    def work():
        population = neat.Population(config, seed=7)
        for each in (neat.StdOutReporter(True), neat.StatisticsReporter(), neat.Checkpointer(10)):
            population.add_reporter(each)
        with contextlib.redirect_stdout(io.StringIO()):
            population.run(score, 30)

    return work


@row("estimators: fit, by rows", 2000)
def _(size):
    return functools.partial(EvotapeRegressor(generations=10, random_state=7).fit, *table(size))


@row("estimators: fit, by columns", 30)
def _(size):
    x, y = table(500, size)
    return functools.partial(EvotapeClassifier(generations=10, random_state=7).fit, x, y > 0)


@row("estimators: predict, by rows", 20_000)
def _(size):
    fitted = EvotapeRegressor(generations=3, random_state=7).fit(*table(200))
    return functools.partial(fitted.predict, table(size)[0])


@row("command line: predict, by rows", 20_000)
def _(size):
    made = evotape.run(csv(200), target="y", seed=7, generations=3)
    return command("predict", evotape.export(made.path, out=fresh(".json")), csv(size))


ON_A_TAPE = {
    "info": evotape.info,
    "verify": evotape.verify,
    "diff": lambda path: evotape.diff(path, path),
    "fork": lambda path: evotape.fork(path, at=-2),
    "a genome's network": lambda path: evotape.open(path).network(999),
    "SQL on generations": functools.partial(evotape.sql, "select count(*) from generations"),
    "SQL on operator_yield": functools.partial(evotape.sql, "from operator_yield()"),
    "SQL on edits": functools.partial(evotape.sql, "select count(*) from edits"),
    "explain": evotape.explain,
    "report": lambda path: evotape.report(path, out=fresh(".html")),
    "export to .duckdb": lambda path: evotape.export(path, out=fresh(".duckdb")),
    "export to .csv": lambda path: evotape.export(path, out=fresh(".csv")),
}
for name, function in ON_A_TAPE.items():

    @row(f"tape: {name}, by generations", 100)
    def _(size, function=function):
        copy = Path(fresh(".tape"))  # so that nothing is cached
        copy.write_bytes(tape(size).read_bytes())
        return functools.partial(function, copy)


@row("rewind, by replays", 10)
def _(size):
    made = evotape.run("parity-3", seed=7, evaluations=1500)
    return functools.partial(evotape.rewind, made.path, replays=size)


@row("sweep, by seeds", 20)
def _(size):
    return lambda: evotape.sweep("parity-3", seeds=range(size), evaluations=1500, out=fresh())


ON_A_FOLDER = {
    "compare": lambda size: functools.partial(evotape.compare, folder(size), folder(size, 0.9)),
    "SQL": lambda size: functools.partial(evotape.sql, "from operator_yield()", folder(size)),
    "explain": lambda size: functools.partial(evotape.explain, folder(size)),
    "report": lambda size: functools.partial(evotape.report, folder(size), out=fresh(".html")),
}
for name, prepare in ON_A_FOLDER.items():
    row(f"folder: {name}, by runs", 25)(prepare)


if __name__ == "__main__":
    logging.getLogger("evotape").setLevel(logging.ERROR)
    print("| Work | Usual size | Seconds | At ten times | Ratio |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name, (usual, prepare) in WORK.items():
            if name.startswith(tuple(sys.argv[1:] or [""])):
                _, small, large = (timed(prepare(n))[1] for n in (usual // 5, usual, 10 * usual))
                figures = f"{usual:,} | {small:.2f} | {large:.2f} | {large / small:.1f}"
                print(f"| {name} | {figures} |", flush=True)
