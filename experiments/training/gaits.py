"""A family of bodies that must find a gait, as in robot simulators, but compiled and so cheap.

Standing still is a local optimum, a gait needs weights far from 0, and the budget is short.
"""

from typing import NamedTuple

import attrs
import numpy as np

from ...kernel.networks.network import Networks
from ...kernel.networks.programs import Programs
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.jit import compiled
from ...kernel.task import Facts, Scores
from .exams import facts_of, marked
from .families import Trial
from .plants import act, action

_STEPS, _SECONDS = 100, 0.15
_EFFORT_PRICE = 0.05
_TESTS = 3


class Body(NamedTuple):
    """A chain of sprung joints. It moves on as each sweeps an area with the next."""

    stiffness: Array
    levers: Array  # what each motor does to each joint
    thrust: Array  # for each pair of neighbours
    tilt: Array  # what each joint adds to the lean, at 1 of which the body falls
    units: Array  # of the observations: each angle, and then each speed
    bonus: float  # for each step upright


@attrs.frozen(eq=False)
class Gait:
    """Fitness is the distance of one episode. Nothing solves it, so its test ranks the runs."""

    facts: Facts
    body: Body

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        programs, joints = networks.programs, len(self.body.stiffness)
        start = np.random.default_rng(seed).normal(0.0, 0.1, 2 * joints)
        seen, returns = np.zeros((_STEPS, 2 * joints)), np.zeros(len(networks))
        steps = _walk(
            programs, programs.new_values(1), self.body, start, start.copy(), seen, returns
        )
        networks.note_inputs(seen[:steps])
        return marked(returns, np.zeros(len(returns), np.bool_))

    def test(self, networks: Networks, seed: int) -> Scores:
        returns = np.mean([self.evaluate(networks, each).fitness for each in range(_TESTS)], axis=0)
        return marked(returns, np.zeros(len(returns), np.bool_))


@compiled
def _walk(
    programs: Programs,
    values: Array,
    body: Body,
    start: Array,
    state: Array,
    seen: Array,
    returns: Array,
) -> int:
    """`seen` is left with the inputs of the last episode, whose length this returns."""
    joints, steps = len(body.stiffness), 0
    angle, speed = state[:joints], state[joints:]
    for network in range(len(returns)):
        steps, lean = 0, 0.0
        for at in range(len(state)):
            state[at] = start[at]
        while steps < _STEPS and abs(lean) < 1.0:
            for at in range(len(state)):
                seen[steps, at] = state[at] * body.units[at]
            act(programs, network, values, seen[steps])
            steps, lean, reward = steps + 1, 0.0, body.bonus
            for joint in range(joints):
                force = -body.stiffness[joint] * angle[joint] - 1.5 * speed[joint]
                for motor in range(joints):
                    force += body.levers[joint, motor] * action(programs, network, motor, values)
                speed[joint] += _SECONDS * force
                angle[joint] += _SECONDS * speed[joint]
                lean += body.tilt[joint] * angle[joint]
                reward -= _EFFORT_PRICE * action(programs, network, joint, values) ** 2
            for at in range(joints - 1):
                reward += body.thrust[at] * (angle[at] * speed[at + 1] - angle[at + 1] * speed[at])
            returns[network] += reward
    return steps


def gait(random: np.random.Generator) -> Trial:
    """From three to eight joints. Half of the bodies can fall, and are paid for not doing so."""
    joints, can_fall = int(random.integers(3, 9)), random.random() < 0.5
    body = Body(
        stiffness=random.uniform(2.0, 8.0, joints),
        levers=4.0 * np.eye(joints) + random.normal(0.0, 1.0, (joints, joints)),
        thrust=random.normal(size=joints - 1),
        tilt=can_fall * random.normal(size=joints) / np.sqrt(joints),
        units=10.0 ** random.uniform(-0.5, 1.0, 2 * joints),
        bonus=0.5 * can_fall,
    )
    facts = facts_of("gait", 2 * joints, joints, tested=True, noisy=True)
    return Trial(Gait(facts, body), 600)
