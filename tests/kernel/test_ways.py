"""The further ways to search: scaled operators, cases, more seeds, sparse starts and restarts."""

import numpy as np
import pytest

import evotape
from support.runs import SMALL

BITS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
FIXED = {"inputs": 2, "outputs": 1, "controller": "none", "seed": 1, "population": 30}


def xor_of(rows):
    def fitness(network):
        errors = np.square(network.activate(rows)[:, 0] - [0, 1, 1, 0])
        return {"fitness": -errors.sum(), "solved": errors.max() < 0.25, "cases": -errors}

    return fitness


def column(query, tape="a.tape"):
    return [next(iter(row.values())) for row in evotape.sql(query, tape)]


def test_the_operators_solve_xor_in_any_units_and_fail_without_scaling():
    task = xor_of(BITS * [300, 0.002] + [9000, -1])
    assert evotape.run(task, **FIXED, evaluations=5000, out="a.tape").solved
    assert evotape.verify("a.tape", evaluate=True, task=task)
    assert not evotape.run(
        task, **FIXED, evaluations=5000, set={"weights.scale_inputs": False}
    ).solved


def test_units_that_are_powers_of_two_change_no_score():
    a, b = (
        evotape.run(
            xor_of(BITS * unit),
            **FIXED,
            generations=4,
            set={"weights.difference_rate": 0, "species.limit": 1},
        )
        for unit in (64, 1024)
    )
    assert np.array_equal(a.state.population.fitness, b.state.population.fitness)


def test_the_output_gain_scales_only_the_weights_into_outputs():
    def founders(gain):
        changes = {"output_gain": gain, "start.hidden": [2]}
        return evotape.run(
            "xor", controller="none", set=changes, seed=1, generations=1
        ).state.population.genes.connections

    plain, gentle = founders(1.0), founders(0.25)
    assert np.array_equal(
        gentle["weight"], np.where(plain["target"] == 2, 0.25, 1) * plain["weight"]
    )


def test_a_sparse_start_has_about_so_many_links_for_each_output():
    options = FIXED | {"inputs": 200, "outputs": 2, "generations": 1, "set": {"start.fan_in": 5}}
    genes = evotape.run(lambda _: 0.0, **options).state.population.genes
    assert genes.connection_counts.mean() == pytest.approx(10, abs=2)


@pytest.mark.parametrize("minimise", [False, True])
@pytest.mark.parametrize(("share", "breeds"), [(0.0, False), (1.0, True)])
def test_lexicase_breeds_from_the_worst_genome_if_it_alone_passes_a_case(share, breeds, minimise):
    sign, changes = -1 if minimise else 1, {"lexicase_share": share, "species.limit": 1}
    with evotape.Evolution(**FIXED, minimise=minimise, set=changes, out="a.tape") as evolution:
        evolution.ask()
        evolution.tell(
            [{"fitness": sign * n, "cases": [sign * (n == 0), sign * (n == 29)]} for n in range(30)]
        )
        parents = evolution.unfinished.population.parent_id
    assert (0 in parents) == breeds
    assert column("select count(*) from cases") == [60 * breeds]


def test_told_cases_and_inputs_outlast_an_interrupt():
    task, options = xor_of(BITS * 50), FIXED | {"set": {"lexicase_share": 0.5}, "generations": 3}
    whole = evotape.run(task, **options, keep_going=True, record=False)
    for told in (29, 1, 12, 18, 30):
        with evotape.Evolution(**options, out="a.tape", resume=True) as evolution:
            networks = evolution.ask()[-told:]
            evolution.tell({network: task(network) for network in networks})
    assert evolution.result.digest == whole.digest and evotape.verify("a.tape")


def test_cases_of_unequal_length_are_refused():
    def ragged(network):
        return {"fitness": 0, "cases": [0] * (1 + (network.genome_id == 7))}

    with pytest.raises(evotape.SettingError, match="genome 7 has 2 cases, and all need 1"):
        evotape.run(ragged, **FIXED, set={"lexicase_share": 1})


def test_a_truth_table_gives_its_cases_only_if_they_are_used():
    for share, count in ((0.0, 0), (0.5, 12 * 30 * 8)):
        evotape.run(
            "parity-3", set={"lexicase_share": share}, out="a.tape", overwrite=True, **SMALL
        )
        assert column("select count(*) from cases") == [count]
    assert evotape.verify("a.tape", evaluate=True)


def test_under_noise_fitness_is_the_mean_of_the_repeats_and_each_counts():
    def drawn(network, seed):
        return float(seed % 100)

    result = evotape.run(drawn, **FIXED, generations=3, set={"repeats": 3}, out="a.tape")
    seeds = column(
        "select seed from evaluations where genome_id = 70 "
        "union select seed from rescorings where genome_id = 70"
    )
    assert len(seeds) == 3 and result.evaluations == 3 * 3 * 30
    assert column("select fitness from genomes where genome_id = 70") == [
        pytest.approx(np.mean(np.mod(seeds, 100)))
    ]
    assert evotape.verify("a.tape", evaluate=True, task=drawn)
    assert evotape.run("xor", set={"repeats": 3}, **SMALL).evaluations == 12 * 30


def test_a_restart_brings_founders_and_new_species_and_keeps_the_champion():
    evotape.run("parity-4", out="a.tape", **SMALL)
    before = evotape.open("a.tape").state()
    after = evotape.resume("a.tape", generations=13, set={"restart_rate": 1}).state
    assert (
        set(after.population.parent_id) == {-1}
        and after.champion.genome_id == before.champion.genome_id
    )
    assert after.species["id"].min() == before.species_founded
    evotape.resume("a.tape", generations=20, set={"restart_rate": 0})
    assert set(column("select reason from species_endings where generation = 12")) == {"restarted"}
    assert column("select count(gain) from genomes where generation = 12") == [0]
    assert "started afresh in generation 12" in str(evotape.explain("a.tape")).replace("\n  ", " ")
    assert "started afresh in generation 12" in evotape.report("a.tape", out="a.html").read_text()
    assert evotape.verify("a.tape", evaluate=True)


def test_a_strategys_weights_stay_bounded_on_a_plateau():
    changes = {"strategy_share": 1, "growth_rate": 0, "weights.scale_inputs": False}
    state = evotape.run(lambda _: 0.0, **FIXED, set=changes, generations=200, record=False).state
    assert np.abs(state.population.genes.connections["weight"]).max() < 40


@pytest.mark.parametrize(
    "forbidden",
    [
        {"add_neuron_rate": 0},
        {"constraints.operators.add_neuron": 0},
        {"constraints.fixed_topology": True},
    ],
)
def test_no_graft_brings_a_neuron_that_the_user_has_forbidden(forbidden):
    evotape.run("parity-4", set=forbidden, seed=1, generations=60, out="a.tape")
    assert column("select max(mean_nodes) from generations") == [1]
