"""From a table as people save it to named columns of text."""

import contextlib
import csv
import glob
import io
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from ...kernel.errors import SettingError, unknown
from ..user_files import decode

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet")
CELLS_MAX = 50_000_000
_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 100
_SUMMARY = re.compile(r"(grand |sub-?)?totals?\b.*|(sum|average|mean):?", re.IGNORECASE)


class Sheet(NamedTuple):
    path: Path
    names: list[str]  # as the file spells them
    rows: list[list[str]]
    lines: list[int]  # where each row is in the file
    decimal: str | None  # the mark that the format itself makes likely, if it does
    skipped: list[int]  # lines under the header that hold something other than data

    def column(self, name: str) -> int:
        """Letter case, and spaces or underscores, do not matter."""
        found = [at for at, each in enumerate(self.names) if key_of(each) == key_of(name)]
        if not found:
            raise unknown(f"column of {self.path}", name, self.names)
        if len(found) > 1:
            raise SettingError(f"{self.path} has {len(found)} columns named {name!r}; rename one")
        return found[0]

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]


def key_of(name: str) -> str:
    return re.sub(r"[\s_]+", " ", _clean(name).casefold())


def _clean(cell: str) -> str:
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip("\ufeff\u200b").strip()


def read_sheet(path: Path, data: bytes, wanted: Collection[str], *, has_notes: bool) -> Sheet:
    """`wanted` names some of the columns, which is how the header is told from a title.

    With `has_notes`, a last row of only some words in its first cell is taken for one.
    """
    is_parquet = data.startswith(b"PAR1")
    sheet = _read_parquet(path) if is_parquet else _read_text(path, data, wanted, has_notes)
    if not sheet.rows:
        raise SettingError(f"{path} has no rows under its header")
    return sheet


def _read_parquet(path: Path) -> Sheet:
    import duckdb

    try:
        with duckdb.connect() as connection:
            table = connection.read_parquet(glob.escape(str(path.absolute())))
            rows, columns = table.shape
            if rows * columns > CELLS_MAX:
                raise SettingError(f"{path} has more than the {CELLS_MAX:,} cells a table may have")
            cells = table.select("coalesce(columns(*)::varchar, '')").fetchall()
            texts = [list(map(_clean, row)) for row in cells]
            return Sheet(path, table.columns, texts, list(range(1, rows + 1)), ".", [])
    except duckdb.Error as error:
        raise SettingError(f"cannot read {path} as Parquet: {error}") from None


def _read_text(path: Path, data: bytes, wanted: Collection[str], has_notes: bool) -> Sheet:
    try:
        text = decode(data)
    except UnicodeDecodeError:
        raise SettingError(f"{path} is not text that can be read; save it as CSV UTF-8") from None
    delimiter, header_at = _find_header(path, text, {key_of(name) for name in wanted})
    records = itertools.islice(_records(path, text, delimiter), header_at, None)
    _, names = first = next(records)
    if not wanted and any(map(_looks_numeric, names)):
        records, names = itertools.chain([first], records), [str(n + 1) for n in range(len(names))]  # type: ignore[assignment]
    sheet = Sheet(path, names, [], [], "." if delimiter == "," else None, [])
    _take_rows(sheet, list(records), has_notes)
    used = [at for at, name in enumerate(names) if name or any(row[at] for row in sheet.rows)]
    if len(used) < len(names):
        rows = [[row[at] for at in used] for row in sheet.rows]
        sheet = sheet._replace(names=[names[at] for at in used], rows=rows)
    return sheet


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not empty, with the line that it starts on."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for record in reader:
            cells = list(map(_clean, record))
            if any(cell.strip("-") for cell in cells):  # dashes alone are a rule, or no units
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise SettingError(f"{path}, line {line}: {error}; is a quote left open?") from None


def _find_header(path: Path, text: str, wanted: set[str]) -> tuple[str, int]:
    """The delimiter and the record that give the most wanted names, and then the most cells.

    Sniffers know no names, so they take a title or the comma in `size, cm;price` for structure.
    """
    candidates = []
    for delimiter in _DELIMITERS:
        records = _records(path, text[:1_000_000], delimiter)
        with contextlib.suppress(SettingError):  # a wrong delimiter can make a cell endless
            for at, (_, cells) in enumerate(itertools.islice(records, _LINES_ABOVE_HEADER)):
                named = len(wanted & set(map(key_of, cells)))
                # Decimal commas split a row into more cells than its semicolons do.
                is_clean = not any(other in cell for cell in cells for other in ";\t")
                candidates.append((named, is_clean, len(list(filter(None, cells))), -at, delimiter))
    if not candidates:
        raise SettingError(f"{path} is empty")
    *_, negative_at, delimiter = max(candidates, key=lambda each: each[:-1])
    return delimiter, -negative_at


def _looks_numeric(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", cell, re.IGNORECASE))


def _take_rows(sheet: Sheet, records: list[tuple[int, list[str]]], has_notes: bool) -> None:
    width, header = len(sheet.names), list(map(key_of, sheet.names))
    named = max((at + 1 for at, name in enumerate(sheet.names) if name), default=0)
    # Under the data there may be a total, and notes that fill only the first cell.
    while len(records) > 1 and _is_footer(records, named, has_notes):
        sheet.skipped.append(records.pop()[0])
    for line, cells in records:
        is_comment = cells[0].startswith("#") and not any(cells[1:]) and named > 1
        if is_comment or (key_of(cells[0]) == header[0] and list(map(key_of, cells)) == header):
            sheet.skipped.append(line)
        elif len(cells) < named or any(cells[width:]):
            raise SettingError(
                f"{sheet.path}, line {line}: there are {len(cells)} cells, and the header has "
                f"{named}, so it is not clear which belongs where"
            )
        else:
            sheet.rows.append((cells + [""] * width)[:width])
            sheet.lines.append(line)
    sheet.skipped.sort()


def _is_footer(records: list[tuple[int, list[str]]], named: int, has_notes: bool) -> bool:
    cells = records[-1][1]
    if named > 1 and not any(cells[1:]) and not _looks_numeric(cells[0]):
        return len(cells) < named or (has_notes and " " in cells[0])
    words = [cell for cell in cells if cell and not _looks_numeric(cell)]
    if not (words and _SUMMARY.fullmatch(words[0])):
        return False
    return sum(words[0] in other for _, other in records) == 1
