"""Loading the user's plugins, from files or as objects, and putting them in force."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from ...kernel.decide.control.user import Controller
from ...kernel.decide.plugins.declaring import Operator, OwnActivation, OwnStage, Plugin
from ...kernel.errors import SettingError
from ...kernel.settings.schema import Settings
from ...replay.format.notes import Source
from ..problems.user_code import SourceFile, source_hash
from .options import Options

_DECORATORS = ", ".join(
    f"@evotape.{name}"
    for name in (
        "operator",
        "controller",
        "ranking",
        "selection",
        "crossover",
        "speciation",
        "activation",
    )
)


def plugin_items(options: Options) -> list[Any]:
    """The plugins given as objects, and the files of others, read."""
    given: Any = options.get("plugin") or []
    items = list(given) if isinstance(given, list | tuple) else [given]
    if isinstance(controller := options.get("controller"), Controller):
        items.append(controller)
    for item in items:
        if callable(item):
            raise SettingError(f"{item!r} needs one of {_DECORATORS}")
    return [
        item if isinstance(item, Plugin | SourceFile) else SourceFile.read(Path(item))
        for item in items
    ]


def load_plugins(options: Options) -> tuple[list[Plugin], tuple[Source, ...]]:
    """The user's plugins, and a hash of each."""
    hashes: dict[Plugin, str | None] = {}
    for item in plugin_items(options):
        if isinstance(item, SourceFile):
            found = [each for each in item.names.values() if isinstance(each, Plugin)]
            if not found:
                raise SettingError(f"{item.path} has no function with one of {_DECORATORS}")
            hashes |= dict.fromkeys(found, item.sha256)
        else:
            hashes[item] = source_hash(item.function)
    return list(hashes), tuple(Source(plugin.name, sha256) for plugin, sha256 in hashes.items())


def put_in_force(
    settings: Settings, plugins: Sequence[Plugin], had: Collection[str], given: Collection[str]
) -> Settings:
    """The settings under which the plugins are used.

    That leaves alone the keys that the user has `given`, and the stages and activations whose names
    the run `had` already, since its settings say whether it uses those.
    """
    changes: dict[str, Any] = {}
    for plugin in plugins:
        if isinstance(plugin, Operator) and plugin.name not in settings.constraints.operators:
            changes[f"constraints.operators.{plugin.name}"] = plugin.weight
        elif isinstance(plugin, OwnStage) and plugin.name not in had:
            key = f"stages.{plugin.stage}"
            if key in changes and key not in given:
                raise SettingError(
                    f"{changes[key]} and {plugin.name} are each a {plugin.stage}; "
                    f"choose one with --set {key}=NAME"
                )
            changes[key] = plugin.name
    listed = (
        *had,
        *settings.constraints.hidden_activations,
        *settings.constraints.output_activations,
    )
    if new := [p.name for p in plugins if isinstance(p, OwnActivation) and p.name not in listed]:
        changes["constraints.hidden_activations"] = new
        if settings.genewise.enabled:
            changes["genewise.activation"] = "random"
    return settings.changed({key: value for key, value in changes.items() if key not in given})


def plugin_settings(settings: Settings) -> dict[str, Any]:
    """Those that loading a plugin may change. Given again with it, they stay as they are."""
    keys = ("stages.", "constraints.hidden_activations", "genewise.activation")
    return {key: value for key, value in settings.flat().items() if key.startswith(keys)}
