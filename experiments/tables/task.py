"""A table as a task. Training rows select, validation rows are watched, test rows judge."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...kernel.networks.network import Network, Networks
from ...kernel.networks.programs import UNUSED, Programs
from ...kernel.networks.stepping import lanes_for, step_rows
from ...kernel.networks.table import rows_apart
from ...kernel.numeric.arrays import Array, frozen
from ...kernel.numeric.jit import compiled, inlined
from ...kernel.task import Actuator, Descent, Facts, Scores, Sensor
from . import gradient
from .chances import to_chances
from .dataset import Dataset
from .fitting import LOGIT_GAIN, REGRESSION_GAIN, mean_and_deviation
from .splitting import PARTS, TRAINING, VALIDATION

#: Errors are summed over so many rows at a time. The last bits of a fitness depend on that, so it
#: is part of the task's definition, and no constant to tune for a cache.
ROWS_IN_A_SUM = 256


class TableTask:
    """Fitness is 1 - (its squared error) / (that of always giving the training mean).

    So 0 is the trivial answer's and 1 is perfect. For classes, the error is of their chances.
    """

    def __init__(
        self, name: str, dataset: Dataset, goal: float | None, context: dict[str, Any]
    ) -> None:
        encoding = dataset.encoding
        self.dataset = dataset
        sensors = tuple(
            Sensor(f.name or "(no name)", f.size, labels=f.labels) for f in encoding.features
        )
        classes = (encoding.classes or ())[-encoding.outputs :]
        actuators = (Actuator(encoding.target, encoding.outputs, labels=classes),)
        self.facts = Facts(
            name,
            sensors,
            actuators,
            linear_outputs=True,
            goal=goal,
            context=context,
            has_gradient=True,
            validates_on_sample=True,
        )
        if encoding.classes is None:
            wanted = (dataset.targets[None] - encoding.offset) * (REGRESSION_GAIN / encoding.gain)
        else:
            is_class = dataset.targets == np.arange(len(encoding.classes))[:, None]
            wanted = is_class[-encoding.outputs :].astype(float)
        training = wanted[:, dataset.parts == TRAINING]
        usual = np.array([[math.fsum(row.tolist()) / len(row)] for row in training])
        self._parts = [_Part(dataset, wanted, usual, part) for part in (TRAINING, VALIDATION)]

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        is_classes = self.dataset.encoding.classes is not None
        fitness, validation = (part.skill(networks.programs, is_classes) for part in self._parts)
        return Scores(fitness, np.zeros(len(networks), np.bool_), validation)

    def descend(self, network: Network, descent: Descent) -> Array | None:
        is_classes, training = self.dataset.encoding.classes is not None, self._parts[0]
        gain = LOGIT_GAIN if is_classes else REGRESSION_GAIN
        rows = gradient.Rows(frozen(training.inputs), frozen(training.wanted), gain, is_classes)
        return gradient.descend(network, rows, descent)

    def report(self, champion: Network) -> dict[str, Any]:
        """The champion beside the trivial answer on each part, in words and in numbers."""
        dataset = self.dataset
        encoding, targets, parts = dataset.encoding, dataset.targets, dataset.parts
        answers = encoding.values(rows_apart(champion.alone()[0], dataset.inputs.T))
        seen = targets[parts == TRAINING]
        usual: Any = (
            int(np.bincount(seen.astype(int)).argmax())
            if encoding.classes
            else mean_and_deviation(seen)[0]
        )
        report: dict[str, Any] = {"left_out": list(dataset.left_out)}
        for part in np.unique(parts)[::-1].tolist():
            label = PARTS[part]
            truth, given = targets[parts == part], answers[parts == part]
            rows = f"on {len(truth):,} rows; always answering"
            if encoding.classes:
                ours, trivial = (float((truth == each).mean()) for each in (given, usual))
                words = f"accuracy {ours:.1%} {rows} {encoding.classes[usual]} gives {trivial:.1%}"
            else:
                ours, trivial = (
                    math.hypot(*(truth - each)) / len(truth) ** 0.5 for each in (given, usual)
                )
                words = f"root mean square error {ours:.4g} {rows} the mean gives {trivial:.4g}"
            report |= {label: words, f"{label}_score": ours, f"{label}_baseline": trivial}
        return report


class _Part:
    def __init__(self, dataset: Dataset, wanted: Array, usual: Array, part: int) -> None:
        rows = dataset.parts == part
        self.inputs = np.ascontiguousarray(dataset.inputs[:, rows])
        self.wanted = np.ascontiguousarray(wanted[:, rows])
        self._trivial_error = math.fsum(np.square(self.wanted - usual).ravel().data) or 1.0

    def skill(self, programs: Programs, is_classes: bool) -> Array:
        errors = np.zeros(len(programs.output_slots))
        values, sums = lanes_for(programs, self.inputs[:, :ROWS_IN_A_SUM])
        lanes = _Lanes(values, sums, np.empty((len(self.wanted), len(sums))))
        _sum_errors(programs, lanes, frozen(self.inputs), frozen(self.wanted), is_classes, errors)
        return 1.0 - errors / self._trivial_error


class _Lanes(NamedTuple):
    """Room for some of the rows, side by side."""

    values: Array
    sums: Array
    answers: Array


@compiled
def _sum_errors(
    programs: Programs, lanes: _Lanes, inputs: Array, wanted: Array, is_classes: bool, errors: Array
) -> None:
    """All in one call, which other threads do not have to wait for."""
    gain = LOGIT_GAIN if is_classes else REGRESSION_GAIN
    for start in range(0, inputs.shape[1], ROWS_IN_A_SUM):
        rows = min(ROWS_IN_A_SUM, inputs.shape[1] - start)
        for slot in range(len(inputs)):
            for lane in range(rows):
                lanes.values[slot, lane] = inputs[slot, start + lane]
        for network in range(len(errors)):
            step_rows(programs, network, lanes.values, lanes.sums)
            for which in range(len(wanted)):
                _scale_output(programs, network, which, gain, lanes)
            if is_classes:
                to_chances(lanes.answers, lanes.sums[:rows])
            total = 0.0
            for which in range(len(wanted)):
                for lane in range(rows):
                    error = lanes.answers[which, lane] - wanted[which, start + lane]
                    total += error * error
            errors[network] += total


@inlined
def _scale_output(programs: Programs, network: int, which: int, gain: float, lanes: _Lanes) -> None:
    slot, answers = programs.output_slots[network, which], lanes.answers[which]
    default, outputs = programs.output_defaults[which], lanes.values[max(slot, 0)]
    for lane in range(len(answers)):
        answers[lane] = gain * (default if slot == UNUSED else outputs[lane])
