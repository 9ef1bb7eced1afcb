"""Whatever state the cache is in, the answer is that of the tape."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import evotape
from evotape.analysis.sql import cache, database, gene_tables
from evotape.analysis.sql.store import STORED
from evotape.replay.read import reader
from evotape.replay.read.tape import Tape
from support.runs import SMALL

QUERY = "select count(*) as n, sum(node_count) as nodes, max(fitness) as best from genomes"
TINY_TO_CACHE = "_CACHED_FROM_BYTES"


@pytest.fixture(autouse=True)
def caching_every_tape(monkeypatch, tmp_path):
    monkeypatch.setattr(database, TINY_TO_CACHE, 0)
    monkeypatch.setenv("EVOTAPE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def folded(monkeypatch):
    """The generations that each pass over a tape goes through."""
    seen, history = [], Tape.history

    def watched(tape, first=0):
        for transition in history(tape, first):
            seen.append(transition.after.generation)
            yield transition

    monkeypatch.setattr(Tape, "history", watched)
    return seen


def uncached(query, *tapes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, TINY_TO_CACHE, 10**12)
        return evotape.sql(query, *tapes)


def cache_file():
    (path,) = cache.cache_folder().glob("*.duckdb")
    return path


def test_it_is_made_once_and_then_extended_by_what_the_tape_gains(folded):
    evotape.run("xor", out="a.tape", **SMALL)
    assert evotape.sql(QUERY, "a.tape")[0]["n"] == 360 and folded == list(range(12))
    assert evotape.sql("from lineage", "a.tape") and evotape.sql("from descendants", "a.tape")
    assert len(folded) == 12
    evotape.resume("a.tape", generations=15)
    assert evotape.sql(QUERY, "a.tape")[0]["n"] == 450 and folded[12:] == [12, 13, 14]


def test_a_later_query_decodes_no_events(monkeypatch):
    evotape.run("xor", out="a.tape", **SMALL)
    evotape.resume("a.tape", generations=15, evaluations=9000)
    query = "select budget, count(*) as n from lineage join runs using (run) group by 1"
    first = evotape.sql(query, "a.tape")
    monkeypatch.setattr(reader, "_read_events", lambda _: pytest.fail("events were read"))
    assert evotape.sql(query, "a.tape") == first and first[0]["budget"] == 9000


def test_every_table_is_the_same_from_a_cache_that_grew_in_steps():
    evotape.run("parity-4", out="a.tape", controller="conglomerate", **SMALL)
    evotape.sql("from mutations, descendants, common_ancestors limit 1", "a.tape")
    evotape.resume("a.tape", generations=70)
    evotape.sql("from evaluations", "a.tape")
    evotape.resume("a.tape", generations=75)
    query = " union all ".join(f"select '{t}', count(*), sum(hash(t)) from {t} t" for t in STORED)
    assert evotape.sql(query, "a.tape") == uncached(query, "a.tape")


def test_a_tape_with_the_same_digest_and_other_notes_is_another_tape():
    def run(value):
        score = {"fitness": 1.0, "extra": value}
        return evotape.run(
            lambda _: score, inputs=1, outputs=1, out="a.tape", overwrite=True, **SMALL
        )

    digests = set()
    for value in (1.5, 2.5):
        digests.add(run(value).digest)
        os.utime("a.tape", (0, 0))
        assert evotape.sql("select distinct value from metrics", "a.tape") == [{"value": value}]
    assert len(digests) == 1


@pytest.mark.parametrize(
    "options", [{"seed": 2}, {"generations": 5}, {"seed": 3, "generations": 20}]
)
def test_a_replaced_tape_is_read_anew(options):
    evotape.run("xor", out="a.tape", **SMALL)
    evotape.sql(QUERY, "a.tape")
    evotape.run("xor", out="a.tape", overwrite=True, **SMALL | options)
    assert evotape.sql(QUERY, "a.tape") == uncached(QUERY, "a.tape")


@pytest.mark.parametrize("place", [0, 30], ids=["header", "payload"])
def test_damage_to_a_cached_tape_is_still_found(place):
    evotape.run("xor", out="a.tape", **SMALL)
    evotape.sql(QUERY, "a.tape")
    data = bytearray(Path("a.tape").read_bytes())
    data[list(evotape.open("a.tape").recorded_generations())[5].offset + place] ^= 1
    Path("a.tape").write_bytes(data)
    for query in (QUERY, "from lineage"):
        with pytest.raises(evotape.TapeError, match=r"damaged.*last good generation is 4"):
            evotape.sql(query, "a.tape")


def edit(path):
    with duckdb.connect(path) as connection:
        connection.execute("delete from genomes where generation = 3")


def scramble(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 3)
        file.write(bytes(path.stat().st_size // 2))


@pytest.mark.parametrize(
    "harm",
    [
        edit,
        scramble,
        lambda path: path.write_text("no"),
        lambda path: (path.unlink(), path.mkdir()),
    ],
)
def test_a_cache_that_was_tampered_with_is_not_believed(xor_tape, harm):
    right = evotape.sql(QUERY, xor_tape)
    harm(cache_file())
    assert evotape.sql(QUERY, xor_tape) == right


def test_a_cache_that_another_process_has_locked(xor_tape):
    right = evotape.sql(QUERY, xor_tape)
    holder = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holder, cache_file()], **pipes) as process:
        process.stdout.readline()
        assert evotape.sql(QUERY, xor_tape) == right
        process.communicate(b"\n")


def test_a_cache_that_cannot_be_written(xor_tape, monkeypatch):
    Path("file").write_text("in the way")
    monkeypatch.setenv("EVOTAPE_CACHE", "file/cache")
    assert evotape.sql(QUERY, xor_tape) == uncached(QUERY, xor_tape)


def test_the_cache_of_a_deleted_tape_goes_too(xor_tape):
    evotape.sql(QUERY, shutil.copy(xor_tape, "a.tape"))
    first = cache_file()
    Path("a.tape").unlink()
    evotape.sql(QUERY, xor_tape)
    assert cache_file() != first and len(list(cache.cache_folder().iterdir())) == 2


def test_a_tape_that_is_being_written_and_a_connection_that_keeps_its_moment():
    connections = []

    def look(state):
        if state.generation % 4 == 3:
            connections.append(evotape.connect("a.tape", tables="connections"))

    evotape.run("xor", out="a.tape", on_generation=look, **SMALL)
    for generations, connection in zip((4, 8, 12), connections, strict=True):
        with connection:
            query = "select count(distinct genome_id) from connections"
            assert connection.sql(query).fetchall() == [(30 * generations,)]


def test_cached_and_uncached_tapes_answer_together(xor_tape, monkeypatch):
    monkeypatch.setattr(database, "_CACHES_MAX", 2)
    names = [shutil.copy(xor_tape, f"it's {n}.tape") for n in range(5)]
    query = "select run, count(*) as n from champion_gains group by 1 order by 1"
    assert evotape.sql(query, names) == uncached(query, names)
    assert [row["run"] for row in evotape.sql(query, names)] == names


@pytest.mark.parametrize(
    ("query", "generations"),
    [
        ("from nodes where generation = 70", {70}),
        ("from edits where genome_id in (0, 500)", {0, 41}),
        ("from connections where generation = (select max(generation) from generations)", {79}),
    ],
)
def test_gene_tables_are_built_only_for_the_generations_asked_about(
    busy_tape, query, generations, monkeypatch
):
    built = set()
    for name, rows_of in gene_tables.GENE_ROWS.items():

        def watched(transition, rows_of=rows_of):
            built.add(transition.after.generation)
            return rows_of(transition)

        monkeypatch.setitem(gene_tables.GENE_ROWS, name, watched)
    assert evotape.sql(query, busy_tape) and built == generations


def test_gene_tables_refuse_a_tape_that_was_replaced_under_them():
    evotape.run("xor", out="a.tape", **SMALL)
    with evotape.connect("a.tape", tables="nodes") as connection:
        assert connection.sql("from nodes where generation = 1").fetchall()
        evotape.run("xor", out="a.tape", overwrite=True, **SMALL | {"seed": 2})
        with pytest.raises(duckdb.Error, match=r"replaced|damaged"):
            connection.sql("from nodes where generation = 0").fetchall()


def test_a_table_that_is_not_loaded_is_an_error_and_not_empty(xor_tape):
    with pytest.raises(evotape.EvotapeError, match="genomes is not loaded"):
        evotape.sql("select count(*) from query_table('gen' || 'omes')", xor_tape)
