"""Which rows train, which validate and which test: as drawn, or as the user says."""

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.rng import derive_key
from .sheet import Sheet

PARTS = ("training", "validation", "test")
TRAINING, VALIDATION, TEST = range(3)
_SPELLINGS = {
    **dict.fromkeys(("train", "training"), TRAINING),
    **dict.fromkeys(("validation", "valid", "val", "validate", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
}


def split(targets: Array, is_classes: bool, seed: int, given: Array | None) -> Array:
    """By default three fifths, a fifth and a fifth. Given parts that lack validation rows get a
    quarter of their training rows for that."""
    if given is None:
        return _dealt(targets, is_classes, seed, (TRAINING, TEST, VALIDATION, TRAINING, TRAINING))
    parts, is_training = given.copy(), given == TRAINING
    if (count := np.count_nonzero(is_training)) < 4:
        raise SettingError(f"the split leaves {count} rows to train on, and needs at least 4")
    if VALIDATION not in given:
        turns = TRAINING, VALIDATION, TRAINING, TRAINING
        parts[is_training] = _dealt(targets[is_training], is_classes, seed, turns)
    return parts


def _dealt(targets: Array, is_classes: bool, seed: int, turns: tuple[int, ...]) -> Array:
    """Within each class, or within each few neighbouring targets, in a random order."""
    rows = len(targets)
    shuffle = np.asarray(derive_key(seed, np.arange(rows, dtype=np.uint64)))  # type: ignore[arg-type]
    order = shuffle.argsort(kind="stable")
    order = order[targets[order].argsort(kind="stable")]
    if not is_classes:
        order = order[np.lexsort((shuffle[order], np.arange(rows) // len(turns)))]
    parts = np.empty(rows, np.int64)
    parts[order] = np.array(turns)[np.arange(rows) % len(turns)]
    return parts


def parts_in_column(sheet: Sheet, name: str) -> Array:
    cells = sheet.column(name).cells
    parts = np.array([_SPELLINGS.get(cell.lower(), -1) for cell in cells])
    for row in np.flatnonzero(parts < 0):
        raise SettingError(
            f"{sheet.place(row)}: {cells[row]!r:.60} in {name!r} is not train, validation or test"
        )
    return parts
