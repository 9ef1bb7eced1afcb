"""Several objectives, by fronts and crowding as in NSGA-II (Deb et al., 2002).

The archive is the front: the best trade-offs found so far, each once.
"""

import numpy as np

from ... import limits
from ...codes import NOBODY, Eviction
from ...fold.archive import Archive
from ...fold.score_lists import ObjectivesScored
from ...numeric.arrays import Array
from ...numeric.jit import compiled
from ..stages import Turn
from .stage import Verdict


class Pareto:
    def points(self, turn: Turn) -> Array | None:
        """The task's objectives, or else its fitness, and then any size. None is negated."""
        population, objectives = turn.state.population, ObjectivesScored.matrix(turn.state)
        if not turn.rules.size_is_objective:
            return objectives
        if objectives is None:
            objectives = population.fitness.clip(-limits.WEIGHT_MAX, limits.WEIGHT_MAX)
        genes = population.genes
        enabled_before = np.append(0, genes.connections["enabled"].cumsum(dtype=np.int64))
        sizes = genes.node_counts + np.diff(enabled_before[genes.connection_offsets])
        return np.column_stack([objectives, sizes])

    def __call__(self, turn: Turn, points: Array, fitness: Array, archive: Archive) -> Verdict:
        signs, old = np.full(points.shape[1], turn.state.setup.sign), len(archive.entries)
        if turn.rules.size_is_objective:
            signs[-1] = -1.0
        values = np.concatenate([archive.points.reshape(old, len(signs)), points]) * signs
        scores = front_scores(values)
        is_best = scores >= 0

        # Of equal points the first stays, so a copy never evicts its original.
        firsts = np.sort(np.unique(values + 0.0, axis=0, return_index=True)[1])
        front = firsts[is_best[firsts]]
        roomiest = (-_crowding(values[front])).argsort(kind="stable")
        front = np.sort(front[roomiest[: turn.rules.settings.archive.limit]])
        evicted, entering = np.setdiff1d(np.arange(old), front), front[front >= old] - old
        reasons = np.where(is_best[evicted], Eviction.CROWDED, Eviction.DOMINATED)
        return Verdict(scores[old:], entering, np.full(len(entering), NOBODY), evicted, reasons)


def front_scores(values: Array) -> Array:
    """From 0 to 0.5 on the first front, by the room around a point, and 1 less on each next."""
    order = np.lexsort(-values.T[::-1])
    fronts, scores = np.zeros(len(values), np.int64), np.empty(len(values))
    _number_fronts(values[order], fronts)
    for front in range(fronts.max() + 1):
        rows = np.sort(order[fronts == front])
        room = _crowding(values[rows])
        scores[rows] = 0.5 - 0.5 / (1.0 + room) - front
    return scores


@compiled
def _number_fronts(values: Array, fronts: Array) -> None:
    """The points are in falling order, so any that dominates another comes before it."""
    for row in range(len(values)):
        for other in range(row):
            if fronts[other] >= fronts[row]:
                is_no_worse, is_better = True, False
                for axis in range(values.shape[1]):
                    is_no_worse &= values[other, axis] >= values[row, axis]
                    is_better |= values[other, axis] > values[row, axis]
                fronts[row] = fronts[other] + 1 if is_no_worse and is_better else fronts[row]


def _crowding(values: Array) -> Array:
    """The gaps to each point's neighbours, summed over the objectives. Infinite at the ends."""
    room = np.zeros(len(values))
    for column in values.T:
        order = column.argsort(kind="stable")
        if span := column[order[-1]] - column[order[0]]:
            room[order[1:-1]] += (column[order[2:]] - column[order[:-2]]) / span
            room[order[[0, -1]]] = np.inf
    return room
