"""Reading saved JSON: the format and version that it names, and the context of a network."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any, TypeVar

from ..errors import SettingError
from ..settings.checks import whole

_Kind = TypeVar("_Kind")


def read_saved(text: str | bytes, what: str, format_name: str, version: int) -> dict[str, Any]:
    try:
        plain = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SettingError(f"it is not JSON: {error}") from None
    if not isinstance(plain, dict) or plain.get("format") != format_name:
        raise SettingError(f'it is not {what}, which has "format": "{format_name}"')
    if (found := whole(1, 2**31)("version", plain.get("version"))) > version:
        raise SettingError(
            f"it has format {found}, and this release reads up to {version}; upgrade evotape"
        )
    return plain


def structured(plain: Any, kind: type[_Kind]) -> _Kind:
    import cattrs  # late, as few commands need it

    with naming_bad_context():
        try:
            return cattrs.structure(plain, kind)
        except cattrs.BaseValidationError as error:
            raise TypeError("; ".join(cattrs.transform_error(error))) from None


@contextlib.contextmanager
def naming_bad_context() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise SettingError(f"the network's context is malformed: {error}") from None
