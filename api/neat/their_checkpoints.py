"""Reading neat-python's own checkpoints, which are pickles, without running any of their code."""

import gzip
import io
import pickle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evotape.experiments.neat_python.ini import SECTIONS, Ini, ini_of_sections
from evotape.experiments.user_files import BYTES_MAX
from evotape.kernel.errors import SettingError
from evotape.neat.config import holder_of

_PLAIN = {"set": set, "frozenset": frozenset, "OrderedDict": dict}
_NAMED = {
    "builtins": "bool float int list str dict max min sum abs object",
    "itertools": "count",
    "copyreg": "_reconstructor",
    "numpy": "dtype",
}


class _Inert:
    """Stands for a class or a function. It takes any arguments and state, and does nothing."""

    def __init__(self, *arguments: Any) -> None:
        self._arguments = arguments

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state if isinstance(state, dict) else {})


def _scalar(dtype: _Inert, data: bytes) -> Any:
    """A NumPy number, such as a fitness."""
    if dtype._arguments[0] not in ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "b1"):
        raise pickle.UnpicklingError("it has a NumPy value that is no number")
    return np.frombuffer(data, dtype._arguments[0]).item()


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """It imports nothing. The program's own reporters and functions are in `__main__`."""
        if module in ("builtins", "collections") and name in _PLAIN:
            return _PLAIN[name]
        if module.startswith("numpy.") and name == "scalar":
            return _scalar
        if (
            module.partition(".")[0] in ("neat", "__main__")
            or name in _NAMED.get(module, "").split()
        ):
            return type(name, (_Inert,), {})
        raise pickle.UnpicklingError(f"it holds {module}.{name}, which is not neat-python's")


class TheirCheckpoint(NamedTuple):
    generation: int
    ini: Ini
    genomes: dict[int, Any]
    random_state: Any


def read_their_checkpoint(path: Path, data: bytes) -> TheirCheckpoint:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(5 * BYTES_MAX)
        generation, config, genomes, _, state, *_ = _Unpickler(io.BytesIO(unpacked)).load()
        if (kind := config.genome_type.__name__) != "DefaultGenome":
            raise ValueError(f"genomes of the class {kind} are not supported")
        sections = {name: _texts(name, config) for name in SECTIONS}
        return TheirCheckpoint(
            int(generation), ini_of_sections(path, sections), dict(genomes), state
        )
    except SettingError:
        raise
    except Exception as error:  # whatever a damaged or foreign pickle gives
        raise SettingError(
            f"{path} cannot be restored as a checkpoint of neat-python: {error}"
        ) from None


def _texts(section: str, config: Any) -> dict[str, str]:
    """The values as a file would have them, so that they are checked as those are."""
    holder = holder_of(config, section)
    values = {key: getattr(holder, key, None) for key in SECTIONS[section]}
    if share := getattr(holder, "connection_fraction", None):
        values["initial_connection"] = f"{values['initial_connection']} {share}"
    return {
        key: " ".join(value) if isinstance(value, list) else str(value)
        for key, value in values.items()
        if value is not None
    }
