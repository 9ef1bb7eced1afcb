"""Holding a tape's snapshots to its events."""

import hashlib

from ..kernel import snapshot
from ..kernel.batch import Batch, hash_batches
from ..kernel.errors import require
from ..kernel.state import State
from .frames import Frame, FrameFile, FrameType
from .reader import Chapter, Mark, Snapshot, blaming, fold_chapter


class Audit:
    """A fold from the start that also holds each snapshot to the state it claims to be."""

    def __init__(self, file: FrameFile) -> None:
        self._file = file
        self._innovations = 0
        self.state, self.mark = State(), Mark()

    def take(self, chapter: Chapter) -> None:
        self.check_snapshots(chapter.before)
        self.state, self.mark = fold_chapter(self._file, self.state, chapter), chapter.mark

    def check_snapshots(self, frames: list[Frame]) -> None:
        previous = self.mark.snapshot
        for frame in frames:
            if frame.type == FrameType.SNAPSHOT:
                with blaming(self._file, frame.offset, self.mark.generation):
                    require(self._is_true(Snapshot.of(frame), previous), "a snapshot is not true")
                previous, self._innovations = frame.offset, len(self.state.registry.rows)

    def _is_true(self, found: Snapshot, previous: int) -> bool:
        claimed = (found.mark.generation, found.mark.digest, found.previous, found.innovations)
        true = (self.mark.generation, self.mark.digest, previous, len(self.state.registry.rows))
        tables = snapshot.tabulate(self.state, self._innovations)
        return claimed == true and _hash(found.all_tables()) == _hash(tables)


def _hash(tables: list[Batch]) -> bytes:
    hasher = hashlib.sha256()
    hash_batches(hasher, tables)
    return hasher.digest()
