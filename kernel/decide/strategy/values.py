"""A strategy for a genome's genes, with all that was learned of them under another structure."""

from typing import NamedTuple

import numpy as np

from ...codes import Activation, Aggregation, NodeKind
from ...genes import Genes, connection_span, node_span
from ...genes.moments import Units
from ...numeric import maths
from ...numeric.arrays import Array
from ...numeric.jit import as_int, inlined
from .adaptation import VALUE_MAX, Strategy


class Renewal(NamedTuple):
    """How a strategy is to be made."""

    keeps_centre: bool  # that of the genes which it had; the others come from the genome
    starts_at_zero: bool
    step: float  # this and the next are for a neuron with one weight
    floor: float
    limit: float  # of the weights into a neuron that saturates
    output_gain: float


class Room(NamedTuple):
    """Scratch, with a value for each gene number."""

    fan_in: Array
    offset: Array  # what the inputs' means add to a neuron's sum
    saturates: Array
    gain: Array
    position: Array  # in the learned strategy

    @classmethod
    def for_genes(cls, count: int) -> "Room":
        fan_in, offset, saturates, gain = map(np.empty, (count,) * 4)
        return cls(fan_in, offset, saturates, gain, np.empty(count, np.int64))


@inlined
def renew(
    learned: Strategy,
    genes: Genes,
    row: int,
    units: Units,
    renewal: Renewal,
    room: Room,
    fresh: Strategy,
) -> int:
    """Fill in `fresh` for the biases and enabled weights of one genome. Returns their count."""
    nodes = genes.nodes[node_span(genes, row)]
    links = genes.connections[connection_span(genes, row)]
    mean, spread, count = units.mean, units.spread, 0
    for at in range(len(learned.gene)):
        room.position[learned.gene[at]] = at
    for node in nodes:
        room.fan_in[node.id], room.offset[node.id] = node.has_bias, 0.0
        room.saturates[node.id] = node.activation != Activation.IDENTITY
        room.gain[node.id] = renewal.output_gain if node.kind == NodeKind.OUTPUT else 1.0
    for link in links:
        room.fan_in[link.target] += link.enabled
        if link.enabled and link.source < len(mean):
            room.offset[link.target] += link.weight * mean[link.source]
    for node in nodes:
        if node.has_bias:
            is_sum = node.aggregation == Aggregation.SUM
            fresh.gene[count] = node.id
            own = node.bias + is_sum * node.response * room.offset[node.id]
            _carry_over(learned, fresh, count, own, as_int(node.id), renewal, room)
            count += 1
    for link in links:
        if link.enabled:
            fresh.gene[count] = link.innovation
            own = link.weight * (spread[link.source] if link.source < len(mean) else 1.0)
            _carry_over(learned, fresh, count, own, as_int(link.target), renewal, room)
            count += 1
    return count


@inlined
def _carry_over(
    learned: Strategy,
    fresh: Strategy,
    at: int,
    own: float,
    neuron: int,
    renewal: Renewal,
    room: Room,
) -> None:
    """Complete the gene at this position, whose value in the genome is `own`.

    A neuron that saturates often scores better the larger its weights are, without end. So its
    weights may not move past the limit, and its steps stay within half of that.
    """
    unit = room.gain[neuron] / np.sqrt(room.fan_in[neuron])
    centre, step, path = 0.0 if renewal.starts_at_zero else own, renewal.step * unit, 0.0
    old = room.position[fresh.gene[at]]  # left over from other work, unless the gene is there
    if 0 <= old < len(learned.gene) and learned.gene[old] == fresh.gene[at]:
        step, path = learned.step[old], learned.path[old]
        centre = learned.centre[old] if renewal.keeps_centre else centre
    most = renewal.limit * room.gain[neuron] if room.saturates[neuron] else VALUE_MAX
    reach = min(max(most, abs(own)), VALUE_MAX)
    fresh.centre[at], fresh.path[at] = maths.clip(centre, -reach, reach), path
    fresh.step[at] = min(max(step, renewal.floor * unit), most / 2)
