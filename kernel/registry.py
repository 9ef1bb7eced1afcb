"""The innovations of a whole run, and the hash index that finds one by what it is."""

from typing import NamedTuple

import numpy as np

from .arrays import Array, frozen, record_type
from .jit import as_int, compiled, inlined

INNOVATION = record_type(kind=np.int32, source=np.int32, target=np.int32, nth=np.int32)


class Catalogue(NamedTuple):
    """Innovations with an open-addressing index. A slot holds a row number plus one."""

    rows: Array
    slots: Array


class _Store:
    """Room that the registries of successive states share, each seeing a longer prefix."""

    def __init__(self, rows: Array, capacity: int) -> None:
        self.rows = np.empty(capacity, INNOVATION)
        self.rows[: len(rows)] = rows
        self.used = len(rows)
        self.slots = empty_slots(capacity)
        self.indexed = 0


class Registry:
    """An immutable list of innovations, which grows without being copied each generation."""

    def __init__(self, first: int, store: _Store | None = None) -> None:
        self.first = first  # the number of row 0; lower numbers are inputs and outputs
        self._store = store or _Store(np.empty(0, INNOVATION), 0)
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

    def catalogue(self) -> Catalogue:
        """The rows with their index, which is a function of the rows and holds no state."""
        store = self._store
        catalogue = Catalogue(self.rows, store.slots)
        if store.indexed < len(self.rows):
            _index(catalogue, store.indexed)
            store.indexed = len(self.rows)
        return catalogue


def empty_slots(capacity: int) -> Array:
    """A power of two of them, so many that at least half stay free."""
    return np.zeros(1 << (2 * capacity + 1).bit_length(), np.int32)


@inlined
def find_slot(catalogue: Catalogue, kind: int, source: int, target: int, nth: int) -> int:
    """The slot that holds this innovation, or the free one where it would go."""
    mask = len(catalogue.slots) - 1
    scattered = ((source * 0x9E3779B1 + target) * 0x85EBCA77 + 2 * nth + kind) * 0x2545F4914F6CDD1D
    slot = (scattered >> 32) & mask
    while catalogue.slots[slot]:
        # A row past the end belongs to a later state.
        if catalogue.slots[slot] <= len(catalogue.rows):
            row = catalogue.rows[catalogue.slots[slot] - 1]
            if (
                row.source == source
                and row.target == target
                and row.nth == nth
                and row.kind == kind
            ):
                break
        slot = (slot + 1) & mask
    return slot


@compiled
def _index(catalogue: Catalogue, start: int) -> None:
    for position in range(start, len(catalogue.rows)):
        row = catalogue.rows[position]
        kind, nth = as_int(row.kind), as_int(row.nth)
        slot = find_slot(catalogue, kind, as_int(row.source), as_int(row.target), nth)
        catalogue.slots[slot] = position + 1
