"""The numbers that stand for names on a tape. They last: add at the end, never reorder."""

import functools
from enum import IntEnum

from .limits import POPULATION_MAX

NOBODY = -1  # in place of a genome, node or species


class Code(IntEnum):
    """A name with a number. Users, settings and SQL see the name in lower case."""

    @classmethod
    @functools.cache
    def labels(cls) -> tuple[str, ...]:
        return tuple(member.name.lower() for member in cls)


class NodeKind(Code):
    INPUT = 0  # has an id, but no gene
    OUTPUT = 1
    HIDDEN = 2
    LTC = 3  # a hidden Liquid Time-Constant neuron


class Activation(Code):
    IDENTITY = 0
    SIGMOID = 1
    STEEP_SIGMOID = 2
    TANH = 3
    RELU = 4
    GAUSSIAN = 5
    SIN = 6
    COS = 7
    ABS = 8
    STEP = 9
    CLAMPED = 10
    # The sharp ones are neat-python's, which scale their input.
    SHARP_SIGMOID = 11
    SHARP_TANH = 12
    SHARP_SIN = 13
    SHARP_GAUSSIAN = 14
    ELU = 15
    LEAKY_RELU = 16
    SELU = 17
    SOFTPLUS = 18
    INVERSE = 19
    LOG = 20
    EXP = 21
    HAT = 22
    SQUARE = 23
    CUBE = 24


#: The activations that a run defines for itself have the codes from here to 255.
FIRST_OWN_ACTIVATION = 128


class Operation(Code):
    """What one term in the formula of such an activation computes, from up to three others."""

    INPUT = 0
    CONSTANT = 1
    ADD = 2
    SUBTRACT = 3
    MULTIPLY = 4
    DIVIDE = 5
    LESS = 6  # this and the next two give 1 or 0
    AT_MOST = 7
    EQUAL = 8
    CHOOSE = 9  # the second if the first is not 0, or else the third
    FLOOR = 10
    SQRT = 11
    EXP = 12
    LOG = 13
    SIN = 14
    COS = 15


class Aggregation(Code):
    SUM = 0
    PRODUCT = 1
    MEAN = 2
    MAX = 3
    MIN = 4
    MAXABS = 5
    MEDIAN = 6


class Recurrence(Code):
    NONE = 0
    ORDERED = 1  # only a link that closes a loop carries the step before
    SYNCHRONOUS = 2  # every link from a neuron does
    DRIVEN = 3  # as synchronous, and a neuron with no enabled input stays 0


class Origin(Code):
    FOUNDER = 0
    ELITE = 1
    CLONE = 2
    CROSSOVER = 3
    SAMPLE = 4  # its species' evolution strategy draws its weights
    OFFSHOOT = 5  # a clone of a genome in the archive, of whatever generation


class GeneKind(Code):
    CONNECTION = 0
    NODE = 1


class Edit(Code):
    SET_WEIGHT = 0
    SET_BIAS = 1
    SET_RESPONSE = 2
    SET_TIME_CONSTANT = 3
    ADD_CONNECTION = 4
    REMOVE_CONNECTION = 5
    SET_ENABLED = 6
    ADD_NODE = 7
    REMOVE_NODE = 8
    SET_KIND = 9
    SET_ACTIVATION = 10
    SET_AGGREGATION = 11
    REMOVE_BIAS = 12


#: The edits that give a gene another number, and leave the structure as it is.
VALUE_EDITS = (Edit.SET_WEIGHT, Edit.SET_BIAS, Edit.SET_RESPONSE, Edit.SET_TIME_CONSTANT)


class Ending(Code):
    STAGNANT = 0
    OUTCOMPETED = 1  # its share of the offspring rounded to none
    EMPTIED = 2  # no genome joined it
    REFOCUSED = 3  # the whole population stagnated, and it was not among the best two
    RESTARTED = 4  # the run started afresh
    VETOED = 5


class Merit(Code):
    """Why a genome is champion."""

    EVALUATED = 0
    TESTED = 1
    SOLVED = 2
    VALIDATED = 3
    REPEATED = 4  # under noise, it had the best mean on common seeds
    RECENT = 5  # under noise that cannot be repeated, it is the latest generation's surest


class Parameter(Code):
    """What a controller can set."""

    MUTATION_RATE = 0
    MUTATION_STRENGTH = 1
    SELECTION_RATIO = 2
    TOPOLOGY_MUTATION_RATE = 3
    ADD_NEURON_RATE = 4
    ADD_CONNECTION_RATE = 5
    REMOVE_CONNECTION_RATE = 6
    COMPLEXITY_PENALTY = 7
    FAVOUR = 8  # a factor on a species' claim to offspring
    STRATEGY_SHARE = 9
    GROWTH_RATE = 10
    POPULATION = 11
    DESCENT_STEPS = 12
    GRAFT_RATE = 13
    STRATEGY_STEP = 14
    STEP_FLOOR = 15
    CENTRE_RATE = 16
    ADAPTATION_RATE = 17
    REPEATS = 18
    RESTART_RATE = 19
    LEXICASE_SHARE = 20
    OUTPUT_GAIN = 21


#: The most that each parameter may be. The least is 0.
PARAMETER_MAX = dict.fromkeys(Parameter, 1.0) | {
    Parameter.MUTATION_STRENGTH: 1e6,
    Parameter.FAVOUR: 1e6,
    Parameter.DESCENT_STEPS: 100_000,
    Parameter.POPULATION: POPULATION_MAX,
    Parameter.STRATEGY_STEP: 1e6,
    Parameter.STEP_FLOOR: 1e6,
    Parameter.CENTRE_RATE: 10.0,
    Parameter.ADAPTATION_RATE: 10.0,
    Parameter.REPEATS: 1000,
    Parameter.OUTPUT_GAIN: 1000,
}
#: The parameters that hold for the whole run, and that no species has for itself.
RUN_WIDE = ("population", "repeats", "restart_rate", "descent_steps", "output_gain")

#: Those that are settings too. One that the user gives is pinned under a learned controller.
STEERABLE = tuple(name for name in Parameter.labels() if name != "favour")

#: The eight rates of NEAT's own operators, which every learned controller sets.
RATES = (
    "mutation_rate",
    "mutation_strength",
    "selection_ratio",
    "topology_mutation_rate",
    "add_neuron_rate",
    "add_connection_rate",
    "remove_connection_rate",
    "complexity_penalty",
)


class Eviction(Code):
    """Why a genome left the archive."""

    BEATEN = 0  # in its cell
    DOMINATED = 1
    CROWDED = 2  # the archive was full, and it was the oldest or had the nearest neighbours
    REJUDGED = 3  # its scores were of an earlier objective


#: What selection may go by. All but the first keep an archive.
SEARCHES = ("fitness", "novelty", "pareto", "map-elites")


class Veto(Code):
    """What a fork does without."""

    MUTATION = 0
    INNOVATION = 1
    SPECIES = 2
    ACTION = 3  # of a controller


class Role(Code):
    """What a number in a controller's step is."""

    INPUT = 0
    HIDDEN = 1
    TIME_CONSTANT = 2  # a neuron's effective one, in generations
    OUTPUT = 3
    LANDMARK = 4  # a fact of the run so far, against which the next inputs are measured


class Element(Code):
    """What a stage's own array is made of."""

    NONE = 0  # the array is deleted
    FLOAT = 1
    INTEGER = 2
    BOOLEAN = 3


# The bits of what a crossover birth records for each gene.
FROM_MATE = 1
ENABLED = 2
AVERAGED = 4  # its weight, or its bias, is the mean of both parents'


#: Values of the `controller` setting that stand for weights. The last is for those from a file.
LEARNED = ("liquid", "conglomerate", "trained")
