"""Single genomes as bytes, which is the cheapest way to keep many apart and to join them again."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ..numeric.arrays import Array
from . import NO_GENES, Genes

#: Its node genes, and its connection genes.
PackedGenome: TypeAlias = tuple[bytes, bytes]


def packed(genes: Genes, rows: Array) -> list[PackedGenome]:
    nodes = _cut(genes.nodes, genes.node_offsets, rows)
    return list(zip(nodes, _cut(genes.connections, genes.connection_offsets, rows), strict=True))


def with_packed(genes: Genes, more: Sequence[PackedGenome]) -> Genes:
    """These genomes, and then those."""
    nodes, connections = zip(*more, strict=True)
    return Genes(
        *_joined(genes.nodes, genes.node_offsets, nodes),
        *_joined(genes.connections, genes.connection_offsets, connections),
    ).sealed()


def side_by_side(parts: Sequence[Genes]) -> Genes:
    """The first genome of each of these."""
    return with_packed(NO_GENES, [packed(each, np.array([0]))[0] for each in parts])


def _cut(genes: Array, offsets: Array, rows: Array) -> list[bytes]:
    data, ends = genes.view(np.uint8).data, offsets * genes.itemsize
    spans = zip(ends[rows].tolist(), ends[rows + 1].tolist(), strict=True)
    return [bytes(data[start:stop]) for start, stop in spans]


def _joined(genes: Array, offsets: Array, more: Sequence[bytes]) -> tuple[Array, Array]:
    data = b"".join([genes[: offsets[-1]].view(np.uint8).data, *more])
    ends = offsets[-1] + np.cumsum([len(each) for each in more]) // genes.itemsize
    return np.frombuffer(data, genes.dtype), np.append(offsets, ends)
