"""Loading the user's plugins, from files or as objects."""

from pathlib import Path
from typing import Any

from ...kernel.decide.control.user import Controller
from ...kernel.decide.plugins.declaring import Plugin
from ...kernel.errors import SettingError
from ...replay.format.notes import Source
from ..problems.user_code import SourceFile, source_hash
from .options import Options


def plugin_items(options: Options) -> list[Any]:
    """The operators and controllers given as objects, and the files of others, read."""
    given: Any = options.get("plugin") or []
    items = list(given) if isinstance(given, list | tuple) else [given]
    if isinstance(controller := options.get("controller"), Controller):
        items.append(controller)
    for item in items:
        if callable(item):
            raise SettingError(f"{item!r} needs @evotape.operator or @evotape.controller")
    return [
        item if isinstance(item, Plugin | SourceFile) else SourceFile.read(Path(item))
        for item in items
    ]


def load_plugins(options: Options) -> tuple[list[Plugin], tuple[Source, ...]]:
    """The user's operators and controllers, and a hash of each."""
    hashes: dict[Plugin, str | None] = {}
    for item in plugin_items(options):
        if isinstance(item, SourceFile):
            found = [each for each in item.names.values() if isinstance(each, Plugin)]
            if not found:
                raise SettingError(
                    f"{item.path} has no @evotape.operator and no @evotape.controller"
                )
            hashes |= dict.fromkeys(found, item.sha256)
        else:
            hashes[item] = source_hash(item.function)
    return list(hashes), tuple(Source(plugin.name, sha256) for plugin, sha256 in hashes.items())
