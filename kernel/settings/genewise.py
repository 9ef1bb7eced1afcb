"""The settings of gene-wise mutation, which are those that neat-python's INI files have."""

from enum import auto
from typing import ClassVar

import attrs

from ..codes import Aggregation, Code
from ..limits import WEIGHT_MAX
from .checks import flag, name, number, one_of, probability, setting

_value, _size = number(-WEIGHT_MAX, WEIGHT_MAX), number(0, WEIGHT_MAX)


class Wiring(Code):
    """Which links a founder may have."""

    LAYERS = auto()
    DIRECT = auto()
    ONE_INPUT = auto()
    ONE_INPUT_TO_ALL = auto()


@attrs.frozen(kw_only=True)
class Genewise:
    """Mutation as in neat-python: each gene of each child has its own chances."""

    prefix: ClassVar[str] = "genewise."
    enabled: bool = setting(
        False,
        flag,
        "Use this in place of `weights`, `topology` and the built-in operators' weights.",
    )
    wiring: str = setting(
        "layers",
        one_of(Wiring.labels()),
        "The founders' possible links; start.connected is the share made.",
    )
    own_hidden: bool = setting(False, flag, "Each founder's hidden neurons have ids of their own.")
    remove_neuron_rate: float = setting(0.2, probability, "Chance that a child loses a neuron.")
    single: bool = setting(False, flag, "A child has at most one structural mutation.")
    surer: bool = setting(False, flag, "Adding a connection that is there enables it.")
    starts_enabled: float = setting(1.0, probability, "Chance that a new connection is enabled.")
    enable_rate: float = setting(0.005, probability, "Chance that a disabled one is enabled.")
    disable_rate: float = setting(0.005, probability, "Chance that an enabled one is disabled.")
    activation: str = setting("random", name, "That of a new neuron, or random.")
    activation_rate: float = setting(0.0, probability, "Chance that a neuron's is drawn anew.")
    aggregation: str = setting(
        "random", one_of(("random", *Aggregation.labels())), "That of a new neuron."
    )
    aggregation_rate: float = setting(0.0, probability, "Chance that a neuron's is drawn anew.")


@attrs.frozen(kw_only=True)
class _Number:
    mean: float = setting(0.0, _value, "Of a fresh value.")
    deviation: float = setting(1.0, _size, "Of a fresh value.")
    uniform: bool = setting(False, flag, "Draw it within two deviations, and not normally.")
    mutate_rate: float = setting(0.8, probability, "Chance of a normal step.")
    replace_rate: float = setting(0.1, probability, "Chance of a fresh value instead.")
    low: float = setting(-30.0, _value, "The least value.")
    high: float = setting(30.0, _value, "The greatest value.")


@attrs.frozen(kw_only=True)
class GenewiseWeight(_Number):
    """Weights, in gene-wise mutation. The deviation of their step is mutation_strength."""

    prefix: ClassVar[str] = "genewise_weight."


@attrs.frozen(kw_only=True)
class GenewiseBias(_Number):
    """Biases, in gene-wise mutation."""

    prefix: ClassVar[str] = "genewise_bias."
    power: float = setting(0.5, _size, "The deviation of a step.")


@attrs.frozen(kw_only=True)
class GenewiseResponse(_Number):
    """Responses, in gene-wise mutation."""

    prefix: ClassVar[str] = "genewise_response."
    mean: float = setting(1.0, _value, "Of a fresh value.")
    deviation: float = setting(0.0, _size, "Of a fresh value.")
    power: float = setting(0.0, _size, "The deviation of a step.")


@attrs.frozen(kw_only=True)
class GenewiseTimeConstant(_Number):
    """Time constants, in gene-wise mutation. neat-python's CTRNNs use them."""

    prefix: ClassVar[str] = "genewise_time_constant."
    mean: float = setting(1.0, _value, "Of a fresh value.")
    deviation: float = setting(0.0, _size, "Of a fresh value.")
    mutate_rate: float = setting(0.0, probability, "Chance of a normal step.")
    replace_rate: float = setting(0.0, probability, "Chance of a fresh value instead.")
    low: float = setting(0.01, number(1 / WEIGHT_MAX, WEIGHT_MAX), "The least value.")
    high: float = setting(10.0, number(1 / WEIGHT_MAX, WEIGHT_MAX), "The greatest value.")
    power: float = setting(0.0, _size, "The deviation of a step.")
