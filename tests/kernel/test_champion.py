"""The champion is chosen by what selection has not seen: validation, or repeats under noise."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import evotape
from evotape.kernel.codes import Merit

CASES = np.random.default_rng(0).uniform(-1, 1, (4000, 2))
FIVE = {"inputs": 2, "outputs": 1, "minimise": True, "seed": 1, "population": 50}
ONE = {"inputs": 1, "outputs": 1, "seed": 1, "population": 20}


def error_on(network, cases):
    return float(((network.activate(cases)[:, 0] > 0.5) != (cases[:, 0] > cases[:, 1] ** 2)).mean())


def five_cases(network, seed):
    return error_on(network, np.random.default_rng(seed).uniform(-1, 1, (5, 2)))


def column(query, tape):
    return [value for row in evotape.sql(query, tape) for value in row.values()]


def output(network):
    return float(network.activate([0.1])[0])


@pytest.mark.parametrize("minimise", [False, True])
def test_the_best_validation_of_the_whole_run_is_champion(minimise):
    def fitness(network):
        return {"fitness": output(network), "validation": float(np.sin(40 * output(network)))}

    result = evotape.run(fitness, **ONE, minimise=minimise, generations=15, out="a.tape")
    best = column(f"select {'min' if minimise else 'max'}(validation) from evaluations", "a.tape")
    assert [fitness(result.champion)["validation"]] == best == [result.held_out_score]
    assert evotape.verify("a.tape")


def test_among_solvers_validation_chooses_and_a_solver_beats_the_rest():
    def fitness(network):
        return {"fitness": output(network), "validation": -output(network)}

    result = evotape.run(fitness, **ONE, goal=0.6, keep_going=True, generations=8, out="a.tape")
    least = column("select min(fitness) from evaluations where solved", "a.tape")
    assert [output(result.champion)] == least
    assert column("select min(fitness) from evaluations", "a.tape")[0] < 0.6 <= least[0]


def test_a_better_solver_replaces_the_first():
    result = evotape.run(output, **ONE, goal=0.6, keep_going=True, generations=8, record=False)
    assert result.state.champion.genome_id > result.state.progress.solver_id
    assert output(result.champion) == result.best_fitness


def test_under_noise_the_champion_is_truly_good_and_its_score_is_honest():
    fixed = FIVE | {"generations": 40, "preset": "classic"}  # a controller would notice the noise
    lucky = evotape.run(five_cases, **fixed, set={"champion.held_out": False})
    raced = evotape.run(five_cases, **fixed, out="a.tape")
    true_error = error_on(raced.champion, CASES)
    assert lucky.best_fitness == raced.best_fitness == 0
    assert true_error < 0.15 < error_on(lucky.champion, CASES)
    assert abs(raced.held_out_score - true_error) < 0.08
    assert np.array_equal(lucky.state.population.fitness, raced.state.population.fitness)
    assert 0.08 < column("select count(*) from repeats", "a.tape")[0] / raced.evaluations < 0.2
    assert evotape.verify("a.tape", evaluate=True, task=five_cases)


def test_a_noisy_run_resumes_forks_and_shares_its_work_to_the_same_digest():
    whole = evotape.run(five_cases, **FIVE, generations=12, out="a.tape")
    evotape.run(five_cases, **FIVE, generations=5, out="b.tape")
    others = [
        evotape.resume("b.tape", task=five_cases, generations=12),
        evotape.fork("a.tape", at=7, task=five_cases, out="c.tape"),
        evotape.run(
            five_cases, **FIVE, generations=12, executor=ThreadPoolExecutor(2), record=False
        ),
    ]
    for other in others:
        assert (other.digest, other.state_digest) == (whole.digest, whole.state_digest)
        assert other.report == whole.report
    assert evotape.open("b.tape").result().state_digest == whole.state_digest


@pytest.mark.parametrize("by_goal", [True, False])
def test_a_lucky_draw_solves_nothing(by_goal):
    def fitness(network, seed):
        error = five_cases(network, seed)
        return error if by_goal else {"fitness": error, "solved": error == 0}

    goal = 0.1 if by_goal else None
    result = evotape.run(fitness, **FIVE, preset="classic", goal=goal, generations=80, out="a.tape")
    assert result.solved
    assert error_on(result.champion, CASES) < 0.17
    count = f"select count(*) from repeats where genome_id = {result.state.progress.solver_id}"
    assert column(count, "a.tape")[0] >= 32
    assert column("select min(genome_id) from genomes where solved", "a.tape")[0] < 50


@pytest.mark.parametrize("goal", [None, 0.9])
def test_noise_that_no_seed_states_is_noticed(goal):
    draws = random.Random(0)
    result = evotape.run(lambda _: draws.random(), **ONE, goal=goal, generations=6, out="a.tape")
    assert column("select generation from noise", "a.tape") == [0 if goal else 1]
    assert not result.solved
    assert 0.3 < result.held_out_score < 0.7
    assert column("select count(gain) from genomes where changes > 0", "a.tape") == [0]
    assert evotape.verify("a.tape")


def test_rounding_is_no_noise_and_costs_no_repeats():
    draws = random.Random(0)
    result = evotape.run(lambda n: output(n) * (1 + 1e-9 * draws.random()), **ONE, generations=6)
    assert not result.is_noisy
    assert column("select count(*) from repeats", result.path) == [0]


def test_told_scores_under_noise_do_not_crown_one_early_fluke():
    with evotape.Evolution(**ONE, generations=12, out="a.tape") as evolution:
        for networks in evolution:
            luck = 100.0 * (evolution.generation == 2)
            evolution.tell([output(network) + luck for network in networks])
    champion = evolution.state.champion
    assert (champion.merit, champion.generation) == (Merit.RECENT, 11)
    assert evotape.verify("a.tape")


def test_luck_is_not_credited_to_mutations():
    def fitness(network, seed):
        return -abs(output(network) - 0.9) + seed % 1000

    evotape.run(fitness, **ONE, generations=15, out="a.tape")
    for query in ("genomes where changes > 0", "breakthroughs"):
        assert 0 < column(f"select max(abs(gain)) from {query}", "a.tape")[0] < 1
    line = evotape.explain("a.tape", task=fitness).sections[2]
    assert line.rows
    assert all(0 < row["gain"] < 1 for row in line.rows)
    assert not evotape.explain("a.tape").sections[2].rows


@pytest.mark.parametrize("changes", [{}, {"exoself.enabled": True, "exoself.max_attempts": 5}])
def test_rare_luck_solves_nothing(changes):
    draws = random.Random(0)

    def fitness(network):
        return output(network) + 5 * (draws.random() < 0.01)

    result = evotape.run(fitness, **ONE, goal=3, generations=25, set=changes, record=False)
    assert result.best_fitness > 3
    assert not result.solved


def test_noise_is_noticed_without_elites():
    draws = random.Random(0)
    options = {"generations": 3, "set": {"breeding.elites": 0}, "record": False}
    assert evotape.run(lambda _: draws.random(), **ONE, **options).is_noisy


def test_a_seed_on_which_every_genome_fails_does_not_freeze_the_champion():
    def fitness(network, seed):
        return np.nan if seed % 5 == 0 else -abs(output(network) - 0.99)

    result = evotape.run(fitness, **ONE, generations=20, record=False)
    assert -0.02 < result.held_out_score <= 0
    assert "NaN on" in result.report["held out"]


@pytest.mark.parametrize(("goal", "is_solved"), [(0.9, True), (1.3, False)])
def test_a_task_that_takes_whole_rounds_is_not_solved_by_luck_either(goal, is_solved):
    class Whole:
        facts = evotape.Facts(
            "w", (evotape.Sensor("x"),), (evotape.Actuator("y"),), goal=goal, noisy=True
        )

        def evaluate(self, networks, seed):
            scores = evotape.Scores.blank(len(networks))
            luck = np.random.default_rng(seed).normal(0, 0.3, len(networks))
            scores.fitness[:] = [output(network) for network in networks] + luck
            return scores

    result = evotape.run(Whole(), seed=1, population=30, generations=40, out="a.tape")
    assert result.best_fitness > 1.3
    assert result.solved == is_solved
    assert result.generations >= 8
    assert evotape.verify("a.tape")


def test_on_a_table_validation_chooses_among_the_fittest_of_each_generation():
    rows = np.random.default_rng(0).normal(size=(100, 6))
    rows[:, 5] += rows[:, 0]
    np.savetxt("t.csv", rows, delimiter=",", header="a,b,c,d,e,y", comments="")
    result = evotape.run("t.csv", target="y", seed=1, generations=60, out="a.tape")
    fittest = "select arg_max(validation, fitness) from evaluations group by generation"
    (luckiest,) = column("select max(validation) from evaluations", "a.tape")
    assert result.held_out_score == max(column(fittest, "a.tape")) < luckiest


def test_validation_chooses_in_a_told_run_that_has_noise_and_a_goal():
    draws = random.Random(0)
    with evotape.Evolution(**ONE, goal=5, generations=10, out="a.tape") as evolution:
        for networks in evolution:
            outputs = map(output, networks)
            evolution.tell([{"fitness": y + draws.random(), "validation": -y} for y in outputs])
    best = column("select max(validation) from evaluations", "a.tape")
    assert evolution.result.is_noisy
    assert [-output(evolution.champion)] == best
