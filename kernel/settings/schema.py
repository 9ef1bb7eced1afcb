"""Every choice that steers evolution. The defaults are one set for all tasks."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, cast

import attrs

from .. import limits
from ..codes import PARAMETER_MAX, SEARCHES, Aggregation, Parameter, Recurrence
from ..errors import SettingError, unknown
from .checks import flag, list_of, name, number, one_of, probability, setting, table_of, whole
from .genewise import Genewise, GenewiseBias, GenewiseResponse, GenewiseTimeConstant, GenewiseWeight

CHOICES_MAX = 32  # in a list of activations or aggregations

_size = number(0, 1e6)
_count = whole(0, 1_000_000)
_any_number = number(-limits.WEIGHT_MAX, limits.WEIGHT_MAX)


def _rate(parameter: Parameter, default: float, about: str) -> Any:
    return setting(default, number(0, PARAMETER_MAX[parameter]), about)


@attrs.frozen(kw_only=True)
class StageSettings:
    """The stages that a plugin can replace. Loading one sets its name here."""

    prefix: ClassVar[str] = "stages."
    ranking: str = setting("fitness", name, "What selection sees of each genome.")
    selection: str = setting("truncation", name, "How parents are chosen.")
    crossover: str = setting("aligned", name, "How a child of two parents gets its genes.")
    speciation: str = setting("distance", name, "How genomes are sorted into species.")


@attrs.frozen(kw_only=True)
class StartSettings:
    """The genomes of generation 0."""

    prefix: ClassVar[str] = "start."
    hidden: tuple[int, ...] = setting((), list_of(whole(1, 10_000)), "Sizes of hidden layers.")
    random_hidden: int = setting(
        0, whole(0, 10_000), "Each genome also gets from 1 to this many randomly wired neurons."
    )
    connected: float = setting(1.0, probability, "Chance of each link between adjacent layers.")
    fan_in: int = setting(0, _count, "With more inputs, a neuron hears about so many. 0 is all.")
    bias: bool = setting(False, flag, "Whether neurons start with a bias.")
    population: int = setting(
        16,
        whole(1, limits.POPULATION_MAX),
        "Its size, if a learned controller sets that of later ones.",
    )
    output_gain: float = setting(
        0.2,
        number(0.001, 1000),
        "Its output_gain, if a learned controller sets that of later ones.",
    )
    sensors: tuple[str, ...] = setting((), list_of(name), "Sensors in use. Empty means all.")
    actuators: tuple[str, ...] = setting((), list_of(name), "Actuators in use. Empty means all.")


@attrs.frozen(kw_only=True)
class WeightSettings:
    """How weights and biases change."""

    prefix: ClassVar[str] = "weights."
    share: float = setting(0.22, probability, "Chance that mutate_weights touches each weight.")
    replace_rate: float = setting(0.27, probability, "Chance that a touched weight is redrawn.")
    spread: float = setting(
        4.7, number(0, 30), "Each child's step is mutation_strength halved 0 to this many times."
    )
    fresh_range: float = setting(1.5, _size, "New weights are uniform within this of 0.")
    replace_range: float = setting(2.5, _size, "Redrawn ones are uniform within this of 0.")
    limit: float = setting(8.0, _size, "Weights are clipped to within this of 0.")
    bias_scale: float = setting(1.0, _size, "Biases are drawn and stepped at this scale.")
    blend_rate: float = setting(0.8, probability, "Chance that a crossover averages weights.")
    difference_rate: float = setting(
        0.85, probability, "Chance that a weight mutation is shift_weights, not mutate_weights."
    )
    difference_scale: float = setting(
        0.245, _size, "shift_weights moves up to this many gaps for each unit of mutation_strength."
    )
    scale_inputs: bool = setting(
        True, flag, "Watch the inputs, and change weights as if each had mean 0 and deviation 1."
    )
    shifts_as_edits: bool = setting(
        False, flag, "Record shift_weights weight by weight, as format 1 did. It only costs space."
    )


@attrs.frozen(kw_only=True)
class TopologySettings:
    """How structural mutations are drawn."""

    prefix: ClassVar[str] = "topology."
    change_neuron_rate: float = setting(
        0.1, probability, "Relative chance of the operators that change a neuron."
    )
    several: bool = setting(False, flag, "Draw from 1 to the square root of the neuron count.")
    redraw: bool = setting(True, flag, "Draw again when an operator cannot apply.")
    exclusive: bool = setting(False, flag, "A child whose structure changed keeps its weights.")
    neuron_bias: bool = setting(True, flag, "Whether a new neuron has a bias, of 0.")
    graft_fan_in: int = setting(16, whole(1, 1_000_000), "The most inputs of a grafted neuron.")
    ltc_share: float = setting(0.0, probability, "Chance that a new hidden neuron is an LTC one.")


@attrs.frozen(kw_only=True)
class BreedingSettings:
    """Who has children, and how."""

    prefix: ClassVar[str] = "breeding."
    crossover_rate: float = setting(0.5, probability, "Chance that a child has two parents.")
    interspecies_rate: float = setting(
        0.04, probability, "Chance that the mate is from any species."
    )
    disabled_rate: float = setting(
        0.36, probability, "Chance that a gene disabled in either parent stays so."
    )
    elites: int = setting(1, _count, "How many of a species' best are copied unchanged.")
    elite_min_size: int = setting(6, _count, "Smaller species get no elites, but for the best.")
    min_offspring: int = setting(0, _count, "Each species has this many children, if they fit.")
    tournament: int = setting(1, whole(1, 100), "A parent is the best of this many draws.")
    sharing: str = setting(
        "rank",
        one_of(("rank", "fitness")),
        "Offspring go to species by their members' mean rank, or mean fitness.",
    )
    rank_power: int = setting(7, whole(1, 64), "Ranks, from 0 to 1, are raised to this first.")


@attrs.frozen(kw_only=True)
class SpeciesSettings:
    """Compatibility distance, and the life of a species."""

    prefix: ClassVar[str] = "species."
    excess: float = setting(1.0, _size, "Distance per excess gene (c1).")
    disjoint: float = setting(1.0, _size, "Distance per disjoint gene (c2).")
    weight: float = setting(1.6, _size, "Distance per unit of mean weight difference (c3).")
    normalise_from: int = setting(
        20, _count, "From this many genes, the two counts are divided by the larger genome's."
    )
    per_gene: bool = setting(
        False, flag, "Use neat-python's distance: the mean over nodes plus that over connections."
    )
    per_gene_enabled: float = setting(1.0, _size, "There, the gap between enabled and disabled.")
    per_gene_nodes: bool = setting(True, flag, "There, whether neurons count.")
    threshold: float = setting(4.8, _size, "The compatibility threshold at the start.")
    target: int = setting(6, _count, "The species count to steer toward. 0 fixes the threshold.")
    threshold_step: float = setting(0.1, number(0, 10), "The threshold's relative step.")
    limit: int = setting(
        50, whole(1, limits.SPECIES_MAX // 2), "With this many, a misfit joins the nearest."
    )
    room: int = setting(
        5, _count, "There is at most one species for so many genomes. 0 leaves it to the limit."
    )
    patience: int = setting(30, _count, "Generations a species may go unimproved. 0 is forever.")
    refocus_after: int = setting(
        0, _count, "After this many without a new best, only two species go on. 0 is never."
    )
    protected: int = setting(1, whole(1, 1_000_000), "How many of the best never stagnate.")


_OPERATOR_WEIGHTS = {
    "add_neuron": 1.0,
    "outsplice": 0.0,
    "graft_neuron": 0.0,
    "add_actuator": 0.2,
    "add_inlink": 1.0,
    "graft_link": 0.0,
    "add_outlink": 0.1,
    "add_sensorlink": 0.0,
    "add_actuatorlink": 0.0,
    "add_bias": 2.0,
    "add_sensor": 0.2,
    "enable_connection": 0.15,
    "remove_connection": 1.0,
    "remove_neuron": 0.3,
    "prune": 0.3,
    "disable_connection": 0.1,
    "change_activation": 1.0,
    "change_aggregation": 0.0,
    "toggle_ltc": 0.0,
    "change_time_constant": 0.0,
}


@attrs.frozen(kw_only=True)
class Constraints:
    """What a genome may be."""

    prefix: ClassVar[str] = "constraints."
    operators: Mapping[str, float] = setting(
        _OPERATOR_WEIGHTS, table_of(_size), "Each structural operator's weight. 0 forbids it."
    )
    fixed_topology: bool = setting(False, flag, "Forbid all of them, so only weights evolve.")
    hidden_activations: tuple[str, ...] = setting(
        ("tanh", "tanh", "tanh", "tanh", "sin", "sin", "sin", "sin", "relu"),
        list_of(name, 1, CHOICES_MAX),
        "A hidden neuron draws one of these.",
    )
    output_activations: tuple[str, ...] = setting(
        (),
        list_of(name, 0, CHOICES_MAX),
        "An output draws one. Empty means steep_sigmoid, or identity for linear outputs.",
    )
    aggregations: tuple[str, ...] = setting(
        ("sum",), list_of(one_of(Aggregation.labels()), 1, CHOICES_MAX), "A neuron draws one."
    )
    recurrence: str = setting(
        "auto",
        one_of(("auto", *Recurrence.labels())),
        "Whether loops may form, and how they step. auto is ordered if the task needs memory.",
    )
    max_hidden: int = setting(10_000, _count, "The most hidden neurons in a genome.")
    max_connections: int = setting(1_000_000, _count, "The most connection genes in a genome.")


@attrs.frozen(kw_only=True)
class Exoself:
    """The life cycle in which each genome is tuned by hill climbing."""

    prefix: ClassVar[str] = "exoself."
    enabled: bool = setting(False, flag, "Whether genomes are tuned.")
    patience: int = setting(
        10, _count, "Failures in a row that end it, plus the square root of the young weights."
    )
    max_attempts: int = setting(1000, whole(1, limits.ATTEMPTS_MAX), "The most for one genome.")
    range: float = setting(1.0, _size, "Steps are uniform within this times pi / 2.")
    annealing: float = setting(0.5, probability, "Steps shrink by this per generation of age.")
    momentum: float = setting(0.5, probability, "How much of the last kept step is added.")


@attrs.frozen(kw_only=True)
class StrategySettings:
    """The evolution strategy of each species, which breeds `strategy_share` of its children."""

    prefix: ClassVar[str] = "strategy."
    rank_power: int = setting(2, whole(1, 64), "A sample counts by its rank, from 0 to 1, to this.")
    scale_rate: float = setting(0.2, number(0, 10), "How fast all steps grow and shrink together.")
    gene_rate: float = setting(2.0, number(0, 10), "How fast each gene's own step adapts.")


@attrs.frozen(kw_only=True)
class ArchiveSettings:
    """The archive of a search for novelty, for a Pareto front, or by MAP-Elites."""

    prefix: ClassVar[str] = "archive."
    parent_share: float = setting(
        0.5, probability, "The share of children whose parent is from it."
    )
    limit: int = setting(
        100_000, whole(1, limits.ARCHIVE_MAX), "The most novelties, or points of a front."
    )
    neighbours: int = setting(
        15, whole(1, 1000), "Novelty is the mean distance to so many nearest."
    )
    novelty_share: float = setting(
        0.05, probability, "This share of each generation, its most novel, enter."
    )
    local_competition: bool = setting(
        False, flag, "Besides novelty, beating those neighbours counts."
    )
    size_objective: bool = setting(
        False, flag, "A network's size is one more objective. On a table it always is."
    )
    low: tuple[float, ...] = setting(
        (), list_of(_any_number), "The least of each measure, for a map."
    )
    high: tuple[float, ...] = setting(
        (), list_of(_any_number), "The most of each. Both default to the task's."
    )
    grid: tuple[int, ...] = setting(
        (),
        list_of(whole(1, limits.ARCHIVE_MAX)),
        "A map's cells along each measure. Empty leaves it to `cells`.",
    )
    cells: int = setting(
        2500,
        whole(1, limits.ARCHIVE_MAX),
        "About so many: a grid for up to three measures, or Voronoi cells.",
    )
    offset: float = setting(
        0.0, _any_number, "What is taken off each elite's fitness in the qd_score."
    )


@attrs.frozen(kw_only=True)
class ChampionSettings:
    """How the genome that a user takes away is chosen."""

    prefix: ClassVar[str] = "champion."
    held_out: bool = setting(
        True, flag, "Choose by validation, and under noise by repeats. If not, one score decides."
    )
    repeat_share: float = setting(
        0.1, number(0, 100), "Under noise, repeats for each evaluation, to choose the champion."
    )


@attrs.frozen(kw_only=True, init=False, slots=False)
class Settings:
    """All settings. A key such as `species.target` names a field of a section."""

    prefix: ClassVar[str] = ""
    population: int = setting(100, whole(1, limits.POPULATION_MAX), "Genomes in a generation.")
    mutation_rate: float = _rate(
        Parameter.MUTATION_RATE, 0.98, "Chance that a child's weights mutate."
    )
    mutation_strength: float = _rate(
        Parameter.MUTATION_STRENGTH, 3.6, "The reach of a weight's step, by either operator."
    )
    selection_ratio: float = _rate(
        Parameter.SELECTION_RATIO, 0.25, "The share of a species that may breed."
    )
    topology_mutation_rate: float = _rate(
        Parameter.TOPOLOGY_MUTATION_RATE, 0.97, "Chance that a child draws a structural operator."
    )
    add_neuron_rate: float = _rate(
        Parameter.ADD_NEURON_RATE, 0.075, "Relative chance of the operators that add neurons."
    )
    add_connection_rate: float = _rate(
        Parameter.ADD_CONNECTION_RATE, 0.84, "Relative chance of those that add connections."
    )
    remove_connection_rate: float = _rate(
        Parameter.REMOVE_CONNECTION_RATE, 0.03, "Relative chance of those that remove structure."
    )
    complexity_penalty: float = _rate(
        Parameter.COMPLEXITY_PENALTY, 0.002, "Rank, from 0 to 1, lost per gene within a species."
    )
    output_gain: float = setting(
        1.0, number(0.001, 1000), "A factor on all steps and limits of a bounded output's weights."
    )
    graft_rate: float = _rate(
        Parameter.GRAFT_RATE, 0.0, "Chance that a child gets a grafted neuron besides."
    )
    lexicase_share: float = _rate(
        Parameter.LEXICASE_SHARE, 0.0, "The share of parents chosen by the task's cases, if any."
    )
    strategy_share: float = _rate(
        Parameter.STRATEGY_SHARE, 0.0, "The share of a species' children that its strategy samples."
    )
    strategy_step: float = _rate(
        Parameter.STRATEGY_STEP, 0.5, "A new gene's step, times the root of its neuron's fan-in."
    )
    step_floor: float = _rate(Parameter.STEP_FLOOR, 0.05, "The least step, in the same units.")
    centre_rate: float = _rate(
        Parameter.CENTRE_RATE, 0.6, "How far a strategy's centre follows its best samples."
    )
    adaptation_rate: float = _rate(
        Parameter.ADAPTATION_RATE, 1.0, "A factor on how fast a strategy's steps adapt."
    )
    growth_rate: float = _rate(
        Parameter.GROWTH_RATE, 0.05, "As topology_mutation_rate, but once for a strategy's centre."
    )
    repeats: int = setting(
        1, whole(1, 1000), "Under noise, a genome's fitness is its mean on so many seeds."
    )
    restart_rate: float = _rate(
        Parameter.RESTART_RATE, 0.0, "Chance that a generation starts afresh, with new founders."
    )
    descent_steps: int = setting(
        0, whole(0, 100_000), "On a table, steps of gradient descent that each new child takes."
    )
    search: str = setting(
        "fitness", one_of(SEARCHES), "What selection goes by. Each brings settings that suit it."
    )
    controller: str = setting(
        "auto",
        name,
        "What chooses the parameters as the run goes: liquid, conglomerate, a file or none. "
        "auto is liquid, but none with your own stages, tuning, or only some sensors at the start.",
    )
    pinned: tuple[str, ...] = setting(
        (), list_of(one_of(Parameter.labels())), "Parameters that no controller may override."
    )
    controller_sees_search: bool = setting(
        True, flag, "Show your own controller the inputs on the task and the search too."
    )
    descent_decay: float = setting(
        3.0, _size, "What descent adds to the rows' summed loss, for half of each squared weight."
    )
    stages: StageSettings = StageSettings()
    start: StartSettings = StartSettings()
    weights: WeightSettings = WeightSettings()
    topology: TopologySettings = TopologySettings()
    breeding: BreedingSettings = BreedingSettings()
    species: SpeciesSettings = SpeciesSettings()
    strategy: StrategySettings = StrategySettings()
    archive: ArchiveSettings = ArchiveSettings()
    champion: ChampionSettings = ChampionSettings()
    constraints: Constraints = Constraints()
    exoself: Exoself = Exoself()
    genewise: Genewise = Genewise()
    genewise_weight: GenewiseWeight = GenewiseWeight()
    genewise_bias: GenewiseBias = GenewiseBias()
    genewise_response: GenewiseResponse = GenewiseResponse()
    genewise_time_constant: GenewiseTimeConstant = GenewiseTimeConstant()

    def __init__(self, **values: Any) -> None:
        """A section, such as `species`, may be given as a mapping of some of its values."""
        for key, value in values.items():
            if key in _SECTIONS and not isinstance(value, _SECTIONS[key]):
                values[key] = _section(key, value)
        _check_keys(Settings, values, "")
        self.__attrs_init__(**values)
        vars(self)["_named"] = frozenset(values)

    @property
    def named(self) -> frozenset[str]:
        """The keys that were given to the constructor or to `changed`."""
        return vars(self)["_named"]  # type: ignore[no-any-return]

    def as_if_default(self) -> "Settings":
        """The same values, with none of them `named`."""
        same = copy.copy(self)
        vars(same)["_named"] = frozenset()
        return same

    def flat(self) -> dict[str, Any]:
        """Every value under its dotted key, in the types that JSON has."""
        tables = attrs.asdict(self, recurse=False)
        tables |= {key: attrs.asdict(tables[key], recurse=False) for key in _SECTIONS}
        return {key: list(each) if type(each) is tuple else each for key, each in flatten(tables)}

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """These settings with some values replaced. Keys may be dotted, nested, or both."""
        if not changes:
            return self
        nested = attrs.asdict(self, recurse=False)
        for key, value in flatten(changes):
            *sections, leaf = key.split(".")
            table = nested
            for section in sections:
                if attrs.has(type(inner := table.get(section))):
                    inner = table[section] = attrs.asdict(cast(Any, inner))
                table = inner if isinstance(inner, dict) else {}
            is_known = leaf in table and key not in (*_SECTIONS, _OPERATORS)
            # The weight of a user's operator has a key that only their plugin can vouch for.
            if not is_known and ".".join(sections) != _OPERATORS:
                raise unknown("setting", key, self.flat())
            table[leaf] = value
        changed = Settings(**nested)
        vars(changed)["_named"] = self.named.union(changes)
        return changed


_OPERATORS = "constraints.operators"
_SECTIONS = {f.name: type(f.default) for f in attrs.fields(Settings) if attrs.has(type(f.default))}


def _section(key: str, values: Any) -> Any:
    if not isinstance(values, Mapping):
        raise SettingError(f"{key} is a section of the settings, so it takes a mapping of its keys")
    _check_keys(_SECTIONS[key], values, f"{key}.")
    return _SECTIONS[key](**values)


def _check_keys(kind: Any, values: Mapping[str, Any], prefix: str) -> None:
    if strays := sorted(values.keys() - attrs.fields_dict(kind)):
        raise unknown("setting", f"{prefix}{strays[0]}", Settings().flat())


#: How evolution went before each of these settings existed. A tape that lacks one has this value.
FORMERLY = {
    "weights.shifts_as_edits": True,
    "weights.scale_inputs": False,
    "species.room": 0,
    "champion.held_out": False,
    "controller_sees_search": False,
}


def flatten(tables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested tables, under dotted keys."""
    for key, value in tables.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def differences(a: Mapping[str, Any], b: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """Both values of each key on which two flat tables disagree. None stands for no value."""
    return {key: (a.get(key), b.get(key)) for key in {**a, **b} if a.get(key) != b.get(key)}
