"""Batches as msgpack values. A column is stored as its distances from a base, in the fewest bits.

Floats go through the same narrowing as their bit patterns, so a constant column costs nothing.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...kernel.batch import TEXT, B, Batch, Column
from ...kernel.errors import ImpossibleEventError, TapeError, require
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.jit import as_int, compiled, inlined
from .frames import ITEMS_MAX

_SIGNED = {size: np.dtype(f"<i{size}") for size in (1, 2, 4, 8)}
_UNSIGNED = {size: np.dtype(f"<u{size}") for size in (1, 2, 4, 8)}
_NARROW_FROM = 48  # rows; fewer are not worth the call
_UNPACKED = -1


class UnknownKindError(Exception):
    """A batch that a later release wrote."""


def encode(batch: Batch) -> list[Any]:
    columns, before = {}, None
    for (name, type_name, _, _, listed), values in zip(batch.columns, batch.arrays(), strict=True):
        count = len(values)
        if type_name == TEXT:
            if count > ITEMS_MAX:
                raise TapeError(f"a generation has over {ITEMS_MAX:,} different {batch.kind}")
            columns[name] = (type_name, count, 0, values.tolist())
        elif count < _NARROW_FROM:
            columns[name] = (type_name, count, 0, values.tobytes())
        else:
            # The first column of the rows, and of their lists, takes room even if it is constant.
            # So a small frame cannot claim a huge batch.
            bits, packed = values.view(_SIGNED[values.itemsize]), np.empty(4 * count, np.uint8)
            base, size = _pack(bits, listed == before, packed)
            data = bits.data if size == _UNPACKED else packed.data[:size]
            columns[name] = (type_name, count, base, data)
        before = listed
    return [batch.kind, columns]


@compiled
def _pack(values: Array, may_vanish: bool, packed: Array) -> tuple[int, int]:
    """Write the distances from the least value, if that saves room. Returns it, and their bytes."""
    low = high = values[0]
    for at in range(len(values)):
        low, high = min(low, values[at]), max(high, values[at])
    span, base = np.uint64(as_int(high) - as_int(low)), as_int(low)
    if span == 0 and may_vanish:
        return base, 0
    if span < 1 << 4:
        return base, _write_halves(values, low, packed)
    if span < 1 << 8 and values.itemsize > 1:
        return base, _write_distances(values, low, packed)
    if span < 1 << 16 and values.itemsize > 2:
        return base, _write_distances(values, low, packed.view(np.uint16))
    if span < 1 << 32 and values.itemsize > 4:
        return base, _write_distances(values, low, packed.view(np.uint32))
    return 0, _UNPACKED


@inlined
def _write_distances(values: Array, low: int, distances: Array) -> int:
    for at in range(len(values)):
        distances[at] = values[at] - low
    return distances.itemsize * len(values)


@inlined
def _write_halves(values: Array, low: int, packed: Array) -> int:
    """The earlier half of the values in the bytes' low bits, and the later in their high bits."""
    size = (len(values) + 1) // 2
    _write_distances(values[:size], low, packed)
    later = values[size:]
    for at in range(len(later)):
        packed[at] |= (later[at] - low) << 4
    return size


def decode(stored: Any, kinds: Mapping[str, type[B]]) -> B:
    """A checked batch of one of these kinds."""
    require(isinstance(stored, list) and len(stored) == 2, "a batch is not a kind with columns")
    kind, columns = stored
    require(isinstance(kind, str) and isinstance(columns, dict), "a batch has no kind or columns")
    if kind not in kinds:
        raise UnknownKindError(kind)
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
