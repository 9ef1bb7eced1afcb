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
    (low, high), effect = found.overall.interval, found.overall.effect
    # Without a hidden neuron every run ends at the same score, so no resampling differs.
    assert low == effect == high == 0.5 if "crippled" in pair else low < effect < high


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


@pytest.mark.slow
def test_several_arms_are_each_compared_with_the_first_and_corrected(sweeps):
    pytest.importorskip("matplotlib")
    found = evotape.compare(
        sweeps / "a", sweeps / "b", sweeps / "crippled", table="a.md", figure="a.svg"
    )
    alone = evotape.compare(sweeps / "a", sweeps / "crippled")
    assert [each.verdict for each in found.comparisons] == ["no clear difference", "worse"]
    assert found.is_worse and found.comparisons[1].overall.p == pytest.approx(2 * alone.overall.p)
    assert Path("a.md").read_text().count("overall") == 2 and Path("a.svg").stat().st_size
    with pytest.raises(evotape.SettingError, match="md exists"):
        evotape.compare(sweeps / "a", sweeps / "b", table="a.md")


def test_a_grid_has_a_folder_for_each_combination():
    options = {"seeds": "0..4", "evaluations": 200, "workers": 1, "out": "g"}
    with pytest.raises(evotape.SettingError, match="mutation_rate"):
        evotape.sweep("xor", grid={"mutation_rate": [1, 2]}, **options)
    assert not Path("g").exists()
    grid = evotape.sweep("xor", grid=["mutation_rate=0,1", "population=10,20"], **options)
    assert [each.folder.name for each in grid.sweeps][1] == "mutation_rate=0,population=20"
    assert [each.settings["population"][1] for each in evotape.compare("g").comparisons[::2]] == [
        20,
        20,
    ]


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_a_driver_makes_the_runs_and_any_folders_compare_at_a_common_budget(workers):
    def driver(**options):
        with evotape.Evolution(inputs=1, outputs=1, goal=3, **options) as evolution:
            while evolution.generation < 12 and not evolution.done:
                evolution.tell([len(network.genome.nodes) for network in evolution.ask()])

    options = {"driver": driver, "seeds": "0..7", "workers": workers, "preset": "classic"}
    grown = evotape.sweep(out="a", population=30, **options)
    evotape.sweep(out="b", population=20, set={"add_neuron_rate": 0}, **options)
    written = Path("a/seed-0.tape").stat().st_mtime_ns
    assert evotape.sweep(out="a", population=30, **options).runs == grown.runs
    assert Path("a/seed-0.tape").stat().st_mtime_ns == written
    found = evotape.compare("a", "b")
    assert found.is_worse and found.settings["add_neuron_rate"][1] == 0


def test_failures_of_unequal_budgets_are_cut_to_the_least():
    for folder, budget in (("a", 100), ("b", 3000)):
        for seed in range(6):
            evotape.run(
                "parity-3",
                seed=seed,
                evaluations=budget,
                population=20,
                out=f"{folder}/{seed}.tape",
            )
    found = evotape.compare("a", "b")
    assert found.measures[0].a == found.measures[0].b and found.verdict == "no clear difference"
