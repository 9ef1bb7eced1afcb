"""The commands. Each calls the library, and shows the answer."""

import gc
import importlib
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import evotape
from evotape.cli import display
from evotape.cli.options import (
    FigureFile,
    Findings,
    GenomeId,
    Goal,
    Json,
    Out,
    Overwrite,
    Replace,
    Replays,
    TableFile,
    TapePath,
    Task,
    TaskAgain,
    with_options,
)
from evotape.cli.progress import generation_bar, replays_bar, rounds_bar, sweep_bar
from evotape.experiments.runs.options import TASK_USES, Use
from evotape.kernel.errors import EvotapeError

DIFFERENT, BAD_INPUT = 1, 2

app = typer.Typer(
    help="Evolve neural networks, with every decision on a tape that replays and answers SQL.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
Tapes = Annotated[list[str], typer.Argument(metavar="TAPE...", help="Files, folders or patterns.")]
Decimal = Annotated[str | None, typer.Option(metavar="MARK", help="A point or a comma.")]
TextEncoding = Annotated[str | None, typer.Option(metavar="NAME", help="Such as windows-1250.")]
SheetName = Annotated[str | None, typer.Option(metavar="NAME", help="Of a workbook.")]


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"evotape {evotape.__version__}")
        raise typer.Exit


@app.callback()
def _before(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _load_for_good() -> None:
    """Spare the collector the libraries' objects, which take it a quarter of a small run's time.

    The user's code is loaded later, so that its open files are still flushed at exit.
    """
    for name in ("evotape.experiments.runs.commands", "evotape.kernel.numeric.jit_pipeline"):
        importlib.import_module(name)
    gc.freeze()


@app.command()
@with_options()
def run(
    task: Task,
    out: Out = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Start the tape, continue it, or find it done.")
    ] = False,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Evolve networks for a task, and record the run."""
    _load_for_good()
    with generation_bar(options) as options["on_generation"]:
        result = evotape.run(task, out=out, resume=resume, overwrite=overwrite, **options)
    display.show(result, json, display.result)


@app.command()
@with_options()
def resume(tape: TapePath, task: TaskAgain = None, json: Json = False, **options: Any) -> None:
    """Go on with an interrupted run, or extend a finished one."""
    with generation_bar(options) as options["on_generation"]:
        result = evotape.resume(tape, task=task, **options)
    display.show(result, json, display.result)


@app.command()
@with_options(vetoes=True)
def fork(
    tape: TapePath,
    at: Annotated[
        int | None, typer.Option(metavar="G", help="The last generation to share.")
    ] = None,
    out: Out = None,
    overwrite: Overwrite = False,
    task: TaskAgain = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Copy a run up to a generation, and go on with other settings, or without something."""
    with generation_bar(options) as options["on_generation"]:
        result = evotape.fork(tape, at=at, out=out, overwrite=overwrite, task=task, **options)
    display.show(result, json, display.result)


@app.command()
def info(tape: TapePath, json: Json = False) -> None:
    """Check a tape, and show its result and where it came from."""
    display.show(evotape.info(tape), json, display.info)


@app.command()
def replay(
    tape: TapePath,
    generation: Annotated[
        int | None, typer.Option(metavar="G", help="By default the last.")
    ] = None,
    json: Json = False,
) -> None:
    """Fold a tape up to a generation, and show that population."""
    state = evotape.open(tape).state(generation)
    if json:
        display.print_json(display.state_json(state))
    else:
        display.state(state)


@app.command()
@with_options(Use.CODE, Use.SCORING)
def verify(
    tapes: Tapes,
    evaluate: Annotated[
        bool, typer.Option("--evaluate", help="Score every genome again too.")
    ] = False,
    task: TaskAgain = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Decide everything again with today's code, and compare. Exits 1 on a difference."""
    from evotape.replay.files.discover import find_tapes

    verdicts, status = [], 0
    for tape in find_tapes(tapes):
        try:
            verdict = evotape.verify(tape, evaluate=evaluate, task=task, **options)
        except EvotapeError as error:
            display.complain(f"error: {error}")
            verdicts.append({"path": str(tape), "ok": False, "error": str(error)})
            status = BAD_INPUT
            continue
        verdicts.append(verdict.as_json())
        status = max(status, 0 if verdict else DIFFERENT)
        if not json:
            display.line(verdict)
    if json:
        display.print_json({"ok": status == 0, "tapes": verdicts})
    raise typer.Exit(status)


@app.command()
def sql(
    query: Annotated[str | None, typer.Argument(metavar="QUERY", show_default=False)] = None,
    tapes: Annotated[
        list[str] | None, typer.Argument(metavar="TAPE...", help="Files, folders or patterns.")
    ] = None,
    format: Annotated[Format, typer.Option(help="How to print the rows.")] = Format.TABLE,
    listing: Annotated[
        bool, typer.Option("--list", help="List the tables, or the columns of the one named.")
    ] = False,
) -> None:
    """Ask DuckDB about one tape or many."""
    from evotape.analysis.sql import catalogue, database

    if listing:
        display.ROW_PRINTERS[format](*catalogue.listing(query))
    elif query and tapes:
        display.ROW_PRINTERS[format](*database.answer(query, tapes))
    else:
        raise evotape.SettingError("give a query and then a tape, or --list to see the tables")


@app.command()
@with_options(Use.SCORING)
def explain(
    tape: Annotated[Path, typer.Argument(metavar="TAPE|DIR", show_default=False)],
    genome: GenomeId = None,
    innovation: Annotated[int | None, typer.Option(metavar="N", help="Its rise and fate.")] = None,
    species: Annotated[int | None, typer.Option(metavar="ID", help="Its life and end.")] = None,
    task: TaskAgain = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Tell the story of the champion, or of a genome, an innovation, a species or a folder."""
    options |= {"genome": genome, "innovation": innovation, "species": species}
    display.show(evotape.explain(tape, task=task, **options), json, display.line)


@app.command()
@with_options(Use.SCORING)
def evaluate(
    tape: TapePath,
    genome: GenomeId = None,
    episodes: Annotated[
        int | None, typer.Option(metavar="N", help="Or seeds. By default 100.")
    ] = None,
    rows: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For a table: these, and not its test rows.")
    ] = None,
    decimal: Decimal = None,
    encoding: TextEncoding = None,
    sheet: SheetName = None,
    render: Annotated[bool, typer.Option("--render", help="Show the first episode.")] = False,
    video: Annotated[
        Path | None, typer.Option(metavar="F.gif|.mp4", help="Save the first episode.")
    ] = None,
    overwrite: Replace = False,
    task: TaskAgain = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Score the champion, or any genome, on fresh episodes or rows."""
    options |= {"rows": rows, "render": render, "video": video, "overwrite": overwrite}
    options |= {"decimal": decimal, "encoding": encoding, "sheet": sheet}
    found = evotape.evaluate(tape, genome=genome, episodes=episodes, task=task, **options)
    display.show(found, json, display.line)


@app.command()
@with_options(Use.TABLE, but=["goal"])
def split(
    source: Annotated[Path, typer.Argument(metavar="TAPE|TABLE", show_default=False)],
    task: TaskAgain = None,
    format: Annotated[Format, typer.Option(help="How to print the rows.")] = Format.CSV,
    **options: Any,
) -> None:
    """List which rows of a table train, validate and test."""
    rows = evotape.split(source, task=task, **options)
    display.ROW_PRINTERS[format](list(rows[0]), [list(row.values()) for row in rows])


@app.command()
def report(
    tapes: Tapes,
    out: Annotated[Path, typer.Option(metavar="F.html", help="One file, which needs no network.")],
    overwrite: Replace = False,
    follow: Annotated[
        bool, typer.Option("--follow", help="Keep the page current until the run stops.")
    ] = False,
) -> None:
    """Write a page of charts about a run, or about many."""
    if follow:
        display.complain(f"open {out} in a browser; it follows the run until that stops, or Ctrl-C")
    display.line(evotape.report(tapes, out=out, overwrite=overwrite, follow=follow))


@app.command()
def diff(a: Path, b: Path, json: Json = False) -> None:
    """Show differing settings, and the first event at which two tapes part. Exits 1 if they do."""
    found = evotape.diff(a, b)
    display.show(found, json, display.line)
    raise typer.Exit(0 if found.same else DIFFERENT)


@app.command()
def salvage(
    tape: TapePath,
    out: Annotated[Path, typer.Option(metavar="F.tape", help="A new file for the good part.")],
    json: Json = False,
) -> None:
    """Copy the good part of a damaged tape."""
    display.show(evotape.salvage(tape, out=out), json, display.line)


@app.command()
@with_options(but=["seed"])
def sweep(
    task: Task,
    seeds: Annotated[str, typer.Option(metavar="0..99", help="Both ends are included.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A folder for the tapes.")],
    grid: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B", help="A folder for each value. Repeatable."),
    ] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Run many seeds on all cores, a tape each. Run again, it finishes what is missing."""
    from evotape.experiments.runs.grids import combinations
    from evotape.experiments.runs.sweep import parse_seeds

    with sweep_bar(len(parse_seeds(seeds)) * len(combinations(grid or {}))) as on_run:
        found = evotape.sweep(task, seeds=seeds, out=out, grid=grid, on_run=on_run, **options)
    display.show(found, json, display.sweep)


@app.command()
def compare(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Of finished runs, or a grid's.")
    ],
    alpha: Annotated[float, typer.Option(help="The level of the two-sided tests together.")] = 0.05,
    table: TableFile = None,
    figure: FigureFile = None,
    overwrite: Replace = False,
    json: Json = False,
) -> None:
    """Say whether each folder of runs is better or worse than the first.

    Exits 1 if any is worse.
    """
    found = evotape.compare(*folders, alpha=alpha, table=table, figure=figure, overwrite=overwrite)
    display.show(found, json, display.comparisons)
    raise typer.Exit(DIFFERENT if found.is_worse else 0)


@app.command()
@with_options(Use.STOP, Use.CODE, Use.SCORING, but=["keep_going"], also=["seed"])
def rewind(
    tape: TapePath,
    replays: Replays = 50,
    at: Annotated[
        str | None, typer.Option(metavar="G,G,...", help="Only these generations.")
    ] = None,
    goal: Goal = None,
    task: TaskAgain = None,
    out: Findings = None,
    table: TableFile = None,
    figure: FigureFile = None,
    overwrite: Replace = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Replay a run from many points, to find when and why its success became likely."""
    options |= {"table": table, "figure": figure, "overwrite": overwrite, "out": out}
    with replays_bar() as options["on_replays"]:
        found = evotape.rewind(tape, replays=replays, at=at, goal=goal, task=task, **options)
    display.show(found, json, display.finding)


@app.command()
@with_options(
    Use.STOP,
    Use.CODE,
    Use.SCORING,
    but=["keep_going"],
    also=["seed", "set", "population", "preset", "config"],
    vetoes=True,
)
def whatif(
    tape: TapePath,
    at: Annotated[
        int | None, typer.Option(metavar="G", help="Change settings after this generation.")
    ] = None,
    replays: Replays = 50,
    goal: Goal = None,
    task: TaskAgain = None,
    out: Findings = None,
    table: TableFile = None,
    figure: FigureFile = None,
    overwrite: Replace = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Play the same futures with and without one thing, or one change of settings."""
    options |= {"table": table, "figure": figure, "overwrite": overwrite, "out": out}
    with replays_bar() as options["on_replays"]:
        found = evotape.whatif(tape, at=at, replays=replays, goal=goal, task=task, **options)
    display.show(found, json, display.finding)


@app.command()
def export(
    tape: TapePath,
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE", help="Ending in .json .onnx .py .c .svg .duckdb .parquet .csv"
        ),
    ],
    overwrite: Replace = False,
    genome: GenomeId = None,
    neat_python: Annotated[
        bool, typer.Option("--neat-python", help="For .json: in neat-python's format.")
    ] = False,
    float64: Annotated[
        bool, typer.Option("--float64", help="For .onnx: take inputs in float64, not float32.")
    ] = False,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="For .parquet. By default genomes.")
    ] = None,
    generations: Annotated[
        str | None, typer.Option(metavar="A..B", help="For .parquet, and .duckdb's gene tables.")
    ] = None,
    first_parent: Annotated[
        bool, typer.Option("--first-parent", help="For .csv: leave out mates, which gives a tree.")
    ] = False,
) -> None:
    """Save a tape's champion, its tables, or its phylogeny."""
    flags = {"overwrite": overwrite, "neat_python": neat_python, "first_parent": first_parent}
    flags |= {"float64": float64}
    display.line(
        evotape.export(tape, out=out, genome=genome, table=table, generations=generations, **flags)
    )


@app.command()
def predict(
    network: Annotated[Path, typer.Argument(metavar="NETWORK.json", show_default=False)],
    file: Annotated[Path, typer.Argument(metavar="FILE.csv", show_default=False)],
    decimal: Decimal = None,
    encoding: TextEncoding = None,
    header: Annotated[
        bool | None,
        typer.Option("--header/--no-header", help="Without one, columns are in training's order."),
    ] = None,
    sheet: SheetName = None,
    format: Annotated[Format, typer.Option(help="How to print the rows.")] = Format.CSV,
) -> None:
    """Apply a saved network to each row of a table."""
    reading: dict[str, Any] = {"decimal": decimal, "encoding": encoding, "header": header}
    rows = evotape.predict(network, file, sheet=sheet, **reading)
    display.ROW_PRINTERS[format](list(rows[0]), [list(row.values()) for row in rows])


@app.command()
@with_options(*TASK_USES)
def train(
    out: Annotated[Path, typer.Option(metavar="F.json", help="The controller, for --controller.")],
    design: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="liquid, conglomerate, or a baseline: fixed, memoryless or equal-times.",
        ),
    ] = "liquid",
    start_from: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A controller to go on from: liquid, or a FILE.json."),
    ] = None,
    task: Annotated[
        str | None, typer.Option(help="Fine-tune on this task, and not on the generated ones.")
    ] = None,
    evaluations: Annotated[
        int | None, typer.Option(metavar="N", help="The cap on each run of --task.")
    ] = None,
    lessons: Annotated[
        int | None,
        typer.Option(metavar="N", help="From forks. By default 24, or none with --task."),
    ] = None,
    rounds: Annotated[int, typer.Option(metavar="N", help="Of the search that follows.")] = 20,
    runs: Annotated[int, typer.Option(metavar="N", help="Of each candidate in a round.")] = 8,
    candidates: Annotated[int, typer.Option(metavar="N", help="In a round; even.")] = 32,
    seed: Annotated[int, typer.Option(metavar="N", help="Of the search and its tasks.")] = 1,
    workers: Annotated[int | None, typer.Option(metavar="N", help="By default all cores.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use Dask.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Start afresh.")] = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Train a controller on many short runs. Run again, it goes on where it stopped."""
    from evotape.experiments.training.trainer import lesson_count

    search = {
        "lessons": lessons,
        "rounds": rounds,
        "runs": runs,
        "candidates": candidates,
        "seed": seed,
    }
    options |= {"evaluations": evaluations, "workers": workers, "scheduler": scheduler, **search}
    with rounds_bar(lesson_count(lessons, task) + rounds) as options["on_round"]:
        trained = evotape.train(
            out=out, design=design, start_from=start_from, task=task, overwrite=overwrite, **options
        )
    display.show(trained, json, display.line)


@app.command()
def tasks() -> None:
    """List the built-in tasks."""
    from evotape.experiments.tasks import BUILT_IN

    display.tasks({name: make().facts for name, make in BUILT_IN.items()})


@app.command()
def settings(
    preset: Annotated[
        str, typer.Option(metavar="NAME", help="Show this one's values.")
    ] = "default",
) -> None:
    """Print every setting with its meaning, as a file for --config."""
    from evotape.kernel.settings.presets import with_preset

    print(display.settings_toml(with_preset(evotape.Settings(), preset, "")), end="")
