"""Finding a table's delimiter and its header, and telling a header from a row of data."""

import contextlib
import itertools
from collections.abc import Sequence
from pathlib import Path

from ...kernel.errors import SettingError
from ...kernel.formats.cells import is_no_number, is_number, key_of
from .columns import SEPARATOR
from .records import Record, quoted_rows

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 100
_TOP = 50_000  # characters, in which the start is looked for


def find_start(path: Path, text: str, wanted: set[str]) -> tuple[str, Record]:
    """The delimiter and the record that give the most wanted names, and then the most cells.

    Sniffers know no names, so they take a title or the comma in `size, cm;price` for structure.
    """
    tops, candidates = {}, []
    for delimiter in _DELIMITERS:
        tops[delimiter] = _top(path, text, delimiter)
        for at, record in enumerate(tops[delimiter]):
            named = len(wanted & set(map(key_of, record.cells)))
            # Decimal commas split a row into more cells than its semicolons do.
            is_clean = not any(other in cell for cell in record.cells for other in ";\t")
            # pandas leaves the header of its index blank.
            filled = _filled(record) + bool(named and not record.cells[0])
            candidates.append((named, is_clean, filled, -at, delimiter, record))
    if not candidates:
        raise SettingError(f"{path} is empty")
    named, *_, delimiter, best = max(candidates, key=lambda each: each[:4])
    if named:
        return delimiter if len(best.cells) > 1 else SEPARATOR, best
    # No name marks the start, and the first rows may have gaps that later ones do not.
    return delimiter, next(
        record
        for record in tops[delimiter]
        if record is best
        or (len(record.cells) >= _filled(best) and _filled(record) > 1)
        or all(is_number(cell) or is_no_number(cell) for cell in record.cells)
    )


def find_one_column(path: Path, text: str) -> tuple[str, Record] | None:
    """As `find_start`, if all lines but a header are single numbers."""
    top = _top(path, text, SEPARATOR)
    cells = [record.cells[0] for record in top]
    is_one = top and all(is_number(cell) or is_no_number(cell) for cell in cells[1:])
    if is_one and (is_number(cells[0]) or not set(cells[0]) & set(_DELIMITERS)):
        return SEPARATOR, top[0]
    return None


def looks_like_data(first: Record, above: Sequence[Record], below: Sequence[Record]) -> bool:
    """Whether what would be the header resembles the records under it, column by column."""
    names = [cell.casefold() for cell in first.cells]
    rows = [
        record.cells
        for record in below
        if len(record.cells) >= len(names) and [c.casefold() for c in record.cells] != names
    ]
    numbers, has_category, has_stranger = [], False, False
    for at, cell in enumerate(first.cells):
        column = [row[at] for row in rows if not is_no_number(row[at])]
        if not column or is_no_number(cell):
            continue
        if sum(map(is_number, column[:9])) > len(column[:9]) / 2:
            if not is_number(cell):
                return False
            numbers.append(cell)
        elif cell in column:
            has_category = True
        elif len(set(column)) < len(column) / 5:  # it is none of a few categories
            has_stranger = True
    is_under_rows = bool(above) and _filled(above[-1]) == len(names) > 1
    if numbers and (has_category or (is_under_rows and looks_like_data(above[-1], (), below))):
        return True
    return (bool(numbers) or has_category) and not has_stranger and not _counts_up(numbers)


def _counts_up(numbers: list[str]) -> bool:
    """As years do in a header, and the names that pandas gives to columns without any."""
    if len(numbers) < 2 or not all(each.isdecimal() and len(each) < 5 for each in numbers):
        return False
    is_likely = int(numbers[0]) > 1800 or (numbers[0] == "0" and len(numbers) > 2)
    return is_likely and all(int(b) - int(a) == 1 for a, b in itertools.pairwise(numbers))


def _top(path: Path, text: str, delimiter: str) -> list[Record]:
    top: list[Record] = []
    rows = quoted_rows(
        path, text[: max(text.find("\n", _TOP), 0) or None], delimiter, checks_quotes=False
    )
    records = itertools.starmap(Record.of, rows)
    with contextlib.suppress(SettingError):  # a wrong delimiter can make a cell endless
        top += itertools.islice((r for r in records if not r.is_empty), _LINES_ABOVE_HEADER)
    return top


def _filled(record: Record) -> int:
    return sum(map(bool, record.cells))
