"""Births: each child gets its parent's genes, and in a crossover some of its mate's values.

The loops check each index as they use it, so that impossible events get an error.
"""

from typing import NamedTuple

import numpy as np

from .. import limits
from ..batch import Batch, batch_class, column
from ..codes import AVERAGED, ENABLED, FROM_MATE, NOBODY, Origin
from ..errors import ImpossibleEventError, require
from ..genes import Genes
from ..genes.edits import Fault, refuse
from ..genes.packed import with_packed
from ..numeric.arrays import Array, are_equal, freeze_all, frozen, within
from ..numeric.jit import inlined, unchecked
from ..state import Phase, Population, Setup, State
from .archive import Archive
from .event import OPENING, Changes, Event, StageRecord, Tables
from .gene_tables import gene_tables, restore_genes, tabulate_genes


class _Births(NamedTuple):
    origin: Array
    parent_id: Array
    mate_id: Array
    length: Array
    inheritance: Array


class _Genomes(NamedTuple):
    first_id: int
    genes: Genes
    species_id: Array


@batch_class
class GenomeBorn(Event):
    """A child has its parent's genes. In a crossover, some take their values from the mate."""

    kind = "genome_born"
    genome_id: Array = column("int64")
    origin: Array = column("uint8", Origin)
    parent_id: Array = column("int64")
    mate_id: Array = column("int64")  # the parent again, unless it is a crossover
    length: Array = column("int32")
    inheritance: Array = column("uint8", listed=True)  # each node, then each connection

    follows, leads_to = OPENING, Phase.BORN

    def check_against(self, state: State) -> None:
        first_id = state.population.stop_id
        ids = np.arange(first_id, first_id + len(self))
        require(are_equal(self.genome_id, ids), "genome ids must run on in order")
        require(within(self.inheritance, 0, 2 * AVERAGED), "a gene has an unknown inheritance")

    def changes(self, state: State) -> Changes:
        before, size = state.population, len(self)
        _check_size(size, state.setup)
        births = _Births(self.origin, self.parent_id, self.mate_id, self.length, self.inheritance)
        parents = _Genomes(before.first_id, before.genes, before.species_id)
        if Archive in state.parts:
            births, parents = _with_archived_parents(births, parents, state)
        fault, nodes, connections = _count_genes(parents, births)
        if fault:
            refuse(fault, self.kind)
        check_gene_count(nodes + connections)
        genes, species_id = Genes.with_room(size, nodes, connections), np.empty(size, np.int32)
        if fault := _copy_parents(parents, births, genes, species_id):
            refuse(fault, self.kind)
        freeze_all(genes)
        ancestry = self.origin, self.parent_id, self.mate_id, frozen(species_id)
        children = Population(
            before.stop_id, self.genome_id, genes, *ancestry, formulas=before.formulas
        )
        return {"generation": state.generation + 1, "population": children, "parents": before}


def _with_archived_parents(
    births: _Births, parents: _Genomes, state: State
) -> tuple[_Births, _Genomes]:
    """As if those were of the last generation, and of its first species that lives."""
    children, archive = np.flatnonzero(births.origin == Origin.OFFSHOOT.value), state.part(Archive)
    if not len(children):
        return births, parents
    require(
        len(state.species) and are_equal(births.parent_id[children], births.mate_id[children]),
        "an offshoot is impossible",
    )
    genomes = archive.genes_of(births.parent_id[children])
    parent_id, mate_id = births.parent_id.copy(), births.mate_id.copy()
    require(parent_id.max() < state.population.stop_id > mate_id.max(), "no such genome")
    parent_id[children] = mate_id[children] = state.population.stop_id + np.arange(len(children))
    species_id = np.append(parents.species_id, state.species["id"][:1].repeat(len(children)))
    return (
        births._replace(parent_id=frozen(parent_id), mate_id=frozen(mate_id)),
        _Genomes(parents.first_id, with_packed(parents.genes, genomes), frozen(species_id)),
    )


def check_gene_count(count: int) -> None:
    if count > limits.GENES_MAX:
        raise ImpossibleEventError(f"a generation has over {limits.GENES_MAX:,} genes")


def _check_size(size: int, setup: Setup) -> None:
    fits = 0 < size <= limits.POPULATION_MAX and size * setup.outputs <= limits.OUTPUT_SLOTS_MAX
    require(fits, "a generation is empty, or has too many genomes or outputs")


@unchecked
def _count_genes(before: _Genomes, births: _Births) -> tuple[int, int, int]:
    """Check that the parents exist, and count the children's nodes and connections."""
    first_id, parents = before.first_id, before.genes
    stop_id = first_id + len(parents.node_offsets) - 1
    nodes = connections = 0
    for child in range(len(births.origin)):
        parent_id, mate_id = births.parent_id[child], births.mate_id[child]
        crossed = births.origin[child] == Origin.CROSSOVER
        own_nodes = own_connections = 0
        if births.origin[child] == Origin.FOUNDER:
            known = parent_id == NOBODY
        else:
            known = first_id <= parent_id < stop_id and first_id <= mate_id < stop_id
        if not known or (mate_id != parent_id and not crossed):
            return Fault.NO_SUCH_GENOME.value, 0, 0
        if parent_id != NOBODY:
            at = parent_id - first_id
            own_nodes = parents.node_offsets[at + 1] - parents.node_offsets[at]
            own_connections = parents.connection_offsets[at + 1] - parents.connection_offsets[at]
        if births.length[child] != (own_nodes + own_connections if crossed else 0):
            return Fault.WRONG_NUMBER_OF_GENES.value, 0, 0
        nodes += own_nodes
        connections += own_connections
    return Fault.NONE.value, nodes, connections


@unchecked
def _copy_parents(before: _Genomes, births: _Births, children: Genes, species_id: Array) -> int:
    """Fill in each child's genes, and the species that it is born into."""
    first_id, parents = before.first_id, before.genes
    node = connection = listed = 0
    for child in range(len(births.origin)):
        species_id[child] = NOBODY
        if births.origin[child] != Origin.FOUNDER:
            parent = births.parent_id[child] - first_id
            species_id[child] = before.species_id[parent]
            for at in range(parents.node_offsets[parent], parents.node_offsets[parent + 1]):
                children.nodes[node] = parents.nodes[at]
                node += 1
            offsets = parents.connection_offsets
            for at in range(offsets[parent], offsets[parent + 1]):
                children.connections[connection] = parents.connections[at]
                connection += 1
        children.node_offsets[child + 1] = node
        children.connection_offsets[child + 1] = connection
        if births.origin[child] == Origin.CROSSOVER:
            inheritance = births.inheritance[listed : listed + births.length[child]]
            listed += len(inheritance)
            if not _cross(children, child, parents, births.mate_id[child] - first_id, inheritance):
                return Fault.NO_SUCH_GENE.value
    return Fault.NONE.value


@inlined
def _mean(a: float, b: float) -> np.float32:
    return np.float32((np.float64(a) + b) / 2)


@inlined
def _cross(children: Genes, child: int, parents: Genes, mate: int, inheritance: Array) -> bool:
    """Give the child what the marks say of the mate's genes. False if the mate lacks one."""
    listed = 0
    other, stop = parents.node_offsets[mate], parents.node_offsets[mate + 1]
    for at in range(children.node_offsets[child], children.node_offsets[child + 1]):
        while other < stop and parents.nodes[other].id < children.nodes[at].id:
            other += 1
        marks, own = inheritance[listed], children.nodes[at]
        if marks & (FROM_MATE | AVERAGED):
            if other == stop or parents.nodes[other].id != own.id:
                return False
            theirs = parents.nodes[other]
            is_mixed = marks & AVERAGED and own.has_bias & theirs.has_bias
            mean = _mean(own.bias, theirs.bias)
            if marks & FROM_MATE:
                children.nodes[at] = theirs
            own.bias = mean if is_mixed else own.bias
        listed += 1
    other, stop = parents.connection_offsets[mate], parents.connection_offsets[mate + 1]
    for at in range(children.connection_offsets[child], children.connection_offsets[child + 1]):
        gene = children.connections[at]
        while other < stop and parents.connections[other].innovation < gene.innovation:
            other += 1
        marks = inheritance[listed]
        if other < stop and parents.connections[other].innovation == gene.innovation:
            weight = parents.connections[other].weight
            chosen = weight if marks & FROM_MATE else gene.weight
            gene.weight = _mean(gene.weight, weight) if marks & AVERAGED else chosen
        elif marks & (FROM_MATE | AVERAGED):
            return False
        gene.enabled = marks & ENABLED != 0
        listed += 1
    return True


@batch_class
class GenomeTable(Batch):
    kind = "genomes"
    origin: Array = column("uint8", Origin)
    parent_id: Array = column("int64")
    mate_id: Array = column("int64")
    fitness: Array = column("float64")
    solved: Array = column("bool")
    validation: Array = column("float64")
    species_id: Array = column("int32")


def _tabulate(state: State) -> Tables:
    population = state.population
    genomes = GenomeTable(*(getattr(population, each.name) for each in GenomeTable.columns))
    return {"genomes": genomes, **tabulate_genes("", population.genes)}


def _restore(state: State, tables: Tables) -> Changes:
    genomes, first_id = tables["genomes"], state.population.first_id
    _check_size(len(genomes), state.setup)
    population = Population(
        first_id,
        frozen(np.arange(first_id, first_id + len(genomes))),
        restore_genes("", tables, len(genomes), state),
        formulas=state.population.formulas,
        **{each.name: getattr(genomes, each.name) for each in GenomeTable.columns},
    )
    return {"population": population}


RECORD = StageRecord(
    (GenomeBorn,), {"genomes": GenomeTable, **gene_tables("")}, _tabulate, _restore
)
