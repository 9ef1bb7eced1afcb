"""Reading the batches of format 1, which are msgpack values. Nothing writes them any more.

A column is stored as its distances from a base, in the fewest bits, and floats by their bits.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...kernel.batch import TEXT, B, Column
from ...kernel.errors import ImpossibleEventError, require
from ...kernel.numeric.arrays import Array

_SIGNED = {size: np.dtype(f"<i{size}") for size in (1, 2, 4, 8)}
_UNSIGNED = {size: np.dtype(f"<u{size}") for size in (1, 2, 4, 8)}


def decode(stored: Any, kinds: Mapping[str, type[B]]) -> B:
    """A checked batch of one of these kinds."""
    require(isinstance(stored, list) and len(stored) == 2, "a batch is not a kind with columns")
    kind, columns = stored
    require(isinstance(kind, str) and isinstance(columns, dict), "a batch has no kind or columns")
    if kind not in kinds:
        raise ImpossibleEventError(f"format 1 has no {kind!r:.80} here")
    cls = kinds[kind]
    require(len(columns) == len(cls.columns), f"{kind} has the wrong columns")
    values = []
    counts: list[int | None] = [None, None]  # of the rows, and of their lists
    for column in cls.columns:
        found = _decode_column(columns.get(column.name), column, counts[column.listed])
        if found is None:
            raise ImpossibleEventError(f"the column {column.name} is malformed")
        values.append(found)
        counts[column.listed] = len(found)
    batch = cls(*values)
    batch.check()
    return batch


def _decode_column(stored: Any, column: Column, expected: int | None) -> Array | None:
    """None if it is malformed."""
    if not (type(stored) is list and len(stored) == 4 and stored[0] == column.type_name):
        return None
    _, count, base, data = stored
    if not (type(count) is type(base) is int and count >= 0 and expected in (None, count)):
        return None
    if column.type_name == TEXT:
        is_whole = type(data) is list and len(data) == count
        return np.fromiter(data, object, count) if is_whole else None
    size = column.dtype.itemsize
    if type(data) is not bytes:
        return None
    if base == 0 and len(data) == size * count:
        return np.frombuffer(data, column.dtype)
    if not -1 << 8 * size - 1 <= base < 1 << 8 * size - 1:
        return None
    if not data and (count == 0 or expected is not None):
        bits = np.empty(count, _SIGNED[size])
        bits.fill(base)
        return bits.view(column.dtype)
    distances = _distances(data, count)
    if distances is None or distances.itemsize > size:
        return None
    bits = distances.astype(_SIGNED[size])
    if base:
        bits += base
    return bits.view(column.dtype)


def _distances(data: bytes, count: int) -> Array | None:
    width = len(data) // max(count, 1)
    if width in _UNSIGNED and width * count == len(data):
        return np.frombuffer(data, _UNSIGNED[width])
    if len(data) == (count + 1) // 2:
        halves = np.frombuffer(data, np.uint8)
        return np.concatenate((halves & 15, halves >> 4))[:count]
    return None
