"""The shapes of controller that can be trained, each as an untrained network and a search space."""

import math
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from ...kernel.codes import RATES
from ...kernel.decide.control.inputs import INPUTS, SPECIES_INPUTS
from ...kernel.decide.control.learned import BOUNDS, POOLED, SIGNALS, TASTES
from ...kernel.decide.control.weights import Weights
from ...kernel.errors import unknown
from ...kernel.numeric.arrays import Array

Rows = dict[str, list[float]]
#: What a neuron starts out listening to: its time constant, and for each input a weight and the
#: value at which that input is neutral. Training changes them, but a search from noise is too slow.
Neuron = tuple[float, Mapping[str, tuple[float, float]]]

#: Where a search from nothing begins. Not the defaults, which come from such a search.
FIRST_RATES = dict(zip(RATES, (0.9, 4.9, 0.3, 0.85, 0.1, 1.0, 0.05, 0.003), strict=True))

_STAGNATION: Neuron = (5.0, {"stagnation": (7.0, 0.27)})
_LONG_STAGNATION: Neuron = (8.0, {"stagnation": (12.0, 0.62)})
_AGE: Neuron = (5.0, {"age": (7.0, 0.35)})
_NEURONS: tuple[Neuron, ...] = (
    _STAGNATION,
    _LONG_STAGNATION,
    _AGE,
    (8.0, {"compute": (12.0, 0.46)}),
    (6.0, {"success": (22.0, 0.1)}),
    (6.0, {"mean": (6.0, 0.62)}),
    (8.0, {"weight_diversity": (22.0, 0.16)}),
    (20.0, {"waste": (5.0, 0.15), "validation_gap": (10.0, 0.02), "size_payoff": (-6.0, 0.0)}),
)
_SPECIES_NEURONS: tuple[Neuron, ...] = (
    (1.5, {"rank": (8.0, 0.75)}),
    (3.0, {"stagnation": (10.0, 0.15)}),
    (2.0, {"complexity": (5.0, 0.0)}),
)
#: The range of each level's time constants, in generations. The population's is the slower.
TIME_CONSTANTS = {"population": (4.0, 64.0), "species": (1.0, 4.0)}
DESIGNS = ("liquid", "conglomerate", "fixed", "schedule", "rule", "memoryless")

# The deviation of the search's noise, for each kind of weight.
_STEPS = {"time_constant": 0.25, "bias": 0.3, "input": 0.3, "neuron": 0.15, "output": 0.45}
# A rate that lies near a bound needs longer steps to show, and one with wide bounds shorter ones.
_OUTPUT_STEPS = dict(zip(RATES, (0.7, 0.3, 0.35, 0.7, 0.35, 0.6, 0.4, 0.3), strict=True))
_AT_REST = -math.log(5)  # the drive that holds a neuron in the middle of its range


def untrained(design: str) -> Rows:
    """Its readout is 0, so it holds FIRST_RATES."""
    if design not in DESIGNS:
        raise unknown("design", design, DESIGNS)
    neurons, inputs = {
        "fixed": ((), []),
        "schedule": ((_AGE, (6.0, {"age": (12.0, 0.6)})), ["age"]),
        "rule": ((_STAGNATION, _LONG_STAGNATION), ["stagnation"]),
        "conglomerate": (_NEURONS, [*INPUTS, *POOLED]),
    }.get(design, (_NEURONS, [*INPUTS]))
    outputs = {rate: level_of(at, FIRST_RATES[rate]) for at, rate in enumerate(RATES)}
    if design != "conglomerate":
        return _layer("population", neurons, inputs, outputs, has_memory=design == "liquid")
    rows = _layer("population", neurons, inputs, outputs | dict.fromkeys(TASTES, 0.0), True)
    own = dict.fromkeys(RATES, 0.0)
    return rows | _layer("species", _SPECIES_NEURONS, [*SPECIES_INPUTS, *SIGNALS], own, True)


def level_of(parameter: int, value: float) -> float:
    """The output that gives a rate this value, or nearly so if the value is at a bound."""
    most, depth = BOUNDS[parameter]
    share = min(max(math.log(most / value) / depth, 0.05), 0.95)
    return math.log((1 - share) / share)


def _layer(
    level: str,
    neurons: Sequence[Neuron],
    inputs: Sequence[str],
    outputs: Mapping[str, float],
    has_memory: bool,
) -> Rows:
    blank, heard = [0.0] * len(neurons), [each for _, each in neurons]
    rows = {
        "time_constant": [time for time, _ in neurons] if has_memory else blank,
        "bias": [_AT_REST - sum(w * neutral for w, neutral in each.values()) for each in heard],
        **{f"input.{name}": [each.get(name, (0.0,))[0] for each in heard] for name in inputs},
        **{f"neuron.{at}": blank for at in range(len(neurons) if has_memory else 0)},
        **{f"output.{name}": [bias, *blank] for name, bias in outputs.items()},
    }
    return {f"{level}.{name}": row for name, row in rows.items() if row}


def started_from(rows: Rows, earlier: Weights) -> Rows:
    """`rows`, with what fits of an earlier controller. Fixed rates fit any design."""
    merged = dict(rows)
    for key in rows.keys() & earlier.keys():
        is_memory = key.endswith(".time_constant") and not (any(rows[key]) and any(earlier[key]))
        if len(earlier[key]) == len(rows[key]) and not is_memory:
            merged[key] = list(earlier[key])
        elif ".output." in key:
            merged[key] = [earlier[key][0], *rows[key][1:]]
    return merged


@attrs.frozen
class Space:
    """The controllers around a start. A point of 0 is the start, and a step of 1 is a fair try."""

    start: Rows

    @property
    def size(self) -> int:
        return sum(map(len, self.start.values()))

    def weights(self, point: Array) -> Rows:
        rows, at = {}, 0
        for key, row in self.start.items():
            level, kind, *name = key.split(".")
            step = _OUTPUT_STEPS.get(name[0], _STEPS[kind]) if kind == "output" else _STEPS[kind]
            steps, at = step * point[at : at + len(row)], at + len(row)
            if kind == "output" and name[0] in TASTES:  # a taste itself, far more than its swings
                steps *= np.append(2.5, np.full(len(row) - 1, 0.4))
            if kind == "time_constant":
                moved = np.clip(row * np.exp(steps), *TIME_CONSTANTS[level]) * np.sign(row)
            else:
                moved = row + steps
            rows[key] = (moved.round(4) + 0.0).tolist()
        return rows
