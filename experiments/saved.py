"""Saved networks: exporting a champion, loading it, and applying it to a table."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cattrs
import numpy as np

from ..kernel.blueprint import Blueprint
from ..kernel.errors import SettingError
from ..kernel.networks.network import Network
from ..kernel.networks.substrate import Substrate
from ..replay.tape import StrPath, Tape
from .tables.encoding import Encoding
from .tables.numbers import NumberReader
from .tables.reading import read_bytes, read_sheet
from .tables.task import rows_apart

_CONTEXT = ("table", "substrate")  # of a task's options, those that a network needs to be used


def export(tape: StrPath | Network, *, out: StrPath, overwrite: bool = False) -> Path:
    """Save a champion, or any network, as .json or .onnx. `tape` may be a saved network too."""
    out = Path(out)
    if isinstance(tape, Network) and tape.alone().lineage.is_painter:
        raise SettingError("a painted network has no genes of its own; export its run's tape")
    blueprint = Blueprint.of(tape, {}) if isinstance(tape, Network) else read_blueprint(tape)
    if out.suffix.lower() == ".json":
        data = blueprint.to_json().encode()
    elif out.suffix.lower() == ".onnx":
        from .onnx_export import to_onnx

        data = to_onnx(_network(blueprint), blueprint.context)
    else:
        raise SettingError(f"{out} must end in .json or .onnx")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("wb" if overwrite else "xb") as file:
            file.write(data)
    except FileExistsError:
        raise SettingError(f"{out} exists; choose another name, or give --overwrite") from None
    except OSError as error:
        raise SettingError(f"cannot write {out}: {error.strerror}") from None
    return out


def load(path: StrPath) -> Network:
    """The network in a JSON file, or a tape's champion. A substrate's comes painted."""
    return _network(read_blueprint(path))


def predict(network: StrPath, file: StrPath, *, decimal: str | None = None) -> list[dict[str, Any]]:
    """A row of answers for each row of a table.

    A network that was evolved on a table finds its columns by name. Any other takes all columns,
    in order, and the rows as a sequence.
    """
    blueprint, path = read_blueprint(network), Path(file)
    loaded = _network(blueprint)
    if "table" in blueprint.context:
        with _blaming_context():
            encoding = cattrs.structure(blueprint.context["table"], Encoding)
        sheet = read_sheet(path, read_bytes(path), [feature.name for feature in encoding.features])
        return encoding.predict(sheet, decimal, lambda rows: rows_apart(loaded, rows))
    sheet = read_sheet(path, read_bytes(path), [])
    columns = range(len(sheet.names))
    numbers = NumberReader(sheet, columns, decimal)
    rows = np.array([numbers.read(column) for column in columns]).T
    for line in np.array(sheet.lines)[np.isnan(rows).any(axis=1)]:
        raise SettingError(f"{path}, line {line}: a number is missing")
    outputs = loaded.activate(rows).tolist()
    return [{f"output_{at}": value for at, value in enumerate(row)} for row in outputs]


def read_blueprint(path: StrPath) -> Blueprint:
    """From a .json file, or else from a tape."""
    if Path(path).suffix.lower() == ".json":
        data = read_bytes(Path(path))
        try:
            return Blueprint.from_json(data)
        except SettingError as error:
            raise SettingError(f"{path}: {error}") from None
    tape = Tape(path)
    if (champion := tape.champion) is None:
        raise SettingError(f"{path} has no champion, as no genome has a score")
    options = tape.start.task_options
    return Blueprint.of(champion, {key: options[key] for key in _CONTEXT if key in options})


def _network(blueprint: Blueprint) -> Network:
    if "substrate" not in blueprint.context:
        return blueprint.network()
    with _blaming_context():
        substrate = Substrate(**blueprint.context["substrate"])
    return substrate.paint(blueprint.network())


@contextlib.contextmanager
def _blaming_context() -> Iterator[None]:
    try:
        yield
    except (cattrs.BaseValidationError, TypeError) as error:
        problems = "; ".join(cattrs.transform_error(error))
        raise SettingError(f"the network's context is malformed: {problems}") from None
