"""Evolve neural networks, and keep every decision on a tape that replays and answers SQL."""

import importlib
from typing import Any

import lazy_loader

# Each name is imported when it is first used, so `import evotape` costs next to nothing.
_public_name, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    return _public_name(name)
