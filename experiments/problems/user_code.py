"""Python files that the user names. Source that only a tape names is never loaded."""

import contextlib
import dis
import functools
import hashlib
import inspect
import numbers
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs

from ...kernel.errors import SettingError, unknown
from ..user_files import read_bytes


@attrs.frozen
class SourceFile:
    """It carries its text, so a worker runs the very code that was hashed."""

    path: Path
    source: bytes

    @classmethod
    def read(cls, path: Path) -> "SourceFile":
        return cls(path.absolute(), read_bytes(path))

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.source).hexdigest()

    @property
    def names(self) -> dict[str, Any]:
        """All that the file defines. It is run once in each process."""
        return vars(_run(self))

    def function(self, name: str) -> Callable[..., Any]:
        functions = {key: value for key, value in self.names.items() if callable(value)}
        if name not in functions:
            raise unknown(f"function in {self.path.name}", name, functions or ["fitness"])
        return functions[name]  # type: ignore[no-any-return]


@functools.cache
def _run(file: SourceFile) -> ModuleType:
    module = ModuleType(f"{file.path.stem}_{file.sha256[:8]}")
    module.__file__ = str(file.path)
    sys.modules[module.__name__] = module  # dataclasses and pickle look a class's module up
    if str(file.path.parent) not in sys.path:
        sys.path.append(str(file.path.parent))  # for the modules beside it
    try:
        exec(compile(file.source, file.path, "exec"), vars(module))
    except SystemExit as stop:
        raise SettingError(f"{file.path.name} exited while loading: {stop.code}") from None
    except Exception as error:
        error.add_note(f"while loading {file.path}")
        raise
    return module


def source_hash(thing: Any) -> str | None:
    """Of a function, or of an object's class. None where Python cannot find the source."""
    while isinstance(thing, functools.partial):
        thing = thing.func
    with contextlib.suppress(OSError, TypeError):
        source = inspect.getsource(thing if inspect.isroutine(thing) else type(thing))
        return hashlib.sha256(source.encode()).hexdigest()
    return None


def bound_values_hash(function: Any) -> str:
    """Of the numbers and text that tell one use of a function's source from another."""
    bound: list[Any] = []
    while isinstance(function, functools.partial):
        bound += [*enumerate(function.args), *sorted(function.keywords.items())]
        function = function.func
    if inspect.isfunction(function):
        # A variable that the function itself assigns, such as a counter, says nothing of the task.
        assigned = {
            i.argval for i in dis.get_instructions(function) if i.opname.startswith("STORE")
        }
        outer = inspect.getclosurevars(function)
        variables = sorted({**outer.globals, **outer.nonlocals}.items())
        bound += [(name, value) for name, value in variables if name not in assigned]
        bound += enumerate(function.__defaults__ or ())
    plain = [(name, value) for name, value in bound if _is_plain(value)]
    return hashlib.sha256(repr(plain).encode()).hexdigest()


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, numbers.Number | str)
