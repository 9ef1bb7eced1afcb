"""Putting generations, snapshots and notes on a tape."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...kernel.batch import Batch, batch_bytes, chain_digest
from ...kernel.fold.archive import Archive
from ...kernel.state import State
from ..format.codec import Packer
from ..format.frames import FORMAT_VERSION, PREAMBLE, Bytes, FrameType, pack_frame
from ..format.notes import Metrics, Note, note_content
from ..read.reader import Position
from ..read.snapshots import stored_tables
from .writer import Writer

SNAPSHOT_EVERY = 64  # generations, or more with a large archive


class Tip(NamedTuple):
    """Where a run stands. It is replaced whole, so an interrupt cannot leave it half changed."""

    state: State
    position: Position
    snapshot_generation: int = -1
    snapshot_innovations: int = 0


class Recorder:
    """The sink of a run. Without a writer it keeps only the state and the digest."""

    def __init__(self, writer: Writer | None, tip: Tip, version: int = FORMAT_VERSION) -> None:
        """`version` is the format of the tape so far."""
        self.writer = writer
        self.tip = tip
        self._version, self._packer = version, Packer()

    @classmethod
    def blank(cls, writer: Writer | None) -> "Recorder":
        if writer:
            writer.write(0, [PREAMBLE])
        return cls(writer, Tip(State(), Position()))

    def note(self, *notes: Note) -> None:
        if self.writer:
            offset = self._write(
                [(FrameType.NOTE, note_content(note, self._packer)) for note in notes]
            )
            self.tip = self.tip._replace(position=self.tip.position._replace(offset=offset))

    def commit(self, batches: Sequence[Batch], state: State, metrics: Metrics | None) -> None:
        _, before, last_generation, last_innovations = self.tip
        data = list(map(batch_bytes, batches))
        offset, digest = before.offset, chain_digest(before.digest, data)
        if self.writer:
            events = {"batches": self._packer.pack(batches, data)}
            if metrics:
                events["metrics"] = self._packer.pack([metrics])
            commit = {"generation": state.generation, "digest": digest, "snapshot": before.snapshot}
            offset = self._write([(FrameType.EVENTS, events), (FrameType.COMMIT, commit)])
        position = Position(offset, state.generation, digest, before.snapshot)
        self.tip = Tip(state, position, last_generation, last_innovations)
        waited = state.generation - last_generation
        # A snapshot holds the whole archive, so a large one must wait for more generations.
        archived = len(state.part(Archive).entries)
        if waited >= SNAPSHOT_EVERY and waited * len(state.population) >= 4 * archived:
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
            "tables": {name: self._packer.pack([table]) for name, table in tables.items()},
        }
        offset = self._write([(FrameType.SNAPSHOT, content)])
        position = position._replace(offset=offset, snapshot=position.offset)
        self.tip = Tip(state, position, state.generation, len(state.registry.rows))

    def recover(self) -> None:
        """Drop what an interrupted write left past the tip. It will be written again."""
        if self.writer and self.writer.size > self.tip.position.offset:
            self.writer.truncate(self.tip.position.offset)

    def _write(self, frames: list[tuple[FrameType, dict[str, Any]]]) -> int:
        if self.writer and self._version != FORMAT_VERSION:
            # Every frame of an older format is valid in this one, so that is all of the upgrade.
            self.writer.write(0, [PREAMBLE])
            self._version = FORMAT_VERSION
        start = offset = self.tip.position.offset
        parts: list[Bytes] = []
        for frame_type, content in frames:
            parts += pack_frame(frame_type, offset, content)
            offset += len(parts[-2]) + len(parts[-1])
        return self.writer.write(start, parts) if self.writer else start
