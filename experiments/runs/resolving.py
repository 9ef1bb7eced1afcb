"""From the options of a run to its settings, its seed and its stop conditions."""

import os
import secrets
import tomllib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from ...kernel.codes import RATES, STEERABLE
from ...kernel.decide.control.user import Controller
from ...kernel.decide.rules import Rules
from ...kernel.errors import SettingError, unknown
from ...kernel.limits import SEED_MAX
from ...kernel.settings import checks
from ...kernel.settings.presets import search_settings, with_preset
from ...kernel.settings.schema import Settings, flatten
from ...kernel.task import Facts
from ...replay.format.notes import Stops
from ..neat_python.ini import Ini, read_ini
from ..neat_python.meaning import RATES_OF_KEYS, check_activations, with_ini
from ..training.controller_file import Trained, is_learned
from ..user_files import read_bytes
from .options import OPTIONS, Options

GENERATIONS_BY_DEFAULT = 1000  # of the setting `population`, counted in evaluations
DEFAULT_CONTROLLER = "liquid"
_FRONT_GENERATIONS = 150  # on a table, where each child takes steps of descent
_TABLE_PATIENCE, _DESCENT_PATIENCE = 100, 40  # generations


def ini_of(options: Options) -> Ini | None:
    """The config, if it is one of neat-python's. Those go by any name."""
    config = options.get("config")
    if config is None or isinstance(config, Ini):
        return config
    if Path(config).suffix.lower() == ".toml":
        return None
    check_activations(ini := read_ini(Path(config)))
    return ini


def count_option(options: Mapping[str, Any], name: str, most: int = SEED_MAX) -> int | None:
    value = options.get(name)
    return None if value is None else int(checks.whole(1, most)(name, value))


def resolve_seed(options: Options, inherited: int | None = None) -> int:
    seed = options.get("seed")
    if seed is None and inherited is None and (ini := ini_of(options)):
        seed = ini.values["seed"]
    if seed is None:
        return secrets.randbelow(2**31) if inherited is None else inherited
    return int(checks.whole(0, SEED_MAX)("seed", seed))


def default_stops(rules: Rules) -> Stops:
    """A table's run also stops once validation has long found no better champion."""
    patience = _DESCENT_PATIENCE if rules.may_use("descent_steps") else _TABLE_PATIENCE
    is_front = rules.settings.search == "pareto" and rules.settings.descent_steps
    budget = (
        _FRONT_GENERATIONS if is_front else GENERATIONS_BY_DEFAULT
    ) * rules.settings.population
    is_watched = rules.facts.validates_on_sample and rules.settings.search == "fitness"
    return Stops(evaluations=budget, patience=patience if is_watched else None)


def resolve_stops(options: Options, inherited: Stops) -> Stops:
    """A new budget, of either kind, replaces both of those inherited, and their patience."""
    budget = count_option(options, "generations"), count_option(options, "evaluations")
    keep_going = options.get("keep_going")
    return Stops(
        *(budget if any(budget) else (inherited.generations, inherited.evaluations)),
        inherited.keep_going if keep_going is None else bool(keep_going),
        count_option(options, "patience") or (None if any(budget) else inherited.patience),
    )


def resolve_settings(
    options: Options,
    inherited: Settings,
    facts: Facts,
    given_rates: Collection[str] = (),
    has_own_stages: bool = False,
) -> tuple[Settings, tuple[str, ...]]:
    """Each beats the one before: settings, preset, config, set, then population and controller.

    With them come the rates that the user has given, now or before.
    """
    if not isinstance(whole := options.get("settings"), Settings | None):
        raise SettingError("settings= takes an evotape.Settings; give a mapping of some as set=")
    settings, named = whole or inherited, [*(whole.named if whole else ())]
    if preset := options.get("preset"):
        settings, named = with_preset(settings, preset, facts.name), []
    if ini := ini_of(options):
        settings, named = with_ini(settings, ini), [*RATES_OF_KEYS, "population"]
    elif isinstance(config := options.get("config"), str | os.PathLike):
        table, usual = _read_toml(Path(config)), Settings().flat()
        # A file that lists every setting, as `evotape settings` prints, gives only those edited.
        is_listing = table.keys() >= {*RATES, "controller", "pinned"}
        named += [
            key for key, value in flatten(table) if not (is_listing and value == usual.get(key))
        ]
        try:
            settings = settings.changed(table)
        except SettingError as error:
            raise SettingError(f"{config}: {error}") from None
    given = set_option(options)
    direct = {key: options.get(key) for key in ("population", "search")}
    direct["controller"] = _controller_name(options)
    given |= {key: value for key, value in direct.items() if value is not None}
    settings = settings.changed(given)
    if settings.search != inherited.search and not (whole and whole.controller != "auto"):
        suited, usual = search_settings(settings.search, facts.has_gradient), inherited.flat()
        now, is_begun = settings.flat(), inherited.controller != "auto"
        unset = (key for key in suited if key not in {*given, *named} and now[key] == usual[key])
        settings = settings.changed(
            {key: suited[key] for key in unset if not (is_begun and key.startswith("start."))}
        )
    if settings.controller == "auto":
        is_own = has_own_stages or _needs_operators(settings)
        settings = settings.changed({"controller": "none" if is_own else DEFAULT_CONTROLLER})
    is_replaced = options.get("settings") or options.get("preset") or "pinned" in given
    earlier, new = () if is_replaced else given_rates, [*named, *given]
    # Once a learned controller is in force, `pinned` has those that were given before.
    unpinned = new if is_learned(inherited.controller) else [*earlier, *new]
    return with_pins(settings, unpinned), rates_among([*earlier, *new])


def _needs_operators(settings: Settings) -> bool:
    """Whether the run is about what only the operators do, which a strategy would pass by."""
    start = settings.start
    return bool(
        settings.genewise.enabled or settings.exoself.enabled or start.sensors or start.actuators
    )


def rates_among(keys: Collection[str]) -> tuple[str, ...]:
    return tuple(rate for rate in STEERABLE if rate in keys)


def set_option(options: Options) -> dict[str, Any]:
    """What the option `set` holds, under dotted keys."""
    given = options.get("set") or {}
    if isinstance(given, Mapping):
        return dict(flatten(given))
    return dict(flatten(dict(map(_assignment, [given] if isinstance(given, str) else given))))


def with_pins(settings: Settings, given: Collection[str]) -> Settings:
    """A learned controller sets every rate, so one that the user gives is pinned."""
    pins = [rate for rate in STEERABLE if rate in given and rate not in settings.pinned]
    if pins and is_learned(settings.controller):
        return settings.changed({"pinned": [*settings.pinned, *pins]})
    return settings


def _controller_name(options: Options) -> Any:
    controller = options.get("controller")
    if isinstance(controller, Controller | Trained):
        return controller.name
    if callable(controller):
        raise SettingError(f"{controller!r} needs @evotape.controller")
    return str(controller) if isinstance(controller, Path) else controller


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_bytes(path).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise SettingError(f"{path} is not UTF-8, as TOML must be; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingError(f"{path} is not valid TOML: {error}") from None


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise SettingError(f"--set takes KEY=VALUE, not {text!r}")
    return key, _value(value)


def _value(text: str) -> Any:
    """As in TOML, but words need no quotes and lists no brackets, which shells make awkward."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        if "," in text or text.startswith("["):
            return [_value(item.strip()) for item in text.strip("[]").split(",")]
        try:
            return float(text)  # TOML lacks .5 and 5.
        except ValueError:
            return text


def check_names(options: Iterable[str], known: Iterable[str] = OPTIONS) -> None:
    for name in options:
        if name not in known:
            if name in Settings().flat():
                raise SettingError(f"{name} is a setting; give it as set={{{name!r}: ...}}")
            raise unknown("option", name, known)
