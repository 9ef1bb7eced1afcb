"""Holding a tape's snapshots to its events."""

from collections.abc import Mapping

from ...kernel.batch import Batch, batch_bytes
from ...kernel.errors import require
from ...kernel.state import State
from ..format.frames import Frame, FrameFile, FrameType
from .reader import Position, RecordedGeneration, fold_generation, locating_damage
from .snapshots import Snapshot, stored_tables


class Audit:
    """A fold from the start that also holds each snapshot to the state it claims to be."""

    def __init__(self, file: FrameFile) -> None:
        self._file = file
        self._innovations = 0
        self.state, self.position = State(), Position()

    def take(self, recorded: RecordedGeneration) -> None:
        self.check_snapshots(recorded.before)
        self.state, self.position = (
            fold_generation(self._file, self.state, recorded).after,
            recorded.position,
        )

    def check_snapshots(self, frames: list[Frame]) -> None:
        previous = self.position.snapshot
        for frame in frames:
            if frame.type == FrameType.SNAPSHOT:
                with locating_damage(self._file, frame.offset, self.position.generation):
                    require(self._is_true(Snapshot.of(frame), previous), "a snapshot is not true")
                previous, self._innovations = frame.offset, len(self.state.registry.rows)

    def _is_true(self, found: Snapshot, previous: int) -> bool:
        claimed = (
            found.position.generation,
            found.position.digest,
            found.previous,
            found.innovations,
        )
        true = (
            self.position.generation,
            self.position.digest,
            previous,
            len(self.state.registry.rows),
        )
        tables = stored_tables(self.state, self._innovations)
        return claimed == true and _as_bytes(found.all_tables()) == _as_bytes(tables)


def _as_bytes(tables: Mapping[str, Batch]) -> dict[str, bytes]:
    """An empty table is the same as none."""
    return {name: batch_bytes(table) for name, table in tables.items() if table}
