"""A hash of our own code, which tells when something made by it is stale."""

import functools
import hashlib
from pathlib import Path


@functools.cache
def sources_hash(folder: Path = Path(__file__).parent) -> str:
    """A SHA-256 of the Python files in a folder of ours, by default the kernel."""
    sources = (path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()
