"""Networks as neat-python's JSON."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evotape.experiments.neat_python import network_json
from evotape.kernel.formats.network_json import SavedNetwork
from evotape.neat.nn import FeedForwardNetwork, RecurrentNetwork


def export_network_json(
    network: FeedForwardNetwork | RecurrentNetwork,
    filepath: str | os.PathLike[str] | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> str:
    text = network_json.write(SavedNetwork.of(network.network), metadata)
    if filepath is not None:
        Path(filepath).write_text(text, "utf-8")
    return text
