"""What a learned controller can set, and how a *level*, which is any number, becomes its value."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...numeric import maths
from ...numeric.arrays import Array
from ...numeric.jit import inlined


class Range(NamedTuple):
    low: float
    high: float


#: For the eight rates and favour: the highest value, and the logarithm of that over the lowest.
#: A level passes through a sigmoid onto the logarithm of that range.
SQUASHED = {
    "mutation_rate": (1.0, 2.0),
    "mutation_strength": (16.0, 5.0),
    "selection_ratio": (1.0, 4.0),
    "topology_mutation_rate": (1.0, 3.0),
    "add_neuron_rate": (1.0, 6.0),
    "add_connection_rate": (1.0, 4.0),
    "remove_connection_rate": (1.0, 6.0),
    "complexity_penalty": (0.2, 9.0),
    "favour": (20.0, 6.0),
}
#: The choices of how to search. A level is the value's logarithm, or for a range that starts at 0
#: the value itself, and the value is clipped to its range. Those for the whole run come last.
CHOICES = {
    "strategy_share": Range(0.0, 1.0),
    "graft_rate": Range(0.001, 1.0),
    "strategy_step": Range(0.05, 4.0),
    "step_floor": Range(0.005, 2.0),
    "centre_rate": Range(0.2, 4.0),
    "adaptation_rate": Range(0.05, 3.0),
    "growth_rate": Range(0.0005, 1.0),
    "output_gain": Range(0.04, 4.0),
    "population": Range(6.0, 400.0),
    "repeats": Range(1.0, 16.0),
    "restart_rate": Range(1e-9, 1.0),
    "descent_steps": Range(1.0, 200.0),
}
_SQUASHED, _LOGARITHM, _PLAIN = range(3)


#: Among equal scores any penalty lets the smallest win, so no structure can drift in. This much is
#: taken off that of a controller which makes the further choices, so that it can choose none.
_PENALTY_IGNORED = 1e-4


def conversions(names: Sequence[str], has_choices: bool) -> Array:
    """A row for each of these outputs, as `value_of` takes it."""
    rows = np.zeros((len(names), 4))
    for row, name in zip(rows, names, strict=True):
        if name in SQUASHED:
            row[:] = (
                _SQUASHED,
                *SQUASHED[name],
                _PENALTY_IGNORED * (has_choices and name == "complexity_penalty"),
            )
        else:
            row[:3] = _LOGARITHM if CHOICES[name].low else _PLAIN, *CHOICES[name]
    return rows


@inlined
def value_of(conversion: Array, level: float) -> float:
    kind, first, second = conversion[0], conversion[1], conversion[2]
    if kind == _SQUASHED:
        return max(first * maths.exp(-second * maths.sigmoid(-level)) - conversion[3], 0.0)
    return maths.clip(level if kind == _PLAIN else maths.exp(min(level, 100.0)), first, second)


def level_of(name: str, value: float) -> float:
    """The level that gives an output this value, or nearly so at the end of a sigmoid."""
    if name in CHOICES:
        return math.log(value) if CHOICES[name].low else value
    most, depth = SQUASHED[name]
    share = min(max(math.log(most / value) / depth, 0.02), 0.98)
    return math.log((1 - share) / share)
