"""INI files as people write them."""

import json
import logging
import re
from pathlib import Path

import numpy as np
import pytest

import evotape
from evotape import neat
from evotape.experiments.neat_python import meaning
from evotape.experiments.neat_python.ini import SECTION_OF, read_ini
from support.ini import EXAMPLE, config_of, ini_text, load, xor_with

SECTIONS = re.split(r"(?=\[)", EXAMPLE)[1:]


@pytest.fixture(autouse=True)
def with_nothing_told_yet(monkeypatch):
    monkeypatch.setattr(meaning, "_told", set())


@pytest.mark.parametrize(
    "data",
    [
        "".join(SECTIONS[::-1]).encode(),
        EXAMPLE.replace("\n", " \t\r\n").replace("= ", "=\t").encode(),
        EXAMPLE.replace("\n", "\n    ").encode(),
        EXAMPLE.replace("# A", "; A")
        .replace("150", "150 # many")
        .replace("3.9", "3.9;goal")
        .encode(),
        EXAMPLE.replace("= True", "= 1")
        .replace("= False", "= no")
        .replace("default         = 1", "default = true")
        .encode(),
        EXAMPLE.replace("pop_size               =", "POP_SIZE:").encode(),
        ini_text(
            no_fitness_termination=None, survival_threshold=None, aggregation_options=None
        ).encode(),
        *(
            f"# größe 100% \N{EM DASH}\n{EXAMPLE}".encode(each)
            for each in ("utf-8", "utf-8-sig", "cp1252", "utf-16")
        ),
        *(f"# 种群的大小\n{EXAMPLE}".encode(each) for each in ("utf-8", "gbk")),
    ],
    ids=lambda data: "",
)
def test_a_file_as_it_is_really_saved_gives_the_clean_ones_values(data):
    Path("clean").write_text(EXAMPLE)
    Path("config").write_bytes(data)
    assert read_ini(Path("config"))[1:] == read_ini(Path("clean"))[1:]


def test_a_config_saves_and_loads_back():
    config = config_of(initial_connection="partial_direct 0.5", activation_options="relu  tanh")
    config.save("saved")
    assert load(path="saved").as_ini().values == config.as_ini().values
    assert config.genome_config.input_keys == [-1, -2]


@pytest.mark.parametrize(
    "values",
    [
        {"num_inputs": 2381, "pop_size": 5, "num_outputs": 2},
        {"num_inputs": 28_672, "num_outputs": 12, "initial_connection": "unconnected"},
        {"pop_size": 1, "elitism": 5, "min_species_size": 9},
        {"activation_default": "relu", "conn_add_prob": 7, "survival_threshold": 2},
        {"fitness_threshold": "inf", "weight_max_value": "1e99", "max_stagnation": 10**12},
        {
            "activation_default": "random",
            "aggregation_default": "random",
            "enabled_default": "random",
        },
        {"fitness_criterion": "whatever", "no_fitness_termination": True},
    ],
)
def test_odd_values_that_one_release_or_the_other_takes(values):
    def eval_genomes(genomes, config):
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            genome.fitness = min(network.activate(np.ones(config.genome_config.num_inputs))[0], 1)

    population = neat.Population(config_of(**values), seed=1)
    population.run(eval_genomes, 3)
    assert population.generation == 3 and evotape.verify(population.tape)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ini_text(pop_size="many"), r"config, \[NEAT\]: pop_size must be a whole number from 0"),
        (ini_text(feed_forward="maybe"), r"\[DefaultGenome\]: feed_forward must be True or False"),
        (ini_text(conn_add_prob="0,5"), "conn_add_prob must be a number, not '0,5'"),
        (ini_text(num_hidden=None, num_hiden=0), "num_hidden is missing; is it 'num_hiden'"),
        (ini_text(initial_connection="partial"), "initial_connection must be a kind of"),
        (
            ini_text(activation_options="sigmoid sinc"),
            "activation_options has 'sinc'.*add_activation",
        ),
        (ini_text(fitness_criterion="best"), r"\[NEAT\]: fitness_criterion must be one of"),
        (ini_text(elitism="2\nelitism = 3"), "'elitism' in section 'DefaultReproduction' already"),
        (EXAMPLE.replace("[DefaultGenome]", "[IZGenome]"), r"\[IZGenome\] is not supported"),
        ("population = 10", r"ends in \.toml"),
    ],
    ids=lambda each: each[:20],
)
def test_an_error_gives_file_section_and_key(text, message):
    Path("config").write_text(text)
    with pytest.raises(evotape.SettingError, match=message):
        neat.Population(load())
    assert not Path("runs").exists()


def test_keys_without_effect_are_told_once(caplog):
    neat.Population(config_of())
    assert "usual effect" not in caplog.text
    values = {"species_fitness_func": None, "species_elitism": None, "colour": "red"}
    for _ in range(2):
        neat.Population(config_of(**values)).run(xor_with(neat), 2)
    assert all(caplog.text.count(key) == 1 for key in values)


#: Another value for each key, where twice the example's, plus a little, does not do.
OTHERS = {
    "fitness_criterion": "min",
    "fitness_threshold": 1,
    "initial_connection": "full_direct",
    "species_fitness_func": "mean",
    "structural_mutation_surer": "true",
    "enabled_default": "false",
    "activation_default": "relu",
    "activation_options": ["tanh"],
    "aggregation_default": "max",
    "aggregation_options": ["max"],
    "min_species_size": 9,
    "seed": 5,
    "compatibility_excess_coefficient": 3.0,
    "target_num_species": 7,
    "fitness_sharing": "canonical",
    "spawn_method": "proportional",
}


def test_every_key_changes_the_settings_or_the_task_or_is_told(caplog):
    Path("config").write_text(EXAMPLE)
    ini = read_ini(Path("config"))

    def effect(values):
        changed = ini._replace(values=values)
        return (
            meaning.with_ini(evotape.Settings(), changed),
            meaning.task_options(changed),
            values["seed"],
        )

    facts = evotape.Facts("x", (evotape.Sensor("a", 2),), (evotape.Actuator("b"),))
    idle = []
    for key, value in ini.values.items():
        other = "uniform" if key.endswith("init_type") else OTHERS.get(key)
        other = other or (
            not value
            if isinstance(value, bool)
            else 2 * value + type(value)(1.0) / (1 if isinstance(value, int) else 16)
        )
        values = ini.values | {key: type(value)(other) if isinstance(value, int) else other}
        caplog.clear()
        if effect(values) == effect(ini.values):
            meaning.check_ini(ini._replace(values=values), facts, is_told=True)
            idle += [key] * (key not in caplog.text)
    # With species_elitism above 0, neat-python has no extinction either, and with no target
    # it adjusts no threshold.
    assert idle == ["reset_on_extinction", "threshold_adjust_rate"] and len(ini.values) == len(
        SECTION_OF
    )


def test_a_run_from_a_saved_network_with_no_nodes():
    Path("config").write_text(EXAMPLE)
    empty = {"format": "evotape-network", "version": 1, "inputs": 2, "output_defaults": [0]}
    Path("a.json").write_text(
        json.dumps(empty | {"recurrence": "ordered", "nodes": [], "connections": []})
    )
    result = evotape.run("xor", config="config", start_from="a.json", generations=3)
    assert len(result.state.population.genes.connections) == 0


def test_run_takes_the_file_as_its_config(caplog):
    Path("config.txt").write_text(ini_text(pop_size=40))
    Path("task.py").write_text("def f(network): return 4 * float(network.activate([1, 1])[0])")
    with caplog.at_level(logging.WARNING):
        own = evotape.run("task.py:f", config="config.txt", seed=1)
    assert own.solved and own.facts.goal == 3.9 and "usual effect" not in caplog.text
    built_in = evotape.run("xor", config="config.txt", population=50, generations=3, out="a.tape")
    assert built_in.evaluations == 150 and "fitness_threshold" in caplog.text
    assert evotape.verify("a.tape", evaluate=True)
    with pytest.raises(evotape.SettingError, match="num_inputs is 2, and parity-3 has 3"):
        evotape.run("parity-3", config="config.txt")
