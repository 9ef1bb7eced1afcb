"""Batches as msgpack values. A column is stored as its distances from a base, in the fewest bytes.

Floats go through the same narrowing as their bit patterns, so a constant column costs nothing.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..kernel.arrays import Array
from ..kernel.batch import TEXT, Batch, Column
from ..kernel.errors import ImpossibleEventError, TapeError, require
from ..kernel.jit import as_int, compiled, inlined
from .frames import ITEMS_MAX

_SIGNED = {size: np.dtype(f"<i{size}") for size in (1, 2, 4, 8)}
_UNSIGNED = {size: np.dtype(f"<u{size}") for size in (1, 2, 4, 8)}
_NARROW_FROM = 24  # rows; fewer are not worth the call


class UnknownKindError(Exception):
    """A batch that a later release wrote."""


def encode(batch: Batch) -> list[Any]:
    columns = {}
    sized = {False: False, True: False}
    for (name, type_name, _, listed), values in zip(batch.columns, batch.arrays(), strict=True):
        if type_name == TEXT:
            if len(values) > ITEMS_MAX:
                raise TapeError(f"a generation has over {ITEMS_MAX:,} different {batch.kind}")
            columns[name] = [type_name, len(values), 0, values.tolist()]
        elif len(values) < _NARROW_FROM:
            columns[name] = [type_name, len(values), 0, values.tobytes()]
        else:
            columns[name] = [type_name, len(values), *_narrow(values, may_vanish=sized[listed])]
        # The first column of the rows, and of their lists, takes at least a byte a value.
        # So a small frame cannot claim a huge batch.
        sized[listed] = True
    return [batch.kind, columns]


def _narrow(values: Array, may_vanish: bool) -> tuple[int, Any]:
    bits = values.view(_SIGNED[values.itemsize])
    if values.itemsize == 1 or values.dtype.kind == "f":  # these shrink only if constant
        data = values.tobytes() if may_vanish and bits[0] == bits[-1] else b""
        is_constant = data and data[values.itemsize :] == data[: -values.itemsize]
        return (int(bits[0]), b"") if is_constant else (0, bits.data)
    packed = np.empty(len(values), np.uint32)
    low, width = _pack(bits, may_vanish, packed)
    return (
        (low, packed.data.cast("B")[: width * len(values)])
        if width < values.itemsize
        else (0, bits.data)
    )


@compiled
def _pack(values: Array, may_vanish: bool, packed: Array) -> tuple[int, int]:
    """Write the distances from the least value, if they fit. Returns it, and the bytes of each."""
    low = high = values[0]
    for at in range(len(values)):
        low, high = min(low, values[at]), max(high, values[at])
    span = np.uint64(as_int(high) - as_int(low))
    if span == 0 and may_vanish:
        return low, 0
    if span < 1 << 8:
        return low, _write_distances(values, low, packed.view(np.uint8))
    if span < 1 << 16:
        return low, _write_distances(values, low, packed.view(np.uint16))
    return low, _write_distances(values, low, packed) if span < 1 << 32 else 8


@inlined
def _write_distances(values: Array, low: int, distances: Array) -> int:
    for at in range(len(values)):
        distances[at] = values[at] - low
    return distances.itemsize


def decode(stored: Any, kinds: Mapping[str, type[Batch]]) -> Batch:
    """A checked batch of one of these kinds."""
    require(isinstance(stored, list) and len(stored) == 2, "a batch is not a kind with columns")
    kind, columns = stored
    require(isinstance(kind, str) and isinstance(columns, dict), "a batch has no kind or columns")
    if kind not in kinds:
        raise UnknownKindError(kind)
    cls = kinds[kind]
    require(len(columns) == len(cls.columns), f"{kind} has the wrong columns")
    counts: dict[bool, int] = {}
    values = []
    for column in cls.columns:
        found = _decode_column(columns.get(column.name), column, counts.get(column.listed))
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
    dtype = np.dtype(column.type_name)
    size, limit = dtype.itemsize, 1 << 8 * dtype.itemsize - 1
    if not (type(data) is bytes and -limit <= base < limit):
        return None
    if len(data) == size * count and base == 0:
        return np.frombuffer(data, dtype)
    if not data and (count == 0 or expected is not None):
        bits = np.empty(count, _SIGNED[size])
        bits.fill(base)
        return bits.view(dtype)
    width = len(data) // max(count, 1)
    if not (width in _UNSIGNED and width <= size and width * count == len(data)):
        return None
    bits = np.frombuffer(data, _UNSIGNED[width]).astype(_SIGNED[size])
    bits += base
    return bits.view(dtype)
