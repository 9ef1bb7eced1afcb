import math
from pathlib import Path

import pytest

import evotape
from evotape.experiments.tasks.truth_tables import TruthTable

BUDGET = {"evaluations": 4000, "population": 50, "workers": 1}


@pytest.fixture(scope="module")
def sweeps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweeps")
    evotape.sweep("xor", seeds="0..29", out=folder / "a", **BUDGET)
    evotape.sweep("xor", seeds="30..59", out=folder / "b", **BUDGET)
    evotape.sweep(
        "xor", seeds="0..14", out=folder / "crippled", set=["add_neuron_rate=0"], **BUDGET
    )
    return folder


def test_a_crippled_setting_is_worse_and_its_failures_count(sweeps):
    found = evotape.compare(sweeps / "a", sweeps / "crippled")
    success, cost, fitness, size = found.measures
    assert found.is_worse and list(found.settings) == ["add_neuron_rate", "pinned"]
    assert (success.b, cost.b) == (0, math.inf) and success.interval[1] < 0
    assert max(success.p, cost.p, size.p) < 0.01 and fitness.a > fitness.b
    assert evotape.compare(sweeps / "crippled", sweeps / "a").verdict == "better"


@pytest.mark.parametrize("pair", [("a", "a"), ("a", "b"), ("crippled", "crippled")])
def test_a_setting_is_no_worse_than_itself(sweeps, pair):
    found = evotape.compare(*(sweeps / name for name in pair), alpha=0.01)
    assert found.verdict == "no clear difference" and not found.settings
    assert found.overall.interval[0] < found.overall.effect < found.overall.interval[1]


def test_unsolved_runs_are_ranked_by_fitness_in_the_tasks_direction():
    def error(network):
        return abs(network.activate([1, 1])[0] - 0.3)

    options = {"inputs": 2, "outputs": 1, "minimise": True, "population": 10, "generations": 25}
    options |= {"seeds": "0..9", "workers": 1}
    evotape.sweep(error, out="a", **options)
    frozen = {"mutation_rate": 0, "topology_mutation_rate": 0, "breeding.crossover_rate": 0}
    evotape.sweep(error, out="b", set=frozen, **options)
    assert evotape.compare("a", "b").is_worse


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("parity-3", {}, "different tasks"),
        ("xor", {"evaluations": 100}, "different budgets: stops.evaluations"),
        ("xor", {"seeds": "0..2"}, "needs 5 runs a side"),
    ],
)
def test_unlike_sweeps_are_refused(sweeps, task, options, message):
    evotape.sweep(task, out="c", **{"seeds": "0..4"} | BUDGET | options)
    with pytest.raises(evotape.SettingError, match=message):
        evotape.compare(sweeps / "a", "c")


def test_equal_generations_of_unequal_populations_are_unequal_budgets():
    for size in (10, 20):
        evotape.sweep("xor", seeds="0..4", out=str(size), population=size, generations=2, workers=1)
    with pytest.raises(evotape.SettingError, match="populations of 10 and 20"):
        evotape.compare("10", "20")


def test_unfinished_runs_are_refused(sweeps):
    evotape.sweep("xor", seeds="0..5", out="c", **BUDGET)
    Path("c/seed-4.tape").unlink()
    Path("c/seed-2.tape").write_bytes(Path("c/seed-2.tape").read_bytes()[:-9])
    with pytest.raises(evotape.SettingError, match="2 unfinished runs, the first of seed 2"):
        evotape.compare(sweeps / "a", "c")


def test_fitness_on_another_scale_does_not_count():
    def fitness(network):
        return network.activate([1, 1])[0] + int(Path("bonus").read_text())

    options = {"inputs": 2, "outputs": 1, "population": 10, "generations": 5, "workers": 1}
    for bonus in "01":
        Path("bonus").write_text(bonus)
        evotape.sweep(fitness, seeds="0..7", out=bonus, **options)
    found = evotape.compare("0", "1")
    assert (found.verdict, found.overall.p) == ("no clear difference", 1)
    assert "one genome scores" in found.fitness_left_out and len(found.measures) == 3


@pytest.mark.parametrize(("bonus", "seeds"), [(1, "0..7"), (1, "8..15"), (0, "0..7")])
def test_an_edited_built_in_task_is_ranked_by_fitness_only_if_shown_the_same(
    monkeypatch, bonus, seeds
):
    options = {"population": 10, "generations": 3, "workers": 1}
    evotape.sweep("xor", seeds="0..7", out="a", **options)
    evaluate = TruthTable.evaluate

    def edited(task, networks, seed):
        scores = evaluate(task, networks, seed)
        scores.fitness += 100 * bonus
        return scores

    monkeypatch.setattr(TruthTable, "evaluate", edited)
    monkeypatch.setattr("evotape.experiments.problems.resolve.folder_hash", lambda _: "edited")
    evotape.sweep("xor", seeds=seeds, out="b", **options)
    found = evotape.compare("a", "b")
    assert found.verdict == "no clear difference" and bool(found.fitness_left_out) == bool(bonus)
