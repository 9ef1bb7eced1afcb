"""Trained controllers as JSON files: those that ship, and users' own."""

import functools
import hashlib
import json
from pathlib import Path
from typing import Any

import attrs

from ...kernel.codes import LEARNED
from ...kernel.decide.control.learned import Learned
from ...kernel.decide.control.weights import Weights
from ...kernel.errors import SettingError
from ...kernel.formats.saved_json import read_saved
from ...kernel.settings.checks import list_of, number, table_of
from ..user_files import read_bytes

FORMAT, VERSION = "evotape-controller", 1
*SHIPPED, FROM_A_FILE = LEARNED
_rows = table_of(list_of(number(-1e300, 1e300)))


def is_learned(name: str) -> bool:
    """Whether this value of the `controller` setting stands for weights."""
    return name in LEARNED or name.lower().endswith(".json")


@attrs.frozen(slots=False)
class Trained:
    name: str  # as the `controller` setting has it on a tape, which holds no path
    weights: Weights

    @classmethod
    def load(cls, name: str) -> "Trained":
        """One that ships, or a file."""
        if name == FROM_A_FILE:
            raise SettingError("say which trained controller, with --controller FILE.json")
        if name in SHIPPED:
            return _shipped(name)
        data = read_bytes(path := Path(name))
        try:
            return cls(FROM_A_FILE, _read_weights(data))
        except SettingError as error:
            raise SettingError(f"{path}: {error}") from None

    @functools.cached_property
    def sha256(self) -> str:
        return hashlib.sha256(json.dumps(dict(self.weights), sort_keys=True).encode()).hexdigest()


@functools.cache
def _shipped(name: str) -> Trained:
    return Trained(name, _read_weights(Path(__file__).with_name(f"{name}.json").read_bytes()))


def to_json(weights: Weights, training: dict[str, Any]) -> str:
    """A row of weights on each line."""
    head = json.dumps({"format": FORMAT, "version": VERSION, "training": training}, indent=1)
    rows = ",\n".join(f"  {json.dumps(key)}: {json.dumps(row)}" for key, row in weights.items())
    return f'{head[:-2]},\n "weights": {{\n{rows}\n }}\n}}\n'


def _read_weights(data: bytes) -> Weights:
    plain = read_saved(data, "a controller", FORMAT, VERSION)
    weights: Weights = _rows("weights", plain.get("weights"))
    if not weights:
        raise SettingError("it has no weights")
    Learned(weights)  # refuses rows that do not fit together
    return weights
