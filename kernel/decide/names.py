"""The built-in operators. A tape holds their names, so these numbers may change."""

from enum import auto

from ..codes import Code


class Op(Code):
    INITIALISE = 0
    MUTATE_WEIGHTS = auto()
    SHIFT_WEIGHTS = auto()
    ADD_NEURON = auto()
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

#: An operator's chance is its weight times the rate of its group.
GROUPS = {
    "add_neuron": BUILT_IN[Op.ADD_NEURON : Op.ADD_INLINK],
    "add_connection": BUILT_IN[Op.ADD_INLINK : Op.REMOVE_CONNECTION],
    "remove_connection": BUILT_IN[Op.REMOVE_CONNECTION : Op.CHANGE_ACTIVATION],
    "change_neuron": BUILT_IN[Op.CHANGE_ACTIVATION :],
}
#: The group of each structural operator.
GROUP_OF = {name: group for group, names in GROUPS.items() for name in names}
