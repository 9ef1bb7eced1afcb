"""A layer of Liquid Time-Constant neurons (Hasani et al. 2021), with a linear readout.

A neuron follows dx/dt = -(1/tau + f) x + f, where f = GAIN / tau * sigmoid(drive). So its effective
time constant lies between tau and tau / (1 + GAIN), as the input has it. A tau of 0 has no memory.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...errors import SettingError, unknown
from ...numeric import maths
from ...numeric.arrays import Array, frozen
from ...numeric.jit import inlined
from .weights import Weights

GAIN = 4.0
REST = 0.4  # the middle of a neuron's range
NEURONS_MAX = 64
WEIGHT_MAX = 1e6
_SUBSTEPS = 3  # in a generation


class Layer(NamedTuple):
    time_constants: Array
    start: Array  # each neuron's value before the first step
    drive: Array  # a column for each neuron; rows for the bias, the inputs, and then the neurons
    readout: Array  # a row for each output; columns for the bias, and then the neurons


def layer_of(weights: Weights, level: str, inputs: Sequence[str], outputs: Sequence[str]) -> Layer:
    """From the rows whose names start with `level`. One that is not there is all 0, or REST."""
    given = {key: row for key, row in weights.items() if key.startswith(f"{level}.")}
    time_constants = np.array(given.pop(f"{level}.time_constant", ()), np.float64)
    count = len(time_constants)
    if count > NEURONS_MAX or not (time_constants >= 0).all():
        raise SettingError(f"{level}.time_constant must be at most {NEURONS_MAX} times, from 0 up")
    drive, readout = np.zeros((1 + len(inputs) + count, count)), np.zeros((len(outputs), 1 + count))
    start = np.full(count, REST)
    names = [
        "start",
        "bias",
        *(f"input.{name}" for name in inputs),
        *(f"neuron.{n}" for n in range(count)),
    ]
    names += [f"output.{name}" for name in outputs]
    rows = {
        f"{level}.{name}": row for name, row in zip(names, (start, *drive, *readout), strict=True)
    }
    for key, row in given.items():
        if key not in rows:
            raise unknown("row of weights", key, rows)
        if len(row) != len(rows[key]) or not all(abs(each) <= WEIGHT_MAX for each in row):
            raise SettingError(f"{key} must be {len(rows[key])} numbers within {WEIGHT_MAX:g} of 0")
        rows[key][:] = row
    return Layer(frozen(time_constants), frozen(start), frozen(drive), frozen(readout))


@inlined
def step_layer(layer: Layer, inputs: Array, hidden: Array, times: Array, outputs: Array) -> None:
    """One generation. `times` gets the effective time constants. NaN in `hidden` starts afresh."""
    count, first_neuron = len(hidden), 1 + len(inputs)
    for neuron in range(count):
        known = hidden[neuron] if hidden[neuron] >= 0 else layer.start[neuron]
        hidden[neuron] = maths.clip(known, 0.0, 1.0)
    for _ in range(_SUBSTEPS):
        for neuron in range(count):
            drive = layer.drive[0, neuron]
            for at in range(len(inputs)):
                drive += layer.drive[1 + at, neuron] * inputs[at]
            for at in range(count):
                drive += layer.drive[first_neuron + at, neuron] * _centred(hidden[at])
            times[neuron] = GAIN * maths.sigmoid(drive)  # tau times f, until the last lines
        for neuron in range(count):
            # The paper's fused solver, multiplied through by tau.
            tau, pull = layer.time_constants[neuron] * _SUBSTEPS, times[neuron]
            hidden[neuron] = (tau * hidden[neuron] + pull) / (tau + 1.0 + pull)
    for neuron in range(count):
        times[neuron] = layer.time_constants[neuron] / (1.0 + times[neuron])
    for which in range(len(outputs)):
        outputs[which] = layer.readout[which, 0]
        for neuron in range(count):
            outputs[which] += layer.readout[which, 1 + neuron] * _centred(hidden[neuron])


@inlined
def _centred(x: float) -> float:
    """From -1 to 1."""
    return x / REST - 1.0
