"""Loading tapes into DuckDB, by columns."""

import json
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from ..kernel.errors import EvotapeError, TapeError
from ..kernel.state import State
from ..replay.result import Result
from ..replay.tape import StrPath, Tape, find_tapes
from .rows import Coded, Columns, gene_rows, generation_rows
from .schema import GENE_TABLES, RUN, TABLES

_ROWS_AT_ONCE = 500_000
_MAY_BE_NOBODY = {"parent_id", "mate_id", "species_id", "parent_species_id", "source", "target"}


class QueryError(EvotapeError):
    """SQL that DuckDB refused."""


def connect(*tapes: StrPath | Iterable[StrPath]) -> duckdb.DuckDBPyConnection:
    """A DuckDB connection with the tables of these tapes: files, folders or glob patterns."""
    return _load(find_tapes(tapes), TABLES)


def sql(query: str, *tapes: StrPath | Iterable[StrPath]) -> list[dict[str, Any]]:
    """The rows of a query's answer."""
    names, rows = answer(query, tapes)
    return [dict(zip(names, row, strict=True)) for row in rows]


def answer(query: str, tapes: Iterable[Any]) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The column names, made distinct, and the rows."""
    named = TABLES.keys() & set(re.findall(r"\w+", query.lower()))
    # A table that is left out does not exist, so a query that does need it fails loudly.
    with _load(find_tapes(tapes), named or TABLES) as connection:
        try:
            relation = connection.sql(query)
            if relation is None:
                return [], []
            names = relation.columns
            repeats = [names[:at].count(name) for at, name in enumerate(names)]
            distinct = [
                f"{name}_{n}" if n else name for name, n in zip(names, repeats, strict=True)
            ]
            return distinct, relation.fetchall()
        except duckdb.Error as error:
            raise QueryError(str(error)) from None


def _load(paths: list[Path], tables: Collection[str]) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    for name in tables:
        fields = (RUN, *TABLES[name].fields)
        columns = ", ".join(f'"{field.name}" {field.type}' for field in fields)
        connection.execute(f"CREATE TABLE {name} ({columns})")
    for path in paths:
        _load_tape(connection, Tape(path), tables)
    return connection


def _load_tape(connection: duckdb.DuckDBPyConnection, tape: Tape, tables: Collection[str]) -> None:
    buffers = {name: _Buffer(connection, name, str(tape.path)) for name in tables}
    wants_genes, state = any(name in tables for name in GENE_TABLES), State()
    for state, chapter in tape.history():
        for name, columns in (
            *generation_rows(state, chapter),
            *(gene_rows(state) if wants_genes else ()),
        ):
            if name in buffers:
                buffers[name].add(state.generation, columns)
    for buffer in buffers.values():
        buffer.flush()
    if "runs" in tables:
        start = tape.start
        result = Result.of(tape.path, state, tape.digest, start.facts, tape.stop)
        own = {
            "seed": start.seed,
            "best_fitness": None if np.isnan(result.best_fitness) else result.best_fitness,
            "minimise": start.facts.minimise,
            "champion_id": state.champion and state.champion.genome_id,
            "settings": json.dumps(start.settings),
        }
        row = [
            own[f.name] if f.name in own else getattr(result, f.name) for f in TABLES["runs"].fields
        ]
        connection.execute(f"INSERT INTO runs VALUES (?{', ?' * len(row)})", [str(tape.path), *row])


class _Buffer:
    """Gathers generations, as one large insert is far cheaper than many small ones."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, table: str, run: str) -> None:
        self._connection, self._table, self._run = connection, table, run
        self._parts: list[Columns] = []
        self._rows = 0

    def add(self, generation: int, columns: Columns) -> None:
        count = len(next(iter(columns.values())))
        self._parts.append(columns | {"generation": np.full(count, generation, np.int32)})
        self._rows += count
        if self._rows >= _ROWS_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        if not self._rows:
            return
        # Users' text travels as parameters or as data, and never as SQL.
        arrays, selected, parameters = {}, ["?"], list[Any]([self._run])
        for name, _, _ in TABLES[self._table].fields:
            parts = [part[name] for part in self._parts]
            if isinstance(parts[-1], Coded):
                parameters.append(list(parts[-1].labels))  # later lists only extend earlier ones
                selected.append(f'list_extract(?, "{name}"::INTEGER + 1)')
                parts = [part.codes for part in parts]
            else:
                selected.append(f'nullif("{name}", -1)' if name in _MAY_BE_NOBODY else f'"{name}"')
            arrays[name] = np.concatenate(parts)
        self._connection.register("incoming", arrays)  # which makes NaN into NULL
        try:
            insert = f"INSERT INTO {self._table} SELECT {', '.join(selected)} FROM incoming"
            self._connection.execute(insert, parameters)
        except duckdb.ConversionException as error:
            raise TapeError(f"{self._run} has an impossible value: {error}") from None
        finally:
            self._connection.unregister("incoming")
        self._parts, self._rows = [], 0
