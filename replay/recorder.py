"""Putting generations, snapshots and notes on a tape."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..kernel import snapshot
from ..kernel.batch import Batch
from ..kernel.events import chain_digest
from ..kernel.state import State
from .codec import encode
from .frames import PREAMBLE, Bytes, FrameType, pack_frame
from .notes import Metrics, Note, note_content
from .reader import Mark
from .writer import Writer

SNAPSHOT_EVERY = 64  # generations; opening one has to fold fewer


class Head(NamedTuple):
    """Where a run stands. It is replaced whole, so an interrupt cannot leave it half changed."""

    state: State
    mark: Mark
    snapshot_generation: int = -1
    snapshot_innovations: int = 0


class Recorder:
    """The sink of a run. Without a writer it keeps only the state and the digest."""

    def __init__(self, writer: Writer | None, head: Head) -> None:
        self.writer = writer
        self.head = head

    @classmethod
    def blank(cls, writer: Writer | None) -> "Recorder":
        if writer:
            writer.write(0, [PREAMBLE])
        return cls(writer, Head(State(), Mark()))

    def note(self, *notes: Note) -> None:
        if self.writer:
            offset = self._write([(FrameType.NOTE, note_content(note)) for note in notes])
            self.head = self.head._replace(mark=self.head.mark._replace(offset=offset))

    def commit(self, batches: Sequence[Batch], state: State, metrics: Metrics | None) -> None:
        head = self.head
        offset, digest = head.mark.offset, chain_digest(head.mark.digest, batches)
        if self.writer:
            events = {"batches": [encode(batch) for batch in batches]}
            if metrics:
                events["metrics"] = encode(metrics)
            commit = {
                "generation": state.generation,
                "digest": digest,
                "snapshot": head.mark.snapshot,
            }
            offset = self._write([(FrameType.EVENTS, events), (FrameType.COMMIT, commit)])
        self.head = Head(
            state, Mark(offset, state.generation, digest, head.mark.snapshot), *head[2:]
        )
        if state.generation - head.snapshot_generation >= SNAPSHOT_EVERY:
            self.snapshot()

    def snapshot(self) -> None:
        state, mark, last_generation, last_innovations = self.head
        if not self.writer or state.generation == last_generation:
            return
        content = {
            "generation": state.generation,
            "digest": mark.digest,
            "previous": mark.snapshot,
            "innovations": len(state.registry.rows),
            "tables": [encode(table) for table in snapshot.tabulate(state, last_innovations)],
        }
        offset = self._write([(FrameType.SNAPSHOT, content)])
        mark = mark._replace(offset=offset, snapshot=mark.offset)
        self.head = Head(state, mark, state.generation, len(state.registry.rows))

    def recover(self) -> None:
        """Drop what an interrupted write left past the head. It will be written again."""
        if self.writer and self.writer.size > self.head.mark.offset:
            self.writer.truncate(self.head.mark.offset)

    def _write(self, frames: list[tuple[FrameType, dict[str, Any]]]) -> int:
        start = offset = self.head.mark.offset
        parts: list[Bytes] = []
        for frame_type, content in frames:
            parts += pack_frame(frame_type, offset, content)
            offset += len(parts[-2]) + len(parts[-1])
        return self.writer.write(start, parts) if self.writer else start
