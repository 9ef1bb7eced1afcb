"""Between an environment's observations and actions, and a network's inputs and outputs."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.networks.network import Network
from ...kernel.task import as_json
from ...replay.optional import import_extra
from ..saved.actions import SPACES, Actions, ObservationPart

_UNBOUNDED_FROM = 1e38  # some environments write the largest float32 for infinity


class Spaces:
    """Observations become inputs as they are, flattened. Outputs, from 0 to 1, become actions."""

    def __init__(self, environment: Any) -> None:
        spaces = import_extra("gymnasium.spaces", "gym")
        seen, acts = environment.observation_space, environment.action_space
        if not seen.is_np_flattenable:
            raise SettingError(f"observations of {seen} have no fixed size, and are not supported")
        self.inputs: int = spaces.flatdim(seen)
        self.is_box = isinstance(seen, spaces.Box)
        #: None if an observation is a row already.
        self.observe: Callable[[Any], Any] | None = functools.partial(spaces.flatten, seen)
        if self.is_box and len(seen.shape) == 1:
            self.observe = None
        self._seen, self._spaces = seen, spaces
        self.actions = _actions_of(acts, spaces)
        self.outputs = self.actions.outputs

    @property
    def context(self) -> dict[str, Any]:
        """What a saved network needs in order to act."""
        observations = None if self.is_box else _observations_of(self._seen, self._spaces)
        described = {"observations": as_json(observations)} if observations else {}
        return {"actions": self.actions.as_json(), **described}


def _observations_of(space: Any, spaces: Any, path: tuple[Any, ...] = ()) -> list[ObservationPart]:
    """In the order in which Gymnasium flattens them."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space)
        return [
            each for key, part in parts for each in _observations_of(part, spaces, (*path, key))
        ]
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = _flat(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        return [ObservationPart(path, len(counts), counts, _flat(space.start))]
    return [ObservationPart(path, spaces.flatdim(space))]


def _flat(values: Any) -> tuple[Any, ...]:
    return tuple(np.ravel(values).tolist())


def _actions_of(space: Any, spaces: Any) -> Actions:
    kind = next((name for name in SPACES if isinstance(space, getattr(spaces, name))), None)
    if kind is None:
        raise SettingError(
            f"actions of {space} are not supported; Box, Discrete and their Multi forms are"
        )
    form = kind, tuple(map(int, space.shape)), space.dtype.name
    if isinstance(space, spaces.MultiBinary):
        return Actions(*form)
    if isinstance(space, spaces.Box):
        low, high = space.low.astype(float), space.high.astype(float)
        has_low = space.bounded_below & (low > -_UNBOUNDED_FROM)
        has_high = space.bounded_above & (high < _UNBOUNDED_FROM)
        # A side without a bound is taken to lie 2 from the other, or 1 from 0.
        low = np.where(has_low, low, np.where(has_high, high - 2.0, -1.0))
        return Actions(*form, low=_flat(low), high=_flat(np.where(has_high, high, low + 2.0)))
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return Actions(*form, counts=_flat(counts), start=_flat(space.start))


class Policy:
    """A network as an agent: call it with an observation, and it gives the action.

    A champion of a Gymnasium run needs no `environment`, if its observations are arrays.
    """

    def __init__(self, network: Network, environment: Any = None) -> None:
        self.network = network
        self._observe: Callable[[Any], Any] | None = np.ravel
        if environment is not None:
            spaces = environment if isinstance(environment, Spaces) else Spaces(environment)
            self._observe, self._actions, inputs = spaces.observe, spaces.actions, spaces.inputs
        elif "actions" in network.context:
            self._actions, inputs = Actions.of(network.context), network.inputs
        else:
            raise SettingError("this network does not know its actions; give the environment too")
        if (inputs, self._actions.outputs) != (network.inputs, network.outputs):
            raise SettingError(
                f"the environment needs {inputs} inputs and {self._actions.outputs} outputs, "
                f"and the network has {network.inputs} and {network.outputs}"
            )

    def __call__(self, observation: Any) -> Any:
        row = self._observe(observation) if self._observe else observation
        return self._actions.act(self.network.activate(row))

    @property
    def act(self) -> Callable[[Any], Any]:
        """The same as a call, but sooner, for observations that are sure to fit."""
        if self._observe or type(self.network) is not Network:
            return self
        return self._actions.actor(self.network) or self

    def reset(self) -> None:
        """Call this at the start of each episode."""
        self.network.reset()
