"""Giving each column of a table its role, and each row its part."""

import bisect
import logging
import math
import re
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ...kernel.errors import SettingError
from ...kernel.limits import SEED_MAX
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.rng import derive_key
from ...kernel.settings.checks import list_of, name, one_of, whole
from .encoding import (
    LOGIT_GAIN,
    REGRESSION_GAIN,
    Encoding,
    Feature,
    label_key,
    labels_of,
    mean_and_deviation,
)
from .numbers import NumberReader, is_no_number, parse
from .reading import CELLS_MAX, Sheet, key_of, read_sheet

ROWS_MIN = 10
CLASSES_MAX = 100
TRAINING, VALIDATION, TEST = range(3)
_DEALT = (TRAINING, TEST, VALIDATION, TRAINING, TRAINING)
_FEW_WHOLE_NUMBERS = 10  # a target with no more distinct ones is taken for classes
_ID_NAME = re.compile(r"(.*[ .-])?(id|uuid|guid)|id[ .-].*|index|row ?(number|no)?|#|unnamed: \d+|")
# What names a column of whole numbers that are all different. Words such as "paid" do not.
_ENDS_IN_ID = re.compile(
    r"(?<!pa|ac|gr)(?<!hum|val|sol|flu|lip|rap|iqu)(?<!b)id$| (no|nr|number)\.?$"
)
_log = logging.getLogger("evotape")


def _split_seed(value: object) -> int:
    return int(whole(0, SEED_MAX)("split_seed", value))


def _names(key: str) -> Any:
    return attrs.field(default=(), converter=lambda value: list_of(name, 0, 10_000)(key, value))


@attrs.frozen
class Request:
    """What the user says about a table."""

    target: str
    problem: str | None = None
    ignore: tuple[str, ...] = _names("ignore")
    numeric: tuple[str, ...] = _names("numeric")
    categorical: tuple[str, ...] = _names("categorical")
    decimal: str | None = None
    split_seed: int = attrs.field(default=0, converter=_split_seed)

    def __attrs_post_init__(self) -> None:
        name("target", self.target)
        one_of(("regression", "classification"))("problem", self.problem or "regression")


@attrs.frozen(eq=False)
class Dataset:
    encoding: Encoding
    inputs: Array  # a row for each input, and a column for each row of the table
    targets: Array  # numbers, or positions among the classes
    parts: Array  # TRAINING, VALIDATION or TEST


def load_dataset(path: Path, data: bytes, request: Request) -> Dataset:
    """Read a table, and log what was read."""
    whole_sheet = read_sheet(path, data, [request.target], has_notes=True)
    target = whole_sheet.column(request.target)
    if key_of(request.target) in map(key_of, request.ignore):
        raise SettingError(f"{request.target!r} is the target, and cannot be left out")
    _drop_a_sum(whole_sheet, target, request.decimal)
    sheet, numbers, is_classes = _rows_with_a_target(whole_sheet, target, request)
    if is_classes:
        classes, targets = _classes(sheet, target, numbers)
    else:
        classes, targets = None, numbers.read(target)
    if targets.min() == targets.max():
        raise SettingError(
            f"{sheet.names[target]!r} has one value in all of {path}: nothing to learn"
        )
    parts = split(targets, is_classes, request.split_seed)
    training = parts == TRAINING
    features, roles = _features(sheet, numbers, target, request, training)
    if not features:
        raise SettingError(f"{path} has no column to learn from: {_listed(sheet, roles, '; ')}")
    if sum(feature.size for feature in features) * len(targets) > CELLS_MAX:
        raise SettingError(f"{path} would give more than {CELLS_MAX:,} input values")
    mean, deviation = mean_and_deviation(targets[training])
    scale = (0.0, LOGIT_GAIN) if classes else (mean, REGRESSION_GAIN * deviation)
    encoding = Encoding(tuple(features), sheet.names[target], classes, *scale)

    roles[target] = (
        f"target, {len(classes)} classes: {', '.join(classes)}" if classes else "target, a number"
    )
    counts = "{:,} to train, {:,} to validate, {:,} to test".format(*np.bincount(parts))
    lines = [f"{path}: {len(targets):,} rows; {counts}", "  " + _listed(sheet, roles, "\n  ")]
    if lacking := len(whole_sheet.rows) - len(sheet.rows):
        lines.append(f"  {lacking:,} rows without a target are left out")
    if sheet.skipped:
        lines.append(f"  these lines are not data: {', '.join(map(str, sheet.skipped[:20]))}")
    _log.info("%s", "\n".join(lines))
    return Dataset(encoding, encoding.inputs_of(sheet, numbers), targets, parts)


def split(targets: Array, is_classes: bool, seed: int) -> Array:
    """Three fifths, a fifth and a fifth, of each class or of each five neighbouring targets."""
    rows = len(targets)
    shuffle = np.array([derive_key(seed, row) for row in range(rows)])
    order = np.lexsort((shuffle, targets))
    if not is_classes:
        order = order[np.lexsort((shuffle[order], np.arange(rows) // len(_DEALT)))]
    parts = np.empty(rows, np.int64)
    parts[order] = np.resize(_DEALT, rows)
    return parts


def _listed(sheet: Sheet, roles: dict[int, str], separator: str) -> str:
    return separator.join(f"{sheet.names[at] or '(no name)'}: {roles[at]}" for at in sorted(roles))


def _drop_a_sum(sheet: Sheet, target: int, decimal: str | None) -> None:
    """A spreadsheet's total may have no label, but its target is the sum of those above it."""
    for mark in decimal or ".,":
        *above, last = (parse(cell, mark) for cell in sheet.cells(target))
        values = [value for value in above if value and math.isfinite(value)]
        is_outlier = last and len(values) >= ROWS_MIN and abs(last) > 2 * max(map(abs, values))
        if last and is_outlier and math.isclose(last, sum(values), rel_tol=0.005):
            sheet.rows.pop()
            bisect.insort(sheet.skipped, sheet.lines.pop())
            return


def _rows_with_a_target(
    sheet: Sheet, target: int, request: Request
) -> tuple[Sheet, NumberReader, bool]:
    """Those rows, a reader of their numbers, and whether the target is one of classes."""
    is_numeric = NumberReader(sheet, [target], request.decimal).share_of_numbers(target) > 0.5
    lacks = is_no_number if is_numeric else lambda cell: label_key(cell) is None
    kept = [at for at, cell in enumerate(sheet.cells(target)) if not lacks(cell)]
    if len(kept) < ROWS_MIN:
        raise SettingError(f"{sheet.path} has {len(kept)} rows with a target; it needs {ROWS_MIN}")
    sheet = sheet._replace(
        rows=[sheet.rows[at] for at in kept], lines=[sheet.lines[at] for at in kept]
    )
    text = {sheet.column(each) for each in (*request.ignore, *request.categorical)}
    numbers = NumberReader(sheet, set(range(len(sheet.names))) - text | {target}, request.decimal)
    if request.problem or not is_numeric or target in text:
        return sheet, numbers, request.problem != "regression"
    values = np.unique(numbers.read(target))
    is_few = len(values) <= min(_FEW_WHOLE_NUMBERS, len(kept) // 2)
    return sheet, numbers, bool(is_few and (values == values.round()).all())


def _classes(sheet: Sheet, target: int, numbers: NumberReader) -> tuple[tuple[str, ...], Array]:
    labels = [label or "" for label in labels_of(sheet.cells(target))]
    if numbers.share_of_numbers(target) == 1:
        spelled: dict[float, str] = {}  # so that 1 and 1.0 are one class
        pairs = zip(numbers.read(target).tolist(), labels, strict=True)
        labels = [spelled.setdefault(value, label) for value, label in pairs]
    positions = {label: at for at, label in enumerate(dict.fromkeys(labels))}
    if len(positions) > CLASSES_MAX:
        raise SettingError(
            f"{sheet.names[target]!r} has {len(positions):,} different values, such as "
            f"{labels[0]!r:.40}, and there may be {CLASSES_MAX} classes"
        )
    return tuple(positions), np.array([positions[label] for label in labels], float)


def _features(
    sheet: Sheet, numbers: NumberReader, target: int, request: Request, training: Array
) -> tuple[list[Feature], dict[int, str]]:
    told = {
        sheet.column(each): role
        for role in ("numeric", "categorical", "ignore")
        for each in getattr(request, role)
    }
    features, roles = [], {}
    for column, title in enumerate(sheet.names):
        role = (
            "target"
            if column == target
            else told.get(column) or _guess_role(sheet, numbers, column)
        )
        if role in ("numeric", "categorical"):
            sheet.column(title)  # refuses two of one name
        if role == "numeric":
            values = numbers.read(column)
            features.append(Feature.of_numbers(title, values[training]))
            missing = np.isnan(values).sum()
            roles[column] = "number" + (f", {missing:,} missing" if missing else "")
        elif role == "categorical":
            labels = labels_of(sheet.cells(column))
            feature = Feature.of_labels(title, np.array(labels, object)[training].tolist())
            features += [feature] if feature.size else []
            roles[column] = f"{feature.size} categories"
        elif role != "target":
            roles[column] = "left out" + ("" if role == "ignore" else f", as it is {role}")
    return features, roles


def _guess_role(sheet: Sheet, numbers: NumberReader, column: int) -> str:
    cells, key = sheet.cells(column), key_of(sheet.names[column])
    present = list(filter(None, labels_of(cells)))
    distinct = len(set(present))
    if _ID_NAME.fullmatch(key):
        return "an id"
    if distinct <= 1 and len(present) in (0, len(cells)):
        return "constant"
    if numbers.share_of_numbers(column) < 0.75:
        return "text that hardly repeats" if distinct > max(len(present) / 2, 5) else "categorical"
    values = numbers.read(column)
    is_serial = distinct == len(cells) and (values == values.round()).all()
    is_counter = values[0] in (0, 1) and (np.diff(values) == 1).all() and len(sheet.names) > 2
    return "an id" if is_counter or (is_serial and _ENDS_IN_ID.search(key)) else "numeric"
