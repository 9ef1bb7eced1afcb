"""Boxes: point at the centre of the larger of two boxes, wherever they are in the picture."""

import itertools

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.networks.network import Networks
from ...kernel.networks.programs import Programs
from ...kernel.networks.stepping import output, step_rows
from ...kernel.networks.substrate import Substrate
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.jit import compiled
from ...kernel.task import Actuator, Facts, Scores, Sensor

_CELLS = 11


class Boxes:
    """75 pictures of 11 by 11 cells. The strongest output is the answer.

    Fitness, which is minimised, is the mean squared distance in cells from the answer to the
    centre. Solved when every answer is in the centre cell. With a `zoom`, each cell is that many
    pixels wide.
    """

    def __init__(self, zoom: int = 1) -> None:
        if zoom < 1 or zoom % 2 == 0:
            raise SettingError(f"zoom must be odd, so that a box has a centre, not {zoom}")
        self._zoom, side = zoom, _CELLS * zoom
        self.substrate = Substrate(((side, side), (side, side)), output_activation="identity")
        sensors, actuators = (Sensor("picture", side * side),), (Actuator("answer", side * side),)
        self.facts = Facts("boxes", sensors, actuators, minimise=True, has_criterion=True)
        pictures, centres = [], []
        for small in itertools.product(range(1, _CELLS, 2), repeat=2):
            for shift in ((0, 5), (5, 0), (5, 5)):
                # A large box that would cross the edge moves inside.
                row, column = np.clip(np.add(small, shift) % _CELLS, 1, _CELLS - 2)
                cells = np.zeros((_CELLS, _CELLS))
                cells[small] = cells[row - 1 : row + 2, column - 1 : column + 2] = 1.0
                pictures.append(cells.repeat(zoom, 0).repeat(zoom, 1).ravel())
                centres.append((row * zoom + zoom // 2, column * zoom + zoom // 2))
        self.pictures, self.centres = np.array(pictures), np.array(centres)

    def misses(self, networks: Networks) -> Array:
        """By network and picture: the rows and columns of pixels from the centre to the answer."""
        values = networks.programs.new_values(len(self.pictures))
        values[: self.facts.inputs] = self.pictures.T
        answers = np.zeros((len(networks), len(self.pictures)), np.int64)
        _answer(networks.programs, values, np.empty(len(self.pictures)), answers)
        return np.stack(np.divmod(answers, _CELLS * self._zoom), axis=-1) - self.centres  # type: ignore[no-any-return]

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        misses = self.misses(networks)
        fitness = (misses * misses).sum(axis=(1, 2)) / (len(self.pictures) * self._zoom**2)
        solved = abs(misses).max(axis=(1, 2)) <= self._zoom // 2
        return Scores(fitness, solved, np.full(len(networks), np.nan))


@compiled
def _answer(programs: Programs, values: Array, strongest: Array, answers: Array) -> None:
    for network in range(len(answers)):
        step_rows(programs, network, values, strongest)
        for pixel in range(len(programs.output_defaults)):
            for picture in range(len(strongest)):
                strength = output(programs, network, pixel, values, picture)
                if pixel == 0 or strength > strongest[picture]:
                    strongest[picture], answers[network, picture] = strength, pixel
