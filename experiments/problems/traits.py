"""Which of a task's values make its objective, and which are state that it changes itself."""

import contextlib
from typing import TYPE_CHECKING

from ...kernel.errors import SettingError
from ...replay.sweeps.objective import FINGERPRINT
from ..tasks.painted import Painted
from .fingerprint import CODE, Fingerprint
from .function import FunctionTask
from .gym import GymTask
from .restoring import restored

if TYPE_CHECKING:
    from .resolve import LoadedTask

#: The names of the values that each task was seen to change, which its source did not show.
_state: dict[tuple[str, str | None], set[str]] = {}


def _fingerprint(loaded: "LoadedTask", **how: bool) -> Fingerprint:
    task = loaded.task.task if isinstance(loaded.task, Painted) else loaded.task
    if isinstance(task, FunctionTask):
        return Fingerprint({"fitness": task.load()}, (), **how)
    if isinstance(task, GymTask):
        return Fingerprint(task.environment.makings, ("reset", "step"), **how)
    return Fingerprint({"task": task}, ("evaluate", "test"), **how)


def with_fingerprint(loaded: "LoadedTask") -> "LoadedTask":
    if loaded.is_compiled:
        return loaded
    hashes = _fingerprint(loaded).hashes
    return without_state(loaded._replace(options=loaded.options | {FINGERPRINT: hashes}))


def without_state(loaded: "LoadedTask") -> "LoadedTask":
    """With what has been learnt of the task's state since its fingerprint was taken."""
    if FINGERPRINT not in loaded.options:
        return loaded
    state = _state.get((loaded.code.name, loaded.code.sha256), ())
    kept = {name: each for name, each in loaded.options[FINGERPRINT].items() if name not in state}
    return loaded._replace(options=loaded.options | {FINGERPRINT: kept})


def note_state(loaded: "LoadedTask") -> None:
    """After scoring: what has changed since the task was loaded, it changed itself."""
    if FINGERPRINT in loaded.options:
        changed = {
            name for name in _changed(loaded, _fingerprint(loaded)) if not name.endswith(CODE)
        }
        _state.setdefault((loaded.code.name, loaded.code.sha256), set()).update(changed)


def has_state(loaded: "LoadedTask") -> bool:
    is_seen = bool(_state.get((loaded.code.name, loaded.code.sha256)))
    return not loaded.is_compiled and (is_seen or _fingerprint(loaded).has_state)


def check_arrival(loaded: "LoadedTask", is_fresh: bool) -> None:
    """In a worker, which imports the user's modules anew, and may find them otherwise.

    Values are compared only if it `is_fresh`, as they may be state that earlier jobs have left.
    """
    if FINGERPRINT not in loaded.options:
        return
    here = _fingerprint(loaded)
    for name in _changed(loaded, here):
        if name in here.imported and (is_fresh or name.endswith(CODE)):
            raise SettingError(
                f"{name.removesuffix(CODE)} is not the same in a worker, which imports its module "
                "anew: it was edited since the run began, is set from outside that module, or is "
                "drawn at random without a seed"
            )


def _changed(loaded: "LoadedTask", now: Fingerprint) -> list[str]:
    was = loaded.options[FINGERPRINT]
    return [name for name, each in was.items() if now.hashes.get(name, each) != each]


def left_as_found(
    loaded: "LoadedTask", but_logs: bool = False
) -> contextlib.AbstractContextManager[None]:
    """Undoes what is done to the task's state meanwhile. A log bears on no score, so may stay."""
    if loaded.is_compiled:
        return contextlib.nullcontext()
    return restored(_fingerprint(loaded, with_state=True, but_logs=but_logs).reach)
