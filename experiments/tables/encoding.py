"""How a table's columns become a network's inputs, and its outputs become answers."""

import collections
import logging
import math
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from ...kernel.errors import SettingError
from ...kernel.numeric.arrays import Array
from .numbers import MISSING, NumberReader
from .reading import Sheet

CATEGORIES_MAX = 30  # inputs for one column; rarer values count as unseen
# A new network's outputs spread widely. These bring them to the scale of the answers.
REGRESSION_GAIN, LOGIT_GAIN = 0.1, 0.5
_UNSEEN, _MISSING = -1, -2
_log = logging.getLogger("evotape")


def label_key(cell: str) -> str | None:
    """What makes cells one category, or None if it is missing.

    Yes and YES are one, but in codes as short as Aa and aa the case is the meaning.
    """
    text = unicodedata.normalize("NFKC", cell).rstrip(".\0") or cell
    folded = text.casefold()
    return None if folded in MISSING else folded if len(text) > 2 or folded == "no" else text


def labels_of(cells: Sequence[str]) -> list[str | None]:
    """Each cell in the most common spelling of its category, or None if it is missing."""
    spellings: dict[str | None, str | None] = {None: None}
    common = collections.Counter(cells).most_common()
    spelled = {cell: spellings.setdefault(label_key(cell), cell) for cell, _ in common}
    return [spelled[cell] for cell in cells]


def mean_and_deviation(values: Array) -> tuple[float, float]:
    """With exact sums, which no CPU rounds its own way. A constant has a deviation of 1."""
    known = values[~np.isnan(values)]
    if not len(known):
        return 0.0, 1.0
    scale = float(np.abs(known).max()) or 1.0  # so that squares cannot overflow
    mean = math.fsum(known / scale) / len(known)
    deviation = math.sqrt(math.fsum(np.square(known / scale - mean)) / len(known))
    return mean * scale, deviation * scale if known.min() < known.max() else 1.0


@attrs.frozen
class Feature:
    """A number gives an input of (x - mean) / deviation, which is 0 where it is missing, and a
    second that says so if `flags_missing`. Categories give an input each, and unseen ones none."""

    name: str
    mean: float = 0.0
    deviation: float = attrs.field(default=1.0, validator=attrs.validators.gt(0))
    flags_missing: bool = False
    categories: tuple[str, ...] | None = None

    @classmethod
    def of_numbers(cls, name: str, training: Array) -> "Feature":
        return cls(name, *mean_and_deviation(training), bool(np.isnan(training).any()))

    @classmethod
    def of_labels(cls, name: str, training: Sequence[str | None]) -> "Feature":
        """In order of frequency and then of first appearance, so their spelling cannot matter."""
        common = collections.Counter(filter(None, training)).most_common(CATEGORIES_MAX)
        return cls(name, categories=tuple(label for label, _ in common))

    @property
    def size(self) -> int:
        return 1 + self.flags_missing if self.categories is None else len(self.categories)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.categories or (("value", "missing") if self.flags_missing else ())

    def positions(self, sheet: Sheet) -> Array:
        """Each row's place among the categories, or else _UNSEEN or _MISSING."""
        cells = sheet.cells(sheet.column(self.name))
        known = {label_key(each): at for at, each in enumerate(self.categories or ())}
        found = {
            cell: (known | {None: _MISSING}).get(label_key(cell), _UNSEEN) for cell in set(cells)
        }
        return np.array([found[cell] for cell in cells])

    def encode(self, sheet: Sheet, numbers: NumberReader) -> Array:
        """A row for each of its inputs."""
        if self.categories is not None:
            return np.array(self.positions(sheet) == np.arange(self.size)[:, None], float)
        values = numbers.read(sheet.column(self.name))
        is_missing = np.isnan(values)
        scaled = np.where(is_missing, 0.0, values / self.deviation - self.mean / self.deviation)
        return np.array([scaled, is_missing][: self.size], float)


@attrs.frozen
class Encoding:
    """It is fitted on the training rows alone, and saved with the champion."""

    features: tuple[Feature, ...]
    target: str
    classes: tuple[str, ...] | None  # None for regression
    #: A regression's answer is offset + gain * output. Classes have logits of gain * output, and
    #: of two classes the first has a logit of 0 and no output.
    offset: float
    gain: float

    @property
    def outputs(self) -> int:
        return len(self.classes) if self.classes and len(self.classes) > 2 else 1

    def inputs_of(self, sheet: Sheet, numbers: NumberReader) -> Array:
        """A row for each input, and a column for each row of the sheet."""
        return np.concatenate([feature.encode(sheet, numbers) for feature in self.features])

    def predict(
        self, sheet: Sheet, decimal: str | None, activate: Callable[[Array], Array]
    ) -> list[dict[str, Any]]:
        numeric = [sheet.column(f.name) for f in self.features if f.categories is None]
        self._mention_unseen(sheet)
        outputs = activate(self.inputs_of(sheet, NumberReader(sheet, numeric, decimal)).T)
        if outputs.shape[1] != self.outputs:
            raise SettingError("the network's outputs do not fit its classes")
        if self.classes is None:
            return [{self.target: value} for value in self.values(outputs).tolist()]
        logits = self._logits(outputs)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances = (odds / odds.sum(axis=1, keepdims=True)).tolist()
        return [
            {self.target: self.classes[best]}
            | {f"p({name})": chance for name, chance in zip(self.classes, row, strict=True)}
            for best, row in zip(self.values(outputs), chances, strict=True)
        ]

    def values(self, outputs: Array) -> Array:
        """The predicted number, or the position of the predicted class, for each row."""
        if self.classes is None:
            return self.offset + self.gain * outputs[:, 0]
        return self._logits(outputs).argmax(axis=1)  # type: ignore[no-any-return]

    def _logits(self, outputs: Array) -> Array:
        return self.gain * (outputs if self.outputs > 1 else np.pad(outputs, ((0, 0), (1, 0))))

    def _mention_unseen(self, sheet: Sheet) -> None:
        for feature in self.features:
            if feature.categories and len(
                unseen := np.flatnonzero(feature.positions(sheet) == _UNSEEN)
            ):
                example = sheet.rows[unseen[0]][sheet.column(feature.name)]
                message = "%s: %d rows have a value that the network does not know, such as %r"
                _log.warning(message, feature.name, len(unseen), example)
