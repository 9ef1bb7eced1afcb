"""Python files that the user names. Code that only a tape names is never loaded."""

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

from ..kernel.control.own import Controller
from ..kernel.decide.plugins import Plugin
from ..kernel.errors import SettingError, unknown
from ..replay.notes import Code
from .files import read_bytes
from .options import Options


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

    def function(self, name: str) -> Callable[..., Any]:
        functions = {key: value for key, value in vars(_run(self)).items() if callable(value)}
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


def plugin_items(options: Options) -> list[Any]:
    """The operators and controllers given as objects, and the files of others, read."""
    given: Any = options.get("plugin") or []
    items = list(given) if isinstance(given, list | tuple) else [given]
    if isinstance(controller := options.get("controller"), Controller):
        items.append(controller)
    for item in items:
        if callable(item):
            raise SettingError(f"{item!r} needs @evotape.operator or @evotape.controller")
    return [
        item if isinstance(item, Plugin | SourceFile) else SourceFile.read(Path(item))
        for item in items
    ]


def load_plugins(options: Options) -> tuple[list[Plugin], tuple[Code, ...]]:
    """The user's operators and controllers, and a hash of each."""
    hashes: dict[Plugin, str | None] = {}
    for item in plugin_items(options):
        if isinstance(item, SourceFile):
            found = [each for each in vars(_run(item)).values() if isinstance(each, Plugin)]
            if not found:
                raise SettingError(
                    f"{item.path} has no @evotape.operator and no @evotape.controller"
                )
            hashes |= dict.fromkeys(found, item.sha256)
        else:
            hashes[item] = source_hash(item.function)
    return list(hashes), tuple(Code(plugin.name, sha256) for plugin, sha256 in hashes.items())
