"""Two poles on a cart (Wieland 1991), as in Stanley's NEAT C++ code, for many carts at once.

The carts are one flat array with a block of lanes for each variable. The offsets are constants,
which lets the compiler put the lanes in vector registers.
"""

from ...kernel.arrays import Array
from ...kernel.jit import compiled, inlined
from ...kernel.maths import cos_small, sin_small

LANES = 16
X, VELOCITY, LONG_ANGLE, LONG_SPIN, SHORT_ANGLE, SHORT_SPIN, SIZE = range(0, 7 * LANES, LANES)

_GRAVITY = -9.8
_CART_MASS = 1.0
_LONG_MASS, _LONG_HALF_LENGTH = 0.1, 0.5
_SHORT_MASS, _SHORT_HALF_LENGTH = 0.01, 0.05
_HINGE_FRICTION = 0.000002  # the cart has none in this variant
_SUBSTEPS, _SUBSTEP_SECONDS = 2, 0.01


@inlined
def _pole(angle: float, spin: float, mass: float, half: float) -> tuple[float, float, float, float]:
    """Its cosine, its pull, and the force and mass that it adds to the cart's."""
    # A pole past the range of these two has long since failed.
    sine, cosine = sin_small(angle), cos_small(angle)
    pull = _GRAVITY * sine + _HINGE_FRICTION / (mass * half) * spin
    force = mass * half * spin * spin * sine + 0.75 * mass * pull * cosine
    return cosine, pull, force, mass * (1.0 - 0.75 * cosine * cosine)


@inlined
def _differentiate(carts: Array, forces: Array, slopes: Array, lanes: int) -> None:
    for lane in range(lanes):
        long_spin, short_spin = carts[LONG_SPIN + lane], carts[SHORT_SPIN + lane]
        long_cosine, long_pull, long_force, long_mass = _pole(
            carts[LONG_ANGLE + lane], long_spin, _LONG_MASS, _LONG_HALF_LENGTH
        )
        short_cosine, short_pull, short_force, short_mass = _pole(
            carts[SHORT_ANGLE + lane], short_spin, _SHORT_MASS, _SHORT_HALF_LENGTH
        )
        push = (forces[lane] + long_force + short_force) / (_CART_MASS + long_mass + short_mass)
        slopes[X + lane], slopes[VELOCITY + lane] = carts[VELOCITY + lane], push
        slopes[LONG_ANGLE + lane], slopes[SHORT_ANGLE + lane] = long_spin, short_spin
        slopes[LONG_SPIN + lane] = -0.75 / _LONG_HALF_LENGTH * (push * long_cosine + long_pull)
        slopes[SHORT_SPIN + lane] = -0.75 / _SHORT_HALF_LENGTH * (push * short_cosine + short_pull)


@inlined
def _push(carts: Array, forces: Array, scratch: Array, lanes: int) -> None:
    slopes, probe, total = scratch[0], scratch[1], scratch[2]
    for _ in range(_SUBSTEPS):
        for variable in range(0, SIZE, LANES):
            for lane in range(lanes):
                probe[variable + lane], total[variable + lane] = carts[variable + lane], 0.0
        for weight, reach in ((1.0, 0.5), (2.0, 0.5), (2.0, 1.0), (1.0, 0.0)):
            _differentiate(probe, forces, slopes, lanes)
            for variable in range(0, SIZE, LANES):
                for lane in range(lanes):
                    at = variable + lane
                    total[at] += weight * slopes[at]
                    probe[at] = carts[at] + reach * _SUBSTEP_SECONDS * slopes[at]
        for variable in range(0, SIZE, LANES):
            for lane in range(lanes):
                carts[variable + lane] += _SUBSTEP_SECONDS / 6.0 * total[variable + lane]


@compiled
def push_carts(carts: Array, forces: Array, scratch: Array, used: int) -> None:
    """One action of 0.02 s, in two Runge-Kutta steps. `scratch` has three rows of SIZE.

    A long episode ends up alone, and then a single lane is faster than any vector.
    """
    if used == 1:
        _push(carts, forces, scratch, 1)
    else:
        _push(carts, forces, scratch, LANES)
