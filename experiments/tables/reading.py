"""From a table as people save it to named columns of text."""

import codecs
import glob
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ...kernel.errors import SettingError, unknown
from ...kernel.formats.cells import clean, is_no_number, is_number, key_of
from ..user_files import CODE_PAGES, encoding_of
from .header import find_one_column, find_start, looks_like_data
from .records import NO_DELIMITER, Record, read_records

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet")
CELLS_MAX = 50_000_000
_SUMMARY = re.compile(r"(grand |sub-?)?totals?\b.*|(sum|average|mean):?", re.IGNORECASE)


class Reading(NamedTuple):
    """What is known of a file before it is read."""

    wanted: Collection[str] = ()  # names of some columns, which tell the header from a title
    header: bool | None = None  # whether it has one
    encoding: str | None = None
    code_pages: Sequence[str] = CODE_PAGES  # that it may be in, if no encoding is given
    width: int = 0  # how many columns are needed, if that is known
    keeps_every_row: bool = False  # also those that are empty, or look like totals and notes
    checks_quotes: bool = True


class Sheet(NamedTuple):
    path: Path
    names: list[str]  # as the file spells them, or from 1 if it has no header
    rows: list[list[str]]
    lines: list[int]  # where each row is in the file
    decimal: str | None  # the mark that the format itself makes likely, if it does
    skipped: list[int]  # lines that hold something other than data
    #: With `keeps_every_row`, the lines that would have been skipped, and if each has all cells.
    doubtful: dict[int, bool]
    delimiter: str | None = None
    encoding: str | None = None
    has_header: bool = True
    remembered_decimal: str | None = None  # the mark of the file that a network was trained on

    @property
    def code_page(self) -> str | None:
        """Its encoding, unless that is Unicode."""
        name = codecs.lookup(self.encoding or "ascii").name
        return None if name.startswith(("utf", "ascii")) else name

    @property
    def encoding_hint(self) -> str:
        return f" (read as {self.encoding}; see --encoding)" if self.code_page else ""

    def only(self, rows: Sequence[int]) -> "Sheet":
        return self._replace(
            rows=[self.rows[at] for at in rows], lines=[self.lines[at] for at in rows]
        )

    def column(self, name: str) -> int:
        """Letter case, and spaces or underscores, do not matter."""
        found = [at for at, each in enumerate(self.names) if key_of(each) == key_of(name)]
        if not found:
            raise unknown(f"column of {self.path}{self.encoding_hint}", name, self.names)
        if len(found) > 1:
            raise SettingError(f"{self.path} has {len(found)} columns named {name!r}; rename one")
        return found[0]

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]


def listed_lines(lines: Sequence[int]) -> str:
    more = f" and {len(lines) - 20:,} more" if len(lines) > 20 else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:20]))}{more}"


def read_sheet(path: Path, data: bytes, reading: Reading) -> Sheet:
    sheet = _read_parquet(path) if data.startswith(b"PAR1") else _read_text(path, data, reading)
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
            texts = [list(map(clean, row)) for row in cells]
            return Sheet(path, table.columns, texts, list(range(1, rows + 1)), ".", [], {})
    except duckdb.Error as error:
        raise SettingError(f"cannot read {path} as Parquet: {error}") from None


def _read_text(path: Path, data: bytes, reading: Reading) -> Sheet:
    encoding = reading.encoding or encoding_of(data, reading.code_pages)
    text = _decoded(path, data, encoding)
    wanted = set() if reading.header is False else set(map(key_of, reading.wanted))
    one_column = find_one_column(path, text) if reading.width == 1 else None
    delimiter, first = one_column or find_start(path, text, wanted)
    records = list(read_records(path, text, delimiter, checks_quotes=reading.checks_quotes))
    above = [r for r in records[: first.line] if r.line < first.line and not r.is_empty]
    records = [record for record in records if record.line >= first.line]
    while len(records) > 1 and not records[-1].cells:
        records.pop()
    has_header = _has_header(path, above, records, reading)
    titles = [record.line for record in above]
    names = records.pop(0).cells if has_header else [str(n + 1) for n in range(len(first.cells))]
    decimal = "." if delimiter in (",", NO_DELIMITER) else None
    sheet = Sheet(path, names, [], [], decimal, titles, {}, delimiter, encoding, has_header)
    if not has_header:  # so that a delimiter at the end of each line makes no column
        last = max(at for r in records for at, cell in enumerate(r.cells[: len(names)]) if cell)
        del names[max(last + 1, reading.width) :]
    _take_rows(sheet, records, reading.keeps_every_row)
    used = [at for at, name in enumerate(names) if name or any(row[at] for row in sheet.rows)]
    if len(used) < len(names):
        rows = [[row[at] for at in used] for row in sheet.rows]
        sheet = sheet._replace(names=[names[at] for at in used], rows=rows)
    return sheet


def _decoded(path: Path, data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise SettingError(f"there is no encoding {encoding!r}; one is windows-1250") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise SettingError(
            f"{path}, line {line}: this is not text in {encoding}; "
            "give --encoding, or save it as CSV UTF-8"
        ) from None


def _has_header(path: Path, above: list[Record], records: list[Record], reading: Reading) -> bool:
    line, cells = records[0]
    if reading.header is not None:
        return reading.header
    if not reading.wanted:
        return not any(map(is_number, cells)) and not all(map(is_no_number, cells))
    if looks_like_data(records[0], above, records[1:]):
        raise SettingError(
            f"{path}, line {line} looks like data, and no header is above it; give --no-header, "
            "which names the columns 1, 2 and so on, or --header if that line has their names"
        )
    return True


def _looks_numeric(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", cell, re.IGNORECASE))


def _take_rows(sheet: Sheet, records: list[Record], keeps_every_row: bool) -> None:
    width, header = len(sheet.names), list(map(key_of, sheet.names))
    named = max((at + 1 for at, name in enumerate(sheet.names) if name), default=0)
    # Under the data there may be a total, and notes that fill only the first cell.
    body, footers = [record for record in records if not record.is_empty], set()
    while len(body) > 1 and _is_footer(body, named):
        footers.add(body.pop().line)
    for record in records:
        line, cells = record
        # A blank line is no row, except that a single column has no other way to leave a gap.
        if record.is_empty and not (keeps_every_row and (len(cells) >= named or width == 1)):
            sheet.skipped.extend([line] * any(cells))
            continue
        cells = cells or [""]
        is_comment = cells[0].startswith("#") and not any(cells[1:]) and named > 1
        is_header = sheet.has_header and key_of(cells[0]) == header[0]
        is_whole = len(cells) >= named and not any(cells[width:])
        is_rule = record.is_empty and any(cells)
        if (
            line in footers
            or is_comment
            or is_rule
            or (is_header and list(map(key_of, cells)) == header)
        ):
            if not keeps_every_row:
                sheet.skipped.append(line)
                continue
            sheet.doubtful[line] = is_whole
        elif not is_whole:
            raise SettingError(
                f"{sheet.path}, line {line}: there are {len(cells)} cells, and the "
                f"{'header' if sheet.has_header else 'first row'} has {named}, "
                "so it is not clear which belongs where"
            )
        sheet.rows.append((cells + [""] * width)[:width])
        sheet.lines.append(line)


def _is_footer(records: list[Record], named: int) -> bool:
    cells = records[-1].cells
    if named > 1 and not any(cells[1:]) and not _looks_numeric(cells[0]):
        return len(cells) < named or " " in cells[0]
    words = [cell for cell in cells if cell and not _looks_numeric(cell)]
    if not (words and _SUMMARY.fullmatch(words[0])):
        return False
    return sum(words[0] in other for _, other in records) == 1
