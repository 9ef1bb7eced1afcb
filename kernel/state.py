"""What folding a history gives. Nothing here changes once it is made."""

import functools
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import attrs
import numpy as np

from .arrays import Array, frozen, record_type
from .codes import Merit, Parameter, Recurrence, Role
from .errors import SettingError
from .events import ControllerInstalled, ControllerStepped
from .genes import Genes, Genome
from .jit import inlined
from .registry import Registry

SPECIES = record_type(
    id=np.int32,
    parent_id=np.int32,
    founded=np.int32,
    improved=np.int32,  # the generation in which it last beat its record
    record=np.float64,
    representative_id=np.int64,
    offspring=np.int32,
    elites=np.int32,
    parameters=(np.float64, len(Parameter)),  # NaN where it has no value of its own
)


class Phase(IntEnum):
    """How far a generation has come. It decides which events may follow."""

    BLANK = 0
    COMMITTED = 1
    OPENED = 2
    BORN = 3
    EVALUATED = 4
    TUNED = 5
    SPECIATED = 6
    REVIEWED = 7


class Setup(NamedTuple):
    """What cannot change during a run."""

    inputs: int = 0
    outputs: int = 0
    minimise: bool = False
    recurrence: Recurrence = Recurrence.NONE

    @property
    def sign(self) -> float:
        """Fitness times this is higher when better."""
        return -1.0 if self.minimise else 1.0

    def beats(self, score: float, rival: float) -> bool:
        """Whether `score` is strictly better. NaN loses to everything."""
        return score == score and not self.sign * score <= self.sign * rival


def _none(dtype: type) -> Array:
    return frozen(np.empty(0, dtype))


@attrs.frozen(eq=False, slots=False)
class Population:
    """The genomes of one generation. Their ids run on from `first_id`, a row each."""

    first_id: int = 0
    genes: Genes = attrs.field(default=Genes.with_room(0, 0, 0).sealed(), repr=False)
    origin: Array = _none(np.uint8)
    parent_id: Array = _none(np.int64)
    mate_id: Array = _none(np.int64)
    fitness: Array = _none(np.float64)
    solved: Array = _none(np.bool_)
    validation: Array = _none(np.float64)
    species_id: Array = _none(np.int32)

    def __len__(self) -> int:
        return len(self.origin)

    def __iter__(self) -> Iterator[Genome]:
        return map(self.genome, self.ids.tolist())

    @property
    def stop_id(self) -> int:
        return self.first_id + len(self.origin)

    @functools.cached_property
    def ids(self) -> Array:
        return frozen(np.arange(self.first_id, self.stop_id))

    def genome(self, genome_id: int) -> Genome:
        if not self.first_id <= genome_id < self.stop_id:
            raise SettingError(
                f"genome {genome_id} is not in this generation, "
                f"which has {self.first_id} to {self.stop_id - 1}"
            )
        return Genome.of(genome_id, self.genes, genome_id - self.first_id)


class Tuning(NamedTuple):
    """Where hill climbing stands. It lasts until the commit."""

    attempt: int
    failures: Array  # since each genome's last kept attempt
    earlier: Genes  # each genome before its last kept attempt
    trial: Genes
    trial_ids: Array


class Progress(NamedTuple):
    evaluations: int = 0
    nan_evaluations: int = 0
    best_fitness: float = float("nan")
    improved: int = 0  # the generation of best_fitness
    solver_id: int | None = None
    evaluations_to_solve: int | None = None


class Champion(NamedTuple):
    genome_id: int
    generation: int
    fitness: float
    merit: Merit
    score: float
    genes: Genes

    @property
    def size(self) -> tuple[int, int]:
        """Its neurons, and its enabled connections."""
        return len(self.genes.nodes), int(self.genes.connections["enabled"].sum())


@inlined
def species_row(species: Array, species_id: int) -> int:
    """The position of a living species."""
    low, count = 0, len(species)
    while count > 1:  # with no branch on the ids, which come in no order
        half = count >> 1
        low += half * (species[low + half].id <= species_id)
        count -= half
    return low


NO_CONTROLLER = ControllerInstalled(np.array(["none"], object), np.zeros(1), np.empty(0))
NO_STEP = ControllerStepped(*np.empty((5, 0)))


@attrs.frozen(eq=False, repr=False, slots=False)
class State:
    """A run after some prefix of its events."""

    phase: Phase = Phase.BLANK
    events: int = 0  # how many were folded, and so the next one's seq
    generation: int = -1  # that of `population`
    setup: Setup = Setup()
    seed: int = 0
    changes: tuple[tuple[str, str], ...] = ()  # settings changed since the start, as JSON
    operators: tuple[str, ...] = ()
    registry: Registry = attrs.field(factory=lambda: Registry(0))
    population: Population = Population()
    parents: Population = Population()  # the generation before, until the commit
    tuning: Tuning | None = None
    species: Array = frozen(np.empty(0, SPECIES))  # the living ones, by id
    species_founded: int = 0
    threshold: float = float("nan")  # until it is first steered, the setting holds
    parameters: Array = frozen(np.full(len(Parameter), np.nan))
    controller: ControllerInstalled = NO_CONTROLLER
    channels: tuple[tuple[Role, str], ...] = ()
    last_step: ControllerStepped = NO_STEP  # all that the controller remembers
    progress: Progress = Progress()
    champion: Champion | None = None

    def __repr__(self) -> str:
        return (
            f"<State of generation {self.generation}: {len(self.population)} genomes "
            f"in {len(self.species)} species>"
        )
