"""neat-python's aggregations as Python functions, such as `sum_aggregation`."""

import math
import statistics
from collections.abc import Callable, Iterable

from evotape.neat.math_util import mean


def sum_aggregation(x: Iterable[float]) -> float:
    return sum(x)


def product_aggregation(x: Iterable[float]) -> float:
    return math.prod(x)


def max_aggregation(x: Iterable[float]) -> float:
    return max(x, default=0.0)


def min_aggregation(x: Iterable[float]) -> float:
    return min(x, default=0.0)


def maxabs_aggregation(x: Iterable[float]) -> float:
    return max(x, key=abs, default=0.0)


def median_aggregation(x: Iterable[float]) -> float:
    return statistics.median(list(x) or [0.0])


def mean_aggregation(x: Iterable[float]) -> float:
    return mean(list(x) or [0.0])


BY_NAME: dict[str, Callable[[Iterable[float]], float]] = {
    name.removesuffix("_aggregation"): function
    for name, function in dict(globals()).items()
    if name.endswith("_aggregation")
}
