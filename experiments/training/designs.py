"""The shapes of controller that can be trained, each as an untrained network and a search space."""

import math
import statistics
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from ...kernel.codes import RATES, RUN_WIDE
from ...kernel.decide.control.inputs import INPUTS, SPECIES_INPUTS
from ...kernel.decide.control.learned import POOLED, SIGNALS, TASTES
from ...kernel.decide.control.outputs import level_of
from ...kernel.decide.control.search_inputs import SEARCH_INPUTS
from ...kernel.decide.control.weights import Weights
from ...kernel.errors import unknown
from ...kernel.numeric.arrays import Array
from . import rule

Rows = dict[str, list[float]]

#: The last three are `liquid` without its neurons, their memory, or their different paces.
DESIGNS = ("liquid", "conglomerate", "fixed", "memoryless", "equal-times")
TIME_CONSTANTS = (0.05, 64.0)  # in generations

#: For each output, a change of its level that is large enough to show, and is yet a fair try.
LEVEL_STEPS = {
    **dict(zip(RATES, (0.8, 0.4, 0.4, 0.8, 0.5, 0.7, 0.5, 0.4), strict=True)),
    "strategy_share": 0.25,
    "graft_rate": 0.7,
    "strategy_step": 0.35,
    "step_floor": 0.5,
    "centre_rate": 0.3,
    "adaptation_rate": 0.5,
    "growth_rate": 0.6,
    "output_gain": 0.45,
    "population": 0.3,
    "repeats": 0.3,
    "restart_rate": 1.5,
    "descent_steps": 0.0,  # no family to train on is a table
    **dict.fromkeys(TASTES, 1.0),
}
# The deviation of the search's noise, for the other kinds of weight.
_STEPS = {"time_constant": 0.25, "start": 0.0, "bias": 0.4, "input": 0.25, "neuron": 0.1}
_AT_REST = -math.log(5)  # the drive that holds a neuron in the middle of its range


def untrained(design: str) -> Rows:
    """The hand-written rule, as far as this design can hold it."""
    if design not in DESIGNS:
        raise unknown("design", design, DESIGNS)
    neurons = [] if design == "fixed" else list(rule.NEURONS.values())
    if design in ("memoryless", "equal-times"):
        mean = statistics.geometric_mean(each.time_constant for each in neurons)
        time = 0.0 if design == "memoryless" else round(mean, 2)
        neurons = [each._replace(time_constant=time) for each in neurons]
    levels = {name: level_of(name, value) for name, value in rule.USUAL.items()}
    if design != "conglomerate":
        return _layer("population", neurons, [*INPUTS, *SEARCH_INPUTS], levels)
    tastes = dict.fromkeys(TASTES, 0.0) | rule.FIRST_TASTES
    rows = _layer("population", neurons, [*INPUTS, *SEARCH_INPUTS, *POOLED], levels | tastes)
    own = {name: 0.0 for name in levels if name not in RUN_WIDE}
    return rows | _layer(
        "species", [*rule.SPECIES_NEURONS.values()], [*SPECIES_INPUTS, *SIGNALS], own
    )


def _layer(
    level: str, neurons: Sequence[rule.Neuron], inputs: Sequence[str], levels: Mapping[str, float]
) -> Rows:
    has_memory = any(each.time_constant for each in neurons)
    rows = {
        "time_constant": [each.time_constant for each in neurons],
        "start": [0.0] * len(neurons),  # off, as a slow one would else mislead for generations
        "bias": [
            _AT_REST - sum(w * neutral for w, neutral in each.hears.values()) for each in neurons
        ],
        **{
            f"input.{name}": [each.hears.get(name, (0.0,))[0] for each in neurons]
            for name in inputs
        },
        **{f"neuron.{at}": [0.0] * len(neurons) for at in range(len(neurons) * has_memory)},
    }
    for name, usual in levels.items():
        # A neuron counts from -1 when it is off to 1 when it is on.
        halves = [each.does.get(name, 0.0) / 2 for each in neurons]
        rows[f"output.{name}"] = [usual + sum(halves), *halves]
    return {f"{level}.{name}": row for name, row in rows.items() if row}


def started_from(rows: Rows, earlier: Weights) -> Rows:
    """`rows`, with what fits of an earlier controller. Fixed rates fit any design."""
    counts = [len(each.get("population.bias", ())) for each in (rows, earlier)]
    if all(counts) and counts[0] != counts[1]:  # its neurons mean something else, so it stays whole
        return {key: list(row) for key, row in earlier.items()}
    merged = dict(rows)
    for key in rows.keys() & earlier.keys():
        is_memory = key.endswith(".time_constant") and not (any(rows[key]) and any(earlier[key]))
        if len(earlier[key]) == len(rows[key]) and not is_memory:
            merged[key] = list(earlier[key])
        elif ".output." in key:
            merged[key] = [earlier[key][0], *[0.0] * (len(rows[key]) - 1)]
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
            _, kind, *name = key.split(".")
            steps, at = point[at : at + len(row)], at + len(row)
            if kind == "output":  # all of the row together make one fair try
                moved = row + LEVEL_STEPS[name[0]] * steps / math.sqrt(len(row))
            elif kind == "time_constant":
                steps = steps[0] if len(set(row)) == 1 else steps  # equal ones stay equal
                moved = np.clip(
                    np.multiply(row, np.exp(_STEPS[kind] * steps)), *TIME_CONSTANTS
                ) * np.sign(row)
            else:
                moved = row + _STEPS[kind] * steps
            rows[key] = (moved.round(4) + 0.0).tolist()
        return rows
