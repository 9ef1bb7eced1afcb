"""The gene tables, as views that read the tape while a query runs.

Each is a function of a row of `genomes`. DuckDB filters those rows first, by a condition or a join,
so only the generations that a query asks about are folded.
"""

import contextlib
import threading
import weakref
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import duckdb
import numpy as np

from ...kernel.errors import TapeError
from ...kernel.numeric.arrays import Array
from ...replay.format.frames import BadFrameError
from ...replay.read.reader import Transition
from ...replay.read.tape import Tape
from ...replay.write.recorder import SNAPSHOT_EVERY
from .columns import Coded, Columns
from .gene_rows import GENE_ROWS
from .schema import GENE_TABLES

# DuckDB frees a function with its connection, and then crashes if a cursor of that lives on.
_functions: list[object] = []


class Extent(NamedTuple):
    """What a tape held when its tables were made."""

    path: str  # absolute, as the working folder may change
    stop: int
    checksum: str


class _Cursor:
    """Each of DuckDB's threads reads on through generations of its own."""

    run: str | None = None
    tape: Tape
    transitions: Iterator[Transition]
    transition: Transition | None = None
    place: tuple[str, int] | None = None  # the run and the generation of the next two
    ids: list[int]
    columns: dict[str, list[Any]]


def gene_view(connection: duckdb.DuckDBPyConnection, name: str, runs: Mapping[str, Extent]) -> str:
    """The view's SELECT, after giving the connection the function that it calls."""
    fields = GENE_TABLES[name].fields[2:]
    # Not threading.local, which forgets a thread that Python did not start after each call.
    cursors = defaultdict[int, _Cursor](_Cursor)

    def genes_of(run: str, generation: int, genome_id: int) -> dict[str, list[Any]]:
        cursor = cursors[threading.get_ident()]
        if (run, generation) != cursor.place:
            cursor.place = None
            rows = _rows_of(cursor, name, run, runs[run], generation)
            cursor.ids = rows["genome_id"].tolist()
            cursor.columns = {field.name: _values(rows[field.name]) for field in fields}
            cursor.place = run, generation
        start, stop = bisect_left(cursor.ids, genome_id), bisect_right(cursor.ids, genome_id)
        return {key: values[start:stop] for key, values in cursor.columns.items()}

    lists = ", ".join(f'"{field.name}" {field.type}[]' for field in fields)
    kinds = [duckdb.sqltype(each) for each in ("VARCHAR", "INTEGER", "BIGINT", f"STRUCT({lists})")]
    connection.create_function(f"read_{name}", genes_of, [*kinds[:3]], kinds[3])
    _functions.append(genes_of)
    weakref.finalize(connection, cursors.clear)
    listed = ", ".join(f'unnest(genes."{field.name}") AS "{field.name}"' for field in fields)
    read = f"SELECT run, generation, genome_id, unnest([read_{name}(run, generation, genome_id)])"
    return f"SELECT run, generation, genome_id, {listed} FROM ({read} AS genes FROM genomes)"


def _values(column: Array | Coded) -> list[Any]:
    """With None for NaN."""
    if isinstance(column, Coded):
        column = np.array(column.labels, object)[column.codes]
    elif column.dtype.kind == "f" and (is_nan := np.isnan(column)).any():
        column = np.where(is_nan, None, column.astype(object))  # type: ignore[call-overload]
    return list(column.tolist())


def _rows_of(cursor: _Cursor, name: str, run: str, extent: Extent, generation: int) -> Columns:
    if cursor.run != run:
        cursor.run = cursor.transition = None
        cursor.tape, cursor.run = _reopen(extent), run
    transition, cursor.transition = cursor.transition, None  # in case of an error, or an interrupt
    if transition is None or transition.after.generation != generation:
        if transition is None or not 0 < generation - transition.after.generation <= SNAPSHOT_EVERY:
            cursor.transitions = cursor.tape.history(generation)
        transition = next(
            each for each in cursor.transitions if each.after.generation == generation
        )
        if not cursor.tape.continues(cursor.tape):  # it was written anew meanwhile
            raise _replaced(extent)
    cursor.transition = transition
    return GENE_ROWS[name](transition)


def _reopen(extent: Extent) -> Tape:
    tape = Tape(extent.path, quiet=True)
    with contextlib.suppress(BadFrameError):
        if tape.file.checksum(extent.stop, with_payloads=False) == extent.checksum:
            return tape
    raise _replaced(extent)


def _replaced(extent: Extent) -> TapeError:
    return TapeError(
        f"{extent.path} has been replaced since this connection was made; connect again"
    )
