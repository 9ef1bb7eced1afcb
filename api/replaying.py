"""`rewind` and `whatif`: what a run's outcome depended on, by many replays."""

import functools
from collections.abc import Iterable
from typing import Any, cast

from evotape.analysis.publishing.figures import draw_rewind, draw_what_if
from evotape.analysis.publishing.files import Outputs
from evotape.experiments.futures import rewind as rewinding
from evotape.experiments.futures.replayer import REPLAYS_MAX, Observer, Replayer
from evotape.experiments.futures.what_if import take_changes, what_if
from evotape.experiments.problems.resolve import TaskLike
from evotape.experiments.runs.options import Options
from evotape.experiments.runs.sweep import parse_seeds
from evotape.experiments.runs.vetoes import take_objection
from evotape.kernel.errors import SettingError
from evotape.kernel.settings.checks import whole
from evotape.replay.futures.findings import Rewind, WhatIf
from evotape.replay.read.tape import StrPath, Tape

_REPLAYS = 50
_count = whole(1, REPLAYS_MAX)


def rewind(
    tape: StrPath,
    *,
    replays: int = _REPLAYS,
    at: str | Iterable[int] | None = None,
    goal: float | None = None,
    task: TaskLike | None = None,
    out: StrPath | None = None,
    table: StrPath | None = None,
    figure: StrPath | None = None,
    overwrite: bool = False,
    on_replays: Observer | None = None,
    **options: Any,
) -> Rewind:
    """The chance of success from points of a run, and the mutations that made it jump.

    Each point has so many `replays`, with fresh seeds and the budget that the run had left.
    """
    outputs, count = Outputs(table, figure, overwrite), int(_count("replays", replays))
    generations = None if at is None else _generations(at)
    with Replayer(
        Tape(tape, quiet=True), task, goal, out, on_replays, cast(Options, options)
    ) as replayer:
        found = rewinding.rewind(replayer, generations, count)
    outputs.write(found, functools.partial(draw_rewind, found))
    return found


def whatif(
    tape: StrPath,
    *,
    at: int | None = None,
    replays: int = _REPLAYS,
    goal: float | None = None,
    task: TaskLike | None = None,
    out: StrPath | None = None,
    table: StrPath | None = None,
    figure: StrPath | None = None,
    overwrite: bool = False,
    on_replays: Observer | None = None,
    **options: Any,
) -> WhatIf:
    """The same futures with and without one thing, or with and without other settings after `at`.

    The thing is a `without_mutation`, `without_innovation`, `without_species` or `without_action`.
    """
    outputs, count = Outputs(table, figure, overwrite), int(_count("replays", replays))
    opened = Tape(tape, quiet=True)
    objection, changes = take_objection(opened, options), take_changes(options)
    if not (at is None and not changes if objection else at is not None and changes):
        raise SettingError(
            "ask about one thing to do without, or else about --at G --set KEY=VALUE"
        )
    with Replayer(opened, task, goal, out, on_replays, cast(Options, options)) as replayer:
        found = what_if(replayer, at, objection, changes, count)
    outputs.write(found, functools.partial(draw_what_if, found))
    return found


def _generations(at: str | Iterable[int]) -> list[int]:
    try:
        return parse_seeds([at] if isinstance(at, int) else at)
    except SettingError:
        raise SettingError(f"generations are written as 0,5,10 or 0..20, not {at!r}") from None
