"""Two poles on a cart (Wieland 1991), as in Stanley's NEAT C++ code, for many carts at once.

The carts are one flat array with a block of lanes for each variable. The offsets are constants,
which lets the compiler put the lanes in vector registers.
"""

from ...kernel.numeric.arrays import Array
from ...kernel.numeric.jit import compiled, inlined
from ...kernel.numeric.maths import cos_small, sin_small

LANES = 16
X, VELOCITY, LONG_ANGLE, LONG_SPIN, SHORT_ANGLE, SHORT_SPIN, SIZE = range(0, 7 * LANES, LANES)

_GRAVITY = -9.8
_CART_MASS = 1.0
_LONG_MASS, _LONG_HALF_LENGTH = 0.1, 0.5
_SHORT_MASS, _SHORT_HALF_LENGTH = 0.01, 0.05
_HINGE_FRICTION = 0.000002  # the cart has none in this variant
_SUBSTEPS, _SUBSTEP_SECONDS = 2, 0.01
_STAGES = ((1.0, 0.5), (2.0, 0.5), (2.0, 1.0), (1.0, 0.0))  # Runge-Kutta's weights and reaches
_PROBE, _TOTAL, _SINES, SCRATCH_SIZE = range(0, 4 * SIZE, SIZE)  # each is laid out as the carts
_Cart = tuple[float, float, float, float, float, float]
_Sines = tuple[float, float, float, float]  # the long pole's sine and cosine, then the short one's


@inlined
def _sines(cart: _Cart) -> _Sines:
    """A pole past the range of these two functions has long since failed."""
    _, _, long_angle, _, short_angle, _ = cart
    return (
        sin_small(long_angle),
        cos_small(long_angle),
        sin_small(short_angle),
        cos_small(short_angle),
    )


@inlined
def _pole(
    sine: float, cosine: float, spin: float, mass: float, half: float
) -> tuple[float, float, float]:
    """Its pull, and the force and mass that it adds to the cart's."""
    pull = _GRAVITY * sine + _HINGE_FRICTION / (mass * half) * spin
    force = mass * half * spin * spin * sine + 0.75 * mass * pull * cosine
    return pull, force, mass * (1.0 - 0.75 * cosine * cosine)


@inlined
def _slopes(cart: _Cart, sines: _Sines, force: float) -> _Cart:
    """How fast each variable changes."""
    _, velocity, _, long_spin, _, short_spin = cart
    long_sine, long_cosine, short_sine, short_cosine = sines
    long_pull, long_force, long_mass = _pole(
        long_sine, long_cosine, long_spin, _LONG_MASS, _LONG_HALF_LENGTH
    )
    short_pull, short_force, short_mass = _pole(
        short_sine, short_cosine, short_spin, _SHORT_MASS, _SHORT_HALF_LENGTH
    )
    push = (force + long_force + short_force) / (_CART_MASS + long_mass + short_mass)
    long_turn = -0.75 / _LONG_HALF_LENGTH * (push * long_cosine + long_pull)
    short_turn = -0.75 / _SHORT_HALF_LENGTH * (push * short_cosine + short_pull)
    return velocity, push, long_spin, long_turn, short_spin, short_turn


@inlined
def _read(carts: Array, lane: int) -> _Cart:
    return (
        carts[X + lane],
        carts[VELOCITY + lane],
        carts[LONG_ANGLE + lane],
        carts[LONG_SPIN + lane],
        carts[SHORT_ANGLE + lane],
        carts[SHORT_SPIN + lane],
    )


@inlined
def _write(carts: Array, lane: int, cart: _Cart) -> None:
    (
        carts[X + lane],
        carts[VELOCITY + lane],
        carts[LONG_ANGLE + lane],
        carts[LONG_SPIN + lane],
        carts[SHORT_ANGLE + lane],
        carts[SHORT_SPIN + lane],
    ) = cart


@inlined
def _read_sines(scratch: Array, lane: int) -> _Sines:
    at = _SINES + lane
    return scratch[at], scratch[at + LANES], scratch[at + 2 * LANES], scratch[at + 3 * LANES]


@inlined
def _write_sines(scratch: Array, lane: int, sines: _Sines) -> None:
    at = _SINES + lane
    scratch[at], scratch[at + LANES], scratch[at + 2 * LANES], scratch[at + 3 * LANES] = sines


@inlined
def _plus(a: _Cart, times: float, b: _Cart) -> _Cart:
    return (
        a[0] + times * b[0],
        a[1] + times * b[1],
        a[2] + times * b[2],
        a[3] + times * b[3],
        a[4] + times * b[4],
        a[5] + times * b[5],
    )


@inlined
def _pushed(cart: _Cart, force: float) -> _Cart:
    for _ in range(_SUBSTEPS):
        probe, total = cart, (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        for weight, reach in _STAGES:
            slopes = _slopes(probe, _sines(probe), force)
            total = _plus(total, weight, slopes)
            probe = _plus(cart, reach * _SUBSTEP_SECONDS, slopes)
        cart = _plus(cart, _SUBSTEP_SECONDS / 6.0, total)
    return cart


@inlined
def _push_all(carts: Array, forces: Array, scratch: Array) -> None:
    """`_pushed` for every lane, stage by stage, so that no vector waits on the one before."""
    for _ in range(_SUBSTEPS):
        for at in range(SIZE):
            scratch[_PROBE + at], scratch[_TOTAL + at] = carts[at], 0.0
        for weight, reach in _STAGES:
            # In one loop with the rest, these long chains of products would stall the CPU.
            for lane in range(LANES):
                _write_sines(scratch, lane, _sines(_read(scratch, _PROBE + lane)))
            for lane in range(LANES):
                probe, total = _read(scratch, _PROBE + lane), _read(scratch, _TOTAL + lane)
                slopes = _slopes(probe, _read_sines(scratch, lane), forces[lane])
                probe = _plus(_read(carts, lane), reach * _SUBSTEP_SECONDS, slopes)
                _write(scratch, _PROBE + lane, probe)
                _write(scratch, _TOTAL + lane, _plus(total, weight, slopes))
        for at in range(SIZE):
            carts[at] += _SUBSTEP_SECONDS / 6.0 * scratch[_TOTAL + at]


@compiled
def push_carts(carts: Array, forces: Array, scratch: Array, used: int) -> None:
    """One action of 0.02 s, in two Runge-Kutta steps. `scratch` has SCRATCH_SIZE items.

    A long episode ends up alone, and then one cart in registers is faster than any vector.
    """
    if used == 1:
        _write(carts, 0, _pushed(_read(carts, 0), forces[0]))
    else:
        _push_all(carts, forces, scratch)
