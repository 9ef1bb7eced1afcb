"""Every option of a run, declared once: for Python's keywords, for the command line and its help.

Types from the kernel are only named here, so that `--help` need not import it.
"""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypedDict

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ...kernel.decide.control.user import Controller
    from ...kernel.decide.plugins.declaring import Plugin
    from ...kernel.formats.network_json import SavedNetwork
    from ...kernel.networks.substrate import Substrate
    from ...kernel.settings.schema import Settings
    from ...kernel.state import State
    from ...kernel.task import Actuator, Sensor
    from ...replay.read.tape import StrPath
    from ..neat_python.ini import Ini
    from ..training.controller_file import Trained


class Use(Enum):
    """What an option is for. A command or a task takes the options of some uses."""

    STOP = auto()  # when the run stops
    SETTING = auto()  # how it evolves
    CODE = auto()  # the user's own stages, which verifying needs too
    SCORING = auto()  # where and how evotape scores the networks
    OBSERVING = auto()
    FUNCTION = auto()  # it describes a fitness function, or a run that is told its scores
    ENVIRONMENT = auto()  # a Gymnasium environment
    TABLE = auto()
    ANY_TASK = auto()


TASK_USES = Use.FUNCTION, Use.ENVIRONMENT, Use.TABLE, Use.ANY_TASK


class Option(NamedTuple):
    uses: tuple[Use, ...]
    kind: Any = None  # its type on the command line; None if it is for Python alone
    shown: str = ""  # its flags if it is a switch, or else the name of its value
    about: str = ""


def _for(use: Use | tuple[Use, ...], *on_the_command_line: Any) -> Option:
    return Option(use if isinstance(use, tuple) else (use,), *on_the_command_line)


class Options(TypedDict, total=False):
    """Keyword arguments of run, resume, fork and sweep. None stands for one not given."""

    generations: Annotated[int | None, _for(Use.STOP, int, "N", "After N generations in all.")]
    evaluations: Annotated[
        int | None,
        _for(
            Use.STOP,
            int,
            "N",
            "After the generation that reaches N evaluations. By default 100,000.",
        ),
    ]
    patience: Annotated[
        int | None,
        _for(
            Use.STOP,
            int,
            "N",
            "After N generations without a new champion. For a table with no budget, 40.",
        ),
    ]
    keep_going: Annotated[
        bool | None,
        _for(Use.STOP, bool, "--keep-going/--stop-when-solved", "Go on after a solution."),
    ]
    seed: Annotated[
        int | None, _for(Use.SETTING, int, "N", "By default a random one, which is recorded.")
    ]
    population: Annotated[
        int | None,
        _for(Use.SETTING, int, "N", "Genomes in a generation. By default it is steered."),
    ]
    search: Annotated[
        str | None, _for(Use.SETTING, str, "NAME", "fitness, novelty, pareto or map-elites.")
    ]
    settings: Annotated["Settings | None", _for(Use.SETTING)]
    preset: Annotated[
        str | None,
        _for(Use.SETTING, str, "NAME", "default, classic, strategy, descent, neat2002, dxnn2."),
    ]
    config: Annotated[
        "StrPath | Ini | None",
        _for(
            Use.SETTING, Path, "FILE", "Settings from a .toml file, or from neat-python's INI file."
        ),
    ]
    set: Annotated[
        Mapping[str, Any] | Sequence[str] | None,
        _for(
            Use.SETTING, list[str], "KEY=VALUE", "One setting; see `evotape settings`. Repeatable."
        ),
    ]
    controller: Annotated[
        "StrPath | Controller | Trained | None",
        _for(
            Use.SETTING,
            str,
            "NAME",
            "none, liquid, conglomerate, a FILE.json from `train`, or one from a plugin.",
        ),
    ]
    start_from: Annotated[
        "StrPath | SavedNetwork | None",
        _for(Use.SETTING, Path, "F.json", "Start from a saved network, or a tape's champion."),
    ]
    plugin: Annotated[
        "StrPath | Plugin | Sequence[StrPath | Plugin] | None",
        _for(
            Use.CODE,
            list[Path],
            "FILE.py",
            "A file of your own stages, operators and controllers. Repeatable.",
        ),
    ]
    workers: Annotated[
        int | None,
        _for(Use.SCORING, int, "N", "Threads for a compiled task, or processes for one in Python."),
    ]
    executor: Annotated["Executor | None", _for(Use.SCORING)]
    scheduler: Annotated[
        str | None, _for(Use.SCORING, str, "ADDRESS", "Send the work to a Dask cluster.")
    ]
    time_limit: Annotated[
        float | None,
        _for(
            Use.SCORING, float, "SECONDS", "End an evaluation that takes longer, and score it NaN."
        ),
    ]
    on_generation: Annotated["Callable[[State], object] | None", _for(Use.OBSERVING)]
    inputs: Annotated[
        "int | Sequence[Sensor] | None",
        _for(Use.FUNCTION, int, "N", "How many inputs a network has."),
    ]
    outputs: Annotated[
        "int | Sequence[Actuator] | None", _for(Use.FUNCTION, int, "N", "How many outputs.")
    ]
    goal: Annotated[
        float | None,
        _for(
            (Use.FUNCTION, Use.ENVIRONMENT, Use.TABLE),
            float,
            "FITNESS",
            "The fitness that solves it.",
        ),
    ]
    minimise: Annotated[
        bool | None, _for(Use.FUNCTION, bool, "--minimise", "Lower fitness is better.")
    ]
    needs_memory: Annotated[
        bool | None,
        _for((Use.FUNCTION, Use.ENVIRONMENT), bool, "--needs-memory", "Allow recurrent networks."),
    ]
    linear_outputs: Annotated[
        bool | None,
        _for(Use.FUNCTION, bool, "--linear-outputs", "Outputs are not held between 0 and 1."),
    ]
    episodes: Annotated[
        int | None,
        _for(Use.ENVIRONMENT, int, "N", "Gymnasium episodes in an evaluation. By default 1."),
    ]
    env: Annotated[
        Mapping[str, Any] | Sequence[str] | None,
        _for(Use.ENVIRONMENT, list[str], "KEY=VALUE", "A kwarg of the environment. Repeatable."),
    ]
    substrate: Annotated["Substrate | None", _for(Use.ANY_TASK)]
    target: Annotated[str | None, _for(Use.TABLE, str, "COLUMN", "The column to predict.")]
    problem: Annotated[
        str | None,
        _for(
            Use.TABLE, str, "KIND", "regression or classification. By default, as the target looks."
        ),
    ]
    ignore: Annotated[
        str | Sequence[str] | None,
        _for(Use.TABLE, list[str], "COLUMN", "Leave it out. Repeatable."),
    ]
    numeric: Annotated[
        str | Sequence[str] | None,
        _for(Use.TABLE, list[str], "COLUMN", "Use it as numbers. Repeatable."),
    ]
    categorical: Annotated[
        str | Sequence[str] | None,
        _for(Use.TABLE, list[str], "COLUMN", "Use it as categories. Repeatable."),
    ]
    decimal: Annotated[
        str | None,
        _for(Use.TABLE, str, "MARK", "A point or a comma, where the file leaves that open."),
    ]
    encoding: Annotated[
        str | None, _for(Use.TABLE, str, "NAME", "Such as windows-1250. By default, as it looks.")
    ]
    header: Annotated[
        bool | None,
        _for(Use.TABLE, bool, "--header/--no-header", "Without one, columns are named 1, 2, ..."),
    ]
    missing: Annotated[
        str | Sequence[str] | None,
        _for(Use.TABLE, list[str], "TEXT", "A target that means none, such as NA. Repeatable."),
    ]
    sheet: Annotated[
        str | None, _for(Use.TABLE, str, "NAME", "Of a workbook in which several would do.")
    ]
    split: Annotated[
        str | None, _for(Use.TABLE, str, "COLUMN", "It says train, validation or test in each row.")
    ]
    validation: Annotated[
        Any, _for(Use.TABLE, Path, "FILE", "Separate rows that choose the champion.")
    ]
    test: Annotated[Any, _for(Use.TABLE, Path, "FILE", "Separate rows for the final score.")]
    split_seed: Annotated[
        int | None,
        _for(Use.TABLE, int, "N", "Of the split into training, validation and test. By default 0."),
    ]


OPTIONS: dict[str, Option] = {
    name: declared.__metadata__[0] for name, declared in Options.__annotations__.items()
}


def options_for(*uses: Use) -> list[str]:
    """The names of the options that have any of these uses."""
    return [name for name, option in OPTIONS.items() if set(option.uses) & set(uses)]
