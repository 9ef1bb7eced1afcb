"""Columns in which every number is followed by one unit, as in 166 g."""

import re
from collections.abc import Collection, Mapping

import attrs

from ...kernel.formats.cells import is_no_number, is_number, key_of, without_unit
from .columns import Column, columns_of
from .sheet import Sheet

_UNIT = re.compile(r".*\d\s*((?:[^\W\d]|°)[^\d\s]{0,11})")
_CATEGORIES_MAX = 10  # so few values, such as 36 months and 60 months, do as well as categories


def units_in(sheet: Sheet, numeric: Collection[int], others: Collection[int]) -> dict[str, str]:
    """By the column's name. The user has called some `numeric`, and the `others` anything else."""
    found = {}
    for at, (name, column) in enumerate(zip(sheet.names, sheet.columns, strict=True)):
        # Beside bare numbers, the k of 12k would be a factor, and no unit.
        if at not in others and not (column.is_category or column.is_bare.any()):
            cells = set(column.other_cells)
            if (at in numeric or len(cells) > _CATEGORIES_MAX) and (unit := _unit_of(cells)):
                found[name] = unit
    return found


def _unit_of(cells: Collection[str]) -> str | None:
    units = set()
    for cell in cells:
        if not is_no_number(cell):
            found = _UNIT.fullmatch(cell)
            if not found or not is_number(cell.removesuffix(found[1]).rstrip()) or is_number(cell):
                return None
            units.add(found[1])
    return units.pop() if len(units) == 1 else None


def without_units(sheet: Sheet, units: Mapping[str, str]) -> Sheet:
    """A cell with another unit stays as it is, and so is refused as no number."""
    by_key = {key_of(name): unit for name, unit in units.items()}
    columns = [
        _without(column, unit) if (unit := by_key.get(key_of(name))) else column
        for name, column in zip(sheet.names, sheet.columns, strict=True)
    ]
    return attrs.evolve(sheet, columns=columns)


def _without(column: Column, unit: str) -> Column:
    return columns_of([without_unit(cell, unit) for cell in column.cells], 1)[0]
