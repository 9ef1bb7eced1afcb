"""Keeping stdout for a command's JSON alone, whatever the user's code prints."""

import os
import sys
from typing import TextIO

_kept: list[tuple[TextIO, TextIO]] = []  # the real stdout, and the object that stood for it


def keep_stdout(is_asked: bool) -> bool:
    """From here on all else goes to stderr: that of Python, of C code, and of other processes."""
    if is_asked and not _kept:
        sys.stdout.flush()
        _kept.append((os.fdopen(os.dup(1), "w", encoding="utf-8"), sys.stdout))
        os.dup2(2, 1)
        sys.stdout = sys.stderr
    return is_asked


def answer_text(text: str) -> None:
    print(text, file=_kept[0][0] if _kept else sys.stdout, flush=True)


def give_stdout_back() -> None:
    """For a caller that lives on. A process that ends does not, as exit handlers may print."""
    if _kept:
        real, sys.stdout = _kept.pop()
        sys.stdout.flush()
        with real:
            os.dup2(real.fileno(), 1)
