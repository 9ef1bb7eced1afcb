"""A table as named columns, whatever it came from."""

import codecs
import collections
import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from ...kernel.errors import SettingError, unknown
from ...kernel.formats.cells import key_of
from ...kernel.numeric.arrays import Array
from ..user_files import CODE_PAGES
from .columns import Column

CELLS_MAX = 50_000_000


class Reading(NamedTuple):
    """What is known of a file before it is read."""

    wanted: Collection[str] = ()  # names of some columns, which tell the header from a title
    header: bool | None = None  # whether it has one
    encoding: str | None = None
    code_pages: Sequence[str] = CODE_PAGES  # that it may be in, if no encoding is given
    width: int = 0  # how many columns are needed, if that is known
    keeps_every_row: bool = False  # also those that are empty, or look like totals and notes
    checks_quotes: bool = True
    sheet: str | None = None  # of a workbook


@attrs.frozen(slots=False, eq=False)
class Sheet:
    source: str  # the file, or the kind of data frame
    names: list[str]  # as the file spells them, or from 1 if it has no header
    columns: list[Column]
    lines: Array  # where each row is in the file, or from 0 in a data frame
    decimal: str | None = "."  # the mark that the format itself makes likely, if it does
    skipped: Sequence[int] = ()  # lines that hold something other than data
    #: With `keeps_every_row`, the lines that would have been skipped, and if each has all cells.
    doubtful: dict[int, bool] = attrs.Factory(dict)
    delimiter: str | None = None
    encoding: str | None = None
    has_header: bool = True
    remembered_decimal: str | None = None  # the mark of the file that a network was trained on
    is_frame: bool = False
    #: Of several sheets joined: the name of each, and for each row which of them it is from.
    sources: Sequence[str] = ()
    origins: Array = attrs.Factory(lambda self: np.zeros_like(self.lines), takes_self=True)

    @property
    def code_page(self) -> str | None:
        """Its encoding, unless that is Unicode."""
        name = codecs.lookup(self.encoding or "ascii").name
        return None if name.startswith(("utf", "ascii")) else name

    @property
    def encoding_hint(self) -> str:
        return f" (read as {self.encoding}; see --encoding)" if self.code_page else ""

    @property
    def unit(self) -> str:
        return "row" if self.is_frame else "line"

    def place(self, row: int | np.integer[Any]) -> str:
        source = self.sources[self.origins[row]] if self.sources else self.source
        return f"{source}, {self.unit} {self.lines[row]}"

    def only(self, is_kept: Array) -> "Sheet":
        if is_kept.all():
            return self
        rows = np.flatnonzero(is_kept)
        columns = [column.only(rows) for column in self.columns]
        return attrs.evolve(
            self, columns=columns, lines=self.lines[rows], origins=self.origins[rows]
        )

    def position(self, name: str) -> int:
        """Letter case, and spaces or underscores, do not matter."""
        found = self._positions.get(key_of(name))
        if not found:
            raise unknown(f"column of {self.source}{self.encoding_hint}", name, self.names)
        if len(found) > 1:
            raise SettingError(f"{self.source} has {len(found)} columns named {name!r}; rename one")
        return found[0]

    def column(self, name: str) -> Column:
        return self.columns[self.position(name)]

    @functools.cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = collections.defaultdict(list)
        for at, name in enumerate(self.names):
            positions[key_of(name)].append(at)
        return positions


class Table(NamedTuple):
    """What a user gave as a table, before it is read."""

    name: str  # for a tape: the file's path, or a name that leads to no file
    sha256: str
    read: Callable[[Reading], Sheet]


def joined(first: Sheet, *others: Sheet) -> Sheet:
    """The rows of all, under the columns of the first."""
    sheets = first, *others
    is_alike = all(other.names == first.names for other in others)
    columns = [
        Column.joined([each.columns[at] if is_alike else each.column(name) for each in sheets])
        for at, name in enumerate(first.names)
    ]
    return attrs.evolve(
        first,
        columns=columns,
        lines=np.concatenate([each.lines for each in sheets]),
        decimal=first.decimal if all(each.decimal for each in sheets) else None,
        sources=[each.source for each in sheets],
        origins=np.arange(len(sheets)).repeat([len(each.lines) for each in sheets]),
    )


def check_size(source: object, cells: int) -> None:
    if cells > CELLS_MAX:
        raise SettingError(f"{source} has more than the {CELLS_MAX:,} cells a table may have")


def listed_lines(lines: Sequence[int], unit: str = "line") -> str:
    more = f" and {len(lines) - 20:,} more" if len(lines) > 20 else ""
    return f"{unit}{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:20]))}{more}"
