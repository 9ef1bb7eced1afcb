"""Fitting a table's encoding to its training rows."""

import collections
import math
from collections.abc import Sequence

import numpy as np

from ...kernel.formats.cells import label_key
from ...kernel.formats.table_encoding import Feature
from ...kernel.numeric.arrays import Array

# A new network's outputs spread widely. These bring them to the scale of the answers.
REGRESSION_GAIN, LOGIT_GAIN = 0.1, 0.5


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
    mean = math.fsum((known / scale).data) / len(known)
    deviation = math.sqrt(math.fsum(np.square(known / scale - mean).data) / len(known))
    return mean * scale, deviation * scale if known.min() < known.max() else 1.0


def number_feature(name: str, training: Array) -> Feature:
    return Feature(name, *mean_and_deviation(training), bool(np.isnan(training).any()))


def category_feature(name: str, training: Sequence[str | None], most: int) -> Feature:
    """In order of frequency and then of first appearance, so their spelling cannot matter."""
    common = collections.Counter(filter(None, training)).most_common(most)
    return Feature(name, categories=tuple(label for label, _ in common))
