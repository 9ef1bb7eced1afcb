"""Saved networks: exporting a champion, loading it, and applying it to a table."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import cattrs
import numpy as np

from ..kernel.arrays import Array
from ..kernel.blueprint import Blueprint
from ..kernel.errors import SettingError
from ..kernel.networks.network import Network
from ..kernel.networks.substrate import Substrate
from ..kernel.task import Facts
from ..replay.result import Result
from ..replay.tape import StrPath, Tape
from .files import read_bytes
from .neat_python import network_json
from .tables.encoding import Encoding
from .tables.numbers import NumberReader
from .tables.reading import Sheet, key_of, read_sheet
from .tables.task import rows_apart

Source = StrPath | Network | Result  # a tape or a saved network, or what is in one


def network_bytes(source: Source, kind: str) -> bytes:
    """A champion, or any network, as json, onnx, svg or neat-python's JSON."""
    found = _found(source)
    blueprint = Blueprint.of(found) if isinstance(found, Network) else found
    if kind == "onnx":
        from .onnx_export import to_onnx

        return to_onnx(_network(blueprint), blueprint.context)
    if kind == "svg":
        drawn = found if isinstance(found, Network) else blueprint.network()
        return cast(str, drawn._repr_svg_()).encode()
    if kind == "neat-python":
        return network_json.write(blueprint).encode()
    return blueprint.to_json().encode()


def load(path: StrPath) -> Network:
    """The network in a JSON file, or a tape's champion. A substrate's comes painted."""
    return _network(read_blueprint(path))


def predict(network: Source, file: StrPath, *, decimal: str | None = None) -> list[dict[str, Any]]:
    """A row of answers for each row of a table that is not empty, with the line that it is on.

    A network that was evolved on a table finds its columns by name. Any other takes all columns,
    in order, and the rows as a sequence.
    """
    blueprint, path = read_blueprint(network), Path(file)
    loaded = _network(blueprint)
    if "table" in blueprint.context:
        encoding = _encoding(blueprint.context)
        names = [feature.name for feature in encoding.features]
        sheet = read_sheet(path, read_bytes(path), names, has_notes=False)
        if lacking := [name for name in names if key_of(name) not in map(key_of, sheet.names)]:
            raise SettingError(f"{path} lacks the column {lacking[0]!r}, which the network needs")
        answers = encoding.predict(sheet, decimal, lambda rows: rows_apart(loaded, rows))
    else:
        sheet = read_sheet(path, read_bytes(path), [], has_notes=False)
        outputs = loaded.activate(_all_numbers(sheet, decimal)).tolist()
        answers = [{f"output_{at}": value for at, value in enumerate(row)} for row in outputs]
    key = "file line" if "line" in answers[0] else "line"
    return [answer | {key: line} for answer, line in zip(answers, sheet.lines, strict=True)]


def _all_numbers(sheet: Sheet, decimal: str | None) -> Array:
    columns = range(len(sheet.names))
    numbers = NumberReader(sheet, columns, decimal)
    rows = np.array([numbers.read(column) for column in columns]).T
    for line in np.array(sheet.lines)[np.isnan(rows).any(axis=1)]:
        raise SettingError(f"{sheet.path}, line {line}: a number is missing")
    return rows


def read_blueprint(source: Source) -> Blueprint:
    found = _found(source)
    return Blueprint.of(found) if isinstance(found, Network) else found


def _found(source: Source) -> Network | Blueprint:
    if isinstance(source, Network):
        if source.alone().lineage.is_painter:
            raise SettingError("a painted network has no genes of its own; give its painter")
        return source
    if isinstance(source, Result):
        if source.champion is None:
            raise SettingError(
                f"{source.path or 'the run'} has no champion, as no genome has a score"
            )
        return source.champion
    path = Path(source)
    if path.suffix.lower() == ".onnx":
        raise SettingError(f"{path} is for ONNX runtimes; give the tape, or its export as .json")
    if path.suffix.lower() != ".json":
        return _found(Tape(path).result())
    data = read_bytes(path)
    try:
        return network_json.read(data) or Blueprint.from_json(data)
    except SettingError as error:
        raise SettingError(f"{path}: {error}") from None


def fits_table(blueprint: Blueprint, facts: Facts) -> bool:
    """False if the network's inputs and outputs stand for other things than this table's do."""
    if "table" not in blueprint.context or "table" not in facts.context:
        return True
    ours, theirs = (
        ([(key_of(f.name), f.categories, f.size) for f in encoding.features], encoding.classes)
        for encoding in map(_encoding, (blueprint.context, facts.context))
    )
    return ours == theirs


def _encoding(context: dict[str, Any]) -> Encoding:
    with _blaming_context():
        return cattrs.structure(context["table"], Encoding)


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
