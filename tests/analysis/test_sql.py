import collections
import gc
import math
import shutil
from pathlib import Path

import pytest

import evotape
from evotape.analysis.sql import catalogue, store
from evotape.analysis.sql.catalogue import CATALOGUE, is_macro
from evotape.analysis.sql.views import VIEWS
from support.runs import ARGUMENTS, ROOT, SMALL

GOLDEN = ROOT / "fixtures" / "everything.tape"


@pytest.fixture(scope="module")
def ask():
    with evotape.connect(GOLDEN) as connection:
        yield lambda query: connection.sql(query).fetchall()


@pytest.fixture(scope="module")
def events():
    by_kind = collections.defaultdict(list)
    for event in evotape.open(GOLDEN).events():
        by_kind[event.kind].append(event)
    return by_kind


def test_events_are_those_of_a_walk(ask):
    walked = [(e.seq, e.generation, e.kind) for e in evotape.open(GOLDEN).events()]
    assert ask("select seq, generation, kind from events order by seq") == walked


@pytest.mark.parametrize(
    ("table", "kind", "columns"),
    [
        ("mutations", "genome_mutated", "genome_id operator"),
        ("evaluations", "genome_evaluated", "genome_id attempt seed fitness solved"),
        ("innovations", "innovation_assigned", "innovation source target genome_id"),
        (
            "speciations",
            "genome_speciated",
            "genome_id species_id representative_id distance threshold",
        ),
        (
            "(from meta_actions where parameter <> 'offspring')",
            "parameter_set",
            "species_id parameter value",
        ),
        ("species_foundings", "species_founded", "species_id parent_species_id genome_id"),
        ("allotments", "offspring_allotted", "species_id offspring elites"),
        ("species_endings", "species_ended", "species_id reason"),
        ("champions", "champion_crowned", "genome_id merit score"),
    ],
)
def test_a_table_of_events_matches_a_walk(ask, events, table, kind, columns):
    names = columns.split()
    walked = [
        (e.seq, e.generation, *(None if e.fields[name] == -1 else e.fields[name] for name in names))
        for e in events[kind]
    ]
    assert (
        walked
        and ask(f"select seq, generation, {', '.join(names)} from {table} order by seq") == walked
    )


def test_gene_tables_match_the_states(ask):
    genomes = [genome for state in evotape.open(GOLDEN).states() for genome in state.population]
    links = [
        (g.id, c.innovation, c.source, c.target, c.weight, c.enabled)
        for g in genomes
        for c in g.connections
    ]
    nodes = [(g.id, n.id, n.kind, n.activation, n.bias) for g in genomes for n in g.nodes]
    assert ask("select * exclude (run, generation) from connections order by all") == links
    assert (
        ask("select genome_id, node_id, kind, activation, bias from nodes order by 1, 2") == nodes
    )
    counts = [(g.id, len(g.nodes), len(g.connections)) for g in genomes]
    assert ask("select genome_id, node_count, connection_count from genomes order by 1") == counts


def test_summaries_agree_with_the_genomes(ask):
    grouped = """select generation, max(fitness), avg(fitness), count(distinct species_id),
                 avg(node_count), avg(connection_count) from genomes group by 1 order by 1"""
    summary = """select generation, best_fitness, mean_fitness, species_count, mean_nodes,
                 mean_connections from generations order by 1"""
    assert ask(summary) == [pytest.approx(row) for row in ask(grouped)]
    assert ask(
        "select generation, species_id, size, best_fitness from species order by all"
    ) == ask(
        "select generation, species_id, count(*), max(fitness) from genomes "
        "group by all order by all"
    )
    assert ask(
        "select distinct origin, parent_id is null, mate_id is null from genomes order by 1"
    ) == [
        ("clone", False, True),
        ("crossover", False, False),
        ("elite", False, True),
        ("founder", True, True),
    ]


def test_runs_and_settings(xor_tape):
    (row,) = evotape.sql("select *, settings->>'population' as size from runs", xor_tape)
    info = evotape.info(xor_tape)
    for name in ("seed", "task", "digest", "solved", "evaluations", "evaluations_to_solve"):
        assert row[name] == getattr(info, name)
    assert (row["run"], row["size"]) == (str(xor_tape), "30")


def test_many_tapes_by_pattern_folder_or_name_each_count_once(xor_tape, monkeypatch):
    monkeypatch.setattr(store, "_ROWS_AT_ONCE", 100)
    names = ["it's; drop table runs --.tape", "[b].tape"]
    for name in names:
        shutil.copy(xor_tape, name)
    for given in (["*.tape"], ["."], names, [names, "*.tape"]):
        rows = evotape.sql("select run, count(*) as n from genomes group by 1 order by 1", *given)
        assert rows == [{"run": name, "n": 360} for name in sorted(names)]
    with pytest.raises(evotape.TapeError, match="no tape at"):
        evotape.connect("*.tap")


def test_nan_is_null_and_counted_and_infinity_is_itself():
    def fitness(network):
        return [math.nan, 2.0, -math.inf][network.genome_id % 3]

    evotape.run(fitness, inputs=1, outputs=1, minimise=True, out="a.tape", **SMALL)
    (row,) = evotape.sql("select distinct best_fitness, nan_count from generations", "a.tape")
    assert row == {"best_fitness": -math.inf, "nan_count": 10}
    assert evotape.sql("select max(fitness) as top from evaluations", "a.tape") == [{"top": 2.0}]


def test_every_table_is_there_and_a_wrong_query_is_an_error_of_ours(xor_tape):
    assert {row["name"] for row in evotape.sql("show tables", xor_tape)} == {
        n for n in CATALOGUE if not is_macro(n)
    }
    with pytest.raises(evotape.EvotapeError, match="fitnes"):
        evotape.sql("select fitnes from genomes", xor_tape)
    assert evotape.sql("select 1 as a, 2 as a", xor_tape) == [{"a": 1, "a_1": 2}]


def test_a_torn_tape_answers_for_its_committed_part(xor_tape):
    data = xor_tape.read_bytes()
    Path("a.tape").write_bytes(data[: len(data) // 2])
    with pytest.warns(evotape.UnfinishedTapeWarning):
        (row,) = evotape.sql("select generations, stopped from runs", "a.tape")
    assert 0 < row["generations"] < 12 and row["stopped"] is None


def test_a_cursor_outlives_its_connection(xor_tape):
    query, cursor = "select count(*) n from connections", evotape.connect(xor_tape).cursor()
    gc.collect()
    assert cursor.sql(query).fetchall() == [(evotape.sql(query, xor_tape)[0]["n"],)]


def test_no_column_is_lost_to_its_name(xor_tape):
    assert list(evotape.sql("select 1 a, 2 a, 3 a_1", xor_tape)[0].values()) == [1, 2, 3]


@pytest.mark.parametrize(
    ("query", "tables"),
    [
        ("select evaluations, g.evaluations as genomes from generations g", {"generations"}),
        ("select generations from runs, Evaluations", {"runs", "evaluations"}),
        (
            "select * from operator_yield() join query_table('runs') using (run)",
            {"operator_yield", "runs"},
        ),
        ("create table mine as select evaluations from runs", {"runs", "evaluations"}),
    ],
)
def test_a_column_with_a_tables_name_does_not_load_that_table(query, tables):
    assert catalogue.named_in(query) == tables


def test_each_view_answers_with_only_the_tables_that_it_is_said_to_need(xor_tape):
    for name in VIEWS:
        call = f"{name}({ARGUMENTS.get(name, '')})" if catalogue.is_macro(name) else name
        assert len(evotape.sql(f"select count(columns(*)) from {call}", xor_tape)) == 1
    assert "evaluations" not in catalogue.with_needs(["map_progress"])
