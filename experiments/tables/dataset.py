"""Giving each column of a table its role, and each row its part."""

import bisect
import logging
from pathlib import Path
from typing import NamedTuple

import attrs
import numpy as np

from ...kernel.errors import SettingError
from ...kernel.formats.cells import key_of
from ...kernel.formats.table_encoding import Encoding, Feature, FileForm
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.rng import derive_key
from ..user_files import code_pages_like
from . import telling
from .fitting import (
    LOGIT_GAIN,
    REGRESSION_GAIN,
    category_feature,
    labels_of,
    mean_and_deviation,
    number_feature,
)
from .numbers import NumberReader
from .reading import CELLS_MAX, Reading, Sheet, read_sheet
from .request import Request
from .roles import guess_role
from .target import classes_of, drop_a_sum, rows_with_a_target

CATEGORIES_MAX = 1000  # of one column. Each is an input, and a connection in every founder
_CATEGORIES_MIN = 30  # a table with no room for so many is refused
TRAINING, VALIDATION, TEST = range(3)
_DEALT = (TRAINING, TEST, VALIDATION, TRAINING, TRAINING)
_log = logging.getLogger("evotape")


class Fitted(NamedTuple):
    """An encoding from an earlier run, which then beats whatever would be guessed or fitted."""

    encoding: Encoding
    form: FileForm
    is_of_this_file: bool  # or else of a network to start from, and used only if it fits


@attrs.frozen(eq=False)
class Dataset:
    encoding: Encoding
    inputs: Array  # a row for each input, and a column for each row of the table
    targets: Array  # numbers, or positions among the classes
    parts: Array  # TRAINING, VALIDATION or TEST
    form: FileForm
    left_out: tuple[str, ...]  # in words: the rows, columns and categories that are not used


def load_dataset(
    path: Path, data: bytes, request: Request, fitted: Fitted | None = None
) -> Dataset:
    """Read a table, log what was read, and warn of all that is left out."""
    whole_sheet = _read(path, data, request, fitted)
    target = whole_sheet.column(request.target)
    if key_of(request.target) in map(key_of, request.ignore):
        raise SettingError(f"{request.target!r} is the target, and cannot be left out")
    known = fitted.encoding if fitted and _applies(fitted, whole_sheet, request) else None
    drop_a_sum(whole_sheet, target, request.decimal)
    sheet, numbers, is_classes = rows_with_a_target(whole_sheet, target, request, known)
    if is_classes:
        classes, targets = classes_of(sheet, target, numbers, known)
    else:
        classes, targets = None, numbers.read(target)
    if targets.min() == targets.max():
        raise SettingError(
            f"{sheet.names[target]!r} has one value in all of {path}: nothing to learn"
        )
    parts = split(targets, is_classes, request.split_seed)
    roles = _roles(sheet, numbers, target, request, known)
    encoding = known or _fit(sheet, numbers, roles, classes, targets, parts == TRAINING)
    if encoding.inputs * len(targets) > CELLS_MAX:
        raise SettingError(f"{path} would give more than {CELLS_MAX:,} input values")
    columns = [
        numbers.read(sheet.column(feature.name))
        if feature.categories is None
        else feature.positions(sheet.cells(sheet.column(feature.name)))
        for feature in encoding.features
    ]
    read_as = f" in {sheet.encoding}" if sheet.encoding else ""
    counts = "{:,} to train, {:,} to validate, {:,} to test".format(*np.bincount(parts))
    described = telling.roles(sheet, roles, encoding, columns)
    _log.info("%s", "\n  ".join([f"{path}: {len(targets):,} rows{read_as}; {counts}", *described]))
    left_out = telling.left_out(whole_sheet, sheet, roles, encoding, columns)
    for notice in (*left_out, *telling.guesses(sheet, request.encoding, classes)):
        _log.warning("%s: %s", path, notice)
    mark = request.decimal or numbers.mark
    form = FileForm(tuple(sheet.names), sheet.has_header, sheet.delimiter, mark, sheet.code_page)
    return Dataset(encoding, encoding.encode(columns), targets, parts, form, left_out)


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


def _read(path: Path, data: bytes, request: Request, fitted: Fitted | None) -> Sheet:
    reading = Reading([request.target], request.header, request.encoding)
    if fitted:
        reading = reading._replace(code_pages=code_pages_like(fitted.form.code_page))
    if fitted and fitted.is_of_this_file:
        reading = reading._replace(header=fitted.form.has_header, checks_quotes=False)
    return read_sheet(path, data, reading)


def _applies(fitted: Fitted, sheet: Sheet, request: Request) -> bool:
    """Whether the table has the encoding's columns in order, and the user asks for no others."""
    if fitted.is_of_this_file:
        return True
    encoding, keys = fitted.encoding, iter(map(key_of, sheet.names))
    roles = {key_of(feature.name): _role_of(feature) for feature in encoding.features}
    told = _told_roles(sheet, request)
    told.pop(sheet.column(request.target), None)
    return (
        key_of(encoding.target) == key_of(request.target)
        and request.problem in (None, "classification" if encoding.classes else "regression")
        and all(key in keys for key in roles)
        and all(roles.get(key_of(sheet.names[at]), "ignore") == role for at, role in told.items())
    )


def _role_of(feature: Feature) -> str:
    return "numeric" if feature.categories is None else "categorical"


def _told_roles(sheet: Sheet, request: Request) -> dict[int, str]:
    roles = ("numeric", "categorical", "ignore")
    return {sheet.column(each): role for role in roles for each in getattr(request, role)}


def _roles(
    sheet: Sheet, numbers: NumberReader, target: int, request: Request, known: Encoding | None
) -> list[str]:
    """For each column: target, numeric, categorical or ignore, or else why it is left out."""
    told = _told_roles(sheet, request) | {target: "target"}
    if known:
        told |= {sheet.column(feature.name): _role_of(feature) for feature in known.features}
        return [told.get(at, "not among the network's inputs") for at in range(len(sheet.names))]
    return [told.get(at) or guess_role(sheet, numbers, at) for at in range(len(sheet.names))]


def _fit(
    sheet: Sheet,
    numbers: NumberReader,
    roles: list[str],
    classes: tuple[str, ...] | None,
    targets: Array,
    training: Array,
) -> Encoding:
    features = []
    for column, (title, role) in enumerate(zip(sheet.names, roles, strict=True)):
        if role in ("numeric", "categorical"):
            sheet.column(title)  # refuses two of one name
        if role == "numeric":
            features.append(number_feature(title, numbers.read(column)[training]))
        elif role == "categorical":
            labels = np.array(labels_of(sheet.cells(column)), object)[training].tolist()
            features.append(category_feature(title, labels, CATEGORIES_MAX))
    used = _within(CELLS_MAX // len(targets), [f for f in features if f.size])
    if not used:
        why = "; ".join(f"{n or '(no name)'}: {r}" for n, r in zip(sheet.names, roles, strict=True))
        raise SettingError(f"{sheet.path} has no column to learn from: {why}")
    mean, deviation = mean_and_deviation(targets[training])
    scale = (0.0, LOGIT_GAIN) if classes else (mean, REGRESSION_GAIN * deviation)
    return Encoding(used, sheet.names[roles.index("target")], classes, *scale)


def _within(inputs: int, features: list[Feature]) -> tuple[Feature, ...]:
    """If they are too many inputs, the columns with the most categories lose their rarest."""

    def size(most: int) -> int:
        return sum(min(f.size, most) if f.categories else f.size for f in features)

    most = max(bisect.bisect_right(range(1, CATEGORIES_MAX + 1), inputs, key=size), _CATEGORIES_MIN)
    return tuple(attrs.evolve(f, categories=f.categories and f.categories[:most]) for f in features)
