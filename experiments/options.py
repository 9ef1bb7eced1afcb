"""The options of a run, and the settings and stop conditions that they come to."""

import os
import secrets
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, TypedDict

from ..kernel import setting_fields
from ..kernel.blueprint import Blueprint
from ..kernel.codes import RATES
from ..kernel.control.own import Controller
from ..kernel.decide.plugins import Plugin
from ..kernel.errors import SettingError, unknown
from ..kernel.limits import SEED_MAX
from ..kernel.networks.substrate import Substrate
from ..kernel.presets import with_preset
from ..kernel.settings import Settings, flatten
from ..kernel.state import State
from ..kernel.task import Actuator, Sensor
from ..replay.notes import Stops
from ..replay.tape import StrPath
from .controller_file import Trained, is_learned
from .files import read_bytes
from .neat_python.ini import Ini, read_ini
from .neat_python.meaning import RATES_OF_KEYS, with_ini

GENERATIONS_BY_DEFAULT = 1000


class TaskOptions(TypedDict, total=False):
    """What a user states about a problem of their own."""

    inputs: int | Sequence[Sensor] | None
    outputs: int | Sequence[Actuator] | None
    needs_memory: bool | None
    minimise: bool | None
    linear_outputs: bool | None
    goal: float | None
    episodes: int | None
    target: str | None
    problem: str | None
    ignore: str | Sequence[str] | None
    numeric: str | Sequence[str] | None
    categorical: str | Sequence[str] | None
    decimal: str | None
    split_seed: int | None
    substrate: Substrate | None


class Options(TaskOptions, total=False):
    """Keyword arguments of run, resume, fork and sweep. None stands for one not given."""

    seed: int | None
    population: int | None
    generations: int | None
    evaluations: int | None
    keep_going: bool | None
    settings: Settings | None
    preset: str | None
    config: StrPath | Ini | None
    set: Mapping[str, Any] | Sequence[str] | None
    controller: StrPath | Controller | Trained | None
    plugin: StrPath | Plugin | Sequence[StrPath | Plugin] | None
    workers: int | None
    executor: Executor | None
    scheduler: str | None
    time_limit: float | None
    start_from: StrPath | Blueprint | None
    on_generation: Callable[[State], object] | None


def check_names(options: Iterable[str], known: Iterable[str] = Options.__annotations__) -> None:
    for name in options:
        if name not in known:
            if name in Settings().flat():
                raise SettingError(f"{name} is a setting; give it as set={{{name!r}: ...}}")
            raise unknown("option", name, known)


def ini_of(options: Options) -> Ini | None:
    """The config, if it is one of neat-python's. Those go by any name."""
    config = options.get("config")
    if config is None or isinstance(config, Ini):
        return config
    return None if Path(config).suffix.lower() == ".toml" else read_ini(Path(config))


def count_option(options: Mapping[str, Any], name: str, most: int = SEED_MAX) -> int | None:
    value = options.get(name)
    return None if value is None else int(setting_fields.whole(1, most)(name, value))


def resolve_seed(options: Options, inherited: int | None = None) -> int:
    seed = options.get("seed")
    if seed is None and inherited is None and (ini := ini_of(options)):
        seed = ini.values["seed"]
    if seed is None:
        return secrets.randbelow(2**31) if inherited is None else inherited
    return int(setting_fields.whole(0, SEED_MAX)("seed", seed))


def resolve_stops(options: Options, inherited: Stops | None = None) -> Stops:
    """A new budget, of either kind, replaces both of those inherited."""
    inherited = inherited or Stops(generations=GENERATIONS_BY_DEFAULT)
    budget = count_option(options, "generations"), count_option(options, "evaluations")
    keep_going = options.get("keep_going")
    return Stops(
        *(budget if any(budget) else (inherited.generations, inherited.evaluations)),
        inherited.keep_going if keep_going is None else bool(keep_going),
    )


def resolve_settings(options: Options, inherited: Settings, task_name: str) -> Settings:
    """Each beats the one before: settings, preset, config, set, then population and controller."""
    settings, named = options.get("settings") or inherited, list[str]()
    if preset := options.get("preset"):
        settings = with_preset(settings, preset, task_name)
    if ini := ini_of(options):
        settings, named = with_ini(settings, ini), [*RATES_OF_KEYS]
    elif isinstance(config := options.get("config"), str | os.PathLike):
        table, usual = _read_toml(Path(config)), Settings()
        # `evotape settings` lists every rate, so only one that was edited counts as given.
        named = [rate for rate in RATES if rate in table and table[rate] != getattr(usual, rate)]
        try:
            settings = settings.changed(table)
        except SettingError as error:
            raise SettingError(f"{config}: {error}") from None
    given = options.get("set") or {}
    if not isinstance(given, Mapping):
        given = dict(map(_assignment, [given] if isinstance(given, str) else given))
    direct = {"population": options.get("population"), "controller": _controller_name(options)}
    settings = settings.changed(
        {**dict(flatten(given)), **{k: v for k, v in direct.items() if v is not None}}
    )
    return with_pins(settings, [*named, *given])


def with_pins(settings: Settings, given: Collection[str]) -> Settings:
    """A learned controller sets every rate, so one that the user gives is pinned."""
    pins = [rate for rate in RATES if rate in given and rate not in settings.pinned]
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
