import json
from pathlib import Path
from xml.etree import ElementTree

import duckdb
import pytest

import evotape
from evotape.analysis.sql.catalogue import CATALOGUE, is_macro
from evotape.analysis.sql.schema import GENE_TABLES
from support.runs import ARGUMENTS, SMALL
from support.walk import Walk

SVG = "{http://www.w3.org/2000/svg}"


def test_a_duckdb_file_answers_alone_as_the_tape_does(xor_tape):
    evotape.export(xor_tape, out="it's.duckdb")
    with duckdb.connect("it's.duckdb", read_only=True) as alone, evotape.connect(xor_tape) as live:
        for name in CATALOGUE:
            call = f"{name}({ARGUMENTS.get(name, '')})" if is_macro(name) else name
            query = f"select count(*), count(columns(*)) from {call}"
            assert alone.sql(query).fetchall() == live.sql(query).fetchall()
        for name in GENE_TABLES:
            query = f"from {name} order by all"
            assert alone.sql(query).fetchall() == live.sql(query).fetchall()
        uncommented = "from duckdb_columns() where comment is null and not internal"
        assert not alone.sql(uncommented).fetchall()
    evotape.export(xor_tape, out="b.duckdb", generations="3..4")
    with duckdb.connect("b.duckdb") as part:
        spans = (
            f"(select [min(generation), max(generation)] from {t})" for t in ("nodes", "genomes")
        )
        assert part.sql(f"select {', '.join(spans)}").fetchall() == [([3, 4], [0, 11])]
    assert {path.name for path in Path().iterdir()} == {"it's.duckdb", "b.duckdb"}


def test_parquet_holds_a_table(xor_tape):
    evotape.export(xor_tape, out="a.parquet")
    evotape.export(xor_tape, out="b.parquet", table="connections", generations=-1)
    for file, query in (("a", "from genomes"), ("b", "from connections where generation = 11")):
        rows = duckdb.sql(f"from '{file}.parquet' order by all").fetchall()
        assert rows == [
            tuple(row.values()) for row in evotape.sql(f"{query} order by all", xor_tape)
        ]


@pytest.mark.filterwarnings("ignore")  # those of phyloframe and pandas
def test_phyloframe_reads_the_phylogeny(busy_tape):
    import pandas as pd
    from phyloframe import legacy

    walk = Walk(busy_tape)
    both = pd.read_csv(evotape.export(busy_tape, out="a.csv"))
    tree = pd.read_csv(evotape.export(busy_tape, out="b.csv", first_parent=True))
    assert legacy.alifestd_validate(both) and legacy.alifestd_validate(tree)
    assert legacy.alifestd_is_sexual(both) and legacy.alifestd_is_asexual(tree)
    assert [legacy.alifestd_parse_ancestor_ids(each) for each in both["ancestor_list"]] == [
        list(dict.fromkeys(each for each in (row["parent_id"], row["mate_id"]) if each >= 0))
        for row in walk.born.values()
    ]
    assert list(legacy.alifestd_unfurl_lineage_asexual(tree, 959))[::-1] == walk.line(959)
    living = legacy.alifestd_prune_extinct_lineages_asexual(
        tree.assign(extant=tree["destruction_time"] == float("inf"))
    )
    assert set(living["id"]) == {each for g in walk.generations[79] for each in walk.line(g)}
    assert Path("a.csv").read_text().splitlines()[1].startswith("0,[],0,1,")


def test_an_svg_has_every_gene_and_names_stay_text():
    name = '<script>"&\x01</script>'
    ports = {"inputs": [evotape.Sensor(name), evotape.Sensor("eye", 2)], "outputs": 1}
    result = evotape.run(
        lambda n: len(n.genome.nodes), needs_memory=True, out="a.tape", **ports, **SMALL
    )
    root = ElementTree.parse(evotape.export("a.tape", out="a.svg")).getroot()
    genome = result.champion.genome
    assert len(root.findall(f".//{SVG}path")) == len(genome.connections)
    assert (
        len({(c.get("cx"), c.get("cy")) for c in root.findall(f".//{SVG}circle")})
        == len(genome.nodes) + 3
    )
    assert {name.replace("\x01", " "), "eye 1"} < {
        text.text for text in root.findall(f".//{SVG}text")
    }
    assert result.champion._repr_svg_() == Path("a.svg").read_text("utf-8")
    shown = evotape.open("a.tape")._repr_html_()
    assert "<script>" not in shown and "<svg" in shown and result.digest[:16] in shown


def test_a_huge_network_is_drawn_in_part_and_says_so():
    champion = evotape.run(
        lambda _: 0.0, inputs=2381, outputs=2, population=1, generations=1
    ).champion
    assert len(champion._repr_svg_()) < 600_000 and "not shown" in champion._repr_svg_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "a.png"}, "must end in one of"),
        ({"out": "taken.csv"}, "exists"),
        ({"out": "a.csv", "table": "nodes"}, "table does not apply"),
        ({"out": "a.parquet", "table": "node"}, "nearest valid one is 'nodes'"),
        ({"out": "a.parquet", "table": "ancestry"}, "takes arguments"),
        ({"out": "a.parquet", "table": "runs", "generations": 1}, "has no generations"),
        ({"out": "a.duckdb", "generations": "3..99"}, "generations 0 to 11"),
        ({"out": "a.duckdb", "generations": "5..3"}, "backward"),
    ],
)
def test_a_wrong_export_leaves_nothing(xor_tape, options, message):
    Path("taken.csv").write_text(json.dumps("mine"))
    with pytest.raises(evotape.SettingError, match=message):
        evotape.export(xor_tape, **options)
    assert [path.read_text() for path in Path().iterdir()] == ['"mine"']


def test_a_database_replaces_one_that_was_left_with_a_log(xor_tape):
    out = evotape.export(xor_tape, out="gym:a/a.duckdb").absolute()
    with duckdb.connect(out) as connection:
        connection.execute("PRAGMA disable_checkpoint_on_shutdown; CREATE TABLE mine (x INT)")
    assert Path(f"{out}.wal").exists()
    evotape.export(xor_tape, out=out, overwrite=True)
    with duckdb.connect(out) as connection:
        assert ("mine",) not in connection.sql("show tables").fetchall()


def test_a_database_may_go_under_a_folder_with_a_question_mark(xor_tape):
    Path(evotape.export(xor_tape, out="why?/a.duckdb")).rename("a.duckdb")
    with duckdb.connect("a.duckdb") as connection:
        assert connection.sql("select count(*) from genomes").fetchall() == [(360,)]
