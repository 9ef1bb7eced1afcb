"""A batch: rows of one kind, held as read-only columns."""

import hashlib
import math
import struct
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, dataclass_transform

import attrs
import numpy as np

from .codes import Code
from .errors import ImpossibleEventError, UnknownContentError, require
from .limits import TEXT_MAX
from .numeric.arrays import Array, freeze_all, within

TEXT = "text"
EMPTY_DIGEST = bytes(32)
_count_bytes = struct.Struct("<Q").pack


class Column(NamedTuple):
    name: str
    type_name: str  # NumPy's name for it, or TEXT
    dtype: np.dtype[Any]
    codes: type[Code] | None
    listed: bool  # holds a list for each row, end to end; the lengths are in `length`


def column(type_name: str, codes: type[Code] | None = None, *, listed: bool = False) -> Any:
    """Declare a column. Those that are `listed` come last."""
    dtype = np.dtype(object if type_name == TEXT else type_name)
    return attrs.field(metadata={"column": (type_name, dtype, codes, listed)})


class _Layout(NamedTuple):
    """What is worked out once for each kind, as a small generation makes a dozen batches."""

    names: tuple[str, ...]
    dtypes: tuple[np.dtype[Any], ...]
    doubles: tuple[int, ...]  # the positions of the float64 columns
    has_text: bool
    first_listed: int
    tag: bytes


class Batch:
    """The base of every kind of event, and of the tables of a snapshot."""

    kind: ClassVar[str]
    columns: ClassVar[tuple[Column, ...]]
    _layout: ClassVar[_Layout]
    _arrays: tuple[Array, ...]

    def __init__(self, *values: Any, **named: Any) -> None:
        """Each column's values are converted to its type, and made read-only."""
        names, dtypes, doubles, _, _, _ = self._layout
        if named:
            values += tuple(named.pop(name) for name in names[len(values) :])
        if named or len(values) != len(names):
            raise TypeError(f"{self.kind} has the columns {names}")
        arrays = list(map(np.ascontiguousarray, values, dtypes))
        for at in doubles:
            # A copy, as scores come from users. CPUs disagree on the bits of a computed NaN, and
            # argmax finds one if there is any.
            scores = arrays[at] = arrays[at].copy()
            if len(scores) and math.isnan(scores.item(scores.argmax())):
                scores[np.isnan(scores)] = np.nan
        freeze_all(arrays)
        self.__dict__.update(zip(names, arrays), _arrays=tuple(arrays))  # noqa: B905

    @classmethod
    def made(cls, *arrays: Array) -> Self:
        """From arrays that the kernel has made for it: contiguous, of the columns' own types, and
        with no NaN but the usual one. It takes a third of the time."""
        batch = object.__new__(cls)
        freeze_all(arrays)
        batch.__dict__.update(zip(cls._layout.names, arrays), _arrays=arrays)  # noqa: B905
        return batch

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[Any]]) -> Self:
        """From a value for each column in each row."""
        return cls(*(zip(*rows, strict=True) if len(rows) else [()] * len(cls.columns)))

    def __reduce__(self) -> tuple[Any, ...]:
        """Through the constructor, so that a copy's columns are read-only too."""
        return type(self), self._arrays

    def __len__(self) -> int:
        return len(self._arrays[0])

    def arrays(self) -> tuple[Array, ...]:
        """Each column's values, in order."""
        return self._arrays

    def only_row(self) -> list[Any]:
        """The values of a batch that must hold a single row."""
        require(len(self) == 1, f"{self.kind} must come alone")
        return [values.item() for values in self.arrays()]

    def check(self) -> None:
        """Refuse columns that do not fit together. The fold relies on this for outside data."""
        rows, listed = len(self), 0
        if self.columns[-1].listed:
            lengths = getattr(self, "length")  # noqa: B009 - only kinds with lists have it
            require(within(lengths, 0, 2**31), f"{self.kind} has a list of negative length")
            listed = int(np.add.reduce(lengths, dtype=np.int64))
        for (name, type_name, _, codes, is_listed), values in zip(
            self.columns, self.arrays(), strict=True
        ):
            if len(values) != (listed if is_listed else rows):
                raise ImpossibleEventError(f"{self.kind}.{name} has the wrong length")
            if type_name == TEXT:
                fits = all(isinstance(text, str) and len(text) <= TEXT_MAX for text in values)
            elif type_name == "bool":
                fits = within(values.view(np.uint8), 0, 2)
            elif codes and not within(values, 0, len(codes.labels())):
                raise UnknownContentError(f"the code {values.max()} in {self.kind}.{name}")
            else:
                continue
            if not fits:
                raise ImpossibleEventError(f"{self.kind}.{name} has a value out of range")

    def row(self, index: int) -> dict[str, Any]:
        """One row in plain Python, with codes as their names."""
        row: dict[str, Any] = {}
        for name, _, _, codes, listed in self.columns:
            start, count = index, 1
            if listed:
                lengths = getattr(self, "length")  # noqa: B009
                start, count = int(lengths[:index].sum()), row["length"]
            values = getattr(self, name)[start : start + count].tolist()
            if codes:
                values = [codes(value).name.lower() for value in values]
            row[name] = values if listed else values[0]
        return row


B = TypeVar("B", bound=Batch)


@dataclass_transform(frozen_default=True, field_specifiers=(column,))
def batch_class(cls: type[B]) -> type[B]:
    """Make a frozen attrs class of `cls`, and list its columns."""
    cls = attrs.frozen(eq=False, init=False, slots=False)(cls)
    fields = attrs.fields(cls)  # type: ignore[arg-type]
    columns = cls.columns = tuple(Column(field.name, *field.metadata["column"]) for field in fields)
    cls._layout = _Layout(
        names=tuple(each.name for each in columns),
        dtypes=tuple(each.dtype for each in columns),
        doubles=tuple(at for at, each in enumerate(columns) if each.type_name == "float64"),
        has_text=any(each.type_name == TEXT for each in columns),
        first_listed=sum(not each.listed for each in columns),
        tag=cls.kind.encode() + b"\0",
    )
    return cls


def batch_bytes(batch: Batch) -> bytes:
    """What a digest is defined over: the kind, and then each column's count and values."""
    _, _, _, has_text, first_listed, tag = batch._layout
    arrays = batch._arrays
    values: tuple[Any, ...] = tuple(map(_values_bytes, arrays)) if has_text else arrays
    # The columns of the rows have one count, and so do those of the lists.
    data = _count_bytes(len(arrays[0])).join((tag, *values[:first_listed]))
    if listed := values[first_listed:]:
        return _count_bytes(len(arrays[-1])).join((data, *listed))
    return data


def _values_bytes(values: Array) -> Any:
    if not values.dtype.hasobject:
        return values
    return b"".join(_count_bytes(len(text)) + text for text in map(str.encode, values))


def chain_digest(digest: bytes, batches: Iterable[bytes]) -> bytes:
    """The digest of a history that had `digest` before the batches with these bytes."""
    for data in batches:
        digest = hashlib.sha256(digest + data).digest()
    return digest


def is_same_batch(a: Batch, b: Batch) -> bool:
    """Of two batches of one kind, with no NaN in them."""
    return a is b or all(map(np.array_equal, a.arrays(), b.arrays()))
