"""What a setting may be, and the error for a value that it may not."""

import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs

from ..errors import SettingError, nearest

Check = Callable[[str, Any], Any]  # from a key and a value to the value in its one spelling


def setting(default: Any, check: Check, about: str) -> Any:
    """A field of a settings class. The class has a `prefix` that makes its keys whole."""

    def convert(value: Any, section: Any, field: "attrs.Attribute[Any]") -> Any:
        return check(section.prefix + field.name, value)

    converter = attrs.Converter(convert, takes_self=True, takes_field=True)
    return attrs.field(default=default, converter=converter, metadata={"about": about})


def _wrong(key: str, value: Any, wanted: str, instead: Any = None) -> SettingError:
    hint = "" if instead is None else f"; the nearest valid value is {instead}"
    return SettingError(f"{key} must be {wanted}, not {value!r}{hint}")


def number(low: float, high: float, *, whole: bool = False) -> Check:
    wanted = f"a whole number from {low:,} to {high:,}" if whole else f"from {low:g} to {high:g}"
    kind = int if whole else float

    def check(key: str, value: Any) -> float:
        if type(value) is kind and low <= value <= high:  # as nearly all are
            return value
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or value != value:
            raise _wrong(key, value, wanted)
        closest: Any = min(max(value, low), high)
        closest = math.floor(closest + 0.5) if whole and closest % 1 else closest
        if closest != value:
            raise _wrong(key, value, wanted, closest)
        return int(closest) if whole else float(closest)

    return check


def whole(low: int, high: int) -> Check:
    return number(low, high, whole=True)


probability = number(0, 1)


def flag(key: str, value: Any) -> bool:
    if isinstance(value, bool):
        return value
    is_yes = nearest(str(value), ("true", "yes", "on", "1", "false", "no", "off", "0"))
    instead = "true" if is_yes in ("true", "yes", "on", "1") else "false"
    raise _wrong(key, value, "true or false", instead)


def name(key: str, value: Any) -> str:
    if isinstance(value, str) and value:
        return value
    raise _wrong(key, value, "a name")


def one_of(choices: Iterable[str]) -> Check:
    options = tuple(choices)

    def check(key: str, value: Any) -> str:
        if isinstance(value, str) and value in options:
            return value
        raise _wrong(key, value, f"one of {', '.join(options)}", nearest(str(value), options))

    return check


def list_of(item: Check, least: int = 0, most: int = 1000) -> Check:
    def check(key: str, value: Any) -> tuple[Any, ...]:
        items = value if isinstance(value, list | tuple) else [value]
        if not least <= len(items) <= most:
            raise _wrong(key, value, f"a list of {least} to {most} items")
        return tuple(item(key, each) for each in items)

    return check


def table_of(item: Check) -> Check:
    def check(key: str, value: Any) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise _wrong(key, value, "a table of names and values")
        return {name(key, each): item(f"{key}.{each}", value[each]) for each in value}

    return check
