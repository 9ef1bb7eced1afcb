"""Progress on stderr: a bar in a terminal, and a line now and then in a log."""

import contextlib
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from evotape.cli.display import STDERR, complain

if TYPE_CHECKING:
    from evotape.experiments.training.journal import Round
    from evotape.kernel.state import State
    from evotape.replay.sweeps.folder import Outcome

_LOG_SECONDS = 10.0
#: By the champion's merit, the name of its score where that is not one which selection saw.
_HELD_OUT = {"VALIDATED": "validation", "TESTED": "test", "REPEATED": "repeats"}


@contextlib.contextmanager
def _bar(total: int | None) -> Iterator[Callable[..., None]]:
    columns = TextColumn("{task.description}", markup=False), BarColumn(20), TimeElapsedColumn()
    # What a fitness function prints must stay on stdout, unless that is kept for JSON.
    bar = Progress(
        *columns,
        console=STDERR,
        transient=True,
        redirect_stdout=False,
        disable=not STDERR.is_terminal,
    )
    task, logged = bar.add_task("starting", total=total), time.monotonic()

    def update(done: int, words: str, new_total: int | None = None) -> None:
        nonlocal logged
        if STDERR.is_terminal:
            bar.update(task, completed=done, description=words, total=new_total)
        elif time.monotonic() - logged >= _LOG_SECONDS:
            logged = time.monotonic()
            complain(words)

    with bar if STDERR.is_terminal else contextlib.nullcontext():
        yield update


def progress_line(state: "State") -> str:
    progress, champion = state.progress, state.champion
    parts = [
        f"generation {state.generation}",
        f"now {state.population.fitness[state.fittest_row]:.4g}",
        f"best {progress.best_fitness:.4g}",
    ]
    if champion and (held_out := _HELD_OUT.get(champion.merit.name)):
        parts.append(f"{held_out} {champion.score:.4g}")
    parts += [f"{len(state.species)} species", f"{progress.evaluations:,} evaluations"]
    if progress.nan_evaluations:
        parts.append(f"{progress.nan_evaluations:,} NaN")
    return "  ".join(parts)


@contextlib.contextmanager
def generation_bar(options: dict[str, Any]) -> Iterator[Callable[["State"], None]]:
    evaluations = options.get("evaluations")

    def on_generation(state: "State") -> None:
        done = state.progress.evaluations if evaluations else state.generation + 1
        update(done, progress_line(state))

    with _bar(evaluations or options.get("generations")) as update:
        yield on_generation


@contextlib.contextmanager
def sweep_bar(total: int) -> Iterator[Callable[["Outcome"], None]]:
    solved: list[bool] = []

    def on_run(outcome: "Outcome") -> None:
        solved.append(outcome.solved)
        successes = f", {sum(solved)} solved" * (outcome.can_be_solved or any(solved))
        update(len(solved), f"{len(solved)} of {total} runs{successes}")

    with _bar(total) as update:
        yield on_run


@contextlib.contextmanager
def rounds_bar(total: int) -> Iterator[Callable[["Round"], None]]:
    rounds: list[Round] = []

    def on_round(finished: "Round") -> None:
        rounds.append(finished)
        words = f"{finished.solved} runs solved, in {finished.evaluations:,} evaluations"
        update(len(rounds), f"round {len(rounds)} of {total}: {words}")

    with _bar(total) as update:
        yield on_round


@contextlib.contextmanager
def replays_bar() -> Iterator[Callable[[int, int], None]]:
    first: list[float] = []  # the time and count of the first report, before which workers start

    def on_replays(done: int, expected: int) -> None:
        first[:] = first or (time.monotonic(), done)
        words = f"{done:,} of about {expected:,} replays"
        if done > first[1]:
            seconds = (time.monotonic() - first[0]) * (expected - done) / (done - first[1])
            words += f", with about {timedelta(seconds=round(seconds))} to go"
        update(done, words, expected)

    with _bar(None) as update:
        yield on_replays
