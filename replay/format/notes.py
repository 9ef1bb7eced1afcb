"""What a tape holds besides events. Notes have checksums, but are outside the digest."""

import functools
import hashlib
import json
import platform
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, TypeAlias

import attrs
import cattrs
import msgpack
import numpy as np

from ...kernel.batch import TEXT, Batch, batch_class, column
from ...kernel.errors import ImpossibleEventError
from ...kernel.fold.judging import Judging
from ...kernel.genes.moments import Moments
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.source_hash import sources_hash
from ...kernel.state import State
from ...kernel.task import LISTS, EvaluationRequest, Facts, Scores
from .codec import Packer, unpack_batch
from .frames import Frame, FrameType, unpack

#: Among a task's options on tapes of format 1: a hash of the values that a function was bound to.
BOUND_VALUES = "bound_values"
_converter = cattrs.Converter(detailed_validation=False)


@attrs.frozen
class Stops:
    """When a run ends. They are checked after a commit, and no decision reads them."""

    generations: int | None = None
    evaluations: int | None = None
    keep_going: bool = False
    patience: int | None = None  # generations without a new champion

    def reason(self, state: State) -> str | None:
        """Why the run is over, if it is."""
        if state.progress.solver_id is not None and not self.keep_going:
            return "solved"
        if self.generations is not None and state.generation + 1 >= self.generations:
            return "generations"
        if self.evaluations is not None and state.progress.evaluations >= self.evaluations:
            return "evaluations"
        if self.patience is not None and state.champion:
            crowned = max(state.champion.generation, state.part(Judging).since)
            return "patience" if state.generation - crowned >= self.patience else None
        return None


@attrs.frozen
class Source:
    """Code or data that a run used. A tape only names it; nothing imports it from there."""

    name: str
    sha256: str | None


@attrs.frozen
class Start:
    """Written each time a process takes up the run."""

    generation: int  # the first that it makes
    seed: int
    settings: dict[str, Any]  # fully resolved, and flat
    stops: Stops
    facts: Facts
    task: Source
    task_options: dict[str, Any]
    time_limit: float | None
    plugins: tuple[Source, ...]
    founder: str | None  # the JSON of the network that generation 0 copies
    given_rates: tuple[str, ...] = ()  # those that the user has set, which a controller must keep
    #: The rows of a `Vetoed` event, for the first generation that this process makes.
    vetoes: tuple[tuple[int, int, int, int], ...] = ()
    time: str = attrs.field(factory=lambda: now())
    versions: dict[str, str] = attrs.field(factory=lambda: current_versions())
    platform: str = attrs.field(factory=lambda: f"{platform.system()} {platform.machine()}")


@attrs.frozen
class Fork:
    origin: str
    generation: int  # the last that is shared
    digest: str  # at that generation


@attrs.frozen
class Stop:
    reason: str
    report: dict[str, Any]  # what the task has to say of the champion
    time: str = attrs.field(factory=lambda: now())


@batch_class
class SavedScores(Batch):
    """Scores of a generation that is not yet committed, kept in case it never is."""

    kind = "scores"
    key: Array = column("int64")
    fitness: Array = column("float64")
    solved: Array = column("bool")
    validation: Array = column("float64")
    length: Array = column("int32")
    metrics: Array = column("uint8", listed=True)  # a msgpack map, with the row's lists too

    @classmethod
    def of(cls, request: EvaluationRequest, rows: Array, scores: Scores) -> "SavedScores":
        rows_with_more = sorted(
            {at for key in ("metrics", "inputs", *LISTS) for at in getattr(scores, key)}
        )
        packed = {at: msgpack.packb(_named_values(scores, at)) for at in rows_with_more}
        return cls(
            np.array(score_keys(request, rows)),
            scores.fitness,
            scores.solved.copy(),
            scores.validation,
            np.array([len(packed.get(at, b"")) for at in range(len(rows))]),
            np.frombuffer(b"".join(packed.values()), np.uint8),
        )

    def by_key(self) -> Iterator[tuple[int, Scores]]:
        ends = self.length.cumsum().tolist()
        for at, key in enumerate(self.key.tolist()):
            own, packed = slice(at, at + 1), self.metrics[ends[at] - self.length[at] : ends[at]]
            scores = Scores(self.fitness[own], self.solved[own], self.validation[own])
            if len(packed):
                _take_named_values(msgpack.unpackb(packed), scores)
            yield key, scores


def _named_values(scores: Scores, at: int) -> dict[str | bytes, Any]:
    """A row's metrics, and under keys of bytes, which no metric has, its lists of doubles."""
    named: dict[str | bytes, Any] = {
        name: float(v) for name, v in scores.metrics.get(at, {}).items()
    }
    for key in ("inputs", *LISTS):
        if at in (lists := getattr(scores, key)):
            named[key.encode()] = np.asarray(lists[at], "<f8").tobytes()
    return named


def _take_named_values(named: dict[str | bytes, Any], scores: Scores) -> None:
    if b"inputs" in named:
        scores.inputs[0] = Moments(*np.frombuffer(named.pop(b"inputs"), "<f8").reshape(3, -1))
    for key in LISTS:
        if key.encode() in named:
            getattr(scores, key)[0] = np.frombuffer(named.pop(key.encode()), "<f8")
    if named:
        scores.metrics[0] = _converter.structure(named, dict[str, float])


@batch_class
class Metrics(Batch):
    """What evaluations measured besides fitness. It is stored with its generation's events."""

    kind = "metrics"
    name: Array = column(TEXT)
    length: Array = column("int32")
    genome_id: Array = column("int64", listed=True)
    attempt: Array = column("int32", listed=True)
    value: Array = column("float64", listed=True)


def score_keys(request: EvaluationRequest, rows: Array) -> list[int]:
    """A hash, for each of these rows, of all that its score may depend on."""
    nodes, node_offsets, connections, offsets = request.genes
    keys = []
    seeds = np.broadcast_to(request.order(rows).seed, len(rows)).tolist()
    for index, seed in zip(request.indices[rows].tolist(), seeds, strict=True):
        occasion = (request.first_id + index, request.attempt, request.is_test, seed)
        hasher = hashlib.sha256(repr(occasion).encode())
        hasher.update(nodes[node_offsets[index] : node_offsets[index + 1]].tobytes())
        hasher.update(connections[offsets[index] : offsets[index + 1]].tobytes())
        keys.append(int.from_bytes(hasher.digest()[:8], "little", signed=True))
    return keys


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def current_versions() -> dict[str, str]:
    return {"python": platform.python_version(), **_package_versions()}


@functools.cache
def _package_versions() -> dict[str, str]:
    versions = {name: version(name) for name in ("evotape", "numba", "numpy")}
    return versions | {"kernel": sources_hash()[:16]}  # tells edited copies of a release apart


Note: TypeAlias = Start | Fork | Stop | SavedScores
_PLAIN_NOTES: dict[str, type[Start | Fork | Stop]] = {"start": Start, "fork": Fork, "stop": Stop}


def note_content(note: Note, packer: Packer) -> dict[str, Any]:
    if isinstance(note, SavedScores):
        return {"note": note.kind, "batch": packer.pack([note])}
    return {"note": type(note).__name__.lower(), **attrs.asdict(note)}


def read_note(frame: Frame) -> Note | None:
    """None for a frame that is no note, or a note that a later release added."""
    content = unpack(frame) if frame.type == FrameType.NOTE else {}
    name = content.get("note")
    try:
        if name == SavedScores.kind:
            saved = unpack_batch(content["batch"], SavedScores)
            list(saved.by_key() if len(saved.metrics) else ())  # so that bad ones are found here
            return saved
        if name in _PLAIN_NOTES:
            json.dumps(content)  # they are shown as JSON, so nothing else may be among them
        return _converter.structure(content, _PLAIN_NOTES[name]) if name in _PLAIN_NOTES else None
    except Exception as error:  # cattrs passes on whatever a wrong type makes Python raise
        raise ImpossibleEventError(f"a note is malformed ({error!r:.200})") from None
