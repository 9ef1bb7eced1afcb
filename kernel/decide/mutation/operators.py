"""The operators, and the chance of each. A tape holds their names, so their numbers may change."""

from collections.abc import Mapping
from enum import auto
from typing import NamedTuple

import numpy as np

from ...codes import Code, Parameter
from ...errors import not_loaded
from ...genes.edits import ABSENT
from ...numeric.arrays import Array
from ...numeric.jit import inlined
from ...settings.schema import Settings


class Op(Code):
    INITIALISE = 0
    MUTATE_WEIGHTS = auto()
    SHIFT_WEIGHTS = auto()
    SAMPLE_WEIGHTS = auto()
    DESCEND = auto()
    VETO = auto()
    BY_HAND = auto()
    ADD_NEURON = auto()
    GRAFT_NEURON = auto()
    GRAFT_LINK = auto()
    OUTSPLICE = auto()
    ADD_ACTUATOR = auto()
    ADD_INLINK = auto()
    ADD_OUTLINK = auto()
    ADD_SENSORLINK = auto()
    ADD_ACTUATORLINK = auto()
    ADD_BIAS = auto()
    ADD_SENSOR = auto()
    ENABLE_CONNECTION = auto()
    REMOVE_CONNECTION = auto()
    REMOVE_NEURON = auto()
    PRUNE = auto()
    DISABLE_CONNECTION = auto()
    CHANGE_ACTIVATION = auto()
    CHANGE_AGGREGATION = auto()
    TOGGLE_LTC = auto()
    CHANGE_TIME_CONSTANT = auto()


BUILT_IN = Op.labels()
FIRST_OWN_OPERATOR = len(BUILT_IN)  # users' operators are numbered on from the built-in ones

#: An operator's chance is its weight times the rate of its group.
GROUPS = {
    "add_neuron": ("add_neuron", "outsplice", "add_actuator", "graft_neuron"),
    "add_connection": (
        *("add_inlink", "add_outlink", "add_sensorlink", "add_actuatorlink"),
        *("add_bias", "add_sensor", "enable_connection", "graft_link"),
    ),
    "remove_connection": ("remove_connection", "remove_neuron", "prune", "disable_connection"),
    "change_neuron": (
        "change_activation",
        "change_aggregation",
        "toggle_ltc",
        "change_time_constant",
    ),
}
GROUP_OF = {name: group for group, names in GROUPS.items() for name in names}
#: The parameter that is each group's rate. That of change_neuron is a setting and no parameter.
_RATE_OF = {
    "add_neuron": Parameter.ADD_NEURON_RATE,
    "add_connection": Parameter.ADD_CONNECTION_RATE,
    "remove_connection": Parameter.REMOVE_CONNECTION_RATE,
    "change_neuron": ABSENT,
}


class OperatorTable(NamedTuple):
    """A row for each structural operator that may be drawn."""

    operator: Array
    weight: Array
    parameter: Array  # the rate of its group, or ABSENT for `change_neuron_rate`
    change_neuron_rate: float


def operator_table(settings: Settings, own_groups: Mapping[str, str]) -> OperatorTable:
    """`own_groups` has the group of each of the user's operators, in the order of their numbers."""
    constraints, groups = settings.constraints, {**GROUP_OF, **own_groups}
    for name in constraints.operators:
        if name not in groups:
            raise not_loaded("operator", name, groups)
    allowed = {
        code: name
        for code, name in enumerate((*BUILT_IN, *own_groups))
        if constraints.operators.get(name) and not (constraints.fixed_topology and name in BUILT_IN)
    }
    return OperatorTable(
        np.array(list(allowed), np.int64),
        np.array([constraints.operators[name] for name in allowed.values()], np.float64),
        np.array([_RATE_OF[groups[name]] for name in allowed.values()], np.int64),
        settings.topology.change_neuron_rate,
    )


@inlined
def operator_chance(table: OperatorTable, row: int, rates: Array) -> float:
    """That of one row of the table, for a species with these rates."""
    parameter = table.parameter[row]
    rate = table.change_neuron_rate if parameter == ABSENT else rates[parameter]
    return rate * table.weight[row]  # type: ignore[no-any-return]
