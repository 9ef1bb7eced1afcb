"""Mutations, and the innovations that they bring.

The fold knows gene edits and not operators, so a new operator needs no change of format.
"""

from typing import Any

import numpy as np

from .. import limits
from ..batch import TEXT, Batch, batch_class, column
from ..codes import NOBODY, Edit, GeneKind
from ..errors import ImpossibleEventError, require
from ..genes import Genes
from ..genes.edits import (
    EXTENT,
    Draft,
    Edits,
    Fault,
    RunFacts,
    apply_edits,
    describe_run,
    load,
    refuse,
)
from ..numeric.arrays import Array, are_equal, within
from ..numeric.jit import on_stack, unchecked
from ..state import Phase, State
from .births import check_gene_count
from .event import Changes, Event, StageRecord, Tables, check_genome_ids, evolved


@batch_class
class InnovationAssigned(Event):
    """A connection is known by its ends; a node, by those of the connection that it split."""

    kind = "innovation_assigned"
    innovation: Array = column("int32")
    gene_kind: Array = column("uint8", GeneKind)
    source: Array = column("int32")
    target: Array = column("int32")
    nth: Array = column("int32")  # how many nodes the genome already had from this split
    genome_id: Array = column("int64")

    follows = (Phase.BORN,)

    def check_against(self, state: State) -> None:
        numbers = np.arange(state.registry.stop, state.registry.stop + len(self), dtype=np.int32)
        require(are_equal(self.innovation, numbers), "innovation numbers must run on in order")
        check_genome_ids(self.genome_id, state.population)
        _check_innovations(state, self.gene_kind, self.source, self.target)

    def changes(self, state: State) -> Changes:
        return _registered(state, self.gene_kind, self.source, self.target, self.nth)


def _check_innovations(state: State, kind: Array, source: Array, target: Array) -> None:
    """Each may name only nodes with earlier numbers."""
    first = state.registry.stop
    is_early = np.maximum(source, target) < np.arange(first, first + len(kind))
    has_ends = (source >= 0) & (target >= state.setup.inputs)
    has_none = (source == NOBODY) & (target == NOBODY) & (kind == GeneKind.NODE.value)
    require(
        np.count_nonzero(is_early & (has_ends | has_none)) == len(kind),
        "an innovation joins no such nodes",
    )


def _registered(state: State, kind: Array, source: Array, target: Array, nth: Array) -> Changes:
    if state.registry.stop + len(kind) > limits.INNOVATIONS_MAX:
        raise ImpossibleEventError(f"over {limits.INNOVATIONS_MAX:,} innovations")
    return {"registry": state.registry.extended(kind, source, target, nth)}


@batch_class
class OperatorNamed(Event):
    """Operators are numbered from 0 as they are first used."""

    kind = "operator_named"
    name: Array = column(TEXT)

    follows = (Phase.BORN,)

    def changes(self, state: State) -> Changes:
        operators = (*state.operators, *self.name)
        require(len(operators) <= limits.OPERATORS_MAX, f"over {limits.OPERATORS_MAX:,} operators")
        require(len(set(operators)) == len(operators), "an operator is named twice")
        return {"operators": operators}


@batch_class
class GenomeMutated(Event):
    kind = "genome_mutated"
    genome_id: Array = column("int64")
    operator: Array = column("int32")
    length: Array = column("int32")
    edit: Array = column("uint8", Edit, listed=True)
    gene: Array = column("int32", listed=True)
    value: Array = column("float32", listed=True)

    follows = (Phase.BORN,)

    def check_against(self, state: State) -> None:
        require(within(self.operator, 0, len(state.operators)), "no such operator")

    def changes(self, state: State) -> Changes:
        genes = edited_genes(state, edits_of(self), self.kind)
        return {"population": evolved(state.population, {"genes": genes})}


def edits_of(batch: Any) -> Edits:
    """The columns of any kind of event that holds lists of edits."""
    return Edits(batch.genome_id, batch.length, batch.edit, batch.gene, batch.value)


def run_facts(state: State) -> RunFacts:
    return (
        state.setup.inputs,
        state.registry.first,
        state.generation,
        len(state.population.formulas),
    )


def edited_genes(state: State, edits: Edits, kind: str) -> Genes:
    """The population's genes after the edits, which come from events of this kind."""
    population, genes = state.population, state.population.genes
    new_nodes, new_connections = _count_additions(edits.edit)
    nodes, connections = len(genes.nodes) + new_nodes, len(genes.connections) + new_connections
    check_gene_count(nodes + connections)
    edited = Genes.with_room(len(population), nodes, connections)
    innovations = state.registry.rows
    if fault := _edit(genes, population.first_id, edits, innovations, run_facts(state), edited):
        refuse(fault, kind)
    return edited.sealed()


@unchecked
def _count_additions(edit: Array) -> tuple[int, int]:
    """How many nodes, and how many connections, the edits add."""
    nodes = connections = 0
    for at in range(len(edit)):
        nodes += edit[at] == Edit.ADD_NODE
        connections += edit[at] == Edit.ADD_CONNECTION
    return nodes, connections


@unchecked
def _edit(
    genes: Genes, first_id: int, edits: Edits, innovations: Array, facts: RunFacts, edited: Genes
) -> int:
    """Copy each genome into `edited`, and make its edits there. They come in order of genome."""
    extent, row, listed = on_stack(EXTENT), 0, 0
    describe_run(extent, facts)
    for index in range(len(genes.node_offsets) - 1):
        # The draft is in place, with the room of the genomes still to come behind it.
        nodes = edited.nodes[edited.node_offsets[index] :]
        draft = Draft(nodes, edited.connections[edited.connection_offsets[index] :], extent)
        load(draft, genes, index)
        while row < len(edits.genome_id) and edits.genome_id[row] == first_id + index:
            fault = apply_edits(draft, edits, listed, listed + edits.length[row], innovations)
            if fault != Fault.NONE:
                return fault.value
            listed += edits.length[row]
            row += 1
        edited.node_offsets[index + 1] = edited.node_offsets[index] + extent.nodes
        edited.connection_offsets[index + 1] = edited.connection_offsets[index] + extent.connections
    return Fault.NONE.value if row == len(edits.genome_id) else Fault.NO_SUCH_GENOME.value


@batch_class
class RegistryTable(Batch):
    """A tape stores only the rows that are new since its snapshot before."""

    kind = "registry"
    gene_kind: Array = column("uint8", GeneKind)
    source: Array = column("int32")
    target: Array = column("int32")
    nth: Array = column("int32")


def _tabulate(state: State) -> Tables:
    rows = state.registry.rows
    return {
        "registry": RegistryTable(rows["kind"], rows["source"], rows["target"], rows["nth"]),
        "operator_named": OperatorNamed.of_rows([(name,) for name in state.operators]),
    }


def _restore(state: State, tables: Tables) -> Changes:
    kind, source, target, nth = tables["registry"].arrays()
    _check_innovations(state, kind, source, target)
    return _registered(state, kind, source, target, nth) | tables["operator_named"].changes(state)  # type: ignore[no-any-return]


RECORD = StageRecord(
    (InnovationAssigned, OperatorNamed, GenomeMutated),
    {"registry": RegistryTable, "operator_named": OperatorNamed},
    _tabulate,
    _restore,
)
