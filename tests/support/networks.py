"""Networks written by hand."""

import numpy as np

from evotape.kernel.codes import NodeKind, Recurrence
from evotape.kernel.genes import Genes
from evotape.kernel.networks.network import GenomeSelection, Networks
from evotape.kernel.state import Setup


def network_of(inputs, nodes, links, defaults=(0.0,)):
    """`nodes` maps ids to fields, by default an identity sum. A link is source, target, weight."""
    genes = Genes.with_room(1, len(nodes), len(links))
    genes.node_offsets[1], genes.connection_offsets[1] = len(nodes), len(links)
    for row, (node_id, fields) in zip(genes.nodes, sorted(nodes.items()), strict=True):
        kind = NodeKind.OUTPUT if node_id < inputs + len(defaults) else NodeKind.HIDDEN
        given = {"id": node_id, "kind": kind, "response": 1, "time_constant": 1} | fields
        for name in row.dtype.names:
            row[name] = given.get(name, name == "has_bias")
    genes.connections[:] = [(1000 + at, *link, 1) for at, link in enumerate(links)]
    setup = Setup(inputs, len(defaults), False, Recurrence.ORDERED)
    genomes = GenomeSelection(genes.sealed(), np.zeros(1, np.int64), 0)
    return Networks.build(genomes, setup, np.array(defaults, float))[0]
