"""Reading a tape forward, a generation at a time."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...kernel.batch import EMPTY_DIGEST, batch_bytes, chain_digest
from ...kernel.errors import ImpossibleEventError, TapeError, UnknownContentError, require
from ...kernel.fold.event import Event, fold
from ...kernel.fold.kinds import KINDS
from ...kernel.fold.run import GenerationCommitted
from ...kernel.state import State
from ..format.codec import unpack_batch, unpack_batches
from ..format.frames import (
    PREAMBLE,
    BadFrameError,
    Frame,
    FrameFile,
    FrameType,
    NewerTapeError,
    unpack,
)
from ..format.notes import Metrics


class DamagedTapeError(TapeError):
    """A tape with something wrong in its committed part."""

    def __init__(self, file: FrameFile, offset: int, problem: object, last_good: int) -> None:
        rest = (
            f"The last good generation is {last_good}; `evotape salvage` copies up to there"
            if last_good >= 0
            else "No generation before it is good"
        )
        super().__init__(f"{file.path} is damaged at offset {offset}: {problem}. {rest}")

    def __reduce__(self) -> tuple[Any, ...]:
        return TapeError, self.args  # an open file cannot go to another process


class Position(NamedTuple):
    """A place between generations, and what is needed to go on from it."""

    offset: int = len(PREAMBLE)
    generation: int = -1
    digest: bytes = EMPTY_DIGEST
    snapshot: int = 0  # the offset of the latest one, or 0


class RecordedGeneration(NamedTuple):
    """One committed generation."""

    batches: list[Event]
    metrics: Metrics | None
    offset: int  # of its events
    before: list[Frame]  # the snapshot and the notes between it and the commit before
    position: Position  # just after its commit


def whole_number(content: dict[str, Any], key: str) -> int:
    value = content.get(key)
    require(type(value) is int and value >= 0, f"a frame's {key} is not a count")
    return value  # type: ignore[return-value]


def read_commit(frame: Frame) -> Position:
    content = unpack(frame)
    digest = content.get("digest")
    require(isinstance(digest, bytes) and len(digest) == 32, "a commit has no digest")
    generation, latest = whole_number(content, "generation"), whole_number(content, "snapshot")
    return Position(frame.stop, generation, content["digest"], latest)


@contextlib.contextmanager
def locating_damage(file: FrameFile, offset: int, last_good: int) -> Iterator[None]:
    """Turn what is found wrong inside the block into an error that says where."""
    try:
        yield
    except BadFrameError as error:
        raise DamagedTapeError(file, error.offset, error, last_good) from None
    except ImpossibleEventError as error:
        raise DamagedTapeError(file, offset, error, last_good) from None
    except UnknownContentError as error:
        raise NewerTapeError(
            f"{file.path} has {error}, which this release does not know; upgrade evotape"
        ) from None


def read_generations(
    file: FrameFile, position: Position, stop: int
) -> Iterator[RecordedGeneration]:
    """The generations from `position` to the offset `stop`, each checked against its digest."""
    while position.offset < stop:
        before, latest = [], position.snapshot
        with locating_damage(file, position.offset, position.generation):
            frame = file.frame_at(position.offset)
            while frame.type not in (FrameType.EVENTS, FrameType.COMMIT):
                before.append(frame)
                latest = frame.offset if frame.type == FrameType.SNAPSHOT else latest
                frame = file.frame_at(frame.stop)
        with locating_damage(file, frame.offset, position.generation):
            commit = file.frame_at(frame.stop)
            types = (frame.type, commit.type)
            require(types == (FrameType.EVENTS, FrameType.COMMIT), "a commit must follow events")
            batches, metrics = _read_events(frame)
            expected = Position(
                commit.stop,
                position.generation + 1,
                chain_digest(position.digest, map(batch_bytes, batches)),
                latest,
            )
            require(read_commit(commit) == expected, "the events do not match their commit")
        position = expected
        yield RecordedGeneration(batches, metrics, frame.offset, before, position)


def _read_events(frame: Frame) -> tuple[list[Event], Metrics | None]:
    content = unpack(frame)
    stored, metrics = content.get("batches"), content.get("metrics")
    batches = unpack_batches(stored, KINDS)
    require(all(batches), "a batch is empty")
    commits = [at for at, batch in enumerate(batches) if isinstance(batch, GenerationCommitted)]
    require(commits == [len(batches) - 1], "a frame of events must hold one generation")
    return batches, None if metrics is None else unpack_batch(metrics, Metrics)


class Transition(NamedTuple):
    """A generation that has been folded."""

    recorded: RecordedGeneration
    states: list[State]  # before each of its batches, and then after the last

    @property
    def before(self) -> State:
        return self.states[0]

    @property
    def after(self) -> State:
        return self.states[-1]


def fold_generation(file: FrameFile, state: State, recorded: RecordedGeneration) -> Transition:
    with locating_damage(file, recorded.offset, state.generation):
        return Transition(
            recorded, list(itertools.accumulate(recorded.batches, fold, initial=state))
        )
