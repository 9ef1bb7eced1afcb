"""Between an environment's observations and actions, and a network's inputs and outputs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.networks.network import Network
from ...replay.optional import import_extra
from ..saved.actions import Actions

_UNBOUNDED_FROM = 1e38  # some environments write the largest float32 for infinity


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
        self.actions = _actions_of(acts, spaces)
        self.outputs = self.actions.outputs

    @property
    def context(self) -> dict[str, Any]:
        """What a saved network needs in order to act."""
        return {"actions": self.actions.as_json()}


def _actions_of(space: Any, spaces: Any) -> Actions:
    def flat(values: Any) -> tuple[Any, ...]:
        return tuple(np.ravel(values).tolist())

    if type(space) not in (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box):
        raise SettingError(
            f"actions of {space} are not supported; Box, Discrete and their Multi forms are"
        )
    form = type(space).__name__, tuple(map(int, space.shape)), space.dtype.name
    if isinstance(space, spaces.MultiBinary):
        return Actions(*form)
    if isinstance(space, spaces.Box):
        low, high = space.low.astype(float), space.high.astype(float)
        has_low = space.bounded_below & (low > -_UNBOUNDED_FROM)
        has_high = space.bounded_above & (high < _UNBOUNDED_FROM)
        # A side without a bound is taken to lie 2 from the other, or 1 from 0.
        low = np.where(has_low, low, np.where(has_high, high - 2.0, -1.0))
        return Actions(*form, low=flat(low), high=flat(np.where(has_high, high, low + 2.0)))
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return Actions(*form, counts=flat(counts), start=flat(space.start))


class Policy:
    """A network as an agent: call it with an observation, and it gives the action.

    A champion of a Gymnasium run needs no `environment`, if its observations are arrays.
    """

    def __init__(self, network: Network, environment: Any = None) -> None:
        self.network = network
        self._observe: Callable[[Any], Any] = np.ravel
        if environment is not None:
            spaces = Spaces(environment)
            self._observe, actions, inputs = spaces.observe, spaces.actions, spaces.inputs
        elif "actions" in network.context:
            actions, inputs = Actions.of(network.context), network.inputs
        else:
            raise SettingError("this network does not know its actions; give the environment too")
        if (inputs, actions.outputs) != (network.inputs, network.outputs):
            raise SettingError(
                f"the environment needs {inputs} inputs and {actions.outputs} outputs, "
                f"and the network has {network.inputs} and {network.outputs}"
            )
        self._act = actions.act

    def __call__(self, observation: Any) -> Any:
        return self._act(self.network.activate(self._observe(observation)))

    def reset(self) -> None:
        """Call this at the start of each episode."""
        self.network.reset()
