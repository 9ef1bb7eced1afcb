"""From a table's text to records of cells."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...kernel.errors import SettingError
from ...kernel.formats.cells import clean, is_number

NO_DELIMITER = "\x1f"  # for a table of one column, whose commas are decimal marks


class Record(NamedTuple):
    line: int  # that it starts on
    cells: list[str]

    @property
    def is_empty(self) -> bool:
        """Dashes alone are a rule, or no units."""
        return not any(cell.strip("-") for cell in self.cells)


def read_records(
    path: Path, text: str, delimiter: str, *, checks_quotes: bool = True
) -> Iterator[Record]:
    # The last line is an empty record, unless an open quote swallows it.
    lines = [*io.StringIO(text, newline=None), "\n"]
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if checks_quotes and reader.line_num > line:
                spanned = lines[line - 1 : reader.line_num]
                if reader.line_num == len(lines) or _swallows_rows(spanned, delimiter, len(cells)):
                    raise SettingError(
                        f"{path}, line {line}: a quote is left open, and would swallow the text up "
                        f'to line {min(reader.line_num, len(lines) - 1)}; close it, or remove the "'
                    )
            yield Record(line, list(map(clean, cells)))
            line = reader.line_num + 1
    except csv.Error as error:
        raise SettingError(f"{path}, line {line}: {error}; is a quote left open?") from None


def _swallows_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether a record of several lines is rows between two stray quotes, and no long cell."""
    tight = [re.sub(r'" +', '"', line) for line in lines]
    try:
        list(csv.reader(tight, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:  # the quote that ended the cell was meant to open another
        return True
    rows = [line.replace('"', "").split(delimiter) for line in lines if line.strip()]
    if len(rows) < 2 or any(len(row) != width for row in rows):
        return False
    has_numbers = any(all(is_number(row[at].strip()) for row in rows) for at in range(width))
    return has_numbers or (width > 2 and len(rows) > 2)
