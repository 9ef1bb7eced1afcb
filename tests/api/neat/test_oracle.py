"""neat-python itself says what is right."""

import collections
import json
import random
import statistics
from pathlib import Path

import neat as theirs
import numpy as np
import pytest
from neat.export import export_network_json
from neat.export.json_format import validate_json
from scipy import stats

import evotape
from evotape import neat
from evotape.experiments.neat_python.names import ACTIVATIONS
from evotape.kernel.codes import Aggregation
from support.ini import config_of, xor_with

pytestmark = pytest.mark.filterwarnings("ignore:datetime.datetime.utcnow")  # in its exporter
ROWS = np.random.default_rng(0).uniform(-1, 1, (5, 3)).tolist()
GROWING = {"num_inputs": 3, "num_outputs": 2, "pop_size": 20, "node_add_prob": 0.6}
GROWING |= {"conn_add_prob": 0.9, "conn_delete_prob": 0.4, "enabled_mutate_rate": 0.2}
GROWING |= {"response_init_stdev": 0.3, "weight_max_value": 1.5, "weight_min_value": -1.5}


def grown(library, generations=8, **values):
    def eval_genomes(genomes, _):
        for _, genome in genomes:
            genome.fitness = len(genome.nodes) / 100 + random.random() / 10

    population = library.Population(config_of(library, **GROWING | values), seed=1)
    population.run(eval_genomes, generations)
    return list(population.population.values())


def outputs(library, kind, genome, config):
    network = getattr(library.nn, kind).create(genome, config)
    return np.array([network.activate(row) for row in ROWS])


def assert_same_outputs(genomes, kind):
    ours, oracle = config_of(neat, **GROWING), config_of(theirs, **GROWING)
    for genome in genomes:
        expected = outputs(theirs, kind, genome, oracle)
        assert outputs(neat, kind, genome, ours) == pytest.approx(expected, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("is_forward", [True, False])
@pytest.mark.parametrize(
    ("activation", "aggregation"),
    [
        *((each, "sum") for each in ACTIVATIONS),
        *(("tanh", each) for each in Aggregation.labels()[1:]),
    ],
)
def test_the_same_genome_gives_the_same_outputs(activation, aggregation, is_forward):
    functions = {"activation_default": activation, "activation_options": activation}
    functions |= {"aggregation_default": aggregation, "aggregation_options": aggregation}
    small = {"weight_init_stdev": 0.3, "bias_init_stdev": 0.2, "bias_mutate_power": 0.1}
    genomes = grown(neat, 5, feed_forward=is_forward, **functions, **small, weight_mutate_power=0.1)
    assert {node.activation for genome in genomes for node in genome.nodes.values()} == {activation}
    assert_same_outputs(genomes, "FeedForwardNetwork" if is_forward else "RecurrentNetwork")


def test_we_have_every_function_that_it_has():
    defined = config_of(theirs).genome_config
    assert ACTIVATIONS.keys() == defined.activation_defs.functions.keys()
    assert set(Aggregation.labels()) == defined.aggregation_defs.functions.keys()


@pytest.mark.parametrize("kind", ["FeedForwardNetwork", "RecurrentNetwork"])
@pytest.mark.parametrize("is_forward", [True, False])
@pytest.mark.parametrize("library", [neat, theirs], ids=["ours", "theirs"])
def test_either_network_of_either_librarys_genomes_with_or_without_loops(kind, is_forward, library):
    start = {"initial_connection": "partial_direct 0.4", "num_hidden": 2}
    assert_same_outputs(grown(library, feed_forward=is_forward, **start), kind)


@pytest.mark.parametrize("kind", ["FeedForwardNetwork", "RecurrentNetwork"])
def test_its_network_json_is_read_and_written(kind):
    mixed = {"activation_options": "sigmoid tanh gauss lelu", "activation_default": "random"}
    mixed |= {"feed_forward": kind == "FeedForwardNetwork", "initial_connection": "partial 0.5"}
    genomes, config = grown(theirs, **mixed), config_of(theirs, **GROWING)
    for genome in genomes:
        exported = json.loads(
            export_network_json(getattr(theirs.nn, kind).create(genome, config), "a.json")
        )
        expected = outputs(theirs, kind, genome, config)
        assert evotape.load("a.json").activate(ROWS) == pytest.approx(expected, abs=1e-5)
        written = json.loads(
            neat.export.export_network_json(getattr(neat.nn, kind).create(genome, config))
        )
        assert validate_json(written) and written["topology"] == exported["topology"]
        assert rebuilt(written) == pytest.approx(expected, abs=1e-5)


def rebuilt(plain):
    """The outputs of neat-python's own network classes, given the JSON's nodes and connections."""
    config = config_of(theirs, **GROWING).genome_config
    steps = {
        node["id"]: (
            node["id"],
            config.activation_defs.get(node["activation"]["name"]),
            config.aggregation_defs.get(node["aggregation"]["name"]),
            node["bias"],
            node["response"],
            [
                (link["from"], link["weight"])
                for link in plain["connections"]
                if link["to"] == node["id"]
            ],
        )
        for node in plain["nodes"]
        if node["type"] != "input"
    }
    ports = plain["topology"]["input_keys"], plain["topology"]["output_keys"]
    if plain["network_type"] == "recurrent":
        network = theirs.nn.RecurrentNetwork(*ports, list(steps.values()))
    else:
        layers, _ = theirs.graphs.feed_forward_layers(
            *ports, [(c["from"], c["to"]) for c in plain["connections"]]
        )
        network = theirs.nn.FeedForwardNetwork(
            *ports, [steps[key] for layer in layers for key in layer]
        )
    return np.array([network.activate(row) for row in ROWS])


def test_a_champion_of_our_own_goes_to_neat_python_or_is_refused():
    result = evotape.run("parity-3", seed=1, out="a.tape")
    evotape.export("a.tape", out="a.json", neat_python=True)
    assert rebuilt(json.loads(Path("a.json").read_text())) == pytest.approx(
        result.champion.activate(ROWS), abs=1e-5
    )
    odd = evotape.run("xor", set=["constraints.output_activations=step"], generations=1)
    with pytest.raises(evotape.SettingError, match="no activation like step"):
        evotape.export(odd, out="b.json", neat_python=True)


@pytest.mark.parametrize("is_forward", [True, False])
@pytest.mark.parametrize("hidden", [0, 2])
@pytest.mark.parametrize(
    "connection",
    [
        *("unconnected", "full", "full_direct", "full_nodirect"),
        *("partial 0.4", "partial_direct 0.4", "partial_nodirect 0.4"),
        *("fs_neat", "fs_neat_hidden", "fs_neat_nohidden"),
    ],
)
def test_founders_are_wired_as_its_are(connection, hidden, is_forward):
    def shapes(library):
        values = {
            "initial_connection": connection,
            "num_hidden": hidden,
            "feed_forward": is_forward,
        }
        genomes = library.Population(
            config_of(library, **GROWING | values), seed=1
        ).population.values()
        kinds = {(min(max(a, -1), 2), min(b, 2), a == b) for g in genomes for a, b in g.connections}
        return {genome.size() for genome in genomes}, kinds

    assert shapes(neat) == shapes(theirs)


@pytest.mark.parametrize(
    "values",
    [
        {},
        {
            "single_structural_mutation": True,
            "weight_init_type": "uniform",
            "enabled_default": "random",
        },
        {
            "enabled_rate_to_false_add": 0.3,
            "activation_options": "sigmoid relu",
            "activation_mutate_rate": 0.4,
        },
        {
            "weight_mutate_rate": 0.3,
            "weight_replace_rate": 0.4,
            "bias_min_value": -0.5,
            "feed_forward": False,
        },
    ],
)
def test_children_are_distributed_as_its_are(values):
    def children(library):
        own = {"pop_size": 1200, "num_hidden": 1, "elitism": 0, "survival_threshold": 1.0}
        own |= {"compatibility_threshold": 100, "initial_connection": "partial_direct 0.7"}
        found = collections.defaultdict(list)

        def eval_genomes(genomes, _):
            for _, genome in genomes:
                genome.fitness = 1.0

        population = library.Population(config_of(library, **GROWING | own | values), seed=1)
        found["enabled at first"] = [genome.size()[1] for genome in population.population.values()]
        population.run(eval_genomes, 1)
        for genome in population.population.values():
            found["nodes"].append(len(genome.nodes))
            found["connections"].append(len(genome.connections))
            found["relu"].append(sum(node.activation == "relu" for node in genome.nodes.values()))
            found["bias"].append(np.float32(genome.nodes[0].bias))
            if "enabled_default" not in values:  # crossover passes disabled genes on otherwise
                found["enabled"].append(genome.size()[1])
            found["response"].append(genome.nodes[1].response)
            found["weight"].append(np.float32(random.choice([*genome.connections.values()]).weight))
        return found

    ours, oracle = children(neat), children(theirs)
    for name in oracle:
        # Siblings are alike, which about halves the sample and squares a p-value such as 0.003.
        assert stats.ks_2samp(ours[name], oracle[name], method="asymp").pvalue > 1e-5, name


def test_the_compatibility_distance_is_its():
    def eval_genomes(genomes, _):
        for key, genome in genomes:
            genome.fitness, seen[genome.genome_id] = float(key % 3), genome

    seen, values = (
        {},
        GROWING | {"activation_options": "sigmoid relu", "activation_mutate_rate": 0.3},
    )
    population = neat.Population(config_of(**values), seed=1, out="a.tape")
    population.run(eval_genomes, 6)
    config = config_of(theirs, **values).genome_config

    def as_theirs(genome):
        twin = theirs.DefaultGenome(0)
        for key, gene in genome.nodes.items():
            twin.nodes[key] = theirs.DefaultNodeGene(key)
            vars(twin.nodes[key]).update(vars(gene))
        for key, gene in genome.connections.items():
            twin.connections[key] = theirs.DefaultConnectionGene(key, 0)
            vars(twin.connections[key]).update(vars(gene))
        return twin

    for row in evotape.sql("from speciations", "a.tape"):
        a, b = (as_theirs(seen[row[key]]) for key in ("genome_id", "representative_id"))
        assert row["distance"] == pytest.approx(a.distance(b, config), abs=1e-5)


def test_xor_is_solved_about_as_fast_as_it_solves_it():
    """neat-python needs some 16,000 evaluations; benchmarks/same_program.py has the full count."""
    costs = []
    for seed in range(5):
        population = neat.Population(config_of(), seed=seed)
        assert population.run(xor_with(neat), 300).fitness >= 3.9
        costs.append(evotape.info(population.tape).evaluations_to_solve)
    assert statistics.mean(costs) < 16_000
