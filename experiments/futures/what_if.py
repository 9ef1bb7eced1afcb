"""The same futures with and without one thing."""

import json
import math
import operator
from collections.abc import Sequence
from typing import Any, cast

import attrs

from ...kernel.errors import SettingError
from ...kernel.settings.schema import differences
from ...replay.futures.chances import paired_interval, point_of, sign_test
from ...replay.futures.findings import Replay, Side, WhatIf
from ...replay.run.lifecycle import recorded_settings
from ..runs.options import Options
from ..runs.resolving import resolve_settings, set_option
from ..runs.vetoes import Objection
from .replayer import Arm, Replayer, Series

_PAIRED = 2**40  # the number of its seeds, which no point of a rewind has
_CHANGES = ("set", "population", "preset", "config")


def what_if(
    replayer: Replayer,
    at: int | None,
    objection: Objection | None,
    changes: dict[str, Any],
    replays: int,
) -> WhatIf:
    if objection:
        generation, subject = objection.generation, objection.words
        arms = arms_of(objection)
    else:
        generation = replayer.tape.generation_number(at)
        settings = _settings_changed(replayer, generation, changes)
        subject = ", ".join(f"{key} = {json.dumps(value)}" for key, value in settings.items())
        subject += f" after generation {generation}"
        arms = Arm(generation, changes=json.dumps({"set": settings})), Arm(generation)
    if generation < replayer.first:
        raise SettingError(f"the run has had its objective only since generation {replayer.first}")
    replayer.expected = 2 * replays
    sides = replayer.play(
        [
            Series(name, arm, _PAIRED, replays)
            for name, arm in zip(("with", "without"), arms, strict=True)
        ]
    )
    wins, losses = discordant(*sides)
    times = ([each.evaluations if each.solved else math.inf for each in side] for side in sides)
    sooner = _lower(*times)
    found = WhatIf(
        tape=str(replayer.tape.path),
        subject=subject,
        goal=replayer.success.goal,
        budget=replayer.budget,
        with_=_side(generation, sides[0]),
        without=_side(generation, sides[1]),
        effect=(wins - losses) / replays,
        interval=paired_interval(wins, losses, replays),
        p=sign_test(wins, losses),
        sooner=sooner,
        p_sooner=sign_test(*sooner),
    )
    replayer.save(found, arms)
    return found


def arms_of(objection: Objection) -> tuple[Arm, Arm]:
    """With the thing, and without.

    Both make its generation again, so that noise treats them alike.
    """
    return Arm(objection.generation, True), Arm(objection.generation, True, (objection.row,))


def discordant(a: Sequence[Replay], b: Sequence[Replay]) -> tuple[int, int]:
    """The pairs in which only the first succeeded, and those in which only the second did."""
    return _lower([not each.solved for each in a], [not each.solved for each in b])


def _lower(a: Sequence[float], b: Sequence[float]) -> tuple[int, int]:
    return sum(map(operator.lt, a, b)), sum(map(operator.gt, a, b))


def take_changes(options: dict[str, Any]) -> dict[str, Any]:
    """It takes the options that change settings out of these."""
    return {key: value for key in _CHANGES if (value := options.pop(key, None)) is not None}


def _settings_changed(
    replayer: Replayer, generation: int, changes: dict[str, Any]
) -> dict[str, Any]:
    """The keys that differ, and those that were given, since giving one may pin it."""
    tape, options = replayer.tape, cast(Options, changes)
    was = recorded_settings(tape, tape.settings_at(tape.state(generation)))
    now, _ = resolve_settings(options, was, tape.start.facts)
    newly_pinned = set(now.pinned) - set(was.pinned)
    keys = differences(was.flat(), now.flat()).keys() - ({"pinned"} - set_option(options).keys())
    if not (keys := keys | newly_pinned):
        raise SettingError(f"the run has those settings already in generation {generation}")
    return {key: now.flat()[key] for key in sorted(keys)}


def _side(generation: int, replays: Sequence[Replay]) -> Side:
    point, spent = point_of(generation, replays), sum(each.evaluations for each in replays)
    return Side(*attrs.astuple(point), spent / point.solved if point.solved else math.inf)  # type: ignore[call-arg]
