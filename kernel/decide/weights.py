"""The operators that move weights. Biases count as weights, and so does an LTC neuron's target."""

import numpy as np

from .. import maths
from ..arrays import Array, Record
from ..codes import Edit, NodeKind
from ..edits import Draft
from ..genes import Genes
from ..jit import as_int, inlined
from ..rng import around_zero, below, chance, uniform
from .bench import Log, log_edit, offer
from .wiring import clear_marks


@inlined
def log_weight(log: Log, edit: Edit, gene: int, old: float, new: float, limit: float) -> float:
    """Log the new value, unless clipping and rounding leave the old one. Returns what stands."""
    stored = np.float32(maths.clip(new, -limit, limit))
    if stored != old:
        log_edit(log, edit, as_int(gene), np.float64(stored))
    return stored  # type: ignore[return-value]


@inlined
def _nudged(stream: Record, weights: Record, old: float, step: float, scale: float) -> float:
    if chance(stream, weights.replace_rate):
        return around_zero(stream, scale * weights.replace_range)
    return old + around_zero(stream, scale * step)


@inlined
def mutate_weights(
    draft: Draft, log: Log, stream: Record, weights: Record, strength: float
) -> None:
    """Perturb or redraw some of the weights, and at least one."""
    extent, limit = draft.extent, weights.limit
    step = strength * maths.exp(-maths.LN2 * weights.spread * uniform(stream))
    # A bias is listed as the complement of its neuron's position.
    for at in range(extent.nodes):
        offer(log, ~at, draft.nodes[at].has_bias != 0)
    for at in range(extent.connections):
        offer(log, at, draft.connections[at].enabled != 0)
    count, log.tally.offers = log.tally.offers, 0
    sure = below(stream, count)
    for nth in range(count):
        offer(log, as_int(log.offers[nth]), (nth == sure) | chance(stream, weights.share))
    count, log.tally.offers = log.tally.offers, 0
    for nth in range(count):
        at = log.offers[nth]
        if at < 0:
            node = draft.nodes[~at]
            new = _nudged(stream, weights, node.bias, step, weights.bias_scale)
            node.bias = log_weight(log, Edit.SET_BIAS, node.id, node.bias, new, limit)
        else:
            gene = draft.connections[at]
            new = _nudged(stream, weights, gene.weight, step, 1.0)
            gene.weight = log_weight(log, Edit.SET_WEIGHT, gene.innovation, gene.weight, new, limit)
    for at in range(extent.nodes):
        node = draft.nodes[at]
        if node.kind == NodeKind.LTC and chance(stream, weights.share):
            new = _nudged(stream, weights, node.response, step, 1.0)
            node.response = log_weight(log, Edit.SET_RESPONSE, node.id, node.response, new, limit)


@inlined
def shift_weights(
    draft: Draft,
    log: Log,
    gaps: Array,
    genes: Genes,
    pair: tuple[int, int],
    scale: float,
    limit: float,
) -> None:
    """Add `scale` times the gap between a pair's weights, where both have the gene too.

    `gaps` has an entry for each gene number. That beats a merge, whose branches are random.
    """
    stamp = 2 * clear_marks(log.tally)
    for nth in range(2):
        index = pair[nth]
        for at in range(genes.node_offsets[index], genes.node_offsets[index + 1]):
            node = genes.nodes[at]
            _enter(gaps[node.id], stamp, nth, node.has_bias != 0, node.bias)
        for at in range(genes.connection_offsets[index], genes.connection_offsets[index + 1]):
            gene = genes.connections[at]
            _enter(gaps[gene.innovation], stamp, nth, True, gene.weight)
    for at in range(draft.extent.nodes):
        node, gap = draft.nodes[at], gaps[draft.nodes[at].id]
        if (gap.stamp == stamp + 1) & node.has_bias:
            new = node.bias + scale * gap.size
            node.bias = log_weight(log, Edit.SET_BIAS, node.id, node.bias, new, limit)
    for at in range(draft.extent.connections):
        gene, gap = draft.connections[at], gaps[draft.connections[at].innovation]
        if (gap.stamp == stamp + 1) & gene.enabled:
            new = gene.weight + scale * gap.size
            gene.weight = log_weight(log, Edit.SET_WEIGHT, gene.innovation, gene.weight, new, limit)


@inlined
def _enter(gap: Record, stamp: int, nth: int, is_there: bool, weight: float) -> None:
    """An entry has `stamp` once the first genome has the gene, and one more once both do."""
    counts = is_there & ((nth == 0) | (gap.stamp == stamp))
    gap.size = weight if nth == 0 else gap.size - weight
    gap.stamp = (stamp + nth) * counts
