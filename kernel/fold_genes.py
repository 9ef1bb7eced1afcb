"""The part of the fold that touches every gene: births and edits.

The loops check each index as they use it, so that impossible events get an error.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Array, Record, new_record, within
from .codes import AVERAGED, ENABLED, FROM_MATE, Edit, GeneKind, Origin
from .edits import EXTENT, Draft, Fault, add_connection, add_node, change_gene, load
from .errors import ImpossibleEventError, require
from .events import NOBODY, GenomeBorn, GenomeMutated, GenomeTuned
from .genes import Genes
from .jit import as_int, compiled, inlined
from .limits import GENES_MAX
from .state import Population, State


class _Births(NamedTuple):
    origin: Array
    parent_id: Array
    mate_id: Array
    length: Array
    inheritance: Array


class Edits(NamedTuple):
    genome_id: Array
    length: Array
    edit: Array
    gene: Array
    value: Array


def new_extent(state: State) -> Record:
    extent = new_record(EXTENT)
    extent["inputs"] = state.setup.inputs
    extent["first_hidden"] = state.registry.first
    extent["generation"] = state.generation
    return extent


def born_genes(parents: Population, batch: GenomeBorn) -> Genes:
    """The genes of the children."""
    require(within(batch.inheritance, 0, 2 * AVERAGED), "a gene has an unknown inheritance")
    births = _Births(batch.origin, batch.parent_id, batch.mate_id, batch.length, batch.inheritance)
    fault, nodes, connections = _count_genes(parents.genes, parents.first_id, births)
    _raise_on(fault, batch.kind)
    require(nodes + connections <= GENES_MAX, f"a generation has over {GENES_MAX:,} genes")
    children = Genes.with_room(len(batch), nodes, connections)
    _raise_on(_bear(parents.genes, parents.first_id, births, children), batch.kind)
    return children.sealed()


def edited_genes(state: State, batch: GenomeMutated | GenomeTuned) -> Genes:
    """The population's genes after the edits."""
    genes, population = state.population.genes, state.population
    new_nodes, new_connections = _count_additions(batch.edit)
    nodes, connections = len(genes.nodes) + new_nodes, len(genes.connections) + new_connections
    require(nodes + connections <= GENES_MAX, f"a generation has over {GENES_MAX:,} genes")
    edited = Genes.with_room(len(population), nodes, connections)
    edits = Edits(batch.genome_id, batch.length, batch.edit, batch.gene, batch.value)
    fault = _edit(genes, population.first_id, edits, state.registry.rows, new_extent(state), edited)
    _raise_on(fault, batch.kind)
    return edited.sealed()


def _raise_on(fault: Fault, kind: str) -> None:
    if fault:
        raise ImpossibleEventError(f"{kind}: {fault.words}")


@compiled
def _count_genes(parents: Genes, first_id: int, births: _Births) -> tuple[Fault, int, int]:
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
            return Fault.NO_SUCH_GENOME, 0, 0
        if parent_id != NOBODY:
            at = parent_id - first_id
            own_nodes = parents.node_offsets[at + 1] - parents.node_offsets[at]
            own_connections = parents.connection_offsets[at + 1] - parents.connection_offsets[at]
        if births.length[child] != (own_nodes + own_connections if crossed else 0):
            return Fault.WRONG_NUMBER_OF_GENES, 0, 0
        nodes += own_nodes
        connections += own_connections
    return Fault.NONE, nodes, connections


@compiled
def _bear(parents: Genes, first_id: int, births: _Births, children: Genes) -> Fault:
    node = connection = listed = 0
    for child in range(len(births.origin)):
        if births.origin[child] != Origin.FOUNDER:
            parent = births.parent_id[child] - first_id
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
                return Fault.NO_SUCH_GENE
    return Fault.NONE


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


@compiled
def _count_additions(edit: Array) -> tuple[int, int]:
    nodes = connections = 0
    for at in range(len(edit)):
        nodes += edit[at] == Edit.ADD_NODE
        connections += edit[at] == Edit.ADD_CONNECTION
    return nodes, connections


@compiled
def _edit(
    genes: Genes, first_id: int, edits: Edits, innovations: Array, extent: Record, edited: Genes
) -> Fault:
    row = listed = 0
    for index in range(len(genes.node_offsets) - 1):
        # The draft is in place, with the room of the genomes still to come behind it.
        nodes = edited.nodes[edited.node_offsets[index] :]
        draft = Draft(nodes, edited.connections[edited.connection_offsets[index] :], extent)
        load(draft, genes, index)
        while row < len(edits.genome_id) and edits.genome_id[row] == first_id + index:
            fault = apply_edits(draft, edits, listed, listed + edits.length[row], innovations)
            if fault != Fault.NONE:
                return fault
            listed += edits.length[row]
            row += 1
        edited.node_offsets[index + 1] = edited.node_offsets[index] + extent.nodes
        edited.connection_offsets[index + 1] = edited.connection_offsets[index] + extent.connections
    return Fault.NONE if row == len(edits.genome_id) else Fault.NO_SUCH_GENOME


@inlined
def apply_edits(draft: Draft, edits: Edits, start: int, stop: int, innovations: Array) -> Fault:
    # Weights and biases mostly come in order, so a short scan beats a search.
    link = node = 0
    for at in range(start, stop):
        edit, gene, value = as_int(edits.edit[at]), as_int(edits.gene[at]), edits.value[at]
        if not np.isfinite(value):
            return Fault.VALUE_OUT_OF_RANGE
        if edit == Edit.SET_WEIGHT:
            while link < draft.extent.connections and draft.connections[link].innovation < gene:
                link += 1
            if link < draft.extent.connections and draft.connections[link].innovation == gene:
                draft.connections[link].weight = value
                continue
        elif edit == Edit.SET_BIAS:
            while node < draft.extent.nodes and draft.nodes[node].id < gene:
                node += 1
            is_there = node < draft.extent.nodes and draft.nodes[node].id == gene
            if is_there and draft.nodes[node].has_bias:
                draft.nodes[node].bias = value
                continue
        if edit == Edit.ADD_NODE or edit == Edit.ADD_CONNECTION:
            fault = _add(draft, edit, gene, np.float64(value), innovations)
        else:
            fault = change_gene(draft, edit, gene, np.float64(value))
        if fault != Fault.NONE:
            return fault
    return Fault.NONE


@inlined
def _add(draft: Draft, edit: int, gene: int, value: float, innovations: Array) -> Fault:
    row = gene - draft.extent.first_hidden
    if edit == Edit.ADD_NODE and draft.extent.inputs <= gene and row < 0:
        return add_node(draft, gene, value)  # an output
    kind = GeneKind.NODE if edit == Edit.ADD_NODE else GeneKind.CONNECTION
    if not 0 <= row < len(innovations) or innovations[row].kind != kind:
        return Fault.NO_SUCH_GENE
    if edit == Edit.ADD_NODE:
        return add_node(draft, gene, value)
    source, target = as_int(innovations[row].source), as_int(innovations[row].target)
    return add_connection(draft, gene, source, target, value)
