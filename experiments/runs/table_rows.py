"""The rows of a run's table: which part each is in, and what a network answers for them."""

import logging
import os
from typing import Any, Unpack, cast

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.formats.table_encoding import MISSING, Feature
from ...kernel.networks.table import TableNetwork, rows_apart
from ...kernel.numeric.arrays import Array
from ...replay.format.notes import Start
from ...replay.read.tape import StrPath, Tape
from ..problems.resolve import LoadedTask, TaskLike, load_task
from ..saved.predict import answers_to, category_positions, sheet_for
from ..tables.dataset import Dataset
from ..tables.frames import IN_MEMORY
from ..tables.loading import is_table, table_of
from ..tables.numbers import NumberReader
from ..tables.sheet import Reading
from ..tables.splitting import PARTS, TEST
from ..tables.target import without_a_sum
from ..tables.task import TableTask
from .options import Options, Use, options_for
from .resolving import check_names

_log = logging.getLogger("evotape")


def dataset_of(loaded: LoadedTask) -> Dataset:
    task = getattr(loaded.task, "task", loaded.task)  # under a substrate
    if not isinstance(task, TableTask):
        raise SettingError(f"{loaded.code.name} is no table")
    return task.dataset


def split(
    source: StrPath | TaskLike, *, task: TaskLike | None = None, **options: Unpack[Options]
) -> list[dict[str, Any]]:
    """The part of each row with a target: in the run on a tape, or as a run of a table has them."""
    check_names(options, options_for(Use.TABLE))
    if is_table(source) or not isinstance(source, str | os.PathLike):
        loaded = load_task(cast(TaskLike, source), options)
    else:
        loaded = load_task(task, options, Tape(source, quiet=True).skimmed_provenance.starts[-1])
    dataset, unit = dataset_of(loaded), "row" if loaded.code.name == IN_MEMORY else "line"
    pairs = zip(dataset.lines.tolist(), dataset.parts.tolist(), strict=True)
    return [{unit: line, "part": PARTS[part]} for line, part in pairs]


def on_test_rows(network: TableNetwork, start: Start, task: TaskLike | None) -> tuple[Array, Array]:
    """What it answers, and the truth: numbers, or positions among the classes."""
    dataset = dataset_of(loaded := load_task(task, {}, start))
    if not (is_test := dataset.parts == TEST).any():
        raise SettingError("this run has no test rows; give some with --rows")
    if loaded.code.sha256 != start.task.sha256:
        message = "%s has changed since the run, so these may not be the run's test rows"
        _log.warning(message, loaded.code.name)
    outputs = rows_apart(network.inner, dataset.inputs[:, is_test].T)
    return network.encoding.values(outputs), dataset.targets[is_test]


def on_other_rows(
    network: TableNetwork, start: Start, rows: Any, reading: Reading, decimal: str | None
) -> tuple[Array, Array]:
    """The same for another table's rows that have a target. An unknown class is never right."""
    target = network.encoding.target
    sheet = sheet_for(network, table_of(rows, target), reading)
    sheet = without_a_sum(sheet, at := sheet.position(target), decimal)
    if missing := start.task_options.get("missing"):
        sheet = sheet.only(~np.isin(sheet.columns[at].cells, missing))
    answers = answers_to(network, sheet, decimal)
    if network.classes:
        feature = Feature(target, categories=network.classes)
        truth = category_positions(feature, sheet.columns[at], by_value=True)
        given, is_known = answers.argmax(axis=1), truth != MISSING
    else:
        given, truth = answers[:, 0], NumberReader(sheet, [at], decimal).read(at)
        is_known = ~np.isnan(truth)
    if not is_known.any():
        raise SettingError(f"no row of {sheet.source} has a value for {target!r}")
    return given[is_known], truth[is_known]
