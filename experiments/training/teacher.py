"""Learning from forks: from one state of a run, other choices are tried, and the best imitated.

Each fork shifts the level of every output, and the threshold of every neuron, for the rest of the
run. The shifts of the forks that did best say what the controller should have chosen there. A
ridge regression on its neurons then finds the readout that comes nearest to all of those.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...kernel.codes import Role
from ...kernel.decide.control.liquid import REST
from ...kernel.decide.control.weights import Weights
from ...kernel.fold.control import Control
from ...kernel.numeric.arrays import Array
from .designs import LEVEL_STEPS, Rows
from .families import Trial
from .trials import Attempt, course, outcome, rewards, steered

FORKS = 8  # from one state, in mirrored pairs
_THRESHOLD_STEP = 0.7
_PACE, _RIDGE = 1.5, 0.25
_PULL = 0.01  # toward the start in each lesson, so that only a steady effect moves a weight far


class Example(NamedTuple):
    """What the forks from one state have taught."""

    neurons: Array  # their mean values in those forks, from -1 to 1
    shift: Array  # for each output and then each threshold, in steps
    attempts: list[Attempt]


def _outputs(weights: Weights) -> list[str]:
    return [key for key in weights if key.startswith("population.output.")]


def _steps(weights: Weights) -> Array:
    levels = [LEVEL_STEPS[key.rpartition(".")[2]] for key in _outputs(weights)]
    return np.array(levels + [_THRESHOLD_STEP] * len(weights.get("population.bias", ())))


def _shifted(weights: Weights, shift: Array) -> Rows:
    rows, outputs = {key: list(row) for key, row in weights.items()}, _outputs(weights)
    for key, level in zip(outputs, shift.tolist(), strict=False):
        rows[key][0] += level
    for neuron, threshold in enumerate(shift[len(outputs) :].tolist()):
        rows["population.bias"][neuron] += threshold
    return rows


def try_forks(trial: Trial, weights: Weights, random: np.random.Generator) -> Example:
    """Half of the time from the start, and else from any generation of a run under `weights`."""
    seed, start = int(random.integers(2**31, 2**62)), None
    if random.random() < 0.5:
        moments = [None, *course(trial, steered(trial, weights), seed)][:-1]
        start = moments[random.integers(len(moments))]
    steps = _steps(weights)
    shifts = random.standard_normal((FORKS // 2, len(steps)))
    shifts, attempts, neurons = np.concatenate([shifts, -shifts]), [], []
    for shift in shifts:
        seen = []
        for moment in course(trial, steered(trial, _shifted(weights, steps * shift)), seed, start):
            seen.append(moment.state.part(Control).last_step)
        attempts.append(outcome(trial, moment))
        roles = np.array([role for role, _ in moment.state.part(Control).channels])
        own = np.flatnonzero(roles[seen[0].channel[: seen[0].length[0]]] == Role.HIDDEN)
        neurons.append(np.mean([step.value[own] for step in seen], axis=0) / REST - 1.0)
    return Example(np.mean(neurons, axis=0), rewards(attempts) @ shifts / FORKS, attempts)


def lesson(examples: Sequence[Example], outputs: int) -> list[float]:
    """The change to each output's row, and then to each threshold, in steps."""
    neurons, shifts = (np.array([each[at] for each in examples]) for at in (0, 1))
    usual, mean_shift = neurons.mean(axis=0), shifts.mean(axis=0)
    centred = neurons - usual
    spread = centred.T @ centred / len(examples) + _RIDGE * np.eye(len(usual))
    slopes = np.linalg.solve(spread, centred.T @ shifts[:, :outputs] / len(examples)).T
    rows = np.column_stack([mean_shift[:outputs] - slopes @ usual, slopes])
    return np.concatenate([rows.ravel(), mean_shift[outputs:]]).tolist()  # type: ignore[no-any-return]


class Pupil:
    """A controller's weights, as lessons change them."""

    def __init__(self, start: Rows) -> None:
        self._start, self.outputs = start, len(_outputs(start))
        self._changes: list[Array] = []

    def learn(self, change: Sequence[float]) -> None:
        so_far = (1.0 - _PULL) * self._changes[-1] if self._changes else 0.0
        self._changes.append(so_far + _PACE * np.array(change))

    @property
    def weights(self) -> Rows:
        return self._changed(self._changes[-1:])

    @property
    def answer(self) -> Rows:
        """The average over the later half of the lessons, which is steadier than the last."""
        return self._changed(self._changes[len(self._changes) // 2 :])

    def _changed(self, changes: list[Array]) -> Rows:
        rows, steps = dict(self._start), _steps(self._start)
        if not changes:
            return rows
        keys, change, at = _outputs(rows), np.mean(changes, axis=0), 0
        keys += ["population.bias"] * (len(steps) > len(keys))
        for key, step in zip(keys, steps, strict=False):
            moved, at = rows[key] + step * change[at : at + len(rows[key])], at + len(rows[key])
            rows[key] = (moved.round(4) + 0.0).tolist()
        return rows
