"""Numbers as spreadsheets write them. The file must settle a spelling with two readings."""

import collections
import itertools
from collections.abc import Iterable

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.formats.cells import is_no_number, parse
from ...kernel.numeric.arrays import Array
from .columns import Column
from .sheet import Sheet

_CELLS_JUDGED = 2000  # different ones, by which a column of many is told from text


class NumberReader:
    """Reads the columns of one sheet, using each as evidence for how the others are spelled."""

    def __init__(
        self, sheet: Sheet, columns: Iterable[int], decimal: str | None, is_new: bool = False
    ) -> None:
        """`is_new` says that no run or network has settled how this table is read."""
        if decimal not in (None, ".", ","):
            raise SettingError(f"decimal must be '.' or ',', not {decimal!r}")
        self._sheet, self._marks = sheet, decimal or ".,"
        self._used: set[str] = set()
        # Between commas, a quoted 1,2 may be a list, and so says little of what 1.100 means.
        self._doubts_commas = is_new and sheet.delimiter == ","
        #: For each column, its numbers under each mark that gives one for every cell.
        self._readings = {at: self._readings_of(sheet.columns[at]) for at in columns}
        self._proven = {mark for each in self._readings.values() if len(each) == 1 for mark in each}

    @property
    def mark(self) -> str | None:
        """The decimal mark that the columns read so far needed, if they agree on one."""
        return next(iter(self._used)) if len(self._used) == 1 else None

    def share_of_numbers(self, at: int) -> float:
        """Among the cells that are not missing."""
        column = self._sheet.columns[at]
        bare, others = int(column.is_bare.sum()), collections.Counter(column.other_cells)
        step, present, numbers = len(others) // _CELLS_JUDGED + 1, bare, bare
        for cell, count in itertools.islice(others.items(), None, None, step):
            if not is_no_number(cell):
                present += step * count
                numbers += step * count * any(parse(cell, m) is not None for m in self._marks)
        return numbers / max(present, 1)

    def read(self, at: int) -> Array:
        readings, column = self._readings[at], self._sheet.columns[at]
        if not (marks := list(readings)):
            fails = (
                [row for row, cell in enumerate(column.cells) if parse(cell, mark) is None]
                for mark in self._marks
            )
            problem = "is no number, unlike the rest; mend it, or see --ignore and --categorical"
            raise self._error(at, min(fails, key=len)[0], problem)
        if len(marks) > 1 and len(
            differing := np.flatnonzero(abs(readings["."] - readings[","]) > 0)
        ):
            marks = self._marks_for(column.spell(differing))
            if not marks:
                problem = "can be read two ways; give --decimal . or --decimal ,"
                raise self._error(at, differing[0], problem)
        if len(marks) == 1:
            self._used.add(marks[0])
        return readings[marks[0]]

    def _readings_of(self, column: Column) -> dict[str, Array]:
        return {mark: values for mark in self._marks if (values := column.read(mark)) is not None}

    def _marks_for(self, cells: list[str]) -> list[str]:
        """The one mark for these cells of two readings, or none if nothing settles it.

        With no evidence, 1.234 between commas is what it seems. A quoted 1,234 could be either.
        """
        if self._proven == {","} and self._doubts_commas and any("." in cell for cell in cells):
            return []
        if len(self._proven) == 1:
            return list(self._proven)
        if self._sheet.remembered_decimal:
            return [self._sheet.remembered_decimal]
        return ["."] if self._sheet.decimal and not any("," in cell for cell in cells) else []

    def _error(self, at: int, row: int, problem: str) -> SettingError:
        sheet = self._sheet
        cell = sheet.columns[at].cell(row)
        return SettingError(f"{sheet.place(row)}: {cell!r:.60} in {sheet.names[at]!r} {problem}")
