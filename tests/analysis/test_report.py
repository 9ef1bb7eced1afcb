"""What a report says. test_report_in_browsers.py has how it looks and behaves."""

import itertools
import math
import re
from pathlib import Path

import numpy as np
import pytest

import evotape
from evotape.analysis.report import ancestors, charts, follow, muller, scales
from evotape.analysis.report.page import page_of
from evotape.cli.progress import progress_line
from evotape.replay.read import tape as reading
from support.runs import ROOT, SMALL
from support.walk import Walk


def sections_of(*paths):
    page = page_of(
        [each for path in map(Path, paths) for each in sorted(path.glob("*.tape")) or [path]]
    )
    return page, {section.title: section for section in page.sections}


def traces(section, panel=""):
    figure = next(each.figure for each in section.panels if each.title == panel)
    return {trace.name: (list(trace.x), list(trace.y)) for trace in figure.data}


def rows(section):
    return [dict(zip(section.listing.heading, row, strict=True)) for row in section.listing.rows]


def interrupted(out, **options):
    def stop(state):
        if state.generation == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evotape.run("xor", out=out, on_generation=stop, **options)


def test_an_interrupted_run_is_not_called_unsolved():
    interrupted("a.tape", seed=1)
    evotape.run("xor", seed=1, generations=2, out="b.tape")
    assert sections_of("a.tape")[0].facts["Outcome"] == "the run was interrupted, or is going on"
    assert sections_of("b.tape")[0].facts["Outcome"].startswith("not solved; stopped at its budget")


def test_an_unfinished_run_is_no_failure():
    for seed in (1, 2):
        evotape.run("xor", seed=seed, out=f"a/{seed}.tape")
    interrupted("a/3.tape", seed=3)
    _, sections = sections_of("a")
    (row,) = rows(sections["The runs"])
    assert (row["finished"], row["solved"], row["unfinished"]) == (2, 2, 1)
    assert traces(sections["Success by budget"])["xor"][1][-1] == 100
    assert "interrupted" in rows(sections["Why each run stopped"])[2]["outcome"]
    assert evotape.sql("select max(share) as s from success_by_budget", "a") == [{"s": 1}]


def test_table_chart_and_sql_count_successes_as_their_sweep_does():
    found = evotape.sweep(
        "xor", seeds="0..19", evaluations=610, preset="classic", workers=1, out="a"
    )
    (past,) = evotape.sql("select count(*) n from runs where evaluations_to_solve > budget", "a")
    _, sections = sections_of("a")
    (row,), (x, y) = rows(sections["The runs"]), traces(sections["Success by budget"])["xor"]
    assert past["n"] and row["solved"] == found.successes == y[-1] / 5 and x[-1] == 610
    shown = re.findall(r"[\d,]+", row["evaluations per success"])
    assert shown == [f"{each:,.0f}" for each in (found.evaluations_per_success, *found.interval)]
    assert evotape.sql("select max(solved) n from success_by_budget", "a")[0]["n"] == row["solved"]


def test_runs_are_grouped_by_task_and_settings_and_compared_by_score_without_a_goal():
    def error(network):
        return abs(network.activate([1.0])[0] - 0.3)

    for population in (2, 60):
        for seed in range(6):
            options = {"minimise": True, "population": population, "generations": 3, "seed": seed}
            evotape.run(error, inputs=1, outputs=1, out=f"{population}-{seed}.tape", **options)
    page, sections = sections_of(".")
    small, large = rows(sections["The runs"])
    assert (small["group"], large["group"]) == ("population=2", "population=60")
    assert "Lower fitness is better" in page.remarks[0] and "Success by budget" not in sections
    scores = [float(each["median best fitness"].split()[0]) for each in (small, large)]
    assert scores[0] > scores[1] and "solved" not in small
    assert "population=60 against population=2" in sections["What compare finds"].caption


def test_a_setting_that_one_group_pins_is_called_steered_in_the_other():
    for folder, given in (("a", {}), ("b", {"mutation_rate": 0.3})):
        evotape.run("xor", out=f"{folder}/1.tape", set=given, **SMALL)
    found = [row["differs in"] for row in rows(sections_of("a", "b")[1]["The runs"])]
    assert found == ["mutation_rate=steered", "mutation_rate=0.3"]


def test_tasks_that_share_a_folder_are_not_pooled():
    for task in ("xor", "parity-3"):
        evotape.run(task, **SMALL)
    _, sections = sections_of("runs")
    assert list(traces(sections["Success by budget"])) == ["parity-3", "xor"]
    assert [each.title for each in sections["Best fitness so far"].panels] == ["parity-3", "xor"]


def test_it_shows_the_verdict_of_compare():
    for folder, rate in (("a", 1.0), ("b", 0.0)):
        options = {
            "evaluations": 3000,
            "preset": "classic",
            "set": {"topology_mutation_rate": rate},
        }
        evotape.sweep("xor", seeds="0..5", workers=1, out=folder, **options)
    _, sections = sections_of("a", "b")
    found, section = evotape.compare("a", "b"), sections["What compare finds"]
    assert "b against a: worse." in section.caption
    assert rows(section)[0]["p"] == f"{found.overall.p:.2g}"
    assert rows(sections["The runs"])[1]["differs in"] == "topology_mutation_rate=0.0"


def test_a_controllers_choices_are_drawn_as_steps():
    @evotape.controller
    def twice(view):
        if view.state.generation in (0, 9):
            yield evotape.Action("mutation_strength", 1.0 if view.state.generation else 5.0)

    evotape.run("xor", out="a.tape", controller=twice, **SMALL)
    x, y = traces(sections_of("a.tape")[1]["What it chose"], "mutation_strength")[
        "mutation_strength"
    ]
    slopes = (np.diff(x) != 0) & (np.diff(y) != 0)
    assert set(y) == {5, 1} and not slopes.any() and x[y.index(1)] == 9


def test_changed_settings_and_the_solution_are_marked():
    evotape.run("xor", seed=1, generations=3, out="a.tape")
    result = evotape.resume("a.tape", generations=500, set={"mutation_rate": 0.7})
    _, sections = sections_of("a.tape")
    marks = traces(sections["Fitness"])
    assert marks["settings changed"][0][0] == 3 and marks["solved"][0][0] == result.generations - 1
    assert ["generation 3", "mutation_rate", 0.7] in [
        row[:3] for row in sections["Settings"].listing.rows
    ]


def test_a_restart_is_marked():
    evotape.run("xor", seed=1, generations=3, set={"restart_rate": 1}, out="a.tape")
    assert traces(sections_of("a.tape")[1]["Fitness"])["started afresh"][0][::3] in ([1, 2], [2, 1])


def test_a_table_shows_its_validation_and_test_and_one_size_of_its_champion():
    apples = ROOT / "examples" / "apples.csv"
    target = apples.read_text().splitlines()[0].split(",")[-1]
    result = evotape.run(apples, target=target, seed=1, generations=12, out="a.tape")
    page, sections = sections_of("a.tape")
    assert (
        traces(sections["Validation"])["the champion's validation"][1][-1] == result.held_out_score
    )
    assert f"Test: {result.report['test']}" in page.remarks
    size = traces(sections["Complexity"])["both, of the champion"][1][-1]
    assert page.facts["Champion"] == f"{size:.0f} genes" and size == sum(result.state.champion.size)


def test_metrics_and_the_mean_of_the_finite_scores():
    def fitness(network):
        nth = network.genome_id % 3
        return {"fitness": [-math.inf, 1.0, 3.0][nth], "laps": [math.nan, 10, 20][nth]}

    evotape.run(fitness, inputs=1, outputs=1, population=12, generations=3, out="a.tape")
    _, sections = sections_of("a.tape")
    assert traces(sections["Fitness"])["mean"] == ([0, 1, 2], [2, 2, 2])
    laps = traces(sections["Metrics"], "laps")
    assert (laps["fittest"][1], laps["mean"][1]) == ([20] * 3, [15] * 3)


def test_one_generation_without_a_score_still_shows_its_species():
    evotape.run(lambda _: math.nan, inputs=1, outputs=1, generations=1, out="a.tape")
    _, sections = sections_of("a.tape")
    figure = sections["Species"].panels[0].figure
    assert np.nanmax(figure.data[-1].x) == 1 and figure.layout.annotations[0].text == "0"
    assert not any(each.ancestors for each in sections.values())


@pytest.mark.parametrize(
    ("scores", "is_log"),
    [
        ([*range(10, 300, 10), 100_000], True),
        ([-(10.0**-n) for n in range(-4, 20)], True),
        (np.linspace(2, 4, 30), False),
        (np.linspace(-100, 100, 30), False),
    ],
)
def test_the_scale_is_logarithmic_where_the_scores_would_lie_flat(scores, is_log):
    trace = charts.line(np.arange(len(scores)), np.array(scores, float), "best", "#000000")
    panel = scales.with_log_switch(charts.figure([trace], "", ""))
    assert panel.starts_log == is_log and (np.diff(panel.log_figure.data[0].y) > 0).all()


def test_the_muller_plot_gives_each_species_its_share(busy_tape, monkeypatch):
    monkeypatch.setattr(muller, "SPECIES_MAX", 1000)
    with evotape.connect(busy_tape, tables=["species"]) as db:
        areas = {each.name: each for each in muller.species_section(db, 80).panels[0].figure.data}
        sizes = db.sql("select species_id, size from species where generation = 40").fetchall()
    for species_id, size in sizes:
        trace = areas[f"species {species_id}"]
        edges = trace.y[trace.x == 40]
        assert (edges[1::2] - edges[::2]).sum() == pytest.approx(100 * size / 12, abs=1e-3)


def steps_of(tape):
    with evotape.connect(tape) as db:
        return ancestors.steps(db, evotape.open(tape))


def test_every_change_is_listed_with_its_values_and_the_largest_first():
    def fitness(network):  # it grows, and then shrinks
        return (
            len(network.genome.connections) * (1 if network.genome_id < 200 else -1)
            + network.genome_id
        )

    rates = {"remove_connection_rate": 0.5, "add_connection_rate": 0.5}
    options = {"preset": "classic", "population": 20, "generations": 20, "seed": 1, "set": rates}
    evotape.run(fitness, inputs=9, outputs=6, out="a.tape", **options)
    steps, walk = steps_of("a.tape"), Walk("a.tape")
    genomes = [walk.genes[int(step["title"].split()[-1])] for step in steps]
    for step, before, after in zip(steps[1:], genomes, genomes[1:], strict=False):
        old, new = ({c.innovation: c for c in each.connections} for each in (before, after))
        links = [each for each in step["changes"] if "→" in each]
        assert len(links) == sum(old.get(key) != new.get(key) for key in old | new)
        moves = [re.search(r": weight (\S+) to (\S+)$", each) for each in links]
        sizes = [abs(float(each[1]) - float(each[2])) for each in moves if each]
        assert all(a >= b - 0.11 for a, b in itertools.pairwise(sizes))  # of rounded figures
        assert step["picture"].count(", removed</title>") == len(old.keys() - new.keys())
    listed = "\n".join(each for step in steps for each in step["changes"])
    assert "added, with weight" in listed and "removed, with weight" in listed
    assert max(len(step["changes"]) for step in steps) > 40


def test_a_long_run_is_thinned_and_says_where(busy_tape, monkeypatch):
    monkeypatch.setattr(ancestors, "STEPS_MAX", 3)
    monkeypatch.setattr(muller, "SPECIES_MAX", 2)
    with evotape.connect(busy_tape, tables=["species"]) as db:
        assert len(muller.species_section(db, 80).panels[0].figure.data) == 3
    evotape.run("multiplexer-11", seed=1, generations=90, out="rising.tape")
    steps = steps_of("rising.tape")
    assert len(steps) == 5 and any("merges generations" in step["merged"] for step in steps)


def test_a_report_replaces_nothing(xor_tape):
    Path("a.html").write_text("mine")
    for is_followed in (False, True):
        with pytest.raises(evotape.SettingError, match="exists"):
            evotape.report(xor_tape, out="a.html", follow=is_followed)
    assert Path("a.html").read_text() == "mine"


def test_following_folds_only_what_is_new_and_keeps_a_bounded_part(monkeypatch):
    monkeypatch.setattr(follow, "bin_width", lambda count: charts.bin_width(count, 10))
    monkeypatch.setattr(muller, "_COLUMNS_MAX", 10)
    with evotape.Evolution(inputs=1, outputs=1, population=4, seed=1, out="a.tape") as evolution:
        follower, folded, fold = follow.Follower(Path("a.tape")), [], reading.fold_generation
        monkeypatch.setattr(
            reading, "fold_generation", lambda *each: folded.append(1) or fold(*each)
        )
        for _ in range(4):
            for _ in range(25):
                evolution.tell([evolution.generation for _ in evolution.ask()])
            assert follower.read_on() and not follower.read_on()
            x, y = traces(follower.page().sections[0])["best"]
            assert len(x) <= 21 and x == y and x[-1] == evolution.generation - 1
    assert len(folded) == 100
    evotape.run("xor", generations=2, out="a.tape", overwrite=True)
    assert follower.read_on() and follower.page().title == "xor"


def test_following_waits_a_while_for_its_tape(monkeypatch):
    def start_the_run(_):
        Path("a.tape").exists() or evotape.run("xor", generations=2, out="a.tape")

    monkeypatch.setattr(follow.time, "sleep", start_the_run)
    assert evotape.report("a.tape", out="a.html", follow=True).exists()
    monkeypatch.setattr(follow, "START_SECONDS", 0)
    with pytest.raises(evotape.EvotapeError, match="no tape"):
        evotape.report("b.tape", out="b.html", follow=True)


def test_when_following_is_interrupted_the_page_stands_alone(monkeypatch):
    def press_ctrl_c(_):
        raise KeyboardInterrupt

    interrupted("a.tape", seed=1)
    monkeypatch.setattr(follow.time, "sleep", press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        evotape.report("a.tape", out="a.html", follow=True)
    assert "no longer follows" in Path("a.html").read_text("utf-8")
    assert sorted(path.name for path in Path().iterdir()) == ["a.html", "a.tape"]


def test_the_progress_line_has_the_current_and_the_held_out_score():
    def fitness(network):
        return {"fitness": -(network.genome_id // 5), "validation": 7.5}

    result = evotape.run(fitness, inputs=1, outputs=1, population=5, generations=3, record=False)
    assert "now -2  best 0  validation 7.5" in progress_line(result.state)
