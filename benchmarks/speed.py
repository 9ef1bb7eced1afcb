"""Speed beside neat-python and genoxide, with default settings and the tape on.

    uv run --group benchmarks python benchmarks/speed.py [PART]...

The parts are at the end of this file. Each figure is the median of several runs, made in turns
after one that compiles and warms up.
"""

import csv
import functools
import timeit

import gymnasium
import neat
import numpy as np
import peers
from timing import in_turns, main, on_one_core, row, shares, timed

import evotape
from evotape.experiments.loading import load_task
from evotape.experiments.tasks.double_pole import DoublePole
from evotape.kernel.codes import Parameter
from evotape.kernel.networks.network import Lineage, Networks

#: For each population: generations, and how many times neat-python the target is.
XOR_SIZES = {150: (100, 25), 1000: (50, 70), 10_000: (12, 150)}


def total(query, tape):
    return next(iter(evotape.sql(query, tape)[0].values()))


def run(task, tape, seed=1, **options):
    """`tape` may be None, for a run that is not recorded."""
    if tape:
        tape.unlink(missing_ok=True)
    return evotape.run(
        task, seed=seed, out=tape, record=bool(tape), **{"keep_going": True} | options
    )


@on_one_core()
def xor(tape, population=1000):
    generations, target = XOR_SIZES[population]
    evolve = functools.partial(run, "xor", population=population, generations=generations)
    count = population * generations
    # The peers' structural rates are set so that their genomes grow about as large as ours.
    config = peers.neat_config(2, 1, population, conn_delete_prob=0.15, node_delete_prob=0.08)
    growth = {"structural_mutation": (0.02, 0.03)}

    def ours(seed):
        seconds = timed(evolve, tape, seed)[1]
        genes = total("select sum(node_count + connection_count) from genomes", tape)
        return count / seconds, genes / count, tape.stat().st_size / genes

    def neat_python(seed):
        (made, genes), seconds = timed(
            peers.run_neat_python, config, generations, seed, peers.xor_fitness
        )
        return made / seconds, genes / made

    def genoxide(seed):
        seconds = timed(peers.run_genoxide, population, generations, seed, False, **growth)[1]
        return count / seconds, peers.run_genoxide(population, generations, seed, True, **growth)[
            1
        ] / count

    contestants = {"evotape": ours, "neat-python": neat_python}
    if population == 1000:
        contestants |= {
            "replay": lambda _: [count / timed(lambda: evotape.open(tape).audit())[1]],
            "unrecorded": lambda seed: [count / timed(evolve, None, seed)[1]],
            "conglomerate": lambda seed: [count / timed(steered, tape, seed)[1]],
            "genoxide": genoxide,
        }
        # With its outputs pinned, the controller does all its work on the very same genomes.
        pins = {"pinned": list(Parameter.labels())}
        steered = functools.partial(evolve, controller="conglomerate", set=pins)
    found = in_turns(contestants, 2 if population == 10_000 else 5)
    rate, theirs, goes = found["evotape"][0], found["neat-python"][0], shares(lambda: evolve(tape))
    sizes = ", ".join(
        f"{name} {f[0]:,.0f}/s of {f[1]:.1f} genes" for name, f in found.items() if f[1:]
    )
    row(f"XOR at {population:,}, times neat-python ({sizes})", rate / theirs, target, None, goes)
    if population == 1000:
        row("The same, times genoxide", rate / found["genoxide"][0], 8, None, goes)
        cost, writing = 100 * (found["unrecorded"][0] / rate - 1), 100 * goes["file"]
        row(
            "Cost of recording, %", cost, "at most 20", writing, "encoding; the limit is the writes"
        )
        row(
            "Bytes of tape per gene", found["evotape"][2], "at most 8", 4, "new weights, as float32"
        )
        goes = shares(lambda: evotape.open(tape).audit())
        row(
            "Replay with all checks, times neat-python",
            found["replay"][0] / theirs,
            200,
            None,
            goes,
        )
        cost = 100 * (1 - found["conglomerate"][0] / rate)
        row("Throughput lost to `conglomerate`, %", cost, "at most 15", 0, "its two events")


@on_one_core()
def poles(tape, steps=1000):
    state = run(DoublePole(steps=steps), None, population=1000, generations=30).state
    lineage = Lineage(state.population.genes, np.arange(1000), 0)

    def ours(_):
        def evaluate():
            networks = Networks.build(lineage, state.setup, DoublePole.facts.output_defaults)
            return DoublePole(steps=steps).evaluate(networks, 0).fitness.sum()

        return [np.divide(*timed(evaluate))]

    # Every episode of genoxide's is a whole one, so its calls from Python cost it the least.
    balance = peers.genoxide_balancer()
    theirs = lambda _: [np.divide(*timed(lambda: sum(balance(steps) for _ in range(200))))]  # noqa: E731
    (a,), (b,) = in_turns({"evotape": ours, "genoxide": theirs}).values()
    what = f"Double-pole steps a second, times genoxide ({a:,.0f} and {b:,.0f})"
    row(what, a / b, 4, None, shares(lambda: ours(0)))

    def solve():
        for seed in range(1000, 1030):
            assert run("double-pole", tape, seed, keep_going=False).solved

    a, b = (
        timed(solve)[1],
        timed(lambda: [peers.solve_double_pole(s) for s in range(1000, 1030)])[1],
    )
    what = f"Time to solve double-pole on 30 seeds, genoxide's over ours ({b:.2f} and {a:.2f} s)"
    row(what, b / a, "over 1", None, shares(solve))


def write_table(path, rows=10_000):
    inputs = np.random.default_rng(0).normal(size=(rows, 8))
    targets = np.sin(inputs[:, 0]) + inputs[:, 1] * inputs[:, 2] + inputs[:, 3:].sum(axis=1) / 4
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(
            [[*"abcdefgh", "y"], *np.column_stack([inputs, targets]).tolist()]
        )
    return inputs.tolist(), targets.tolist()


@on_one_core()
def table(tape):
    inputs, targets = write_table(path := tape.with_suffix(".csv"))
    cases = list(zip(inputs, targets, strict=True))[:6000]  # as many as we train on
    task, config = load_task(path, {"target": "y"}), peers.neat_config(8, 1, 150)

    def fitness(network):
        return -sum((network.activate(each)[0] - wanted) ** 2 for each, wanted in cases)

    evolve = functools.partial(run, task, tape, population=150, generations=10)
    theirs = 1500 / timed(peers.run_neat_python, config, 10, 1, fitness)[1]
    (ours,) = in_turns({"": lambda seed: [1500 / timed(evolve, seed)[1]]})[""]
    what = (
        f"A table of 10,000 rows, times neat-python ({ours:,.0f} and {theirs:,.0f} evaluations/s)"
    )
    row(what, ours / theirs, 200, None, shares(evolve))


def cores(tape):
    write_table(path := tape.with_suffix(".csv"))
    for name, task, sizes in (
        (
            "double-pole-no-velocity",
            "double-pole-no-velocity",
            {"population": 1000, "generations": 60},
        ),
        ("the table", load_task(path, {"target": "y"}), {"population": 150, "generations": 60}),
    ):
        digests, evolve = set(), functools.partial(run, task, tape, **sizes)

        def seconds(workers, evolve=evolve, digests=digests):
            result, took = timed(evolve, workers=workers)
            digests.add(result.digest)
            return [took]

        (one,), (two,) = in_turns({n: lambda _, n=n: seconds(n) for n in (1, 2)}, 3).values()
        assert len(digests) == 1
        goes = shares(evolve)
        row(f"Two cores against one, on {name}", one / two, 1.6, 2 / (2 - goes["compiled"]), goes)


@on_one_core()
def activate(_):
    for inputs, hidden, outputs in ((3, 2, 1), (8, 15, 4)):
        start = {"start.hidden": [hidden], "start.bias": True}
        options = {"inputs": inputs, "outputs": outputs, "set": start, "generations": 1}
        ours = run(lambda network: 0.0, None, **options).champion
        config = peers.neat_config(
            inputs, outputs, 2, num_hidden=hidden, initial_connection="full_nodirect"
        )
        genome = next(iter(neat.Population(config).population.values()))
        theirs, one = neat.nn.FeedForwardNetwork.create(genome, config), [0.5] * inputs

        def microseconds(network, one=one):
            return lambda _: [timeit.timeit(lambda: network.activate(one), number=20_000) / 0.02]

        (a,), (b,) = in_turns({"evotape": microseconds(ours), "": microseconds(theirs)}).values()
        genes = len(ours.genome.nodes) + len(ours.genome.connections)
        what = f"One `activate` of {genes} genes, times neat-python ({a:.2f} and {b:.2f} µs)"
        row(what, b / a, 1 if genes < 100 else 10, None, "the call from Python")


@on_one_core()
def cart_pole(tape, population=150, generations=10):
    environment, steps = gymnasium.make("CartPole-v1"), [0]

    def usual_loop(network):
        observation, _ = environment.reset()
        earned, is_over = 0.0, False
        while not is_over:
            outputs = network.activate(observation)
            observation, reward, ended, cut, _ = environment.step(outputs.index(max(outputs)))
            earned, is_over = earned + reward, ended or cut
        steps[0] += earned
        return earned

    def neat_python(seed):
        steps[0], config = 0, peers.neat_config(4, 2, population)
        seconds = timed(peers.run_neat_python, config, generations, seed, usual_loop)[1]
        return [steps[0] / seconds]

    def ours(seed):
        sizes = {"population": population, "generations": generations}
        seconds = timed(run, "gym:CartPole-v1", tape, seed, **sizes)[1]
        # Testing champions takes its time, but those steps are not counted.
        return [total("select sum(value) from metrics where name = 'steps'", tape) / seconds]

    (a,), (b,) = in_turns({"evotape": ours, "neat-python": neat_python}, 3).values()
    what = f"CartPole-v1 steps a second, times neat-python ({a:,.0f} and {b:,.0f})"
    row(what, a / b, 5, None, "Gymnasium's own steps")


if __name__ == "__main__":
    sizes = {f"xor-{size}": functools.partial(xor, population=size) for size in XOR_SIZES}
    others = {"poles": poles, "table": table, "cores": cores}
    main(sizes | others | {"activate": activate, "cart-pole": cart_pole})
