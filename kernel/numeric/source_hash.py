"""A hash of our own code, which tells when something made by it is stale."""

import functools
import hashlib
import sys
from pathlib import Path


def sources_hash(module: str = __name__) -> str:
    """A SHA-256 of every Python file in the module's top folder, which by default is the kernel.

    For `evotape.experiments.tasks.boxes` that is all of `experiments`, since a file may use any
    other there. A module that is not ours stands for its own folder.
    """
    package = ".".join(module.split(".")[:2]) if module.startswith("evotape.") else module
    return folder_hash(Path(sys.modules[package].__file__ or "").parent)


@functools.cache
def folder_hash(folder: Path) -> str:
    """A SHA-256 of the Python files in a folder, and in those below it."""
    sources = (path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()
