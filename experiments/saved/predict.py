"""Applying a saved network to the rows of a table."""

from pathlib import Path
from typing import Any

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.numeric.arrays import Array
from ...replay.read.tape import StrPath
from ..tables.numbers import NumberReader
from ..tables.reading import Sheet, key_of, read_sheet
from ..tables.task import rows_apart
from ..user_files import read_bytes
from .load import NetworkSource, encoding_of, read_saved_network, usable_network


def predict(
    network: NetworkSource, file: StrPath, *, decimal: str | None = None
) -> list[dict[str, Any]]:
    """A row of answers for each row of a table that is not empty, with the line that it is on.

    A network that was evolved on a table finds its columns by name. Any other takes all columns,
    in order, and the rows as a sequence.
    """
    saved, path = read_saved_network(network), Path(file)
    loaded = usable_network(saved)
    if "table" in saved.context:
        encoding = encoding_of(saved.context)
        names = [feature.name for feature in encoding.features]
        sheet = read_sheet(path, read_bytes(path), names, has_notes=False)
        if lacking := [name for name in names if key_of(name) not in map(key_of, sheet.names)]:
            raise SettingError(f"{path} lacks the column {lacking[0]!r}, which the network needs")
        answers = encoding.predict(sheet, decimal, lambda rows: rows_apart(loaded, rows))
    else:
        sheet = read_sheet(path, read_bytes(path), [], has_notes=False)
        outputs = loaded.activate(_all_numbers(sheet, decimal)).tolist()
        answers = [{f"output_{at}": value for at, value in enumerate(row)} for row in outputs]
    key = "file line" if "line" in answers[0] else "line"
    return [answer | {key: line} for answer, line in zip(answers, sheet.lines, strict=True)]


def _all_numbers(sheet: Sheet, decimal: str | None) -> Array:
    columns = range(len(sheet.names))
    numbers = NumberReader(sheet, columns, decimal)
    rows = np.array([numbers.read(column) for column in columns]).T
    for line in np.array(sheet.lines)[np.isnan(rows).any(axis=1)]:
        raise SettingError(f"{sheet.path}, line {line}: a number is missing")
    return rows
