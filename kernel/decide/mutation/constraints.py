"""What mutation may make of a genome: settings and morphology, as compiled code takes them."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from ...codes import Aggregation, NodeKind, Parameter, Recurrence
from ...errors import not_loaded, unknown
from ...genes.edits import Draft
from ...genes.formulas import activation_codes
from ...numeric import maths
from ...numeric.arrays import Array
from ...numeric.jit import as_int, inlined
from ...numeric.records import Record
from ...numeric.rng import Stream, around_zero, below
from ...settings.schema import (
    CHOICES_MAX,
    Constraints,
    StartSettings,
    TopologySettings,
    WeightSettings,
)
from ...task import Actuator, Sensor
from ..rules import Rules


class Choices(Record):
    """The activations or aggregations to draw from. One listed twice is drawn twice as often."""

    count: int
    codes: Annotated[Array, (np.uint8, CHOICES_MAX)]


class MutationSettings(Record):
    start: StartSettings
    weights: WeightSettings
    topology: TopologySettings
    constraints: Constraints
    hidden_activations: Choices
    output_activations: Choices
    aggregations: Choices
    recurrent: bool
    # Whether the constraints allow any operator of these kinds, and so the neutral ones too.
    adds_neurons: bool
    adds_links: bool
    adds_biases: bool
    removes_neurons: bool


class Port(Record):
    """The node ids of a sensor or an actuator."""

    start: int
    stop: int
    given: bool  # whether generation 0 has it
    used: bool  # whether the genome being edited has it, once `survey_sensors` has looked


def choices_of(rules: Rules) -> dict[str, dict[str, int]]:
    """For each list of functions in the constraints, the code of each name in it."""
    return {key: dict(pairs) for key, pairs in _listed_choices(rules).items()}


def _listed_choices(rules: Rules) -> dict[str, list[tuple[str, int]]]:
    constraints, activations = rules.settings.constraints, activation_codes(rules.formulas)
    for name in (*constraints.hidden_activations, *constraints.output_activations):
        if name not in activations:
            raise not_loaded("activation", name, activations)
    usual_output = ("identity",) if rules.facts.linear_outputs else ("steep_sigmoid",)
    outputs = constraints.output_activations or usual_output
    return {
        "hidden_activations": [
            (name, activations[name]) for name in constraints.hidden_activations
        ],
        "output_activations": [(name, activations[name]) for name in outputs],
        "aggregations": [(name, Aggregation[name.upper()]) for name in constraints.aggregations],
    }


def mutation_settings(rules: Rules) -> MutationSettings:
    settings = rules.settings

    def allows(*operators: str) -> bool:
        weights = settings.constraints.operators
        return not settings.constraints.fixed_topology and any(map(weights.get, operators))

    record = MutationSettings.new(
        start=settings.start,
        weights=settings.weights,
        topology=settings.topology,
        constraints=settings.constraints,
        recurrent=rules.setup.recurrence != Recurrence.NONE,
        adds_neurons=allows("add_neuron", "outsplice", "graft_neuron"),
        adds_links=allows("add_inlink", "graft_link"),
        adds_biases=allows("add_bias"),
        removes_neurons=allows("remove_neuron"),
    )
    for key, pairs in _listed_choices(rules).items():
        record[key]["count"] = len(pairs)
        record[key]["codes"][: len(pairs)] = [code for _, code in pairs]
    return record


def sensors_of(rules: Rules) -> Array:
    return _ports("sensor", rules.facts.sensors, rules.settings.start.sensors, 0)


def actuators_of(rules: Rules) -> Array:
    facts = rules.facts
    return _ports("actuator", facts.actuators, rules.settings.start.actuators, facts.inputs)


def _ports(
    what: str, offered: Sequence[Sensor | Actuator], given: Sequence[str], start: int
) -> Array:
    names = [port.name for port in offered]
    for name in given:
        if name not in names:
            raise unknown(what, name, names)
    ports = Port.zeros(len(offered))
    sizes = [port.size for port in offered]
    ports["stop"] = start + np.cumsum(sizes)
    ports["start"] = ports["stop"] - sizes
    ports["given"] = [not given or name in given for name in names]
    return ports


@inlined
def draw_choice(stream: Stream, choices: Choices) -> int:
    return as_int(choices.codes[below(stream, choices.count)])


@inlined
def activations_for(draft: Draft, settings: MutationSettings, node_id: int) -> Choices:
    is_hidden = node_id >= draft.extent.first_hidden
    return settings.hidden_activations if is_hidden else settings.output_activations


@inlined
def fresh_weight(stream: Stream, settings: MutationSettings) -> float:
    limit = settings.weights.limit
    return maths.clip(around_zero(stream, settings.weights.fresh_range), -limit, limit)


@inlined
def fresh_bias(stream: Stream, settings: MutationSettings) -> float:
    limit = settings.weights.limit
    return maths.clip(settings.weights.bias_scale * fresh_weight(stream, settings), -limit, limit)


@inlined
def may_add_neurons(settings: MutationSettings, rates: Array) -> bool:
    return settings.adds_neurons and rates[Parameter.ADD_NEURON_RATE.value] > 0


@inlined
def has_room(draft: Draft, settings: MutationSettings, hidden: int, connections: int) -> bool:
    """Whether the size limits allow this many more hidden neurons and connections."""
    constraints, total = settings.constraints, hidden
    if connections and draft.extent.connections + connections > constraints.max_connections:
        return False
    if hidden:
        for at in range(draft.extent.nodes):
            total += draft.nodes[at].kind != NodeKind.OUTPUT
    return total <= constraints.max_hidden
