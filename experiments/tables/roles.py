"""Guessing what a column is: numbers, categories, or nothing to learn from."""

import re

import numpy as np

from ...kernel.formats.cells import is_no_number, key_of, may_be_missing
from .fitting import labels_of
from .numbers import NumberReader
from .reading import Sheet

_ID_NAME = re.compile(r"(.*[ .-])?(id|uuid|guid)|id[ .-].*|index|row ?(number|no)?|#|unnamed: \d+|")
# What names a column of whole numbers that are all different. Words such as "paid" do not.
_ENDS_IN_ID = re.compile(
    r"(?<!pa|ac|gr)(?<!hum|val|sol|flu|lip|rap|iqu)(?<!b)id$| (no|nr|number)\.?$"
)
_POSTCODE_NAME = re.compile(r"(.*[ .-])?(zip|zip ?code|post(al)? ?code|plz)")
_PADDED = re.compile(r"0\d+")
#: A year and a month, and perhaps a day and a time.
_DATE = re.compile(
    r"(19|20)\d\d(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){0,2})?)?(\.0)?"
)


def kind_of_code(name: str, cells: list[str]) -> str | None:
    """What a column holds whose digits are no quantities, or None if they are."""
    if _POSTCODE_NAME.fullmatch(key_of(name)):
        return "postcodes"
    first = next((cell for cell in cells if not is_no_number(cell)), "")
    if not first.removesuffix(".0").isdecimal():
        return None
    present = [cell for cell in set(cells) if not is_no_number(cell)]
    if sum(bool(_DATE.fullmatch(cell)) for cell in present) > 0.9 * len(present):
        return "dates"
    is_padded = any(map(_PADDED.fullmatch, present)) and all(map(str.isdecimal, present))
    return "codes with leading zeros" if is_padded else None


def guess_role(sheet: Sheet, numbers: NumberReader, column: int) -> str:
    """Either numeric or categorical, or else why the column is left out."""
    cells, key = sheet.cells(column), key_of(sheet.names[column])
    present = list(filter(None, labels_of(cells)))
    labels = set(present)
    if _ID_NAME.fullmatch(key):
        return "an id"
    if len(labels) <= 1 and len(present) in (0, len(cells)):
        return "constant"
    code = kind_of_code(key, cells)
    if code or numbers.share_of_numbers(column) < 0.75:
        # Gaps that are spelled out must not pass for values that repeat.
        gaps = set(filter(may_be_missing, labels))
        count = sum(label not in gaps for label in present)
        if len(labels - gaps) <= max(count / 2, 5):
            return "categorical"
        return f"{code} that hardly repeat" if code else "text that hardly repeats"
    values = numbers.read(column)
    is_serial = len(labels) == len(cells) and (values == values.round()).all()
    is_counter = values[0] in (0, 1) and (np.diff(values) == 1).all() and len(sheet.names) > 2
    return "an id" if is_counter or (is_serial and _ENDS_IN_ID.search(key)) else "numeric"
