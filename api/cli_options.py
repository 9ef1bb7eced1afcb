"""The options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

Command = TypeVar("Command", bound=Callable[..., None])

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
TapePath = Annotated[Path, typer.Argument(metavar="TAPE", show_default=False)]
Task = Annotated[
    str,
    typer.Argument(
        metavar="TASK",
        help="A built-in (see `evotape tasks`), gym:ID, FILE.csv, or FILE.py:FUNCTION.",
        show_default=False,
    ),
]
TaskAgain = Annotated[str | None, typer.Option(help="The task, if it is code of your own.")]
Out = Annotated[
    Path | None, typer.Option(metavar="F.tape", help="The tape. By default a fresh one in runs/.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the tape if it exists.")]
Replace = Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")]

#: By the panel of the help: each option's name, type, flags or metavariable, and help.
_SHARED: dict[str, list[tuple[str, Any, str, str]]] = {
    "When to stop": [
        ("generations", int, "N", "After N generations in all. With no budget, 1,000."),
        ("evaluations", int, "N", "After the generation that reaches N evaluations in all."),
        ("keep_going", bool, "--keep-going/--stop-when-solved", "Go on after a solution."),
    ],
    "Settings": [
        ("seed", int, "N", "By default a random one, which is recorded."),
        ("population", int, "N", "Genomes in a generation."),
        ("preset", str, "NAME", "default, neat2002 or dxnn2."),
        ("config", Path, "FILE", "Settings from a .toml file, or from neat-python's INI file."),
        ("set", list[str], "KEY=VALUE", "One setting; see `evotape settings`. Repeatable."),
        (
            "controller",
            str,
            "NAME",
            "none, liquid, conglomerate, a FILE.json from `train`, or one from a plugin.",
        ),
        ("start_from", Path, "F.json", "Start from a saved network, or a tape's champion."),
    ],
    "Running": [
        (
            "plugin",
            list[Path],
            "FILE.py",
            "A file of your own operators and controllers. Repeatable.",
        ),
        ("workers", int, "N", "Threads for a compiled task, or processes for one in Python."),
        ("scheduler", str, "ADDRESS", "Send the work to a Dask cluster."),
        ("time_limit", float, "SECONDS", "End an evaluation that takes longer, and score it NaN."),
    ],
    "A task of your own": [
        ("inputs", int, "N", "How many inputs a network has."),
        ("outputs", int, "N", "How many outputs."),
        ("goal", float, "FITNESS", "The fitness that solves it."),
        ("minimise", bool, "--minimise", "Lower fitness is better."),
        ("needs_memory", bool, "--needs-memory", "Allow recurrent networks."),
        ("linear_outputs", bool, "--linear-outputs", "Outputs are not held between 0 and 1."),
        ("episodes", int, "N", "Gymnasium episodes in an evaluation. By default 3."),
    ],
    "A table": [
        ("target", str, "COLUMN", "The column to predict."),
        ("problem", str, "KIND", "regression or classification. By default, as the target looks."),
        ("ignore", list[str], "COLUMN", "Leave it out. Repeatable."),
        ("numeric", list[str], "COLUMN", "Use it as numbers. Repeatable."),
        ("categorical", list[str], "COLUMN", "Use it as categories. Repeatable."),
        ("decimal", str, "MARK", "A point or a comma, where the file leaves that open."),
        ("split_seed", int, "N", "Of the split into training, validation and test. By default 0."),
    ],
}


def with_options(*panels: str, but: str = "") -> Callable[[Command], Command]:
    """Give a command these panels of options, or all. They reach its `**options`, unset as None."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        parameters = list(signature.parameters.values())[:-1]
        for panel in panels or _SHARED:
            for name, kind, shown, about in _SHARED[panel]:
                flags, metavar = ([shown], None) if kind is bool else ([], shown)
                option = typer.Option(
                    *flags, metavar=metavar, help=about, rich_help_panel=panel, show_default=False
                )
                annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
                keyword = inspect.Parameter.KEYWORD_ONLY
                if name != but:
                    parameters.append(
                        inspect.Parameter(name, keyword, default=None, annotation=annotation)
                    )
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate
