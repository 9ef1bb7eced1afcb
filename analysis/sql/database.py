"""A DuckDB connection over tapes."""

import contextlib
import itertools
import json
import re
import tempfile
import uuid
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np

from ...kernel.errors import EvotapeError
from ...replay.files.discover import find_tapes
from ...replay.format.frames import BadFrameError
from ...replay.futures.store import saved_findings
from ...replay.read.reader import Transition
from ...replay.read.tape import StrPath, Tape
from .cache import attach_cache, cache_folder
from .catalogue import CATALOGUE, comments, definition, fields_of, named_in, with_needs
from .gene_tables import TapePrefix, gene_view
from .quoting import literal
from .schema import ANCESTRY_TABLES, GENE_TABLES, RUNS, STUDY_TABLES, TABLES
from .store import STORED, Store
from .views import VIEWS

MEMORY_LIMIT = "1GB"  # of DuckDB, which goes on in temporary files
_CACHED_FROM_BYTES = 4_000_000  # a smaller tape is folded faster than a file is made
_CACHES_MAX = 200  # attached at once, as each holds a file open

_OF_SCHEMA = re.compile("duckdb_|information_schema|pg_|describe|show|pragma", re.IGNORECASE)

Tapes = StrPath | Iterable[StrPath]


class QueryError(EvotapeError):
    """SQL that DuckDB refused."""


def connect(*tapes: Tapes, tables: Iterable[str] | None = None) -> duckdb.DuckDBPyConnection:
    """A DuckDB connection with the tables of these tapes: files, folders or glob patterns.

    It shows them as they are now. `tables` names those to load, where not all are needed.
    """
    names = CATALOGUE if tables is None else [tables] if isinstance(tables, str) else tables
    return connect_opened(map(Tape, find_tapes(tapes)), names, with_comments=True)


def connect_opened(
    tapes: Iterable[Tape], tables: Iterable[str], with_comments: bool = False
) -> duckdb.DuckDBPyConnection:
    """It shows them as they were when they were opened. Comments take as long as a small tape."""
    wanted = with_needs(tables)
    spill = Path(tempfile.gettempdir(), f"evotape-{uuid.uuid4().hex}")
    connection = duckdb.connect(config={"memory_limit": MEMORY_LIMIT, "temp_directory": str(spill)})
    try:
        # In a notebook without ipywidgets there is no bar, and DuckDB refuses to hear of one.
        with contextlib.suppress(duckdb.InvalidInputException):
            connection.execute("SET enable_progress_bar = false")
        connection.execute("CREATE SCHEMA loaded")
        _define(connection, _Loader(connection, wanted).load(tapes), wanted)
        if with_comments:
            connection.execute(";".join(each for name in CATALOGUE for each in comments(name)))
    except BaseException:
        connection.close()
        raise
    return connection


def sql(query: str, *tapes: Tapes) -> list[dict[str, Any]]:
    """The rows of a query's answer."""
    names, rows = answer(query, tapes)
    return [dict(zip(names, row, strict=True)) for row in rows]


def rows_of(connection: duckdb.DuckDBPyConnection, query: str) -> list[dict[str, Any]]:
    relation = connection.sql(query)
    return [dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()]


def answer(query: str, tapes: Iterable[Any]) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The column names, made distinct, and the rows."""
    opened, may_read_comments = map(Tape, find_tapes(tapes)), bool(_OF_SCHEMA.search(query))
    with connect_opened(opened, named_in(query), may_read_comments) as connection, refusing():
        relation = connection.sql(query)
        if relation is None:
            return [], []
        distinct: list[str] = []
        for name in relation.columns:
            spellings = (f"{name}_{n}" if n else name for n in itertools.count())
            distinct.append(next(each for each in spellings if each not in distinct))
        return distinct, relation.fetchall()


@contextlib.contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        hint = f"; deleting {cache_folder()} loses nothing" * ("Corrupt database" in str(error))
        raise QueryError(str(error).partition("\n\nAt:")[0] + hint) from None


class _Loaded(NamedTuple):
    caches: dict[str, str]  # the alias of each run that has one
    prefixes: dict[str, TapePrefix]


class _Loader:
    """Takes each tape's rows from its cache, or else into the schema `loaded`."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, wanted: Collection[str]) -> None:
        self._connection, self._wanted = connection, wanted
        self._stored = [name for name in STORED if name in wanted]
        self._loaded = _Loaded({}, {})
        self._runs: list[dict[str, Any]] = []
        self._studies: dict[str, list[dict[str, Any]]] = {name: [] for name in STUDY_TABLES}

    def load(self, tapes: Iterable[Tape]) -> _Loaded:
        store = Store(self._connection, "loaded", has_run=True)
        store.create(self._stored)
        uncached = filter(None, map(self._take, tapes))
        if firsts := {name: 0 for name in self._stored if name in TABLES}:
            store.add_generations(uncached, firsts)
        list(uncached)
        if derived := [name for name in self._stored if name in ANCESTRY_TABLES]:
            left = [row for row in self._runs if row["run"] not in self._loaded.caches]
            store.add_ancestry({row["run"]: row["champion_id"] for row in left}, derived)
        for name, listed in {"runs": self._runs, **self._studies}.items():
            if name in self._wanted:
                types = json.dumps([{field.name: field.type for field in fields_of(name)}])
                rows = f"from_json({literal(json.dumps(listed))}, {literal(types)})"
                self._connection.execute(
                    f"CREATE TABLE loaded.{name} AS SELECT unnest({rows}, recursive := true)"
                )
        return self._loaded

    def _take(self, tape: Tape) -> tuple[str, Iterator[Transition]] | None:
        """The run and its history, unless it has a cache."""
        path, (caches, prefixes) = tape.path, self._loaded
        run = run_of(path)
        if {"runs", *ANCESTRY_TABLES} & {*self._wanted}:
            self._runs.append(_run_row(run, tape))
        for name, row in _study_rows(tape) if STUDY_TABLES.keys() & self._wanted else ():
            self._studies[name].append(row | {"run": run})
        if GENE_TABLES.keys() & self._wanted:
            with contextlib.suppress(BadFrameError):  # which the fold then explains
                checksum = tape.file.checksum(tape.end.offset, with_payloads=False)
                prefixes[run] = TapePrefix(str(path.absolute()), tape.end.offset, checksum)
        is_large = tape.end.offset >= _CACHED_FROM_BYTES and len(caches) < _CACHES_MAX
        alias = f"cache_{len(caches)}"
        if self._stored and is_large and attach_cache(self._connection, alias, tape, self._stored):
            caches[run] = alias
            return None
        return run, tape.history()


def run_of(path: Path) -> str:
    """What the column `run` has for a tape."""
    return str(path).encode("utf-8", "backslashreplace").decode()


def _study_rows(tape: Tape) -> Iterator[tuple[str, dict[str, Any]]]:
    for study, found in saved_findings(tape).items():
        yield from (("replays", row | {"study": study}) for row in found["replays"])
        yield from (("chances", row | {"study": study}) for row in found.get("points", ()))
        for side in ("with", "without") if found["kind"] == "whatif" else ():
            about = {"study": study, "side": side, "subject": found["subject"], "p": found["p"]}
            yield "whatifs", found[side] | about


def _run_row(run: str, tape: Tape) -> dict[str, Any]:
    result, start = tape.result(), tape.start
    champion = result.state.champion
    own = {
        "run": run,
        "seed": start.seed,
        "best_fitness": None if np.isnan(result.best_fitness) else result.best_fitness,
        "minimise": start.facts.minimise,
        "champion_id": champion and champion.genome_id,
        "champion_nodes": champion and champion.size[0],
        "champion_connections": champion and champion.size[1],
        "budget": tape.skimmed_provenance.starts[-1].stops.evaluations,
        "folder": str(Path(run).parent),
        "settings": start.settings,
    }
    return own | {f.name: getattr(result, f.name) for f in RUNS.fields if f.name not in own}


def _define(
    connection: duckdb.DuckDBPyConnection, loaded: _Loaded, wanted: Collection[str]
) -> None:
    statements = []
    for name in CATALOGUE:
        if name not in wanted:
            query = _placeholder(name)
        elif name in GENE_TABLES:
            query = gene_view(connection, name, loaded.prefixes)
        elif name in VIEWS:
            query = VIEWS[name].query
        else:
            cached = loaded.caches.items() if name in STORED else ()
            parts = (f"SELECT {literal(run)}, * FROM {alias}.{name}" for run, alias in cached)
            query = " UNION ALL ".join([f"SELECT * FROM loaded.{name}", *parts])
        statements.append(definition(name, query))
    connection.execute(";\n".join(statements))


def _placeholder(name: str) -> str:
    """It can be listed and described. Reading it is an error, and not an empty answer."""
    columns = ", ".join(f'blank::{field.type} AS "{field.name}"' for field in fields_of(name))
    problem = f"{name} is not loaded; name it in the query, or among the `tables` of connect"
    return f"SELECT {columns} FROM (SELECT NULL::VARCHAR AS blank WHERE error('{problem}'))"
