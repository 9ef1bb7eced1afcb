"""From a file or a data frame to its task, whose encoding is recorded or else fitted anew."""

import hashlib
import os
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np

from ...kernel.errors import SettingError
from ...kernel.formats.network_json import SavedNetwork
from ...kernel.formats.table_encoding import Encoding, FileForm
from ...kernel.task import as_json
from ...replay.format.notes import Source, Start
from ..saved.load import NetworkSource, read_saved_network
from .dataset import Fitted, load_dataset
from .frames import IN_MEMORY, is_in_memory, table_in_memory, target_of
from .reading import SUFFIXES, table_in_file
from .request import Request
from .sheet import Table
from .splitting import PARTS, TEST, TRAINING, VALIDATION
from .task import TableTask


class LoadedTable(NamedTuple):
    task: TableTask
    code: Source
    options: dict[str, Any]  # as a tape holds them


def is_table(task: object) -> bool:
    if isinstance(task, str | Path):
        return str(task).lower().endswith((*SUFFIXES, ".xls", ".ods"))
    return is_in_memory(task)


def table_of(given: Any, target: str | None = None, part: str | None = None) -> Table:
    if isinstance(given, str) and given == IN_MEMORY:
        raise SettingError(f"the run had its {part} rows in memory; give them again as {part}=")
    if isinstance(given, str | os.PathLike):
        return table_in_file(Path(given))
    return table_in_memory(given, target, part)


def load_table(
    given: Any,
    stated: dict[str, Any],
    recorded: Start | None,
    start_from: NetworkSource | SavedNetwork | None,
) -> LoadedTable:
    """A network computes what it did only under the scaling and categories that it evolved with."""
    is_file = isinstance(given, str | Path)
    if isinstance(given, np.ndarray):
        raise SettingError("give an array together with its answers, as the pair (X, y)")
    if isinstance(given, tuple):
        stated.setdefault("target", target_of(given))
    if "target" not in stated:
        how = f"of {given} to predict, with --target" if is_file else "to predict, with target="
        raise SettingError(f"say which column {how}")
    if recorded and is_file and not Path(given).exists():
        raise SettingError(f"there is no {given} here; say where it is with --task, or task=")
    goal, apart = (
        stated.pop("goal", None),
        {p: stated.pop(PARTS[p], None) for p in (VALIDATION, TEST)},
    )
    request = Request(str(stated.pop("target")), **stated)
    tables = {TRAINING: table_of(given, request.target)}
    options = {**request.as_options(), "goal": goal}
    for part, rows in apart.items():
        if rows is False and part == TEST:
            options["test"] = False
        elif rows is not None:
            tables[part] = table_of(rows, request.target, PARTS[part])
            options[PARTS[part]] = tables[part].name
    if request.split and len(tables) > 1:
        raise SettingError("give the split as a column or as separate tables, and not as both")
    hashes = [table.sha256 for table in tables.values()]
    sha256 = hashlib.sha256(repr(hashes).encode()).hexdigest() if hashes[1:] else hashes[0]

    fitted, name = None, tables[TRAINING].name
    if recorded and recorded.task.sha256 == sha256 and _is_same_request(request, recorded):
        fitted = _fitted(recorded.facts.context, True)
    elif start_from is not None and not recorded:
        fitted = _fitted(read_saved_network(start_from).context, False)
    dataset = load_dataset(tables, request, fitted, has_test=apart[TEST] is not False)
    context = as_json({"table": dataset.encoding, "file": dataset.form})
    if recorded:
        if context["table"] != recorded.facts.context.get("table"):
            raise SettingError(
                f"{name}, as read and split, is not the table that the tape was made with"
            )
        # The same table may have been saved anew, and the run's networks keep the first form.
        context = {k: v for k, v in recorded.facts.context.items() if k in context}
    task = TableTask(Path(name).name if is_file else "table", dataset, goal, context)
    return LoadedTable(task, Source(name, sha256), options)


def _is_same_request(request: Request, recorded: Start) -> bool:
    known = attrs.fields_dict(Request)
    options = {k: v for k, v in recorded.task_options.items() if k in known}
    return bool(as_json(request.as_options()) == as_json(options))


def _fitted(context: dict[str, Any], is_of_this_file: bool) -> Fitted | None:
    if "table" not in context:
        return None
    return Fitted(Encoding.of(context), FileForm.of(context), is_of_this_file)
