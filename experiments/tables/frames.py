"""Tables that are in memory: data frames of any library that narwhals knows, arrays, and (X, y)."""

import hashlib
from collections.abc import Mapping
from typing import Any, Protocol

import attrs
import numpy as np

from ...kernel.errors import SettingError
from ...kernel.formats.cells import clean, key_of
from ...kernel.numeric.arrays import Array
from .columns import SEPARATOR, Column, columns_of
from .sheet import Sheet, Table, check_size

#: What a tape calls such a table, which it cannot load again by itself.
IN_MEMORY = "python:table"


class Frame(Protocol):
    """A data frame, such as one of pandas or Polars."""

    @property
    def columns(self) -> Any: ...


def is_in_memory(given: object) -> bool:
    """Whether a task is such a table."""
    return isinstance(given, tuple | np.ndarray) or is_frame(given)


def target_of(pair: tuple[Any, ...]) -> str:
    """What the y of (X, y) is called. Without a name of its own, it gets one that X lacks."""
    x, y = (pair[0], pair[-1]) if pair else (None, None)
    name = (
        y.columns[0]
        if y is not None and is_frame(y) and len(y.columns)
        else getattr(y, "name", None)
    )
    if name and isinstance(name, str):
        return name
    taken, name = {key_of(str(each)) for each in getattr(x, "columns", ())}, "y"
    while name in taken:
        name += "'"
    return name


def table_in_memory(given: Any, target: str | None = None, part: str | None = None) -> Table:
    """A pair is (X, y), if there is a `target` to call y by."""
    if isinstance(given, tuple) and target:
        if len(given) != 2:
            raise SettingError(f"a table in two parts is (X, y), and this has {len(given)}")
        sheet, answers = _sheet(given[0], "X"), _sheet(given[1], "y")
        if (len(answers.columns), len(answers.lines)) != (1, len(sheet.lines)):
            raise SettingError(
                f"y must have one value for each of the {len(sheet.lines):,} rows of X, and has "
                f"{len(answers.lines):,} rows of {len(answers.columns)}"
            )
        names, columns = [*sheet.names, target], [*sheet.columns, *answers.columns]
        sheet = attrs.evolve(sheet, source="(X, y)", names=names, columns=columns)
    else:
        sheet = _sheet(given, "the data frame" if is_frame(given) else "the array")
    sheet = attrs.evolve(sheet, source=f"{sheet.source} for {part}") if part else sheet
    content = hashlib.sha256(repr(sheet.names).encode(errors="replace"))
    for column in sheet.columns:
        content.update(np.nan_to_num(column.numbers, nan=np.inf).tobytes())
        content.update(repr((column.other_cells, column.is_category)).encode(errors="replace"))
    return Table(IN_MEMORY, content.hexdigest(), lambda _: sheet)


def is_frame(given: object) -> bool:
    return hasattr(type(given), "columns") or hasattr(type(given), "collect_schema")


def _sheet(given: Any, source: str) -> Sheet:
    if isinstance(given, list) and given and all(isinstance(row, Mapping) for row in given):
        names = list(dict.fromkeys(name for row in given for name in row))
        columns = [_text_column([row.get(name) for row in given]) for name in names]
    elif is_frame(given) or hasattr(given, "to_frame"):
        names, columns = _frame_columns(given if is_frame(given) else given.to_frame(), source)
    else:
        names, columns = None, _array_columns(given, source)
    if not (columns and (count := len(columns[0].numbers))):
        raise SettingError(f"{source} is empty")
    titles = [clean(str(name)) for name in names or range(1, len(columns) + 1)]
    return Sheet(source, titles, columns, np.arange(count), has_header=bool(names), is_frame=True)


def _frame_columns(given: Any, source: str) -> tuple[list[Any], list[Column]]:
    import narwhals
    from narwhals.exceptions import NarwhalsError

    try:
        frame = narwhals.from_native(given, eager_only=True)
    except (TypeError, NarwhalsError) as error:
        hint = "; call its collect() first" * hasattr(given, "collect")
        raise SettingError(f"cannot read {source}{hint}: {error}") from None
    check_size(source, len(frame) * len(frame.columns))
    columns = []
    for series in frame.iter_columns():
        if series.dtype.is_float() or (series.dtype.is_integer() and not series.null_count()):
            is_whole = series.dtype.is_integer()
            column = _number_column(
                series.cast(narwhals.Int64 if is_whole else narwhals.Float64).to_numpy()
            )
        else:
            cells = zip(series.to_list(), series.is_null().to_list(), strict=True)
            column = _text_column([None if is_null else cell for cell, is_null in cells])
        is_category = series.dtype in (narwhals.Categorical, narwhals.Enum)
        columns.append(attrs.evolve(column, is_category=is_category))
    return frame.columns, columns


def _array_columns(given: Any, source: str) -> list[Column]:
    if hasattr(given, "toarray"):
        raise SettingError(f"{source} is sparse; give its toarray()")
    if isinstance(given, np.ma.MaskedArray):
        given = given.tolist()
    table = np.asarray(given, None if isinstance(given, np.ndarray) else object)
    if table.ndim not in (1, 2):
        raise SettingError(f"{source} must be rows of columns, and has the shape {table.shape}")
    check_size(source, table.size)
    columns = table[None] if table.ndim == 1 else table.T
    return [_number_column(c) if c.dtype.kind in "fiu" else _text_column(list(c)) for c in columns]


def _number_column(values: Array) -> Column:
    numbers = np.where(np.isinf(values), np.nan, values).astype(np.float64)
    marks = np.zeros(len(values), np.uint8)
    return Column(numbers, marks, lambda rows: list(map(_text, values[rows].tolist())))


def _text_column(cells: list[Any]) -> Column:
    if all(cell is None or type(cell) is float for cell in cells):
        return _number_column(np.array(cells, np.float64))
    return columns_of([_text(cell).replace(SEPARATOR, " ") for cell in cells], 1)[0]


def _text(cell: Any) -> str:
    """A whole number has no point, as a column of them becomes floats once one is missing."""
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None else str(cell)
