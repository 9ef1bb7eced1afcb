"""The archive: genomes that outlive their generation, as novelties, a front or a map's elites."""

import itertools
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from .. import limits
from ..batch import Batch, batch_class, column
from ..codes import NOBODY, Eviction
from ..errors import require
from ..genes import NO_GENES
from ..genes.packed import PackedGenome, packed, with_packed
from ..numeric.arrays import Array, are_equal, frozen, within
from ..numeric.jit import compiled
from ..numeric.records import Record
from ..state import Phase, State
from .event import Changes, Event, StageRecord, Tables, check_genome_ids, with_part
from .gene_tables import gene_tables, restore_genes, tabulate_genes


class Entry(Record):
    key: float  # its cell, or else the first value of its point
    genome_id: int
    cell: int  # NOBODY, but in a map
    fitness: float


class Archive(NamedTuple):
    """This stage's own state. The arrays have a row for each entry, by key and then by id."""

    entries: Array = frozen(Entry.empty(0))
    points: Array = frozen(np.empty((0, 0)))  # the measures, or on a front the objectives
    #: By id, each one's key and genes. So that a generation need not copy them all, the new ones
    #: are apart, and those that have left are dropped only when the two are merged.
    settled: Mapping[int, tuple[float, PackedGenome]] = MappingProxyType({})
    recent: Mapping[int, tuple[float, PackedGenome]] = MappingProxyType({})

    def genes_of(self, genome_ids: Array) -> list[PackedGenome]:
        self.rows_of(genome_ids)
        return [(self.recent.get(each) or self.settled[each])[1] for each in genome_ids.tolist()]

    def rows_of(self, genome_ids: Array) -> Array:
        rows, are_there = self.find(genome_ids)
        require(are_there.all(), "a genome is not in the archive")
        return rows

    def find(self, genome_ids: Array) -> tuple[Array, Array]:
        """Their rows, and which of them are there at all."""
        held = (self.recent.get(each) or self.settled.get(each) for each in genome_ids.tolist())
        rows = self.places_of(np.array([each[0] if each else np.inf for each in held]), genome_ids)
        are_there = rows < len(self.entries)
        are_there[are_there] = self.entries["genome_id"][rows[are_there]] == genome_ids[are_there]
        return rows, are_there

    def places_of(self, keys: Array, genome_ids: Array) -> Array:
        """For each, the first row that is not before it."""
        places = np.empty(len(keys), np.int64)
        _find_places(self.entries, np.array(keys, np.float64), np.array(genome_ids), places)
        return places

    def merged(self) -> "Archive":
        both, ids = {**self.settled, **self.recent}, self.entries["genome_id"].tolist()
        return self._replace(settled={each: both[each] for each in ids}, recent={})


@compiled
def _find_places(entries: Array, keys: Array, genome_ids: Array, places: Array) -> None:
    for at in range(len(keys)):
        low, high = 0, len(entries)
        while low < high:
            middle = (low + high) >> 1
            key, genome_id = entries[middle].key, entries[middle].genome_id
            is_before = key < keys[at] or (key == keys[at] and genome_id < genome_ids[at])
            low, high = (middle + 1, high) if is_before else (low, middle)
        places[at] = low


@batch_class
class MapDrawn(Event):
    """The cells of a map. Its lists have an item for each measure."""

    kind = "map_drawn"
    cells: Array = column("int64")
    offset: Array = column("float64")  # what is taken off each elite's fitness in the qd_score
    length: Array = column("int32")
    low: Array = column("float64", listed=True)
    high: Array = column("float64", listed=True)
    sides: Array = column("int64", listed=True)  # of a grid, or 0 for Voronoi cells
    follows = (Phase.REVIEWED,)

    def check_against(self, state: State) -> None:
        require(len(self) == 1 and 0 < self.cells[0] <= limits.ARCHIVE_MAX, "a map is impossible")

    def changes(self, state: State) -> Changes:
        return with_part(state, state.part(Standings)._replace(map=self))


@batch_class
class GenomeRanked(Event):
    """What selection will see of each genome, in place of its fitness. Higher is better."""

    kind = "genome_ranked"
    genome_id: Array = column("int64")
    score: Array = column("float64")
    follows = (Phase.REVIEWED,)

    def check_against(self, state: State) -> None:
        require(are_equal(self.genome_id, state.population.ids), "every genome must be ranked")

    def changes(self, state: State) -> Changes:
        return with_part(state, state.part(Standings)._replace(ranked=self))


class Standings(NamedTuple):
    ranked: GenomeRanked = GenomeRanked.of_rows([])
    map: MapDrawn = MapDrawn.of_rows([])


@batch_class
class ArchiveEvicted(Event):
    kind = "archive_evicted"
    genome_id: Array = column("int64")
    eviction: Array = column("uint8", Eviction)
    follows = (Phase.REVIEWED,)

    def changes(self, state: State) -> Changes:
        archive = state.part(Archive)
        rows = np.unique(archive.rows_of(self.genome_id)).tolist()
        entries, points = (_without(each, rows) for each in (archive.entries, archive.points))
        return with_part(state, archive._replace(entries=entries, points=points))


@batch_class
class ArchiveEntered(Event):
    kind = "archive_entered"
    genome_id: Array = column("int64")
    cell: Array = column("int64")
    length: Array = column("int32")
    point: Array = column("float64", listed=True)
    follows = (Phase.REVIEWED,)

    def check_against(self, state: State) -> None:
        check_genome_ids(self.genome_id, state.population)
        archive = state.part(Archive)
        require(not archive.find(self.genome_id)[1].any(), "a genome enters twice")
        self.check_fits(archive)

    def check_fits(self, archive: Archive) -> None:
        width = archive.points.shape[1] if len(archive.entries) else self.length.max(initial=0)
        is_even = width > 0 and (self.length == width).all() and np.isfinite(self.point).all()
        is_each_once = len(np.unique(self.genome_id)) == len(self)
        require(
            is_even and is_each_once and within(self.cell, NOBODY, limits.ARCHIVE_MAX),
            "an entry is impossible",
        )

    def changes(self, state: State) -> Changes:
        population = state.population
        rows, archive = population.rows_of(self.genome_id), state.part(Archive)
        genes = packed(population.genes, rows)
        return with_part(state, self.added_to(archive, population.fitness[rows], genes))

    def added_to(self, archive: Archive, fitness: Array, genes: list[PackedGenome]) -> Archive:
        require(
            len(archive.entries) + len(self) <= limits.ARCHIVE_MAX,
            f"over {limits.ARCHIVE_MAX:,} genomes in the archive",
        )
        entries, points = Entry.empty(len(self)), self.point.reshape(len(self), -1)
        entries["key"] = np.where(self.cell == NOBODY, points[:, 0], self.cell)
        entries["genome_id"], entries["cell"] = self.genome_id, self.cell
        entries["fitness"] = fitness
        held = zip(entries["key"].tolist(), genes, strict=True)
        recent = {**archive.recent, **dict(zip(self.genome_id.tolist(), held, strict=True))}
        order = np.lexsort((self.genome_id, entries["key"]))
        entries, points = entries[order], points[order]
        if len(archive.entries):
            places = archive.places_of(entries["key"], entries["genome_id"]).tolist()
            entries = _with(archive.entries, entries, places)
            points = _with(archive.points, points, places)
        grown = Archive(frozen(entries), frozen(points), archive.settled, recent)
        return grown.merged() if len(recent) > 500 + len(entries) // 10 else grown


# These two join slices of bytes. np.insert and np.delete go through a mask, and field by field,
# which takes many times as long on a large archive.


def _with(old: Array, new: Array, places: list[int]) -> Array:
    kept, added = _between(old, [0, *places], [*places, len(old)]), _rows(new)
    return _like(old, [kept[0], *itertools.chain(*zip(added, kept[1:], strict=True))])


def _without(old: Array, rows: list[int]) -> Array:
    return _like(old, _between(old, [0, *(row + 1 for row in rows)], [*rows, len(old)]))


def _rows(array: Array) -> list[memoryview]:
    return _between(array, range(len(array)), range(1, len(array) + 1))


def _between(array: Array, starts: Iterable[int], stops: Iterable[int]) -> list[memoryview]:
    data, width = array.reshape(-1).view(np.uint8).data, array[:1].nbytes
    return [data[width * start : width * stop] for start, stop in zip(starts, stops, strict=True)]


def _like(array: Array, pieces: list[memoryview]) -> Array:
    return np.frombuffer(b"".join(pieces), array.dtype).reshape(-1, *array.shape[1:])


@batch_class
class FitnessTable(Batch):
    kind = "archive_fitness"
    fitness: Array = column("float64")


def _tabulate(state: State) -> Tables:
    archive, (ranked, drawn) = state.part(Archive), state.part(Standings)
    entries, points = archive.entries, archive.points
    tables = {"genome_ranked": ranked, "map_drawn": drawn}
    if not len(entries):
        return tables
    lengths = np.full(len(entries), points.shape[1])
    return tables | {
        "archive_entered": ArchiveEntered(
            entries["genome_id"], entries["cell"], lengths, points.ravel()
        ),
        "archive_fitness": FitnessTable(entries["fitness"]),
        **tabulate_genes("archive_", with_packed(NO_GENES, archive.genes_of(entries["genome_id"]))),
    }


def _restore(state: State, tables: Tables) -> Changes:
    standings = Standings(tables["genome_ranked"], tables["map_drawn"])
    entered = tables["archive_entered"]
    parts: dict[type, Any] = {Standings: standings} if any(standings) else {}
    if entered:
        entered.check_fits(Archive())
        is_known = within(entered.genome_id, 0, state.population.stop_id)
        require(
            is_known and len(tables["archive_fitness"]) == len(entered), "the archive is impossible"
        )
        genes = restore_genes("archive_", tables, len(entered), state)
        genomes = packed(genes, np.arange(len(entered)))
        parts[Archive] = entered.added_to(Archive(), tables["archive_fitness"].fitness, genomes)
    return {"parts": {**state.parts, **parts}}


RECORD = StageRecord(
    (MapDrawn, GenomeRanked, ArchiveEvicted, ArchiveEntered),
    {each.kind: each for each in (MapDrawn, GenomeRanked, ArchiveEntered, FitnessTable)}
    | gene_tables("archive_"),
    _tabulate,
    _restore,
)
