"""Putting generations, snapshots and notes on a tape."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...kernel.batch import Batch, batch_bytes, chain_digest
from ...kernel.fold import snapshot
from ...kernel.fold.kinds import TABLES
from ...kernel.state import State
from ..format.codec import encode
from ..format.frames import PREAMBLE, Bytes, FrameType, pack_frame
from ..format.notes import Metrics, Note, note_content
from ..read.reader import Position, stored_tables
from .writer import Writer

SNAPSHOT_EVERY = 64  # generations; opening one has to fold fewer


class Tip(NamedTuple):
    """Where a run stands. It is replaced whole, so an interrupt cannot leave it half changed."""

    state: State
    position: Position
    snapshot_generation: int = -1
    snapshot_innovations: int = 0


class Recorder:
    """The sink of a run. Without a writer it keeps only the state and the digest."""

    def __init__(self, writer: Writer | None, tip: Tip) -> None:
        self.writer = writer
        self.tip = tip

    @classmethod
    def blank(cls, writer: Writer | None) -> "Recorder":
        if writer:
            writer.write(0, [PREAMBLE])
        return cls(writer, Tip(State(), Position()))

    def note(self, *notes: Note) -> None:
        if self.writer:
            offset = self._write([(FrameType.NOTE, note_content(note)) for note in notes])
            self.tip = self.tip._replace(position=self.tip.position._replace(offset=offset))

    def commit(self, batches: Sequence[Batch], state: State, metrics: Metrics | None) -> None:
        tip = self.tip
        offset, digest = (
            tip.position.offset,
            chain_digest(tip.position.digest, map(batch_bytes, batches)),
        )
        if self.writer:
            events = {"batches": [encode(batch) for batch in batches]}
            if metrics:
                events["metrics"] = encode(metrics)
            commit = {
                "generation": state.generation,
                "digest": digest,
                "snapshot": tip.position.snapshot,
            }
            offset = self._write([(FrameType.EVENTS, events), (FrameType.COMMIT, commit)])
        self.tip = Tip(
            state, Position(offset, state.generation, digest, tip.position.snapshot), *tip[2:]
        )
        if state.generation - tip.snapshot_generation >= SNAPSHOT_EVERY:
            self.snapshot()

    def snapshot(self) -> None:
        state, position, last_generation, last_innovations = self.tip
        if not self.writer or state.generation == last_generation:
            return
        tables = stored_tables(state, last_innovations)
        content = {
            "generation": state.generation,
            "digest": position.digest,
            "previous": position.snapshot,
            "innovations": len(state.registry.rows),
            "tables": [
                encode(tables.get(name) or TABLES[name].of_rows([]))
                for name in snapshot.FORMAT_1_TABLES
            ],
        }
        offset = self._write([(FrameType.SNAPSHOT, content)])
        position = position._replace(offset=offset, snapshot=position.offset)
        self.tip = Tip(state, position, state.generation, len(state.registry.rows))

    def recover(self) -> None:
        """Drop what an interrupted write left past the tip. It will be written again."""
        if self.writer and self.writer.size > self.tip.position.offset:
            self.writer.truncate(self.tip.position.offset)

    def _write(self, frames: list[tuple[FrameType, dict[str, Any]]]) -> int:
        start = offset = self.tip.position.offset
        parts: list[Bytes] = []
        for frame_type, content in frames:
            parts += pack_frame(frame_type, offset, content)
            offset += len(parts[-2]) + len(parts[-1])
        return self.writer.write(start, parts) if self.writer else start
