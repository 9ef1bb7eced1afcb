"""Rows on their way into a table, held by columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...kernel.numeric.arrays import Array


class Coded(NamedTuple):
    """A column of names, held as positions in `labels`."""

    codes: Array
    labels: Sequence[str]


Columns = dict[str, Any]


def row_count(columns: Columns) -> int:
    first = next(iter(columns.values()))
    return len(first.codes if isinstance(first, Coded) else first)
