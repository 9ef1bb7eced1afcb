"""The step of differential evolution: a genome's weights move by the gap between two others'."""

from typing import NamedTuple

import numpy as np

from ..numeric import maths
from ..numeric.arrays import Array
from ..numeric.jit import inlined
from ..numeric.records import Record
from . import Genes


class Shift(Record):
    """The genome moves by `scale` times the weights of one parent, less those of another."""

    genome_id: int
    toward_id: int
    away_id: int
    scale: float
    limit: float  # weights are clipped to within this of 0


class Relatives(NamedTuple):
    """The generation that a shift takes its two genomes from."""

    genes: Genes
    first_id: int


@inlined
def clipped_weight(value: float, limit: float) -> float:
    """Within the limit, and rounded as a gene holds it."""
    return np.float32(maths.clip(value, -limit, limit))  # type: ignore[return-value]


@inlined
def shift_genes(
    nodes: Array, connections: Array, shift: Shift, relatives: Relatives, changes_max: int
) -> int:
    """Move the biases and enabled weights that all three genomes have. Returns how many changed.

    It stops early once it has made `changes_max` changes.
    """
    genes, changes = relatives.genes, 0
    toward, away = shift.toward_id - relatives.first_id, shift.away_id - relatives.first_id
    a, a_stop = genes.node_offsets[toward], genes.node_offsets[toward + 1]
    b, b_stop = genes.node_offsets[away], genes.node_offsets[away + 1]
    for node in nodes:
        while a < a_stop and genes.nodes[a].id < node.id:
            a += 1
        while b < b_stop and genes.nodes[b].id < node.id:
            b += 1
        if a == a_stop or b == b_stop or changes == changes_max:
            break
        high, low = genes.nodes[a], genes.nodes[b]
        gap = np.float64(high.bias) - low.bias
        bias = clipped_weight(node.bias + shift.scale * gap, shift.limit)
        is_shared = (high.id == node.id) & (low.id == node.id)
        moves = (
            is_shared & (node.has_bias & high.has_bias & low.has_bias != 0) & (bias != node.bias)
        )
        node.bias = bias if moves else node.bias
        changes += moves
    a, a_stop = genes.connection_offsets[toward], genes.connection_offsets[toward + 1]
    b, b_stop = genes.connection_offsets[away], genes.connection_offsets[away + 1]
    for link in connections:
        while a < a_stop and genes.connections[a].innovation < link.innovation:
            a += 1
        while b < b_stop and genes.connections[b].innovation < link.innovation:
            b += 1
        if a == a_stop or b == b_stop or changes == changes_max:
            break
        first, second = genes.connections[a], genes.connections[b]
        gap = np.float64(first.weight) - second.weight
        weight = clipped_weight(link.weight + shift.scale * gap, shift.limit)
        is_shared = (first.innovation == link.innovation) & (second.innovation == link.innovation)
        moves = is_shared & (link.enabled != 0) & (weight != link.weight)
        link.weight = weight if moves else link.weight
        changes += moves
        a += first.innovation == link.innovation
        b += second.innovation == link.innovation
    return changes
