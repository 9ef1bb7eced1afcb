"""Playing many episodes at once, where an environment has a vector form that gives the same."""

import contextlib
import copy
from typing import Any

import attrs
import numpy as np

from ...kernel.networks.network import Networks
from ...kernel.numeric.arrays import Array
from ...replay.optional import import_extra
from ..saved.actions import Actions
from .environment import STEPS_MAX, Environment
from .spaces import Spaces

_TRIAL_SEEDS, _TRIAL_STEPS = [1, 2, 2, 3], 200


@attrs.frozen
class VectorForm:
    environment: Environment
    actions: Actions

    @classmethod
    def of(cls, environment: Environment, spaces: Spaces) -> "VectorForm | None":
        """None unless there is one, and some random episodes show no difference from the single."""
        spec = environment.spec
        if not spec or not spec.vector_entry_point or environment.wrappers or not spaces.is_box:
            return None
        with contextlib.suppress(Exception):  # whatever it raises at a list of seeds
            return form if (form := cls(environment, spaces.actions))._agrees() else None
        return None

    @property
    def is_cart_pole(self) -> bool:
        return bool(self.environment.spec.id in ("CartPole-v0", "CartPole-v1"))

    def play(self, agents: Networks, seeds: list[int]) -> tuple[Array, Array]:
        """The return and the step count of each agent, in an episode with its own seed."""
        with contextlib.closing(self._made(len(seeds))) as together:
            seen = self._reset(together, seeds)
            (returns, steps), alive = np.zeros((2, len(seeds))), np.ones(len(seeds), np.bool_)
            for _ in range(self._steps_max):
                outputs = agents.activate(seen.reshape(len(seeds), -1), alive)
                seen, rewards, ended, cut, _ = together.step(self.actions.act_on_rows(outputs))
                returns += np.where(alive, rewards, 0.0)
                steps += alive
                alive &= ~(ended | cut)
                if not alive.any():
                    break
        return returns, steps

    @property
    def _steps_max(self) -> int:
        """As for a single environment, which is given a limit if it has none."""
        given = self.environment.kwargs.get("max_episode_steps")
        return int(given or self.environment.spec.max_episode_steps or STEPS_MAX)

    def _made(self, count: int) -> Any:
        spec, make = copy.copy(self.environment.spec), import_extra("gymnasium", "gym").make_vec
        return make(spec, count, "vector_entry_point", **self.environment.kwargs)

    def _reset(self, together: Any, seeds: list[int]) -> Array:
        if not self.is_cart_pole:
            return np.asarray(together.reset(seed=seeds)[0])
        # It draws its starts by position in the batch, so they are set by hand.
        with contextlib.closing(self.environment()) as single:
            starts = {}
            for seed in set(seeds):
                single.reset(seed=seed)
                starts[seed] = single.unwrapped.state
        together.reset(seed=0)
        together.unwrapped.state = np.array([starts[seed] for seed in seeds]).T.copy()
        return np.array(together.unwrapped.state.T, np.float32)

    def _agrees(self) -> bool:
        with contextlib.ExitStack() as closing:
            together = closing.enter_context(contextlib.closing(self._made(len(_TRIAL_SEEDS))))
            singles = [closing.enter_context(self.environment()) for _ in _TRIAL_SEEDS]
            random = np.random.default_rng(0)
            starts = [each.reset(seed=s)[0] for each, s in zip(singles, _TRIAL_SEEDS, strict=True)]
            is_same = np.array_equal(starts, self._reset(together, _TRIAL_SEEDS))
            alive = dict(enumerate(singles))
            for _ in range(_TRIAL_STEPS):
                if not (is_same and alive):
                    break
                outputs = random.random((len(singles), self.actions.outputs))
                actions = self.actions.act_on_rows(outputs)
                outcomes = together.step(actions)[:4]
                for at, single in list(alive.items()):
                    own = single.step(actions[at])[:4]
                    is_same &= all(map(np.array_equal, own, (each[at] for each in outcomes)))
                    if any(own[2:]):
                        del alive[at]
        return is_same
