"""Named arrays that stages keep between generations. The fold need not know what they mean.

So a new stage can have a memory without a change of format.
"""

import json
import math
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np

from ..batch import TEXT, batch_class, column
from ..codes import Element
from ..errors import require
from ..limits import ARRAY_VALUES_MAX, ARRAYS_MAX
from ..numeric.arrays import Array, frozen, offsets_of, within
from ..state import Phase, State
from .event import Changes, Event, StageRecord, with_part

_DTYPES: dict[Element, np.dtype[Any]] = {
    Element.FLOAT: np.dtype(np.float64),
    Element.INTEGER: np.dtype(np.int64),
    Element.BOOLEAN: np.dtype(np.bool_),
}
_ELEMENTS = {dtype: element for element, dtype in _DTYPES.items()}
INTEGER_MAX = 2**53  # the values travel as doubles
DIMENSIONS_MAX = 8
_SHAPE = re.compile(rf"\[(\d{{1,9}}(, \d{{1,9}}){{0,{DIMENSIONS_MAX - 1}}})?\]", re.ASCII)


class Arrays(NamedTuple):
    """This stage's own state."""

    by_name: Mapping[str, Array] = MappingProxyType({})


@batch_class
class ArrayWritten(Event):
    """An array's new shape, and those of its values that are new, by their position in C order."""

    kind = "array_written"
    name: Array = column(TEXT)
    element: Array = column("uint8", Element)
    shape: Array = column(TEXT)  # JSON
    length: Array = column("int32")
    position: Array = column("int32", listed=True)
    value: Array = column("float64", listed=True)

    follows = tuple(phase for phase in Phase if phase not in (Phase.BLANK, Phase.TUNED))

    @classmethod
    def between(cls, old: Mapping[str, Array], new: Mapping[str, Array]) -> Self:
        """The writes that lead from one set of arrays to another. There are none if they agree."""
        rows, positions, values = [], [np.empty(0)], [np.empty(0)]
        for name in sorted(old.keys() - new.keys()):
            rows.append((name, Element.NONE, "[]", 0))
        for name, array in sorted(new.items()):
            before = old.get(name)
            changed = _changed_positions(before, array)
            is_alike = before is not None and (before.dtype, before.shape) == (
                array.dtype,
                array.shape,
            )
            if len(changed) or not is_alike:
                rows.append((name, _ELEMENTS[array.dtype], str(list(array.shape)), len(changed)))
                positions.append(changed)
                values.append(array.ravel()[changed])
        columns = np.array(rows, object).reshape(-1, 4).T
        return cls(*columns, np.concatenate(positions), np.concatenate(values))  # type: ignore[call-arg]

    def changes(self, state: State) -> Changes:
        require(len(set(self.name)) == len(self), "an array is written twice at once")
        arrays, offsets = dict(state.part(Arrays).by_name), offsets_of(self.length)
        for row, name in enumerate(self.name):
            old, own = arrays.pop(name, None), slice(offsets[row], offsets[row + 1])
            if self.element[row] != Element.NONE:
                require(_SHAPE.fullmatch(self.shape[row]), "an array's shape is impossible")
                dtype, shape = _DTYPES[Element(self.element[row])], json.loads(self.shape[row])
                arrays[name] = _written(old, dtype, shape, self.position[own], self.value[own])
        require(
            len(arrays) <= ARRAYS_MAX and sum(a.size for a in arrays.values()) <= ARRAY_VALUES_MAX,
            f"stages may keep {ARRAYS_MAX:,} arrays, of {ARRAY_VALUES_MAX:,} values in all",
        )
        return with_part(state, Arrays(arrays))


def _changed_positions(old: Array | None, new: Array) -> Array:
    """Values are compared by their bits, so that NaN equals NaN and 0 is not -0."""
    before, after = (
        np.ravel(a).astype(np.float64) for a in (np.empty(0) if old is None else old, new)
    )
    after[np.isnan(after)] = np.nan
    shared, is_new = min(len(before), len(after)), np.ones(len(after), np.bool_)
    is_new[:shared] = before[:shared].view(np.int64) != after[:shared].view(np.int64)
    return np.flatnonzero(is_new)


def _written(
    old: Array | None, dtype: np.dtype[Any], shape: list[int], positions: Array, values: Array
) -> Array:
    size = math.prod(shape)
    kept = np.empty(0) if old is None else old.ravel()[:size]
    require(
        math.prod(max(side, 1) for side in shape) <= ARRAY_VALUES_MAX
        and within(positions, 0, size)
        and (np.diff(positions) > 0).all()
        and np.count_nonzero(positions >= len(kept)) == size - len(kept),
        "an array's new values do not fit its shape",
    )
    flat = np.empty(size)
    flat[: len(kept)], flat[positions] = kept, values
    if dtype.kind != "f":
        low, high = (0, 1) if dtype.kind == "b" else (-INTEGER_MAX, INTEGER_MAX)
        is_whole = (low <= flat) & (flat <= high) & (flat == np.floor(flat))
        require(is_whole.all(), "an array's values do not fit its type")
    return frozen(flat.astype(dtype).reshape(shape))


RECORD = StageRecord(
    (ArrayWritten,),
    {"array_written": ArrayWritten},
    lambda state: {"array_written": ArrayWritten.between({}, state.part(Arrays).by_name)},
    lambda state, tables: tables["array_written"].changes(state),
)
