"""A recorded run, open for reading."""

import bisect
import functools
import itertools
import json
import operator
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, TypeAlias

import attrs

from ...kernel.batch import Batch
from ...kernel.errors import (
    ImpossibleEventError,
    SettingError,
    TapeError,
    UnknownContentError,
    require,
)
from ...kernel.fold.mutations import OperatorNamed
from ...kernel.networks.network import Network
from ...kernel.state import State
from ..format import notes
from ..format.frames import (
    PREAMBLE,
    BadFrameError,
    Frame,
    FrameFile,
    FrameType,
    MisplacedFrameError,
)
from .audit import Audit
from .reader import (
    DamagedTapeError,
    Position,
    RecordedGeneration,
    Transition,
    fold_generation,
    locating_damage,
    read_commit,
    read_generations,
)
from .result import Result, network_of
from .snapshots import restore_before

StrPath: TypeAlias = str | os.PathLike[str]


class UnfinishedTapeWarning(UserWarning):
    """The tape ends inside a generation, so it is read up to its last commit."""


class UnstartedTapeError(TapeError):
    """A file that ends before its first note does, and so holds nothing of a run."""


@attrs.frozen
class ShownEvent:
    """One event, for display. `fields` is its row, with names in place of codes."""

    seq: int
    generation: int
    kind: str
    fields: dict[str, Any]


class Provenance(NamedTuple):
    """Each time that a process took up the run, and each fork in its ancestry."""

    starts: list[notes.Start]
    forks: list[notes.Fork]

    def take(self, note: notes.Note | None) -> None:
        if isinstance(note, notes.Start):
            self.starts.append(note)
        elif isinstance(note, notes.Fork):
            self.forks.append(note)

    def start_of(self, generation: int) -> notes.Start:
        """That of the process which made this generation."""
        earlier = (start for start in reversed(self.starts) if start.generation <= generation)
        return next(earlier, self.starts[0])


class Tape:
    """The committed generations that a file held when it was opened.

    Opening reads only its two ends. Every other frame is checked when it is read.
    """

    def __init__(self, path: StrPath, *, quiet: bool = False) -> None:
        self.path = Path(path)
        self.file = FrameFile(self.path)
        has_preamble = self.file.has_preamble()
        if not has_preamble and self.file.last_commit_header(min(self.file.size, 1 << 20)) is None:
            raise TapeError(f"{self.path} is not a tape: it does not start as one does")
        if not has_preamble:
            raise DamagedTapeError(self.file, 0, "its first bytes are wrong", -1)
        self.end = self._find_end()
        self.start = self._read_start()
        self.tail = self._read_tail()
        if not quiet and not self.is_whole:
            warnings.warn(self.prefix_notice, UnfinishedTapeWarning, stacklevel=2)

    def __repr__(self) -> str:
        return f"<Tape {self.path}: {self.start.facts.name}, {self.generations} generations>"

    def _repr_html_(self) -> str:
        return self.result()._repr_html_()

    @property
    def generations(self) -> int:
        return self.end.generation + 1

    @property
    def digest(self) -> str:
        return self.end.digest.hex()

    @property
    def intact_bytes(self) -> int:
        """Where the last commit, and the intact notes after it, end."""
        return self.tail[-1].stop if self.tail else self.end.offset

    @property
    def is_whole(self) -> bool:
        """False if the file ends inside a generation."""
        has_scores = any(isinstance(note, notes.SavedScores) for note in self.tail_notes[-1:])
        return self.intact_bytes == self.file.size and not has_scores

    @property
    def stop(self) -> notes.Stop | None:
        """How the run ended. None if it was interrupted, or is going on."""
        last = self.tail_notes[-1] if self.tail and self.is_whole else None
        return last if isinstance(last, notes.Stop) else None

    @property
    def prefix_notice(self) -> str:
        return (
            f"{self.path} ends inside generation {self.generations}, as it was interrupted or is "
            f"being written; reading the {self.generations} before it"
        )

    @property
    def latest_snapshot(self) -> int:
        in_tail = (frame.offset for frame in self.tail if frame.type == FrameType.SNAPSHOT)
        return max(in_tail, default=self.end.snapshot)

    @property
    def champion(self) -> Network | None:
        return self.result().champion

    def network(self, genome_id: int, generation: int | None = None) -> Network:
        """Any genome as a network. Its generation saves looking for it."""
        state = self.state(self._generation_of(genome_id) if generation is None else generation)
        population = state.population
        population.genome(genome_id)  # refuses an id of another generation
        genes = population.genes.only(genome_id - population.first_id)
        return network_of(genome_id, genes, state, self.start.facts)

    def result(self) -> Result:
        """The run so far, as `run` would have returned it."""
        state = self._last_state if self.generations else State()
        start = self.skimmed_provenance.start_of(max(state.generation, 0))  # whose goal holds
        return Result.of(self.path, state, self.digest, start.facts, self.stop)

    def state(self, generation: int | None = None) -> State:
        """The state after a generation. By default the last; a negative one counts from the end."""
        wanted = self.generation_number(generation)
        state, position = self._restore(wanted)
        transitions = self.history_from(state, position)
        while state.generation < wanted:
            state = (
                next(transitions, None) or self._explain_snapshot("a generation is missing")
            ).after
        return state

    def states(self) -> Iterator[State]:
        """Every generation in turn, folded from the start."""
        return (transition.after for transition in self.history())

    def history(self, first: int = 0) -> Iterator[Transition]:
        """Each generation's events from the `first` on, with the states before and after them."""
        transitions = self.history_from(
            *(self._restore(first - 1) if first else (State(), Position()))
        )
        return (transition for transition in transitions if transition.after.generation >= first)

    def history_from(self, state: State, position: Position) -> Iterator[Transition]:
        """The same, for a reader that has come as far as this state and this position."""
        for recorded in read_generations(self.file, position, self.end.offset):
            transition = fold_generation(self.file, state, recorded)
            self._check_setup(state := transition.after)
            yield transition

    def continues(self, earlier: "Tape") -> bool:
        """Whether the file still has the last commit that it had when it was opened `earlier`."""
        try:
            return self.file.frame_at(earlier.last_commit.offset) == earlier.last_commit
        except BadFrameError:
            return False

    def recorded_generations(self) -> Iterator[RecordedGeneration]:
        return read_generations(self.file, Position(), self.end.offset)

    def events(self, generation: int | None = None) -> Iterator[ShownEvent]:
        """Events one by one: all, or those of one generation. SQL is the way to go through many."""
        wanted = None if generation is None else self.generation_number(generation)
        seq, operators = 0, []
        for recorded in self.recorded_generations():
            for batch in recorded.batches:
                if isinstance(batch, OperatorNamed):
                    operators += batch.name.tolist()
                for index in range(
                    len(batch) if wanted in (None, recorded.position.generation) else 0
                ):
                    fields = named_row(batch, index, operators)
                    yield ShownEvent(seq + index, recorded.position.generation, batch.kind, fields)
                seq += len(batch)
            if recorded.position.generation == wanted:
                return

    def settings_at(self, state: State) -> dict[str, Any]:
        """The flat settings that made the state's generation."""
        with locating_damage(self.file, len(PREAMBLE), -1):
            return self.start.settings | read_changes(state.changes)

    @functools.cached_property
    def provenance(self) -> Provenance:
        """Reading it checks every frame, and the digest."""
        found = Provenance([], [])
        before = (
            (recorded.before, recorded.position.generation - 1)
            for recorded in self.recorded_generations()
        )
        for frames, last_good in itertools.chain(before, [(self.tail, self.end.generation)]):
            for frame in frames:
                with locating_damage(self.file, frame.offset, last_good):
                    found.take(notes.read_note(frame))
        return found

    @functools.cached_property
    def skimmed_provenance(self) -> Provenance:
        """The same from the notes alone, for readers that must not go through every event."""
        found = Provenance([], [])
        try:
            for frame in self.file.frames_of(FrameType.NOTE, self.intact_bytes):
                found.take(notes.read_note(frame))
        except (BadFrameError, ImpossibleEventError):
            return self.provenance  # which says where the first damage is
        return found

    def audit(self) -> State:
        """Fold the whole tape, and check every snapshot against the fold."""
        audit = Audit(self.file)
        for recorded in self.recorded_generations():
            audit.take(recorded)
            self._check_setup(audit.state)
        audit.check_snapshots(self.tail)
        return audit.state

    def generation_number(self, generation: int | None) -> int:
        if not self.generations:
            raise TapeError(f"{self.path} holds no complete generation")
        number = -1 if generation is None else operator.index(generation)
        if not -self.generations <= number < self.generations:
            raise SettingError(
                f"{self.path} has generations 0 to {self.end.generation}, and not {generation}"
            )
        return number % self.generations

    @functools.cached_property
    def _last_state(self) -> State:
        return self.state()

    def _generation_of(self, genome_id: int) -> int:
        def first_id(generation: int) -> int:
            return self.state(generation).population.first_id

        last = self.generation_number(None)
        if not 0 <= genome_id < (stop := self.state().population.stop_id):
            raise SettingError(f"{self.path} has genomes 0 to {stop - 1}, not {genome_id}")
        return (
            last
            if genome_id >= first_id(last)
            else bisect.bisect(range(last), genome_id, key=first_id) - 1
        )

    def _restore(self, generation: int) -> tuple[State, Position]:
        try:
            state, position = restore_before(self.file, self.latest_snapshot, generation)
            is_last = position.generation == self.end.generation
            require(not is_last or position.digest == self.end.digest, "a snapshot is not true")
        except (BadFrameError, ImpossibleEventError, UnknownContentError) as error:
            self._explain_snapshot(error)
        if state.generation >= 0:
            self._check_setup(state)
        return state, position

    def _find_end(self) -> Position:
        offset: int | None = self.file.size
        while offset is not None and (offset := self.file.last_commit_header(offset)) is not None:
            try:
                frame = self.file.frame_at(offset)
            except MisplacedFrameError as error:
                self._explain_end(offset, error)
            except BadFrameError:
                continue  # torn as it was written
            try:
                self.last_commit = frame
                return read_commit(frame)
            except (BadFrameError, ImpossibleEventError) as error:
                self._explain_end(offset, error)
        return Position()

    def _read_start(self) -> notes.Start:
        try:
            frame = self.file.frame_at(len(PREAMBLE))
        except BadFrameError as error:
            if self.generations:
                raise DamagedTapeError(self.file, error.offset, error, -1) from None
            raise UnstartedTapeError(f"{self.path} holds no run: {error}") from None
        with locating_damage(self.file, frame.offset, -1):
            start = notes.read_note(frame)
            if not isinstance(start, notes.Start):
                raise ImpossibleEventError("the first frame is not the start of a run")
        return start

    def _read_tail(self) -> list[Frame]:
        tail, offset = [], self.end.offset
        try:
            while (frame := self.file.frame_at(offset)).type != FrameType.EVENTS:
                tail.append(frame)
                offset = frame.stop
        except BadFrameError:
            pass  # the end of the file, or a torn one
        return tail

    @functools.cached_property
    def tail_notes(self) -> list[notes.Note | None]:
        """What each frame after the last commit says, if it is a note that this release knows."""
        with locating_damage(self.file, self.end.offset, self.end.generation):
            return [notes.read_note(frame) for frame in self.tail]

    def _check_setup(self, state: State) -> None:
        facts = self.start.facts
        if (state.setup.inputs, state.setup.outputs) != (facts.inputs, facts.outputs):
            raise DamagedTapeError(self.file, len(PREAMBLE), "its task does not fit its events", -1)

    def _explain_end(self, offset: int, problem: object) -> NoReturn:
        """The last commit is wrong. A walk from the start finds the first thing that is."""
        position = Position()
        for recorded in read_generations(self.file, position, offset + 1):
            position = recorded.position
        raise DamagedTapeError(self.file, offset, problem, position.generation)

    def _explain_snapshot(self, problem: object) -> NoReturn:
        self.audit()
        raise DamagedTapeError(self.file, self.latest_snapshot, problem, self.end.generation)


def open(path: StrPath) -> Tape:
    """Open a tape for reading. It may still be being written."""
    return Tape(path)


def named_row(batch: Batch, index: int, operators: list[str]) -> dict[str, Any]:
    row = batch.row(index)
    if "operator" in row and 0 <= row["operator"] < len(operators):
        row["operator"] = operators[row["operator"]]
    return row


def read_changes(changes: Any) -> dict[str, Any]:
    """Settings from pairs of a key and JSON."""
    try:
        return {key: json.loads(value) for key, value in changes}
    except (ValueError, RecursionError):
        raise ImpossibleEventError("a changed setting is not JSON") from None
