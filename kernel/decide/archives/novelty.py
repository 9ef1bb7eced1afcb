"""Novelty search (Lehman and Stanley, 2011), alone or with local competition.

A generation's most novel genomes enter the archive. That needs no threshold, and so no scale.
"""

import math

import numpy as np

from ...codes import NOBODY, Eviction
from ...fold.archive import Archive
from ...fold.score_lists import GenomeMeasured
from ...numeric.arrays import Array
from ...numeric.jit import compiled
from ..stages import Turn
from .neighbours import Nearest, clear, gather
from .pareto import front_scores
from .stage import Verdict


class Novelty:
    def points(self, turn: Turn) -> Array | None:
        return GenomeMeasured.matrix(turn.state)

    def __call__(self, turn: Turn, points: Array, fitness: Array, archive: Archive) -> Verdict:
        settings, sign = turn.rules.settings.archive, turn.state.setup.sign
        order = points[:, 0].argsort(kind="stable")
        found, scores = np.empty((len(points), 2)), np.empty((len(points), 2))
        living, archived = (points[order], fitness[order]), (archive.points, archive.entries)
        _compare(living, archived, sign, Nearest.blank(settings.neighbours), found)
        scores[order] = found
        novelty = scores[:, 0]

        count = min(math.ceil(settings.novelty_share * len(points)), settings.limit)
        entering = np.sort((-novelty).argsort(kind="stable")[:count])
        oldest = _oldest(archive, len(archive.entries) + count - settings.limit)
        seen = front_scores(scores) if settings.local_competition else novelty
        return Verdict(seen, entering, np.full(count, NOBODY), oldest, Eviction.CROWDED)


def _oldest(archive: Archive, count: int) -> Array:
    if count <= 0:
        return np.empty(0, np.int64)
    ids = archive.entries["genome_id"]
    return np.flatnonzero(ids <= np.partition(ids, count - 1)[count - 1])


@compiled
def _compare(
    living: tuple[Array, Array],
    archived: tuple[Array, Array],
    sign: float,
    nearest: Nearest,
    found: Array,
) -> None:
    """For each living genome: its mean distance to its neighbours, and how many it beats."""
    (points, fitness), (old_points, entries) = living, archived
    for row in range(len(points)):
        clear(nearest)
        gather(points[row], points, 0, row, nearest)
        gather(points[row], old_points, len(points), row, nearest)
        total, count, beaten = 0.0, 0, 0
        for at in range(len(nearest.rows)):
            other = nearest.rows[at]
            if other == NOBODY:
                break
            total += np.sqrt(nearest.squares[at])
            count += 1
            if other < len(points):
                beaten += fitness[row] > fitness[other]
            else:
                beaten += fitness[row] > sign * entries[other - len(points)].fitness
        found[row, 0], found[row, 1] = total / max(count, 1), beaten
