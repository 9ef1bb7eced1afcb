"""DXNN2's T-maze: the better reward moves to the other arm, and the network must notice."""

import attrs
import numpy as np

from ...kernel.networks.network import Networks
from ...kernel.networks.programs import Programs
from ...kernel.networks.stepping import forget, output, step_lane
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.jit import compiled, inlined
from ...kernel.numeric.rng import Random
from ...kernel.task import Actuator, Facts, Scores, Sensor

SWAPS = range(36, 66)  # the trials after which the rewards may swap
# In tenths, so that sums are exact.
_BASE, _HIGH, _LOW, _CRASH = 500, 10, 2, -4
_LEFT, _STRAIGHT, _RIGHT = -1, 0, 1


@attrs.frozen
class TMaze:
    """Fitness is 50 plus the rewards of 100 trials. Solved by 149.2 whenever the swap comes."""

    trials: int = 100
    swaps: range = SWAPS
    facts = Facts(
        "t-maze",
        (Sensor("range", 3, labels=("left", "ahead", "right")), Sensor("reward")),
        (Actuator("turn", default=0.5),),
        needs_memory=True,
        tested=True,
        has_criterion=True,
    )

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        scores = Scores.blank(len(networks))
        scores.fitness[:] = self._tenths(networks, Random(seed).choice(self.swaps)) / 10
        return scores

    def test(self, networks: Networks, seed: int) -> Scores:
        """The mean over every swap, as a network that counts trials could be lucky in one."""
        tenths = np.array([self._tenths(networks, swap) for swap in self.swaps])
        solved = tenths.min(axis=0) >= _BASE + (self.trials - 1) * _HIGH + _LOW
        mean = tenths.sum(axis=0) / (10 * len(self.swaps))
        return Scores(mean, solved, np.full(len(solved), np.nan))

    def _tenths(self, networks: Networks, swap: int) -> Array:
        tenths, programs = np.full(len(networks), _BASE), networks.programs
        _explore(programs, self.trials, swap, programs.new_values(1), tenths)
        return tenths


@compiled
def _turn(
    programs: Programs, network: int, values: Array, senses: tuple[float, float, float, float]
) -> int:
    for slot in range(len(senses)):
        values[slot, 0] = senses[slot]
    step_lane(programs, network, values, 0)
    signed = 2.0 * output(programs, network, 0, values, 0) - 1.0
    return _RIGHT if signed > 0.33 else _LEFT if signed < -0.33 else _STRAIGHT


@inlined
def _trial(programs: Programs, network: int, values: Array, better_arm: int) -> int:
    if _turn(programs, network, values, (0.0, 1.0, 0.0, 0.0)) != _STRAIGHT:
        return _CRASH
    arm = _turn(programs, network, values, (1.0, 0.0, 1.0, 0.0))
    if arm == _STRAIGHT:
        return _CRASH
    reward = _HIGH if arm == better_arm else _LOW
    _turn(programs, network, values, (0.0, 0.0, 0.0, reward / 10))
    return reward


@compiled
def _explore(programs: Programs, trials: int, swap: int, values: Array, tenths: Array) -> None:
    for network in range(len(tenths)):
        forget(programs, network, values, 0)
        for trial in range(trials):
            tenths[network] += _trial(programs, network, values, _RIGHT if trial < swap else _LEFT)
