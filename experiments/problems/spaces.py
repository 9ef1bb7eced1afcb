"""Between an environment's observations and actions, and a network's inputs and outputs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.networks.network import Network
from ...kernel.numeric.arrays import Array
from ..optional import import_extra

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
