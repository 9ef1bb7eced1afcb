"""What a resume is given takes effect: a goal, an edited task, settings, and earlier rates."""

from pathlib import Path

import numpy as np
import pytest

import evotape

ONE = {"inputs": 1, "outputs": 1, "seed": 1, "population": 20}
EDITED = "def fitness(network):\n    y = network.activate([0.1])[0]\n    return {}\n"


def output(network):
    return float(network.activate([0.01])[0])


def write_task(answer):
    Path("task.py").write_text(EDITED.format(answer))
    return "task.py:fitness"


@pytest.mark.parametrize("how", ["resume", "fork"])
def test_a_higher_goal_makes_a_solved_run_go_on(how):
    first = evotape.run(output, **ONE, goal=0.5, out="a.tape")
    where = {"at": 0, "out": "b.tape"} if how == "fork" else {}
    second = getattr(evotape, how)("a.tape", task=output, goal=0.99, **where)
    assert output(first.champion) < 0.99 <= output(second.champion)
    assert second.solved
    assert second.evaluations_to_solve > first.evaluations
    assert evotape.sql("select goal from rejudgings", second.path) == [{"goal": 0.99}]
    assert evotape.verify(second.path, evaluate=True, task=output)


def test_a_goal_out_of_reach_is_not_solved_even_with_no_budget_left():
    evotape.run(output, **ONE, goal=0.5, generations=3, keep_going=True, out="a.tape")
    assert not evotape.resume("a.tape", task=output, goal=2.0).solved
    assert evotape.open("a.tape").result().outcome.startswith("not solved")
    assert evotape.resume("a.tape", task=output).generations == 4


def test_a_told_run_takes_a_new_goal():
    for goal in (0.5, 0.99):
        with evotape.Evolution(**ONE, goal=goal, out="a.tape", resume=True) as evolution:
            evolution.change({"species.target": 3})
            for networks in evolution:
                evolution.tell([output(network) for network in networks])
    assert output(evolution.champion) >= 0.99


def test_an_edited_objective_leaves_no_old_score_standing():
    first = evotape.run(write_task("100 * y"), **ONE, generations=8, out="a.tape")
    second = evotape.resume("a.tape", task=write_task("-abs(y - 0.3)"), generations=20)
    assert first.best_fitness > 90
    assert -0.05 < second.state.champion.fitness == second.best_fitness <= 0
    assert (second.state.species["record"] <= 0).all()
    assert not second.is_noisy
    gains = "select max(abs(gain)) as most from genomes where generation >= 8"
    assert evotape.sql(gains, "a.tape")[0]["most"] < 1
    later = "from breakthroughs where generation > 8"
    assert evotape.sql(later, "a.tape")
    assert evotape.verify("a.tape")


def test_an_edit_that_changes_no_score_loses_no_champion():
    answer = "{'fitness': y, 'validation': -abs(y - 0.5)}"
    first = evotape.run(write_task(answer), **ONE, generations=10, out="a.tape")
    second = evotape.resume("a.tape", task=write_task(f"{answer}  # a comment"))
    assert first.state.champion.generation < 8
    assert second.generations == 11
    assert second.state.champion[:5] == first.state.champion[:5]
    assert evotape.open("a.tape").result().state_digest == second.state_digest
    assert evotape.verify("a.tape")


def test_settings_given_to_a_finished_run_are_kept_for_when_it_goes_on():
    evotape.run("xor", seed=1, population=20, generations=2, out="a.tape")
    assert evotape.resume("a.tape", population=30).stopped == "generations"
    assert evotape.open("a.tape").result().stopped == "generations"
    assert len(evotape.resume("a.tape", generations=3).state.population) == 30


def test_a_rate_given_before_a_controller_took_over_holds():
    evotape.run(
        "xor", seed=1, generations=2, set={"mutation_rate": 0.5}, controller="none", out="a.tape"
    )
    evotape.resume("a.tape", generations=3, keep_going=True)
    evotape.resume("a.tape", generations=5, controller="liquid")
    steered = {
        row["parameter"] for row in evotape.sql("select parameter from meta_actions", "a.tape")
    }
    assert "mutation_rate" not in steered
    assert "mutation_strength" in steered


def test_a_table_stops_once_validation_has_long_stopped_improving():
    rows = np.random.default_rng(0).normal(size=(80, 4))
    np.savetxt("t.csv", rows, delimiter=",", header="a,b,c,y", comments="")
    options = {"target": "y", "seed": 1, "population": 20}
    result = evotape.run("t.csv", **options, out="a.tape")
    assert result.stopped == "patience"
    assert result.generations == result.state.champion.generation + 41
    assert "solved" not in result.outcome
    assert "solved" not in evotape.report("a.tape", out="a.html").read_text().split("<script")[0]
    longer = result.generations + 5
    assert evotape.resume("a.tape", generations=longer).generations == longer


def test_a_lower_goal_keeps_a_champion_that_meets_it():
    def fitness(network):
        return {"fitness": output(network), "validation": -abs(output(network) - 0.7)}

    first = evotape.run(fitness, **ONE, goal=5, generations=25, out="a.tape")
    second = evotape.resume("a.tape", task=fitness, goal=0.2)
    assert second.solved
    assert second.champion.genome_id == first.champion.genome_id


@pytest.mark.parametrize(
    "answer",
    ["y - read() + random.gauss(0, 0.01)", "{'fitness': y, 'validation': y - read()}"],
    ids=["under noise", "in validation alone"],
)
def test_a_changed_file_is_a_new_objective(answer):
    task = write_task(answer)
    with Path("task.py").open("a") as file:
        file.write("import pathlib, random\n")
        file.write("def read(): return float(pathlib.Path('target.txt').read_text())\n")
    Path("target.txt").write_text("0")
    evotape.run(task, **ONE, generations=5, out="a.tape")
    evotape.resume("a.tape", task=task, generations=7)
    Path("target.txt").write_text("2")
    result = evotape.resume("a.tape", task=task, generations=9)
    assert evotape.sql("select generation from rejudgings", "a.tape") == [{"generation": 7}]
    assert result.held_out_score < 0
