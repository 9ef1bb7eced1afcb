"""What the searches with an archive share: ranks, entries and evictions, and parents from it."""

from typing import NamedTuple, Protocol

import attrs
import numpy as np

from ...codes import Eviction, Origin
from ...fold.archive import Archive, ArchiveEntered, ArchiveEvicted, GenomeRanked, Standings
from ...fold.judging import Judging
from ...numeric.arrays import Array, are_equal
from ...numeric.jit import compiled, on_stack
from ...numeric.rng import STREAM, Key, Purpose, below, chance, keyed, seek
from ..selection.ranking import by_fitness
from ..stages import Parents, Ranking, Selector, Turn


class Verdict(NamedTuple):
    """What a search makes of a generation. Only genomes that have a point are in it."""

    scores: Array  # what selection is to see of each
    entering: Array  # their positions
    cells: Array  # for each of those, in a map
    evicted: Array  # rows of the archive
    reasons: Array | Eviction


class Search(Protocol):
    def points(self, turn: Turn, /) -> Array | None:
        """A row for each genome: its measures, or its objectives."""

    def __call__(self, turn: Turn, points: Array, fitness: Array, archive: Archive, /) -> Verdict:
        """Fitness is signed here, so that higher is better."""


@attrs.frozen
class Archiving:
    """A genome with NaN in its point, or for its fitness, ranks last and never enters."""

    search: Search

    def __call__(self, turn: Turn) -> None:
        state, population = turn.state, turn.state.population
        stale = state.part(Archive).entries["genome_id"]
        if state.part(Judging).since == state.generation and len(stale):
            turn.emit(ArchiveEvicted(stale, np.full(len(stale), Eviction.REJUDGED)))
        scores, points = np.full(len(population), np.nan), self.search.points(turn)
        if points is not None:
            rows = np.flatnonzero(~np.isnan(points).any(axis=1) & ~np.isnan(population.fitness))
            if len(rows):
                scores[rows] = self._admit(turn, rows, points[rows])
        turn.emit(GenomeRanked(population.ids, scores))

    def _admit(self, turn: Turn, rows: Array, points: Array) -> Array:
        """Let the search change the archive, and return its scores of the genomes in `rows`."""
        population, archive = turn.state.population, turn.state.part(Archive)
        fitness = turn.state.setup.sign * population.fitness[rows]
        scores, entering, cells, evicted, reasons = self.search(turn, points, fitness, archive)
        if len(evicted):
            leavers = archive.entries["genome_id"][evicted]
            turn.emit(ArchiveEvicted(leavers, np.broadcast_to(reasons, len(evicted))))
        if len(entering):
            entrants = population.ids[rows[entering]]
            lengths = np.full(len(entering), points.shape[1])
            turn.emit(ArchiveEntered(entrants, cells, lengths, points[entering].ravel()))
        return scores


def by_archive(turn: Turn) -> Array:
    """The ranking stage of these searches. A generation that was not ranked so goes by fitness."""
    ranked = turn.state.part(Standings).ranked
    is_current = are_equal(ranked.genome_id, turn.state.population.ids)
    return ranked.score if is_current else by_fitness(turn)


@attrs.frozen
class WithArchivedParents:
    """Gives a share of the children a parent from the archive, where each is equally likely."""

    select: Selector

    def __call__(self, turn: Turn, ranking: Ranking) -> Parents:
        state, parents = turn.state, self.select(turn, ranking)
        if len(entries := state.part(Archive).entries):
            key = state.seed, state.generation, Purpose.ARCHIVE
            _choose(key, turn.rules.settings.archive.parent_share, entries, parents)
        return parents


@compiled
def _choose(key: Key, share: float, entries: Array, parents: Parents) -> None:
    stream = keyed(on_stack(STREAM), key)
    for child in range(len(parents.origin)):
        seek(stream, child)
        if parents.origin[child] != Origin.ELITE and chance(stream, share):
            parents.origin[child] = Origin.OFFSHOOT
            parent_id = entries[below(stream, len(entries))].genome_id
            parents.parent_id[child] = parents.mate_id[child] = parent_id
