"""neat-python and genoxide, set up as their own documentation has it."""

import functools
import random
import tempfile
from pathlib import Path

import genoxide
import neat
from genoxide.problems.control import SUCCESS_STEPS, DoublePole

XOR = [((0.0, 0.0), 0.0), ((0.0, 1.0), 1.0), ((1.0, 0.0), 1.0), ((1.0, 1.0), 0.0)]


def _gene(name, deviation, rate):
    """The settings of one of neat-python's numeric gene attributes."""
    return {
        f"{name}_init_mean": float(name == "response"),
        f"{name}_init_stdev": deviation,
        f"{name}_max_value": 30,
        f"{name}_min_value": -30,
        f"{name}_mutate_power": deviation / 2,
        f"{name}_mutate_rate": rate,
        f"{name}_replace_rate": rate / 8,
    }


def neat_config(inputs, outputs, population, **genome):
    sections = {
        "NEAT": {
            "fitness_criterion": "max",
            "fitness_threshold": 1e9,
            "no_fitness_termination": True,
            "pop_size": population,
            "reset_on_extinction": False,
        },
        "DefaultGenome": {
            "num_inputs": inputs,
            "num_hidden": 0,
            "num_outputs": outputs,
            "feed_forward": True,
            "initial_connection": "full_direct",
            "activation_default": "sigmoid",
            "activation_options": "sigmoid",
            "activation_mutate_rate": 0,
            "aggregation_default": "sum",
            "aggregation_options": "sum",
            "aggregation_mutate_rate": 0,
            "compatibility_disjoint_coefficient": 1,
            "compatibility_weight_coefficient": 0.5,
            "conn_add_prob": 0.5,
            "conn_delete_prob": 0.5,
            "node_add_prob": 0.2,
            "node_delete_prob": 0.2,
            "enabled_default": True,
            "enabled_mutate_rate": 0.01,
            **_gene("weight", 1, 0.8),
            **_gene("bias", 1, 0.7),
            **_gene("response", 0, 0),
            **genome,
        },
        "DefaultSpeciesSet": {"compatibility_threshold": 3},
        "DefaultStagnation": {
            "species_fitness_func": "max",
            "max_stagnation": 20,
            "species_elitism": 2,
        },
        "DefaultReproduction": {"elitism": 2, "survival_threshold": 0.2, "min_species_size": 2},
    }
    text = "".join(
        f"[{name}]\n" + "".join(f"{key} = {value}\n" for key, value in values.items())
        for name, values in sections.items()
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "config")
        path.write_text(text)
        kinds = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet
        return neat.Config(*kinds, neat.DefaultStagnation, str(path))


def run_neat_python(config, generations, seed, fitness):
    """Evaluations made, and genes in all the genomes evaluated."""
    totals = [0, 0]

    def evaluate(genomes, config):
        for _, genome in genomes:
            genome.fitness = fitness(neat.nn.FeedForwardNetwork.create(genome, config))
            totals[1] += len(genome.nodes) + len(genome.connections)
        totals[0] += len(genomes)

    random.seed(seed)
    neat.Population(config).run(evaluate, generations)
    return totals


def xor_fitness(network):
    return (4 - sum(abs(network.activate(row)[0] - wanted) for row, wanted in XOR)) ** 2


def _balance(task, network, steps):
    return task.run(network.feed_forward().policy(scale=2.0, offset=-1.0), steps)


def solve_double_pole(seed):
    """genoxide's result, with its own defaults."""
    fitness = functools.partial(_balance, DoublePole(), steps=SUCCESS_STEPS)
    return genoxide.Neat(6, 1, seed=seed).run(fitness, target=SUCCESS_STEPS, evaluations=100_000)


def genoxide_balancer():
    """A function from a number of steps to those that one of genoxide's solvers lasts."""
    return functools.partial(_balance, DoublePole(), solve_double_pole(1).best_genome)
