"""Batches on a tape: the very bytes that the digest is defined over, reordered and compressed.

Each column of numbers is stored by planes: the first byte of every value, then every second byte,
and so on. High bytes hardly vary, and neither do ids that count up, so zstd all but removes them.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import zstandard

from ...kernel.batch import TEXT, B, Batch, Column, batch_bytes
from ...kernel.errors import ImpossibleEventError, TapeError, UnknownContentError, require
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.jit import as_int, inlined, unchecked
from ...kernel.numeric.records import Record
from . import format_1
from .frames import ITEMS_MAX, PAYLOAD_BYTES_MAX

_LEVEL = -1  # the fast mode; levels from 1 take twice as long, and save 5% more
#: Stored batches are padded to at least this fraction of their size, so that a small tape cannot
#: make its reader allocate much memory.
_RATIO_MAX = 256
_COUNT_BYTES = 8
_TEXT_WIDTH = 0
_LONG_COLUMN = 2000  # from here on, it is faster to copy a plane at a time than a value at a time


class _Place(Record):
    """One column, in the bytes of some batches."""

    skip: int  # bytes before its count: the name of its kind, if it is a batch's first column
    width: int  # bytes in each value


class Packer:
    """It keeps zstd's tables from one call to the next, so each writer needs its own."""

    def __init__(self) -> None:
        self._compressor = zstandard.ZstdCompressor(_LEVEL)

    def pack(self, batches: Sequence[Batch], data: Sequence[bytes] | None = None) -> bytes:
        """`data` has the `batch_bytes` of each, if the caller has made them already."""
        plain = b"".join(data or map(batch_bytes, batches))
        if len(plain) > PAYLOAD_BYTES_MAX:
            raise TapeError(f"one generation takes {len(plain):,} bytes, and a frame holds 2 GiB")
        planes = np.empty(len(plain), np.uint8)
        places = _places(tuple(map(type, batches)))
        if not _to_planes(np.frombuffer(plain, np.uint8), places, ITEMS_MAX, planes):
            raise TapeError(f"a generation has over {ITEMS_MAX:,} different names")
        return self._compressor.compress(planes.data).ljust(len(plain) // _RATIO_MAX + 1, b"\0")


@functools.lru_cache(maxsize=256)
def _places(kinds: tuple[type[Batch], ...]) -> Array:
    places = [
        (
            0 if nth else len(kind.kind.encode()) + 1,
            _TEXT_WIDTH if column.type_name == TEXT else column.dtype.itemsize,
        )
        for kind in kinds
        for nth, column in enumerate(kind.columns)
    ]
    return np.array(places, _Place.dtype)


@unchecked
def _to_planes(plain: Array, places: Array, texts_max: int, planes: Array) -> bool:
    """Copy the bytes, with the numbers reordered. False if a column has too many texts."""
    at = 0
    for place in places:
        count = _count_at(plain, at + place.skip)
        start = stop = at + place.skip + _COUNT_BYTES
        if place.width == _TEXT_WIDTH:
            if count > texts_max:
                return False
            for _ in range(count):
                stop += _COUNT_BYTES + _count_at(plain, stop)
        for each in range(at, stop):
            planes[each] = plain[each]
        for plane in range(place.width):
            for item in range(count):
                planes[start + plane * count + item] = plain[start + item * place.width + plane]
        at = stop + count * place.width
    return True


@inlined
def _count_at(plain: Array, at: int) -> int:
    count = 0
    for nth in range(_COUNT_BYTES):
        count |= as_int(plain[at + nth]) << 8 * nth
    return count


def unpack_batches(stored: Any, kinds: Mapping[str, type[B]]) -> list[B]:
    """Checked batches of these kinds, from what either format stores of them."""
    if isinstance(stored, list):
        return [format_1.decode(each, kinds) for each in stored]
    reader = _Reader(_decompressed(stored))
    batches: list[B] = []
    while not reader.is_done:
        require(len(batches) < ITEMS_MAX, "a frame has too many batches")
        kind = reader.name()
        if kind not in kinds:
            raise UnknownContentError(f"batches of the kind {kind!r:.80}")
        batches.append(kinds[kind](*map(reader.values, kinds[kind].columns)))
        batches[-1].check()
    return batches


def unpack_batch(stored: Any, kind: type[B]) -> B:
    """From a place that holds one batch, of a known kind."""
    batches = unpack_batches([stored] if isinstance(stored, list) else stored, {kind.kind: kind})
    require(len(batches) == 1, f"{kind.kind} must come alone")
    return batches[0]


def _decompressed(stored: Any) -> bytes:
    require(isinstance(stored, bytes), "a frame has no batches where it should")
    try:
        size = zstandard.frame_content_size(stored)
        require(
            0 <= size <= min(_RATIO_MAX * len(stored), PAYLOAD_BYTES_MAX), "batches are too large"
        )
        return zstandard.decompress(stored)
    except zstandard.ZstdError as error:
        raise ImpossibleEventError(f"batches cannot be decompressed ({error})") from None


class _Reader:
    """Takes the parts of batches in turn, and refuses any that would run past the end."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    @property
    def is_done(self) -> bool:
        return self._at == len(self._data)

    def name(self) -> str:
        stop = self._data.find(b"\0", self._at)
        require(stop >= 0, "a batch has no kind")
        return self._text(stop + 1 - self._at)[:-1]

    def values(self, column: Column) -> Array:
        count, width = self._count(), column.dtype.itemsize
        if column.type_name == TEXT:
            require(count <= ITEMS_MAX, "a column has too many texts")
            return np.array([self._text(self._count()) for _ in range(count)], object)
        start = self._take(width * count)
        if width == 1 or count < 2:  # so there is nothing to reorder
            return np.frombuffer(self._data[start : self._at], column.dtype)
        planes = np.ndarray((width, count), np.uint8, self._data, start)
        if count < _LONG_COLUMN:
            return np.frombuffer(planes.T.copy(), column.dtype)
        return np.stack(tuple(planes), axis=1).reshape(-1).view(column.dtype)

    def _take(self, size: int) -> int:
        """Go past so many bytes, and return where they start."""
        start, self._at = self._at, self._at + size
        if self._at > len(self._data):
            raise ImpossibleEventError("a batch is cut short")
        return start

    def _count(self) -> int:
        return int.from_bytes(self._data[self._take(_COUNT_BYTES) : self._at], "little")

    def _text(self, size: int) -> str:
        try:
            return self._data[self._take(size) : self._at].decode()
        except UnicodeDecodeError:
            raise ImpossibleEventError("a text is not UTF-8") from None
