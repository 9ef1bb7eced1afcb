"""Nearest neighbours among points that are in order of their first value.

A search goes outward from its own place, and ends once that value alone is too far. In two
dimensions that visits about the square root of the points, and with many it nears all of them.
"""

from typing import NamedTuple, Self

import numpy as np

from ...codes import NOBODY
from ...numeric.arrays import Array
from ...numeric.jit import compiled, inlined


class Nearest(NamedTuple):
    """Those found so far, the nearest first. A place that is still empty is infinitely far."""

    squares: Array  # of their distances
    rows: Array

    @classmethod
    def blank(cls, count: int) -> Self:
        return cls(np.empty(count), np.empty(count, np.int64))


@inlined
def clear(nearest: Nearest) -> None:
    for at in range(len(nearest.rows)):
        nearest.squares[at], nearest.rows[at] = np.inf, NOBODY


@compiled
def gather(point: Array, points: Array, first_row: int, own_row: int, nearest: Nearest) -> None:
    """Take in those of the points that are nearer. They count as the rows from `first_row` on."""
    low, high, last = 0, len(points), len(nearest.rows) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if points[middle, 0] < point[0] else (low, middle)
    left, right = low - 1, low
    while left >= 0 or right < len(points):
        to_left = point[0] - points[left, 0] if left >= 0 else np.inf
        to_right = points[right, 0] - point[0] if right < len(points) else np.inf
        row, gap = (left, to_left) if to_left < to_right else (right, to_right)
        left, right = (left - 1, right) if to_left < to_right else (left, right + 1)
        square = gap * gap
        if square >= nearest.squares[last]:
            return
        for axis in range(1, len(point)):
            square += (points[row, axis] - point[axis]) * (points[row, axis] - point[axis])
        if square < nearest.squares[last] and first_row + row != own_row:
            at = last
            while at > 0 and nearest.squares[at - 1] > square:
                nearest.squares[at] = nearest.squares[at - 1]
                nearest.rows[at] = nearest.rows[at - 1]
                at -= 1
            nearest.squares[at], nearest.rows[at] = square, first_row + row
