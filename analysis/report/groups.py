"""Sorting many runs into groups that may be pooled, and naming those by what sets them apart."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from ...kernel.settings.schema import flatten
from ...replay.read.tape import Tape
from ...replay.sweeps.folder import experiment_of
from ...replay.sweeps.objective import changed_piece, known_differences

_NAME_MAX = 44  # letters, which a legend has room for on a phone


@attrs.define
class Group:
    """Runs in one folder that differ only in their seeds."""

    experiment: dict[str, Any]
    outcomes: dict[Path, str] = attrs.field(factory=dict)  # in words, of all its runs
    finished: list[Path] = attrs.field(factory=list)
    name: str = ""
    differences: str = ""  # from the other groups of its task

    @property
    def task(self) -> str:
        return str(self.experiment["task"]["name"])

    @property
    def folder(self) -> Path:
        return Path(self.experiment["folder"])

    @property
    def unfinished(self) -> int:
        return len(self.outcomes) - len(self.finished)


def groups_of(paths: Sequence[Path]) -> list[Group]:
    groups: list[Group] = []
    for path in paths:
        tape = Tape(path, quiet=True)
        result, starts = tape.result(), tape.skimmed_provenance.starts
        experiment = experiment_of(starts[-1]) | {
            "folder": str(path.parent),
            "settings": starts[0].settings,
            "later": dict(result.state.changes),
        }
        alike = (each for each in groups if not known_differences(each.experiment, experiment))
        if (group := next(alike, None)) is None:
            groups.append(group := Group(experiment))
        group.outcomes[path] = result.outcome
        group.finished += [path] * bool(tape.stop)
    for number, group in enumerate(groups, 1):
        _describe(group, groups, number)
    return groups


def _describe(group: Group, groups: list[Group], number: int) -> None:
    of_task = [each for each in groups if each.task == group.task]
    group.differences = _apart(group, of_task)
    parts = (
        str(group.folder) * any(each.folder != group.folder for each in groups),
        group.task * (len(of_task) < len(groups)),
        _apart(group, [each for each in of_task if each.folder == group.folder]),
    )
    name = ": ".join(filter(None, parts)) or group.task
    group.name = name if len(name) <= _NAME_MAX else f"{number}: …{name[4 - _NAME_MAX :]}"


def _apart(group: Group, others: list[Group]) -> str:
    """Its values of all that is not the same among the others."""
    keys = {key for each in others for key in known_differences(group.experiment, each.experiment)}
    own = dict(flatten(group.experiment))
    if "settings.pinned" in keys and own["settings.controller"] != "none":
        # A value that the controller was free to replace says nothing of the run.
        pins = [{*each.experiment["settings"].get("pinned", ())} for each in others]
        uneven = set.union(*pins) - set.intersection(*pins)
        keys = keys - {"settings.pinned"} | {f"settings.{name}" for name in uneven}
        own |= {f"settings.{name}": "steered" for name in uneven - {*own["settings.pinned"]}}
    return ", ".join(
        f"{_spoken(key)}={_short(own[key])}"
        for key in sorted(keys - {"folder"})
        if own.get(key) is not None
    )


def _spoken(key: str) -> str:
    part, _, rest = key.partition(".")
    if part in ("settings", "stops", "task_options"):
        return changed_piece(key) or rest
    return f"later {rest}" if part == "later" else key


def _short(value: object) -> str:
    """Hashes are cut."""
    is_hash = isinstance(value, str) and re.fullmatch("[0-9a-f]{16,}", value)
    return str(value)[:8] if is_hash else str(value)
