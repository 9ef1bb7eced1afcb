"""Small helpers for the NumPy arrays that hold all state."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: `setflags(write=...)` without its keyword, which would triple the cost of the call.
_set_writable: Callable[[Array, bool], None] = cast(Any, np.ndarray.setflags)
_NO = itertools.repeat(False)


def frozen(array: Array) -> Array:
    """Make `array` read-only. numba compiles for one or the other, so state is always frozen."""
    _set_writable(array, False)
    return array


def freeze_all(arrays: Iterable[Array]) -> None:
    """`frozen` for each, with the loop in C."""
    any(map(_set_writable, arrays, _NO))


def aligned_zeros(count: int) -> Array:
    """Doubles that start a cache line, so that no vector of them straddles two."""
    room = np.zeros(count + 7)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + count]


def copy_of(records: Array) -> Array:
    """NumPy copies records field by field, which is several times slower than their bytes."""
    return np.frombuffer(bytearray(records.tobytes()), records.dtype)


def frozen_copy_of(records: Array) -> Array:
    return np.frombuffer(records.tobytes(), records.dtype)


def filled(count: int, value: float, dtype: Any) -> Array:
    """np.full, at a third of the cost for a short array."""
    array = np.empty(count, dtype)
    array.fill(value)
    return array


def offsets_of(counts: Array) -> Array:
    """Where each run of `counts` items starts, and where the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def within(values: Array, low: float, high: float) -> bool:
    """Whether every value is at least `low` and below `high`. NaN is not."""
    if not len(values):
        return True
    # argmin is several times cheaper to call than min.
    is_above = (low == 0 and values.dtype.kind == "u") or low <= values.item(values.argmin())
    return bool(is_above and values.item(values.argmax()) < high)


def are_equal(a: Array, b: Array) -> bool:
    """Whether two arrays of one type hold the same. For short ones, this beats NumPy's test."""
    return a.tobytes() == b.tobytes()


def is_rising(values: Array) -> bool:
    """Whether each is greater than the one before."""
    return not np.count_nonzero(values[1:] <= values[:-1])
