"""Telling the user what was made of a table."""

from collections.abc import Sequence

import numpy as np

from ...kernel.formats.cells import label_key, may_be_missing
from ...kernel.formats.table_encoding import UNSEEN, Encoding
from ...kernel.numeric.arrays import Array
from .roles import kind_of_code
from .sheet import Sheet, listed_lines

_CHOSEN = ("target", "numeric", "categorical", "ignore")


def summary(
    sheet: Sheet, parts: Array, given: Sequence[str], encoding: Encoding, columns: Sequence[Array]
) -> str:
    """With a line for each column. `columns` has the numbers or positions of each feature."""
    words = ["left out" + ("" if role in _CHOSEN else f", as it is {role}") for role in given]
    classes = encoding.classes
    words[given.index("target")] = (
        f"target, {len(classes)} classes: {', '.join(classes)}" if classes else "target, a number"
    )
    for feature, values in zip(encoding.features, columns, strict=True):
        at = sheet.position(feature.name)
        if feature.categories is None:
            missing = np.isnan(values).sum()
            words[at] = "number" + (f", {missing:,} missing" if missing else "")
        else:
            code = kind_of_code(feature.name, sheet.columns[at])
            words[at] = f"{feature.size} categories" + (f", as it is {code}" if code else "")
    read_as = f" in {sheet.encoding}" if sheet.encoding else ""
    counts = "{:,} to train, {:,} to validate, {:,} to test".format(*np.bincount(parts, None, 3))
    lines = [
        f"{name or '(no name)'}: {each}" for name, each in zip(sheet.names, words, strict=True)
    ]
    return "\n  ".join([f"{sheet.source}: {len(parts):,} rows{read_as}; {counts}", *lines])


def rows_left_out(sheets: Sequence[Sheet], origins: Array, lacks: Array) -> list[str]:
    """`lacks` marks the rows of all the sheets that have no target."""
    said = []
    for nth, sheet in enumerate(sheets):
        where = f" of {sheet.source}" * (nth > 0)
        if sheet.skipped:
            said.append(f"left out as no data: {listed_lines(sheet.skipped)}{where}")
        if lacking := sheet.lines[lacks[origins == nth]].tolist():
            listed = listed_lines(lacking, sheet.unit)
            said.append(f"{len(lacking):,} rows without a target are left out: {listed}{where}")
    return said


def columns_left_out(
    sheet: Sheet, given: Sequence[str], encoding: Encoding, columns: Sequence[Array]
) -> list[str]:
    """A sentence for all that is not used, though the user did not ask for that."""
    said = []
    used = {feature.name for feature in encoding.features}
    for name, role in zip(sheet.names, given, strict=True):
        if role not in _CHOSEN or (role == "categorical" and name not in used):
            why = "empty in the training rows" if role in _CHOSEN else role
            said.append(f"the column {name!r} is left out, as it is {why}")
    for feature, positions in zip(encoding.features, columns, strict=True):
        if feature.categories and len(unseen := np.flatnonzero(positions == UNSEEN)):
            cells = sheet.column(feature.name).cells
            count = len({label_key(cells[at]) for at in unseen})
            said.append(
                f"{count:,} categories of {feature.name!r}, such as {cells[unseen[0]]!r:.40}, get "
                f"no input, as they are not among the {feature.size:,} most common in the training "
                f"rows; they are in {len(unseen):,} rows"
            )
    return said


def guesses(sheet: Sheet, encoding: str | None, classes: Sequence[str] | None) -> list[str]:
    """What was taken one way and might be meant another, with the option that says so."""
    said = [
        f"{each!r} is taken for a class; if it means that there is none, give --missing {each}"
        for each in filter(may_be_missing, classes or ())
    ]
    if sheet.code_page and not encoding:
        said.append(f"read as {sheet.encoding}; if its letters look wrong, give --encoding")
    return said
