"""Applying a saved network to the rows of a table."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.formats.cells import is_no_number, is_number, key_of
from ...kernel.formats.table_encoding import FileForm
from ...kernel.networks.network import Network
from ...kernel.networks.table import TableNetwork, known_positions
from ...replay.read.tape import StrPath
from ..tables.numbers import NumberReader
from ..tables.reading import Reading, Sheet, listed_lines, read_sheet
from ..user_files import code_pages_like, read_bytes
from .load import NetworkSource, read_saved_network, usable_network

_log = logging.getLogger("evotape")


def predict(
    network: NetworkSource,
    file: StrPath,
    *,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
) -> list[dict[str, Any]]:
    """A row of answers for each row of a table, with the line that it is on.

    A network that was evolved on a table finds its columns by name. Any other takes all columns,
    in order, and the rows as a sequence. A note or a repeated header that has words in place of
    numbers gets answers of None.
    """
    loaded, path = usable_network(read_saved_network(network)), Path(file)
    reading = Reading((), header, encoding, width=loaded.inputs, keeps_every_row=True)
    if isinstance(loaded, TableNetwork):
        sheet = _sheet_for(loaded, path, reading)
        numeric = [sheet.column(f.name) for f in loaded.encoding.features if f.categories is None]
        usable = _usable_rows(sheet, numeric)
        answers = _table_answers(loaded, usable, NumberReader(usable, numeric, decimal))
    else:
        sheet = read_sheet(path, read_bytes(path), reading)
        usable = _usable_rows(sheet, list(range(len(sheet.names))))
        usable = usable.only([at for at, row in enumerate(usable.rows) if any(row)])
        answers = _plain_answers(loaded, usable, decimal)
    if not answers:
        raise SettingError(f"{path} has no rows under its header")
    by_line, blank = dict(zip(usable.lines, answers, strict=True)), dict.fromkeys(answers[0])
    if unanswered := [line for line in sheet.lines if line not in by_line]:
        _log.warning("%s: empty answers for what is no data: %s", path, listed_lines(unanswered))
    if sheet.skipped:
        _log.warning("%s: no rows of the table: %s", path, listed_lines(sheet.skipped))
    if sheet.code_page and not encoding:
        _log.warning("%s: read as %s; if that is wrong, give --encoding", path, sheet.encoding)
    key = "file line" if "line" in blank else "line"
    return [by_line.get(line, blank) | {key: line} for line in sheet.lines]


def _sheet_for(network: TableNetwork, path: Path, reading: Reading) -> Sheet:
    """What the file leaves open is taken to be as it was in training."""
    form = network.form
    reading = reading._replace(
        wanted=network.columns,
        header=False if reading.header is None and not form.has_header else reading.header,
        code_pages=code_pages_like(form.code_page),
    )
    sheet = read_sheet(path, read_bytes(path), reading)
    if not sheet.has_header:
        layouts = {len(n): n for n in (network.columns, network.file_columns, form.columns)}
        if len(sheet.names) not in layouts:
            raise SettingError(
                f"{path} has {len(sheet.names)} columns and no header, and the network needs "
                f"{', '.join(network.file_columns):.300}"
            )
        sheet = sheet._replace(names=list(layouts[len(sheet.names)]))
    keys = set(map(key_of, sheet.names))
    if lacking := [name for name in network.columns if key_of(name) not in keys]:
        raise SettingError(
            f"{path}{sheet.encoding_hint} lacks the column {lacking[0]!r}, which the network needs"
        )
    return _with_decimal_of(form, sheet)


def _with_decimal_of(form: FileForm, sheet: Sheet) -> Sheet:
    if sheet.delimiter is None:  # Parquet has numbers, and no spelling of them
        return sheet
    if (form.decimal, sheet.delimiter) == (",", ",") and form.delimiter != ",":
        return sheet._replace(decimal=None)  # training says one thing, and the delimiter another
    return sheet._replace(remembered_decimal=form.decimal)


def _usable_rows(sheet: Sheet, numeric: list[int]) -> Sheet:
    """All but those that look like no data, and cannot be read as data either."""

    def is_usable(line: int, row: list[str]) -> bool:
        return line not in sheet.doubtful or (
            sheet.doubtful[line] and all(is_number(row[c]) or is_no_number(row[c]) for c in numeric)
        )

    return sheet.only(
        [at for at, line in enumerate(sheet.lines) if is_usable(line, sheet.rows[at])]
    )


def _table_answers(
    network: TableNetwork, sheet: Sheet, numbers: NumberReader
) -> list[dict[str, Any]]:
    columns = [
        numbers.read(sheet.column(feature.name))
        if feature.categories is None
        else known_positions(feature, sheet.cells(sheet.column(feature.name)))
        for feature in network.encoding.features
    ]
    answers, target, classes = network.answer(columns), network.encoding.target, network.classes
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
    for line in np.array(sheet.lines)[np.isnan(rows).any(axis=1)]:
        raise SettingError(f"{sheet.path}, line {line}: a number is missing")
    outputs = network.activate(rows).tolist()
    return [{f"output_{at}": value for at, value in enumerate(row)} for row in outputs]
