"""A hash of each piece of the user's code that scoring can reach, and of each value that it reads.

It is taken from the live objects, so it is true of what runs, whatever has become of the files.
It holds no line number, comment or folder. Libraries are known by name only.
"""

import argparse
import collections
import contextlib
import ctypes
import functools
import importlib.util
import inspect
import itertools
import json
import marshal
import platform
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import attrs
import numpy as np

from .hashing import NUMBERS, code_text, file_hash, plain_text, short_hash
from .own_code import attributes_of, is_own_class, is_own_file, is_own_space, package_of, wrapped_by
from .usage import CONSTRUCTORS, Usage, names_in, usage_of

#: Ends the name of a hash of bytecode, which only the same Python can compare.
CODE = f"@{platform.python_version()}"
_DEPTH_MAX = 40
_MANY = 200  # items of a container
_CONTAINERS = list, tuple, set, frozenset, dict, collections.deque, bytearray, np.ndarray
_ANY_MEMBER = frozenset({"getattr", "vars", "__dict__", "asdict", "astuple"})
_PLAIN_BASES = frozenset({"builtins", "abc", "typing", "argparse", "types"})
_ABOUT_A_CLASS = frozenset({"__repr__", "__str__", "__del__", "__getstate__", "__setstate__"})


@attrs.define
class Reach:
    """All that can hold state, among what was walked."""

    objects: dict[int, Any] = attrs.Factory(dict)
    owners: dict[int, Any] = attrs.Factory(dict)  # the user's classes, objects and functions
    data: list[Any] = attrs.Factory(list)  # large containers, whose items are not among `objects`
    foreign: list[Any] = attrs.Factory(list)  # the objects of libraries
    variables: list[tuple[dict[str, Any], str]] = attrs.Factory(list)  # global ones


class Fingerprint:
    """Of the `roots`, of which the members named in `called` are used.

    What the code itself changes is left out, unless it is asked for `with_state`. That is for its
    `reach` alone, which `but_logs` narrows by the containers that are added to and never read.
    """

    def __init__(
        self,
        roots: Mapping[str, Any],
        called: Iterable[str],
        with_state: bool = False,
        but_logs: bool = False,
    ):
        self._with_state, self._usage = with_state, Usage(words=set(called))
        self._package = package_of(next(iter(roots.values())))
        self._but_logs = but_logs
        self._is_own: Callable[[type], bool] = functools.cache(
            functools.partial(is_own_class, package=self._package)
        )
        self._read: set[CodeType] = set()
        self._arrays: dict[int, tuple[Any, str]] = {}
        # Code that is reached late may use more of an earlier object, so the walk is repeated
        # until it learns nothing. Only then is it worth going through all of a large container.
        before, self._is_skimming, self._has_skipped = None, True, False
        while before != self._usage.size or (self._is_skimming and self._has_skipped):
            self._is_skimming &= before != self._usage.size
            before = self._usage.size
            self.hashes: dict[str, str] = {}
            #: The names of those that come of importing a module, and so travel to no worker.
            self.imported: set[str] = set()
            self.reach, self.has_state = Reach(), False
            self._classes: dict[tuple[type, bool], tuple[dict[str, Any], bool]] = {}
            self._seen: dict[int, Any] = {}
            self._globals: set[tuple[int, str]] = set()
            self._home: object = None
            for name, root in roots.items():
                self._note(name, root, 0)
        for module in sorted(self._usage.imported):
            self._note_import(module)

    def _note(self, name: str, value: Any, depth: int) -> None:
        self._put(name + CODE * isinstance(value, FunctionType), self._text(name, value, depth))

    def _put(self, name: str, text: str) -> None:
        while name in self.hashes:  # such as that of two modules with one name
            name = f"other {name}"
        self.hashes[name] = short_hash(text.encode(errors="replace"))

    def _note_import(self, module: str) -> None:
        """One inside a function, which may not have happened yet. So its files stand for it."""
        with contextlib.suppress(ImportError, ValueError, OSError):
            spec = importlib.util.find_spec(top := module.partition(".")[0])
            if spec and spec.origin and top != "evotape" and is_own_file(spec.origin):
                files = [Path(spec.origin)]
                for folder in spec.submodule_search_locations or ():
                    files += sorted(Path(folder).rglob("*.py"))
                self.hashes[f"the module {top}"] = short_hash(b"".join(map(Path.read_bytes, files)))

    def _text(self, name: str, value: Any, depth: int, is_inner: bool = False) -> str:
        """What is inside a container joins its text. All else that has parts notes them by name."""
        if (text := plain_text(value)) is not None:
            return text
        if isinstance(value, list | tuple | dict) and len(value) > _MANY:
            if self._is_skimming:
                self._has_skipped = True
                items = value.values() if isinstance(value, dict) else value
                value = list(itertools.islice(items, _MANY))
            elif (text := self._plain_data(value)) is not None:
                return text
        self.reach.objects[id(value)] = value
        if depth > _DEPTH_MAX:
            return ""
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return "" if self._with_state else self._array(value)
        if isinstance(value, FunctionType):
            return self._function(name, value, depth + 1, is_inner)
        if isinstance(value, list | tuple) and set(map(type, value)) <= NUMBERS:
            return repr(list(value))
        if id(value) in self._seen:
            return str(self._seen[id(value)][1])
        self._seen[id(value)] = value, ""  # which keeps it alive, and so its id its own
        text = self._compound(name, value, depth + 1, is_inner)
        self._seen[id(value)] = value, short_hash(text.encode(errors="replace"))
        return str(self._seen[id(value)][1])

    def _compound(self, name: str, value: Any, depth: int, is_inner: bool) -> str:
        parts: dict[str, Any] = {}
        text = type(value).__name__
        if isinstance(value, dict | MappingProxyType):
            text = repr(
                [
                    (self._text(name, key, depth, True), self._text(name, each, depth, True))
                    for key, each in list(value.items())
                    if not (isinstance(key, str) and self._is_state(f"[{key}", each))
                ]
            )
        elif isinstance(value, _CONTAINERS):
            items = value.ravel() if isinstance(value, np.ndarray) else value
            texts = [self._text(name, each, depth, True) for each in list(items)]
            text = repr(sorted(texts) if isinstance(value, set | frozenset) else texts)
        elif isinstance(value, functools.partial):
            parts = {"function": value.func, "arguments": value.args, **value.keywords}
        elif isinstance(value, MethodType):
            parts = {"method": value.__func__, "self": value.__self__}
        elif isinstance(value, property):
            parts = {"get": value.fget, "set": value.fset}
        elif isinstance(value, functools.cached_property):
            parts = {"get": value.func}
        elif isinstance(value, ModuleType):
            return self._module(value, depth)
        elif isinstance(value, ctypes.CDLL):
            text = file_hash(value._name)
        elif isinstance(value, type):
            text = value.__qualname__
            parts = self._members(value, {}, is_made=True)
        elif self._is_own(type(value)) or isinstance(value, SimpleNamespace | argparse.Namespace):
            self.reach.owners[id(value)] = value
            parts = self._members(type(value), attributes_of(value), is_made=False)
        elif wrapped := wrapped_by(value):
            parts = {"function": wrapped}
        else:
            self.reach.foreign.append(value)
            text = "" if self._with_state else self._foreign(value)
        return text + self._parts(name, parts, depth, is_inner)

    def _parts(self, name: str, parts: dict[str, Any], depth: int, is_inner: bool) -> str:
        if is_inner:
            return repr([(key, self._text(name, each, depth, True)) for key, each in parts.items()])
        for key, each in parts.items():
            self._note(f"{name}.{key}", each, depth)
        return ""

    def _function(self, name: str, function: FunctionType, depth: int, is_inner: bool) -> str:
        code, space = function.__code__, function.__globals__
        if not is_own_space(space, self._package):
            wrapped = {"function": inner} if (inner := wrapped_by(function)) else {}
            return function.__qualname__ + self._parts(name, wrapped, depth, is_inner)
        # Bytecode in a container would make the whole of it differ under another Python.
        text = code_text(code, function.__doc__)
        if is_inner:
            self._put(f"{name}.{code.co_name}{CODE}", text)
            text = code.co_name
        if id(function) in self._seen:
            return text
        self._seen[id(function)] = function, ""
        self._home = space if self._home is None else self._home
        if code not in self._read:
            self._read.add(code)
            self._usage.add(usage_of(code))
        positional = reversed(code.co_varnames[: code.co_argcount])
        bound = dict(zip(positional, reversed(function.__defaults__ or ()), strict=False))
        bound |= function.__kwdefaults__ or {}
        for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # it has no value yet
                bound[variable] = cell.cell_contents
                self.reach.objects[id(cell)] = cell
        bound.pop("__class__", None)
        self.reach.owners[id(function)] = function
        self._parts(name, self._kept(bound, "") | self._used(vars(function)), depth, False)
        self._variables(space, names_in(code), depth)
        return text

    def _variables(self, space: dict[str, Any], names: Iterable[str], depth: int) -> None:
        prefix = "" if space is self._home else f"{space.get('__name__')}."
        wanted = {name: space[name] for name in names if name in space and name[:2] != "__"}
        for name, value in self._kept(self._kept(wanted, "."), "").items():
            if (id(space), name) not in self._globals:
                self._globals.add((id(space), name))
                self.reach.variables.append((space, name))
                noted = len(self.hashes)
                self._note(prefix + name, value, depth)
                if getattr(sys.modules.get(space.get("__name__", "")), "__dict__", None) is space:
                    self.imported.update(itertools.islice(self.hashes, noted, None))

    def _module(self, module: ModuleType, depth: int) -> str:
        space = vars(module)
        if not is_own_space(space, self._package):
            return module.__name__
        if not (file := space.get("__file__") or ".py").endswith(".py"):
            return file_hash(file)
        self._variables(space, sorted(filter(self._is_used, space)), depth)
        return "module"

    def _members(self, kind: type, attributes: dict[str, Any], is_made: bool) -> dict[str, Any]:
        """Those that the code names. A library's base class may use any."""
        if (kind, is_made) not in self._classes:
            self._classes[kind, is_made] = self._class_members(kind, is_made)
        inherited, is_open = self._classes[kind, is_made]
        members = dict(inherited)
        for key, value in attributes.items():
            is_cache = isinstance(members.get(key), functools.cached_property)
            if (self._is_used(key) or (is_open and key[:1] != "_")) and not is_cache:
                members[key] = value
        return self._kept(dict(sorted(members.items())), ".")

    def _class_members(self, kind: type, is_made: bool) -> tuple[dict[str, Any], bool]:
        """And whether it has a library's class for a base."""
        bases = [base for base in kind.__mro__ if self._is_own(base)]
        self.reach.owners |= {id(base): base for base in bases}
        is_open = any(b not in bases and b.__module__ not in _PLAIN_BASES for b in kind.__mro__)
        members: dict[str, Any] = {}
        for base in reversed(bases):
            for key, value in vars(base).items():
                if key.startswith("__") and key.endswith("__"):
                    is_used = isinstance(value, FunctionType) and key not in _ABOUT_A_CLASS
                    is_used &= is_made or key not in CONSTRUCTORS
                    # Those that dataclasses and attrs write name every field.
                    is_used = is_used and not _is_generated(key, value)
                else:
                    is_used = is_open or self._is_used(key)
                if is_used and key in members and callable(members[key]):
                    members[f"{key} above {base.__name__}"] = members[key]
                if is_used:
                    members[key] = value
        return members, is_open

    def _used(self, attributes: dict[str, Any]) -> dict[str, Any]:
        used = {k: v for k, v in attributes.items() if k in self._usage.words and k[:2] != "__"}
        return self._kept(used, ".")

    def _is_used(self, name: str) -> bool:
        return name in self._usage.words or not _ANY_MEMBER.isdisjoint(self._usage.words)

    def _kept(self, values: dict[str, Any], dot: str) -> dict[str, Any]:
        """Without state, and without the keys that nothing reads of a table of settings."""
        kept, usage = {}, self._usage
        for name, value in values.items():
            if self._is_state(dot + name, value):
                continue
            spellings = {name, f".{name}"}
            is_keyed = spellings & usage.by_key and not spellings & usage.whole
            if type(value) is dict and is_keyed and not self._with_state:
                value = {key: each for key, each in value.items() if key in usage.words}
            kept[name] = value
        return kept

    def _is_state(self, name: str, value: Any) -> bool:
        usage, bare = self._usage, name.lstrip(".[")
        is_mutated = name in usage.mutated and isinstance(value, _CONTAINERS)
        if self._with_state:
            is_read = {bare, f".{bare}"} & (usage.whole | usage.by_key)
            return self._but_logs and is_mutated and not is_read and name[0] != "["
        self.has_state |= is_mutated or name in usage.assigned
        return is_mutated or name in usage.assigned or name in usage.incidental

    def _plain_data(self, value: Any) -> str | None:
        """A large container of nothing but numbers and text, which C goes through far faster."""
        try:
            if self._with_state:
                marshal.dumps(value)  # which refuses all else, faster still
                self.reach.objects[id(value)] = value
                self.reach.data.append(value)
                return ""
            text = json.dumps(value)
        except (TypeError, ValueError, RecursionError):
            return None
        return None if '"/' in text else short_hash(text.encode())  # it may hold absolute paths

    def _array(self, array: Any) -> str:
        if id(array) not in self._arrays:
            data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
            self._arrays[id(array)] = array, f"{array.dtype}{array.shape}{short_hash(data)}"
        return self._arrays[id(array)][1]

    def _foreign(self, value: Any) -> str:
        """A library's object. Its data count, but not its insides, such as a generator's state."""
        with contextlib.suppress(Exception):  # whatever the object's own methods raise
            if hasattr(type(value), "__array__"):  # a data frame or a tensor
                array = np.asarray(value)
                if array.dtype.hasobject:
                    return repr([plain_text(each) for each in array.ravel()])
                return self._array(array)
            if inspect.isroutine(value) or isinstance(value, np.ufunc):
                return str(value.__name__)
            if type(value).__module__.startswith("gymnasium.") and (spec := value.spec):
                return self._text("", [spec.id, spec.kwargs, spec.max_episode_steps], 0, True)
        return type(value).__name__


def _is_generated(name: str, method: FunctionType) -> bool:
    file = method.__code__.co_filename
    return name not in ("__call__", "__init__") and file.startswith(("<string>", "<attrs"))
