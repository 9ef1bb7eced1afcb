"""What programs written for neat-python do."""

import copy
import gzip
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

import evotape
from evotape import neat
from support.ini import config_of, xor_with

xor = xor_with(neat)


def population_of(**values):
    return neat.Population(config_of(**{"pop_size": 30} | values), seed=1)


def test_a_run_leaves_a_tape_that_verifies_and_answers_sql():
    population = neat.Population(config_of(), seed=2)
    winner = population.run(xor)
    assert winner is population.best_genome and winner.fitness >= 3.9
    assert evotape.verify(population.tape)
    (run,) = evotape.sql("from runs", population.tape)
    assert (run["solved"], run["stopped"]) == (True, "solved")
    assert (run["generations"], run["best_fitness"]) == (population.generation + 1, winner.fitness)
    kept = evotape.open(population.tape).champion
    network = neat.nn.FeedForwardNetwork.create(winner, population.config)
    assert network.activate([0, 1]) == kept.activate([0, 1]).tolist()
    population.run(xor, 1)
    assert evotape.info(population.tape).generations == run["generations"] + 1


def test_a_program_that_starts_or_continues_repeats_itself():
    for out, lengths in (("a.tape", [4]), ("b.tape", [1, 3])):
        for length in lengths:
            population = neat.Population(config_of(pop_size=9), seed=7, out=out, resume=True)
            population.run(xor, length)
            population.close()
    assert evotape.diff("a.tape", "b.tape").same


def test_seeding_random_repeats_a_run_and_short_runs_add_up():
    digests = []
    for lengths in ([6], [1] * 6, [2, 0, 4]):
        random.seed(7)
        population = neat.Population(config_of(pop_size=20))
        for length in lengths:
            population.run(xor, length)
        digests.append(population.digest)
    assert len(set(digests)) == 1 and population.generation == 6


def test_a_round_robin_over_slices_with_attributes_of_its_own():
    def eval_genomes(genomes, config):
        for at, (key, genome) in enumerate(genomes):
            assert key == genome.key and isinstance(genomes, list)
            genome.fitness, genome.rounds = genome.fitness or 0, getattr(genome, "rounds", 0) + 1
            for _, rival in genomes[at + 1 :]:
                rival.fitness = rival.fitness or 0
                max(genome, rival, key=lambda each: each.size()).fitness += config.prize

    population = population_of(pop_size=5, fitness_threshold=1e9)
    population.config.prize = np.float32(0.5)
    assert population.run(eval_genomes, 6).rounds > 1  # an elite is the same object again


@pytest.mark.parametrize(("criterion", "generation"), [("max", 1), ("mean", 3), ("min", 5)])
def test_the_criterion(criterion, generation):
    def eval_genomes(genomes, _):
        for at, (_, genome) in enumerate(genomes):
            genome.fitness = population.generation + at

    population = population_of(pop_size=5, fitness_criterion=criterion, fitness_threshold=5)
    population.run(eval_genomes)
    assert population.generation == generation and evotape.info(population.tape).solved


def test_reporters_hear_what_they_would_and_species_are_known_before_scores(capsys):
    heard, ahead = [], {}

    class Listener(neat.reporting.BaseReporter):
        def start_generation(self, generation):
            heard.append(generation)

        def post_evaluate(self, config, genomes, species, best):
            heard.append("scored")
            assert best.fitness == max(genome.fitness for genome in genomes.values())
            assert {key: species.get_species_id(key) for key in genomes} == ahead

        def species_stagnant(self, sid, species):
            stagnant.append(sid)

        def end_generation(self, config, genomes, species):
            heard.append("bred")
            assert sum(len(each.members) for each in species.species.values()) == len(genomes) == 30

        def found_solution(self, config, generation, best):
            heard.append("done")

    def eval_genomes(genomes, config):
        ahead.clear()
        ahead.update({key: population.species.get_species_id(key) for key, _ in genomes})
        xor(genomes, config)

    stagnant, statistics = [], neat.StatisticsReporter()
    population = population_of(
        no_fitness_termination=1, compatibility_threshold=1.5, max_stagnation=2
    )
    for reporter in (Listener(), neat.StdOutReporter(True), statistics):
        population.add_reporter(reporter)
    population.run(eval_genomes, 8)
    assert heard == [each for n in range(8) for each in (n, "scored", "bred")] + ["done"]
    assert "best fitness" in capsys.readouterr().out
    ended = evotape.sql("from species_endings where reason = 'stagnant'", population.tape)
    assert ended and {row["species_id"] for row in ended} <= set(stagnant)
    rows = evotape.sql("from generations order by generation", population.tape)
    assert statistics.get_fitness_mean() == pytest.approx([row["mean_fitness"] for row in rows])
    assert [g.fitness for g in statistics.most_fit_genomes] == [row["best_fitness"] for row in rows]
    assert [sum(map(bool, s)) for s in statistics.get_species_sizes()] == [
        r["species_count"] for r in rows
    ]
    assert statistics.best_unique_genomes(3)[0].fitness == statistics.best_genome().fitness
    statistics.save()
    assert len(Path("species_fitness.csv").read_text().splitlines()) == 8


def test_a_config_that_changes_during_a_run_takes_effect():
    class Steering(neat.BaseReporter):
        def end_generation(self, config, genomes, species):
            config.species_set_config.compatibility_threshold /= 2
            config.pop_size += 1

    population = population_of()
    population.config.genome_config.conn_add_prob = 0.25
    population.add_reporter(Steering())
    population.run(xor, 3)
    query = (
        "select count(*) as n, max(threshold) as t from speciations group by generation order by 1"
    )
    assert [tuple(r.values()) for r in evotape.sql(query, population.tape)] == [
        (30, 3),
        (31, 1.5),
        (32, 0.75),
    ]
    assert evotape.verify(population.tape)
    assert evotape.info(population.tape).settings["add_connection_rate"] == 0.25


def score_one(genome, config):
    xor([(genome.key, genome)], config)
    return genome.fitness


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("evaluator", [neat.ParallelEvaluator, neat.ThreadedEvaluator])
def test_scoring_in_parallel_gives_the_same_run(evaluator):
    alone, together = population_of(), population_of()
    alone.run(xor, 4)
    with evaluator(2, score_one) as workers:
        together.run(workers.evaluate, 4)
    assert together.digest == alone.digest


def test_a_pickled_winner_is_small_and_works():
    population = population_of(pop_size=300, feed_forward=False)
    winner = population.run(xor, 3)
    winner.name, data = "mine", pickle.dumps(winner)
    network = neat.nn.RecurrentNetwork.create(winner, population.config)
    for twin in (pickle.loads(pickle.dumps(winner)), copy.deepcopy(winner)):
        assert (twin.name, twin.fitness, twin.connections) == (
            "mine",
            winner.fitness,
            winner.connections,
        )
        again = pickle.loads(
            pickle.dumps(
                neat.nn.RecurrentNetwork.create(twin, pickle.loads(pickle.dumps(population.config)))
            )
        )
        network.reset()
        assert [again.activate([1, 0]) for _ in "abc"] == [network.activate([1, 0]) for _ in "abc"]
    assert len(data) < 2000 and f"Key: {winner.key}" in str(winner)
    assert len(pickle.dumps(network)) < 4000


def test_a_pruned_copy_computes_the_same_with_fewer_genes():
    population = population_of(conn_delete_prob=0.9, node_add_prob=0.9)
    population.run(xor, 8)
    pairs = [
        (g, g.get_pruned_copy(population.config.genome_config))
        for g in population.population.values()
    ]
    for pair in pairs:
        a, b = (neat.nn.FeedForwardNetwork.create(each, population.config) for each in pair)
        assert a.activate(np.array([[0.3], [1]])) == b.activate((0.3, 1))
    assert any(len(pruned.nodes) < len(whole.nodes) for whole, pruned in pairs)


def test_a_checkpoint_is_a_point_on_the_tape():
    population = population_of()
    population.config.level, population.config.table = {"name": "first"}, {1: (2, 3)}
    population.add_reporter(neat.Checkpointer(3))
    population.run(xor, 6)
    digest, original = population.digest, population.tape.read_bytes()
    for name, left in (("neat-checkpoint-3", 3), ("neat-checkpoint-6", 0)):
        restored = neat.Checkpointer.restore_checkpoint(name)
        assert restored.generation == 6 - left and restored.config.level == {"name": "first"}
        assert not hasattr(restored.config, "table")
        assert any(genome.fitness for genome in restored.population.values())
        restored.run(xor, left)
        assert restored.digest == digest and restored.tape != population.tape
        assert list(restored.population) == list(population.population)
    assert population.tape.read_bytes() == original and Path(name).stat().st_size < 20_000
    population.close()
    restored = neat.Checkpointer.restore_checkpoint(name, config_of(pop_size=40))
    restored.run(xor, 1)
    assert restored.tape == population.tape and len(restored.population) == 40
    assert evotape.verify(restored.tape)


def test_a_checkpoint_before_any_generation_or_from_another_folder(monkeypatch):
    population, checkpointer = population_of(), neat.Checkpointer(2)
    checkpointer.save_checkpoint(population.config, population.population, population.species, 0)
    population.add_reporter(checkpointer)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    population.run(xor, 2)
    for name, left in (("../neat-checkpoint-0", 2), ("neat-checkpoint-2", 0)):
        restored = neat.Checkpointer.restore_checkpoint(name)
        restored.run(xor, left)
        assert restored.digest == population.digest


def test_neat_pythons_longer_names_import():
    from evotape.neat.nn.recurrent import RecurrentNetwork
    from evotape.neat.stagnation import DefaultStagnation

    assert RecurrentNetwork is neat.nn.recurrent.RecurrentNetwork is neat.nn.RecurrentNetwork
    assert DefaultStagnation is neat.DefaultStagnation


def test_a_checkpoint_that_cannot_be_restored_says_why():
    Path("old").write_bytes(gzip.compress(pickle.dumps("theirs")))
    with pytest.raises(evotape.SettingError, match="cannot be restored as a checkpoint"):
        neat.Checkpointer.restore_checkpoint("old")
    for seed in (1, 2):
        population = neat.Population(config_of(pop_size=9), seed=seed, out="a.tape", overwrite=True)
        population.add_reporter(neat.Checkpointer(1, filename_prefix=f"{seed}-"))
        population.run(xor, 1)
        population.close()
    with pytest.raises(evotape.TapeError, match="no longer the run"):
        neat.Checkpointer.restore_checkpoint("1-1")


def test_mistakes_raise_what_programs_catch_and_lose_nothing():
    population = population_of()
    with pytest.raises(RuntimeError, match="genome 1 was given no fitness"):
        population.run(lambda genomes, config: xor(genomes[:1], config), 1)
    with pytest.raises(RuntimeError, match="takes 2 inputs, not 3"):
        neat.nn.FeedForwardNetwork.create(population.population[0], None).activate([1, 2, 3])
    with pytest.raises(TypeError, match="is None"):
        neat.nn.FeedForwardNetwork.create(population.population[0], None).activate([1, None])
    population.run(xor, 2)
    untroubled = population_of()
    untroubled.run(xor, 2)
    assert population.digest == untroubled.digest


def test_what_is_not_supported_is_refused_by_name():
    with pytest.raises(evotape.SettingError, match=r"neat\.iznn is not supported"):
        neat.iznn.IZGenome  # noqa: B018
    with pytest.raises(evotape.SettingError, match="such as Mine"):
        type("Mine", (neat.DefaultGenome,), {})
    with pytest.raises(evotape.SettingError, match="such as 'norm'"):
        config_of().genome_config.add_aggregation("norm", sum)
    with pytest.raises(evotape.SettingError, match=r"DefaultGenome.mutate_add_node is not"):
        neat.DefaultGenome(1).mutate_add_node(None)
    own = type("Breeder", (neat.DefaultReproduction,), {})
    with pytest.raises(evotape.SettingError, match="Breeder is not supported"):
        neat.config.Config(
            neat.DefaultGenome, own, neat.DefaultSpeciesSet, neat.DefaultStagnation, "config"
        )
    assert not Path("runs").exists()
