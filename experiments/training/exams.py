"""Small generated tasks: a network answers fixed requests, and a function marks the answers."""

from collections.abc import Callable

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ...kernel.networks.network import Networks
from ...kernel.networks.programs import Programs
from ...kernel.networks.stepping import forget, lanes_for, output, step_lane, step_rows
from ...kernel.numeric.arrays import Array, frozen
from ...kernel.numeric.jit import compiled
from ...kernel.task import Actuator, Facts, Scores, Sensor

#: From answers by network, output and case, to scores.
Marker = Callable[[Array], Scores]


def facts_of(name: str, inputs: int, outputs: int = 1, **others: bool) -> Facts:
    return Facts(name, (Sensor("request", inputs),), (Actuator("answer", outputs),), **others)  # type: ignore[arg-type]


def _as_inputs(given: ArrayLike) -> Array:
    return frozen(np.array(given, float, order="C", ndmin=2))


@attrs.frozen(eq=False)
class Exam:
    """If the task needs memory, the cases are sequences of `length` steps, end to end."""

    facts: Facts
    inputs: Array = attrs.field(converter=_as_inputs)  # a row for each input
    marker: Marker
    length: int = 1

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        return self.marker(answers_of(networks, self.inputs, self.length))


def answers_of(networks: Networks, inputs: Array, length: int = 1) -> Array:
    """By network, output and case. Networks remember for `length` cases."""
    programs = networks.programs
    answers = np.empty((len(networks), len(programs.output_defaults), inputs.shape[1]))
    if length > 1:
        _answer_in_turn(programs, inputs, length, programs.new_values(1), answers)
    else:
        _answer_at_once(programs, *lanes_for(programs, inputs), answers)
    networks.note_inputs(inputs.T)
    return answers


def marked(fitness: Array, solved: Array) -> Scores:
    return Scores(fitness, solved, np.full(len(fitness), np.nan))


def all_right(targets: Array) -> Marker:
    """Solved when every answer is on its target's side of 0.5. A target of NaN is not marked."""
    wanted = np.array(targets, float, ndmin=2)
    counts = wanted == wanted

    def mark(answers: Array) -> Scores:
        errors = np.abs(answers[:, counts] - wanted[counts])
        return marked(-np.square(errors).sum(axis=1), errors.max(axis=1) < 0.5)

    return mark


def close_fit(targets: Array, goal: float) -> Marker:
    """The share of the variance explained. Every other case is kept for validation.

    Solved when both halves reach the goal, so fitting the noise does not pay.
    """
    wanted = np.array(targets, float, ndmin=2)

    def mark(answers: Array) -> Scores:
        with np.errstate(over="ignore", invalid="ignore"):
            errors = np.square(answers - wanted).reshape(len(answers), -1, 2).mean(axis=1)
        fitness, validation = 1.0 - errors.T / wanted.var()
        return Scores(fitness, np.minimum(fitness, validation) >= goal, validation)

    return mark


@compiled
def _answer_at_once(programs: Programs, values: Array, sums: Array, answers: Array) -> None:
    for network in range(len(answers)):
        step_rows(programs, network, values, sums)
        for which in range(answers.shape[1]):
            for case in range(answers.shape[2]):
                answers[network, which, case] = output(programs, network, which, values, case)


@compiled
def _answer_in_turn(
    programs: Programs, inputs: Array, length: int, values: Array, answers: Array
) -> None:
    for network in range(len(answers)):
        for case in range(answers.shape[2]):
            if case % length == 0:
                forget(programs, network, values, 0)
            for slot in range(len(inputs)):
                values[slot, 0] = inputs[slot, case]
            step_lane(programs, network, values, 0)
            for which in range(answers.shape[1]):
                answers[network, which, case] = output(programs, network, which, values, 0)
