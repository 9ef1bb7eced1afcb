"""A table's columns. Bare numbers are read all at once, and a cell's text only where needed."""

import functools
import glob
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import attrs
import numpy as np

from ...kernel.formats.cells import clean, parse
from ...kernel.numeric.arrays import Array

#: Between the cells of a row, once the file's own delimiters and quotes are gone.
SEPARATOR = "\x1f"

# DuckDB gets a line for each cell, with a point for either mark and x for what no bare number has.
_KEPT = dict(zip(b"0123456789+-eE ., \x1f", b"0123456789+-eE .. \n", strict=True))
_FOR_DUCKDB = bytes(_KEPT.get(byte, ord("x")) for byte in range(256))
# A number with a leading zero may be a code, so its text is needed.
_BARE_NUMBERS = """
SELECT coalesce(if(cell >= '00' AND cell < '0:', NULL, try_cast(cell AS DOUBLE)), 'NaN') AS number,
    coalesce(contains(cell, '.'), false) AS has_mark
FROM read_csv(?, auto_detect = false, header = false, quote = '', columns = {cell: 'VARCHAR'})"""


@attrs.frozen(slots=False, eq=False)
class Column:
    numbers: Array  # of the cells that are bare numbers, and NaN for the others
    marks: Array  # the code of the decimal mark in each of those, or 0
    spell: Callable[[Array], list[str]]  # gives the text of some rows
    is_category: bool = False  # by its type in a data frame

    @classmethod
    def joined(cls, parts: Sequence["Column"]) -> "Column":
        starts = np.cumsum([0, *(len(part.numbers) for part in parts)])

        def spell(rows: Array) -> list[str]:
            owners, cells = starts.searchsorted(rows, "right") - 1, np.empty(len(rows), object)
            for nth, part in enumerate(parts):
                cells[owners == nth] = part.spell(rows[owners == nth] - starts[nth])
            return list(cells)

        numbers = np.concatenate([part.numbers for part in parts])
        marks = np.concatenate([part.marks for part in parts])
        return cls(numbers, marks, spell, parts[0].is_category)

    def only(self, rows: Array) -> "Column":
        numbers, marks = self.numbers[rows], self.marks[rows]
        return Column(numbers, marks, lambda some: self.spell(rows[some]), self.is_category)

    def cell(self, row: int) -> str:
        return self.spell(np.array([row]))[0]

    @functools.cached_property
    def cells(self) -> list[str]:
        return self.spell(np.arange(len(self.numbers)))

    @functools.cached_property
    def is_bare(self) -> Array:
        return ~np.isnan(self.numbers)

    @functools.cached_property
    def other_cells(self) -> list[str]:
        """Those that are no bare numbers."""
        return self.spell(np.flatnonzero(~self.is_bare))

    def others_where(self, holds: Callable[[str], object]) -> Array:
        """A mask of the rows whose cell is no bare number, and of which this holds."""
        chosen, found = set(filter(holds, set(self.other_cells))), np.zeros_like(self.is_bare)
        found[~self.is_bare] = [cell in chosen for cell in self.other_cells]
        return found

    def read(self, mark: str) -> Array | None:
        """With NaN for a missing value. None if any cell is no number with this decimal mark."""
        rows = np.flatnonzero(~self.is_bare | (self.marks == ord(".,"[mark == "."])))
        values, parsed = self.numbers.copy() if len(rows) else self.numbers, dict[str, float]()
        for some in (rows[:1], rows[1:9], rows[9:]):  # a wrong mark mostly shows at once
            cells = self.spell(some) if len(some) else []
            for cell in set(cells):
                if (value := parse(cell, mark)) is None:
                    return None
                parsed[cell] = value
            values[some] = [parsed[cell] for cell in cells]
        return values


def columns_of(rows: Sequence[str], width: int) -> list[Column]:
    """Each row has so many cells, with the separator between them."""
    data = SEPARATOR.join([*rows, ""]).encode(errors="replace")
    characters = np.frombuffer(data, np.uint8)
    starts = np.append(0, np.flatnonzero(characters == ord(SEPARATOR)) + 1).astype(np.uint32)
    numbers, marks = _bare_numbers(data)
    if b"," in data:
        marks[starts.searchsorted(np.flatnonzero(characters == ord(",")), "right") - 1] = ord(",")
    numbers, marks = (each.reshape(-1, width).T.copy() for each in (numbers, marks))

    def spell(column: int, some: Array) -> list[str]:
        cells = some * width + column
        spans = zip(starts[cells].tolist(), starts[cells + 1].tolist(), strict=True)
        raw = [data[start : stop - 1] for start, stop in spans]
        texts = {each: clean(each.decode()) for each in set(raw)}
        return [texts[each] for each in raw]

    return [Column(numbers[at], marks[at], functools.partial(spell, at)) for at in range(width)]


def _bare_numbers(data: bytes) -> tuple[Array, Array]:
    """As one long column, since DuckDB takes time over each column of a wide table."""
    import duckdb

    lines = data.translate(_FOR_DUCKDB)
    if b" " in lines:
        lines = re.sub(rb"\n +", b"\n", lines).lstrip(b" ")
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
        (path := Path(folder, "cells")).write_bytes(lines)
        found = connection.execute(_BARE_NUMBERS, [glob.escape(str(path))]).fetchnumpy()
    numbers = np.asarray(found["number"])
    numbers[np.isinf(numbers)] = np.nan
    return numbers, np.asarray(found["has_mark"]) * np.uint8(ord("."))
