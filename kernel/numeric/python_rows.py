"""Reading a Python list or tuple of numbers in compiled code, through Python's own C API.

Making an array of a short row would take longer than a small network takes to answer it.
"""

import functools
from typing import Any

from .arrays import Array
from .jit import inlined


class _ApiFunction:
    """Its types are given by their names in numba, so that importing evotape skips numba."""

    def __init__(self, name: str, result: str, *parameters: str) -> None:
        self._name, self._types = name, (result, *parameters)

    @functools.cached_property
    def _numba_type_(self) -> Any:
        from numba import types

        from .jit_pipeline import OBJECT

        result, *parameters = (getattr(types, name, OBJECT) for name in self._types)
        return types.ExternalFunction(self._name, result(*parameters))


_length: Any = _ApiFunction("PySequence_Size", "intp", "object")
_item: Any = _ApiFunction("PySequence_GetItem", "object", "object", "intp")
_is_sequence: Any = _ApiFunction("PySequence_Check", "intc", "object")
_as_double: Any = _ApiFunction("PyFloat_AsDouble", "float64", "object")
_release: Any = _ApiFunction("Py_DecRef", "void", "object")
_error: Any = _ApiFunction("PyErr_Occurred", "intp")
_clear_error: Any = _ApiFunction("PyErr_Clear", "void")


@inlined
def read_row(row: object, count: int, values: Array) -> bool:
    """Put a list or a tuple into the first column of `values`. False unless it is `count` numbers.

    The caller must hold the GIL, as an `unchecked_and_brief` function does.
    """
    for at in range(count):
        # The length is asked each time, since an item's __float__ is free to change the list.
        if _length(row) != count:
            return False
        item = _item(row, at)
        is_nested = _is_sequence(item)
        values[at, 0] = 0.0 if is_nested else _as_double(item)
        _release(item)
        if is_nested or (values[at, 0] == -1.0 and _error()):
            _clear_error()
            return False
    return count > 0
