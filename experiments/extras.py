"""Packages that only some users need."""

import importlib
from typing import Any

from ..kernel.errors import SettingError


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise missing_extra(error, extra) from None


def missing_extra(cause: Exception, extra: str) -> SettingError:
    return SettingError(
        f"this needs the {extra} extra ({cause}); in your clone of evotape, run "
        f'`pip install ".[{extra}]"`, or use `uv run --extra {extra}`'
    )
