"""Intervals by resampling runs."""

import numpy as np

from ...kernel.numeric.arrays import Array

RESAMPLES = 4000


def resample(values: Array, stream: int = 0) -> Array:
    """Bootstrap sums of the columns of `values`, which has a row for each run."""
    random, runs = np.random.default_rng(stream), len(values)
    return np.array(
        [values[random.integers(runs, size=runs)].sum(axis=0) for _ in range(RESAMPLES)]
    )


def interval(estimates: Array) -> tuple[float, float]:
    """The 95% percentile interval, without interpolation, as estimates may be infinite."""
    low, high = np.quantile(estimates, [0.025, 0.975], method="inverted_cdf")
    return float(low), float(high)
