"""The report, in headless Chromium."""

import math
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import evotape
from evotape.analysis.report import ancestors, charts, muller
from support.runs import SMALL
from support.walk import Walk

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
HOSTILE = "</script><img src=x onerror=alert(1)><b>"


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def shown(browser):
    """Opens a report. It must draw with no error, no dialog and no request."""
    page, complaints = browser.new_page(), []
    for event in ("pageerror", "dialog", "console"):
        page.on(event, lambda what: complaints.append(what))
    page.on(
        "request", lambda r: r.url.startswith(("file:", "blob:", "data:")) or complaints.append(r)
    )

    def show(*tapes):
        page.goto(evotape.report(*tapes, out="a.html").resolve().as_uri())
        page.wait_for_selector("body[data-ready]", timeout=120_000)
        assert page.locator(".chart .main-svg").count() >= page.locator(".chart").count() >= 3
        return page

    yield show
    page.close()
    assert not complaints


def traces(page, title):
    chart = page.locator("section", has=page.get_by_role("heading", name=title)).locator(".chart")
    return chart.evaluate("c => c._fullData.map(t => [t.name, Array.from(t.x), Array.from(t.y)])")


def test_one_run_with_its_controller_and_a_slider_along_the_champions_line(shown):
    evotape.run("parity-3", seed=1, controller="conglomerate", out="a.tape")
    page, walk = shown("a.tape"), Walk("a.tape")
    assert len(page.locator("h2").all()) == 9
    bests = [max(map(walk.fitness.get, members)) for members in walk.generations.values()]
    assert traces(page, "Fitness")[0][1:] == [list(walk.generations), bests]
    line = [g for g in walk.line(walk.champion) if walk.causes[g] or g == walk.champion]
    assert page.locator("#who").inner_text().endswith(f"genome {walk.champion}")
    for position, genome_id in enumerate(line):
        page.locator("input").fill(str(position))
        assert page.locator("#who").inner_text().endswith(f"genome {genome_id}")
        assert page.locator("#causes").inner_text() == ", ".join(
            walk.causes[genome_id] * (position > 0)
        )
        assert page.locator("#picture path:has(title)").count() == len(
            walk.genes[genome_id].connections
        )
        assert ("added" in page.locator("#changes").inner_text()) >= (
            "add_neuron" in walk.causes[genome_id]
        )


def test_many_runs_by_folder_whose_names_stay_text(shown):
    name = HOSTILE.replace("/", "")
    for folder, population in ((name, 100), ("plain", 30)):
        evotape.sweep(
            "xor", seeds="0..3", evaluations=900, population=population, workers=1, out=folder
        )
    page = shown(name, "plain")
    assert page.locator(".legendtext").first.text_content() == name
    assert page.locator("td").first.inner_text() == name and page.locator("img").count() == 0
    solved = evotape.sql("select count(*) as n from runs where solved", "plain")[0]["n"]
    assert traces(page, "Success by budget")[1][2][-1] == 25 * solved


def test_tasks_that_share_a_folder_are_not_pooled(shown):
    for task in ("xor", "parity-3"):
        evotape.run(task, **SMALL)
    assert [name for name, *_ in traces(shown("runs"), "Success")] == [
        "runs: parity-3",
        "runs: xor",
    ]


def test_names_of_sensors_stay_text_and_odd_scores_draw(shown):
    def fitness(network):
        return [math.nan, math.inf, 1.0, -1e308][network.genome_id % 4]

    evotape.run(fitness, inputs=[evotape.Sensor(HOSTILE)], outputs=1, out="a.tape", **SMALL)
    page = shown("a.tape")
    assert HOSTILE[:20] in page.locator("#picture").text_content()
    assert page.locator("img").count() == 0


def test_the_mean_is_of_the_finite_scores(shown):
    def fitness(network):
        return [-math.inf, 1.0, 3.0][network.genome_id % 3]

    evotape.run(fitness, inputs=1, outputs=1, population=12, generations=3, out="a.tape")
    assert traces(shown("a.tape"), "Fitness")[1] == ["mean", [0, 1, 2], [2, 2, 2]]


def test_one_generation_without_a_score(shown):
    evotape.run(lambda _: math.nan, inputs=1, outputs=1, generations=1, out="a.tape")
    assert shown("a.tape").locator("#ancestry").count() == 0


def test_the_muller_plot_gives_each_species_its_share(busy_tape, monkeypatch):
    monkeypatch.setattr(muller, "SPECIES_MAX", 1000)
    with evotape.connect(busy_tape, tables=["species", "species_foundings"]) as connection:
        areas = {trace.name: trace for trace in muller.species_chart(connection, 80).figure.data}
        sizes = connection.sql(
            "select species_id, size from species where generation = 40"
        ).fetchall()
    for species_id, size in sizes:
        trace = areas[f"species {species_id}"]
        edges = trace.y[trace.x == 40]
        assert (edges[1::2] - edges[::2]).sum() == pytest.approx(100 * size / 12, abs=1e-3)


def test_a_long_run_is_thinned_to_the_limits(busy_tape, monkeypatch):
    monkeypatch.setattr(ancestors, "STEPS_MAX", 3)
    monkeypatch.setattr(muller, "SPECIES_MAX", 2)
    with evotape.connect(busy_tape) as connection:
        assert len(muller.species_chart(connection, 80).figure.data) == 3
    evotape.run("multiplexer-11", seed=1, generations=30, out="rising.tape")
    with evotape.connect("rising.tape") as connection:
        steps = ancestors.steps(connection, evotape.open("rising.tape"))
    assert len(steps) == 5 and charts.bin_width(10_000) == 10


def test_a_report_replaces_nothing(xor_tape):
    Path("a.html").write_text("mine")
    with pytest.raises(evotape.SettingError, match="exists"):
        evotape.report(xor_tape, out="a.html")
    assert Path("a.html").read_text() == "mine"


def test_a_report_counts_successes_as_their_sweep_does(shown):
    found = evotape.sweep(
        "xor", seeds="0..19", evaluations=610, preset="classic", workers=1, out="a"
    )
    (past,) = evotape.sql("select count(*) n from runs where evaluations_to_solve > budget", "a")
    cells = shown("a").locator("td").all_inner_texts()
    assert past["n"] and cells[3:5] == [
        f"{found.successes}",
        f"{found.evaluations_per_success:,.0f}",
    ]
