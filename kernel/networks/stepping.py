"""One step of a network. `values` has a row for each slot and a column for each lane."""

from typing import NamedTuple

import numpy as np

from ..codes import FIRST_OWN_ACTIVATION, Activation, Aggregation, NodeKind
from ..numeric import maths
from ..numeric.arrays import Array
from ..numeric.jit import compiled, inlined
from .activations import STEEPNESS, activate
from .own_activations import compute_formula
from .programs import UNUSED, Programs, Step

LTC_SUBSTEPS = 6  # in one unit of time, which is one step of the network
_VECTOR = 8  # lanes. Idle ones fill the last vector, which is faster than a few single lanes


@inlined
def _sum(step: Step, links: Array, values: Array, lane: int) -> float:
    total = 0.0
    for at in range(step.first_link, step.stop_link):
        total += links[at].weight * values[links[at].slot, lane]
    return total


@compiled
def _aggregate(step: Step, links: Array, values: Array, lane: int) -> float:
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
def _nth_least(step: Step, links: Array, values: Array, lane: int, nth: int) -> float:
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
def _neuron(step: Step, links: Array, formulas: Array, values: Array, lane: int) -> float:
    """The next value of any neuron."""
    if step.kind != NodeKind.LTC:
        drive = step.bias + step.response * _aggregate(step, links, values, lane)
        if step.activation >= FIRST_OWN_ACTIVATION:
            terms = formulas[step.activation - FIRST_OWN_ACTIVATION]
            return compute_formula(terms, drive, values, lane)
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
def _is_plain(step: Step) -> bool:
    """Whether it is the usual kind of neuron, for which the steppers have fast paths."""
    is_built_in = step.activation < FIRST_OWN_ACTIVATION
    return is_built_in and step.aggregation == Aggregation.SUM and step.kind != NodeKind.LTC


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
            values[pending + step.slot, lane] = _neuron(
                step, programs.links, programs.formulas, values, lane
            )
    if pending:
        for at in range(first, stop):
            slot = programs.steps[at].slot
            values[slot, lane] = values[pending + slot, lane]


class Queue(NamedTuple):
    """Neurons of several lanes that wait for the same activation function."""

    drives: Array
    steps: Array
    lanes: Array

    @classmethod
    def with_room(cls, lanes: int) -> "Queue":
        drives = np.zeros(-(-lanes // _VECTOR) * _VECTOR)
        return cls(drives, np.empty(lanes, np.int64), np.empty(lanes, np.int64))


@inlined
def step_lanes(
    programs: Programs, networks: Array, values: Array, sigmoid_queue: Queue, sine_queue: Queue
) -> None:
    """`step_lane` for another network in each lane, with the same results to the last bit.

    The lanes take their nth neurons together, so that sigmoids and sines are computed in vector
    registers. It is not for synchronous networks.
    """
    offsets, deepest = programs.step_offsets, 0
    for lane in range(len(networks)):
        deepest = max(deepest, offsets[networks[lane] + 1] - offsets[networks[lane]])
    # Counted from the end, the neurons that go together are outputs, or else all hidden.
    for left in range(deepest, 0, -1):
        sigmoids = sines = 0
        for lane in range(len(networks)):
            at = offsets[networks[lane] + 1] - left
            if at < offsets[networks[lane]]:
                continue
            step = programs.steps[at]
            if not _is_plain(step):
                values[step.slot, lane] = _neuron(
                    step, programs.links, programs.formulas, values, lane
                )
                continue
            drive = step.bias + step.response * _sum(step, programs.links, values, lane)
            if step.activation == Activation.STEEP_SIGMOID:
                sigmoids = _join(sigmoid_queue, sigmoids, STEEPNESS * drive, at, lane)
            elif step.activation == Activation.TANH:
                sigmoids = _join(sigmoid_queue, sigmoids, 2.0 * drive, at, lane)
            elif step.activation == Activation.SIN:
                sines = _join(sine_queue, sines, drive, at, lane)
            else:
                values[step.slot, lane] = activate(step.activation, drive)
        _compute_sigmoids(programs.steps, sigmoid_queue, sigmoids, values)
        _compute_sines(programs.steps, sine_queue, sines, values)


@inlined
def _join(queue: Queue, place: int, drive: float, step: int, lane: int) -> int:
    """Put a neuron in the queue, and return the next free place."""
    queue.drives[place], queue.steps[place], queue.lanes[place] = drive, step, lane
    return place + 1


@inlined
def _compute_sigmoids(steps: Array, queue: Queue, count: int, values: Array) -> None:
    """A tanh is a scaled sigmoid, so one queue serves both."""
    for place in range(-(-count // _VECTOR) * _VECTOR):
        queue.drives[place] = maths.sigmoid(queue.drives[place])
    for place in range(count):
        step, value = steps[queue.steps[place]], queue.drives[place]
        is_tanh = step.activation == Activation.TANH
        values[step.slot, queue.lanes[place]] = 2.0 * value - 1.0 if is_tanh else value


@inlined
def _compute_sines(steps: Array, queue: Queue, count: int, values: Array) -> None:
    for place in range(-(-count // _VECTOR) * _VECTOR):
        queue.drives[place] = maths.sin(queue.drives[place])
    for place in range(count):
        values[steps[queue.steps[place]].slot, queue.lanes[place]] = queue.drives[place]


@inlined
def forget(programs: Programs, network: int, values: Array, lane: int) -> None:
    """Clear the network's memory in one lane."""
    for at in range(programs.step_offsets[network], programs.step_offsets[network + 1]):
        values[programs.steps[at].slot, lane] = 0.0


@inlined
def output(programs: Programs, network: int, which: int, values: Array, lane: int) -> float:
    slot = programs.output_slots[network, which]
    return programs.output_defaults[which] if slot == UNUSED else values[slot, lane]  # type: ignore[no-any-return]


def room_for_rows(programs: Programs, count: int) -> tuple[Array, Array]:
    """`values` and `sums` for `step_rows`, with a lane for each of so many rows."""
    lanes = -(-count // _VECTOR) * _VECTOR
    return programs.new_values(lanes), np.empty(lanes)


def lanes_for(programs: Programs, inputs: Array) -> tuple[Array, Array]:
    """The same, with a column of `inputs` in each lane."""
    values, sums = room_for_rows(programs, inputs.shape[1])
    values[: len(inputs), : inputs.shape[1]] = inputs
    return values, sums


@inlined
def load_rows(values: Array, inputs: Array, start: int) -> int:
    """Put the columns of `inputs` from `start` on into the lanes. Returns how many there were."""
    count: int = min(values.shape[1], inputs.shape[1] - start)
    for slot in range(len(inputs)):
        for lane in range(count):
            values[slot, lane] = inputs[slot, start + lane]
    return count


@inlined
def step_rows(programs: Programs, network: int, values: Array, sums: Array) -> None:
    """One step from cleared memory in every lane at once, with the same results as `step_lane`.

    `sums` is scratch, with an item for each lane.
    """
    first, stop = programs.step_offsets[network], programs.step_offsets[network + 1]
    pending = programs.pending
    if programs.remembers[network]:
        for at in range(first, stop):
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
                results[lane] = _neuron(step, programs.links, programs.formulas, values, lane)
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
def _activate_lanes(step: Step, sums: Array, results: Array) -> None:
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
