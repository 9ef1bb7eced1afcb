"""Speed beside neat-python and genoxide, in one process on one core, with the tape on.

    uv run --group benchmarks python benchmarks/speed.py [xor] [activate] [cart-pole] [open]

Each figure is the median of several runs, made in turns after one that compiles and warms up.
"""

import functools
import os
import statistics
import sys
import tempfile
import time
import timeit
from pathlib import Path

import gymnasium
import neat
import peers

import evotape

ROUNDS = 7


def timed(work, *arguments, **options):
    started = time.perf_counter()
    answer = work(*arguments, **options)
    return answer, time.perf_counter() - started


def total(query, tape):
    return next(iter(evotape.sql(query, tape)[0].values()))


def in_turns(contestants):
    """The median of each figure that each contestant returns, over the seeds."""
    figures = {name: [] for name in contestants}
    for seed in range(ROUNDS + 1):
        for name, contestant in contestants.items():
            figures[name].append(contestant(seed))
    return {
        name: list(map(statistics.median, zip(*rows[1:], strict=True)))
        for name, rows in figures.items()
    }


def xor(tape, population=1000, generations=50):
    # The peers' structural rates are set so that their genomes grow about as large as ours.
    config = peers.neat_config(2, 1, population, conn_delete_prob=0.15, node_delete_prob=0.08)
    growth = {"structural_mutation": (0.02, 0.03)}

    def ours(seed, preset):
        options = {"population": population, "generations": generations, "keep_going": True}
        result, seconds = timed(evotape.run, "xor", seed=seed, preset=preset, out=tape, **options)
        genes = total("select sum(node_count + connection_count) from genomes", tape)
        size = tape.stat().st_size
        tape.unlink()
        return result.evaluations / seconds, genes / result.evaluations, size / genes

    def neat_python(seed):
        (count, genes), seconds = timed(
            peers.run_neat_python, config, generations, seed, peers.xor_fitness
        )
        return count / seconds, genes / count

    def genoxide(seed):
        (count, _), seconds = timed(
            peers.run_genoxide, population, generations, seed, False, **growth
        )
        return count / seconds, peers.run_genoxide(population, generations, seed, True, **growth)[
            1
        ] / count

    presets = {name: functools.partial(ours, preset=name) for name in ("default", "neat2002")}
    found = in_turns(presets | {"neat-python": neat_python, "genoxide": genoxide})
    print(f"XOR, population {population:,}, {generations} generations")
    for name, (rate, genes, *size) in found.items():
        print(f"  {name:12}{rate:9,.0f} evaluations/s, {genes:4.1f} genes", end="")
        ratios = (f"{rate / found[peer][0]:.1f}x {peer}" for peer in ("neat-python", "genoxide"))
        print(f"; {', '.join(ratios)}; {size[0]:.1f} bytes a gene" if size else "")


def activate(_):
    print("One call of activate from Python, on the same layers")
    for inputs, hidden, outputs in ((3, 2, 1), (8, 15, 4)):
        start = {"start.hidden": [hidden], "start.bias": True}
        options = {"inputs": inputs, "outputs": outputs, "set": start, "generations": 1}
        ours = evotape.run(lambda network: 0.0, record=False, **options).champion
        config = peers.neat_config(
            inputs, outputs, 2, num_hidden=hidden, initial_connection="full_nodirect"
        )
        genome = next(iter(neat.Population(config).population.values()))
        theirs, row = neat.nn.FeedForwardNetwork.create(genome, config), [0.5] * inputs

        def microseconds(network, row=row):
            return lambda _: [timeit.timeit(lambda: network.activate(row), number=50_000) / 0.05]

        found = in_turns({"evotape": microseconds(ours), "neat-python": microseconds(theirs)})
        (a,), (b,) = found.values()
        genes = len(ours.genome.nodes) + len(ours.genome.connections)
        print(f"  {genes:3} genes: evotape {a:.2f} us, neat-python {b:.2f} us; {b / a:.1f}x")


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
        options = {"population": population, "generations": generations, "keep_going": True}
        _, seconds = timed(
            evotape.run, "gym:CartPole-v1", seed=seed, out=tape, overwrite=True, **options
        )
        # Testing champions takes its time, but those steps are not counted.
        return [total("select sum(value) from metrics where name = 'steps'", tape) / seconds]

    (a,), (b,) = in_turns({"evotape": ours, "neat-python": neat_python}).values()
    print(f"CartPole-v1, population {population}, {generations} generations")
    print(f"  evotape {a:,.0f} steps/s, neat-python {b:,.0f} steps/s; evotape is {a / b:.1f}x")


def open_generation(tape, generations=10_000):
    evotape.run("xor", seed=1, generations=generations, keep_going=True, out=tape, overwrite=True)

    def both(_):
        whole = timed(lambda: sum(1 for _ in evotape.open(tape).states()))[1]
        # These are the furthest that a generation can be from its snapshot.
        return whole, max(timed(evotape.replay, tape, at)[1] for at in (126, 5054, 9982))

    whole, worst = in_turns({"": both})[""]
    print(f"Opening a generation of {generations:,}")
    print(f"  at worst {1000 * worst:.0f} ms; {worst / whole:.2%} of a replay's {whole:.2f} s")


if __name__ == "__main__":
    parts = {"xor": xor, "activate": activate, "cart-pole": cart_pole, "open": open_generation}
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](Path(folder, "benchmark.tape"))
