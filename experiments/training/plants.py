"""Families of control tasks that are compiled, and so cheap, with the traits of simulators.

An evaluation is one episode, from a start that a generation shares.
"""

from typing import NamedTuple

import attrs
import numpy as np

from ...kernel.networks.network import Networks
from ...kernel.networks.programs import Programs
from ...kernel.networks.stepping import output, step_lane
from ...kernel.numeric import maths
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.jit import compiled, inlined
from ...kernel.numeric.rng import Random
from ...kernel.task import Facts, Scores
from .exams import facts_of, marked
from .families import Trial

_SWING_STEPS, _SWING_SECONDS, _GRAVITY = 120, 0.07, 15.0
_SWING_TESTS = 20
_PLANT_STEPS = 40


@attrs.frozen
class SwingUp:
    """A weak motor must swing a pole up from any start, and hold it. No linear policy does both.

    The test is of 20 fixed starts.
    """

    torque: float
    facts = facts_of("swing-up", 3, tested=True, noisy=True)

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        costs, _ = self._swing(networks, np.array([Random(seed).uniform(-np.pi, np.pi)]))
        return marked(-costs[:, 0], np.zeros(len(costs), np.bool_))

    def test(self, networks: Networks, seed: int) -> Scores:
        _, ends = self._swing(networks, np.linspace(-3.0, 3.0, _SWING_TESTS))
        upright = (ends < 0.3).mean(axis=1)
        return marked(upright, upright >= 0.9)

    def _swing(self, networks: Networks, starts: Array) -> Array:
        """By network and start: the mean squared angle, and the widest of the last ten steps."""
        programs, seen = networks.programs, np.empty((_SWING_STEPS, 3))
        results = np.zeros((2, len(networks), len(starts)))
        _swing(programs, programs.new_values(1), self.torque, starts, seen, results)
        networks.note_inputs(seen)
        return results


@compiled
def _swing(
    programs: Programs, values: Array, torque: float, starts: Array, seen: Array, results: Array
) -> None:
    """`seen` is left with the inputs of the last episode."""
    for network in range(results.shape[1]):
        for episode in range(len(starts)):
            angle, spin = starts[episode], 0.0
            for step in range(_SWING_STEPS):
                seen[step, 0], seen[step, 1], seen[step, 2] = (
                    maths.cos(angle),
                    maths.sin(angle),
                    spin,
                )
                act(programs, network, values, seen[step])
                push = torque * action(programs, network, 0, values)
                spin = maths.clip(
                    spin + _SWING_SECONDS * (_GRAVITY * seen[step, 1] + push), -9.0, 9.0
                )
                angle = (angle + _SWING_SECONDS * spin + np.pi) % (2 * np.pi) - np.pi
                results[0, network, episode] += angle * angle / _SWING_STEPS
                if step >= _SWING_STEPS - 10:
                    results[1, network, episode] = max(results[1, network, episode], abs(angle))


@inlined
def act(programs: Programs, network: int, values: Array, inputs: Array) -> None:
    for slot in range(len(inputs)):
        values[slot, 0] = inputs[slot]
    step_lane(programs, network, values, 0)


@inlined
def action(programs: Programs, network: int, which: int, values: Array) -> float:
    """From -1 to 1."""
    return 2.0 * output(programs, network, which, values, 0) - 1.0


class Plant(NamedTuple):
    """The next state is tanh(dynamics @ state + motors @ actions + a gust)."""

    dynamics: Array
    motors: Array
    units: Array  # of the observations


@attrs.frozen(eq=False)
class Regulator:
    """Calm a many-jointed plant in a gusty wind.

    It is solved when the cost is down to a set share of the cost with no control.
    """

    facts: Facts
    plant: Plant
    goal: float  # the most cost that passes the test

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        return marked(-self.costs(networks, seed), np.zeros(len(networks), np.bool_))

    def test(self, networks: Networks, seed: int) -> Scores:
        costs = self.costs(networks, 0)
        return marked(-costs, costs <= self.goal)

    def costs(self, networks: Networks, seed: int) -> Array:
        programs, gusts = networks.programs, _gusts(seed, len(self.plant.units))
        costs, states = np.zeros(len(networks)), np.empty((2, *gusts.shape))
        _regulate(programs, programs.new_values(1), self.plant, gusts, states, costs)
        networks.note_inputs(states[1])
        return costs


def _gusts(seed: int, joints: int) -> Array:
    return np.random.default_rng(seed).normal(0.0, 0.1, (_PLANT_STEPS, joints))


@compiled
def _regulate(
    programs: Programs, values: Array, plant: Plant, gusts: Array, trace: Array, costs: Array
) -> None:
    """`trace` is left with the states of the last episode, and with them as they were observed."""
    states, seen, (steps, joints) = trace[0], trace[1], gusts.shape
    for network in range(len(costs)):
        for step in range(steps):
            for joint in range(joints):
                drive = gusts[step, joint]
                for other in range(joints if step else 0):
                    drive += plant.dynamics[joint, other] * states[step - 1, other]
                for motor in range(plant.motors.shape[1] if step else 0):
                    drive += plant.motors[joint, motor] * action(programs, network, motor, values)
                states[step, joint] = maths.tanh(drive)
                seen[step, joint] = states[step, joint] * plant.units[joint]
                costs[network] += states[step, joint] * states[step, joint] / gusts.size
            act(programs, network, values, seen[step])


def swing_up(random: np.random.Generator) -> Trial:
    return Trial(SwingUp(random.uniform(5.0, 8.0)), 8000)


def regulator(random: np.random.Generator) -> Trial:
    """From 6 to 16 joints in any units, with a motor for every two or three."""
    joints = int(random.integers(6, 17))
    motors = joints // int(random.integers(2, 4))
    turn, _ = np.linalg.qr(random.normal(size=(joints, joints)))
    levers = random.normal(size=(joints, motors)) / np.sqrt(joints)
    plant = Plant(1.25 * turn, levers, 10.0 ** random.uniform(-1, 1, joints))
    state, idle = np.zeros(joints), 0.0
    for gust in _gusts(0, joints):
        state = np.tanh(plant.dynamics @ state + gust)
        idle += np.square(state).mean() / _PLANT_STEPS
    facts = facts_of("regulator", joints, motors, tested=True, noisy=True)
    return Trial(Regulator(facts, plant, 0.48 * idle), 6000)
