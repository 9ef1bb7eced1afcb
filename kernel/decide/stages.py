"""The stages of a generation: what each is given, and what it must answer.

A stage is called once a generation, and works on whole columns. It changes nothing itself. It
emits events, and sees their effect in the state at once.
"""

from collections.abc import Collection, Generator, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from ..fold.event import Event
from ..numeric.arrays import Array
from ..numeric.records import Record
from ..state import State
from ..task import EvaluationRequest, Scores
from .rules import Rules

#: A stage that needs scores yields a request for them, and is sent the answer.
Asking: TypeAlias = Generator[EvaluationRequest, Scores, None]


class Turn(Protocol):
    """A stage's part in the generation being made."""

    @property
    def state(self) -> State: ...
    @property
    def rules(self) -> Rules: ...
    @property
    def start(self) -> State:
        """The state before this generation."""

    @property
    def batches(self) -> Sequence[Event]:
        """Its events so far."""

    def emit(self, *batches: Event | None) -> None:
        """Fold these events into `state`, and keep them for the tape. None stands for no events."""


class Group(Record):
    """The members of one species in a ranking."""

    start: int  # where they begin in Ranking.members
    size: int
    scored: int  # how many have a score that is not NaN
    best_place: int  # the place of the best of them in the whole population, counted from 0
    share: float  # their mean claim on the offspring


class Ranking(NamedTuple):
    """A generation as selection sees it. Genomes are known by their rows."""

    members: Array  # the genomes by species, with the best of each first
    groups: Array  # a Group for each living species
    rates: Array  # a row of Parameters for each, too
    standing: Array  # for each genome: its rank from 0 to 1, less its complexity penalty


class Parents(NamedTuple):
    """A row for each child."""

    origin: Array
    parent_id: Array  # the one whose structure it gets
    mate_id: Array  # the parent again, unless it is a crossover


class Review(NamedTuple):
    """A row for each living species."""

    leaders: Array  # the row of its fittest member
    improved: Array  # whether that member beat the species' record


class Restarter(Protocol):
    def __call__(self, turn: Turn, /) -> bool:
        """Whether this generation is one of founders. If so, it ends any species there are."""


class Ranker(Protocol):
    def __call__(self, turn: Turn, /) -> Array:
        """The score that selection sees of each genome. Higher is better, and NaN is worst."""


class Allotter(Protocol):
    def __call__(self, turn: Turn, ranking: Ranking, /) -> Ranking:
        """End some species, and allot the children to the others. Answers with those others."""


class Selector(Protocol):
    def __call__(self, turn: Turn, ranking: Ranking, /) -> Parents:
        """Choose the parents of each child that was allotted."""


class Breeder(Protocol):
    def __call__(self, turn: Turn, parents: Parents, /) -> None:
        """Give birth to the children of these parents."""


class Mutator(Protocol):
    def found(self, turn: Turn, /) -> None:
        """Give birth to a generation of founders, and give them their genes."""

    def __call__(self, turn: Turn, ranking: Ranking, /) -> None:
        """Mutate the newborn children. The ranking is that of their parents."""


class Sampler(Protocol):
    def claim(self, turn: Turn, ranking: Ranking, parents: Parents, /) -> Parents:
        """Take some of the children, which no other operator will then change."""

    def __call__(self, turn: Turn, ranking: Ranking, /) -> None:
        """Draw the weights of those children."""


class Evaluator(Protocol):
    def __call__(self, turn: Turn, /) -> Asking:
        """Get genomes scored. A tuner is one of these too, and follows the first evaluation."""


class Speciator(Protocol):
    def __call__(self, turn: Turn, /) -> Review:
        """Put each genome in a species, and review how the species did."""


class ChampionChooser(Protocol):
    def __call__(self, turn: Turn, review: Review, /) -> Asking:
        """Test a candidate if need be, and crown a new champion if there is one."""


class Archiver(Protocol):
    def __call__(self, turn: Turn, /) -> None:
        """Let genomes into the archive and out of it, and say what selection is to see of them."""


class Steerer(Protocol):
    @property
    def parameters(self) -> Collection[str]:
        """Those that it may set."""

    def __call__(self, turn: Turn, /) -> None:
        """A controller's step, which sets parameters for the generations to come."""


class Stages(NamedTuple):
    """The stages of one run, in their order."""

    restart: Restarter
    ranking: Ranker
    allotment: Allotter
    selection: Selector
    crossover: Breeder
    mutation: Mutator
    sampling: Sampler | None
    evaluation: Sequence[Evaluator]
    speciation: Speciator
    champion: ChampionChooser
    archive: Archiver | None
    control: Steerer | None
