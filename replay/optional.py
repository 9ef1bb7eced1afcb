"""Packages that only some users need."""

import importlib
from typing import Any

from ..kernel.errors import SettingError


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SettingError(
            f"this needs the {extra} extra ({error}); in your clone of evotape, run "
            f'`pip install ".[{extra}]"`, or use `uv run --extra {extra}`'
        ) from None
