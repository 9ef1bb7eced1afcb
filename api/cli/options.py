"""The options that several commands share."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from evotape.cli.streams import keep_stdout
from evotape.experiments.runs.options import OPTIONS, Option, Use, options_for

Command = TypeVar("Command", bound=Callable[..., None])

Json = Annotated[bool, typer.Option("--json", callback=keep_stdout, help="Print one JSON object.")]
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

GenomeId = Annotated[int | None, typer.Option(metavar="ID", help="By default the champion.")]
Replays = Annotated[int, typer.Option(metavar="N", help="From each point, or on each side.")]
Goal = Annotated[
    float | None,
    typer.Option(
        metavar="SCORE", help="The champion's score that is success. By default, solving."
    ),
]
Findings = Annotated[
    Path | None, typer.Option(metavar="DIR", help="For the replays. By default beside the tape.")
]
TableFile = Annotated[Path | None, typer.Option(metavar="F.md|.tex|.csv", help="Write the table.")]
FigureFile = Annotated[Path | None, typer.Option(metavar="F.svg|.pdf", help="Draw the figure.")]

#: Where the help lists an option, by its first use.
_PANELS = {
    Use.STOP: "When to stop",
    Use.SETTING: "Settings",
    Use.CODE: "Running",
    Use.SCORING: "Running",
    Use.FUNCTION: "A task of your own",
    Use.ENVIRONMENT: "A task of your own",
    Use.TABLE: "A table",
}


#: What a fork, or a side of `whatif`, can do without: the name of its value, and what that is.
_VETOES = {
    "without_mutation": ("SEQ", "Undo the mutation with this seq."),
    "without_innovation": ("N", "Let no genome ever have this gene."),
    "without_species": ("ID", "End this species as soon as it is founded."),
    "without_action": ("SEQ", "Undo the controller's action with this seq."),
}


def with_options(
    *uses: Use, but: Collection[str] = (), also: Collection[str] = (), vetoes: bool = False
) -> Callable[[Command], Command]:
    """Give a command the options of these uses, or all, as `**options`. One not given is None."""
    names = [
        name
        for name in (*options_for(*uses or Use), *also)
        if OPTIONS[name].kind and name not in but
    ]
    names += _VETOES if vetoes else ()

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        parameters = [*list(signature.parameters.values())[:-1], *map(_parameter, names)]
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    uses, kind, shown, about = OPTIONS.get(name) or Option((), int, *_VETOES[name])
    panel = _PANELS[uses[0]] if uses else "What to do without"
    flags, metavar = ([shown], None) if kind is bool else ([], shown)
    option = typer.Option(
        *flags, metavar=metavar, help=about, rich_help_panel=panel, show_default=False
    )
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
