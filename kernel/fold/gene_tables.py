"""Genes as the three tables of a snapshot. The population has a set, and so has the champion."""

import numpy as np

from .. import limits
from ..batch import Batch, batch_class, column
from ..codes import Aggregation, GeneKind, NodeKind
from ..errors import require
from ..genes import CONNECTION, NODE, Genes
from ..genes.formulas import activation_names
from ..genes.innovations import Registry
from ..numeric.arrays import Array, offsets_of, within
from ..state import State
from .event import Tables


@batch_class
class SizeTable(Batch):
    kind = "sizes"
    nodes: Array = column("int32")
    connections: Array = column("int32")


@batch_class
class NodeTable(Batch):
    kind = "nodes"
    id: Array = column("int32")
    bias: Array = column("float32")
    response: Array = column("float32")
    time_constant: Array = column("float32")
    changed: Array = column("int32")
    node_kind: Array = column("uint8", NodeKind)
    activation: Array = column("uint8")
    aggregation: Array = column("uint8", Aggregation)
    has_bias: Array = column("bool")


@batch_class
class ConnectionTable(Batch):
    kind = "connections"
    innovation: Array = column("int32")
    weight: Array = column("float32")
    enabled: Array = column("bool")


def gene_tables(prefix: str) -> dict[str, type[Batch]]:
    return {prefix + table.kind: table for table in (SizeTable, NodeTable, ConnectionTable)}


def tabulate_genes(prefix: str, genes: Genes) -> Tables:
    links = (genes.connections[each.name] for each in ConnectionTable.columns)
    return {
        f"{prefix}sizes": SizeTable(genes.node_counts, genes.connection_counts),
        f"{prefix}nodes": NodeTable(*(genes.nodes[name] for name in NODE.names or ())),
        f"{prefix}connections": ConnectionTable(*links),
    }


def restore_genes(prefix: str, tables: Tables, count: int, state: State) -> Genes:
    """Those of `count` genomes, checked against the state's innovations."""
    sizes, node_table, links = (tables[name] for name in gene_tables(prefix))
    registry, inputs = state.registry, state.setup.inputs
    require(
        len(sizes) == count
        and len(node_table) + len(links) <= limits.GENES_MAX
        and min(sizes.nodes.min(), sizes.connections.min()) >= 0
        and sizes.nodes.sum(dtype=np.int64) == len(node_table)
        and sizes.connections.sum(dtype=np.int64) == len(links),
        "the gene counts do not add up",
    )
    require(within(links.innovation, registry.first, registry.stop), "no such connection")
    require(within(node_table.id, inputs, registry.stop), "no such node")
    nodes, connections = np.empty(len(node_table), NODE), np.empty(len(links), CONNECTION)
    for name, table_column in zip(NODE.names or (), NodeTable.columns, strict=True):
        nodes[name] = getattr(node_table, table_column.name)
    for table_column in ConnectionTable.columns:
        connections[table_column.name] = getattr(links, table_column.name)
    ends = registry.rows[links.innovation - registry.first]
    require((ends["kind"] == GeneKind.CONNECTION).all(), "no such connection")
    connections["source"], connections["target"] = ends["source"], ends["target"]
    genes = Genes(nodes, offsets_of(sizes.nodes), connections, offsets_of(sizes.connections))
    known = list(activation_names(state.population.formulas))
    require(np.isin(nodes["activation"], known).all(), "no such activation")
    _check_genes(genes, registry, inputs)
    return genes.sealed()


def _check_genes(genes: Genes, registry: Registry, inputs: int) -> None:
    """What the fold keeps true of every genome, and compiled code relies on."""
    nodes, connections = genes.nodes, genes.connections
    owners = np.arange(len(genes.node_counts)) << 32
    node_keys = owners.repeat(genes.node_counts) + nodes["id"]
    owners = owners.repeat(genes.connection_counts)
    require(
        (np.diff(node_keys) > 0).all() and (np.diff(owners + connections["innovation"]) > 0).all(),
        "genes are out of order",
    )
    sources = (owners + connections["source"])[connections["source"] >= inputs]
    ends = np.concatenate([sources, owners + connections["target"]])
    require(np.isin(ends, node_keys).all(), "a connection lacks one of its nodes")
    is_output = nodes["id"] < registry.first
    require(
        ((nodes["kind"] == NodeKind.OUTPUT) == is_output).all()
        and (nodes["kind"] != NodeKind.INPUT).all()
        and (nodes["time_constant"] > 0).all(),
        "a node is impossible",
    )
    values = (nodes["bias"], nodes["response"], nodes["time_constant"], connections["weight"])
    require(all(np.isfinite(each).all() for each in values), "a gene's value is not finite")
