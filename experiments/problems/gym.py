"""A Gymnasium environment as a task."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.networks.network import Network, Networks
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.rng import derive_key
from ...kernel.task import Actuator, Facts, Scores, Sensor
from ..optional import import_extra
from .user_code import forget_stale_modules, importing_from, source_hash

PREFIX = "gym:"
EPISODES_BY_DEFAULT = 3
TEST_EPISODES = 100
_SCREENING_EPISODES = 10  # a candidate that misses the threshold on these is tested no further
_STEPS_MAX = 10_000  # of an environment that sets no limit of its own
_CART_POLES = ("CartPole-v0", "CartPole-v1")  # whose vector form equals the single one
_UNBOUNDED_FROM = 1e38  # some environments write the largest float32 for infinity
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


class Spaces:
    """Observations become inputs as they are, flattened. Outputs, from 0 to 1, become actions."""

    def __init__(self, environment: Any) -> None:
        spaces = import_extra("gymnasium.spaces", "gym")
        seen, acts = environment.observation_space, environment.action_space
        if not seen.is_np_flattenable:
            raise SettingError(f"observations of {seen} have no fixed size, and are not supported")
        self.inputs: int = spaces.flatdim(seen)
        is_flat = isinstance(seen, spaces.Box) and len(seen.shape) == 1
        self.observe: Callable[[Any], Any] = (
            np.asarray if is_flat else lambda o: spaces.flatten(seen, o)
        )
        self._acts = acts
        actions = {
            spaces.Discrete: self._choice,
            spaces.MultiDiscrete: self._choices,
            spaces.MultiBinary: self._switches,
            spaces.Box: self._amounts,
        }
        if type(acts) not in actions:
            raise SettingError(
                f"actions of {acts} are not supported; Box, Discrete and their Multi forms are"
            )
        self.outputs = int(spaces.flatdim(acts))
        self.act: Callable[[Array], Any] = actions[type(acts)]

    def _choice(self, outputs: Array) -> int:
        return int(self._acts.start + outputs.argmax())

    def _choices(self, outputs: Array) -> Any:
        groups = np.split(outputs, self._acts.nvec.ravel().cumsum()[:-1])
        chosen = np.reshape([group.argmax() for group in groups], self._acts.shape)
        return (self._acts.start + chosen).astype(self._acts.dtype)

    def _switches(self, outputs: Array) -> Any:
        return (outputs > 0.5).astype(self._acts.dtype).reshape(self._acts.shape)

    def _amounts(self, outputs: Array) -> Any:
        """A side without a bound is taken to lie 2 from the other, or 1 from 0."""
        box, share = self._acts, np.nan_to_num(outputs, nan=0.5).clip(0, 1)
        low, high = box.low.astype(float), box.high.astype(float)
        has_low = box.bounded_below & (low > -_UNBOUNDED_FROM)
        has_high = box.bounded_above & (high < _UNBOUNDED_FROM)
        low = np.where(has_low, low, np.where(has_high, high - 2.0, -1.0))
        amounts = low + share.reshape(box.shape) * (np.where(has_high, high, low + 2.0) - low)
        amounts = amounts.round() if box.dtype.kind in "iu" else amounts
        return amounts.astype(box.dtype).clip(box.low, box.high)


class Policy:
    """A network as an agent: call it with an observation, and it gives the action."""

    def __init__(self, network: Network, environment: Any) -> None:
        self.network, self._spaces = network, Spaces(environment)
        sizes = self._spaces.inputs, self._spaces.outputs
        if sizes != (network.inputs, network.outputs):
            raise SettingError(
                f"the environment needs {sizes[0]} inputs and {sizes[1]} outputs, "
                f"and the network has {network.inputs} and {network.outputs}"
            )

    def __call__(self, observation: Any) -> Any:
        return self._spaces.act(self.network.activate(self._spaces.observe(observation)))

    def reset(self) -> None:
        """Call this at the start of each episode."""
        self.network.reset()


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
            goal=spec.reward_threshold if goal is None else goal,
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
        if self._is_cart_pole and len(networks) * len(seeds) >= _TOGETHER_FROM:
            return self._play_together(networks, seeds)
        returns, steps = np.array([self._play_alone(each, seeds) for each in networks], float).T
        return returns, steps

    def _play_alone(self, network: Network, seeds: list[int]) -> list[tuple[float, int]]:
        """In an environment of its own, as a reset can leave traces: BipedalWalker's does."""
        with contextlib.closing(make_environment(self._id)) as environment:
            policy = Policy(network, environment)
            return [_episode(environment, policy, seed) for seed in seeds]

    def _play_together(self, networks: Networks, seeds: list[int]) -> tuple[Array, Array]:
        """The vector form draws its starts by position in the batch, so they are set by hand."""
        starts = []
        with contextlib.closing(make_environment(self._id)) as single:
            for seed in seeds:
                single.reset(seed=seed)
                starts.append(single.unwrapped.state)
        agents = networks.repeated(len(seeds))
        make = import_extra("gymnasium", "gym").make_vec
        with contextlib.closing(make(self._id, len(agents), "vector_entry_point")) as carts:
            carts.reset(seed=0)
            carts.unwrapped.state = np.repeat(starts, len(networks), axis=0).T.copy()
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
