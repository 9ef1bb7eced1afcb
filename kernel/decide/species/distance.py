"""Compatibility distance, as NEAT defines it and as neat-python does."""

import numpy as np

from ...genes import Genes, connection_span, node_span
from ...numeric.jit import compiled, inlined
from ...settings.schema import SpeciesSettings


@inlined
def distance(
    genes: Genes, index: int, others: Genes, other: int, settings: SpeciesSettings
) -> float:
    """NEAT's delta. A bias counts as a connection from a bias input would, but is never excess."""
    a, a_stop = genes.connection_offsets[index], genes.connection_offsets[index + 1]
    b, b_stop = others.connection_offsets[other], others.connection_offsets[other + 1]
    a_size, b_size = a_stop - a, b_stop - b
    matching, gap = 0, 0.0
    while a < a_stop and b < b_stop:
        left, right = genes.connections[a], others.connections[b]
        matches = left.innovation == right.innovation  # as a factor, since a branch would be random
        gap += matches * abs(np.float64(left.weight) - right.weight)
        matching += matches
        a += left.innovation <= right.innovation
        b += left.innovation >= right.innovation
    excess = a_stop - a + b_stop - b

    b, b_stop = others.node_offsets[other], others.node_offsets[other + 1]
    for at in range(b, b_stop):
        b_size += others.nodes[at].has_bias
    for at in range(genes.node_offsets[index], genes.node_offsets[index + 1]):
        node = genes.nodes[at]
        a_size += node.has_bias
        while b < b_stop and others.nodes[b].id < node.id:
            b += 1
        if (
            b < b_stop
            and others.nodes[b].id == node.id
            and node.has_bias & others.nodes[b].has_bias
        ):
            gap += abs(np.float64(node.bias) - others.nodes[b].bias)
            matching += 1

    disjoint, larger = a_size + b_size - 2 * matching - excess, max(a_size, b_size)
    divisor = larger if larger >= max(settings.normalise_from, 1) else 1
    structure = (settings.excess * excess + settings.disjoint * disjoint) / divisor
    return float(structure + settings.weight * gap / max(matching, 1))


@compiled
def distance_per_gene(
    genes: Genes, index: int, others: Genes, other: int, settings: SpeciesSettings
) -> float:
    """neat-python's: a gene's functions and its being enabled count, as well as its numbers."""
    nodes = genes.nodes[node_span(genes, index)]
    theirs = others.nodes[node_span(others, other)]
    b, matching, gap = 0, 0, 0.0
    for node in nodes:
        while b < len(theirs) and theirs[b].id < node.id:
            b += 1
        if b < len(theirs) and theirs[b].id == node.id:
            twin, matching = theirs[b], matching + 1
            gap += abs(np.float64(node.bias) - twin.bias)
            gap += abs(np.float64(node.response) - twin.response)
            gap += abs(np.float64(node.time_constant) - twin.time_constant)
            gap += (node.activation != twin.activation) + (node.aggregation != twin.aggregation)
    total = settings.per_gene_nodes * _mean_gap(len(nodes), len(theirs), matching, gap, settings)

    links = genes.connections[connection_span(genes, index)]
    twins, b, matching, gap = others.connections[connection_span(others, other)], 0, 0, 0.0
    for link in links:
        while b < len(twins) and twins[b].innovation < link.innovation:
            b += 1
        if b < len(twins) and twins[b].innovation == link.innovation:
            switched = settings.per_gene_enabled * (link.enabled != twins[b].enabled)
            gap += abs(np.float64(link.weight) - twins[b].weight) + switched
            matching += 1
    return total + _mean_gap(len(links), len(twins), matching, gap, settings)


@inlined
def _mean_gap(
    ours: int, theirs: int, matching: int, gap: float, settings: SpeciesSettings
) -> float:
    """The distance of one kind of gene, for each gene that the larger genome has."""
    disjoint = ours + theirs - 2 * matching
    return (settings.weight * gap + settings.disjoint * disjoint) / max(ours, theirs, 1)
