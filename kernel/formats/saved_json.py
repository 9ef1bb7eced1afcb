"""What saved networks and controllers have in common: JSON that names its format and version."""

import json
from typing import Any

from ..errors import SettingError
from ..settings.checks import whole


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
