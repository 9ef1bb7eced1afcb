"""Filling the tables of one DuckDB database from tapes, by columns."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import duckdb
import numpy as np

from ...kernel.errors import TapeError
from ...kernel.numeric.arrays import Array
from ...replay.read.reader import Transition
from .ancestry import ANCESTRY_ROWS, Tree
from .columns import Coded, Columns, row_count
from .gene_rows import GENE_ROWS
from .quoting import literal
from .rows import generation_rows
from .schema import ANCESTRY_TABLES, GENE_TABLES, RUN, TABLES, Field

STORED = TABLES | ANCESTRY_TABLES
_ROWS_AT_ONCE = 4 * 122_880  # whole row groups of DuckDB, which it writes straight to the file
_MAY_BE_NOBODY = {"parent_id", "mate_id", "species_id", "parent_species_id", "source", "target"}
_MAY_BE_NOBODY |= {"ancestor_id", "ancestor_generation", "cell", "genome_id"}


class Store:
    """The tables in `schema`. With `has_run` they can hold many tapes, and otherwise one."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, schema: str, has_run: bool) -> None:
        self._connection, self._schema = connection, schema
        self._own = (RUN,) if has_run else ()

    def create(self, tables: Iterable[str]) -> None:
        """Empty, whether or not they were there."""
        for name in tables:
            columns = ", ".join(f'"{field.name}" {field.type}' for field in self._fields(name))
            self._connection.execute(f"CREATE OR REPLACE TABLE {self._schema}.{name} ({columns})")

    def add_generations(
        self, runs: Iterable[tuple[str, Iterable[Transition]]], firsts: Mapping[str, int]
    ) -> None:
        """Give each table the rows from its first generation on."""
        # DuckDB compresses on a thread of its own, while the next generations are folded.
        with self._connection.cursor() as cursor, ThreadPoolExecutor(1) as thread:
            buffers = {name: self._buffer(name, cursor, thread) for name in firsts}
            for run, transitions in runs:
                for transition in transitions:
                    generation = transition.after.generation
                    wanted = [name for name, first in firsts.items() if first <= generation]
                    for name, columns in generation_rows(transition, wanted):
                        buffers[name].add(run, generation, columns)
                    for name in GENE_ROWS.keys() & wanted:
                        buffers[name].add(run, generation, GENE_ROWS[name](transition))
            for buffer in buffers.values():
                buffer.finish()

    def add_ancestry(self, champions: Mapping[str, int | None], tables: Collection[str]) -> None:
        """For these runs, whose `genomes` and `generations` are there."""
        with self._connection.cursor() as cursor, ThreadPoolExecutor(1) as thread:
            buffers = {name: self._buffer(name, cursor, thread) for name in tables}
            parents = self._by_run("genomes", "genome_id", "coalesce(parent_id, -1)")
            sizes = self._by_run("generations", "generation", "size")
            for run, champion_id in champions.items():
                tree = Tree(parents[run], sizes[run], champion_id)
                for name, buffer in buffers.items():
                    columns = ANCESTRY_ROWS[name](tree)
                    buffer.add(run, columns.pop("generation"), columns)
            for buffer in buffers.values():
                buffer.finish()

    def _fields(self, name: str) -> tuple[Field, ...]:
        return (*self._own, *(STORED | GENE_TABLES)[name].fields)

    def _buffer(self, name: str, *writing: Any) -> "_Buffer":
        return _Buffer(f"{self._schema}.{name}", self._fields(name), *writing)

    def _by_run(self, table: str, key: str, value: str) -> Mapping[str, Array]:
        """A value for each row. DuckDB keeps their order, and each run's keys start at 0."""
        rows, run = f"FROM {self._schema}.{table}", "run" if self._own else "''"
        values = self._connection.sql(f"SELECT {value} AS found {rows}").fetchnumpy()["found"]
        firsts = self._connection.sql(f"SELECT {run} {rows} WHERE {key} = 0").fetchall()
        counts = dict(self._connection.sql(f"SELECT {run}, count(*) {rows} GROUP BY 1").fetchall())
        found, start = defaultdict[str, Array](lambda: np.empty(0, np.int64)), 0
        for (name,) in firsts:
            found[name] = np.asarray(values[start : start + counts[name]])
            start += counts[name]
        return found


class _Buffer:
    """Gathers generations, as one large insert is far cheaper than many small ones."""

    def __init__(
        self,
        table: str,
        fields: Sequence[Field],
        cursor: duckdb.DuckDBPyConnection,
        thread: ThreadPoolExecutor,
    ) -> None:
        self._table, self._fields, self._cursor, self._thread = table, fields, cursor, thread
        self._parts: list[tuple[str, Array | int, Columns]] = []
        self._rows = 0
        self._writing: Future[None] | None = None

    def add(self, run: str, generation: Array | int, columns: Columns) -> None:
        self._parts.append((run, generation, columns))
        self._rows += row_count(columns)
        if self._rows >= _ROWS_AT_ONCE:
            self._flush()

    def finish(self) -> None:
        self._flush()
        self._wait()

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _flush(self) -> None:
        if self._rows:
            self._wait()
            self._writing = self._thread.submit(self._insert, self._parts)
        self._parts, self._rows = [], 0

    def _insert(self, parts: list[tuple[str, Array | int, Columns]]) -> None:
        runs, generations, rows = zip(*parts, strict=True)
        counts = [row_count(columns) for columns in rows]
        arrays, selected = {}, []
        for name, _, _ in self._fields:
            if name == "run":
                column: Array | Coded = Coded(np.arange(len(runs)).repeat(counts), runs)
            elif name == "generation":
                is_plain = isinstance(generations[0], int)
                column = np.repeat(generations, counts) if is_plain else np.concatenate(generations)
            else:
                column = _joined([columns[name] for columns in rows])
            if isinstance(column, Coded):
                names = {label: at for at, label in enumerate(dict.fromkeys(column.labels))}
                codes = np.array([names[label] for label in column.labels], np.int32)
                arrays[name] = codes.take(column.codes)
                selected.append(f'[{", ".join(map(literal, names))}]["{name}" + 1]')
            else:
                arrays[name] = column
                selected.append(f'nullif("{name}", -1)' if name in _MAY_BE_NOBODY else f'"{name}"')
        self._cursor.register("incoming", arrays)  # which makes NaN into NULL
        try:
            self._cursor.execute(
                f"INSERT INTO {self._table} SELECT {', '.join(selected)} FROM incoming"
            )
        except duckdb.ConversionException as error:
            raise TapeError(f"{runs[0]} has an impossible value: {error}") from None
        finally:
            self._cursor.unregister("incoming")


def _joined(parts: list[Any]) -> Array | Coded:
    if not isinstance(parts[0], Coded):
        return np.concatenate(parts)
    starts, labels = dict[Sequence[str], int](), list[str]()
    for part in parts:
        if part.labels not in starts:
            starts[part.labels] = len(labels)
            labels += part.labels
    shifts = np.repeat([starts[part.labels] for part in parts], [len(part.codes) for part in parts])
    return Coded(np.concatenate([part.codes for part in parts]) + shifts, labels)
