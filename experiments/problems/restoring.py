"""Putting a task's state back as it was, so that one run leaves nothing to the next.

It is done in place. A copy would part an array from its views, or an object from a global that
names it too, and much that a simulator holds cannot be copied at all.
"""

import collections
import contextlib
import inspect
import operator
import pickle
import random
from collections.abc import Callable, Iterator
from types import CellType
from typing import Any

import numpy as np

from .fingerprint import Reach
from .own_code import attributes_of

_UNSET = object()


@contextlib.contextmanager
def restored(reach: Reach) -> Iterator[None]:
    packed = {id(each): (each, data) for each in reach.foreign if (data := _packed(each))}
    replaced: dict[int, Any] = {}

    def fresh(value: Any) -> Any:
        return replaced.get(id(value), value)

    steps = [_saved(each, fresh) for each in reach.objects.values()]
    steps += [_saved_attributes(each, fresh) for each in reach.owners.values()]
    steps += map(_saved_data, reach.data)
    variables = [(space, name, space[name]) for space, name in reach.variables]
    try:
        yield
    finally:
        # Only a library knows the insides of its objects, so one that changed is exchanged.
        for key, (each, data) in packed.items():
            if _packed(each) != data:
                with contextlib.suppress(Exception):  # whatever its unpickling raises
                    replaced[key] = pickle.loads(data)
        for step in filter(None, steps):
            step()
        for space, name, value in variables:
            space[name] = fresh(value)


def _packed(value: Any) -> bytes | None:
    generators = random.Random, np.random.Generator, np.random.RandomState
    if not isinstance(value, generators) and not inspect.isroutine(value):
        with contextlib.suppress(Exception):  # whatever its pickling raises
            return pickle.dumps(value)
    return None


def _saved(value: Any, fresh: Callable[[Any], Any]) -> Callable[[], object] | None:
    """What gives this one object the contents that it has now."""
    if inspect.isbuiltin(value):  # such as a generator's method
        value = value.__self__
    if isinstance(value, np.random.Generator):
        bits, state = value.bit_generator, value.bit_generator.state
        return lambda: setattr(bits, "state", state)
    if isinstance(value, np.random.RandomState):
        legacy = value.get_state(legacy=False)
        return lambda: value.set_state(legacy)
    if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
        twister = value.getstate()
        return lambda: value.setstate(twister)
    if isinstance(value, np.ndarray):
        return _saved_array(value)
    if isinstance(value, CellType):
        content = value.cell_contents
        return lambda: setattr(value, "cell_contents", fresh(content))
    if isinstance(value, dict | set | list | collections.deque | bytearray):
        return _saved_container(value, fresh)
    return None


def _saved_data(data: Any) -> Callable[[], object]:
    was = pickle.dumps(data)

    def restore() -> None:
        if isinstance(data, list | dict) and pickle.dumps(data) != was:
            data.clear()
            (data.update if isinstance(data, dict) else data.extend)(pickle.loads(was))

    return restore


def _saved_array(array: Any) -> Callable[[], object] | None:
    if not array.flags.writeable or isinstance(array, np.memmap):  # a file is not ours to undo
        return None
    was = array.copy()

    def restore() -> None:
        if array.flags.writeable and array.shape == was.shape:
            np.copyto(array, was)

    return restore


def _saved_container(container: Any, fresh: Callable[[Any], Any]) -> Callable[[], object]:
    def contents() -> list[Any]:
        return [*container, *(container.values() if isinstance(container, dict) else ())]

    was = contents()

    def restore() -> None:
        wanted, now = list(map(fresh, was)), contents()
        if len(now) == len(wanted) and all(map(operator.is_, now, wanted)):
            return  # another thread may be reading it
        container.clear()
        if isinstance(container, dict):
            for key, each in zip(was, wanted[len(was) // 2 :], strict=False):
                container[key] = each
        else:
            (container.update if isinstance(container, set) else container.extend)(wanted)

    return restore


def _saved_attributes(owner: Any, fresh: Callable[[Any], Any]) -> Callable[[], object]:
    is_class = isinstance(owner, type)
    read: Callable[[Any], Any] = vars if is_class else attributes_of
    base: Any = type if is_class else object  # past any guard that the class has
    was = dict(read(owner))

    def restore() -> None:
        now = dict(read(owner))
        for name in now.keys() - was.keys():
            base.__delattr__(owner, name)
        for name, value in was.items():
            if now.get(name, _UNSET) is not fresh(value):
                base.__setattr__(owner, name, fresh(value))

    return restore
