"""Balancing one pole with full pushes left or right, as in Stanley's NEAT C++ code."""

import math

from ...kernel.networks.network import Networks
from ...kernel.networks.programs import Programs
from ...kernel.networks.stepping import forget, output, step_lane
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.jit import compiled, inlined
from ...kernel.numeric.maths import cos_small, sin_small
from ...kernel.numeric.rng import Random
from ...kernel.task import Actuator, Facts, Scores, Sensor
from .double_pole import SUCCESS_STEPS

Cart = tuple[float, float, float, float]  # x, its velocity, the pole's angle and its spin

_TRACK_LIMIT, _ANGLE_LIMIT = 2.4, 12 * math.pi / 180
_START_RANGES = (2.4, 1.0, 0.2, 1.5)
_GRAVITY, _CART_MASS, _POLE_MASS, _HALF_LENGTH = -9.8, 1.0, 0.1, 0.5
_FORCE, _STEP_SECONDS = 10.0, 0.02


class SinglePole:
    """Fitness is the steps survived from the generation's random start. Solved at 100,000."""

    facts = Facts(
        "single-pole",
        (
            Sensor("cart", 2, labels=("position", "velocity")),
            Sensor("pole", 2, labels=("angle", "spin")),
        ),
        (Actuator("push", 2, labels=("left", "right")),),
        has_criterion=True,
    )

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        scores = Scores.blank(len(networks))
        _balance(networks.programs, start_of(seed), networks.programs.new_values(1), scores.fitness)
        scores.solved[:] = scores.fitness == SUCCESS_STEPS
        return scores


def start_of(seed: int) -> Cart:
    random = Random(seed)
    x, velocity, angle, spin = (random.uniform(-reach, reach) for reach in _START_RANGES)
    return x, velocity, angle, spin


@inlined
def push(cart: Cart, force: float) -> Cart:
    """One Euler step, without friction."""
    x, velocity, angle, spin = cart
    sine, cosine = sin_small(angle), cos_small(angle)
    pull = _GRAVITY * sine
    force += _POLE_MASS * (_HALF_LENGTH * spin * spin * sine + 0.75 * pull * cosine)
    acceleration = force / (_CART_MASS + _POLE_MASS * (1.0 - 0.75 * cosine * cosine))
    turning = -0.75 / _HALF_LENGTH * (acceleration * cosine + pull)
    return (
        x + _STEP_SECONDS * velocity,
        velocity + _STEP_SECONDS * acceleration,
        angle + _STEP_SECONDS * spin,
        spin + _STEP_SECONDS * turning,
    )


@compiled
def _balance(programs: Programs, start: Cart, values: Array, survived: Array) -> None:
    for network in range(len(survived)):
        forget(programs, network, values, 0)
        cart, steps = start, 0
        while steps < SUCCESS_STEPS:
            x, velocity, angle, spin = cart
            values[0, 0], values[1, 0] = (x + 2.4) / 4.8, (velocity + 0.75) / 1.5
            values[2, 0], values[3, 0] = (angle + 0.2094) / 0.41, (spin + 1.0) / 2.0
            step_lane(programs, network, values, 0)
            left = output(programs, network, 0, values, 0) > output(programs, network, 1, values, 0)
            cart = push(cart, -_FORCE if left else _FORCE)
            if abs(cart[0]) > _TRACK_LIMIT or abs(cart[2]) > _ANGLE_LIMIT:
                break
            steps += 1
        survived[network] = steps
