"""The operators that move weights. Biases count as weights, and so does an LTC neuron's target."""

from ...codes import Edit, NodeKind
from ...genes.edits import Draft
from ...genes.shifts import Relatives, shift_genes
from ...numeric import maths
from ...numeric.jit import as_int, inlined
from ...numeric.rng import Stream, around_zero, below, chance, uniform
from ...settings.schema import WeightSettings
from .edit_log import EditLog, add_candidate, close_draw, log_weight
from .scaling import raw_limit
from .workspace import Workspace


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
    workspace: Workspace, relatives: Relatives, pair: tuple[int, int], scale: float
) -> bool:
    """Move by `scale` times the gap between a pair of rows. False if no weight would change.

    It is a child's last mutation, and the fold does it in full, so the draft is left half done.
    """
    draft, counts = workspace.draft, workspace.log.counts
    shift, (toward, away) = workspace.shifts[counts.shifts], pair
    shift.genome_id = counts.genome_id
    shift.toward_id, shift.away_id = relatives.first_id + toward, relatives.first_id + away
    shift.scale = scale
    shift.limit = raw_limit(workspace.settings.weights.limit, workspace.scales.reach)
    nodes, connections = (
        draft.nodes[: draft.extent.nodes],
        draft.connections[: draft.extent.connections],
    )
    changes = shift_genes(nodes, connections, shift, relatives, 1)
    counts.shifts += changes
    return changes > 0
