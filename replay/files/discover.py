"""From files, folders and patterns to tapes."""

import glob
import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...kernel.errors import TapeError


def find_tapes(given: Iterable[Any]) -> list[Path]:
    """Each tape once, in the order given. A grid's folder stands for those in its folders."""
    found: dict[Path, Path] = {}
    for item in given:
        if not isinstance(item, str | os.PathLike):
            paths = find_tapes(item)
        elif Path(item).is_dir():
            paths = sorted(Path(item).glob("*.tape")) or sorted(Path(item).glob("*/*.tape"))
        elif Path(item).exists():
            paths = [Path(item)]
        else:
            matches = sorted(map(Path, glob.glob(str(item), recursive=True)))  # noqa: PTH207
            inside = (sorted(each.glob("*.tape")) if each.is_dir() else [each] for each in matches)
            paths = list(itertools.chain(*inside))
        if not paths:
            raise TapeError(f"there is no tape at {item}")
        for path in paths:
            found.setdefault(path.resolve(), path)
    if not found:
        raise TapeError("no tape is named")
    return list(found.values())
