"""The few edits that a gene can undergo. Every operator is a list of them."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .arrays import Array, Record, record_type
from .codes import Activation, Aggregation, Edit, NodeKind
from .genes import Genes
from .jit import as_int, compiled, inlined

ABSENT = -1
_ACTIVATIONS, _AGGREGATIONS = len(Activation), len(Aggregation)

EXTENT = record_type(
    nodes=np.int64,
    connections=np.int64,
    inputs=np.int64,
    first_hidden=np.int64,
    generation=np.int64,
)


class Draft(NamedTuple):
    """One genome being edited, at the start of arrays that have room for it to grow."""

    nodes: Array
    connections: Array
    extent: Record


class Fault(IntEnum):
    NONE = 0
    NO_SUCH_GENOME = 1
    NO_SUCH_GENE = 2
    GENE_ALREADY_THERE = 3
    NODE_STILL_CONNECTED = 4
    VALUE_OUT_OF_RANGE = 5
    WRONG_NUMBER_OF_GENES = 6
    NO_ROOM = 7

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


@inlined
def load(draft: Draft, genes: Genes, index: int) -> None:
    """Copy a genome into the draft."""
    first = genes.node_offsets[index]
    draft.extent.nodes = genes.node_offsets[index + 1] - first
    for at in range(draft.extent.nodes):
        draft.nodes[at] = genes.nodes[first + at]
    first = genes.connection_offsets[index]
    draft.extent.connections = genes.connection_offsets[index + 1] - first
    for at in range(draft.extent.connections):
        draft.connections[at] = genes.connections[first + at]


@inlined
def find_node(draft: Draft, node_id: int) -> int:
    """Its position, or ABSENT."""
    low, high = 0, draft.extent.nodes
    while low < high:
        middle = (low + high) >> 1
        if draft.nodes[middle].id < node_id:
            low = middle + 1
        else:
            high = middle
    return low if low < draft.extent.nodes and draft.nodes[low].id == node_id else ABSENT


@inlined
def find_connection(draft: Draft, innovation: int) -> int:
    """Its position, or ABSENT."""
    low, high = 0, draft.extent.connections
    while low < high:
        middle = (low + high) >> 1
        if draft.connections[middle].innovation < innovation:
            low = middle + 1
        else:
            high = middle
    found = low < draft.extent.connections and draft.connections[low].innovation == innovation
    return low if found else ABSENT


@compiled
def add_connection(draft: Draft, gene: int, source: int, target: int, weight: float) -> Fault:
    has_source = source < draft.extent.inputs or find_node(draft, source) != ABSENT
    fed = find_node(draft, target)
    if not has_source or fed == ABSENT:
        return Fault.NO_SUCH_GENE
    if find_connection(draft, gene) != ABSENT:
        return Fault.GENE_ALREADY_THERE
    at = draft.extent.connections
    if at == len(draft.connections):
        return Fault.NO_ROOM
    while at > 0 and draft.connections[at - 1].innovation > gene:
        draft.connections[at] = draft.connections[at - 1]
        at -= 1
    connection = draft.connections[at]
    connection.innovation, connection.source, connection.target = gene, source, target
    connection.weight, connection.enabled = weight, 1
    draft.extent.connections += 1
    draft.nodes[fed].changed = draft.extent.generation
    return Fault.NONE


@compiled
def add_node(draft: Draft, node_id: int, activation: float) -> Fault:
    """A new node sums its inputs, and has no bias."""
    if not _is_code(activation, _ACTIVATIONS):
        return Fault.VALUE_OUT_OF_RANGE
    if find_node(draft, node_id) != ABSENT:
        return Fault.GENE_ALREADY_THERE
    at = draft.extent.nodes
    if at == len(draft.nodes):
        return Fault.NO_ROOM
    while at > 0 and draft.nodes[at - 1].id > node_id:
        draft.nodes[at] = draft.nodes[at - 1]
        at -= 1
    node = draft.nodes[at]
    node.id, node.changed = node_id, draft.extent.generation
    node.kind = NodeKind.OUTPUT if node_id < draft.extent.first_hidden else NodeKind.HIDDEN
    node.activation, node.aggregation = activation, Aggregation.SUM
    node.has_bias, node.bias, node.response, node.time_constant = 0, 0.0, 1.0, 1.0
    draft.extent.nodes += 1
    return Fault.NONE


@compiled
def change_gene(draft: Draft, edit: int, gene: int, value: float) -> Fault:
    """Any edit but an addition."""
    if edit == Edit.SET_WEIGHT or edit == Edit.SET_ENABLED or edit == Edit.REMOVE_CONNECTION:
        at = find_connection(draft, gene)
        return Fault.NO_SUCH_GENE if at == ABSENT else _change_connection(draft, edit, at, value)
    at = find_node(draft, gene)
    if at == ABSENT:
        return Fault.NO_SUCH_GENE
    if edit == Edit.REMOVE_NODE:
        return _remove_node(draft, at)
    return _change_node(draft.nodes[at], edit, value, draft.extent.generation)


@inlined
def _is_code(value: float, count: int) -> bool:
    return 0 <= value < count and value == int(value)


@inlined
def _change_connection(draft: Draft, edit: int, at: int, value: float) -> Fault:
    connection = draft.connections[at]
    if edit == Edit.SET_WEIGHT:
        connection.weight = value
        return Fault.NONE
    if not _is_code(value, 2):
        return Fault.VALUE_OUT_OF_RANGE
    draft.nodes[find_node(draft, as_int(connection.target))].changed = draft.extent.generation
    if edit == Edit.SET_ENABLED:
        connection.enabled = value
    else:
        draft.extent.connections -= 1
        for later in range(at, draft.extent.connections):
            draft.connections[later] = draft.connections[later + 1]
    return Fault.NONE


@inlined
def _remove_node(draft: Draft, at: int) -> Fault:
    node_id = draft.nodes[at].id
    for connection in draft.connections[: draft.extent.connections]:
        if connection.source == node_id or connection.target == node_id:
            return Fault.NODE_STILL_CONNECTED
    draft.extent.nodes -= 1
    for later in range(at, draft.extent.nodes):
        draft.nodes[later] = draft.nodes[later + 1]
    return Fault.NONE


@inlined
def _change_node(node: Record, edit: int, value: float, generation: int) -> Fault:
    restructured = edit > Edit.SET_TIME_CONSTANT or (edit == Edit.SET_BIAS and not node.has_bias)
    is_hidden_kind = value == NodeKind.HIDDEN.value or value == NodeKind.LTC.value
    if edit == Edit.SET_BIAS:
        node.has_bias, node.bias = 1, value
    elif edit == Edit.REMOVE_BIAS:
        node.has_bias, node.bias = 0, 0.0
    elif edit == Edit.SET_RESPONSE:
        node.response = value
    elif edit == Edit.SET_TIME_CONSTANT and value > 0:
        node.time_constant = value
    elif edit == Edit.SET_KIND and is_hidden_kind and node.kind != NodeKind.OUTPUT:
        node.kind = value
    elif edit == Edit.SET_ACTIVATION and _is_code(value, _ACTIVATIONS):
        node.activation = value
    elif edit == Edit.SET_AGGREGATION and _is_code(value, _AGGREGATIONS):
        node.aggregation = value
    else:
        return Fault.VALUE_OUT_OF_RANGE
    if restructured:
        node.changed = generation
    return Fault.NONE
