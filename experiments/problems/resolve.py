"""From what a user calls a task to the task itself."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import attrs
import cloudpickle

from ...kernel.errors import SettingError, unknown
from ...kernel.networks.network import Network
from ...kernel.networks.substrate import Substrate
from ...kernel.numeric.source_hash import folder_hash
from ...kernel.settings.checks import flag, number, whole
from ...kernel.task import Actuator, Facts, Sensor, Task, as_json
from ...replay.format.notes import Source, Start
from .. import tasks
from ..neat_python.meaning import task_options
from ..runs.options import TASK_USES, Options, Use, options_for
from ..runs.resolving import ini_of, set_option
from ..tables.frames import IN_MEMORY, Frame
from ..tables.loading import is_table, load_table
from ..tables.reading import SUFFIXES
from ..tasks.painted import Painted
from . import gym
from .environment import PREFIX, Environment
from .function import FunctionTask, takes_seed
from .painted_rounds import PaintedRounds
from .traits import with_fingerprint
from .user_code import SourceFile, forget_stale_modules, source_hash

TOLD = "ask-and-tell"


class LoadedTask(NamedTuple):
    task: Task
    code: Source
    options: dict[str, Any]  # all that shaped it, as a tape holds them
    is_compiled: bool  # and so runs on threads
    time_limit: float | None = None
    #: Imports what an evaluation needs, so that a time limit does not count that.
    warm_up: Callable[[], object] | None = None
    #: What the task has to say of a champion, such as its score on test rows.
    report: Callable[[Network], dict[str, Any]] | None = None
    #: Whether a score is the same whichever other networks are scored with it.
    is_splittable: bool = True
    #: Whether it scores each network as it comes to it, so that a crash can be laid to that one.
    is_one_by_one: bool = True

    @property
    def facts(self) -> Facts:
        """The task's own, and whether a run may have it score a few networks again."""
        is_repeatable = self.is_splittable and not self.is_compiled and self.code.name != TOLD
        return attrs.evolve(self.task.facts, repeatable=is_repeatable)


TaskLike: TypeAlias = str | Path | Callable[..., Any] | Task | LoadedTask | Frame | tuple[Any, Any]


class _Given(NamedTuple):
    """The user's options, and behind them those on a tape."""

    options: Options
    recorded: Start | None

    def take(self, name: str, *uses: Use) -> dict[str, Any]:
        """The options of these uses. One that is for another kind of task is refused."""
        keys = options_for(*uses)
        for key in sorted({*options_for(*TASK_USES)} - {*options_for(*uses, Use.ANY_TASK)}):
            if self.options.get(key) is not None:
                raise SettingError(f"{key} does not apply to {name}")
        ini = ini_of(self.options)
        recorded = self.recorded.task_options if self.recorded else {}
        sources = (task_options(ini) if ini else {}, recorded, self.options)
        taken = {
            key: each.get(key) for each in sources for key in keys if each.get(key) is not None
        }
        if "goal" in taken:
            taken["goal"] = number(-sys.float_info.max, sys.float_info.max)("goal", taken["goal"])
        return taken


def load_task(task: TaskLike | None, options: Options, recorded: Start | None = None) -> LoadedTask:
    """`recorded` stands in for what is not given, as far as that takes no code from a tape."""
    if isinstance(task, LoadedTask):
        return task
    task, given = _recorded_name(recorded) if task is None else task, _Given(options, recorded)
    loaded = _by_name(str(task), given) if isinstance(task, str | Path) else _object(task, given)
    if recorded and loaded.code.name != recorded.task.name and _is_public(recorded.task.name):
        raise SettingError(f"the tape is a run of {recorded.task.name}, not of {loaded.code.name}")
    if isinstance(loaded.task, Painted):
        substrate: Any = loaded.task.substrate
        if options.get("substrate"):
            raise SettingError(f"{loaded.code.name} has a substrate of its own")
    elif substrate := options.get("substrate") or (
        recorded and recorded.task_options.get("substrate")
    ):
        substrate = _made(Substrate, substrate, "substrate must be an evotape.Substrate")
        painted = (Painted if loaded.is_splittable else PaintedRounds)(loaded.task, substrate)
        loaded = loaded._replace(task=painted, report=None)
    used = loaded.options | ({"substrate": substrate} if substrate else {})
    time_limit = _time_limit(loaded, options, recorded.time_limit if recorded else None)
    return with_fingerprint(loaded._replace(options=as_json(used), time_limit=time_limit))


def _time_limit(loaded: LoadedTask, options: Options, inherited: float | None) -> float | None:
    limit = inherited if options.get("time_limit") is None else options.get("time_limit")
    if limit is None:
        return None
    if loaded.is_compiled:
        raise SettingError(f"{loaded.code.name} cannot hang, so it takes no time limit")
    if options.get("executor") or options.get("scheduler"):
        raise SettingError("a time limit needs processes of evotape's own, which it can end")
    return float(number(0.001, 1e9)("time_limit", limit))


def load_told(options: Options, recorded: Start | None) -> LoadedTask:
    """The facts of a run whose scores are told. Nothing evaluates its task."""
    loaded = _function(TOLD, None, lambda _: math.nan, _Given(options, recorded))
    return loaded._replace(options=as_json(loaded.options))


def _is_public(name: str) -> bool:
    """Whether the name alone gives the task. A Gymnasium id with a colon imports a module."""
    return name in tasks.BUILT_IN or (name.startswith(PREFIX) and name.count(":") == 1)


def _is_table(name: str) -> bool:
    return is_table(name) and not name.startswith(PREFIX)


def _recorded_name(recorded: Start | None) -> str:
    if recorded is None:
        raise SettingError("a run needs a task")
    name = recorded.task.name
    if name == TOLD:
        raise SettingError(
            "this run was told its scores; use Evolution(resume=True), or give a task"
        )
    if name == IN_MEMORY:
        raise SettingError("this run's table was in memory; give it again as task=")
    if not (_is_public(name) or _is_table(name)):
        raise SettingError(
            f"this needs the task {name}, and no code is run because a tape names it; "
            "name it again with --task, or task= in Python"
        )
    return name


def _by_name(name: str, given: _Given) -> LoadedTask:
    file, _, function = name.rpartition(":")
    if _is_table(name):
        return _table(Path(name), given)
    if name.startswith(PREFIX):
        return _environment(Environment(name), given)
    if file.endswith(".py"):
        source = SourceFile.read(Path(file))
        forget_stale_modules(source.path.parent)
        found = source.function(function)  # so a wrong name is refused before any file is made
        if isinstance(found, Environment):
            cloudpickle.register_pickle_by_value(sys.modules[source.names["__name__"]])
            return _environment(found, given, f"{Path(file).name}:{function}")
        return _function(f"{Path(file).name}:{function}", source.sha256, (source, function), given)
    if name.endswith(".py"):
        raise SettingError(f"say which function in it scores a network, as in {name}:fitness")
    if Path(name).suffix and name not in tasks.BUILT_IN:
        raise SettingError(f"{name} is no task; a table's name ends in {', '.join(SUFFIXES)}")
    if name not in tasks.BUILT_IN:
        raise unknown("task", name, [*tasks.BUILT_IN, f"{PREFIX}CartPole-v1"])
    given.take(name)
    code = Source(name, folder_hash(Path(tasks.__file__).parent))
    return LoadedTask(tasks.BUILT_IN[name](), code, {}, True)


def _object(task: Any, given: _Given) -> LoadedTask:
    if is_table(task):
        return _table(task, given)
    if isinstance(task, Environment):
        return _environment(task, given)
    if hasattr(task, "observation_space"):
        raise SettingError(
            "give an environment as evotape.Environment(id), or of a function for it"
        )
    name = f"python:{getattr(task, '__name__', type(task).__name__)}"
    if isinstance(getattr(task, "facts", None), Facts):
        given.take(name)
        splits = flag("splittable", getattr(task, "splittable", False))
        code = Source(name, source_hash(task))
        return LoadedTask(task, code, {}, False, is_splittable=splits, is_one_by_one=False)
    if not callable(task):
        raise SettingError(
            "a task is a name, a file, a data frame, the tuple (X, y), a function, an "
            f"evotape.Environment, or an object with facts; it cannot be {task!r:.80}"
        )
    return _function(name, source_hash(task), task, given)


def _function(name: str, sha256: str | None, function: Any, given: _Given) -> LoadedTask:
    stated = given.take(name, Use.FUNCTION)
    if "inputs" not in stated or "outputs" not in stated:
        raise SettingError(
            f"{name} needs --inputs and --outputs, or inputs= and outputs= in Python; a function "
            "that makes an environment is given as evotape.Environment(function)"
        )
    sensors = _ports(Sensor, "inputs", stated.pop("inputs"))
    actuators = _ports(Actuator, "outputs", stated.pop("outputs"))
    facts = Facts(name, sensors, actuators, **stated)
    used = {key: getattr(facts, key) for key in options_for(Use.FUNCTION)}
    used |= {"inputs": sensors, "outputs": actuators}
    is_seeded = takes_seed(FunctionTask(facts, function).load())
    task = FunctionTask(attrs.evolve(facts, noisy=is_seeded), function)
    return LoadedTask(task, Source(name, sha256), used, False, warm_up=task.load)


def _environment(environment: Environment, given: _Given, name: str | None = None) -> LoadedTask:
    """`name` is that of one in a file. A plain one's kwargs are on the tape."""
    used: dict[str, Any] = {
        "episodes": gym.TRAINING_EPISODES,
        "needs_memory": False,
        "goal": None,
    }
    used |= given.take(environment.name, Use.ENVIRONMENT)
    used["episodes"] = whole(1, 10_000)("episodes", used["episodes"])
    kwargs = used.pop("env", {})
    if kwargs := kwargs if isinstance(kwargs, Mapping) else set_option({"set": kwargs}):
        if given.options.get("env") and (environment.kwargs or not environment.is_plain):
            raise SettingError("give the kwargs to the Environment, and not as env too")
        if environment.is_plain and not environment.kwargs:
            environment = Environment(environment.name, **kwargs)
    task = gym.GymTask(environment, **used)
    used |= {"env": environment.kwargs} if environment.is_plain and environment.kwargs else {}
    code = Source(name or environment.name, task.source_hash)
    return LoadedTask(task, code, used, False, warm_up=task.load)


def _table(table: Any, given: _Given) -> LoadedTask:
    name = Path(table).name if isinstance(table, str | Path) else "a table"
    stated, start_from = given.take(name, Use.TABLE), given.options.get("start_from")
    task, code, used = load_table(table, stated, given.recorded, start_from)
    return LoadedTask(task, code, used, True, report=task.report)


def _ports(kind: Any, name: str, given: Any) -> tuple[Any, ...]:
    if not isinstance(given, Sequence) or isinstance(given, str):
        return (kind(name, given),)
    problem = f"{name} must be a count, or a list of evotape.{kind.__name__}"
    return tuple(_made(kind, port, problem) for port in given)


def _made(kind: Any, given: Any, problem: str) -> Any:
    """An instance, from itself or from its fields as a tape holds them."""
    try:
        return given if isinstance(given, kind) else kind(**given)
    except TypeError:
        raise SettingError(problem) from None
