"""Novelty, Pareto fronts and MAP-Elites, against plain twins and through every command."""

import collections
import inspect
import math
from pathlib import Path

import numpy as np
import pytest

import evotape
from evotape.experiments.tasks import mazes
from evotape.kernel.decide.archives.pareto import front_scores
from evotape.kernel.fold.archive import Archive, Standings
from evotape.kernel.fold.score_lists import GenomeMeasured
from support.runs import ROOT, command

SEARCHES = ["novelty", "pareto", "map-elites"]
RANGES = {"archive.low": [0, 0], "archive.high": [1, 1], "archive.grid": [5]}
OWN = {"inputs": 2, "outputs": 1, "seed": 1, "population": 20, "generations": 12}


def answers(network):
    return network.activate([[1, 0], [0, 1]])[:, 0].tolist()


def everything(network):
    a, b = answers(network)
    return {"fitness": 2 - abs(a - b) - a, "measures": [a, b], "objectives": [a * b, 1 - a]}


def run(search, task=everything, out="a.tape", set=(), **options):
    return evotape.run(task, search=search, out=out, set=RANGES | dict(set), **OWN | options)


def ask(query, tape="a.tape"):
    with evotape.connect(tape) as db:
        return db.sql(query).fetchall()


def all_points(table):
    return ask(
        f"""SELECT genome_id, any_value(fitness), list(value ORDER BY nth)
        FROM {table} JOIN genomes USING (genome_id) GROUP BY 1 ORDER BY 1"""
    )


@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_resumes_forks_and_verifies_to_one_digest(search):
    whole = run(search, generations=70)
    run(search, out="b.tape", generations=66)
    assert evotape.resume("b.tape", task=everything, generations=70).digest == whole.digest
    forked = evotape.fork("a.tape", at=5, out="c.tape", task=everything, generations=70)
    assert forked.digest == whole.digest
    assert evotape.verify("b.tape", evaluate=True, task=everything)


@pytest.mark.slow
@pytest.mark.parametrize("search", SEARCHES)
def test_ask_and_tell_and_workers_give_the_digest_of_a_run(search):
    whole = run(search, generations=4)
    Path("task.py").write_text(inspect.getsource(answers) + inspect.getsource(everything))
    shared = run(search, "task.py:everything", out="b.tape", generations=4, workers=2)
    assert shared.digest == whole.digest
    options = OWN | {"generations": 4}
    with evotape.Evolution(search=search, set=RANGES, out="c.tape", **options) as evolution:
        while not evolution.done:
            networks = evolution.ask()
            evolution.tell([everything(network) for network in networks])
    assert evotape.open("c.tape").digest == whole.digest


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("minimise", [False, True])
def test_the_champion_goes_by_fitness_and_no_species_ends_as_stagnant(search, minimise):
    result = run(search, minimise=minimise, generations=40)
    best = ask(f"SELECT {'min' if minimise else 'max'}(fitness) FROM genomes")[0][0]
    assert result.state.champion.fitness == best
    assert not [e for e in evotape.open("a.tape").events() if "stagnant" in e.fields.values()]


def test_novelty_is_the_mean_distance_to_the_nearest_of_the_living_and_the_archived():
    run("novelty", set={"archive.neighbours": 4, "archive.novelty_share": 0.2})
    before, state = map(evotape.open("a.tape").state, (10, 11))
    living = GenomeMeasured.matrix(state)
    others = np.concatenate([living, before.part(Archive).points])
    distances = np.sort(np.linalg.norm(living[:, None] - others, axis=2), axis=1)
    assert len(others) == 20 + 11 * 4
    assert state.part(Standings).ranked.score == pytest.approx(distances[:, 1:5].mean(axis=1))


def test_a_full_archive_of_novelties_loses_its_oldest():
    run("novelty", set={"archive.limit": 5, "archive.novelty_share": 0.05})
    assert ask("SELECT list(generation ORDER BY generation) FROM archive_at()") == [
        ([7, 8, 9, 10, 11],)
    ]
    assert ask("SELECT DISTINCT reason FROM archive_evictions") == [("crowded",)]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_front_is_all_that_no_genome_ever_dominated(sign):
    run("pareto", minimise=sign < 0)
    points = sign * np.array([point for _, _, point in all_points("objectives")])
    front = {
        tuple(sign * p)
        for p in points
        if not ((points >= p).all(axis=1) & (points > p).any(axis=1)).any()
    }
    found = [tuple(point) for (point,) in ask("SELECT point FROM archive_at()")]
    assert sorted(found) == sorted(front)


def test_fronts_rank_before_room_and_the_ends_of_a_front_come_first():
    scores = front_scores(np.array([[0, 9], [1, 8], [2, 7], [9, 0], [0.5, 7], [0, 0.0]]))
    assert (-scores).argsort(kind="stable").tolist() == [0, 3, 2, 1, 4, 5]


def test_a_tables_front_trades_fitness_against_size():
    table = ROOT / "fixtures" / "sums.csv"
    evotape.run(table, target="y", search="pareto", seed=1, generations=12, out="a.tape")
    front = ask("SELECT point[2], fitness, genome_id FROM archive_at() ORDER BY 1")
    assert len(front) > 2 and (np.diff([fitness for _, fitness, _ in front]) > 0).all()
    size, _, smallest = front[0]
    assert command("export", "a.tape", "--genome", smallest, "--out", "s.json").returncode == 0
    genome = evotape.load("s.json").genome
    assert len(genome.nodes) + sum(each.enabled for each in genome.connections) == size


@pytest.mark.parametrize("changes", [{}, {"strategy_share": 0.0}])
def test_each_cell_has_the_best_that_ever_fell_in_it(changes):
    run("map-elites", set={"archive.offset": -1, **changes}, generations=30)
    best = {}
    for genome_id, fitness, (a, b) in all_points("measures"):
        cell = 5 * min(int(5 * a), 4) + min(int(5 * b), 4)
        best[cell] = max(best.get(cell, (-math.inf,)), (fitness, -genome_id))
    elites = ask("SELECT cell, fitness, -genome_id FROM archive_at()")
    assert {cell: tuple(rest) for cell, *rest in elites} == best
    coverage, score = ask("SELECT coverage, qd_score FROM map_progress")[-1]
    assert coverage == len(best) / 25
    assert score == pytest.approx(sum(fitness + 1 for fitness, _ in best.values()))
    assert bool(ask("FROM genomes WHERE origin = 'sample'")) != bool(changes)


def test_old_elites_are_parents_and_their_lines_are_stepping_stones():
    run("map-elites", set={"strategy_share": 0.0}, generations=30)
    ((child, parent, gap),) = ask(
        """SELECT child.genome_id, parent.genome_id, child.generation - parent.generation AS gap
        FROM archive elite JOIN genomes child USING (genome_id)
        JOIN genomes parent ON parent.genome_id = child.parent_id ORDER BY gap DESC LIMIT 1"""
    )
    assert gap > 3
    stones = ask(f"SELECT genome_id FROM stepping_stones({child})")
    assert stones[-2:] == [(parent,), (child,)]
    assert str(child) in str(evotape.explain("a.tape", genome=child))
    assert ask(f"FROM edits WHERE genome_id = {child}")


def test_many_measures_get_voronoi_cells():
    def five(network):
        a, b = answers(network)
        return {"fitness": a, "measures": [a, b, a * b, 1 - a, 0.5]}

    ranges = {"archive.low": [0] * 5, "archive.high": [1] * 5, "archive.cells": 300}
    evotape.run(five, search="map-elites", set=ranges, out="a.tape", **OWN)
    assert ask("SELECT cells FROM maps") == [(300,)] and len(ask("FROM archive_at()")) > 5
    assert evotape.verify("a.tape")


def test_nan_never_enters_and_a_measure_out_of_range_counts_as_at_the_end():
    def odd(network):
        kinds = [[math.nan, 0.5], [-7, math.inf], [0.5, 0.5]]
        return {"fitness": network.genome_id, "measures": kinds[network.genome_id % 3]}

    run("map-elites", odd, generations=3)
    assert ask("SELECT cell, genome_id FROM archive_at()") == [(4, 58), (12, 59)]
    assert ask("SELECT value FROM measures WHERE genome_id = 1 AND nth = 0") == [(-7,)]


def test_measures_of_another_length_are_refused_and_the_run_goes_on_once_they_are_mended():
    def changing(network):
        scores = everything(network)
        return scores | {"measures": [1, 2, 3]} if network.genome_id == 50 else scores

    with pytest.raises(evotape.SettingError, match="genome 50 has 3 measures, and all need 2"):
        run("novelty", changing)
    assert evotape.open("a.tape").generations == 2


def test_a_tell_that_is_refused_can_be_made_again():
    with evotape.Evolution(search="novelty", record=False, **OWN) as evolution:
        networks = evolution.ask()
        with pytest.raises(evotape.SettingError, match="needs measures"):
            evolution.tell([1.0] * len(networks))
        evolution.tell([everything(network) for network in networks])
        assert len(evolution.state.part(Archive).entries) == 2


@pytest.mark.parametrize(
    ("search", "scores", "changes", "message"),
    [
        ("pareto", 1.0, {}, "needs objectives"),
        ("pareto", (1.0, 2.0), {}, "several scores as"),
        ("map-elites", 1.0, {"archive.low": [], "archive.high": []}, "range of each measure"),
        ("map-elites", 1.0, {"archive.high": [1, 0]}, "must be below"),
        ("map-elites", 1.0, {"archive.grid": [2, 2, 2]}, "each of the 2 measures"),
        ("novel", 1.0, {}, "novelty"),
    ],
)
def test_what_does_not_fit_a_search_is_named(search, scores, changes, message):
    with pytest.raises(evotape.SettingError, match=message):
        run(search, lambda network: scores, set=changes)


@pytest.mark.parametrize("search", SEARCHES)
def test_the_report_draws_the_archive(search):
    run(search)
    evotape.report("a.tape", out="a.html")
    title = {"novelty": "The novelties", "pareto": "The front", "map-elites": "Coverage"}[search]
    assert title in Path("a.html").read_text()


def test_novelty_finds_the_way_through_a_maze_and_rewinds():
    result = evotape.run("maze-medium", search="novelty", seed=101, out="a.tape")
    x, y = all_points("measures")[result.state.champion.genome_id][2]
    assert result.solved and math.dist((x, y), (270, 100)) < 5
    last = result.generations - 2
    (point,) = evotape.rewind("a.tape", at=[last], replays=4, workers=1).points
    assert (point.generation, point.replays) == (last, 4)


def test_no_robot_ends_within_its_radius_of_a_wall():
    evotape.run("maze-hard", search="novelty", seed=1, generations=10, out="a.tape")
    ends = np.array([point for _, _, point in all_points("measures")])
    x, y, along_x, along_y = mazes.hard().walls[:, None]
    shares = np.linspace(0, 1, 400)[:, None]
    walls = np.stack([x + shares * along_x, y + shares * along_y], axis=2).reshape(-1, 2)
    nearest = np.array([np.linalg.norm(walls - end, axis=1).min() for end in ends])
    assert 8 <= nearest.min() < 8.2 and np.ptp(ends, axis=0).min() > 60


def test_descendants_are_those_ten_generations_on_also_through_an_archive():
    evotape.run(
        "maze-medium", search="map-elites", seed=1, population=20, generations=25, out="a.tape"
    )
    genomes = {row["genome_id"]: row for row in evotape.sql("from genomes", "a.tape")}
    expected = collections.Counter()
    for row in genomes.values():
        wanted = row["generation"] - 10
        while row["generation"] > wanted and row["parent_id"] is not None:
            row = genomes[row["parent_id"]]
        expected.update([row["genome_id"]] * (row["generation"] == wanted))
    found = evotape.sql("from descendants", "a.tape")
    assert expected and {row["genome_id"]: row["descendants"] for row in found} == expected
