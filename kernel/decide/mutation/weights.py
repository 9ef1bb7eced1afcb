"""The operators that move weights. Biases count as weights, and so does an LTC neuron's target."""

from typing import Any

from ...codes import Edit, NodeKind
from ...genes import Genes
from ...genes.edits import Draft
from ...numeric import maths
from ...numeric.arrays import Array
from ...numeric.jit import as_int, inlined
from ...numeric.rng import Stream, around_zero, below, chance, uniform
from ...settings.schema import WeightSettings
from .edit_log import EditLog, add_candidate, close_draw, log_weight
from .reachability import clear_marks


@inlined
def _nudged(
    stream: Stream, weights: WeightSettings, old: float, step: float, scale: float
) -> float:
    """A weight after a step, or a new one."""
    if chance(stream, weights.replace_rate):
        return around_zero(stream, scale * weights.replace_range)
    return old + around_zero(stream, scale * step)


@inlined
def mutate_weights(
    draft: Draft, log: EditLog, stream: Stream, weights: WeightSettings, strength: float
) -> None:
    """Perturb or redraw some of the weights, and at least one."""
    nodes, limit = draft.extent.nodes, weights.limit
    step = strength * maths.exp(-maths.LN2 * weights.spread * uniform(stream))
    for nth in range(_choose_weights(draft, log, stream, weights.share)):
        at = log.candidates[nth]
        if at < nodes:
            node = draft.nodes[at]
            new = _nudged(stream, weights, node.bias, step, weights.bias_scale)
            node.bias = log_weight(log, Edit.SET_BIAS, node.id, node.bias, new, limit)
        else:
            gene = draft.connections[at - nodes]
            new = _nudged(stream, weights, gene.weight, step, 1.0)
            gene.weight = log_weight(log, Edit.SET_WEIGHT, gene.innovation, gene.weight, new, limit)
    for at in range(nodes):
        node = draft.nodes[at]
        if node.kind == NodeKind.LTC and chance(stream, weights.share):
            new = _nudged(stream, weights, node.response, step, 1.0)
            node.response = log_weight(log, Edit.SET_RESPONSE, node.id, node.response, new, limit)


@inlined
def _choose_weights(draft: Draft, log: EditLog, stream: Stream, share: float) -> int:
    """Draw a share of the biases and enabled weights, and at least one. Returns how many.

    They are left in the log's candidates, as positions among the nodes and then the connections.
    """
    nodes = draft.extent.nodes
    for at in range(nodes):
        add_candidate(log, at, draft.nodes[at].has_bias != 0)
    for at in range(draft.extent.connections):
        add_candidate(log, nodes + at, draft.connections[at].enabled != 0)
    count = close_draw(log)
    sure = below(stream, count)
    for nth in range(count):
        add_candidate(log, as_int(log.candidates[nth]), (nth == sure) | chance(stream, share))
    return close_draw(log)


@inlined
def shift_weights(
    draft: Draft,
    log: EditLog,
    gaps: Array,
    genes: Genes,
    pair: tuple[int, int],
    scale: float,
    limit: float,
) -> None:
    """Add `scale` times the gap between a pair's weights, where both have the gene too.

    `gaps` has an entry for each gene number. That beats a merge, whose branches are random.
    """
    stamp = 2 * clear_marks(log.counts)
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
def _enter(gap: Any, stamp: int, nth: int, is_there: bool, weight: float) -> None:
    """An entry has `stamp` once the first genome has the gene, and one more once both do."""
    counts = is_there & ((nth == 0) | (gap.stamp == stamp))
    gap.size = weight if nth == 0 else gap.size - weight
    gap.stamp = (stamp + nth) * counts
