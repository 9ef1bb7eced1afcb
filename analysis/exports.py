"""A tape's history in the formats of other tools."""

import itertools
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

import duckdb

from ..kernel.errors import SettingError
from ..replay.read.tape import Tape
from .sql.catalogue import CATALOGUE, comments, definition, is_macro, with_needs
from .sql.database import connect_opened, refusing, run_of
from .sql.quoting import literal
from .sql.schema import GENE_TABLES
from .sql.store import Store
from .sql.views import VIEWS

Span = tuple[int, int]  # of generations, both included


def to_duckdb(tape: Tape, out: Path, span: Span | None) -> None:
    """Every table, view, macro and comment. The span narrows the gene tables."""
    if "?" not in str(out.absolute()):
        return _fill_duckdb(tape, out, span)
    with tempfile.TemporaryDirectory() as folder:  # DuckDB takes what follows a ? for options
        _fill_duckdb(tape, draft := Path(folder, "draft.duckdb"), span)
        shutil.move(draft, out)


def _fill_duckdb(tape: Tape, out: Path, span: Span | None) -> None:
    with connect_opened([tape], CATALOGUE) as connection, refusing():
        connection.execute(f"ATTACH {literal(str(out))} AS copy")
        _store_genes(connection, "copy", tape, GENE_TABLES, span)
        connection.execute("BEGIN")  # or each statement would wait for the disk
        for name in CATALOGUE.keys() - VIEWS.keys() - GENE_TABLES.keys():
            connection.execute(f"CREATE TABLE copy.{name} AS FROM {name}")
        connection.execute("USE copy")
        for name in CATALOGUE:
            made = [definition(name, VIEWS[name].query)] if name in VIEWS else []
            connection.execute(";".join([*made, *comments(name, "VIEW" if made else "TABLE")]))
        connection.execute("COMMIT; USE memory; DETACH copy")


def to_parquet(tape: Tape, out: Path, table: str, span: Span | None) -> None:
    with_needs([table])
    if is_macro(table):
        raise SettingError(f"{table} takes arguments; write its rows with COPY in `evotape sql`")
    if table not in GENE_TABLES:
        return _copy(tape, table, _rows(table, span), out, "FORMAT parquet")
    with connect_opened([tape], ()) as connection, refusing():
        _store_genes(connection, "loaded", tape, [table], span)
        connection.execute(f"COPY loaded.{table} TO {literal(str(out))} (FORMAT parquet)")


def _store_genes(
    connection: duckdb.DuckDBPyConnection,
    schema: str,
    tape: Tape,
    tables: Collection[str],
    span: Span | None,
) -> None:
    """By whole columns, which for all of a gene table is several times faster than its view."""
    first, last = span or (0, tape.generations - 1)
    store = Store(connection, schema, has_run=True)
    history = itertools.islice(tape.history(first), last - first + 1)
    store.create(tables)
    store.add_generations([(run_of(tape.path), history)], dict.fromkeys(tables, first))


def to_phylogeny(tape: Tape, out: Path, first_parent: bool) -> None:
    """The ALife community's standard. A genome lives from its generation until the next."""
    parents = "parent_id" if first_parent else "parent_id, mate_id"
    query = f"""
        SELECT genome_id AS id,
            '[' || concat_ws(',', {parents}) || ']' AS ancestor_list,
            generation AS origin_time,
            if(generation = (SELECT max(generation) FROM genomes), 'inf', (generation + 1)::TEXT)
                AS destruction_time,
            species_id, fitness, node_count, connection_count
        FROM genomes ORDER BY id"""
    _copy(tape, "genomes", query, out, "FORMAT csv")


def _rows(table: str, span: Span | None) -> str:
    if span and "generation" not in (field.name for field in CATALOGUE[table].fields):
        raise SettingError(f"{table} has no generations to choose from")
    return f"FROM {table}" + (f" WHERE generation BETWEEN {span[0]} AND {span[1]}" if span else "")


def _copy(tape: Tape, table: str, query: str, out: Path, form: str) -> None:
    with connect_opened([tape], [table]) as connection, refusing():
        connection.execute(f"COPY ({query}) TO {literal(str(out))} ({form})")
