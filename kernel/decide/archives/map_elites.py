"""MAP-Elites (Mouret and Clune, 2015): the best genome in each cell of a map of the measures.

Selection sees by how much a genome improved its cell, as in CMA-ME (Fontaine et al., 2020). So an
evolution strategy climbs toward empty cells and better elites.
"""

import math

import numpy as np

from ... import limits
from ...batch import is_same_batch
from ...codes import NOBODY, Eviction
from ...errors import SettingError
from ...fold.archive import Archive, MapDrawn, Standings
from ...fold.score_lists import GenomeMeasured
from ...numeric.arrays import Array
from ...numeric.jit import compiled, on_stack
from ...numeric.rng import STREAM, Key, Purpose, keyed, seek, uniform
from ...settings.schema import ArchiveSettings
from ..rules import Rules
from ..stages import Turn
from .neighbours import Nearest, clear, gather
from .stage import Verdict

_GRID_MEASURES_MAX = 3  # with more, a grid of a few thousand cells is too coarse


class MapElites:
    """A measure that is out of its range counts as at the nearest end, as in pyribs."""

    def __init__(self, rules: Rules) -> None:
        settings, count = rules.settings.archive, len(rules.measure_ranges)
        low, high = rules.measure_ranges.T
        sides = _sides(settings, count)
        cells = math.prod(sides) if sides else settings.cells
        if len(sides) not in (0, count) or cells > limits.ARCHIVE_MAX:
            raise SettingError(
                f"archive.grid needs a number for each of the {count} measures, "
                f"and at most {limits.ARCHIVE_MAX:,} cells"
            )
        self._low, self._span, self._sides = low, high - low, np.array(sides, np.int64)
        self._centroids = None if sides else _centroids(cells, count)
        drawn = [cells], [settings.offset], [count], low, high, sides or [0] * count
        self._drawn = MapDrawn(*map(np.array, drawn))

    def points(self, turn: Turn) -> Array | None:
        if not is_same_batch(turn.state.part(Standings).map, self._drawn):
            turn.emit(self._drawn)
        return GenomeMeasured.matrix(turn.state)

    def __call__(self, turn: Turn, points: Array, fitness: Array, archive: Archive) -> Verdict:
        cells = self._cells(((points - self._low) / self._span).clip(0.0, 1.0))
        places, rivals = (
            archive.places_of(cells, np.zeros_like(cells)),
            np.full(len(cells), -np.inf),
        )
        is_taken = places < len(archive.entries)
        is_taken[is_taken] = archive.entries["cell"][places[is_taken]] == cells[is_taken]
        rivals[is_taken] = turn.state.setup.sign * archive.entries["fitness"][places[is_taken]]

        order = np.lexsort((-fitness, cells))
        best = np.sort(order[np.diff(cells[order], prepend=NOBODY) != 0])
        entering = best[(fitness[best] > rivals[best]) | ~is_taken[best]]
        beaten = places[entering][is_taken[entering]]

        # Those that found a cell come first, by their fitness, and then the others by their gain.
        with np.errstate(invalid="ignore"):  # of infinities
            merits = np.nan_to_num(np.where(is_taken, fitness - rivals, fitness))
        scores = np.sort(merits).searchsorted(merits) + len(cells) * ~is_taken
        return Verdict(scores, entering, cells[entering], beaten, Eviction.BEATEN)

    def _cells(self, shares: Array) -> Array:
        if self._centroids is None:
            steps = np.minimum((shares * self._sides).astype(np.int64), self._sides - 1)
            return np.asarray(np.ravel_multi_index(tuple(steps.T), tuple(self._sides)))
        cells = np.empty(len(shares), np.int64)
        _nearest_centroids(shares, self._centroids, Nearest.blank(1), cells)
        return cells


def _sides(settings: ArchiveSettings, measures: int) -> tuple[int, ...]:
    """The cells of a grid along each measure, or nothing if the cells are Voronoi's."""
    if settings.grid:
        return settings.grid * measures if len(settings.grid) == 1 else settings.grid
    if measures > _GRID_MEASURES_MAX:
        return ()
    return (round(settings.cells ** (1 / measures)),) * measures


def _centroids(cells: int, measures: int) -> Array:
    """Random ones, which serve as well as those of k-means (Mouret, 2023). No seed changes them."""
    centroids = np.empty((cells, measures))
    _fill_uniformly((Purpose.CENTROIDS,), centroids.ravel())
    return centroids[centroids[:, 0].argsort(kind="stable")]


@compiled
def _fill_uniformly(key: Key, values: Array) -> None:
    stream = keyed(on_stack(STREAM), key)
    seek(stream, 0)
    for at in range(len(values)):
        values[at] = uniform(stream)


@compiled
def _nearest_centroids(shares: Array, centroids: Array, nearest: Nearest, cells: Array) -> None:
    for row in range(len(shares)):
        clear(nearest)
        gather(shares[row], centroids, 0, NOBODY, nearest)
        cells[row] = nearest.rows[0]
