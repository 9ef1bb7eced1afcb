"""Snapshots on a tape, which let a reader jump in without folding from the start."""

from typing import Any, NamedTuple

import numpy as np

from ...kernel.batch import Batch
from ...kernel.errors import ImpossibleEventError, UnknownContentError, require
from ...kernel.fold import snapshot
from ...kernel.fold.kinds import TABLES
from ...kernel.fold.mutations import RegistryTable
from ...kernel.state import State
from ..format.codec import unpack_batch
from ..format.frames import Frame, FrameFile, FrameType, unpack
from .reader import Position, whole_number


class Snapshot(NamedTuple):
    """A snapshot frame, with its tables still encoded."""

    position: Position
    previous: int
    innovations: int  # in this one and all before it
    tables: dict[str, Any]

    @classmethod
    def of(cls, frame: Frame) -> "Snapshot":
        require(frame.type == FrameType.SNAPSHOT, "a pointer to a snapshot leads elsewhere")
        content = unpack(frame)
        previous, tables = whole_number(content, "previous"), content.get("tables")
        require(previous < frame.offset, "a snapshot points ahead")
        if isinstance(tables, list) and len(tables) == len(snapshot.FORMAT_1_TABLES):
            tables = dict(zip(snapshot.FORMAT_1_TABLES, tables, strict=True))
        if not isinstance(tables, dict):
            raise ImpossibleEventError("a snapshot has no tables")
        require(isinstance(content.get("digest"), bytes), "a snapshot has no digest")
        position = Position(
            frame.stop, whole_number(content, "generation"), content["digest"], frame.offset
        )
        return cls(position, previous, whole_number(content, "innovations"), tables)

    def table(self, name: str) -> Batch:
        """One that it lacks is empty."""
        if name not in TABLES:
            raise UnknownContentError(f"the table {name!r:.80} in a snapshot")
        if name not in self.tables:
            return TABLES[name].of_rows([])
        return unpack_batch(self.tables[name], TABLES[name])

    def all_tables(self) -> dict[str, Batch]:
        return {name: self.table(name) for name in self.tables}


def stored_tables(state: State, innovations_before: int) -> dict[str, Batch]:
    """The state's tables as a snapshot holds them: with only the innovations since the last one."""
    tables = snapshot.tabulate(state)
    if registry := tables.pop("registry", None):
        tables["registry"] = RegistryTable(
            *(each[innovations_before:] for each in registry.arrays())
        )
    return {name: table for name, table in tables.items() if table}


def restore_before(file: FrameFile, latest: int, generation: int) -> tuple[State, Position]:
    """The state at the last snapshot that is not past `generation`, or the blank one."""
    chosen, earlier = None, []
    while latest:
        found = Snapshot.of(file.frame_at(latest))
        if chosen:
            # Each snapshot holds only the innovations that were added since the one before.
            earlier.append(found.table("registry"))
        elif found.position.generation <= generation:
            chosen = found
        latest = found.previous
    if chosen is None:
        return State(), Position()
    tables = chosen.all_tables()
    parts = (part.arrays() for part in (*reversed(earlier), chosen.table("registry")))
    tables["registry"] = RegistryTable(*map(np.concatenate, zip(*parts, strict=True)))
    state = snapshot.restore(tables)
    require(
        (state.generation, len(state.registry.rows))
        == (chosen.position.generation, chosen.innovations),
        "a snapshot contradicts itself",
    )
    return state, chosen.position


def snapshot_generations(file: FrameFile, latest: int) -> list[int]:
    """Those that have one, in order."""
    found = []
    while latest:
        position, latest, *_ = Snapshot.of(file.frame_at(latest))
        found.append(position.generation)
    return found[::-1]
