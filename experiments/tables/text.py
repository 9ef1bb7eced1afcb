"""From text as people save it to a sheet: under titles, with totals, notes and empty rows."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.formats.cells import clean, is_no_number, is_number, key_of, parse
from .columns import SEPARATOR, columns_of
from .header import find_one_column, find_start, looks_like_data
from .records import Record, Rows, read_rows
from .sheet import Reading, Sheet, check_size

_SUMMARY = re.compile(r"(grand |sub-?)?totals?\b.*|(sum|average|mean):?", re.IGNORECASE)
_MAY_BE_A_NAME = re.compile(r"total (?!.*(?:average|avg|mean))\w.*", re.IGNORECASE)  # Total Recall
_CELLS_COMPARED = 10_000  # with a header, to tell it from data


def read_text(path: Path, text: str, reading: Reading, encoding: str | None) -> Sheet:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace(SEPARATOR, " ")
    wanted = set() if reading.header is False else set(map(key_of, reading.wanted))
    one_column = find_one_column(path, text) if reading.width == 1 else None
    delimiter, first = one_column or find_start(path, text, wanted)
    lines, texts = read_rows(path, text, delimiter, checks_quotes=reading.checks_quotes)
    start = lines.index(first.line)
    above = [each for each in map(Record.of, lines[:start], texts) if not each.is_empty]
    while len(texts) > start + 1 and not texts[-1]:
        del texts[-1], lines[-1]

    compared = slice(start + 1, start + 6 + _CELLS_COMPARED // len(first.cells))
    below = list(map(Record.of, lines[compared], texts[compared]))
    has_header = _has_header(path, above, first, below, reading)
    rows = Rows(lines[start + has_header :], texts[start + has_header :])
    names = first.cells if has_header else _numbered(rows, len(first.cells), reading.width)
    check_size(path, len(names) * len(rows.lines))
    odd = _OddRows(path, names, has_header, reading.keeps_every_row)
    rows = odd.sorted_out(rows)
    if not rows.lines:
        raise SettingError(f"{path} has no rows under its header")

    columns = columns_of(rows.texts, len(names))
    used = [at for at, name in enumerate(names) if name or any(columns[at].cells)]
    return Sheet(
        str(path),
        [names[at] for at in used],
        [columns[at] for at in used],
        np.array(rows.lines),
        decimal="." if delimiter in (",", SEPARATOR) else None,
        skipped=[*(record.line for record in above), *odd.skipped],
        doubtful=odd.doubtful,
        delimiter=delimiter,
        encoding=encoding,
        has_header=has_header,
    )


def _has_header(
    path: Path, above: list[Record], first: Record, below: list[Record], reading: Reading
) -> bool:
    if reading.header is not None:
        return reading.header
    if not reading.wanted:
        return not any(map(is_number, first.cells)) and not all(map(is_no_number, first.cells))
    if looks_like_data(first, above, below):
        raise SettingError(
            f"{path}, line {first.line} looks like data, and no header is above it; give "
            "--no-header, which names the columns 1, 2 and so on, or --header if that line has "
            "their names"
        )
    return True


def _numbered(rows: Rows, most: int, least: int) -> list[str]:
    """Names for columns without any. A delimiter at the end of each line makes no column."""
    width = max(text.rstrip(f" {SEPARATOR}").count(SEPARATOR) + 1 for text in rows.texts)
    return [str(nth + 1) for nth in range(min(most, max(width, least)))]


class _OddRows:
    """Finds the rows that are no data. A row's cells are looked at only if its first is odd."""

    def __init__(self, path: Path, names: Sequence[str], has_header: bool, keeps_all: bool) -> None:
        self._path, self._has_header, self._keeps_all = path, has_header, keeps_all
        self._header, self._width = list(map(key_of, names)), len(names)
        self._first_name = names[0].casefold()
        self._named = max((at + 1 for at, name in enumerate(names) if name), default=0)
        self.skipped: list[int] = []
        self.doubtful: dict[int, bool] = {}

    def sorted_out(self, rows: Rows) -> Rows:
        """Those that stay, each with a cell for every column."""
        (lines, texts), footers = rows, self._footers(rows)
        firsts = (text[: text.find(SEPARATOR)] if self._width > 1 else text for text in texts)
        firsts = (first.strip(" -\t\xa0\ufeff\u200b").casefold() for first in firsts)
        odd = [
            at
            for at, (first, text) in enumerate(zip(firsts, texts, strict=True))
            if first[:1] in "#"
            or first == self._first_name
            or text.count(SEPARATOR) + 1 != self._width
        ]
        dropped = set()
        for at in sorted({*odd, *footers}):
            record = Record.of(lines[at], texts[at])
            if self._stays(record, at in footers):
                texts[at] = SEPARATOR.join((record.cells + [""] * self._width)[: self._width])
            else:
                dropped.add(at)
        if not dropped:
            return rows
        kept = [at for at in range(len(lines)) if at not in dropped]
        return Rows([lines[at] for at in kept], [texts[at] for at in kept])

    def _stays(self, record: Record, is_footer: bool) -> bool:
        (line, cells), named = record, self._named
        # A blank line is no row, except that a single column has no other way to leave a gap.
        if record.is_empty and not (self._keeps_all and len(cells) >= named):
            self.skipped += [line] * any(cells)
            return False
        is_comment = cells[0].startswith("#") and not any(cells[1:]) and named > 1
        is_header = self._has_header and key_of(cells[0]) == self._header[0]
        is_header = is_header and list(map(key_of, cells)) == self._header
        is_whole = len(cells) >= named and not any(cells[self._width :])
        is_rule = record.is_empty and any(cells)
        if is_footer or is_comment or is_rule or is_header:
            if not self._keeps_all:
                self.skipped.append(line)
                return False
            self.doubtful[line] = is_whole
        elif not is_whole:
            raise SettingError(
                f"{self._path}, line {line}: there are {len(cells)} cells, and the "
                f"{'header' if self._has_header else 'first row'} has {named}, "
                "so it is not clear which belongs where"
            )
        return True

    def _footers(self, rows: Rows) -> set[int]:
        """Under the data there may be a total, and notes that fill only the first cell."""
        footers = set()
        for at in range(len(rows.lines) - 1, 0, -1):
            if not (record := Record.of(rows.lines[at], rows.texts[at])).is_empty:
                if not self._is_footer(record.cells, rows.texts, at):
                    break
                footers.add(at)
        return footers

    def _is_footer(self, cells: list[str], texts: list[str], at: int) -> bool:
        if self._named > 1 and not any(cells[1:]) and not _looks_numeric(cells[0]):
            return len(cells) < self._named or " " in cells[0]
        word = next((cell for cell in cells if cell and not _looks_numeric(cell)), "")
        if not _SUMMARY.fullmatch(word):
            return False
        if (
            _MAY_BE_A_NAME.fullmatch(word)
            and all(cells)
            and not _has_largest_number(cells, texts[:at])
        ):
            return False
        return not any(word in text and word in Record.of(0, text).cells for text in texts[:at])


def _has_largest_number(cells: list[str], above: list[str]) -> bool:
    """Whether in any column it has what a total would: more than each of the rows above."""
    rows = [text.split(SEPARATOR) for text in above]
    for at, mark in itertools.product(range(len(cells)), ".,"):
        if is_number(cells[at]) and (total := parse(cells[at], mark)):
            parts = (parse(clean(row[at]), mark) for row in rows if at < len(row))
            if not any(part and abs(part) >= abs(total) for part in parts):
                return True
    return False


def _looks_numeric(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", cell, re.IGNORECASE))
