"""Refusing by name those parts of neat-python that evotape does not have."""

from typing import ClassVar, NamedTuple, NoReturn

from evotape.kernel.errors import SettingError


class UnsupportedError(SettingError, AttributeError):
    """A part of neat-python that evotape does not have."""


class Partial:
    """A class that lacks some members of its namesake."""

    _lacks: ClassVar[str] = ""

    def __init_subclass__(cls) -> None:
        # A `__getattr__` would be shorter, but Python then finds every attribute more slowly.
        for name in vars(cls).get("_lacks", "").split():
            setattr(cls, name, _Lacking(name))


class _Lacking(NamedTuple):
    name: str

    def __get__(self, instance: object, owner: type) -> NoReturn:
        raise UnsupportedError(f"{owner.__name__}.{self.name} is not supported by evotape")
