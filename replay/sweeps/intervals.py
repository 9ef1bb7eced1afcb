"""Intervals by resampling runs."""

import numpy as np

from ...kernel.numeric.arrays import Array

RESAMPLES = 4000
_GROUPS = 2000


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


def interval_of_mean(values: Array) -> tuple[float, float]:
    """The same for a mean. Very many values are resampled in groups, which takes far less time."""
    if len(values) > 2 * _GROUPS:
        groups = np.random.default_rng(0).permutation(len(values)) % _GROUPS
        sums, sizes = resample(np.stack([np.bincount(groups, values), np.bincount(groups)], 1)).T
        return interval(sums / sizes)
    return interval(resample(values) / len(values))


def lower_median(values: Array) -> Array:
    """Along the last axis. It is one of the values, as the mean of two could be that of
    infinities.
    """
    return np.sort(values)[..., (values.shape[-1] - 1) // 2]
