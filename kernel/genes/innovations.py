"""The innovations of a whole run, and the hash index that finds one by what it is."""

from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Array, frozen
from ..numeric.jit import as_int, inlined, unchecked
from ..numeric.records import Int32, Record


class Innovation(Record):
    """A connection is known by its ends, and a node by the connection that it split."""

    kind: Int32
    source: Int32
    target: Int32
    nth: Int32  # how many nodes the genome already had from this split


class InnovationIndex(NamedTuple):
    """Innovations with an open-addressing index. A slot holds a row number plus one."""

    rows: Array
    slots: Array


class _Store:
    """Room that the registries of successive states share, each seeing a longer prefix."""

    def __init__(self, rows: Array, capacity: int) -> None:
        self.rows = Innovation.empty(capacity)
        self.rows[: len(rows)] = rows
        self.used = len(rows)
        self.slots = empty_slots(capacity)
        self.indexed = 0


class Registry:
    """An immutable list of innovations, which grows without being copied each generation."""

    def __init__(self, first: int, store: _Store | None = None) -> None:
        self.first = first  # the number of row 0; lower numbers are inputs and outputs
        self._store = store or _Store(Innovation.empty(0), 0)
        self.rows = frozen(self._store.rows[: self._store.used])

    @property
    def stop(self) -> int:
        """The next innovation number."""
        return self.first + len(self.rows)

    def extended(self, kind: Array, source: Array, target: Array, nth: Array) -> "Registry":
        store, start = self._store, len(self.rows)
        stop = start + len(kind)
        if store.used != start or stop > len(store.rows):  # another history has it, or it is full
            store = _Store(self.rows, max(2 * stop, 256))
        added = store.rows[start:stop]
        added["kind"], added["source"], added["target"], added["nth"] = kind, source, target, nth
        store.used = stop
        return Registry(self.first, store)

    def index(self) -> InnovationIndex:
        """The rows with their index, which is a function of the rows and holds no state."""
        store = self._store
        index = InnovationIndex(self.rows, store.slots)
        if store.indexed < len(self.rows):
            _enter_rows(index, store.indexed)
            store.indexed = len(self.rows)
        return index


def empty_slots(capacity: int) -> Array:
    """A power of two of them, so many that at least half stay free."""
    return np.zeros(1 << (2 * capacity + 1).bit_length(), np.int32)


@inlined
def find_slot(index: InnovationIndex, kind: int, source: int, target: int, nth: int) -> int:
    """The slot that holds this innovation, or the free one where it would go."""
    mask = len(index.slots) - 1
    scattered = ((source * 0x9E3779B1 + target) * 0x85EBCA77 + 2 * nth + kind) * 0x2545F4914F6CDD1D
    slot = (scattered >> 32) & mask
    while index.slots[slot]:
        # A row past the end belongs to a later state.
        if index.slots[slot] <= len(index.rows):
            row = index.rows[index.slots[slot] - 1]
            if (
                row.source == source
                and row.target == target
                and row.nth == nth
                and row.kind == kind
            ):
                break
        slot = (slot + 1) & mask
    return slot


@unchecked
def _enter_rows(index: InnovationIndex, start: int) -> None:
    """Give each row from `start` on its slot."""
    for position in range(start, len(index.rows)):
        row = index.rows[position]
        kind, nth = as_int(row.kind), as_int(row.nth)
        slot = find_slot(index, kind, as_int(row.source), as_int(row.target), nth)
        index.slots[slot] = position + 1
