"""The few edits that a gene can undergo. Every operator is a list of them."""

from enum import IntEnum
from typing import NamedTuple, NoReturn, TypeAlias

import numpy as np

from ..codes import FIRST_OWN_ACTIVATION, Activation, Aggregation, Edit, GeneKind, NodeKind
from ..errors import ImpossibleEventError
from ..numeric.arrays import Array
from ..numeric.jit import as_int, compiled, inlined
from ..numeric.records import Record
from . import Genes, NodeGene

ABSENT = -1
_ACTIVATIONS, _AGGREGATIONS = len(Activation), len(Aggregation)


class Extent(Record):
    """How much of a draft's room is in use, and the facts of the run that edits need."""

    nodes: int
    connections: int
    inputs: int
    first_hidden: int  # lower node ids are those of inputs and outputs
    generation: int
    own_activations: int  # how many the run has defined


EXTENT = Extent.dtype
RunFacts: TypeAlias = tuple[int, int, int, int]  # the last four fields of an Extent


@inlined
def describe_run(extent: Extent, facts: RunFacts) -> None:
    extent.inputs, extent.first_hidden, extent.generation, extent.own_activations = facts


class Draft(NamedTuple):
    """One genome being edited, at the start of arrays that have room for it to grow."""

    nodes: Array
    connections: Array
    extent: Extent


class Fault(IntEnum):
    """Why an edit or a birth is impossible. Compiled code returns one, as it cannot raise."""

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


def refuse(fault: int, kind: str) -> NoReturn:
    """A fault reaches Python as its number, as numba takes microseconds to make a member of it."""
    raise ImpossibleEventError(f"{kind}: {Fault(fault).words}")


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
    """Insert an enabled connection, in order of innovation."""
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
    if not _is_activation(activation, draft.extent):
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
    return _change_node(draft.nodes[at], edit, value, draft.extent)


@inlined
def _is_code(value: float, count: int) -> bool:
    """Whether an edit's value is one of the first `count` whole numbers."""
    return 0 <= value < count and value == int(value)


@inlined
def _is_activation(value: float, extent: Extent) -> bool:
    is_own = _is_code(value - FIRST_OWN_ACTIVATION, extent.own_activations)
    return is_own or _is_code(value, _ACTIVATIONS)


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
    """Its connections must have been removed first."""
    node_id = draft.nodes[at].id
    for connection in draft.connections[: draft.extent.connections]:
        if connection.source == node_id or connection.target == node_id:
            return Fault.NODE_STILL_CONNECTED
    draft.extent.nodes -= 1
    for later in range(at, draft.extent.nodes):
        draft.nodes[later] = draft.nodes[later + 1]
    return Fault.NONE


@inlined
def _change_node(node: NodeGene, edit: int, value: float, extent: Extent) -> Fault:
    """A change to more than a number marks the neuron as changed in this generation."""
    sets_number = edit == Edit.SET_RESPONSE or edit == Edit.SET_TIME_CONSTANT
    restructured = not (sets_number or (edit == Edit.SET_BIAS and node.has_bias))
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
        node.kind = int(value)
    elif edit == Edit.SET_ACTIVATION and _is_activation(value, extent):
        node.activation = int(value)
    elif edit == Edit.SET_AGGREGATION and _is_code(value, _AGGREGATIONS):
        node.aggregation = int(value)
    else:
        return Fault.VALUE_OUT_OF_RANGE
    if restructured:
        node.changed = extent.generation
    return Fault.NONE


class Edits(NamedTuple):
    """A list of edits for each of some genomes, end to end."""

    genome_id: Array
    length: Array
    edit: Array
    gene: Array
    value: Array


@inlined
def apply_edits(draft: Draft, edits: Edits, start: int, stop: int, innovations: Array) -> Fault:
    """Make the edits at these positions of the lists, or stop at the first that is impossible."""
    # Weights and biases mostly come in order, so a short scan beats a search.
    link = node = 0
    for at in range(start, stop):
        edit, gene, value = as_int(edits.edit[at]), as_int(edits.gene[at]), edits.value[at]
        if not np.isfinite(value):
            return Fault.VALUE_OUT_OF_RANGE
        if edit == Edit.SET_WEIGHT:
            while link < draft.extent.connections and draft.connections[link].innovation < gene:
                link += 1
            if link < draft.extent.connections and draft.connections[link].innovation == gene:
                draft.connections[link].weight = value
                continue
        elif edit == Edit.SET_BIAS:
            while node < draft.extent.nodes and draft.nodes[node].id < gene:
                node += 1
            is_there = node < draft.extent.nodes and draft.nodes[node].id == gene
            if is_there and draft.nodes[node].has_bias:
                draft.nodes[node].bias = value
                continue
        if edit == Edit.ADD_NODE or edit == Edit.ADD_CONNECTION:
            fault = _add(draft, edit, gene, np.float64(value), innovations)
        else:
            fault = change_gene(draft, edit, gene, np.float64(value))
        if fault != Fault.NONE:
            return fault
    return Fault.NONE


@inlined
def _add(draft: Draft, edit: int, gene: int, value: float, innovations: Array) -> Fault:
    """Add a gene, whose innovation says what it is."""
    row = gene - draft.extent.first_hidden
    if edit == Edit.ADD_NODE and draft.extent.inputs <= gene and row < 0:
        return add_node(draft, gene, value)  # an output
    kind = GeneKind.NODE if edit == Edit.ADD_NODE else GeneKind.CONNECTION
    if not 0 <= row < len(innovations) or innovations[row].kind != kind:
        return Fault.NO_SUCH_GENE
    if edit == Edit.ADD_NODE:
        return add_node(draft, gene, value)
    source, target = as_int(innovations[row].source), as_int(innovations[row].target)
    return add_connection(draft, gene, source, target, value)
