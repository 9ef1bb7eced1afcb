"""Settings, a task's facts and plugins, checked against each other and ready for compiled code."""

import difflib
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from .. import limits
from ..arrays import Array, Record, frozen, new_record, record_type
from ..blueprint import Blueprint
from ..codes import RATES, Activation, Aggregation, NodeKind, Parameter, Recurrence
from ..control.learned import LEARNED, Learned
from ..control.own import Controller, Own
from ..control.steps import Stepper
from ..control.weights import Weights, installation
from ..errors import SettingError, unknown
from ..jit import compiled
from ..settings import CHOICES_MAX, Settings
from ..state import Setup, State
from ..task import Actuator, Facts, Sensor
from .names import BUILT_IN, GROUP_OF, GROUPS
from .plugins import Operator, Plugin

# A sensor's or actuator's node ids. `given` says that generation 0 has it.
PORT = record_type(start=np.int64, stop=np.int64, given=np.bool_, used=np.bool_)
_CHOICES = record_type(count=np.int64, codes=(np.uint8, CHOICES_MAX))
_CHANGE_NEURON_RATE = len(Parameter)
_GROUP_RATES = (
    Parameter.ADD_NEURON_RATE,
    Parameter.ADD_CONNECTION_RATE,
    Parameter.REMOVE_CONNECTION_RATE,
    _CHANGE_NEURON_RATE,
)
_SECTIONS = ("start", "weights", "topology", "breeding", "species", "constraints", "exoself")


class Tickets(NamedTuple):
    """The operators that may be drawn."""

    operator: Array
    rate: Array  # the column of `Rules.rates` for its group
    weight: Array


def numeric_fields(section: Any) -> dict[str, Any]:
    types = {bool: np.bool_, int: np.int64, float: np.float64}
    return {f.name: types[f.type] for f in attrs.fields(type(section)) if f.type in types}


#: The settings as one record, so compiled code can say `knobs.weights.limit`.
KNOBS = record_type(
    **{name: record_type(**numeric_fields(getattr(Settings(), name))) for name in _SECTIONS},
    hidden_activations=_CHOICES,
    output_activations=_CHOICES,
    aggregations=_CHOICES,
    recurrent=np.bool_,
)


def with_plugins(settings: Settings, plugins: Sequence[Plugin]) -> Settings:
    """`settings` with a weight for each of the user's operators that has none."""
    weights = {
        f"constraints.operators.{plugin.name}": plugin.weight
        for plugin in plugins
        if isinstance(plugin, Operator) and plugin.name not in settings.constraints.operators
    }
    return settings.changed(weights)


class Rules:
    """All that decisions read apart from the state. It never changes."""

    def __init__(
        self,
        settings: Settings,
        facts: Facts,
        plugins: Sequence[Plugin] = (),
        founder: Blueprint | None = None,
        weights: Weights | None = None,
    ) -> None:
        _check_names(plugins)
        self.settings, self.facts, self.founder = settings, facts, founder
        self.setup = Setup(facts.inputs, facts.outputs, facts.minimise, self._recurrence())
        self.output_defaults = facts.output_defaults
        self.controller = _controller(settings.controller, plugins, weights)
        self.plugins, self.weights = plugins, weights
        self.installed = installation(settings.controller, weights or {})
        own = sorted((p for p in plugins if isinstance(p, Operator)), key=lambda p: p.name)
        self.own_operators = dict(enumerate(own, len(BUILT_IN)))
        self.operator_names = (*BUILT_IN, *(operator.name for operator in own))
        self.tickets = self._tickets(GROUP_OF | {operator.name: operator.group for operator in own})
        self.sensors = _ports("sensor", facts.sensors, settings.start.sensors, 0)
        self.actuators = _ports("actuator", facts.actuators, settings.start.actuators, facts.inputs)
        self.layers = frozen(np.array(settings.start.hidden, np.int64))
        self.founder_genes = self._founder_genes()
        constraints = settings.constraints
        usual_output = ("identity",) if facts.linear_outputs else ("steep_sigmoid",)
        self.choices = {
            "hidden_activations": constraints.hidden_activations,
            "output_activations": constraints.output_activations or usual_output,
            "aggregations": constraints.aggregations,
        }
        self.knobs = self._knobs()
        given = [getattr(settings, name) for name in RATES]
        self._given_rates = np.array([*given, np.nan, settings.topology.change_neuron_rate])
        self.is_free = np.array([name not in settings.pinned for name in Parameter.labels()])

    def rates(self, state: State) -> Array:
        """A row of Parameters for each living species: pinned, else its own, global or set.

        Favour is NaN unless a controller has set it.
        """
        rates = self._given_rates[None].repeat(len(state.species), 0)
        if self.controller:
            _override(rates, self.is_free, state.parameters, state.species)
        return rates

    def _recurrence(self) -> Recurrence:
        choice = self.settings.constraints.recurrence
        if choice == "auto":
            return Recurrence.ORDERED if self.facts.needs_memory else Recurrence.NONE
        return Recurrence[choice.upper()]

    def _tickets(self, groups: dict[str, str]) -> Tickets:
        constraints = self.settings.constraints
        for name in constraints.operators:
            if name not in groups:
                raise _not_loaded("operator", name, groups)
        tickets = [
            (code, _GROUP_RATES[[*GROUPS].index(groups[name])], constraints.operators[name])
            for code, name in enumerate(self.operator_names)
            if constraints.operators.get(name)
            and not (constraints.fixed_topology and name in BUILT_IN)
        ]
        operator, rate, weight = np.array(tickets, float).reshape(-1, 3).T
        return Tickets(operator.astype(np.int64), rate.astype(np.int64), weight)

    def _founder_genes(self) -> int:
        """The most genes that a genome of generation 0 has. Refuses a start past the limits."""
        start, constraints = self.settings.start, self.settings.constraints
        inputs, outputs = (
            int((ports["stop"] - ports["start"])[ports["given"]].sum())
            for ports in (self.sensors, self.actuators)
        )
        hidden = sum(start.hidden) + start.random_hidden
        connections = sum(a * b for a, b in itertools.pairwise((inputs, *start.hidden, outputs)))
        connections += start.random_hidden * (inputs + 1)
        if self.settings.genewise.enabled:
            if start.sensors or start.actuators or start.random_hidden or start.hidden[1:]:
                raise SettingError(
                    "gene-wise founders use all sensors and actuators, and at most one layer"
                )
            # At most: through the layer, directly, and from each neuron to itself.
            fed = 1 if self.settings.genewise.wiring.startswith("one_input") else inputs
            possible = hidden * (fed + outputs + 1) + (fed + 1) * outputs
            connections = int(possible * start.connected + 0.5)
        if self.founder:
            self.founder.check_fits(self.setup)
            outputs = int((self.founder.genes.nodes["kind"] == NodeKind.OUTPUT).sum())
            hidden = len(self.founder.genes.nodes) - outputs
            connections = len(self.founder.genes.connections)
        genes, population = outputs + hidden + connections, self.settings.population
        for count, what, limit, key in (
            (hidden, "hidden neurons", constraints.max_hidden, "constraints.max_hidden"),
            (
                connections,
                "connections",
                constraints.max_connections,
                "constraints.max_connections",
            ),
            (genes * population, "genes in a generation", limits.GENES_MAX, "the limit"),
            (
                self.facts.outputs * population,
                "outputs in all",
                limits.OUTPUT_SLOTS_MAX,
                "the limit",
            ),
        ):
            if count > limit:
                raise SettingError(f"the run would start with {count:,} {what}; {key} is {limit:,}")
        return genes

    def _knobs(self) -> Record:
        knobs = new_record(KNOBS)
        for name in _SECTIONS:
            section = getattr(self.settings, name)
            knobs[name] = tuple(getattr(section, field) for field in KNOBS[name].names or ())
        for name, labels in self.choices.items():
            kind = Aggregation if name == "aggregations" else Activation
            codes = [kind[label.upper()] for label in labels]
            knobs[name]["count"] = len(codes)
            knobs[name]["codes"][: len(codes)] = codes
        knobs["recurrent"] = self.setup.recurrence != Recurrence.NONE
        return knobs


@compiled
def _override(rates: Array, is_free: Array, parameters: Array, species: Array) -> None:
    for row in range(len(species)):
        for at in range(len(parameters)):
            own = species[row].parameters[at]
            value = own if own == own else parameters[at]
            if is_free[at] and value == value:
                rates[row, at] = value


def _not_loaded(what: str, name: str, known: Iterable[str]) -> SettingError:
    like = difflib.get_close_matches(name, list(known), 1)
    hint = f". The nearest known one is {like[0]!r}" if like else ""
    return SettingError(
        f"unknown {what} {name!r}; if it is your own, give its file with --plugin{hint}"
    )


def _check_names(plugins: Sequence[Plugin]) -> None:
    taken = {*BUILT_IN, "none", *LEARNED}
    for plugin in plugins:
        if not plugin.name.isidentifier():
            raise SettingError(f"a plugin must be a function with a name, not {plugin.name}")
        if plugin.name in taken:
            raise SettingError(f"the name {plugin.name!r} is taken; rename the plugin's function")
        taken.add(plugin.name)


def _controller(name: str, plugins: Sequence[Plugin], weights: Weights | None) -> Stepper | None:
    own = {plugin.name: plugin for plugin in plugins if isinstance(plugin, Controller)}
    if name == "none":
        return None
    if name in own:
        return Own(own[name])
    if name in LEARNED and weights:
        return Learned(weights)
    raise _not_loaded("controller", name, ["none", *LEARNED[:2], *own])


def _ports(
    what: str, offered: Sequence[Sensor | Actuator], given: Sequence[str], start: int
) -> Array:
    names = [port.name for port in offered]
    for name in given:
        if name not in names:
            raise unknown(what, name, names)
    ports = np.zeros(len(offered), PORT)
    sizes = [port.size for port in offered]
    ports["stop"] = start + np.cumsum(sizes)
    ports["start"] = ports["stop"] - sizes
    ports["given"] = [not given or name in given for name in names]
    return frozen(ports)
