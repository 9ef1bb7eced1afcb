"""One step of a network. `values` has a row for each slot and a column for each lane."""

import numpy as np

from .. import maths
from ..arrays import Array, Record
from ..codes import Activation, Aggregation, NodeKind
from ..jit import compiled, inlined
from .programs import UNUSED, Programs

STEEPNESS = 4.9  # Stanley and Miikkulainen's
LTC_SUBSTEPS = 6  # in one unit of time, which is one step of the network


@compiled
def activate(activation: int, x: float) -> float:
    if activation == Activation.STEEP_SIGMOID:
        return maths.sigmoid(STEEPNESS * x)
    if activation == Activation.SIGMOID:
        return maths.sigmoid(x)
    if activation == Activation.TANH:
        return maths.tanh(x)
    if activation == Activation.GAUSSIAN:
        return maths.exp(-x * x)
    if activation == Activation.RELU:
        return 0.0 if x < 0.0 else x
    if activation == Activation.SIN:
        return maths.sin(x)
    if activation == Activation.COS:
        return maths.cos(x)
    if activation == Activation.ABS:
        return -x if x < 0.0 else x
    if activation == Activation.STEP:
        return 1.0 if x > 0.0 else 0.0
    if activation == Activation.CLAMPED:
        return maths.clip(x, -1.0, 1.0)
    return x


@inlined
def _sum(step: Record, links: Array, values: Array, lane: int) -> float:
    total = 0.0
    for at in range(step.first_link, step.stop_link):
        total += links[at].weight * values[links[at].slot, lane]
    return total


@compiled
def _aggregate(step: Record, links: Array, values: Array, lane: int) -> float:
    """With no inputs a product is 1, and the others are 0."""
    count = step.stop_link - step.first_link
    if step.aggregation == Aggregation.SUM:
        return _sum(step, links, values, lane)
    if step.aggregation == Aggregation.MEAN:
        return _sum(step, links, values, lane) / count if count else 0.0
    result = 1.0 if step.aggregation == Aggregation.PRODUCT else 0.0
    for at in range(step.first_link, step.stop_link):
        term = links[at].weight * values[links[at].slot, lane]
        if step.aggregation == Aggregation.PRODUCT:
            result *= term
        elif at == step.first_link or (
            term > result if step.aggregation == Aggregation.MAX else term < result
        ):
            result = term
    return result


@compiled
def _neuron(step: Record, links: Array, values: Array, lane: int) -> float:
    """The next value of any neuron."""
    if step.kind != NodeKind.LTC:
        drive = step.bias + step.response * _aggregate(step, links, values, lane)
        return activate(step.activation, drive)
    # Hasani et al.'s fused solver for dx/dt = -(1/tau + f) x + f A, with `response` as A.
    # A sigmoid keeps f positive, and so x between 0 and A.
    before = x = values[step.slot, lane]
    for _ in range(LTC_SUBSTEPS):
        values[step.slot, lane] = x  # for a link from the neuron to itself
        f = maths.sigmoid(step.bias + _aggregate(step, links, values, lane))
        leak = 1.0 / np.float64(step.time_constant) + f
        x = (x + f * step.response / LTC_SUBSTEPS) / (1.0 + leak / LTC_SUBSTEPS)
    values[step.slot, lane] = before
    return x  # type: ignore[no-any-return]


@inlined
def _is_plain(step: Record) -> bool:
    return bool(step.aggregation == Aggregation.SUM and step.kind != NodeKind.LTC)


@inlined
def step_lane(programs: Programs, network: int, values: Array, lane: int) -> None:
    """Update one lane, whose inputs are in place."""
    first, stop = programs.step_offsets[network], programs.step_offsets[network + 1]
    pending = programs.slots if programs.synchronous else 0  # where new values wait
    for at in range(first, stop):
        step = programs.steps[at]
        if _is_plain(step):
            drive = step.bias + step.response * _sum(step, programs.links, values, lane)
            values[pending + step.slot, lane] = activate(step.activation, drive)
        else:
            values[pending + step.slot, lane] = _neuron(step, programs.links, values, lane)
    if pending:
        for at in range(first, stop):
            slot = programs.steps[at].slot
            values[slot, lane] = values[pending + slot, lane]


@inlined
def forget(programs: Programs, network: int, values: Array, lane: int) -> None:
    """Clear the network's memory in one lane."""
    for at in range(programs.step_offsets[network], programs.step_offsets[network + 1]):
        values[programs.steps[at].slot, lane] = 0.0


@inlined
def output(programs: Programs, network: int, which: int, values: Array, lane: int) -> float:
    slot = programs.output_slots[network, which]
    return programs.output_defaults[which] if slot == UNUSED else values[slot, lane]  # type: ignore[no-any-return]


def lanes_for(programs: Programs, inputs: Array) -> tuple[Array, Array]:
    """`values` and `sums` for `respond`, with a column of `inputs` in each lane.

    Idle lanes fill the last vector register, as a full one is faster than a few single lanes.
    """
    values = programs.new_values(-(-inputs.shape[1] // 8) * 8)
    values[: len(inputs), : inputs.shape[1]] = inputs
    return values, np.empty(values.shape[1])


@inlined
def respond(programs: Programs, network: int, values: Array, sums: Array) -> None:
    """One step from cleared memory in every lane at once, with `step_lane`'s very bits.

    `sums` is scratch, with an item for each lane.
    """
    first, stop = programs.step_offsets[network], programs.step_offsets[network + 1]
    pending = programs.slots if programs.synchronous else 0
    for at in range(first, stop if programs.remembers[network] else first):
        _fill(values[programs.steps[at].slot], 0.0)
    for at in range(first, stop):
        step = programs.steps[at]
        results = values[pending + step.slot]
        if _is_plain(step) and step.first_link < step.stop_link:
            for link in range(step.first_link, step.stop_link):
                weight, sources = programs.links[link].weight, values[programs.links[link].slot]
                is_first = link == step.first_link
                for lane in range(len(sums)):
                    sums[lane] = (0.0 if is_first else sums[lane]) + weight * sources[lane]
            _activate_lanes(step, sums, results)
        else:
            for lane in range(len(sums)):
                results[lane] = _neuron(step, programs.links, values, lane)
    if pending:
        for at in range(first, stop):
            slot = programs.steps[at].slot
            for lane in range(len(sums)):
                values[slot, lane] = values[pending + slot, lane]


@inlined
def _fill(row: Array, value: float) -> None:
    for lane in range(len(row)):
        row[lane] = value


@inlined
def _activate_lanes(step: Record, sums: Array, results: Array) -> None:
    """The common activations get loops of their own, which the compiler vectorises."""
    bias, response = step.bias, step.response
    if step.activation == Activation.STEEP_SIGMOID:
        for lane in range(len(sums)):
            results[lane] = maths.sigmoid(STEEPNESS * (bias + response * sums[lane]))
    elif step.activation == Activation.TANH:
        for lane in range(len(sums)):
            results[lane] = maths.tanh(bias + response * sums[lane])
    elif step.activation == Activation.SIN:
        for lane in range(len(sums)):
            results[lane] = maths.sin(bias + response * sums[lane])
    elif step.activation == Activation.IDENTITY or step.activation == Activation.RELU:
        floor = 0.0 if step.activation == Activation.RELU else -np.inf
        for lane in range(len(sums)):
            results[lane] = maths.clip(bias + response * sums[lane], floor, np.inf)
    elif step.activation == Activation.GAUSSIAN:
        for lane in range(len(sums)):
            drive = bias + response * sums[lane]
            results[lane] = maths.exp(-drive * drive)
    else:
        for lane in range(len(sums)):
            results[lane] = activate(step.activation, bias + response * sums[lane])
