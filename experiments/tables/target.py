"""The column to predict: which rows have a value, and whether the values are classes."""

import math

import attrs
import numpy as np

from ...kernel.errors import SettingError
from ...kernel.formats.cells import is_no_number, label_key, may_be_missing, parse
from ...kernel.formats.table_encoding import Encoding, Feature
from ...kernel.numeric.arrays import Array
from .fitting import (
    labels_of,
)
from .numbers import NumberReader
from .request import Request
from .roles import kind_of_code
from .sheet import Sheet

ROWS_MIN = 10
CLASSES_MAX = 100
_FEW_WHOLE_NUMBERS = 10  # a target with no more distinct ones is taken for classes


def without_a_sum(sheet: Sheet, target: int, decimal: str | None) -> Sheet:
    """A spreadsheet's total may have no label, but its target is the sum of those above it."""
    column, count = sheet.columns[target], len(sheet.lines)
    largest = np.fmax.reduce(abs(column.numbers[:-1]), initial=0.0)
    for mark in "" if sheet.is_frame else decimal or ".,":
        if (last := parse(column.cell(count - 1), mark)) and abs(last) > 2 * largest:
            above = (parse(cell, mark) for cell in column.cells[:-1])
            values = [value for value in above if value and math.isfinite(value)]
            is_outlier = len(values) >= ROWS_MIN and abs(last) > 2 * max(map(abs, values))
            if is_outlier and math.isclose(last, sum(values), rel_tol=0.005):
                skipped = sorted([*sheet.skipped, sheet.lines[-1]])
                return attrs.evolve(sheet.only(np.arange(count) < count - 1), skipped=skipped)
    return sheet


def lacks_a_target(sheet: Sheet, target: int, request: Request, known: Encoding | None) -> Array:
    """A mask of the rows."""
    column = sheet.columns[target]
    is_numeric = _is_numeric(NumberReader(sheet, [], request.decimal), target)
    if known:
        classes = set(map(label_key, known.classes or ()))
        may_lack = is_no_number if is_numeric else may_be_missing
        lacks = column.others_where(lambda cell: may_lack(cell) and label_key(cell) not in classes)
    elif request.problem == "regression" or (is_numeric and target not in _text(sheet, request)):
        lacks = column.others_where(is_no_number)
    else:
        lacks = column.others_where(lambda cell: label_key(cell) is None)
    if request.missing:
        lacks |= [cell in request.missing for cell in column.cells]
    if (count := np.count_nonzero(~lacks)) < ROWS_MIN:
        raise SettingError(f"{sheet.source} has {count} rows with a target; it needs {ROWS_MIN}")
    return lacks


def reader_for(sheet: Sheet, target: int, request: Request, is_new: bool) -> NumberReader:
    """Of all the columns that may be numbers."""
    columns = set(range(len(sheet.names))) - _text(sheet, request) | {target}
    return NumberReader(sheet, columns, request.decimal, is_new)


def is_of_classes(sheet: Sheet, target: int, request: Request, numbers: NumberReader) -> bool:
    column = sheet.columns[target]
    is_text = (
        column.is_category or target in _text(sheet, request) or not _is_numeric(numbers, target)
    )
    if request.problem or is_text or kind_of_code(sheet.names[target], column):
        return request.problem != "regression"
    values = np.unique(numbers.read(target))
    is_few = len(values) <= min(_FEW_WHOLE_NUMBERS, len(sheet.lines) // 2)
    return bool(is_few and (values == values.round()).all())


def _is_numeric(numbers: NumberReader, target: int) -> bool:
    return numbers.share_of_numbers(target) > 0.5


def _text(sheet: Sheet, request: Request) -> set[int]:
    return {sheet.position(each) for each in (*request.ignore, *request.categorical)}


def classes_of(
    sheet: Sheet, target: int, numbers: NumberReader, known: Encoding | None
) -> tuple[tuple[str, ...], Array]:
    column, title = sheet.columns[target], sheet.names[target]
    labels = [label or "" for label in labels_of(column.cells)]
    if numbers.share_of_numbers(target) == 1 and (known or not kind_of_code(title, column)):
        spelled: dict[float | str, str] = {}  # so that 1 and 1.0 are one class
        pairs = zip(numbers.read(target).tolist(), labels, strict=True)
        merged = [spelled.setdefault(n if math.isnan(v) else v, n) for v, n in pairs]
        if not (known and set(labels) <= set(known.classes or ())):
            labels = merged
    classes = known.classes if known and known.classes else tuple(dict.fromkeys(labels))
    if len(classes) > CLASSES_MAX:
        raise SettingError(
            f"{title!r} has {len(classes):,} different values, such as {labels[0]!r:.40}, and "
            f"there may be {CLASSES_MAX} classes; --problem regression takes them for quantities"
        )
    positions = Feature(title, categories=classes).positions(labels)
    for at in np.flatnonzero(positions < 0):
        raise SettingError(f"{sheet.place(at)}: the saved network has no class {labels[at]!r}")
    return classes, positions.astype(float)
