"""Values and tables as text for a terminal or a spreadsheet."""

import re
from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def safe(text: object) -> str:
    """A shared tape must not send escape codes to the terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def cell(value: Any) -> str:
    return "NULL" if value is None else f"{value:.7g}" if isinstance(value, float) else safe(value)


def table_lines(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[str]:
    """Nothing is cut or wrapped, so a digest can be copied and a pipe gets whole lines."""
    cells = [list(map(safe, names)), *(list(map(cell, row)) for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    numeric = [
        any(isinstance(row[at], int | float) for row in rows[:100]) for at in range(len(names))
    ]
    lines = []
    for row in [cells[0], ["-" * width for width in widths], *cells[1:]] if names else ():
        pads = (" " * (width - cell_len(each)) for each, width in zip(row, widths, strict=True))
        parts = zip(row, pads, numeric, strict=True)
        lines.append("  ".join(pad + x if right else x + pad for x, pad, right in parts).rstrip())
    return lines


def spreadsheet_text(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    is_risky = isinstance(value, str) and re.match(r"[=@\t\r]|[+-](?!(\d+(\.\d+)?)?\Z)", value)
    return f"'{value}" if is_risky else value
