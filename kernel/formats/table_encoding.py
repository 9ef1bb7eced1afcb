"""How a table's columns become a network's inputs, and its outputs become answers."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from ..numeric.arrays import Array
from .cells import clean, label_key, may_be_missing, parse
from .saved_json import structured

UNSEEN, MISSING = -1, -2  # in place of a position among the categories


@attrs.frozen(slots=False)
class Feature:
    """A number gives an input of (x - mean) / deviation, which is 0 where it is missing, and a
    second that says so if `flags_missing`. Categories give an input each, and unseen ones none."""

    name: str
    mean: float = 0.0
    deviation: float = attrs.field(default=1.0, validator=attrs.validators.gt(0))
    flags_missing: bool = False
    categories: tuple[str, ...] | None = None

    @property
    def size(self) -> int:
        return 1 + self.flags_missing if self.categories is None else len(self.categories)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.categories or (("value", "missing") if self.flags_missing else ())

    @functools.cached_property
    def codes(self) -> dict[float, int]:
        """The positions of the categories that are numbers, as an array of numbers holds them."""
        found: dict[float, int] = {}
        for at, label in enumerate(self.categories or ()):
            if (value := parse(label, ".")) is not None and not math.isnan(value):
                found.setdefault(value, at)
        return found

    def positions(self, cells: Sequence[Any]) -> Array:
        """Each cell's place among the categories, or else UNSEEN or MISSING."""
        found = {cell: self._position(cell) for cell in set(cells)}
        return np.array([found[cell] for cell in cells], np.int64)

    def encode(self, values: Array) -> Array:
        """A row for each of its inputs, from its numbers or its positions."""
        if self.categories is not None:
            return np.array(values == np.arange(self.size)[:, None], float)
        is_missing = np.isnan(values)
        scaled = np.where(is_missing, 0.0, values / self.deviation - self.mean / self.deviation)
        return np.array([scaled, is_missing][: self.size], float)

    @functools.cached_property
    def _known(self) -> dict[str | None, int]:
        return {label_key(each): at for at, each in enumerate(self.categories or ())}

    def _position(self, cell: Any) -> int:
        if cell is None or (isinstance(cell, float | np.floating) and math.isnan(cell)):
            return MISSING
        if not isinstance(cell, str) and cell in self.codes:
            return self.codes[cell]
        text = clean(str(cell))
        return self._known.get(label_key(text), MISSING if may_be_missing(text) else UNSEEN)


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

    @classmethod
    def of(cls, context: Mapping[str, Any]) -> "Encoding":
        return structured(context["table"], cls)

    @property
    def inputs(self) -> int:
        return sum(feature.size for feature in self.features)

    @property
    def outputs(self) -> int:
        return len(self.classes) if self.classes and len(self.classes) > 2 else 1

    def encode(self, columns: Sequence[Array]) -> Array:
        """A row for each input, from the numbers or positions of each feature."""
        pairs = zip(self.features, columns, strict=True)
        return np.concatenate([feature.encode(column) for feature, column in pairs])

    def answers(self, outputs: Array) -> Array:
        """For each row, the predicted number, or the chance of each class."""
        if self.classes is None:
            return self.values(outputs)[:, None]
        logits = self._logits(outputs)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def values(self, outputs: Array) -> Array:
        """The predicted number, or the position of the predicted class, for each row."""
        if self.classes is None:
            return self.offset + self.gain * outputs[:, 0]
        return self._logits(outputs).argmax(axis=1)  # type: ignore[no-any-return]

    def _logits(self, outputs: Array) -> Array:
        return self.gain * (outputs if self.outputs > 1 else np.pad(outputs, ((0, 0), (1, 0))))


@attrs.frozen
class FileForm:
    """How the training file was written. The defaults are for a network that does not say."""

    columns: tuple[str, ...] = ()  # all of them, with the target and those left out
    has_header: bool = True
    delimiter: str | None = None
    decimal: str | None = attrs.field(
        default=None, validator=attrs.validators.in_((None, ".", ","))
    )
    code_page: str | None = "cp1252"  # None for Unicode
    units: dict[str, str] = attrs.Factory(dict)  # of the columns that had one in each cell

    @classmethod
    def of(cls, context: Mapping[str, Any]) -> "FileForm":
        return structured(context.get("file", {}), cls)
