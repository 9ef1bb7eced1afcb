"""Reading a tape forward, a generation at a time, and jumping in at a snapshot."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from ..kernel import snapshot
from ..kernel.batch import Batch
from ..kernel.errors import ImpossibleEventError, TapeError, require
from ..kernel.events import EMPTY_DIGEST, KINDS, GenerationCommitted, chain_digest
from ..kernel.fold import fold
from ..kernel.state import State
from .codec import UnknownKindError, decode
from .frames import PREAMBLE, BadFrameError, Frame, FrameFile, FrameType, NewerTapeError, unpack
from .notes import Metrics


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


class Mark(NamedTuple):
    """A place between generations, and what is needed to go on from it."""

    offset: int = len(PREAMBLE)
    generation: int = -1
    digest: bytes = EMPTY_DIGEST
    snapshot: int = 0  # the offset of the latest one, or 0


class Chapter(NamedTuple):
    """One committed generation."""

    batches: list[Batch]
    metrics: Metrics | None
    offset: int  # of its events
    before: list[Frame]  # the snapshot and the notes between it and the commit before
    mark: Mark  # just after its commit


def whole_number(content: dict[str, Any], key: str) -> int:
    value = content.get(key)
    require(type(value) is int and value >= 0, f"a frame's {key} is not a count")
    return value  # type: ignore[return-value]


def read_commit(frame: Frame) -> Mark:
    content = unpack(frame)
    digest = content.get("digest")
    require(isinstance(digest, bytes) and len(digest) == 32, "a commit has no digest")
    generation, latest = whole_number(content, "generation"), whole_number(content, "snapshot")
    return Mark(frame.stop, generation, content["digest"], latest)


@contextlib.contextmanager
def blaming(file: FrameFile, offset: int, last_good: int) -> Iterator[None]:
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


def read_chapters(file: FrameFile, mark: Mark, stop: int) -> Iterator[Chapter]:
    """The generations from `mark` to the offset `stop`, each checked against its digest."""
    while mark.offset < stop:
        before, latest = [], mark.snapshot
        with blaming(file, mark.offset, mark.generation):
            frame = file.frame_at(mark.offset)
            while frame.type not in (FrameType.EVENTS, FrameType.COMMIT):
                before.append(frame)
                latest = frame.offset if frame.type == FrameType.SNAPSHOT else latest
                frame = file.frame_at(frame.stop)
        with blaming(file, frame.offset, mark.generation):
            commit = file.frame_at(frame.stop)
            types = (frame.type, commit.type)
            require(types == (FrameType.EVENTS, FrameType.COMMIT), "a commit must follow events")
            batches, metrics = _read_events(frame)
            expected = Mark(
                commit.stop, mark.generation + 1, chain_digest(mark.digest, batches), latest
            )
            require(read_commit(commit) == expected, "the events do not match their commit")
        mark = expected
        yield Chapter(batches, metrics, frame.offset, before, mark)


def _read_events(frame: Frame) -> tuple[list[Batch], Metrics | None]:
    content = unpack(frame)
    stored, metrics = content.get("batches"), content.get("metrics")
    require(isinstance(stored, list), "a frame of events has no batches")
    batches = [decode(each, KINDS) for each in stored]  # type: ignore[union-attr]
    require(all(batches), "a batch is empty")
    commits = [at for at, batch in enumerate(batches) if isinstance(batch, GenerationCommitted)]
    require(commits == [len(batches) - 1], "a frame of events must hold one generation")
    return batches, None if metrics is None else cast(
        Metrics, decode(metrics, {Metrics.kind: Metrics})
    )


def fold_chapter(file: FrameFile, state: State, chapter: Chapter) -> State:
    with blaming(file, chapter.offset, state.generation):
        for batch in chapter.batches:
            state = fold(state, batch)
    return state


class Snapshot(NamedTuple):
    """A snapshot frame, with its tables still encoded."""

    mark: Mark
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
            isinstance(tables, list) and len(tables) == len(snapshot.LAYOUT),
            "a snapshot has the wrong tables",
        )
        require(isinstance(content.get("digest"), bytes), "a snapshot has no digest")
        mark = Mark(
            frame.stop, whole_number(content, "generation"), content["digest"], frame.offset
        )
        return cls(mark, previous, whole_number(content, "innovations"), content["tables"])

    def table(self, position: int) -> Any:
        cls = snapshot.LAYOUT[position]
        try:
            return decode(self.tables[position], {cls.kind: cls})
        except UnknownKindError:
            raise ImpossibleEventError("a snapshot has the wrong tables") from None

    def all_tables(self) -> list[Any]:
        return [self.table(position) for position in range(len(self.tables))]


def restore_before(file: FrameFile, latest: int, generation: int) -> tuple[State, Mark]:
    """The state at the last snapshot that is not past `generation`, or the blank one."""
    chosen, earlier = None, []
    while latest:
        found = Snapshot.of(file.frame_at(latest))
        if chosen:
            earlier.append(found.table(0))  # each holds only the innovations since the last
        elif found.mark.generation <= generation:
            chosen = found
        latest = found.previous
    if chosen is None:
        return State(), Mark()
    state = snapshot.restore(chosen.all_tables(), earlier[::-1])
    require(
        (state.generation, len(state.registry.rows))
        == (chosen.mark.generation, chosen.innovations),
        "a snapshot contradicts itself",
    )
    return state, chosen.mark
