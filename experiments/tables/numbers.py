"""Numbers as spreadsheets write them. The file must settle a spelling with two readings."""

from collections.abc import Iterable

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.formats.cells import is_no_number, parse
from ...kernel.numeric.arrays import Array
from .reading import Sheet


class NumberReader:
    """Reads the columns of one sheet, using each as evidence for how the others are spelled."""

    def __init__(self, sheet: Sheet, columns: Iterable[int], decimal: str | None) -> None:
        if decimal not in (None, ".", ","):
            raise SettingError(f"decimal must be '.' or ',', not {decimal!r}")
        self._sheet = sheet
        self._used: set[str] = set()
        self._readings = {
            column: {mark: self._parse_all(column, mark) for mark in decimal or ".,"}
            for column in columns
        }
        working = [self._working_marks(column) for column in self._readings]
        self._proven = {marks[0] for marks in working if len(marks) == 1}

    @property
    def mark(self) -> str | None:
        """The decimal mark that the columns read so far needed, if they agree on one."""
        return next(iter(self._used)) if len(self._used) == 1 else None

    def share_of_numbers(self, column: int) -> float:
        """Among the cells that are not missing."""
        cells = [cell for cell in self._sheet.cells(column) if not is_no_number(cell)]
        readings = self._readings[column].values()
        numbers = sum(any(each[cell] is not None for each in readings) for cell in cells)
        return numbers / max(len(cells), 1)

    def read(self, column: int) -> Array:
        readings, marks = self._readings[column], self._working_marks(column)
        if not marks:
            fails = {
                mark: [c for c, value in each.items() if value is None]
                for mark, each in readings.items()
            }
            cell = min(fails.values(), key=len)[0]
            raise self._error(
                column,
                cell,
                "is no number, unlike the rest; mend it, or see --ignore and --categorical",
            )
        differing = [
            c
            for c, value in readings[marks[0]].items()
            if len(marks) > 1 and repr(value) != repr(readings[marks[-1]][c])
        ]
        if differing:
            marks = list(self._proven) if len(self._proven) == 1 else self._likely_marks(differing)
        if differing and len(marks) != 1:
            raise self._error(
                column, differing[0], "can be read two ways; give --decimal . or --decimal ,"
            )
        if len(marks) == 1:
            self._used.add(marks[0])
        return np.array([readings[marks[0]][cell] for cell in self._sheet.cells(column)])

    def _likely_marks(self, cells: list[str]) -> list[str]:
        """Between commas, 1.234 is what it seems. A quoted 1,234 could be either."""
        if self._sheet.remembered_decimal:
            return [self._sheet.remembered_decimal]
        return ["."] if self._sheet.decimal and not any("," in cell for cell in cells) else []

    def _parse_all(self, column: int, mark: str) -> dict[str, float | None]:
        return {cell: parse(cell, mark) for cell in dict.fromkeys(self._sheet.cells(column))}

    def _working_marks(self, column: int) -> list[str]:
        return [mark for mark, each in self._readings[column].items() if None not in each.values()]

    def _error(self, column: int, cell: str, problem: str) -> SettingError:
        sheet = self._sheet
        line = sheet.lines[sheet.cells(column).index(cell)]
        return SettingError(
            f"{sheet.path}, line {line}: {cell!r:.60} in {sheet.names[column]!r} {problem}"
        )
