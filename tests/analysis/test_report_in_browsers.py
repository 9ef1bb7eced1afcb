"""The report as a reader has it, in headless Chromium and Firefox."""

import contextlib
import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import evotape
from evotape.analysis.report import follow
from support import browsers
from support.browsers import until
from support.runs import SMALL
from support.walk import Walk

pytestmark = pytest.mark.slow
HOSTILE = "</script><img src=x onerror=alert(1)><b>"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def new_tab(request, tmp_path_factory):
    is_firefox = request.param == "firefox"
    with (
        browsers.firefox(tmp_path_factory.mktemp("profile"))
        if is_firefox
        else browsers.chromium() as opener
    ):
        yield opener


@pytest.fixture
def tab(new_tab):
    """A report must draw with no error, no dialog and no request."""
    with contextlib.closing(new_tab()) as opened:
        yield opened
    assert not opened.complaints


def report(*tapes):
    return evotape.report(*tapes, out="a.html")


def slide(tab, position):
    tab.do("#slider", f"e.value = {position}; e.oninput()")


def wide_run():
    """Its networks have 1,000 connections."""
    options = {"preset": "classic", "population": 6, "generations": 4, "seed": 1}
    fitness = lambda network: network.activate([1.0] * 100).sum()  # noqa: E731
    return evotape.run(fitness, inputs=100, outputs=10, out="a.tape", **options).path


def test_one_run_with_its_controller_and_a_slider_along_the_champions_line(tab):
    evotape.run("parity-3", seed=1, controller="conglomerate", generations=40, out="a.tape")
    walk = Walk("a.tape")
    tab.show(report("a.tape"))
    assert len(tab.texts(".chart .main-svg")) >= len(tab.texts(".chart")) > 10
    bests = [max(map(walk.fitness.get, members)) for members in walk.generations.values()]
    assert tab.traces("Fitness")["best"] == [list(walk.generations), bests]
    line = [g for g in walk.line(walk.champion) if walk.causes[g] or g == walk.champion]
    assert tab.texts("#who")[0].endswith(f"genome {walk.champion}")
    for position, genome_id in enumerate(line):
        slide(tab, position)
        assert tab.texts("#who")[0].endswith(f"genome {genome_id}")
        assert tab.texts("#causes") == [", ".join(walk.causes[genome_id] * (position > 0))]
        kept = [each for each in tab.texts("#picture path title") if "removed" not in each]
        assert len(kept) == len(walk.genes[genome_id].connections)


def test_a_large_picture_can_be_read_zoomed_and_picked_from(tab):
    tab.show(report(wide_run()))

    def label_height():
        return tab.do("#picture [data-node='0'] text", "return e.getBoundingClientRect().height")

    first = label_height()
    tab.do("#zoom-in", "e.click()")
    assert label_height() > 1.2 * first >= 1.2 * 9 and len(tab.texts("#picture path title")) >= 1000
    tab.do("#zoom-fit", "e.click()")
    assert tab.do("#picture", "return e.scrollHeight <= e.offsetHeight")
    slide(tab, 0)
    tab.do(
        "#picture [data-node='3'] circle",
        "e.dispatchEvent(new MouseEvent('click', {bubbles: true}))",
    )
    links = tab.texts("#links li")
    assert len(links) == len(tab.texts("[data-source].picked")) == 10
    assert all(" 3 → " in each or "[3] → " in each for each in links)


def test_names_stay_text_and_odd_scores_draw(tab):
    def fitness(network):
        score = [math.nan, math.inf, 1.0, -1e308, -5.0][network.genome_id % 5]
        return {"fitness": score, HOSTILE: 1.0}

    evotape.run(fitness, inputs=[evotape.Sensor(HOSTILE)], outputs=1, out="a.tape", **SMALL)
    tab.show(report("a.tape"))
    assert HOSTILE[:20] in tab.texts("#picture")[0] and HOSTILE in tab.texts("h3")
    assert not tab.texts("img")


def test_the_names_of_groups_stay_text(tab):
    name = HOSTILE.replace("/", "")
    for folder in (name, "plain"):
        evotape.sweep("xor", seeds="0..1", evaluations=100, workers=1, out=folder)
    tab.show(report(name, "plain"))
    assert tab.texts(".legendtext")[0] == tab.texts("td")[0] == name and not tab.texts("img")


def test_on_a_phone_nothing_sticks_out_and_the_scale_can_be_switched(tab):
    evotape.run("double-pole", seed=1, out="a.tape")
    tab.show(report("a.tape"), width=390)
    assert tab.ask("document.documentElement.scrollWidth") <= 390
    scale = "return e._fullLayout.yaxis.type"
    assert tab.do(".chart", scale) == "log"
    tab.do("figure input", "e.click()")
    until(lambda: tab.do(".chart", scale) == "linear")


def test_a_swipe_on_a_chart_scrolls_the_page(tab, new_tab, xor_tape):
    if not isinstance(tab, browsers.ChromiumTab):
        pytest.skip("only Chromium can play a touch screen")
    with contextlib.closing(new_tab(has_touch=True, is_mobile=True)) as phone:
        phone.show(report(xor_tape), width=390)
        y = phone.do(".chart", "return e.getBoundingClientRect().top + 200")
        touch = phone.page.context.new_cdp_session(phone.page)
        for kind, lift in (("Start", 0), ("Move", 40), ("Move", 90), ("Move", 150)):
            points = [{"x": 200, "y": y - lift}]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        until(lambda: phone.ask("scrollY") > 50, 10)


def test_a_page_follows_its_run_and_the_reader_keeps_their_place(tab, monkeypatch):
    monkeypatch.setattr(follow, "PAUSE_SECONDS", 0.05)
    place = "return Math.round(e.getBoundingClientRect().top)"
    species = 'section[data-key="Species"]'

    def play(generations):
        for _ in range(generations):
            evolution.tell([each.activate([1.0])[0] for each in evolution.ask()])

    def is_whole():
        with contextlib.suppress(Exception):  # it may be loading just now
            return tab.ask("!document.body.dataset.news && document.body.dataset.ready")

    with (
        ThreadPoolExecutor(1) as thread,
        evotape.Evolution(inputs=1, outputs=1, seed=1, out="a.tape") as evolution,
    ):
        play(3)
        following = thread.submit(evotape.report, "a.tape", out="a.html", follow=True)
        until(Path("a.html").exists)
        tab.show(Path("a.html"))
        tab.do(".chart", "Plotly.relayout(e, {'xaxis.range': [0, 1]}); e.mine = 1")
        tab.do(species, "e.scrollIntoView(); scrollBy(0, 50)")
        before = tab.do(species, place)
        play(4)
        until(lambda: len(tab.traces("Fitness")["best"][0]) == 7)
        assert tab.do(species, place) == before < 0 and tab.do(".chart", "return e.mine")
    following.result()
    until(is_whole)
    assert "The champion and its ancestors" in tab.texts("h2")
    assert abs(tab.do(species, place) - before) <= 1 and not list(Path().glob(".a.html*"))
    # That the news has gone is how the page learns of the end.
    tab.complaints[:] = [each for each in tab.complaints if "NOT_FOUND" not in each]
