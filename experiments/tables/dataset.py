"""Giving each column of a table its role, and each row its part."""

import bisect
import logging
from collections.abc import Mapping
from typing import NamedTuple

import attrs
import numpy as np

from ...kernel.errors import SettingError
from ...kernel.formats.cells import key_of
from ...kernel.formats.table_encoding import Encoding, Feature, FileForm
from ...kernel.numeric.arrays import Array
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
from .request import Request
from .roles import guess_role
from .sheet import CELLS_MAX, Reading, Sheet, Table, joined
from .splitting import TRAINING, parts_in_column, split
from .target import classes_of, is_of_classes, lacks_a_target, reader_for, without_a_sum
from .units import units_in, without_units

CATEGORIES_MAX = 1000  # of one column. Each is an input, and a connection in every founder
_CATEGORIES_MIN = 30  # a table with no room for so many is refused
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
    lines: Array  # where each row is in its file or data frame
    form: FileForm
    left_out: tuple[str, ...]  # in words: the rows, columns and categories that are not used


def load_dataset(
    tables: Mapping[int, Table],
    request: Request,
    fitted: Fitted | None = None,
    has_test: bool = True,
) -> Dataset:
    """Read a table, log what was read, and warn of all that is left out.

    `tables` has it under TRAINING, and any separate ones under VALIDATION and TEST.
    """
    sheets = [_read(table, request, fitted) for table in tables.values()]
    sheet = joined(*sheets) if len(sheets) > 1 else sheets[0]
    target = sheet.position(request.target)
    if target in map(sheet.position, (*request.ignore, *filter(None, [request.split]))):
        raise SettingError(f"{request.target!r} is the target, and cannot be left out")
    known = fitted.encoding if fitted and _applies(fitted, sheet, request) else None
    units = fitted.form.units if fitted and known else _units(sheet, target, request)
    sheet = without_units(sheet, units)
    lacks = lacks_a_target(sheet, target, request, known)
    left_out, sheet = telling.rows_left_out(sheets, sheet.origins, lacks), sheet.only(~lacks)
    numbers = reader_for(sheet, target, request, is_new=known is None)
    if known.classes if known else is_of_classes(sheet, target, request, numbers):
        classes, targets = classes_of(sheet, target, numbers, known)
    else:
        classes, targets = None, numbers.read(target)
    if targets.min() == targets.max():
        raise SettingError(
            f"{sheet.names[target]!r} has one value in all of {sheet.source}: nothing to learn"
        )
    given = np.array(list(tables))[sheet.origins] if len(tables) > 1 or not has_test else None
    given = parts_in_column(sheet, request.split) if request.split else given
    parts = split(targets, bool(classes), request.split_seed, given)
    roles = _roles(sheet, sheets[0], numbers, target, request, known)
    encoding = known or _fit(sheet, numbers, roles, classes, targets, parts == TRAINING)
    is_started_from = known and fitted and not fitted.is_of_this_file and given is None
    if is_started_from and known != _fit(
        sheet, numbers, roles, classes, targets, parts == TRAINING
    ):
        _log.warning(
            "%s: the network to start from was trained on other rows than this split's. If it saw "
            "any of these test rows, their score flatters it; give new ones with --test",
            sheet.source,
        )
    if encoding.inputs * len(targets) > CELLS_MAX:
        raise SettingError(f"{sheet.source} would give more than {CELLS_MAX:,} input values")
    columns = [
        numbers.read(sheet.position(feature.name))
        if feature.categories is None
        else feature.positions(sheet.column(feature.name).cells)
        for feature in encoding.features
    ]

    _log.info("%s", telling.summary(sheet, parts, roles, encoding, columns))
    left_out += telling.columns_left_out(sheet, roles, encoding, columns)
    for notice in (*left_out, *telling.guesses(sheet, request.encoding, classes)):
        _log.warning("%s: %s", sheet.source, notice)
    mark = request.decimal or numbers.mark
    form = FileForm(
        tuple(sheet.names), sheet.has_header, sheet.delimiter, mark, sheet.code_page, units
    )
    inputs = encoding.encode(columns)
    return Dataset(encoding, inputs, targets, parts, sheet.lines, form, tuple(left_out))


def _read(table: Table, request: Request, fitted: Fitted | None) -> Sheet:
    reading = Reading([request.target], request.header, request.encoding, sheet=request.sheet)
    if fitted:
        reading = reading._replace(code_pages=code_pages_like(fitted.form.code_page))
    if fitted and fitted.is_of_this_file:
        reading = reading._replace(header=fitted.form.has_header, checks_quotes=False)
    sheet = table.read(reading)
    return without_a_sum(sheet, sheet.position(request.target), request.decimal)


def _applies(fitted: Fitted, sheet: Sheet, request: Request) -> bool:
    """Whether the table has the encoding's columns in order, and the user asks for no others."""
    if fitted.is_of_this_file:
        return True
    encoding, keys = fitted.encoding, iter(map(key_of, sheet.names))
    roles = {key_of(feature.name): _role_of(feature) for feature in encoding.features}
    told = _told_roles(sheet, request)
    told.pop(sheet.position(request.target), None)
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
    told = {sheet.position(each): role for role in roles for each in getattr(request, role)}
    return told | ({sheet.position(request.split): "ignore"} if request.split else {})


def _units(sheet: Sheet, target: int, request: Request) -> dict[str, str]:
    told = _told_roles(sheet, request)
    if request.problem:
        told[target] = "numeric" if request.problem == "regression" else "categorical"
    numeric = {at for at, role in told.items() if role == "numeric"}
    return units_in(sheet, numeric, told.keys() - numeric)


def _roles(
    sheet: Sheet,
    as_given: Sheet,
    numbers: NumberReader,
    target: int,
    request: Request,
    known: Encoding | None,
) -> list[str]:
    """For each column: target, numeric, categorical or ignore, or else why it is left out."""
    told = _told_roles(sheet, request) | {target: "target"}
    if known:
        told |= {sheet.position(feature.name): _role_of(feature) for feature in known.features}
        return [told.get(at, "not among the network's inputs") for at in range(len(sheet.names))]
    return [
        told.get(at) or guess_role(sheet, numbers, at, own)
        for at, own in enumerate(as_given.columns)
    ]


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
            sheet.position(title)  # refuses two of one name
        if role == "numeric":
            features.append(number_feature(title, numbers.read(column)[training]))
        elif role == "categorical":
            labels = np.array(labels_of(sheet.columns[column].cells), object)[training].tolist()
            features.append(category_feature(title, labels, CATEGORIES_MAX))
    used = _within(CELLS_MAX // len(targets), [f for f in features if f.size])
    if not used:
        why = "; ".join(f"{n or '(no name)'}: {r}" for n, r in zip(sheet.names, roles, strict=True))
        raise SettingError(f"{sheet.source} has no column to learn from: {why}")
    mean, deviation = mean_and_deviation(targets[training])
    scale = (0.0, LOGIT_GAIN) if classes else (mean, REGRESSION_GAIN * deviation)
    return Encoding(used, sheet.names[roles.index("target")], classes, *scale)


def _within(inputs: int, features: list[Feature]) -> tuple[Feature, ...]:
    """If they are too many inputs, the columns with the most categories lose their rarest."""

    def size(most: int) -> int:
        return sum(min(f.size, most) if f.categories else f.size for f in features)

    if size(CATEGORIES_MAX) <= inputs:
        return tuple(features)
    most = max(bisect.bisect_right(range(1, CATEGORIES_MAX + 1), inputs, key=size), _CATEGORIES_MIN)
    return tuple(attrs.evolve(f, categories=f.categories and f.categories[:most]) for f in features)
