"""Copying the good part of a damaged tape."""

import contextlib
from pathlib import Path
from typing import Any

import attrs

from ...kernel.errors import ImpossibleEventError, TapeError, require
from ..format import notes
from ..format.frames import PREAMBLE, BadFrameError, FrameFile, NewerTapeError
from ..read.audit import Audit
from ..read.reader import Position, locating_damage, read_generations
from ..read.tape import StrPath
from .writer import Writer


@attrs.frozen
class Salvage:
    path: Path
    generations: int
    digest: str
    bytes_left_out: int

    def __str__(self) -> str:
        return (
            f"{self.path} has the first {self.generations} generations; "
            f"{self.bytes_left_out:,} bytes after them were left out."
        )

    def as_json(self) -> dict[str, Any]:
        return attrs.asdict(self) | {"path": str(self.path)}


def salvage(tape: StrPath, out: StrPath) -> Salvage:
    """Copy to a new file every generation before the first fault. The tape is not touched."""
    file = FrameFile(Path(tape))
    file.has_preamble()  # refuses a newer format; a damaged preamble is simply written anew
    try:
        first = file.frame_at(len(PREAMBLE))
        require(isinstance(notes.read_note(first), notes.Start), "it does not start a run")
    except (BadFrameError, ImpossibleEventError) as error:
        raise TapeError(
            f"nothing of {tape} can be salvaged: its first frame is bad ({error})"
        ) from None
    audit = Audit(file)
    try:
        for recorded in read_generations(file, Position(), file.size):
            with locating_damage(file, recorded.offset, audit.position.generation):
                for frame in recorded.before:
                    notes.read_note(frame)
            audit.take(recorded)
    except NewerTapeError:
        raise
    except TapeError:
        pass  # the first fault, or the notes at the end
    stop = max(audit.position.offset, first.stop)
    if Path(out).exists():
        raise TapeError(f"{out} exists; choose another name")
    with contextlib.closing(Writer(Path(out), exist_ok=False)) as writer:
        writer.copy(file, len(PREAMBLE), stop, writer.write(0, [PREAMBLE]))
    return Salvage(
        Path(out), audit.position.generation + 1, audit.position.digest.hex(), file.size - stop
    )
