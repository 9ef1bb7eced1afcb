"""Genes: those of a whole population in flat arrays, and those of one genome as objects."""

from typing import NamedTuple

import attrs
import numpy as np

from .arrays import Array, frozen, record_type
from .codes import Activation, Aggregation, NodeKind
from .jit import inlined

_PACKED = False  # not aligned, so that a gene's bytes are its value and nothing else
NODE = record_type(
    _PACKED,
    id="<i4",
    bias="<f4",
    response="<f4",
    time_constant="<f4",
    changed="<i4",  # the generation of the last change to its kind, functions or inputs
    kind="u1",
    activation="u1",
    aggregation="u1",
    has_bias="u1",
)
CONNECTION = record_type(
    _PACKED, innovation="<i4", source="<i4", target="<i4", weight="<f4", enabled="u1"
)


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
        return Genes(
            frozen(self.nodes[: self.node_offsets[-1]]),
            frozen(self.node_offsets),
            frozen(self.connections[: self.connection_offsets[-1]]),
            frozen(self.connection_offsets),
        )

    @property
    def node_counts(self) -> Array:
        return self.node_offsets[1:] - self.node_offsets[:-1]

    @property
    def connection_counts(self) -> Array:
        return self.connection_offsets[1:] - self.connection_offsets[:-1]

    def only(self, index: int) -> "Genes":
        """A copy of one genome's genes."""
        nodes = self.nodes[self.node_offsets[index] : self.node_offsets[index + 1]]
        first, stop = self.connection_offsets[index : index + 2]
        return Genes(
            nodes.copy(),
            np.array([0, len(nodes)], np.int64),
            self.connections[first:stop].copy(),
            np.array([0, stop - first], np.int64),
        ).sealed()


@inlined
def gene_count(genes: Genes, index: int) -> int:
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
    def from_rows(cls, genome_id: int, nodes: Array, connections: Array) -> "Genome":
        return cls(
            genome_id,
            tuple(_node(row) for row in nodes),
            tuple(Connection(i, s, t, w, bool(on)) for i, s, t, w, on in connections.tolist()),
        )

    @classmethod
    def of(cls, genome_id: int, genes: Genes, index: int) -> "Genome":
        own = genes.only(index)
        return cls.from_rows(genome_id, own.nodes, own.connections)


def _node(row: np.void) -> Node:
    return Node(
        id=int(row["id"]),
        kind=NodeKind(row["kind"]).name.lower(),
        activation=Activation(row["activation"]).name.lower(),
        aggregation=Aggregation(row["aggregation"]).name.lower(),
        bias=float(row["bias"]) if row["has_bias"] else None,
        response=float(row["response"]),
        time_constant=float(row["time_constant"]),
        changed=int(row["changed"]),
    )
