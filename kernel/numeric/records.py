"""Typed records: the rows of structured arrays, declared as classes so that mypy knows the fields.

Compiled code takes a record by reference, reads and writes its fields as attributes, and never
sees the class. Python code uses `record["field"]`.
"""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeAlias, cast, get_args

import attrs
import numpy as np

from .arrays import Array

Byte: TypeAlias = Annotated[int, np.uint8]
Int32: TypeAlias = Annotated[int, np.int32]
Float32: TypeAlias = Annotated[float, np.float32]
Bits64: TypeAlias = Annotated[Any, np.uint64]
_PLAIN_TYPES = {bool: np.bool_, int: np.int64, float: np.float64}


class Record:
    """A subclass gets a `dtype` with a field for each of its annotations.

    A field may be a number, another record, or a section of the settings, of which the record then
    holds the numbers. A `packed` record has no padding, so its bytes are its value and no more.
    """

    dtype: ClassVar[np.dtype[Any]]

    def __init_subclass__(cls, packed: bool = False) -> None:
        fields = [(name, _numpy_type(kind)) for name, kind in cls.__annotations__.items()]
        cls.dtype = np.dtype(fields, align=not packed)

    @classmethod
    def new(cls, **values: Any) -> Self:
        """A record with these values, and zeros elsewhere."""
        record = np.zeros(1, cls.dtype)[0]
        for name, value in values.items():
            record[name] = as_array(value)[0] if attrs.has(type(value)) else value
        return cast(Self, record)

    @classmethod
    def zeros(cls, count: int) -> Array:
        return np.zeros(count, cls.dtype)

    @classmethod
    def empty(cls, count: int) -> Array:
        return np.empty(count, cls.dtype)

    if TYPE_CHECKING:

        def __getitem__(self, field: str) -> Any: ...
        def __setitem__(self, field: str, value: Any) -> None: ...


def as_array(section: Any) -> Array:
    """The numbers of a section of the settings, as an array of one record.

    numba takes an array far faster than a lone record.
    """
    dtype = _numpy_type(type(section))
    return np.array([tuple(getattr(section, name) for name in dtype.names)], dtype)


def _numpy_type(kind: Any) -> Any:
    if get_args(kind):
        return get_args(kind)[1]
    if attrs.has(kind):
        numbers = (field for field in attrs.fields(kind) if field.type in _PLAIN_TYPES)
        return np.dtype([(field.name, _PLAIN_TYPES[field.type]) for field in numbers], align=True)
    return _PLAIN_TYPES.get(kind) or kind.dtype
