"""What folding a history gives. Nothing here changes once it is made."""

import functools
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import Annotated, Any, NamedTuple, TypeVar

import attrs
import numpy as np

from .codes import Merit, Parameter, Recurrence
from .errors import SettingError
from .genes import NO_GENES, Genes, Genome
from .genes.formulas import Formulas
from .genes.innovations import Registry
from .numeric.arrays import Array, frozen
from .numeric.jit import inlined
from .numeric.records import Int32, Record

Part = TypeVar("Part")


class LivingSpecies(Record):
    id: Int32
    parent_id: Int32
    founded: Int32
    improved: Int32  # the generation in which it last beat its record
    record: float
    representative_id: int
    offspring: Int32
    elites: Int32
    parameters: Annotated[Array, (np.float64, len(Parameter))]  # NaN where it has no value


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
    ids: Array = _none(np.int64)
    genes: Genes = attrs.field(default=NO_GENES, repr=False)
    origin: Array = _none(np.uint8)
    parent_id: Array = _none(np.int64)
    mate_id: Array = _none(np.int64)
    species_id: Array = _none(np.int32)  # its parent's, until the generation is speciated
    fitness: Array = _none(np.float64)
    solved: Array = _none(np.bool_)
    validation: Array = _none(np.float64)
    formulas: Formulas = ()  # of the activations that the run has defined so far

    def __len__(self) -> int:
        return len(self.origin)

    def __iter__(self) -> Iterator[Genome]:
        return map(self.genome, self.ids.tolist())

    @property
    def stop_id(self) -> int:
        return self.first_id + len(self.origin)

    def rows_of(self, genome_ids: Array) -> Array:
        return genome_ids - self.first_id

    def genome(self, genome_id: int) -> Genome:
        if not self.first_id <= genome_id < self.stop_id:
            raise SettingError(
                f"genome {genome_id} is not in this generation, "
                f"which has {self.first_id} to {self.stop_id - 1}"
            )
        return Genome.of(genome_id, self.genes, genome_id - self.first_id, self.formulas)


class Trials(NamedTuple):
    """The latest attempt of a tuner. A trial replaces its genome if its evaluation is kept."""

    attempt: int
    genome_ids: Array
    genes: Genes  # of the whole population, with the trials in place of these genomes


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


@functools.cache
def _default_part(kind: type) -> Any:
    return kind()


@inlined
def species_row(species: Array, species_id: int) -> int:
    """The position of a living species."""
    low, count = 0, len(species)
    while count > 1:  # with no branch on the ids, which come in no order
        half = count >> 1
        low += half * (species[low + half].id <= species_id)
        count -= half
    return low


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
    trials: Trials | None = None  # until the commit
    species: Array = frozen(LivingSpecies.empty(0))  # the living ones, by id
    species_founded: int = 0
    threshold: float = float("nan")  # until it is first steered, the setting holds
    parameters: Array = frozen(np.full(len(Parameter), np.nan))
    progress: Progress = Progress()
    champion: Champion | None = None
    #: What only one stage needs, under the class that this stage declares for it.
    parts: Mapping[type, Any] = attrs.field(factory=dict)

    def part(self, kind: type[Part]) -> Part:
        """A stage's own state. Until an event has changed it, it is the class's default."""
        return self.parts.get(kind) or _default_part(kind)  # type: ignore[no-any-return, arg-type]

    @property
    def fittest_row(self) -> int:
        """In the population. It has the fitness NaN only if all have."""
        goodness = self.setup.sign * self.population.fitness
        return int((goodness == np.fmax.reduce(goodness)).argmax())

    def __repr__(self) -> str:
        return (
            f"<State of generation {self.generation}: {len(self.population)} genomes "
            f"in {len(self.species)} species>"
        )
