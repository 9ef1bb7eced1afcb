"""The evolution strategy: it learns, whatever the inputs' units, and is a run like any other."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import evotape
from evotape.kernel.fold.inputs import units_of
from evotape.kernel.fold.strategies import Strategies

STANDARD = np.random.default_rng(0).normal(size=(50, 6))
ROWS = STANDARD * [300, 0.002, 1, 40, 1, 0] + [900, 0.01, 0, -200, 0, 7]
TARGETS = STANDARD[:, :5] @ [0.5, -0.5, 0.4, 0.3, 0.0]
LINEAR = {"inputs": 6, "outputs": 1, "linear_outputs": True, "preset": "strategy", "seed": 1}
MIXED = {"growth_rate": 0.5, "strategy_share": 0.7}


def explained(network):
    return 1 - np.square(network.activate(ROWS)[:, 0] - TARGETS).mean() / TARGETS.var()


def test_inputs_in_any_units_are_learned_and_the_network_takes_them_raw():
    result = evotape.run(explained, **LINEAR, goal=0.98, evaluations=1000, out="a.tape")
    assert result.solved
    evotape.export("a.tape", out="a.json")
    assert explained(evotape.load("a.json")) == result.state.champion.fitness
    units = units_of(result.state)
    assert np.allclose(units.mean, ROWS.mean(axis=0))
    assert np.allclose(units.spread, [*ROWS.std(axis=0)[:-1], ROWS[0, -1]])  # the last is constant
    blind = {"weights.scale_inputs": False}
    assert not evotape.run(explained, **LINEAR, goal=0.98, evaluations=1000, set=blind).solved


def test_samples_mirror_each_other_around_the_centre():
    raw = {"weights.scale_inputs": False, "growth_rate": 0}
    evotape.run(
        "xor", preset="strategy", set=raw, seed=1, generations=4, out="a.tape", keep_going=True
    )
    state = evotape.open("a.tape").state()
    latest, samples = state.part(Strategies)
    weights = np.array(
        [[c.weight for c in state.population.genome(i).connections] for i in samples.genome_id]
    )
    assert np.array_equal(weights[0], latest.centre[1:])
    assert np.allclose(weights[1::2] + weights[2::2], 2 * weights[0], atol=1e-6)
    assert 0.6 < np.std((weights[1:] - weights[0]) / latest.step[1:]) < 1.4


def test_a_graft_changes_no_output_and_the_old_steps_outlast_it():
    options = LINEAR | {
        "set": {"strategy.gene_rate": 0, "strategy.scale_rate": 0, "growth_rate": 0}
    }
    plain = evotape.run(explained, **options, generations=7, out="a.tape")
    grown = evotape.fork("a.tape", at=5, task=explained, out="b.tape", set={"growth_rate": 1})
    assert len(grown.state.population.genes.nodes) > len(plain.state.population.genes.nodes)
    assert np.array_equal(grown.state.population.fitness, plain.state.population.fitness)
    later = evotape.resume("b.tape", task=explained, generations=8).state.part(Strategies).latest
    before = plain.state.part(Strategies).latest
    assert len(later.gene) > len(before.gene)
    assert np.array_equal(later.step[np.isin(later.gene, before.gene)], before.step)


def test_it_resumes_forks_verifies_and_shares_its_work_to_the_same_digest():
    whole = evotape.run(explained, **LINEAR, set=MIXED, generations=12, out="a.tape")
    evotape.run(explained, **LINEAR, set=MIXED, generations=5, out="b.tape")
    with ThreadPoolExecutor(2) as threads:
        shared = evotape.run(explained, **LINEAR, set=MIXED, generations=12, executor=threads)
    resumed = evotape.resume("b.tape", task=explained, generations=12)
    forked = evotape.fork("a.tape", at=7, task=explained, out="c.tape")
    for other in (shared, resumed, forked, evotape.open("b.tape").result()):
        assert (other.digest, other.state_digest) == (whole.digest, whole.state_digest)
    assert evotape.verify("a.tape")
    assert evotape.verify("a.tape", evaluate=True, task=explained)


def test_worker_processes_watch_the_same_inputs():
    rows = ROWS.copy()

    def fitness(network):
        return -abs(network.activate(rows)).sum()

    alone = evotape.run(fitness, **LINEAR, generations=3)
    assert evotape.run(fitness, **LINEAR, generations=3, workers=2).digest == alone.digest


def test_told_scores_give_the_same_run_though_it_is_interrupted():
    whole = evotape.run(explained, **LINEAR, generations=4, record=False)
    for told in (34, 34, 33, 1, 34):
        with evotape.Evolution(**LINEAR, generations=4, out="a.tape", resume=True) as evolution:
            networks = evolution.ask()
            evolution.tell({network: explained(network) for network in networks[:told]})
    assert evolution.result.digest == whole.digest


def test_sql_and_explain_show_it():
    result = evotape.run(explained, **LINEAR, set=MIXED, generations=10, out="a.tape")
    steps = evotape.sql("select step from strategies where generation = 9", "a.tape")
    assert [row["step"] for row in steps] == result.state.part(Strategies).latest.step.tolist()
    (first,) = evotape.sql("from input_moments where generation = 0 and node_id = 3", "a.tape")
    assert (first["count"], first["mean"]) == (100, pytest.approx(ROWS[:, 3].mean()))
    query = """select new_value = weight as agrees from edits e join connections c
        on e.genome_id = c.genome_id and gene = innovation where operator = 'sample_weights'"""
    assert {row["agrees"] for row in evotape.sql(query, "a.tape")} == {True}
    sample = int(result.state.part(Strategies).samples.genome_id[1])
    assert "evolution strategy" in str(evotape.explain("a.tape", genome=sample).sections[0])


def test_a_controller_sets_the_share_and_the_population():
    @evotape.controller
    def switch(view):
        if view.state.generation == 1:
            yield evotape.Action("strategy_share", 1.0)
            yield evotape.Action("population", 12)

    options = {"seed": 1, "generations": 4, "keep_going": True, "set": {"species.limit": 1}}
    evotape.run("xor", controller=switch, out="a.tape", **options)
    query = """select count(*) n, count(*) filter (origin = 'sample') s from genomes
        group by generation order by generation"""
    assert [(row["n"], row["s"]) for row in evotape.sql(query, "a.tape")] == [
        (100, 0),
        (100, 0),
        (12, 11),
        (12, 11),
    ]
    assert evotape.verify("a.tape", controller=switch)
