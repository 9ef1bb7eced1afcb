"""Functions made of IEEE basic operations alone, so that every CPU gives the same bits.

libm and NumPy choose their code by CPU, and the choices round differently.
"""

import math

import numpy as np

from .jit import inlined

# Adding this rounds a double to a whole number, which is left in the low bits of the sum.
_ROUNDER = 1.5 * 2**52
# Each constant is split so that its first part times a whole number is exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_HALF_PI_HIGH, _HALF_PI_LOW = 1.5707963267341256, 6.077100506506192e-11
LN2 = _LN2_HIGH + _LN2_LOW
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD

# Taylor coefficients, highest power first.
_EXP_EVEN = tuple(1 / math.factorial(n) for n in range(12, -1, -2))
_EXP_ODD = tuple(1 / math.factorial(n) for n in range(13, 0, -2))
_ATANH = tuple(1 / n for n in range(21, 0, -2))
_SIN = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(15, 0, -2))
_COS = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(16, -1, -2))


@inlined
def clip(x: float, low: float, high: float) -> float:
    """NaN stays NaN."""
    x = low if x < low else x
    return high if x > high else x


@inlined
def _polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


@inlined
def exp(x: float) -> float:
    """Saturates beyond 708 in magnitude, so it is never zero or infinite."""
    x = clip(x, -708.0, 708.0)
    shifted = x * (1.0 / LN2) + _ROUNDER
    twos = shifted - _ROUNDER
    rest = x - twos * _LN2_HIGH - twos * _LN2_LOW
    square = rest * rest
    scale = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
    return (_polynomial(square, _EXP_EVEN) + rest * _polynomial(square, _EXP_ODD)) * scale


@inlined
def log(x: float) -> float:
    """For x from 1e-300 up. Infinity counts as the largest number, and NaN stays NaN."""
    bits = np.float64(clip(x, 1e-300, 1e308)).view(np.int64)
    twos = (bits - _ROOT_HALF_BITS) >> 52
    rest = np.int64(bits - (twos << 52)).view(np.float64)  # within a factor of root 2 from 1
    ratio = (rest - 1.0) / (rest + 1.0)
    small = 2.0 * ratio * _polynomial(ratio * ratio, _ATANH) + twos * _LN2_LOW
    return twos * _LN2_HIGH + small if x == x else x


@inlined
def sigmoid(x: float) -> float:
    return 1.0 / (1.0 + exp(-x))


@inlined
def tanh(x: float) -> float:
    return 2.0 * sigmoid(2.0 * x) - 1.0


@inlined
def sin_small(x: float) -> float:
    """Within 1e-14 up to one radian."""
    return x * _polynomial(x * x, _SIN)


@inlined
def cos_small(x: float) -> float:
    """Within 1e-14 up to one radian."""
    return _polynomial(x * x, _COS)


@inlined
def _turned_sin(x: float, quarter_turns: int) -> float:
    x = clip(x, -1e6, 1e6)  # past this the reduction below is not exact
    shifted = x * (2.0 / math.pi) + _ROUNDER
    quarters = shifted - _ROUNDER
    rest = x - quarters * _HALF_PI_HIGH - quarters * _HALF_PI_LOW
    quadrant = np.float64(shifted).view(np.int64) + quarter_turns
    sine, cosine = sin_small(rest), cos_small(rest)  # both, so that there is no branch
    value = cosine if quadrant & 1 else sine
    return -value if quadrant & 2 else value


@inlined
def sin(x: float) -> float:
    return _turned_sin(x, 0)


@inlined
def cos(x: float) -> float:
    return _turned_sin(x, 1)


@inlined
def beats(score: float, rival: float) -> bool:
    """Whether `score` is strictly higher, where NaN loses to everything."""
    return score == score and not score <= rival
