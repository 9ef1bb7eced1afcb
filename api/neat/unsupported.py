"""Refusing by name those parts of neat-python that evotape does not have."""

from typing import ClassVar, NoReturn

from evotape.kernel.errors import SettingError


class UnsupportedError(SettingError, AttributeError):
    """A part of neat-python that evotape does not have."""


class Partial:
    """A class that lacks some members of its namesake."""

    _lacks: ClassVar[str] = ""

    def __getattr__(self, name: str) -> NoReturn:
        if name in self._lacks.split():
            raise UnsupportedError(f"{type(self).__name__}.{name} is not supported by evotape")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
