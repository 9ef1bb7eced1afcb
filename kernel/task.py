"""What evolution needs to know of a problem, and how it asks for scores."""

import functools
import json
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeAlias

import attrs
import numpy as np

from .errors import SettingError
from .genes import Genes
from .genes.formulas import Formulas
from .genes.moments import Moments
from .limits import PORTS_MAX
from .networks.network import GenomeSelection, Network, Networks
from .numeric.arrays import Array, filled
from .settings.checks import flag, list_of, name, number, whole
from .state import Setup


def _checked(key: str, check: Any, **options: Any) -> Any:
    return attrs.field(converter=lambda value: check(key, value), **options)


def _labels() -> Any:
    """One for each element, to show in place of its number. They may change when a run resumes."""

    def check(port: "Sensor | Actuator", _: Any, labels: tuple[str, ...]) -> None:
        if labels and len(labels) != port.size:
            raise SettingError(f"{port.name} has a size of {port.size}, and {len(labels)} labels")

    quiet = {"eq": False, "repr": False, "kw_only": True}
    return _checked("labels", list_of(name, 0, PORTS_MAX), default=(), validator=check, **quiet)


@attrs.frozen
class Sensor:
    """A named vector of inputs."""

    name: str = _checked("a sensor's name", name)
    size: int = _checked("the number of inputs", whole(1, PORTS_MAX), default=1)
    labels: tuple[str, ...] = _labels()


@attrs.frozen
class Actuator:
    """A named vector of outputs. Each is `default` in a network that does not use it."""

    name: str = _checked("an actuator's name", name)
    size: int = _checked("the number of outputs", whole(1, PORTS_MAX), default=1)
    default: float = _checked("an actuator's default", number(-1e300, 1e300), default=0.0)
    labels: tuple[str, ...] = _labels()


@attrs.frozen
class Facts:
    """What a task states about itself. Rates and population size are not among them."""

    name: str
    sensors: tuple[Sensor, ...]
    actuators: tuple[Actuator, ...]
    needs_memory: bool = _checked("needs_memory", flag, default=False)
    minimise: bool = _checked("minimise", flag, default=False)
    linear_outputs: bool = _checked("linear_outputs", flag, default=False)  # not within 0 to 1
    tested: bool = False  # one genome a generation takes the task's test
    goal: float | None = None  # the fitness that solves a task which has no criterion of its own
    #: What a network needs in order to be used, as JSON: a table's encoding, or a substrate.
    context: dict[str, Any] = attrs.field(factory=dict, repr=False)
    #: Its scores depend on the seed. Where that is not stated, the run notices.
    noisy: bool = _checked("noisy", flag, default=False, kw_only=True)
    #: It says itself when it is solved, so it needs no goal.
    has_criterion: bool = _checked("has_criterion", flag, default=False, kw_only=True)
    #: Its validation is of a sample, on which one of very many genomes would do well by chance.
    validates_on_sample: bool = _checked("validates_on_sample", flag, default=False, kw_only=True)
    #: The least and the most of each of its measures, if it has any and knows.
    measure_ranges: tuple[tuple[float, float], ...] = attrs.field(
        default=(), kw_only=True, repr=False
    )
    #: It is a `DescendingTask`.
    has_gradient: bool = attrs.field(default=False, kw_only=True, repr=False)
    #: A few networks may be scored again, apart from their generation. A run works this out.
    repeatable: bool = attrs.field(default=False, kw_only=True, repr=False)

    def __attrs_post_init__(self) -> None:
        for ports in (self.sensors, self.actuators):
            names = [port.name for port in ports]
            if not names or len(set(names)) < len(names):
                raise SettingError("a task needs sensors and actuators, each with its own name")
        if self.inputs + self.outputs > PORTS_MAX:
            raise SettingError(f"a task may have at most {PORTS_MAX:,} inputs and outputs")

    @property
    def can_be_solved(self) -> bool:
        return self.has_criterion or self.goal is not None

    @property
    def races_under_noise(self) -> bool:
        """Whether repeats would choose the champion. A test does, unless it is noisy itself."""
        return self.repeatable and (self.noisy or not self.tested)

    def reaches_goal(self, fitness: Any) -> Any:
        """For one fitness, or for an array of them."""
        goal = np.nan if self.goal is None else self.goal
        return fitness <= goal if self.minimise else fitness >= goal

    @property
    def inputs(self) -> int:
        return sum(sensor.size for sensor in self.sensors)

    @property
    def outputs(self) -> int:
        return sum(actuator.size for actuator in self.actuators)

    def node_name(self, node_id: int) -> str:
        return self.port_names[node_id] if node_id < len(self.port_names) else f"node {node_id}"

    @functools.cached_property
    def port_names(self) -> tuple[str, ...]:
        """For each input and then each output: its sensor's or actuator's name, and its label."""
        ports: tuple[Sensor | Actuator, ...] = (*self.sensors, *self.actuators)
        return tuple(
            f"{port.name} {label}" if port.labels or port.size > 1 else port.name
            for port in ports
            for label in port.labels or range(port.size)
        )

    @property
    def output_defaults(self) -> Array:
        return np.array([port.default for port in self.actuators for _ in range(port.size)])


def as_json(value: Any) -> Any:
    """With lists for tuples and mappings for attrs classes, as it comes back from a tape."""
    return json.loads(json.dumps(value, default=attrs.asdict))


class Descent(NamedTuple):
    """A request for better weights, in place of scores."""

    steps: int
    decay: float


class Order(NamedTuple):
    """What a task is to do with some networks."""

    is_test: bool
    seed: int | Array  # or one for each network
    descent: Descent | None


class EvaluationRequest(NamedTuple):
    """Genomes that need scores from outside."""

    generation: int
    attempt: int  # 0, or that of a tuner. A request for repeats or descent has a negative one
    is_test: bool
    seed: int
    genes: Genes
    indices: Array
    first_id: int
    setup: Setup
    output_defaults: Array
    formulas: Formulas = ()
    seeds: Array | None = None  # for repeats: one for each row, in place of `seed`
    watched: int = 0  # the inputs of so many of the last rows are wanted too
    descent: Descent | None = None
    wants_cases: bool = False

    def order(self, rows: Array | slice = slice(None)) -> Order:
        seed = self.seed if self.seeds is None else self.seeds[rows]
        return Order(self.is_test, seed, self.descent)

    @property
    def genome_ids(self) -> Array:
        return self.indices + self.first_id

    def networks(self, rows: Array | slice = slice(None)) -> Networks:
        genomes = GenomeSelection(
            self.genes, self.indices[rows], self.first_id, False, self.formulas
        )
        networks = Networks.build(genomes, self.setup, self.output_defaults)
        networks.wants_cases = self.wants_cases
        if self.watched:
            is_watched = np.arange(len(self.indices))[rows] >= len(self.indices) - self.watched
            positions = is_watched.nonzero()[0].tolist()
            networks.watched = {at: Moments.blank(self.setup.inputs) for at in positions}
        return networks


#: The lists that a score may have.
LISTS = ("cases", "measures", "objectives")


@attrs.define(eq=False)
class Scores:
    """A row for each network."""

    fitness: Array
    solved: Array
    validation: Array  # NaN where there is none
    #: Named numbers for SQL, by row. No decision reads them, and the digest leaves them out.
    metrics: dict[int, dict[str, float]] = attrs.Factory(dict)
    #: By row, the moments of what a watched network was given. Evotape fills them in.
    inputs: dict[int, Moments] = attrs.field(factory=dict, repr=False)
    #: By row, a score for each case of the task. Lexicase selection chooses by them.
    cases: dict[int, Array] = attrs.field(factory=dict, repr=False, kw_only=True)
    #: By row, what a network did, such as where it ended. Novelty and MAP-Elites go by them.
    measures: dict[int, Array] = attrs.field(factory=dict, repr=False, kw_only=True)
    #: By row, several scores for a Pareto front.
    objectives: dict[int, Array] = attrs.field(factory=dict, repr=False, kw_only=True)
    #: By row, what a descent gave: each bias, and then each enabled weight.
    values: dict[int, Array] = attrs.field(factory=dict, repr=False)

    @classmethod
    def blank(cls, count: int) -> "Scores":
        fitness = filled(count, np.nan, np.float64)
        return cls(fitness, np.zeros(count, np.bool_), fitness.copy())

    def put(self, rows: Array, scores: "Scores") -> None:
        self.fitness[rows], self.solved[rows] = scores.fitness, scores.solved
        self.validation[rows] = scores.validation
        for column in ("metrics", "inputs", *LISTS, "values"):
            if by_row := getattr(scores, column):
                getattr(self, column).update((int(rows[at]), own) for at, own in by_row.items())


Judge: TypeAlias = Callable[[EvaluationRequest], Scores]


class Task(Protocol):
    """A problem. It gets each round whole, unless it has `splittable = True`."""

    @property
    def facts(self) -> Facts: ...

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        """Score the networks. A whole generation shares `seed`, for its episodes."""


class DescendingTask(Task, Protocol):
    """A task whose facts say that it `has_gradient`."""

    def descend(self, network: Network, descent: Descent) -> Array | None:
        """The network's biases and enabled weights after descent, if it can be differentiated."""


class TestedTask(Task, Protocol):
    """A task whose facts say that it is `tested`."""

    def test(self, networks: Networks, seed: int) -> Scores:
        """Judge a candidate for champion more thoroughly than evaluation can afford to."""
