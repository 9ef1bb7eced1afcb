"""The helpers that programs take from neat-python."""

import math
import statistics
from collections.abc import Iterable


def mean(values: Iterable[float]) -> float:
    listed = list(map(float, values))
    return sum(listed) / len(listed)  # unlike statistics.fmean, it takes infinities


def variance(values: Iterable[float]) -> float:
    listed = list(map(float, values))
    centre = mean(listed)
    return mean((value - centre) * (value - centre) for value in listed)


def stdev(values: Iterable[float]) -> float:
    return math.sqrt(variance(values))


def softmax(values: Iterable[float]) -> list[float]:
    listed = list(values)
    top = max(listed)
    powers = [math.exp(value - top) for value in listed]
    total = sum(powers)
    return [power / total for power in powers]


median, median2 = statistics.median_high, statistics.median
