"""Networks in the JSON that neat-python 2.0 exports. There, inputs have negative ids."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from ...kernel.codes import Recurrence
from ...kernel.errors import SettingError, unknown
from ...kernel.formats.network_json import SavedNetwork
from ...kernel.genes import Node
from .names import ACTIVATIONS, THEIR_ACTIVATIONS

VERSION = "1.0"
_RECURRENCES = {"feedforward": "ordered", "recurrent": "driven"}
#: Ours that are one of theirs with the input scaled: its name, and the factor.
_RESCALED = {
    "sigmoid": ("sigmoid", 1 / 5),
    "steep_sigmoid": ("sigmoid", 4.9 / 5),
    "tanh": ("tanh", 1 / 2.5),
    "sin": ("sin", 1 / 5),
    "gaussian": ("gauss", 1 / math.sqrt(5)),
}


def their_id(node_id: int, inputs: int) -> int:
    """Inputs count down from -1, and outputs up from 0."""
    return -node_id - 1 if node_id < inputs else node_id - inputs


def saved_network_of(
    inputs: Sequence[int],
    outputs: Sequence[int],
    nodes: Iterable[Mapping[str, Any]],
    links: Iterable[Mapping[str, Any]],
    recurrence: str,
) -> SavedNetwork:
    """From genes under neat-python's ids and names. A node that is not listed gives 0."""
    listed, links = {node["id"]: node for node in nodes}, list(links)
    ends = (link[end] for link in links for end in ("from", "to"))
    ids = {key: at for at, key in enumerate(dict.fromkeys([*inputs, *outputs, *listed, *ends]))}
    silent = {"activation": "identity", "aggregation": "sum", "bias": 0.0, "response": 0.0}
    own = []
    for key, node_id in list(ids.items())[len(inputs) :]:
        node = listed.get(key, silent)
        if node["activation"] not in ACTIVATIONS:
            raise unknown("activation", node["activation"], ACTIVATIONS)
        kind = "output" if node_id < len(inputs) + len(outputs) else "hidden"
        own.append({**node, "id": node_id, "kind": kind, "time_constant": 1.0})
        own[-1]["activation"] = ACTIVATIONS[node["activation"]]
    return SavedNetwork.from_plain(
        {
            "inputs": len(inputs),
            "output_defaults": [0.0] * len(outputs),
            "recurrence": recurrence,
            "nodes": own,
            "connections": [{**c, "source": ids[c["from"]], "target": ids[c["to"]]} for c in links],
        }
    )


def read(data: bytes) -> SavedNetwork | None:
    """None for anything that does not claim to be such a network."""
    try:
        plain = json.loads(data)
    except (ValueError, RecursionError):
        return None
    if not isinstance(plain, dict) or "network_type" not in plain:
        return None
    try:
        if plain["network_type"] not in _RECURRENCES:
            raise SettingError(f"a network of the type {plain['network_type']!r} is not supported")
        ports, nodes = plain["topology"], [_node(n) for n in plain["nodes"] if n["type"] != "input"]
        keys = ports["input_keys"], ports["output_keys"]
        return saved_network_of(
            *keys, nodes, plain["connections"], _RECURRENCES[plain["network_type"]]
        )
    except KeyError as error:
        raise SettingError(f"the key {error} is missing") from None
    except TypeError as error:
        raise SettingError(f"it is not a network of neat-python: {error}") from None


def _node(node: dict[str, Any]) -> dict[str, Any]:
    for part in ("activation", "aggregation"):
        if node[part]["custom"]:
            raise SettingError(f"the {part} {node[part]['name']!r} is its author's own")
    return node | {part: node[part]["name"] for part in ("activation", "aggregation")}


def write(saved: SavedNetwork, metadata: Mapping[str, Any] | None = None) -> str:
    """Refuses a network that neat-python would compute otherwise."""
    inputs, outputs = saved.inputs, len(saved.output_defaults)
    genome, is_recurrent = (
        saved.genome,
        saved.recurrence in (Recurrence.SYNCHRONOUS, Recurrence.DRIVEN),
    )
    links = [link for link in genome.connections if link.enabled]
    for needed in sorted(saved.context.keys() - {"actions", "file"}):
        raise SettingError(f"the network needs its {needed}, which neat-python has no place for")
    if saved.network().has_memory and not is_recurrent:
        raise SettingError(
            "neat-python has no LTC neurons, and no loops that step in order; "
            "for loops, evolve with --set constraints.recurrence=driven"
        )
    fed = {link.target for link in links}
    computed = [node for node in genome.nodes if node.id in fed or not is_recurrent]
    if len(computed) < len(genome.nodes) and saved.recurrence != Recurrence.DRIVEN:
        raise SettingError(
            "a recurrent network of neat-python takes a neuron without inputs for 0; "
            "evolve with --set constraints.recurrence=driven"
        )
    nodes = [_their_node(node, inputs) for node in computed]
    present = {node.id for node in genome.nodes}
    for at, default in enumerate(saved.output_defaults.tolist()):
        if inputs + at not in present:
            nodes.append(_plain_node(at, "output", "identity", "sum", default, 1.0))
    input_keys = [their_id(at, inputs) for at in range(inputs)]
    nodes += [_plain_node(key, "input", "identity", "none", 0.0, 1.0) for key in input_keys]
    metadata = {**saved.context, **(metadata or {})}  # which carries an environment's actions
    sizes = {"num_inputs": inputs, "num_outputs": outputs}
    plain = {
        "format_version": VERSION,
        "network_type": "recurrent" if is_recurrent else "feedforward",
        "metadata": {"created_timestamp": datetime.now(UTC).isoformat(), **metadata},
        "topology": sizes | {"input_keys": input_keys, "output_keys": list(range(outputs))},
        "nodes": nodes,
        "connections": [
            {"from": their_id(c.source, inputs), "to": their_id(c.target, inputs)}
            | {"weight": c.weight, "enabled": True}
            for c in links
        ],
    }
    return json.dumps(plain, indent=2)


def _their_node(node: Node, inputs: int) -> dict[str, Any]:
    name, factor = _RESCALED.get(node.activation, (THEIR_ACTIVATIONS.get(node.activation), 1.0))
    if name is None or node.kind == "ltc":
        lacking = "LTC neurons" if node.kind == "ltc" else f"activation like {node.activation}"
        raise SettingError(f"neat-python has no {lacking}")
    numbers = factor * (node.bias or 0.0), factor * node.response
    return _plain_node(their_id(node.id, inputs), node.kind, name, node.aggregation, *numbers)


def _plain_node(
    key: int, kind: str, activation: str, aggregation: str, bias: float, response: float
) -> dict[str, Any]:
    functions = {"activation": activation, "aggregation": aggregation}
    named = {part: {"name": name, "custom": False} for part, name in functions.items()}
    return {"id": key, "type": kind, **named, "bias": bias, "response": response}
