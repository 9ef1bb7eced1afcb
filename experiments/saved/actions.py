"""How a network's outputs become an environment's action, in a form that needs no Gymnasium."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from ...kernel.formats.table_encoding import structured
from ...kernel.numeric import maths
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.jit import unchecked
from ...kernel.task import as_json

_SPACES = ("Discrete", "MultiDiscrete", "MultiBinary", "Box")


@attrs.frozen(slots=False)
class Actions:
    """Each tuple but the shape has an item for each element of an action, in row-major order."""

    space: str = attrs.field(validator=attrs.validators.in_(_SPACES))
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
            _to_amounts(action, self._bounds, self.is_whole)
        return action.astype(self.dtype).reshape(self.shape)

    @functools.cached_property
    def _bounds(self) -> Array:
        return np.array([self.low, self.high], np.float64)


@unchecked
def _to_amounts(outputs: Array, bounds: Array, is_whole: bool) -> None:
    """In place. An output of NaN gives the middle of its range."""
    for at in range(len(outputs)):
        low, high, share = bounds[0, at], bounds[1, at], outputs[at]
        amount = low + (0.5 if np.isnan(share) else maths.clip(share, 0.0, 1.0)) * (high - low)
        outputs[at] = maths.clip(np.rint(amount) if is_whole else amount, low, high)
