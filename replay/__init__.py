"""The tape: recording, reading, resuming, verifying, comparing and forking a run."""

import sys
from os import PathLike
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..kernel.state import State


class _Command(ModuleType):
    """`evotape.replay` is both this package and the function behind the command of that name."""

    def __call__(self, tape: str | PathLike[str], generation: int | None = None) -> "State":
        """Fold a tape up to a generation, by default its last."""
        from .read.tape import Tape

        return Tape(tape).state(generation)


sys.modules[__name__].__class__ = _Command
