"""Programs that write genes, keep the loop themselves, or bring parts of their own."""

import copy
import gzip
import math
import pickle
import random
import shutil
from pathlib import Path

import neat as theirs
import pytest

import evotape
from evotape import neat
from support.ini import config_of, ini_text, xor_with

xor = xor_with(neat)
ENDLESS = {"pop_size": 20, "fitness_threshold": 99}


def population_of(**values):
    return neat.Population(config_of(**ENDLESS | values), seed=1)


def outputs(genome, config):
    return neat.nn.FeedForwardNetwork.create(genome, config).activate([0.3, 0.9])


def luck(genomes, _):
    for _, genome in genomes:
        genome.fitness = random.random()


def test_written_genes_and_genomes_made_by_hand_are_scored_and_are_events():
    population = population_of(elitism=1)
    config, by_hand = population.config, neat.DefaultGenome(777)
    by_hand.configure_new(genes := config.genome_config)
    key = genes.get_new_node_key(by_hand.nodes)
    by_hand.nodes[key] = by_hand.create_node(genes, key)
    for pair in ((-1, key), (key, 0)):
        by_hand.add_connection(genes, *pair, 0.5, True)
    expected, scored = outputs(by_hand, config), {}
    population.population[3] = by_hand

    def learning(genomes, config):
        for _, genome in genomes:
            if genome is not by_hand:
                genome.nodes[0].bias += 0.25
            scored[genome.genome_id] = outputs(genome, config)
        xor(genomes, config)

    population.run(learning, 4)
    tape = evotape.open(population.tape)
    assert scored[3] == expected and len(scored) == 80
    assert all(tape.network(each).activate([0.3, 0.9]).tolist() == scored[each] for each in scored)
    query = "select count(distinct genome_id) as n from mutations where operator = 'by_hand'"
    assert evotape.sql(query, population.tape)[0]["n"] >= 77 and evotape.verify(population.tape)


def test_an_impossible_gene_is_named_and_can_be_mended():
    population = population_of()
    gene = next(iter(population.population[0].connections.values()))
    gene.weight = math.nan
    with pytest.raises(evotape.SettingError, match="needs a finite one"):
        population.run(xor, 1)
    gene.weight, population.config.genome_config.conn_add_prob = 2.0, 0.1
    population.run(xor, 1)
    assert evotape.open(population.tape).network(0).genome.connections[0].weight == 2


@pytest.mark.parametrize("library", [neat, theirs])
def test_a_population_starts_from_kept_genomes_of_any_number(library):
    earlier = library.Population(config_of(library, **ENDLESS | {"node_add_prob": 0.9}))
    earlier.run(luck, 5)
    kept, config = dict(list(earlier.population.items())[:7]), config_of(**ENDLESS)
    population = neat.Population(config, (kept, earlier.species, 5))
    found = [outputs(genome, config)[0] for genome in population.population.values()]
    assert found == pytest.approx([outputs(genome, config)[0] for genome in kept.values()])
    population.run(xor, 2)
    assert (population.generation, len(population.population)) == (7, 20)
    assert evotape.verify(population.tape)


def test_a_loop_of_ones_own_makes_the_same_run():
    whole, own = population_of(), population_of()
    whole.run(xor, 5)
    species = own.species
    for _ in range(5):
        xor(list(own.population.items()), own.config)
        own.population = own.reproduction.reproduce(own.config, species, 20, own.generation)
        species.speciate(own.config, own.population, own.generation)
        own.generation += 1
    assert own.digest == whole.digest and species.species.keys() == whole.species.species.keys()


def test_one_genome_can_be_mutated_crossed_and_measured():
    random.seed(1)
    config = config_of(node_add_prob=1, node_delete_prob=0, conn_delete_prob=0).genome_config
    a, child = neat.DefaultGenome(1), neat.DefaultGenome(3)
    a.configure_new(config)
    for count in range(2, 6):
        keys = set(a.nodes)
        a.mutate(config)
        assert len(a.nodes) == count and keys < set(a.nodes)
    b = copy.deepcopy(a)
    for link in b.connections.values():
        link.weight = 5.0
    a.fitness, b.fitness = 2, 1
    child.configure_crossover(a, b, config)
    assert child.connections.keys() == a.connections.keys()
    assert 0 < sum(link.weight == 5 for link in child.connections.values()) < len(a.connections)
    their_config = config_of(theirs).genome_config
    old, new = theirs.DefaultGenome(1), theirs.DefaultGenome(2)
    their_config.innovation_tracker = theirs.InnovationTracker()
    for genome in (old, new):
        genome.configure_new(their_config)
    ours = neat.DefaultGenome(1)
    ours.nodes, ours.connections = old.nodes, old.connections
    assert ours.distance(new, config) == pytest.approx(old.distance(new, their_config))


def test_an_activation_of_ones_own_is_on_the_tape_and_in_a_checkpoint():
    def sinc(x):
        return 1.0 if x == 0 else math.sin(x) / x

    config = config_of(activation_default="Sinc", activation_options="sigmoid Sinc", **ENDLESS)
    with pytest.raises(evotape.SettingError, match="'Sinc', which was not added"):
        neat.Population(config)
    config.genome_config.add_activation("Sinc", sinc)
    population = neat.Population(config, seed=1)
    genome = pickle.loads(pickle.dumps(population.population[0]))
    node, links = genome.nodes[0], genome.connections
    drive = node.bias + 0.3 * links[-1, 0].weight + 0.9 * links[-2, 0].weight
    assert node.activation == "Sinc" and outputs(genome, config) == [pytest.approx(sinc(drive))]
    population.add_reporter(neat.Checkpointer(2))
    population.run(xor, 3)
    restored = neat.Checkpointer.restore_checkpoint("neat-checkpoint-2")
    restored.run(xor, 1)
    assert restored.digest == population.digest and evotape.verify(population.tape)


def test_a_stagnation_class_of_ones_own_ends_the_species_that_it_names():
    class OddOnesEnd:
        def __init__(self, config, reporters):
            self.after = int(config["after"])

        @classmethod
        def parse_config(cls, values):
            return values

        def update(self, species_set, generation):
            found = species_set.species.items()
            return [(key, each, generation >= self.after and key % 2) for key, each in found]

    Path("config").write_text(
        ini_text(compatibility_threshold=0.8, pop_size=60) + "[OddOnesEnd]\nafter = 2\n"
    )
    kinds = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, OddOnesEnd
    population = neat.Population(neat.Config(*kinds, "config"), seed=1)
    population.run(luck, 5)
    ended = evotape.sql("from species_endings where reason = 'vetoed'", population.tape)
    assert len(ended) > 1 and all(row["species_id"] % 2 and row["generation"] > 2 for row in ended)
    assert evotape.verify(population.tape)
    neat.Checkpointer().save_checkpoint(population.config, population.population, None, 5)
    with pytest.raises(evotape.SettingError, match="give your config again"):
        neat.Checkpointer.restore_checkpoint("neat-checkpoint-5")
    assert (
        neat.Checkpointer.restore_checkpoint("neat-checkpoint-5", population.config).generation == 5
    )


def test_time_constants_evolve_and_a_ctrnn_nears_its_equation():
    times = {"init_stdev": 0.2, "mutate_rate": 0.5, "mutate_power": 0.1, "min_value": 0.3}
    population = population_of(
        feed_forward=False, **{f"time_constant_{k}": v for k, v in times.items()}
    )
    genome = population.population[0]
    node, links = genome.nodes[0], genome.connections
    links[0, 0].enabled = False
    target = neat.activations.sigmoid_activation(node.bias + links[-2, 0].weight)
    (value,) = neat.ctrnn.CTRNN.create(genome, population.config).advance([0, 1], 0.5, 0.1)
    assert value == pytest.approx(target * (1 - math.exp(-0.5 / node.time_constant)))
    population.run(luck, 3)
    query = "from edits where edit = 'set_time_constant' and generation > 0"
    assert min(row["new_value"] for row in evotape.sql(query, population.tape)) >= 0.3 - 1e-6


@pytest.mark.parametrize("kind", ["FeedForwardNetwork", "RecurrentNetwork"])
def test_node_evals_give_neat_pythons_own_network_the_same_outputs(kind):
    population = population_of(node_add_prob=0.9, feed_forward=kind[0] == "F")
    population.run(luck, 6)
    for genome in population.population.values():
        ours = getattr(neat.nn, kind).create(genome, population.config)
        twin = getattr(theirs.nn, kind)(ours.input_nodes, ours.output_nodes, ours.node_evals)
        for _ in range(3):
            assert ours.activate([1, 0.5]) == pytest.approx(twin.activate([1, 0.5]))
        assert (ours.values if kind[0] == "F" else ours.values[0])[-2] == 0.5
        pairs = [key for key, link in genome.connections.items() if link.enabled]
        for name in ("required_for_output", "feed_forward_layers")[: 1 + (kind[0] == "F")]:
            found = (getattr(each.graphs, name)([-1, -2], [0], pairs) for each in (neat, theirs))
            assert next(found) == next(found)


def test_under_noise_the_winner_is_the_tapes_champion_and_a_checkpoint_knows_it():
    population = population_of()
    population.add_reporter(neat.Checkpointer(12))
    winner, champion = population.run(luck, 12), evotape.replay(population.tape).champion
    assert (winner.genome_id, winner.fitness) == (champion.genome_id, champion.fitness)
    assert (
        neat.Checkpointer.restore_checkpoint("neat-checkpoint-12").best_genome.fitness
        == winner.fitness
    )


def test_min_on_an_error_minimises(caplog):
    def error(genomes, config):
        xor(genomes, config)
        for _, genome in genomes:
            genome.fitness = 4 - genome.fitness

    population = population_of(fitness_criterion="min", fitness_threshold=0.01)
    population.add_reporter(statistics := neat.StatisticsReporter())
    winner = population.run(error, 8)
    least = min(genome.fitness for genome in statistics.most_fit_genomes)
    assert (
        winner.fitness
        == least
        == statistics.best_genome().fitness
        == evotape.info(population.tape).best_fitness
    )
    assert "taken to minimise" in caplog.text and evotape.verify(population.tape)


def test_a_checkpoint_keeps_scores_and_genes_that_the_tape_lacks_and_needs_its_tape():
    population = population_of()
    population.run(luck, 2)
    members, population.generation = list(population.population.values()), 40
    members[5].fitness, members[6].nodes[0].bias = 7.0, 3.0
    neat.Checkpointer(1).save_checkpoint(population.config, population.population, None, 40)
    restored = neat.Checkpointer.restore_checkpoint("neat-checkpoint-40")
    again = list(restored.population.values())
    assert (again[5].fitness, again[6].nodes[0].bias) == (7, 3)
    restored.run(luck, 1)
    assert restored.generation == 41 and evotape.verify(restored.tape)
    Path("far").mkdir()
    with pytest.raises(evotape.TapeError, match="needs its tape"):
        neat.Checkpointer.restore_checkpoint(shutil.copy("neat-checkpoint-40", "far"))


def test_a_checkpoint_of_neat_python_goes_on_and_runs_none_of_its_code():
    old = theirs.Population(config_of(theirs, initial_connection="partial_direct 0.5", **ENDLESS))
    for reporter in (theirs.Checkpointer(3), theirs.StatisticsReporter()):
        old.add_reporter(reporter)
    old.run(xor_with(theirs), 3)
    restored = neat.Checkpointer.restore_checkpoint("neat-checkpoint-3")
    assert [g.size() for g in restored.population.values()] == [
        g.size() for g in old.population.values()
    ]
    restored.run(xor, 1)
    assert restored.generation == 4 and evotape.verify(restored.tape)

    Path("other").write_bytes(gzip.compress(b"cos\nmkdir\n(S'made'\ntR."))
    with pytest.raises(evotape.SettingError, match=r"holds os\.mkdir"):
        neat.Checkpointer.restore_checkpoint("other")
    assert not Path("made").exists()


def test_founders_with_hidden_neurons_form_about_as_many_species_as_there():
    values = {"num_hidden": 2, "initial_connection": "full_direct", "pop_size": 40}
    counts = [
        len(each.Population(config_of(each, **values)).species.species) for each in (neat, theirs)
    ]
    assert counts[0] > 3 and counts[0] == pytest.approx(counts[1], rel=0.6)


def test_a_checkpoint_is_also_found_by_the_number_of_its_last_generation():
    population = neat.Population(config_of(**ENDLESS), seed=1)
    population.add_reporter(neat.Checkpointer(3))
    population.run(xor_with(neat), 4)
    assert neat.Checkpointer.restore_checkpoint("neat-checkpoint-2").generation == 3
    with pytest.raises(evotape.SettingError, match="no such file"):
        neat.Checkpointer.restore_checkpoint("neat-checkpoint-1")


def test_a_size_of_zero_waits_for_the_program_to_set_one():
    config = config_of(pop_size=0)
    with pytest.raises(evotape.SettingError, match="population"):
        neat.Population(config)
    config.pop_size = 7
    assert len(neat.Population(config).population) == 7


def test_genes_that_were_written_by_hand_outlast_a_close():
    population = population_of()
    for genome in population.population.values():
        genome.nodes[0].bias = 0.25
    population.species.speciate(population.config, population.population, 0)
    population.close()
    population.run(luck, 1)
    assert evotape.sql("select distinct bias from nodes", population.tape) == [{"bias": 0.25}]
