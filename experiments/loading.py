"""From what a user calls a task to the task itself."""

import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import attrs

from ..kernel.errors import SettingError, unknown
from ..kernel.jit import sources_hash
from ..kernel.networks.substrate import Substrate
from ..kernel.setting_fields import number
from ..kernel.task import Actuator, Facts, Sensor, Task
from ..replay.notes import Code, Start
from . import tasks
from .function_task import FunctionTask
from .options import Options, TaskOptions
from .tasks.painted import Painted
from .user_code import SourceFile, source_hash

TaskLike: TypeAlias = str | Path | Callable[..., Any] | Task


class LoadedTask(NamedTuple):
    task: Task
    code: Code
    options: dict[str, Any]  # those that made it, as a tape holds them
    is_compiled: bool  # and so runs on threads


def load_task(
    given: TaskLike | None, options: Options, recorded: Start | None = None
) -> LoadedTask:
    """`recorded` stands in for what is not given, as far as that takes no code from a tape."""
    if given is None:
        given = _recorded_name(recorded)
    loaded = _load(given, options, recorded)
    if recorded and loaded.code.name != recorded.task.name and recorded.task.name in tasks.BUILT_IN:
        raise SettingError(f"the tape is a run of {recorded.task.name}, not of {loaded.code.name}")
    substrate = options.get("substrate")
    if substrate is None and recorded and "substrate" in recorded.task_options:
        substrate = Substrate(**recorded.task_options["substrate"])
    if substrate is None:
        return loaded
    options_used = loaded.options | {"substrate": as_plain(substrate)}
    return loaded._replace(task=Painted(loaded.task, substrate), options=options_used)


def _recorded_name(recorded: Start | None) -> str:
    if recorded is None:
        raise SettingError("a run needs a task")
    if recorded.task.name not in tasks.BUILT_IN:
        raise SettingError(
            f"this needs the task {recorded.task.name}, and no code is run because a tape names "
            "it; name it again with --task, or task= in Python"
        )
    return recorded.task.name


def _load(given: TaskLike, options: Options, recorded: Start | None) -> LoadedTask:
    if isinstance(given, str | Path):
        name = str(given)
        file, _, function = name.rpartition(":")
        if file.endswith(".py"):
            source = SourceFile.read(Path(file))
            source.function(function)  # so that a wrong name is refused before any file is made
            facts, used = stated_facts(f"{Path(file).name}:{function}", options, recorded)
            code = Code(facts.name, source.sha256)
            return LoadedTask(FunctionTask(facts, (source, function)), code, used, False)
        if name.endswith(".py"):
            raise SettingError(f"say which function in it scores a network, as in {name}:fitness")
        if name not in tasks.BUILT_IN:
            raise unknown("task", name, tasks.BUILT_IN)
        _refuse_statements(name, options)
        code = Code(name, sources_hash(Path(tasks.__file__).parent))
        return LoadedTask(tasks.BUILT_IN[name](), code, {}, True)
    name = f"python:{getattr(given, '__name__', type(given).__name__)}"
    code = Code(name, source_hash(given))
    if isinstance(getattr(given, "facts", None), Facts):
        _refuse_statements(name, options)
        return LoadedTask(given, code, {}, False)  # type: ignore[arg-type]
    if not callable(given):
        raise SettingError(f"a task is a name, a function or a Task, not {given!r:.80}")
    facts, used = stated_facts(name, options, recorded)
    return LoadedTask(FunctionTask(facts, given), code, used, False)


def _refuse_statements(name: str, options: Options) -> None:
    for key in TaskOptions.__annotations__.keys() - {"substrate"}:
        if options.get(key) is not None:
            raise SettingError(f"{key} does not apply to {name}, which states its own")


def stated_facts(
    name: str, options: Options, recorded: Start | None
) -> tuple[Facts, dict[str, Any]]:
    """The facts of a task that has none of its own, and the options that state them."""
    stated: dict[str, Any] = dict(recorded.task_options) if recorded else {}
    for key in ("inputs", "outputs", "needs_memory", "minimise", "goal"):
        if options.get(key) is not None:
            stated[key] = options.get(key)
    if "inputs" not in stated or "outputs" not in stated:
        raise SettingError(
            f"{name} needs --inputs and --outputs, or inputs= and outputs= in Python"
        )
    goal = stated.get("goal")
    facts = Facts(
        name,
        _ports(Sensor, "inputs", stated["inputs"]),
        _ports(Actuator, "outputs", stated["outputs"]),
        needs_memory=stated.get("needs_memory", False),
        minimise=stated.get("minimise", False),
        goal=None if goal is None else number(-math.inf, math.inf)("goal", goal),
    )
    plain = as_plain(facts)
    used = {key: plain[key] for key in ("needs_memory", "minimise", "goal")}
    return facts, used | {"inputs": plain["sensors"], "outputs": plain["actuators"]}


def _ports(kind: Any, name: str, given: Any) -> tuple[Any, ...]:
    if not isinstance(given, Sequence) or isinstance(given, str):
        return (kind(name, given),)
    try:
        return tuple(port if isinstance(port, kind) else kind(**port) for port in given)
    except TypeError:
        raise SettingError(
            f"{name} must be a count, or a list of evotape.{kind.__name__}"
        ) from None


def as_plain(instance: Any) -> dict[str, Any]:
    """With lists for tuples, as it comes back from a tape."""
    return json.loads(json.dumps(attrs.asdict(instance)))  # type: ignore[no-any-return]
