"""Mutating as if each input had mean 0 and deviation 1, while the genes stay those for raw inputs.

A draft is standardised when it is loaded, so no operator knows of the inputs' units, nor of the
gain on the outputs' weights. Each mutation's edits are then turned into edits of the raw genes.
"""

from typing import NamedTuple

import numpy as np

from ... import limits
from ...codes import Aggregation, Edit, NodeKind
from ...genes.edits import Draft, find_connection
from ...genes.moments import Units
from ...genes.shifts import clipped_weight
from ...numeric.arrays import Array, frozen
from ...numeric.jit import as_int, compiled, inlined
from .edit_log import EditLog, log_edit

_UNKNOWN = Units(frozen(np.empty(0)), frozen(np.empty(0)), 1.0)


class Scales(NamedTuple):
    mean: Array  # this and the next have a value for each input, or none until some are observed
    spread: Array
    gain: float  # a raw weight into an output is this many times its standardised one
    reach: float  # the most by which any raw weight or bias exceeds its standardised size
    offset: Array  # by node id: what the inputs' means added to its sum after the last mutation
    latest: Array  # scratch, for the same after this one

    @classmethod
    def of(cls, units: Units | None, gain: float, offset: Array, latest: Array) -> "Scales":
        mean, spread, reach = units or _UNKNOWN
        return cls(mean, spread, gain, reach * max(gain, 1.0), offset, latest)


@inlined
def is_scaled(scales: Scales) -> bool:
    return len(scales.mean) > 0 or scales.gain != 1.0


@inlined
def raw_limit(limit: float, reach: float) -> float:
    """What a limit on standardised weights allows the raw ones."""
    return min(limit * reach, limits.WEIGHT_MAX)


@inlined
def _gain(draft: Draft, scales: Scales, node_id: int) -> float:
    return scales.gain if node_id < draft.extent.first_hidden else 1.0


@inlined
def _spread(scales: Scales, source: int) -> float:
    return scales.spread[source] if source < len(scales.spread) else 1.0


@inlined
def _gene_value(value: float) -> float:
    return np.float64(clipped_weight(value, limits.WEIGHT_MAX))


@inlined
def _add_up_offsets(draft: Draft, scales: Scales, offsets: Array) -> None:
    """Of a standardised draft. Only a sum has an offset that a bias can take away."""
    for node in draft.nodes[: draft.extent.nodes]:
        offsets[node.id] = 0.0
    for link in draft.connections[: draft.extent.connections]:
        if link.enabled and link.source < len(scales.mean):
            offsets[link.target] += (
                link.weight * scales.mean[link.source] / scales.spread[link.source]
            )
    for node in draft.nodes[: draft.extent.nodes]:
        is_sum = node.aggregation == Aggregation.SUM and node.kind != NodeKind.LTC
        offsets[node.id] *= node.response if is_sum else 0.0


@compiled
def standardise(draft: Draft, scales: Scales) -> None:
    for link in draft.connections[: draft.extent.connections]:
        unit = _gain(draft, scales, as_int(link.target)) / _spread(scales, as_int(link.source))
        link.weight = _gene_value(link.weight / unit)
    _add_up_offsets(draft, scales, scales.offset)
    for node in draft.nodes[: draft.extent.nodes]:
        node.bias = _gene_value(
            node.bias / _gain(draft, scales, as_int(node.id)) + scales.offset[node.id]
        )


@compiled
def to_raw_edits(draft: Draft, log: EditLog, scales: Scales) -> None:
    """Rewrite the edits of the mutation under way, and add one for each bias that must follow."""
    _add_up_offsets(draft, scales, scales.latest)
    for at in range(log.counts.ended_edits, min(log.counts.edits, len(log.edit))):
        edit, gene = log.edit[at], as_int(log.gene[at])
        if edit == Edit.SET_WEIGHT or edit == Edit.ADD_CONNECTION:
            link = draft.connections[find_connection(draft, gene)]
            unit = _gain(draft, scales, as_int(link.target)) / _spread(scales, as_int(link.source))
            log.value[at] = _gene_value(log.value[at] * unit)
        elif edit == Edit.ADD_NODE:
            scales.offset[gene] = 0.0
        elif edit == Edit.SET_BIAS:
            scales.offset[gene] = scales.latest[gene]
            log.value[at] = _gene_value(
                _gain(draft, scales, gene) * (log.value[at] - scales.latest[gene])
            )
    for node in draft.nodes[: draft.extent.nodes]:
        if scales.offset[node.id] != scales.latest[node.id]:
            scales.offset[node.id], node.has_bias = scales.latest[node.id], 1
            bias = _gain(draft, scales, as_int(node.id)) * (node.bias - scales.latest[node.id])
            log_edit(log, Edit.SET_BIAS, as_int(node.id), _gene_value(bias))
