"""A network as one file of Python or C that needs nothing else, from raw inputs to the answer."""

from pathlib import Path
from typing import Any

import jinja2

from ...kernel.errors import SettingError
from ...kernel.formats.cells import NO_NUMBER
from ...kernel.formats.saved_json import structured
from ...kernel.formats.table_encoding import Encoding
from ...kernel.networks.network import Network
from ...kernel.networks.table import TableNetwork
from .actions import Actions, ObservationPart
from .source_neurons import Neurons


def to_source(network: Network, context: dict[str, Any], language: str) -> str:
    """`language` is py or c."""
    table: Encoding | None = None
    if isinstance(network, TableNetwork):
        table, network = network.encoding, network.inner
    actions = Actions.of(context) if "actions" in context else None
    if actions and actions.outputs != network.outputs:
        raise SettingError("the network's outputs do not fit its actions")
    parts = structured(context.get("observations", []), list[ObservationPart])
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"py": ascii, "c": _c_text}
    templates.globals["no_number"] = tuple(sorted(NO_NUMBER))
    template = templates.get_template(f"network.{language}.jinja")
    return template.render(neurons=Neurons(network), table=table, actions=actions, parts=parts)


def _c_text(text: str) -> str:
    """A string literal in which no byte can end it, or make a trigraph."""
    data = text.encode(errors="replace")
    safe = (chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in data)
    return f'"{"".join(safe)}"'
