"""How a network's outputs become an environment's action, in a form that needs no Gymnasium."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np

from ...kernel.formats.saved_json import structured
from ...kernel.networks.network import Network
from ...kernel.networks.programs import Programs
from ...kernel.networks.stepping import output, step_lane
from ...kernel.numeric import maths
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.jit import inlined, unchecked
from ...kernel.task import as_json

SPACES = ("Discrete", "MultiDiscrete", "MultiBinary", "Box")


@attrs.frozen
class ObservationPart:
    """One array or number in an observation that is no Box."""

    path: tuple[Any, ...]  # the keys and positions that lead to it
    size: int
    #: Choice i is one-hot: of its `counts[i]` inputs, the one at `value - start[i]` is 1.
    counts: tuple[int, ...] = ()
    start: tuple[int, ...] = ()


@attrs.frozen(slots=False)
class Actions:
    """Each tuple but the shape has an item for each element of an action, in row-major order."""

    space: str = attrs.field(validator=attrs.validators.in_(SPACES))
    shape: tuple[int, ...]
    dtype: str
    #: A choice is `start` plus the position of the first greatest of its `counts` outputs.
    counts: tuple[int, ...] = ()
    start: tuple[int, ...] = ()
    #: An amount goes from `low` to `high` as its output goes from 0 to 1.
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()

    def __attrs_post_init__(self) -> None:
        lists = {"Box": (self.low, self.high), "MultiBinary": ()}
        sizes = set(map(len, lists.get(self.space, (self.counts, self.start))))
        if sizes - {math.prod(self.shape)} or np.dtype(self.dtype).kind not in "biuf":
            raise ValueError("the actions do not fit their shape or type")

    @classmethod
    def of(cls, context: Mapping[str, Any]) -> "Actions":
        return structured(context["actions"], cls)

    def as_json(self) -> Any:
        return as_json(attrs.asdict(self, filter=lambda field, value: value != field.default))

    @property
    def outputs(self) -> int:
        return sum(self.counts) or math.prod(self.shape)

    @functools.cached_property
    def is_whole(self) -> bool:
        return np.dtype(self.dtype).kind in "iu"

    def act(self, outputs: Array) -> Any:
        if self.space == "Discrete":
            return self.start[0] + int(outputs.argmax())
        if self.space == "MultiDiscrete":
            groups = np.split(outputs, np.cumsum(self.counts)[:-1])
            action = np.add(self.start, [group.argmax() for group in groups])
        elif self.space == "MultiBinary":
            action = outputs > 0.5
        else:
            action = np.array(outputs, np.float64)
            _make_amounts(action, self._bounds, self.is_whole)
        return action.astype(self.dtype).reshape(self.shape)

    def act_on_rows(self, outputs: Array) -> Array:
        if self.space == "Discrete":
            return np.asarray(self.start[0] + outputs.argmax(axis=1))
        return np.array([self.act(row) for row in outputs])

    def actor(self, network: Network) -> Callable[[Array], Any] | None:
        """From a row of inputs to the action in one compiled call, for the usual spaces."""
        (programs, index, values), dtype = network.workings, np.dtype(self.dtype)
        row, outputs = values[: network.inputs, 0], np.empty(self.outputs)
        bounds, is_whole, start = self._bounds, self.is_whole, sum(self.start)

        def choose(inputs: Array) -> int:
            row[...] = inputs
            return start + _step_and_act(programs, index, values, outputs, bounds, False)

        def dose(inputs: Array) -> Array:
            row[...] = inputs
            _step_and_act(programs, index, values, outputs, bounds, is_whole)
            return outputs.astype(dtype)

        return {("Discrete", 0): choose, ("Box", 1): dose}.get((self.space, len(self.shape)))

    @functools.cached_property
    def _bounds(self) -> Array:
        return np.array([self.low, self.high], np.float64)


@unchecked
def _step_and_act(
    programs: Programs, network: int, values: Array, outputs: Array, bounds: Array, is_whole: bool
) -> int:
    """With bounds, the outputs become amounts. Returns the position of the first greatest output,
    where NaN is the greatest, as for NumPy."""
    step_lane(programs, network, values, 0)
    best = 0
    for at in range(len(outputs)):
        outputs[at] = output(programs, network, at, values, 0)
        if not (outputs[at] <= outputs[best] or np.isnan(outputs[best])):
            best = at
    if bounds.shape[1]:
        _to_amounts(outputs, bounds, is_whole)
    return best


@unchecked
def _make_amounts(outputs: Array, bounds: Array, is_whole: bool) -> None:
    _to_amounts(outputs, bounds, is_whole)


@inlined
def _to_amounts(outputs: Array, bounds: Array, is_whole: bool) -> None:
    """In place. An output of NaN gives the middle of its range."""
    for at in range(len(outputs)):
        low, high, share = bounds[0, at], bounds[1, at], outputs[at]
        amount = low + (0.5 if np.isnan(share) else maths.clip(share, 0.0, 1.0)) * (high - low)
        outputs[at] = maths.clip(np.rint(amount) if is_whole else amount, low, high)
