"""Speed beside neat-python and genoxide, with the tape on.

    uv run --group benchmarks python benchmarks/speed.py [PART]...

The parts are at the end of this file. Most figures are from several runs, made in turns after one
that compiles and warms up.
"""

import csv
import functools
import itertools
import timeit

import gymnasium
import neat
import numpy as np
import peers
from control import budget
from timing import in_turns, main, on_one_core, row, timed

import evotape
from evotape.experiments.problems.resolve import load_task
from evotape.experiments.tasks.double_pole import DoublePole
from evotape.kernel.codes import Parameter
from evotape.kernel.networks.network import GenomeSelection, Networks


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
def overheads(tape, population=1000, generations=50):
    def seconds(out, **options):
        sizes = {"population": population, "generations": generations}
        return lambda seed: timed(run, "xor", out, seed, **sizes, **options)[1:]

    # With its outputs pinned, the controller does all its work on the very same genomes.
    pinned = {"pinned": list(Parameter.labels())}
    variants = {
        "plain": seconds(tape, controller="none", set=pinned),
        "replay": lambda _: timed(evotape.open(tape).audit)[1:],
        "unrecorded": seconds(None, controller="none", set=pinned),
        "steered": seconds(tape, controller="liquid", set=pinned),
    }
    (plain,), (replay,), (unrecorded,), (steered,) = in_turns(variants, 30).values()
    row("Time added to XOR at 1,000 by recording, %", 100 * (plain / unrecorded - 1))
    row("Time added to it by the default controller, %", 100 * (steered / plain - 1))
    row("Genomes a second in its replay, with all checks", population * generations / replay)


@on_one_core()
def poles(tape, steps=1000):
    state = run(DoublePole(steps=steps), None, population=1000, generations=30).state
    lineage = GenomeSelection(state.population.genes, np.arange(1000), 0)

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
    row(what, a / b)

    def solve():
        for seed in range(1000, 1030):
            assert run("double-pole", tape, seed, keep_going=False).solved

    a, b = (
        timed(solve)[1],
        timed(lambda: [peers.solve_double_pole(s) for s in range(1000, 1030)])[1],
    )
    what = f"Time to solve double-pole on 30 seeds, genoxide's over ours ({b:.2f} and {a:.2f} s)"
    row(what, b / a)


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

    # By default each child would also descend, which neat-python's do not.
    evolve = functools.partial(run, task, tape, preset="classic", population=150, generations=10)
    theirs = 1500 / timed(peers.run_neat_python, config, 10, 1, fitness)[1]
    (ours,) = in_turns({"": lambda seed: [1500 / timed(evolve, seed)[1]]})[""]
    what = (
        f"A table of 10,000 rows, times neat-python ({ours:,.0f} and {theirs:,.0f} evaluations/s)"
    )
    row(what, ours / theirs)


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
        digests, evolve = set(), functools.partial(run, task, tape, preset="classic", **sizes)

        def seconds(workers, evolve=evolve, digests=digests):
            tape.unlink(missing_ok=True)
            result, took = timed(evolve, workers=workers)
            digests.add(result.digest)
            return [took]

        (one,), (two,) = in_turns({n: lambda _, n=n: seconds(n) for n in (1, 2)}, 3).values()
        assert len(digests) == 1
        row(f"Two cores against one, on {name}", one / two)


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
        row(what, b / a)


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
        # Testing and racing champions takes its time, but those steps are not counted.
        return [total("select sum(value) from metrics where name = 'steps'", tape) / seconds]

    (a,), (b,) = in_turns({"evotape": ours, "neat-python": neat_python}, 3).values()
    what = f"CartPole-v1 steps a second, times neat-python ({a:,.0f} and {b:,.0f})"
    row(what, a / b)


@on_one_core()
def simulators(tape, steps=60_000):
    """The bare environment takes the same kind of episode, with actions that were drawn before."""
    for name in ("Pendulum-v1", "LunarLander-v3", "HalfCheetah-v5"):
        environment = gymnasium.make(name)
        actions = [environment.action_space.sample() for _ in range(1000)]

        def bare(seed, environment=environment, actions=actions):
            environment.reset(seed=seed)
            for action in itertools.islice(itertools.cycle(actions), steps):
                if any(environment.step(action)[2:4]):
                    environment.reset()

        def ours(seed, name=name):
            with budget(steps):
                run(f"gym:{name}", tape, seed, workers=1)

        found = in_turns({f: lambda seed, f=f: timed(f, seed)[1:] for f in (ours, bare)}, 3)
        (a,), (b,) = found.values()
        row(
            f"{name}, share of the bare rate ({steps / a:,.0f} and {steps / b:,.0f} steps/s)", b / a
        )


def loading(tape):
    import pandas

    for rows, columns in ((200_000, 21), (20_000, 21), (200, 2000)):
        values = np.random.default_rng(0).normal(size=(rows, columns))
        names, path = [f"c{at}" for at in range(columns)], tape.with_suffix(".csv")
        np.savetxt(path, values, "%.5f", ",", header=",".join(names), comments="")
        readers = {
            "ours": lambda _, path=path: timed(load_task, path, {"target": "c0"})[1:],
            "pandas": lambda _, path=path: timed(pandas.read_csv, path)[1:],
        }
        (a,), (b,) = in_turns(readers, 3).values()
        row(f"Loading {rows:,} by {columns:,}, times pandas ({a:.2f} and {b:.2f} s)", a / b)


if __name__ == "__main__":
    parts = overheads, poles, table, cores, activate, cart_pole, simulators, loading
    main({part.__name__: part for part in parts})
