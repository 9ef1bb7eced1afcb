"""The gene tables, as views that read the tape while a query runs.

Each is a function of a row of `genomes`. DuckDB filters those rows first, by a condition or a join,
so only the generations that a query asks about are folded.
"""

import itertools
import threading
import weakref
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
from .gene_rows import GENE_ROWS
from .rows import Coded, Columns
from .schema import GENE_TABLES, Field

_TYPES = {"INTEGER": np.int32, "BIGINT": np.int64, "FLOAT": np.float32, "BOOLEAN": np.bool_}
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
    rows: Columns


def gene_view(connection: duckdb.DuckDBPyConnection, name: str, runs: Mapping[str, Extent]) -> str:
    """The view's SELECT, after giving the connection the function that it calls."""
    fields = GENE_TABLES[name].fields[2:]
    # Not threading.local, which forgets a thread that Python did not start after each call.
    cursors = defaultdict[int, _Cursor](_Cursor)

    def genes_of(run: Any, generation: Any, genome_id: Any) -> Any:
        generations, ids = generation.to_pylist(), np.array(genome_id.to_pylist())
        cursor, parts, at = cursors[threading.get_ident()], [], 0
        for key, members in itertools.groupby(zip(run.to_pylist(), generations, strict=True)):
            _move(cursor, name, key[0], runs[key[0]], key[1])
            wanted = ids[at : (at := at + len(list(members)))]
            parts.append(_lists(cursor.rows, wanted, fields))
        import pyarrow

        return pyarrow.concat_arrays(parts)

    row_type = ", ".join(f'"{field.name}" {field.type}' for field in fields)
    kinds = [
        duckdb.sqltype(each) for each in ("VARCHAR", "INTEGER", "BIGINT", f"STRUCT({row_type})[]")
    ]
    connection.create_function(f"read_{name}", genes_of, kinds[:3], kinds[3], type="arrow")  # type: ignore[call-overload]
    _functions.append(genes_of)
    weakref.finalize(connection, cursors.clear)
    listed = f"unnest(read_{name}(run, generation, genome_id), recursive := true)"
    return f"SELECT run, generation, genome_id, {listed} FROM genomes"


def _move(cursor: _Cursor, name: str, run: str, extent: Extent, generation: int) -> None:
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
        if not _is_same(cursor.tape, extent, quickly=True):
            raise _replaced(extent)
        cursor.rows = GENE_ROWS[name](transition)
    cursor.transition = transition


def _reopen(extent: Extent) -> Tape:
    tape = Tape(extent.path, quiet=True)
    if not _is_same(tape, extent, quickly=False):
        raise _replaced(extent)
    return tape


def _is_same(tape: Tape, extent: Extent, quickly: bool) -> bool:
    try:
        if quickly:  # a tape that was written anew has no such commit in that place
            return tape.file.frame_at(tape.last_commit.offset) == tape.last_commit
        return tape.file.checksum(extent.stop, with_payloads=False) == extent.checksum
    except BadFrameError:
        return False


def _replaced(extent: Extent) -> TapeError:
    return TapeError(
        f"{extent.path} has been replaced since this connection was made; connect again"
    )


def _lists(rows: Columns, genome_ids: Array, fields: tuple[Field, ...]) -> Any:
    """An Arrow list of rows for each genome."""
    import pyarrow

    starts, stops = (rows["genome_id"].searchsorted(genome_ids, side) for side in ("left", "right"))
    offsets = np.append(0, np.cumsum(stops - starts)).astype(np.int32)
    chosen = (starts - offsets[:-1]).repeat(stops - starts) + np.arange(offsets[-1])
    columns = [_arrow(rows[field.name], chosen, field.type) for field in fields]
    table = pyarrow.StructArray.from_arrays(columns, [field.name for field in fields])
    return pyarrow.ListArray.from_arrays(offsets, table)


def _arrow(column: Array | Coded, chosen: Array, sql_type: str) -> Any:
    import pyarrow

    if isinstance(column, Coded):
        return pyarrow.array(column.labels, pyarrow.string()).take(column.codes[chosen])
    return pyarrow.array(column[chosen].astype(_TYPES[sql_type]), from_pandas=True)  # NaN is NULL
