"""Python files that the user names. Source that only a tape names is never loaded."""

import contextlib
import functools
import hashlib
import importlib.util
import inspect
import linecache
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs

from ...kernel.errors import SettingError, unknown
from ..user_files import read_bytes
from .own_code import is_own_file

#: The modules that were imported from beside a user's file, and what they held then.
_neighbours: dict[str, tuple[Path, "SourceFile"]] = {}
_folders: list[str] = []  # that were put on the path for them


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
    linecache.checkcache(str(file.path))
    try:
        with importing_from(file.path.parent):
            exec(compile(file.source, file.path, "exec"), vars(module))
    except SystemExit as stop:
        raise SettingError(f"{file.path.name} exited while loading: {stop.code}") from None
    except Exception as error:
        error.add_note(f"while loading {file.path}")
        raise
    return module


@contextlib.contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Let the modules in a folder be imported, after installed ones and before other folders'."""
    if str(folder) in _folders or str(folder) not in sys.path:
        sys.path[:] = [entry for entry in sys.path if entry != str(folder)]
        earlier = (at for at, entry in enumerate(sys.path) if entry in _folders)
        sys.path.insert(next(earlier, len(sys.path)), str(folder))
        _folders.append(str(folder))
    before = set(sys.modules)
    try:
        yield
    finally:
        for name in sys.modules.keys() - before:
            file = str(getattr(sys.modules[name], "__dict__", {}).get("__file__"))
            is_source = file.endswith(".py") and not name.startswith("evotape.")
            if is_source and Path(file).is_relative_to(folder) and is_own_file(file):
                _neighbours[name] = folder, SourceFile.read(Path(file))


def forget_stale_modules(folder: Path) -> None:
    """Before a task is loaded from this folder. Python would keep a module that was edited since,
    or another folder's of the same name, while a worker would import the one that is there now."""
    is_stale = False
    for name, (origin, was) in _neighbours.items():
        if not was.path.is_file() or was.path.read_bytes() != was.source:
            is_stale = True
            with contextlib.suppress(OSError):  # Python misses an edit within the same second
                Path(importlib.util.cache_from_source(str(was.path))).unlink()
        top = folder / name.partition(".")[0]
        is_stale |= origin != folder and (top.is_dir() or top.with_suffix(".py").exists())
    if is_stale:
        for name in _neighbours:
            sys.modules.pop(name, None)
        _neighbours.clear()
        _run.cache_clear()
        linecache.checkcache()
    importlib.invalidate_caches()


def source_hash(thing: Any) -> str | None:
    """Of a function, or of an object's class. None where Python cannot find the source."""
    while isinstance(thing, functools.partial):
        thing = thing.func
    with contextlib.suppress(OSError, TypeError):
        source = inspect.getsource(thing if inspect.isroutine(thing) else type(thing))
        return hashlib.sha256(source.encode()).hexdigest()
    return None
