"""From a table's text to records of cells."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...kernel.errors import SettingError
from ...kernel.formats.cells import clean, is_number
from .columns import SEPARATOR


class Record(NamedTuple):
    line: int  # that it starts on
    cells: list[str]

    @classmethod
    def of(cls, line: int, text: str) -> "Record":
        return cls(line, list(map(clean, text.split(SEPARATOR))))

    @property
    def is_empty(self) -> bool:
        """Dashes alone are a rule, or no units."""
        return not any(cell.strip("-") for cell in self.cells)


class Rows(NamedTuple):
    lines: list[int]  # that each starts on
    texts: list[str]  # each one's cells, with the separator between them


def read_rows(path: Path, text: str, delimiter: str, *, checks_quotes: bool) -> Rows:
    """The separator as the delimiter gives one column, whose commas are decimal marks."""
    # Most quotes are around a whole cell that needs none. Without any, a line is a row.
    inner = rf"[^\n{delimiter}]"
    needless = rf'"(?<!{inner}")([^"\n{delimiter}]*)"(?!{inner})'
    bare = re.sub(needless, r"\1", text) if '"' in text else text
    if '"' not in bare:
        texts = bare.replace(delimiter, SEPARATOR).split("\n")
        return Rows(list(range(1, len(texts) + 1)), texts)
    found = list(quoted_rows(path, text, delimiter, checks_quotes=checks_quotes))
    return Rows([line for line, _ in found], [row for _, row in found])


def quoted_rows(
    path: Path, text: str, delimiter: str, *, checks_quotes: bool
) -> Iterator[tuple[int, str]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 1))
    # The last line is an empty record, unless an open quote swallows it.
    lines = [*io.StringIO(text), "\n"]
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
            yield line, SEPARATOR.join(cells)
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
