"""Single values and pieces of code, as text that is the same in any process and folder."""

import enum
import hashlib
import numbers
import os
from pathlib import Path, PurePath
from types import CodeType
from typing import Any

import numpy as np

from .own_code import is_own_file

NUMBERS = frozenset({bool, int, float, complex, type(None)})


def plain_text(value: Any) -> str | None:
    if type(value) in NUMBERS:
        return hex(value) if type(value) is int else repr(value)  # repr refuses a huge integer
    if isinstance(value, str | PurePath):  # the files may move
        return "a path" if os.path.isabs(value) and len(str(value)) > 1 else repr(str(value))  # noqa: PTH117
    if isinstance(value, np.generic):
        return repr(value.item())
    if isinstance(value, enum.Enum):
        return f"{value.name} {plain_text(value.value)}"
    if isinstance(value, numbers.Number | bytes | range | slice):
        return repr(value)
    return None


def code_text(code: CodeType, docstring: str | None = None) -> str:
    def constant(value: Any) -> str:
        if isinstance(value, CodeType):
            return code_text(value)
        if isinstance(value, frozenset):
            return repr(sorted(map(constant, value)))
        return "" if isinstance(value, str) and value == docstring else repr(value)

    return repr((code.co_code, code.co_names, [*map(constant, code.co_consts)]))


def file_hash(name: str | None) -> str:
    is_own = name and Path(name).is_file() and is_own_file(name)
    return short_hash(Path(str(name)).read_bytes()) if is_own else "a library"


def short_hash(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
