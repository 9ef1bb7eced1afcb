"""A Gymnasium environment as a task."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.networks.network import Network, Networks
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.rng import derive_key
from ...kernel.task import Actuator, Facts, Scores, Sensor
from ...replay.optional import import_extra
from .spaces import Policy, Spaces
from .user_code import forget_stale_modules, importing_from, source_hash

PREFIX = "gym:"
EPISODES_BY_DEFAULT = 1
TEST_EPISODES = 100
_SCREENING_EPISODES = 10  # a candidate that misses the threshold on these is tested no further
_STEPS_MAX = 10_000  # of an environment that sets no limit of its own
_CART_POLES = ("CartPole-v0", "CartPole-v1")  # whose vector form equals the single one
_TOGETHER_FROM = 8  # episodes; fewer do not repay the vector form's cost per step


def make_environment(environment_id: str) -> Any:
    gymnasium = import_extra("gymnasium", "gym")
    try:
        environment = gymnasium.make(environment_id, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError) as error:
        is_unknown = isinstance(error, gymnasium.error.NameNotFound)
        hint = f" One of your own is named as {PREFIX}my_module:MyEnv-v0." * is_unknown
        message = f"cannot make the environment {environment_id!r}: {error}{hint}"
        raise SettingError(message) from None
    if environment.spec.max_episode_steps is None:
        return gymnasium.wrappers.TimeLimit(environment, _STEPS_MAX)
    return environment


@contextlib.contextmanager
def _finding_module(environment_id: str) -> Iterator[None]:
    """The module in `module:Name-v0` may be in the current folder, as for a script there."""
    if ":" not in environment_id:
        yield
        return
    forget_stale_modules(Path.cwd())
    with importing_from(Path.cwd()):
        yield


def _registration(environment_id: str) -> Any:
    """With the class itself in place of its name, which a worker may be unable to import."""
    spec = import_extra("gymnasium", "gym").spec(environment_id)
    return dataclasses.replace(spec, entry_point=_creator(spec.entry_point))


def _creator(entry_point: Any) -> Any:
    load = import_extra("gymnasium.envs.registration", "gym").load_env_creator
    return load(entry_point) if isinstance(entry_point, str) else entry_point


class GymTask:
    """Fitness is the mean return of a few episodes, which a whole generation shares."""

    def __init__(self, name: str, episodes: int, needs_memory: bool, goal: float | None) -> None:
        given, self._episodes = name.removeprefix(PREFIX), episodes
        with _finding_module(given), contextlib.closing(make_environment(given)) as environment:
            spaces, spec = Spaces(environment), environment.unwrapped.spec
            self.source_hash = source_hash(environment.unwrapped)
        self._id, self._registered = spec.id, _registration(spec.id)
        self._is_cart_pole = spec.id in _CART_POLES
        self.facts = Facts(
            name,
            (Sensor("observation", spaces.inputs),),
            (Actuator("action", spaces.outputs, 0.5),),
            needs_memory=needs_memory,
            tested=True,
            noisy=True,
            goal=spec.reward_threshold if goal is None else goal,
            context=spaces.context,
        )

    @property
    def makings(self) -> dict[str, Any]:
        """All that the environment is made from."""
        spec = self._registered
        return {
            "environment": spec.entry_point,
            "kwargs": spec.kwargs,
            "max_episode_steps": spec.max_episode_steps,
            "wrappers": [(_creator(w.entry_point), w.kwargs) for w in spec.additional_wrappers],
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A worker has not run the script that registered the environment."""
        vars(self).update(state)
        import_extra("gymnasium", "gym").registry[self._id] = self._registered

    def load(self) -> None:
        """Import what an evaluation needs."""
        make_environment(self._id).close()

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        returns, steps = self.play(networks, episode_seeds(seed, self._episodes))
        scores = Scores.blank(len(networks))
        scores.fitness[:] = _means(returns)
        scores.metrics = {
            at: {"steps": total} for at, total in enumerate(steps.sum(axis=0).tolist())
        }
        return scores

    def evaluate_each(self, networks: Networks, seeds: list[int]) -> Scores | None:
        """Each network on a seed of its own. None unless playing them together is faster."""
        if not self._is_cart_pole or len(networks) * self._episodes < _TOGETHER_FROM:
            return None
        starts = np.transpose([episode_seeds(seed, self._episodes) for seed in seeds])
        scores = Scores.blank(len(networks))
        scores.fitness[:] = _means(self._play_together(networks, starts)[0])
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

    def play(self, networks: Networks, seeds: list[int]) -> tuple[Array, Array]:
        """Returns and step counts, with a row for each seed and a column for each network."""
        if self._is_cart_pole:
            if len(networks) * len(seeds) >= _TOGETHER_FROM:
                return self._play_together(
                    networks, np.array(seeds)[:, None].repeat(len(networks), 1)
                )
            # Together they show no inputs, and how a round is split must change nothing.
            networks = Networks(networks.programs, networks.genomes)
        returns, steps = np.array([self._play_alone(each, seeds) for each in networks], float).T
        return returns, steps

    def _play_alone(self, network: Network, seeds: list[int]) -> list[tuple[float, int]]:
        """In an environment of its own, as a reset can leave traces: BipedalWalker's does."""
        with contextlib.closing(make_environment(self._id)) as environment:
            policy = Policy(network, environment)
            return [_episode(environment, policy, seed) for seed in seeds]

    def _play_together(self, networks: Networks, seeds: Array) -> tuple[Array, Array]:
        """`seeds` has a row for each episode, and a column for each network.

        The vector form draws its starts by position in the batch, so they are set by hand.
        """
        starts = {}
        with contextlib.closing(make_environment(self._id)) as single:
            for seed in np.unique(seeds).tolist():
                single.reset(seed=seed)
                starts[seed] = single.unwrapped.state
        agents = networks.repeated(len(seeds))
        make = import_extra("gymnasium", "gym").make_vec
        with contextlib.closing(make(self._id, len(agents), "vector_entry_point")) as carts:
            carts.reset(seed=0)
            carts.unwrapped.state = np.array([starts[seed] for seed in seeds.flat]).T.copy()
            seen = carts.unwrapped.state.T.astype(np.float32)
            (returns, steps), alive = np.zeros((2, len(agents))), np.ones(len(agents), np.bool_)
            while alive.any():
                seen, rewards, ended, cut, _ = carts.step(
                    agents.activate(seen, alive).argmax(axis=1)
                )
                returns += rewards * alive
                steps += alive
                alive &= ~(ended | cut)
        return returns.reshape(len(seeds), -1), steps.reshape(len(seeds), -1)


def episode_seeds(seed: int, count: int) -> list[int]:
    return [derive_key(seed, episode) >> 32 for episode in range(count)]


def _means(returns: Array) -> list[float]:
    return [math.fsum(c) / len(c) if np.isfinite(c).all() else sum(c) for c in returns.T.tolist()]


def _episode(environment: Any, policy: Policy, seed: int) -> tuple[float, int]:
    policy.reset()
    observation, _ = environment.reset(seed=seed)
    total, steps, is_over = 0.0, 0, False
    while not is_over:
        observation, reward, ended, cut, _ = environment.step(policy(observation))
        total, steps, is_over = total + float(reward), steps + 1, ended or cut
    return total, steps
