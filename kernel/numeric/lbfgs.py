"""Minimising by limited-memory BFGS (Liu and Nocedal, 1989), with the same bits on every CPU."""

from collections import deque
from collections.abc import Callable

import numpy as np

from .arrays import Array
from .jit import compiled

_MEMORY = 10  # pairs of a move and the change of the gradient that it brought
_HALVINGS_MAX = 20
_SUFFICIENT = 1e-4  # of the fall that the slope promises
_SETTLED = 1e-9  # a relative fall that is not worth another step


@compiled
def dot(a: Array, b: Array) -> float:
    """In four running sums, which a CPU can work on at once. Their order is fixed."""
    first = second = third = fourth = 0.0
    whole = len(a) - len(a) % 4
    for at in range(0, whole, 4):
        first += a[at] * b[at]
        second += a[at + 1] * b[at + 1]
        third += a[at + 2] * b[at + 2]
        fourth += a[at + 3] * b[at + 3]
    for at in range(whole, len(a)):
        first += a[at] * b[at]
    return (first + second) + (third + fourth)


def minimise(function: Callable[[Array], tuple[float, Array]], point: Array, steps: int) -> Array:
    """`function` gives a value and its gradient. The answer is never worse than the start."""
    value, gradient = function(point)
    history: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
    for _ in range(steps):
        if not 0 < dot(gradient, gradient) < np.inf:
            break
        move = _direction(gradient, history)
        for _ in range(_HALVINGS_MAX):
            new_value, new_gradient = function(point + move)
            if new_value <= value + _SUFFICIENT * min(dot(gradient, move), 0.0):
                break
            move = move / 2
        else:
            break
        change, fall = new_gradient - gradient, value - new_value
        if (curvature := dot(move, change)) > 0:
            history.append((move, change, curvature))
        point, value, gradient = point + move, new_value, new_gradient
        if fall <= _SETTLED * abs(value):
            break
    return point


def _direction(gradient: Array, history: deque[tuple[Array, Array, float]]) -> Array:
    """The two-loop recursion. With no history, it is downhill and of length 1."""
    if not history:
        return gradient / -np.sqrt(dot(gradient, gradient))  # type: ignore[no-any-return]
    direction, weights = -gradient, []
    for move, change, curvature in reversed(history):
        weights.append(dot(move, direction) / curvature)
        direction -= weights[-1] * change
    _, change, curvature = history[-1]
    direction *= curvature / dot(change, change)
    for (move, change, curvature), weight in zip(history, reversed(weights), strict=True):
        direction += (weight - dot(change, direction) / curvature) * move
    return direction
