"""One step of a network. `values` has a row for each slot and a column for each lane."""

import numpy as np

from .. import maths
from ..arrays import Array, Record
from ..codes import Activation, Aggregation, NodeKind
from ..jit import compiled, inlined
from .programs import UNUSED, Programs

STEEPNESS = 4.9  # Stanley and Miikkulainen's
LEAK, SELU_SCALE, SELU_ALPHA = 0.005, 1.0507009873554805, 1.6732632423543772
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
    return x if activation == Activation.IDENTITY else _activate_rarely(activation, x)


@compiled
def _activate_rarely(activation: int, x: float) -> float:
    """Those that came for neat-python's programs, with the bounds that it puts on their input."""
    sharp = maths.clip(5.0 * x, -60.0, 60.0)
    if activation == Activation.SHARP_SIGMOID:
        return maths.sigmoid(sharp)
    if activation == Activation.SHARP_TANH:
        return 2.0 * maths.sigmoid(sharp) - 1.0
    if activation == Activation.SHARP_SIN:
        return maths.sin(sharp)
    if activation == Activation.SHARP_GAUSSIAN:
        return maths.exp(-5.0 * maths.clip(x * x, 0.0, 3.4 * 3.4))
    if activation == Activation.ELU:
        return x if x > 0.0 else maths.exp(x) - 1.0
    if activation == Activation.LEAKY_RELU:
        return x if x > 0.0 else LEAK * x
    if activation == Activation.SELU:
        return SELU_SCALE * (x if x > 0.0 else SELU_ALPHA * (maths.exp(x) - 1.0))
    if activation == Activation.SOFTPLUS:
        return 0.2 * maths.log(1.0 + maths.exp(sharp))
    if activation == Activation.INVERSE:
        return 1.0 / x if x != 0.0 else 0.0
    if activation == Activation.LOG:
        return maths.log(maths.clip(x, 1e-7, np.inf))
    if activation == Activation.EXP:
        return maths.exp(maths.clip(x, -60.0, 60.0))
    if activation == Activation.HAT:
        return maths.clip(1.0 - abs(x), 0.0, 1.0)
    return x * x if activation == Activation.SQUARE else x * x * x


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
    if step.aggregation == Aggregation.MEDIAN and count:
        low = _nth_least(step, links, values, lane, (count - 1) // 2)
        return low if count & 1 else (low + _nth_least(step, links, values, lane, count // 2)) / 2
    result = 1.0 if step.aggregation == Aggregation.PRODUCT else 0.0
    for at in range(step.first_link, step.stop_link):
        term = links[at].weight * values[links[at].slot, lane]
        if step.aggregation == Aggregation.PRODUCT:
            result *= term
        elif step.aggregation == Aggregation.MAXABS:
            result = term if at == step.first_link or abs(term) > abs(result) else result
        elif at == step.first_link or (
            term > result if step.aggregation == Aggregation.MAX else term < result
        ):
            result = term
    return result


@compiled
def _nth_least(step: Record, links: Array, values: Array, lane: int, nth: int) -> float:
    """Quickselect with no room to sort in: each term between the bounds is counted against all."""
    low, high = -np.inf, np.inf
    for candidate in range(step.first_link, step.stop_link):
        pivot = links[candidate].weight * values[links[candidate].slot, lane]
        if low <= pivot <= high:
            below = up_to = 0
            for at in range(step.first_link, step.stop_link):
                term = links[at].weight * values[links[at].slot, lane]
                below, up_to = below + (term < pivot), up_to + (term <= pivot)
            if below <= nth < up_to:
                return pivot  # type: ignore[no-any-return]
            low, high = (low, pivot) if nth < below else (pivot, high)
    return np.nan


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
    pending = programs.pending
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
def step_lanes(programs: Programs, networks: Array, values: Array, scratch: Array) -> None:
    """`step_lane` for another network in each lane, with its very bits.

    The lanes take their nth neurons together, so that sigmoids and sines are computed in vector
    registers. `scratch` has two rows, as wide as `values`. It is not for synchronous networks.
    """
    offsets, curved, waved, deepest = programs.step_offsets, scratch[0], scratch[1], 0
    for lane in range(len(networks)):
        deepest = max(deepest, offsets[networks[lane] + 1] - offsets[networks[lane]])
    # Counted from the end, the neurons that go together are outputs, or else all hidden.
    for left in range(deepest, 0, -1):
        waves = 0
        for lane in range(len(networks)):
            at = offsets[networks[lane] + 1] - left
            if at >= offsets[networks[lane]]:
                waves += _begin_neuron(programs, programs.steps[at], values, lane, curved, waved)
        for lane in range(len(curved)):
            curved[lane] = maths.sigmoid(curved[lane])
        for lane in range(len(waved) if waves else 0):
            waved[lane] = maths.sin(waved[lane])
        for lane in range(len(networks)):
            at = offsets[networks[lane] + 1] - left
            if at >= offsets[networks[lane]]:
                _end_neuron(programs.steps[at], values, lane, curved[lane], waved[lane])


@inlined
def _begin_neuron(
    programs: Programs, step: Record, values: Array, lane: int, curved: Array, waved: Array
) -> bool:
    """Leave what is to go through a sigmoid or a sine, or do it all. True if it needs the sine."""
    if not _is_plain(step):
        values[step.slot, lane] = _neuron(step, programs.links, values, lane)
        return False
    drive = step.bias + step.response * _sum(step, programs.links, values, lane)
    curved[lane], waved[lane] = (
        (2.0 if step.activation == Activation.TANH else STEEPNESS) * drive,
        drive,
    )
    if not _is_shared(step):
        values[step.slot, lane] = activate(step.activation, drive)
    return bool(step.activation == Activation.SIN)


@inlined
def _is_shared(step: Record) -> bool:
    kind = step.activation
    return bool(
        (kind == Activation.STEEP_SIGMOID) | (kind == Activation.TANH) | (kind == Activation.SIN)
    )


@inlined
def _end_neuron(step: Record, values: Array, lane: int, curved: float, waved: float) -> None:
    if _is_plain(step) and _is_shared(step):
        curved = 2.0 * curved - 1.0 if step.activation == Activation.TANH else curved
        values[step.slot, lane] = waved if step.activation == Activation.SIN else curved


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
    pending = programs.pending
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
