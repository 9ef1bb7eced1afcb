"""A Gymnasium environment as a task."""

import contextlib
import math
from typing import Any

import numpy as np

from ...kernel.networks.network import Networks
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.rng import derive_key
from ...kernel.task import Actuator, Facts, Scores, Sensor
from .environment import Environment
from .spaces import Policy, Spaces
from .user_code import source_hash
from .vector_form import VectorForm

TRAINING_EPISODES = 1
TEST_EPISODES = 100
_SCREENING_EPISODES = 10  # a candidate that misses the threshold on these is tested no further
_TOGETHER_FROM = 8  # episodes; fewer do not repay the vector form's cost per step


class GymTask:
    """Fitness is the mean return of a few episodes, which a whole generation shares."""

    def __init__(
        self, environment: Environment, episodes: int, needs_memory: bool, goal: float | None
    ) -> None:
        self.environment, self._episodes = environment, episodes
        with contextlib.closing(environment()) as one:
            spaces, spec = Spaces(one), one.unwrapped.spec
            self.source_hash = source_hash(one.unwrapped)
        self._vector = VectorForm.of(environment, spaces)
        self.facts = Facts(
            environment.name,
            (Sensor("observation", spaces.inputs),),
            (Actuator("action", spaces.outputs, 0.5),),
            needs_memory=needs_memory,
            tested=True,
            noisy=True,
            goal=spec and spec.reward_threshold if goal is None else goal,
            context=spaces.context,
        )

    def load(self) -> None:
        """Import what an evaluation needs."""
        self.environment().close()

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        returns, steps = self.play(networks, episode_seeds(seed, self._episodes))
        scores = Scores.blank(len(networks))
        scores.fitness[:] = _means(returns)
        scores.metrics = {
            at: {"steps": total} for at, total in enumerate(steps.sum(axis=0).tolist())
        }
        return scores

    def evaluate_each(self, networks: Networks, seeds: list[int]) -> Scores:
        """Each network on a seed of its own."""
        starts = np.transpose([episode_seeds(seed, self._episodes) for seed in seeds])
        scores = Scores.blank(len(networks))
        scores.fitness[:] = _means(self._play(networks, starts)[0])
        return scores

    def test(self, networks: Networks, seed: int) -> Scores:
        """The mean return of fresh episodes. Solved is the threshold, over 100 of them."""
        seeds, goal = episode_seeds(seed, TEST_EPISODES), self.facts.goal
        scores = Scores.blank(len(networks))
        for at, network in enumerate(networks):
            returns, _ = self.play(network.alone(), seeds[:_SCREENING_EPISODES])
            if goal is not None and _means(returns)[0] >= goal:
                rest, _ = self.play(network.alone(), seeds[_SCREENING_EPISODES:])
                returns = np.concatenate([returns, rest])
                scores.solved[at] = _means(returns)[0] >= goal
            scores.fitness[at] = _means(returns)[0]
        return scores

    def play(self, networks: Networks, seeds: list[int]) -> Array:
        """Returns, and then step counts, with a row for each seed and a column for each network."""
        return self._play(networks, np.array(seeds)[:, None].repeat(len(networks), 1))

    def _play(self, networks: Networks, seeds: Array) -> Array:
        """`seeds` has a row for each episode, and a column for each network."""
        played, alone = np.empty((2, *seeds.shape)), list(range(len(networks)))
        if self._vector and self._vector.is_cart_pole:  # whose inputs are near 0 already
            networks = Networks(networks.programs, networks.genomes)
        if self._vector and seeds.size >= _TOGETHER_FROM:
            together = self._vector.play(networks.repeated(len(seeds)), seeds.ravel().tolist())
            # Together they show no inputs, and how a round is split must change nothing.
            played, alone = np.reshape(together, played.shape), list(networks.watched)
        is_shared = alone and self.environment.is_cleared_by_reset
        for group in [alone] if is_shared else ([at] for at in alone):
            with contextlib.closing(self.environment()) as one:
                spaces = Spaces(one)
                for at in group:
                    policy = Policy(networks[at], spaces)
                    episodes = [play_episode(one, policy, seed) for seed in seeds[:, at].tolist()]
                    played[:, :, at] = np.transpose(episodes)
        return played


def episode_seeds(seed: int, count: int) -> list[int]:
    return [derive_key(seed, episode) >> 32 for episode in range(count)]


def _means(returns: Array) -> list[float]:
    return [math.fsum(c) / len(c) if np.isfinite(c).all() else sum(c) for c in returns.T.tolist()]


def play_episode(environment: Any, policy: Policy, seed: int) -> tuple[float, int]:
    """Its return and its steps."""
    policy.reset()
    observation, _ = environment.reset(seed=seed)
    total, steps, ended, cut, step, act = 0.0, 0, False, False, environment.step, policy.act
    while not (ended or cut):
        observation, reward, ended, cut, _ = step(act(observation))
        total += float(reward)
        steps += 1
    return total, steps
