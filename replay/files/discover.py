"""From files, folders and patterns to tapes."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...kernel.errors import TapeError


def find_tapes(given: Iterable[Any]) -> list[Path]:
    """Each tape once, in the order given."""
    found: dict[Path, Path] = {}
    for item in given:
        if not isinstance(item, str | os.PathLike):
            paths = find_tapes(item)
        elif Path(item).is_dir():
            paths = sorted(Path(item).glob("*.tape"))
        elif Path(item).exists():
            paths = [Path(item)]
        else:
            paths = sorted(map(Path, glob.glob(str(item), recursive=True)))  # noqa: PTH207
        if not paths:
            raise TapeError(f"there is no tape at {item}")
        for path in paths:
            found.setdefault(path.resolve(), path)
    if not found:
        raise TapeError("no tape is named")
    return list(found.values())
