"""Genes: those of a whole population in flat arrays, and those of one genome as objects."""

from collections.abc import Mapping
from typing import NamedTuple

import attrs
import numpy as np

from ..codes import Aggregation, NodeKind
from ..numeric.arrays import Array, copy_of, freeze_all, frozen, frozen_copy_of
from ..numeric.jit import inlined
from ..numeric.records import Byte, Float32, Int32, Record
from .formulas import Formulas, activation_names


class NodeGene(Record, packed=True):
    id: Int32
    bias: Float32
    response: Float32
    time_constant: Float32
    changed: Int32  # the generation of the last change to its kind, functions or inputs
    kind: Byte
    activation: Byte
    aggregation: Byte
    has_bias: Byte


class ConnectionGene(Record, packed=True):
    innovation: Int32
    source: Int32
    target: Int32
    weight: Float32
    enabled: Byte


NODE, CONNECTION = NodeGene.dtype, ConnectionGene.dtype


class Genes(NamedTuple):
    """Genome `i` owns the rows from offset `i` to offset `i + 1`, sorted by innovation.

    Nodes and connections are numbered from one sequence: inputs, outputs, then innovations.
    """

    nodes: Array
    node_offsets: Array
    connections: Array
    connection_offsets: Array

    @classmethod
    def with_room(cls, genomes: int, nodes: int, connections: int) -> "Genes":
        return cls(
            np.empty(nodes, NODE),
            np.zeros(genomes + 1, np.int64),
            np.empty(connections, CONNECTION),
            np.zeros(genomes + 1, np.int64),
        )

    def sealed(self) -> "Genes":
        """Read-only, and without the room that was not used."""
        nodes, node_offsets, connections, connection_offsets = self
        nodes, connections = nodes[: node_offsets[-1]], connections[: connection_offsets[-1]]
        genes = Genes(nodes, node_offsets, connections, connection_offsets)
        freeze_all(genes)
        return genes

    def writable(self) -> "Genes":
        """A copy whose values can be changed. It shares the offsets, so its structure cannot."""
        nodes, node_offsets, connections, connection_offsets = self
        return Genes(copy_of(nodes), node_offsets, copy_of(connections), connection_offsets)

    @property
    def node_counts(self) -> Array:
        return self.node_offsets[1:] - self.node_offsets[:-1]

    @property
    def connection_counts(self) -> Array:
        return self.connection_offsets[1:] - self.connection_offsets[:-1]

    def only(self, index: int) -> "Genes":
        """A copy of one genome's genes."""
        nodes = self.nodes[self.node_offsets[index] : self.node_offsets[index + 1]]
        links = self.connections[
            self.connection_offsets[index] : self.connection_offsets[index + 1]
        ]
        offsets = frozen(np.array((0, len(nodes), 0, len(links)), np.int64))
        return Genes(frozen_copy_of(nodes), offsets[:2], frozen_copy_of(links), offsets[2:])


NO_GENES = Genes.with_room(0, 0, 0).sealed()


def choose_genes(chosen: Array, these: Genes, others: Genes) -> Genes:
    """Each genome from `these` if it is chosen, or else from `others`, which has the same shape."""
    nodes = np.where(chosen.repeat(these.node_counts), these.nodes, others.nodes)
    is_chosen = chosen.repeat(these.connection_counts)
    connections = np.where(is_chosen, these.connections, others.connections)
    return these._replace(nodes=frozen(nodes), connections=frozen(connections))


@inlined
def node_span(genes: Genes, index: int) -> slice:
    """Where one genome's nodes are."""
    return slice(genes.node_offsets[index], genes.node_offsets[index + 1])


@inlined
def connection_span(genes: Genes, index: int) -> slice:
    """Where one genome's connections are."""
    return slice(genes.connection_offsets[index], genes.connection_offsets[index + 1])


@inlined
def gene_count(genes: Genes, index: int) -> int:
    """A genome's nodes and connections, disabled ones too."""
    nodes = genes.node_offsets[index + 1] - genes.node_offsets[index]
    return nodes + genes.connection_offsets[index + 1] - genes.connection_offsets[index]  # type: ignore[no-any-return]


@attrs.frozen
class Node:
    """A neuron. It computes activation(bias + response * aggregation(weighted inputs))."""

    id: int
    kind: str
    activation: str
    aggregation: str
    bias: float | None
    response: float
    time_constant: float
    changed: int


@attrs.frozen
class Connection:
    innovation: int
    source: int
    target: int
    weight: float
    enabled: bool


@attrs.frozen
class Genome:
    """One genome, for people to read. Inputs have ids, but no node genes."""

    id: int
    nodes: tuple[Node, ...]
    connections: tuple[Connection, ...]

    @classmethod
    def from_rows(
        cls, genome_id: int, nodes: Array, connections: Array, formulas: Formulas
    ) -> "Genome":
        return cls(
            genome_id,
            tuple(_node(row, activation_names(formulas)) for row in nodes),
            tuple(Connection(i, s, t, w, bool(on)) for i, s, t, w, on in connections.tolist()),
        )

    @classmethod
    def of(cls, genome_id: int, genes: Genes, index: int, formulas: Formulas = ()) -> "Genome":
        own = genes.only(index)
        return cls.from_rows(genome_id, own.nodes, own.connections, formulas)


def _node(row: np.void, activations: Mapping[int, str]) -> Node:
    return Node(
        id=int(row["id"]),
        kind=NodeKind(row["kind"]).name.lower(),
        activation=activations[int(row["activation"])],
        aggregation=Aggregation(row["aggregation"]).name.lower(),
        bias=float(row["bias"]) if row["has_bias"] else None,
        response=float(row["response"]),
        time_constant=float(row["time_constant"]),
        changed=int(row["changed"]),
    )
