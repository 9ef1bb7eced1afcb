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
from typing import Any, NamedTuple, cast

import duckdb
import numpy as np

from ...kernel.errors import TapeError
from ...replay.format.frames import BadFrameError
from ...replay.read.reader import Transition
from ...replay.read.tape import Tape
from ...replay.write.recorder import SNAPSHOT_EVERY
from .columns import Coded, Columns
from .gene_rows import GENE_ROWS
from .schema import GENE_TABLES, Field

_GENES = "STRUCT(data BLOB, labels VARCHAR[])"
#: How each type is packed. DuckDB casts bits to numbers with the most significant first.
_PACKED = {"INTEGER": ">i4", "BIGINT": ">i8", "FLOAT": ">f4", "BOOLEAN": "u1", "VARCHAR": ">i4"}
# DuckDB frees a function with its connection, and then crashes if a cursor of that lives on.
_functions: list[object] = []


class TapePrefix(NamedTuple):
    """What a tape held when its tables were made."""

    path: str  # absolute, as the working folder may change
    stop: int
    checksum: str


class _PackedRows(NamedTuple):
    """A generation's rows as bytes, so that a query converts only the columns that it uses."""

    genome_ids: list[int]
    data: bytes
    labels: list[str]  # of the codes in all columns of text

    @classmethod
    def of(cls, rows: Columns, layout: np.dtype[Any]) -> "_PackedRows":
        packed, labels = np.empty(len(rows["genome_id"]), layout), list[str]()
        for name in layout.names or ():
            if isinstance(values := rows[name], Coded):
                used, codes = np.unique(values.codes, return_inverse=True)
                packed[name] = codes + len(labels)
                labels += [values.labels[code] for code in used]
            else:
                packed[name] = values
        return cls(rows["genome_id"].tolist(), packed.tobytes(), labels)


class _Cursor:
    """Each of DuckDB's threads reads on through generations of its own."""

    run: str | None = None
    tape: Tape
    transitions: Iterator[Transition]
    transition: Transition | None = None
    place: tuple[str, int] | None = None  # the run and the generation of the next two
    rows: _PackedRows


def gene_view(
    connection: duckdb.DuckDBPyConnection, name: str, runs: Mapping[str, TapePrefix]
) -> str:
    """The view's SELECT, after giving the connection the function that it calls."""
    fields = GENE_TABLES[name].fields[2:]
    layout = np.dtype([(field.name, _PACKED[field.type]) for field in fields])
    # Not threading.local, which forgets a thread that Python did not start after each call.
    cursors = defaultdict[int, _Cursor](_Cursor)

    def genes_of(run: str, generation: int, genome_id: int) -> dict[str, Any]:
        cursor = cursors[threading.get_ident()]
        if (run, generation) != cursor.place:
            cursor.place = None
            cursor.rows = _PackedRows.of(_rows_of(cursor, name, run, runs[run], generation), layout)
            cursor.place = run, generation
        ids, data, labels = cursor.rows
        start, stop = bisect_left(ids, genome_id), bisect_right(ids, genome_id)
        return {"data": data[start * layout.itemsize : stop * layout.itemsize], "labels": labels}

    kinds = [duckdb.sqltype(each) for each in ("VARCHAR", "INTEGER", "BIGINT", _GENES)]
    connection.create_function(f"read_{name}", genes_of, [*kinds[:3]], kinds[3])
    _functions.append(genes_of)
    weakref.finalize(connection, cursors.clear)
    keys = "run, generation, genome_id"
    read = f"SELECT {keys}, unnest([read_{name}({keys})]) AS genes FROM genomes"
    starts = f"unnest(range(0, octet_length(genes.data), {layout.itemsize}))"
    rows = f"SELECT {keys}, genes.data, genes.labels, {starts} AS start FROM ({read})"
    return f"SELECT {keys}, {', '.join(_unpacked(each, layout) for each in fields)} FROM ({rows})"


def _unpacked(field: Field, layout: np.dtype[Any]) -> str:
    """The SQL that takes one column out of a row's bytes."""
    dtype, offset, *_ = cast(Any, layout.fields)[field.name]
    bits = f"data[start + {offset + 1} : start + {offset + dtype.itemsize}]::BIT"
    special = {
        "VARCHAR": f"labels[{bits}::INTEGER + 1]",
        "FLOAT": f"nullif({bits}::FLOAT, 'NaN'::FLOAT)",
        "BOOLEAN": f"{bits}::UTINYINT::BOOLEAN",
    }
    return f'{special.get(field.type, f"{bits}::{field.type}")} AS "{field.name}"'


def _rows_of(cursor: _Cursor, name: str, run: str, prefix: TapePrefix, generation: int) -> Columns:
    if cursor.run != run:
        cursor.run = cursor.transition = None
        cursor.tape, cursor.run = _reopen(prefix), run
    transition, cursor.transition = cursor.transition, None  # in case of an error, or an interrupt
    if transition is None or transition.after.generation != generation:
        if transition is None or not 0 < generation - transition.after.generation <= SNAPSHOT_EVERY:
            cursor.transitions = cursor.tape.history(generation)
        transition = next(
            each for each in cursor.transitions if each.after.generation == generation
        )
        if not cursor.tape.continues(cursor.tape):  # the file was overwritten during the query
            raise _replaced(prefix)
    cursor.transition = transition
    return GENE_ROWS[name](transition)


def _reopen(prefix: TapePrefix) -> Tape:
    tape = Tape(prefix.path, quiet=True)
    with contextlib.suppress(BadFrameError):
        if tape.file.checksum(prefix.stop, with_payloads=False) == prefix.checksum:
            return tape
    raise _replaced(prefix)


def _replaced(prefix: TapePrefix) -> TapeError:
    return TapeError(
        f"{prefix.path} has been replaced since this connection was made; connect again"
    )
