"""Applying a saved network to the rows of a table."""

import logging
import operator
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from ...kernel.errors import SettingError
from ...kernel.formats.cells import is_no_number, is_number, key_of
from ...kernel.formats.table_encoding import UNSEEN, Feature, FileForm
from ...kernel.networks.network import Network
from ...kernel.networks.table import TableNetwork, known_positions
from ...kernel.numeric.arrays import Array
from ..tables.columns import Column
from ..tables.loading import table_of
from ..tables.numbers import NumberReader
from ..tables.sheet import Reading, Sheet, Table, listed_lines
from ..tables.units import without_units
from ..user_files import code_pages_like
from .load import NetworkSource, read_saved_network, usable_network

_log = logging.getLogger("evotape")


def predict(
    network: NetworkSource,
    file: Any,
    *,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
) -> list[dict[str, Any]]:
    """A row of answers for each row of a file, a data frame or an array, with its line or row.

    A network that was evolved on a table finds its columns by name. Any other takes all columns,
    in order, and the rows as a sequence. A note or a repeated header that has words in place of
    numbers gets answers of None.
    """
    if isinstance(file, tuple) and len(file) == 2 and np.ndim(file[0]) == 2:
        file = file[0]  # of (X, y)
    loaded = usable_network(read_saved_network(network))
    if isinstance(loaded, TableNetwork) and isinstance(row := loaded.labelled(file), dict):
        file = [row]
    table = table_of(file)
    reading = Reading((), header, encoding, width=loaded.inputs, keeps_every_row=True, sheet=sheet)
    if isinstance(loaded, TableNetwork):
        rows = sheet_for(loaded, table, reading)
        usable = _usable_rows(rows, _numeric_columns(loaded, rows))
        answers = _labelled(loaded, answers_to(loaded, usable, decimal))
    else:
        rows = table.read(reading)
        usable = _usable_rows(rows, range(len(rows.names)))
        is_empty = np.all([each.others_where(operator.not_) for each in usable.columns], axis=0)
        usable = usable if rows.is_frame else usable.only(~is_empty)
        answers = _plain_answers(loaded, usable, decimal)
    if not answers:
        raise SettingError(f"{rows.source} has no rows under its header")
    by_line, lines = dict(zip(usable.lines.tolist(), answers, strict=True)), rows.lines.tolist()
    if unanswered := [line for line in lines if line not in by_line]:
        listed = listed_lines(unanswered)
        _log.warning("%s: empty answers for what is no data: %s", rows.source, listed)
    if rows.skipped:
        _log.warning("%s: no rows of the table: %s", rows.source, listed_lines(rows.skipped))
    if rows.code_page and not encoding:
        _log.warning("%s: read as %s; if that is wrong, give --encoding", file, rows.encoding)
    blank = dict.fromkeys(answers[0])
    key = f"file {rows.unit}" if rows.unit in blank else rows.unit
    return [by_line.get(line, blank) | {key: line} for line in lines]


def sheet_for(network: TableNetwork, table: Table, reading: Reading) -> Sheet:
    """What the file leaves open is taken to be as it was in training."""
    form = network.form
    reading = reading._replace(
        wanted=network.columns,
        header=False if reading.header is None and not form.has_header else reading.header,
        code_pages=code_pages_like(form.code_page),
    )
    sheet = table.read(reading)
    if not (sheet.has_header and (form.has_header or not sheet.is_frame)):
        layouts = {len(n): n for n in (network.columns, network.file_columns, form.columns)}
        if len(sheet.names) not in layouts:
            raise SettingError(
                f"{sheet.source} has {len(sheet.names)} columns "
                "and no header, and the network needs "
                f"{', '.join(network.file_columns):.300}"
            )
        sheet = attrs.evolve(sheet, names=list(layouts[len(sheet.names)]))
    keys = set(map(key_of, sheet.names))
    if lacking := [name for name in network.columns if key_of(name) not in keys]:
        raise SettingError(
            f"{sheet.source}{sheet.encoding_hint} lacks the column "
            f"{lacking[0]!r}, which the network needs"
        )
    return _with_decimal_of(form, without_units(sheet, form.units))


def _with_decimal_of(form: FileForm, sheet: Sheet) -> Sheet:
    if sheet.delimiter is None:  # it has numbers, and no spelling of them
        return sheet
    if (form.decimal, sheet.delimiter) == (",", ",") and form.delimiter != ",":
        # Training had decimal commas, but this file has commas between cells, so assume neither.
        return attrs.evolve(sheet, decimal=None)
    return attrs.evolve(sheet, remembered_decimal=form.decimal)


def _usable_rows(sheet: Sheet, numeric: Sequence[int]) -> Sheet:
    """All but those that look like no data, and cannot be read as data either."""
    is_usable = np.ones(len(sheet.lines), np.bool_)
    for line, is_whole in sheet.doubtful.items():
        row = int(sheet.lines.searchsorted(line))
        cells = (sheet.columns[at].cell(row) for at in numeric)
        is_usable[row] = is_whole and all(is_number(cell) or is_no_number(cell) for cell in cells)
    return sheet.only(is_usable)


def _numeric_columns(network: TableNetwork, sheet: Sheet) -> list[int]:
    return [sheet.position(f.name) for f in network.encoding.features if f.categories is None]


def answers_to(network: TableNetwork, sheet: Sheet, decimal: str | None) -> Array:
    """For each row, the predicted number or the chance of each class."""
    numbers = NumberReader(sheet, _numeric_columns(network, sheet), decimal)
    columns = [
        numbers.read(sheet.position(feature.name))
        if feature.categories is None
        else category_positions(feature, sheet.column(feature.name), by_value=sheet.is_frame)
        for feature in network.encoding.features
    ]
    return network.answer(columns)


def category_positions(feature: Feature, column: Column, by_value: bool) -> Array:
    """`by_value` lets a number stand for a category that is spelled otherwise, as 1 for 1.0."""
    cells = np.array(column.cells, object)
    if by_value:
        is_other = (feature.positions(column.cells) == UNSEEN) & column.is_bare
        cells[is_other] = column.numbers[is_other]
    return known_positions(feature, cells.tolist())


def _labelled(network: TableNetwork, answers: Array) -> list[dict[str, Any]]:
    target, classes = network.encoding.target, network.classes
    if classes is None:
        return [{target: value} for value in answers[:, 0].tolist()]
    names = [f"p({name})" for name in classes]
    return [
        {target: classes[best], **dict(zip(names, chances, strict=True))}
        for best, chances in zip(answers.argmax(axis=1), answers.tolist(), strict=True)
    ]


def _plain_answers(network: Network, sheet: Sheet, decimal: str | None) -> list[dict[str, Any]]:
    columns = range(len(sheet.names))
    numbers = NumberReader(sheet, columns, decimal)
    rows = np.array([numbers.read(column) for column in columns]).T
    for row in np.flatnonzero(np.isnan(rows).any(axis=1)):
        raise SettingError(f"{sheet.place(row)}: a number is missing")
    outputs = network.activate(rows).tolist()
    return [{f"output_{at}": value for at, value in enumerate(row)} for row in outputs]
