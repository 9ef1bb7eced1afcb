"""Where a table and a figure are to go. Both are checked before the work that fills them."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import attrs
from tabulate import tabulate

from ...kernel.errors import SettingError
from ...replay.files.atomic import atomic_write
from ...replay.optional import import_extra
from ...replay.read.tape import StrPath
from ..plain_text import safe, spreadsheet_text
from . import figures

_MARKDOWN_SIGNS = re.compile(r"([\\`*_|<>\[\]&])")


class Publishable(Protocol):
    def as_table(self) -> tuple[list[str], list[list[Any]]]: ...


@attrs.frozen
class Outputs:
    table: StrPath | None
    figure: StrPath | None
    overwrite: bool

    def __attrs_post_init__(self) -> None:
        for given, suffixes in ((self.table, _TABLE_FORMS), (self.figure, (".svg", ".pdf"))):
            if given and Path(given).suffix.lower() not in suffixes:
                raise SettingError(f"{given} must end in {' or '.join(suffixes)}")
            if given and Path(given).exists() and not self.overwrite:
                raise SettingError(f"{given} exists; choose another name, or give --overwrite")
        if self.figure:
            import_extra("matplotlib", "figures")

    def write(self, found: Publishable, draw: Callable[[Any], None]) -> None:
        """`draw` is given matplotlib's axes."""
        if self.table:
            names, rows = found.as_table()
            with atomic_write(Path(self.table), self.overwrite) as draft:
                draft.write_text(
                    _TABLE_FORMS[draft.suffix.lower()](names, rows), "utf-8", "backslashreplace"
                )
        if self.figure:
            with atomic_write(Path(self.figure), self.overwrite) as draft:
                figures.save(draw, draft)


def _shown(rows: list[list[Any]]) -> list[list[str]]:
    """To three figures, but with all the digits of a large number."""

    def shown(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"
        return " ".join(safe(value).splitlines())

    return [[shown(value) for value in row] for row in rows]


def _markdown(names: list[str], rows: list[list[Any]]) -> str:
    cells = [[_MARKDOWN_SIGNS.sub(r"\\\1", text) for text in row] for row in _shown(rows)]
    return f"{tabulate(cells, names, 'github', disable_numparse=True)}\n"


def _latex(names: list[str], rows: list[list[Any]]) -> str:
    sides = ["left" if isinstance(value, str) else "right" for value in rows[0]]
    table = tabulate(_shown(rows), names, "latex_booktabs", disable_numparse=True, colalign=sides)
    return f"{table}\n"


def _csv(names: list[str], rows: list[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        map(spreadsheet_text, row) for row in (names, *rows)
    )
    return text.getvalue()


_TABLE_FORMS = {".md": _markdown, ".tex": _latex, ".csv": _csv}
