"""Telling the user's own code from a library's, and looking into objects without running them."""

import contextlib
import functools
import inspect
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Any


@functools.cache
def is_own_file(file: str) -> bool:
    """Whether it is the user's, and not of Python or of an installed library."""
    path = Path(file).resolve()
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return not (is_installed or path.is_relative_to(Path(sysconfig.get_path("stdlib")).resolve()))


def package_of(task: Any) -> str | None:
    """The one that defines a task, which counts as the user's even if it is installed."""
    while inner := task.func if isinstance(task, functools.partial) else wrapped_by(task):
        task = inner
    module = (task if inspect.isroutine(task) or inspect.isclass(task) else type(task)).__module__
    top = str(module).partition(".")[0]
    return None if top in ("evotape", "gymnasium", *sys.stdlib_module_names) else top


def is_own_space(space: Mapping[str, Any], package: str | None) -> bool:
    """Of a module's variables."""
    top = str(space.get("__name__")).partition(".")[0]
    if top in ("__main__", package, "evotape"):
        return top != "evotape"
    file = space.get("__file__") or next(iter(space.get("__path__") or ()), None)
    return is_own_file(file) if file else top not in sys.stdlib_module_names


def is_own_class(kind: type, package: str | None) -> bool:
    if module := sys.modules.get(kind.__module__):
        return is_own_space(vars(module), package)
    # A class that was sent to a worker has no module there. Neither have many that C defines.
    return any(map(inspect.isfunction, vars(kind).values()))


def attributes_of(value: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    with contextlib.suppress(AttributeError, TypeError):
        found |= object.__getattribute__(value, "__dict__")
    for base in type(value).__mro__:
        for name, slot in vars(base).items() if "__slots__" in vars(base) else ():
            if inspect.ismemberdescriptor(slot):
                with contextlib.suppress(AttributeError):
                    found[name] = slot.__get__(value)
    return found


def wrapped_by(value: Any) -> Any:
    """What a library's decorator was put on, such as functools.cache or numba's."""
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    attributes = attributes_of(value)
    return attributes.get("__wrapped__") or attributes.get("py_func") or attributes.get("pyfunc")
