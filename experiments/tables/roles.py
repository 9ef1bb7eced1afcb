"""Guessing what a column is: numbers, categories, or nothing to learn from."""

import re

import numpy as np

from ...kernel.formats.cells import is_no_number, key_of, may_be_missing
from ...kernel.numeric.arrays import Array
from .columns import Column
from .fitting import labels_of
from .numbers import NumberReader
from .sheet import Sheet

_ID_NAME = re.compile(r"(.*[ .-])?(id|uuid|guid)|id[ .-].*|index|row ?(number|no)?|#|unnamed: \d+|")
# Names that end in id, no, nr or number, except ordinary words such as paid, acid and valid.
_ENDS_IN_ID = re.compile(
    r"(?<!pa|ac|gr)(?<!hum|val|sol|flu|lip|rap|iqu)(?<!b)id$| (no|nr|number)\.?$"
)
_POSTCODE_NAME = re.compile(r"(.*[ .-])?(zip|zip ?code|post(al)? ?code|plz)")
_PADDED = re.compile(r"0\d+")
#: A year and a month, and perhaps a day and a time.
_DATE = re.compile(
    r"(19|20)\d\d(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){0,2})?)?"
)


def kind_of_code(name: str, column: Column) -> str | None:
    """What a column holds whose digits are no quantities, or None if they are."""
    if _POSTCODE_NAME.fullmatch(key_of(name)):
        return "postcodes"
    bare = column.numbers[column.is_bare]
    if len(bare) and not bare[0].is_integer():
        return None
    numbers, others = np.unique(bare), {c for c in set(column.other_cells) if not is_no_number(c)}
    some = numbers[:: len(numbers) // 200 + 1]
    dates = sum(bool(_DATE.fullmatch(f"{each:.15g}")) for each in some.tolist()) / max(len(some), 1)
    if dates * len(numbers) > 0.9 * (len(numbers) + len(others)):
        return "dates"
    is_padded = any(map(_PADDED.fullmatch, others)) and all(map(str.isdecimal, others))
    is_whole = (numbers == abs(numbers.round())).all()
    return "codes with leading zeros" if is_padded and is_whole else None


def is_counter(values: Array) -> bool:
    """Whether they number the rows."""
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def guess_role(sheet: Sheet, numbers: NumberReader, at: int, as_given: Column) -> str:
    """Either numeric or categorical, or else why the column is left out.

    `as_given` is the column before any row was dropped from it, or any other table joined to it.
    """
    column, key = sheet.columns[at], key_of(sheet.names[at])
    if _ID_NAME.fullmatch(key):
        return "an id"
    code = kind_of_code(key, column)
    is_text = code or column.is_category or numbers.share_of_numbers(at) < 0.75
    if is_text or not np.fmin.reduce(column.numbers) < np.fmax.reduce(column.numbers):
        present = list(filter(None, labels_of(column.cells)))
        labels = set(present)
        if len(labels) <= 1 and len(present) in (0, len(column.cells)):
            return "constant"
        # Gaps that are spelled out must not pass for values that repeat.
        gaps = set(filter(may_be_missing, labels))
        count = sum(label not in gaps for label in present)
        if is_text and (column.is_category or len(labels - gaps) <= max(count / 2, 5)):
            return "categorical"
        if is_text:
            return f"{code} that hardly repeat" if code else "text that hardly repeats"
    values = numbers.read(at)
    counts = len(sheet.names) > 2 and (is_counter(values) or is_counter(as_given.numbers))
    is_serial = _ENDS_IN_ID.search(key) and len(np.unique(values.round())) == len(values)
    return "an id" if counts or (is_serial and (values == values.round()).all()) else "numeric"
