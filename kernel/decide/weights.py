"""The operators that move weights. Biases count as weights, and so does an LTC neuron's target."""

import numpy as np

from .. import maths
from ..arrays import Record
from ..codes import Edit, NodeKind
from ..edits import Draft
from ..genes import Genes
from ..jit import as_int, compiled, inlined
from ..rng import around_zero, below, chance, uniform
from .bench import Log, log_edit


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


@compiled
def mutate_weights(
    draft: Draft, log: Log, stream: Record, weights: Record, strength: float
) -> None:
    """Perturb or redraw some of the weights, and at least one."""
    extent, limit = draft.extent, weights.limit
    step = strength * maths.exp(-maths.LN2 * weights.spread * uniform(stream))
    count = 0
    for at in range(extent.nodes):
        count += draft.nodes[at].has_bias
    for at in range(extent.connections):
        count += draft.connections[at].enabled
    countdown = below(stream, count)  # to the one that is touched for certain
    for at in range(extent.nodes):
        node = draft.nodes[at]
        if node.has_bias and (countdown == 0) | chance(stream, weights.share):
            new = _nudged(stream, weights, node.bias, step, weights.bias_scale)
            node.bias = log_weight(log, Edit.SET_BIAS, node.id, node.bias, new, limit)
        countdown -= node.has_bias
        if node.kind == NodeKind.LTC and chance(stream, weights.share):
            new = _nudged(stream, weights, node.response, step, 1.0)
            node.response = log_weight(log, Edit.SET_RESPONSE, node.id, node.response, new, limit)
    for at in range(extent.connections):
        gene = draft.connections[at]
        if gene.enabled and (countdown == 0) | chance(stream, weights.share):
            new = _nudged(stream, weights, gene.weight, step, 1.0)
            gene.weight = log_weight(log, Edit.SET_WEIGHT, gene.innovation, gene.weight, new, limit)
        countdown -= gene.enabled


@compiled
def combine_weights(
    draft: Draft,
    log: Log,
    genes: Genes,
    pair: tuple[int, int],
    factors: tuple[float, float, float],
    limit: float,
) -> None:
    """Where both of a pair have the gene too, mix the draft's weight and theirs by `factors`."""
    own, of_first, of_second = factors
    a, a_stop = genes.node_offsets[pair[0]], genes.node_offsets[pair[0] + 1]
    b, b_stop = genes.node_offsets[pair[1]], genes.node_offsets[pair[1] + 1]
    for at in range(draft.extent.nodes):
        node = draft.nodes[at]
        while a < a_stop and genes.nodes[a].id < node.id:
            a += 1
        while b < b_stop and genes.nodes[b].id < node.id:
            b += 1
        if a == a_stop or b == b_stop:
            break
        first, second = genes.nodes[a], genes.nodes[b]
        if first.id == second.id == node.id and first.has_bias & second.has_bias & node.has_bias:
            new = own * node.bias + (of_first * first.bias + of_second * second.bias)
            node.bias = log_weight(log, Edit.SET_BIAS, node.id, node.bias, new, limit)
    a, a_stop = genes.connection_offsets[pair[0]], genes.connection_offsets[pair[0] + 1]
    b, b_stop = genes.connection_offsets[pair[1]], genes.connection_offsets[pair[1] + 1]
    for at in range(draft.extent.connections):
        gene = draft.connections[at]
        while a < a_stop and genes.connections[a].innovation < gene.innovation:
            a += 1
        while b < b_stop and genes.connections[b].innovation < gene.innovation:
            b += 1
        if a == a_stop or b == b_stop:
            break
        left, right = genes.connections[a], genes.connections[b]
        if gene.enabled and left.innovation == right.innovation == gene.innovation:
            new = own * gene.weight + (of_first * left.weight + of_second * right.weight)
            gene.weight = log_weight(log, Edit.SET_WEIGHT, gene.innovation, gene.weight, new, limit)
