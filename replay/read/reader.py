"""Reading a tape forward, a generation at a time, and jumping in at a snapshot."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...kernel.batch import EMPTY_DIGEST, Batch, batch_bytes, chain_digest
from ...kernel.errors import ImpossibleEventError, TapeError, require
from ...kernel.fold import snapshot
from ...kernel.fold.event import Event, fold
from ...kernel.fold.kinds import KINDS, TABLES
from ...kernel.fold.mutations import RegistryTable
from ...kernel.fold.run import GenerationCommitted
from ...kernel.state import State
from ..format.codec import UnknownKindError, decode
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
    except UnknownKindError as error:
        raise NewerTapeError(
            f"{file.path} has events of the kind {error.args[0][:80]!r}, which this release "
            "does not know; upgrade evotape"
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
    require(isinstance(stored, list), "a frame of events has no batches")
    batches = [decode(each, KINDS) for each in stored]  # type: ignore[union-attr]
    require(all(batches), "a batch is empty")
    commits = [at for at, batch in enumerate(batches) if isinstance(batch, GenerationCommitted)]
    require(commits == [len(batches) - 1], "a frame of events must hold one generation")
    return batches, None if metrics is None else decode(metrics, {Metrics.kind: Metrics})


def fold_generation(file: FrameFile, state: State, recorded: RecordedGeneration) -> State:
    with locating_damage(file, recorded.offset, state.generation):
        for batch in recorded.batches:
            state = fold(state, batch)
    return state


class Snapshot(NamedTuple):
    """A snapshot frame, with its tables still encoded."""

    position: Position
    previous: int
    innovations: int  # in this one and all before it
    tables: list[Any]

    @classmethod
    def of(cls, frame: Frame) -> "Snapshot":
        require(frame.type == FrameType.SNAPSHOT, "a pointer to a snapshot leads elsewhere")
        content = unpack(frame)
        previous, tables = whole_number(content, "previous"), content.get("tables")
        require(previous < frame.offset, "a snapshot points ahead")
        require(
            isinstance(tables, list) and len(tables) == len(snapshot.FORMAT_1_TABLES),
            "a snapshot has the wrong tables",
        )
        require(isinstance(content.get("digest"), bytes), "a snapshot has no digest")
        position = Position(
            frame.stop, whole_number(content, "generation"), content["digest"], frame.offset
        )
        return cls(position, previous, whole_number(content, "innovations"), content["tables"])

    def table(self, name: str) -> Any:
        cls = TABLES[name]
        try:
            return decode(self.tables[snapshot.FORMAT_1_TABLES.index(name)], {cls.kind: cls})
        except UnknownKindError:
            raise ImpossibleEventError("a snapshot has the wrong tables") from None

    def all_tables(self) -> dict[str, Any]:
        return {name: self.table(name) for name in snapshot.FORMAT_1_TABLES}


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
            earlier.append(
                found.table("registry")
            )  # each holds only the innovations since the last
        elif found.position.generation <= generation:
            chosen = found
        latest = found.previous
    if chosen is None:
        return State(), Position()
    tables = chosen.all_tables()
    parts = (part.arrays() for part in (*reversed(earlier), tables["registry"]))
    tables["registry"] = RegistryTable(*map(np.concatenate, zip(*parts, strict=True)))
    state = snapshot.restore(tables)
    require(
        (state.generation, len(state.registry.rows))
        == (chosen.position.generation, chosen.innovations),
        "a snapshot contradicts itself",
    )
    return state, chosen.position
