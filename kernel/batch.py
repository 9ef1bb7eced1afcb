"""A batch: rows of one kind, held as read-only columns."""

import hashlib
import math
import operator
import struct
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, dataclass_transform

import attrs
import numpy as np

from .codes import Code
from .errors import ImpossibleEventError, UnknownContentError, require
from .limits import TEXT_MAX
from .numeric.arrays import Array, set_writable, within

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
    """Declare a column. Its values are converted to the type, and made read-only."""
    dtype = np.dtype(object if type_name == TEXT else type_name)

    def convert(values: Any) -> Array:
        array = np.ascontiguousarray(values, dtype)
        set_writable(array, False)
        return array

    def convert_score(values: Any) -> Array:
        # CPUs disagree on the bits of a computed NaN. argmax finds one, if there is any.
        scores = np.array(values, dtype)
        if len(scores) and math.isnan(scores.item(scores.argmax())):
            scores[np.isnan(scores)] = np.nan
        set_writable(scores, False)
        return scores

    return attrs.field(
        converter=convert_score if type_name == "float64" else convert,
        metadata={"column": (type_name, dtype, codes, listed)},
    )


class Batch:
    """The base of every kind of event, and of the tables of a snapshot."""

    __slots__ = ()
    kind: ClassVar[str]
    columns: ClassVar[tuple[Column, ...]]

    _getter: ClassVar[Any]  # of all columns
    _first: ClassVar[Any]  # of the first

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[Any]]) -> Self:
        """From a value for each column in each row."""
        return cls(*([row[at] for row in rows] for at in range(len(cls.columns))))

    def __len__(self) -> int:
        return len(self._first(self))

    def arrays(self) -> tuple[Array, ...]:
        """Each column's values, in order."""
        found = self._getter(self)
        return found if len(self.columns) > 1 else (found,)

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
    cls = attrs.frozen(eq=False)(cls)
    fields = attrs.fields(cls)  # type: ignore[arg-type]
    cls.columns = tuple(Column(field.name, *field.metadata["column"]) for field in fields)
    cls._getter = operator.attrgetter(*(field.name for field in fields))
    cls._first = operator.attrgetter(fields[0].name)
    return cls


def batch_bytes(batch: Batch) -> bytes:
    """What a digest is defined over: the kind, and then each column's count and values."""
    parts: list[Any] = [batch.kind.encode() + b"\0"]
    for values in batch.arrays():
        data = _text_bytes(values) if values.dtype.hasobject else values.tobytes()
        parts += _count_bytes(len(values)), data
    return b"".join(parts)


def _text_bytes(texts: Array) -> bytes:
    return b"".join(_count_bytes(len(text)) + text for text in map(str.encode, texts))


def chain_digest(digest: bytes, batches: Iterable[bytes]) -> bytes:
    """The digest of a history that had `digest` before the batches with these bytes."""
    for data in batches:
        digest = hashlib.sha256(digest + data).digest()
    return digest


def is_same_batch(a: Batch, b: Batch) -> bool:
    """Of two batches of one kind, with no NaN in them."""
    return a is b or all(map(np.array_equal, a.arrays(), b.arrays()))
