"""The column to predict: which rows have a value, and whether the values are classes."""

import bisect
import math

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.formats.cells import is_no_number, label_key, may_be_missing, parse
from ...kernel.formats.table_encoding import Encoding, Feature
from ...kernel.numeric.arrays import Array
from .fitting import (
    labels_of,
)
from .numbers import NumberReader
from .reading import Sheet
from .request import Request
from .roles import kind_of_code

ROWS_MIN = 10
CLASSES_MAX = 100
_FEW_WHOLE_NUMBERS = 10  # a target with no more distinct ones is taken for classes


def drop_a_sum(sheet: Sheet, target: int, decimal: str | None) -> None:
    """A spreadsheet's total may have no label, but its target is the sum of those above it."""
    for mark in decimal or ".,":
        *above, last = (parse(cell, mark) for cell in sheet.cells(target))
        values = [value for value in above if value and math.isfinite(value)]
        is_outlier = last and len(values) >= ROWS_MIN and abs(last) > 2 * max(map(abs, values))
        if last and is_outlier and math.isclose(last, sum(values), rel_tol=0.005):
            sheet.rows.pop()
            bisect.insort(sheet.skipped, sheet.lines.pop())
            return


def rows_with_a_target(
    sheet: Sheet, target: int, request: Request, known: Encoding | None
) -> tuple[Sheet, NumberReader, bool]:
    """Those rows, a reader of their numbers, and whether the target is one of classes."""
    cells = sheet.cells(target)
    text = {sheet.column(each) for each in (*request.ignore, *request.categorical)}
    is_numeric = NumberReader(sheet, [target], request.decimal).share_of_numbers(target) > 0.5
    if known:
        classes = set(map(label_key, known.classes or ()))
        may_lack = is_no_number if is_numeric else may_be_missing
        gaps = {cell for cell in set(cells) if may_lack(cell) and label_key(cell) not in classes}
    elif request.problem == "regression" or (is_numeric and target not in text):
        gaps = set(filter(is_no_number, set(cells)))
    else:
        gaps = {cell for cell in set(cells) if label_key(cell) is None}
    gaps |= set(request.missing)
    kept = [at for at, cell in enumerate(cells) if cell not in gaps]
    if len(kept) < ROWS_MIN:
        raise SettingError(f"{sheet.path} has {len(kept)} rows with a target; it needs {ROWS_MIN}")
    sheet = sheet.only(kept)
    numbers = NumberReader(sheet, set(range(len(sheet.names))) - text | {target}, request.decimal)
    if known:
        return sheet, numbers, known.classes is not None
    is_code = is_numeric and kind_of_code(sheet.names[target], sheet.cells(target))
    if request.problem or not is_numeric or is_code or target in text:
        return sheet, numbers, request.problem != "regression"
    values = np.unique(numbers.read(target))
    is_few = len(values) <= min(_FEW_WHOLE_NUMBERS, len(kept) // 2)
    return sheet, numbers, bool(is_few and (values == values.round()).all())


def classes_of(
    sheet: Sheet, target: int, numbers: NumberReader, known: Encoding | None
) -> tuple[tuple[str, ...], Array]:
    cells, title = sheet.cells(target), sheet.names[target]
    labels = [label or "" for label in labels_of(cells)]
    if numbers.share_of_numbers(target) == 1 and (known or not kind_of_code(title, cells)):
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
        raise SettingError(
            f"{sheet.path}, line {sheet.lines[at]}: the saved network has no class {labels[at]!r}"
        )
    return classes, positions.astype(float)
