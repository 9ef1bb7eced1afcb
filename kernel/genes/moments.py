"""The mean and variance of a network's inputs, pooled as more rows are seen."""

import math
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Array, frozen
from ..numeric.jit import unchecked

#: An input that varies by less than this share of its mean is taken for a constant.
_LEAST_VARIATION = 1e-6


class Moments(NamedTuple):
    """A value for each input."""

    seen: Array  # how many finite values, as a double
    mean: Array
    variance: Array

    @classmethod
    def blank(cls, inputs: int) -> "Moments":
        return cls(np.zeros(inputs), np.zeros(inputs), np.zeros(inputs))

    def pooled(self, other: "Moments") -> "Moments":
        """Those of the rows of both. With a blank, they are the other's to the last bit."""
        count, gap = self.seen + other.seen, other.mean - self.mean
        share = other.seen / np.maximum(count, 1.0)
        within = (1.0 - share) * self.variance + share * other.variance
        return Moments(count, self.mean + share * gap, within + share * (1.0 - share) * gap * gap)


class Units(NamedTuple):
    """What standardises each input."""

    mean: Array
    spread: Array  # the standard deviation; for a constant the value's size, and at least 1
    reach: float  # the most by which a raw weight or bias exceeds its standardised size

    @classmethod
    def of(cls, moments: Moments) -> "Units":
        deviation, size = np.sqrt(moments.variance), np.abs(moments.mean)
        varies = deviation > _LEAST_VARIATION * size + 1e-12
        spread = np.where(varies, deviation, np.maximum(size, 1.0))
        reach = max(1.0 + math.fsum((size / spread).tolist()), 1.0 / spread.item(spread.argmin()))
        return cls(frozen(np.array(moments.mean)), frozen(spread), reach)


#: Larger inputs are left out, as their squares could pass the largest double.
INPUT_MAX = 1e30


@unchecked
def add_rows(moments: Moments, rows: Array) -> None:
    """Welford's update, in place. Its order of summing is the same on every CPU."""
    for row in range(len(rows)):
        for at in range(len(moments.seen)):
            value = rows[row, at]
            if abs(value) < INPUT_MAX:
                moments.seen[at] += 1.0
                gap = value - moments.mean[at]
                moments.mean[at] += gap / moments.seen[at]
                moved = gap * (value - moments.mean[at]) - moments.variance[at]
                moments.variance[at] += moved / moments.seen[at]
