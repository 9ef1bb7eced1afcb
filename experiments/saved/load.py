"""Saved networks: exporting a champion, and loading it."""

import os
from pathlib import Path
from typing import cast

from ...kernel.errors import SettingError
from ...kernel.formats.cells import key_of
from ...kernel.formats.network_json import SavedNetwork
from ...kernel.formats.saved_json import naming_bad_context
from ...kernel.formats.table_encoding import Encoding
from ...kernel.networks.network import Network
from ...kernel.networks.substrate import Substrate
from ...kernel.networks.table import TableNetwork
from ...kernel.task import Facts
from ...replay.read.result import Result
from ...replay.read.tape import StrPath, Tape
from ..neat_python import network_json
from ..user_files import read_bytes

NetworkSource = StrPath | Network | Result  # a tape or a saved network, or what is in one


def network_bytes(source: NetworkSource, kind: str, *, float64: bool = False) -> bytes:
    """A champion, or any network, as json, onnx, py, c, svg or neat-python's JSON."""
    found = _found(source)
    saved = SavedNetwork.of(found) if isinstance(found, Network) else found
    if kind == "onnx":
        from .onnx import to_onnx

        return to_onnx(usable_network(saved), saved.context, float64)
    if kind in ("py", "c"):
        from .source import to_source

        return to_source(usable_network(saved), saved.context, kind).encode()
    if kind == "svg":
        drawn = found if isinstance(found, Network) else saved.network()
        drawn = TableNetwork.of(drawn) if "table" in saved.context else drawn
        return cast(str, drawn._repr_svg_()).encode()
    if kind == "neat-python":
        return network_json.write(saved).encode()
    return saved.to_json().encode()


def load(path: StrPath) -> Network:
    """The network in a JSON file, or a tape's champion. A substrate's comes painted."""
    return usable_network(read_saved_network(path))


def read_saved_network(source: NetworkSource | SavedNetwork) -> SavedNetwork:
    found = source if isinstance(source, SavedNetwork) else _found(source)
    return SavedNetwork.of(found) if isinstance(found, Network) else found


def _found(source: NetworkSource) -> Network | SavedNetwork:
    if isinstance(source, Network):
        if source.alone().genomes.is_painter:
            raise SettingError("a painted network has no genes of its own; give its painter")
        return source
    if isinstance(source, Result):
        if source.champion is None:
            raise SettingError(
                f"{source.path or 'the run'} has no champion, as no genome has a score"
            )
        return source.champion
    if not isinstance(source, str | os.PathLike):
        raise SettingError(
            "a network is a result, a Network, or the path of a "
            f"tape or a .json, not {source!r:.80}"
        )
    path = Path(source)
    if path.suffix.lower() == ".onnx":
        raise SettingError(f"{path} is for ONNX runtimes; give the tape, or its export as .json")
    if path.suffix.lower() != ".json":
        return _found(Tape(path).result())
    data = read_bytes(path)
    try:
        return network_json.read(data) or SavedNetwork.from_json(data)
    except SettingError as error:
        raise SettingError(f"{path}: {error}") from None


def fits_table(saved: SavedNetwork, facts: Facts) -> bool:
    """False if the network's inputs and outputs stand for other things than this table's do."""
    if "table" not in saved.context or "table" not in facts.context:
        return True
    ours, theirs = (
        ([(key_of(f.name), f.categories, f.size) for f in encoding.features], encoding.classes)
        for encoding in map(Encoding.of, (saved.context, facts.context))
    )
    return ours == theirs


def usable_network(saved: SavedNetwork) -> Network:
    if "table" in saved.context:
        return TableNetwork.of(saved.network())
    if "substrate" not in saved.context:
        return saved.network()
    with naming_bad_context():
        substrate = Substrate(**saved.context["substrate"])
    return substrate.paint(saved.network())
