"""Gradient descent on a network's weights, by backpropagation over a table's training rows.

The loss is the cross-entropy of classes, or half of the squared error in units of the target's
deviation. It is summed over the rows, and half of each squared weight is added, times the decay.
"""

from typing import NamedTuple

import numpy as np

from ...kernel import limits
from ...kernel.codes import FIRST_OWN_ACTIVATION, Activation, Aggregation, NodeKind
from ...kernel.networks.activations import activate
from ...kernel.networks.network import Network
from ...kernel.networks.programs import UNUSED, Programs, lay_out
from ...kernel.numeric import maths
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.jit import compiled, inlined
from ...kernel.numeric.lbfgs import dot, minimise
from ...kernel.state import Setup
from ...kernel.task import Descent
from .chances import to_chances

_LANES = 128  # rows at a time. The last bits of a gradient depend on it
_NUDGE = 1e-6  # for the slope of an activation that has no formula here


class Rows(NamedTuple):
    inputs: Array  # a row for each input, and a column for each of the table's rows
    wanted: Array  # a row for each output
    gain: float  # from an output to a logit, or to the target in deviations
    is_classes: bool


class _Room(NamedTuple):
    """Scratch, with a column for each lane. The first three have a row for each slot."""

    values: Array
    slopes: Array  # of each neuron's activation
    blame: Array  # how the loss changes with each value
    answers: Array
    totals: Array


def descend(network: Network, rows: Rows, descent: Descent) -> Array | None:
    """Each bias and then each enabled weight. None for a network with memory or unusual neurons."""
    genomes = network.alone().genomes
    genes, inputs = genomes.genes.only(genomes.indices[0]), len(rows.inputs)
    nodes, links = genes.nodes, genes.connections[genes.connections["enabled"] != 0]
    is_plain = (nodes["aggregation"] == Aggregation.SUM) & (nodes["kind"] != NodeKind.LTC)
    if network.has_memory or not (is_plain & (nodes["activation"] < FIRST_OWN_ACTIVATION)).all():
        return None
    defaults = network.alone().programs.output_defaults
    programs = lay_out(genes, np.zeros(1), Setup(inputs, len(defaults)), defaults, ())
    order = links["target"].argsort(kind="stable")  # in which a program has them
    neurons = np.concatenate([nodes["id"], links["target"][order]])
    # An output's values count as what they do to the answer, so that one decay suits all.
    units = np.where(neurons < inputs + len(defaults), rows.gain, 1.0)
    is_free = np.concatenate([nodes["has_bias"], np.ones(len(links))])
    decays = np.concatenate([np.zeros(len(nodes)), np.full(len(links), descent.decay)])
    slots = np.empty((3, programs.slots, _LANES))
    room = _Room(slots[0], slots[1], slots[2], np.empty((len(defaults), _LANES)), np.empty(_LANES))

    def loss(point: Array) -> tuple[float, Array]:
        gradient, pull = np.zeros(len(point)), decays * point
        error = _backpropagate(programs, point / units, rows, room, gradient)
        return error + dot(pull, point) / 2, (gradient / units + pull) * is_free

    start = np.concatenate([nodes["bias"], links["weight"][order]]) * units
    with np.errstate(all="ignore"):  # a step that overflows is halved
        found = (minimise(loss, start, descent.steps) / units).clip(
            -limits.WEIGHT_MAX, limits.WEIGHT_MAX
        )
    weights = np.empty(len(links))
    weights[order] = found[len(nodes) :]
    return np.concatenate([found[: len(nodes)][nodes["has_bias"] != 0], weights]).astype(np.float32)


@compiled
def _backpropagate(
    programs: Programs, point: Array, rows: Rows, room: _Room, gradient: Array
) -> float:
    """The loss at `point`, which has a bias for each node and then each link's weight."""
    loss, first_link = 0.0, programs.slots - programs.inputs
    for start in range(0, rows.inputs.shape[1], _LANES):
        lanes = min(_LANES, rows.inputs.shape[1] - start)
        for slot in range(programs.slots):
            for lane in range(lanes):
                room.blame[slot, lane] = 0.0
        for slot in range(programs.inputs):
            for lane in range(lanes):
                room.values[slot, lane] = rows.inputs[slot, start + lane]
        _forward(programs, point, point[first_link:], room, lanes)
        loss += _blame_outputs(programs, rows, room, start, lanes)
        _backward(programs, point[first_link:], room, lanes, gradient)
    return loss


@inlined
def _forward(programs: Programs, biases: Array, weights: Array, room: _Room, lanes: int) -> None:
    for step in programs.steps[: programs.step_offsets[1]]:
        own, slopes = room.values[step.slot, :lanes], room.slopes[step.slot]
        bias = biases[step.slot - programs.inputs]
        for lane in range(lanes):
            own[lane] = bias
        for at in range(step.first_link, step.stop_link):
            weight, source = step.response * weights[at], room.values[programs.links[at].slot]
            for lane in range(lanes):
                own[lane] += weight * source[lane]
        _activate_with_slopes(step.activation, own, slopes)


@inlined
def _activate_with_slopes(activation: int, own: Array, slopes: Array) -> None:
    """In place. The common activations get loops of their own, which the compiler vectorises."""
    if activation == Activation.IDENTITY:
        for lane in range(len(own)):
            slopes[lane] = 1.0
    elif activation == Activation.TANH:
        for lane in range(len(own)):
            own[lane] = maths.tanh(own[lane])
            slopes[lane] = 1.0 - own[lane] * own[lane]
    elif activation == Activation.SIN:
        for lane in range(len(own)):
            nudged, value = maths.sin(own[lane] + _NUDGE), maths.sin(own[lane])
            own[lane], slopes[lane] = value, (nudged - value) / _NUDGE
    else:
        for lane in range(len(own)):
            nudged, value = (
                activate(activation, own[lane] + _NUDGE),
                activate(activation, own[lane]),
            )
            own[lane], slopes[lane] = value, (nudged - value) / _NUDGE


@inlined
def _blame_outputs(programs: Programs, rows: Rows, room: _Room, start: int, lanes: int) -> float:
    """The loss of these lanes. The slope of either loss by a logit is the answer less the truth."""
    answers, loss = room.answers, 0.0
    for which in range(len(answers)):
        slot, default = programs.output_slots[0, which], programs.output_defaults[which]
        for lane in range(lanes):
            value = default if slot == UNUSED else room.values[slot, lane]
            answers[which, lane] = rows.gain * value
            if rows.is_classes:
                loss -= rows.wanted[which, start + lane] * maths.clip(rows.gain * value, -700, 700)
    if rows.is_classes:
        to_chances(answers, room.totals[:lanes])
        for lane in range(lanes):  # apart from the sum, whose fixed order would stop vectorisation
            room.totals[lane] = maths.log(room.totals[lane])
        for lane in range(lanes):
            loss += room.totals[lane]
    for which in range(len(answers)):
        slot = programs.output_slots[0, which]
        for lane in range(lanes):
            error = answers[which, lane] - rows.wanted[which, start + lane]
            loss += 0.0 if rows.is_classes else error * error / 2
            if slot != UNUSED:
                room.blame[slot, lane] = rows.gain * error
    return loss


@inlined
def _backward(programs: Programs, weights: Array, room: _Room, lanes: int, gradient: Array) -> None:
    first_link = programs.slots - programs.inputs
    for nth in range(programs.step_offsets[1] - 1, -1, -1):
        step = programs.steps[nth]
        blame = room.blame[step.slot, :lanes]
        gradient[step.slot - programs.inputs] += dot(blame, room.slopes[step.slot, :lanes])
        response, slopes = step.response, room.slopes[step.slot]
        for lane in range(lanes):
            blame[lane] *= response * slopes[lane]
        for at in range(step.first_link, step.stop_link):
            slot = programs.links[at].slot
            gradient[first_link + at] += dot(blame, room.values[slot, :lanes])
            if slot >= programs.inputs:
                theirs, weight = room.blame[slot], weights[at]
                for lane in range(lanes):
                    theirs[lane] += weight * blame[lane]
