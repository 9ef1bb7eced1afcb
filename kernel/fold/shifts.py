"""Shifts of weights, recorded as two genomes and a number, and not as each new weight."""

from typing import NamedTuple

import numpy as np

from ..batch import batch_class, column
from ..codes import Edit
from ..errors import require
from ..genes import Genes, connection_span, node_span
from ..genes.edits import Edits
from ..genes.shifts import Relatives, Shift, shift_genes
from ..numeric.arrays import Array, copy_of, freeze_all, within
from ..numeric.jit import compiled, on_stack, unchecked
from ..state import Phase, State
from .event import Changes, Event, StageRecord, check_genome_ids, evolved
from .mutations import GenomeMutated

_LIMIT_MAX = 1e30  # so that every weight stays finite in float32
_SHIFT = Shift.dtype
_ALL = -1  # as a number of changes, which no genome reaches


class _Shifts(NamedTuple):
    genome_id: Array
    toward_id: Array
    away_id: Array
    scale: Array
    limit: Array


@batch_class
class WeightsShifted(Event):
    """A mutation that adds `scale` times the gap between two genomes of the generation before."""

    kind = "weights_shifted"
    genome_id: Array = column("int64")
    operator: Array = column("int32")
    toward_id: Array = column("int64")
    away_id: Array = column("int64")
    scale: Array = column("float64")
    limit: Array = column("float64")

    follows = (Phase.BORN,)

    def check_against(self, state: State) -> None:
        check_genome_ids(self.genome_id, state.population)
        check_genome_ids(self.toward_id, state.parents)
        check_genome_ids(self.away_id, state.parents)
        require((np.diff(self.genome_id) > 0).all(), "a genome is shifted twice at once")
        require(within(self.operator, 0, len(state.operators)), "no such operator")
        is_finite = within(self.scale, 0, np.inf) and within(self.limit, 0, _LIMIT_MAX)
        require(is_finite, "a shift is out of range")

    def changes(self, state: State) -> Changes:
        population, old = state.population, state.population.genes
        genes = Genes(
            copy_of(old.nodes), old.node_offsets, copy_of(old.connections), old.connection_offsets
        )
        shifts = _Shifts(self.genome_id, self.toward_id, self.away_id, self.scale, self.limit)
        relatives = Relatives(state.parents.genes, state.parents.first_id)
        _shift_each(genes, population.first_id, shifts, relatives)
        freeze_all(genes)
        return {"population": evolved(population, {"genes": genes})}

    def as_edits(self, before: State, after: State) -> GenomeMutated:
        """The same mutations weight by weight, given the states around this batch."""
        old, new = before.population.genes, after.population.genes
        lengths, room = np.empty(len(self), np.int32), len(new.nodes) + len(new.connections)
        rows = before.population.rows_of(self.genome_id)
        edits = Edits(
            rows,
            lengths,
            np.empty(room, np.uint8),
            np.empty(room, np.int32),
            np.empty(room, np.float32),
        )
        made = slice(_list_changes(old, new, edits))
        edit, gene, value = edits.edit[made], edits.gene[made], edits.value[made]
        return GenomeMutated(self.genome_id, self.operator, lengths, edit, gene, value)


@unchecked
def _shift_each(genes: Genes, first_id: int, shifts: _Shifts, relatives: Relatives) -> None:
    shift = on_stack(_SHIFT)
    for at in range(len(shifts.genome_id)):
        shift.toward_id, shift.away_id = shifts.toward_id[at], shifts.away_id[at]
        shift.scale, shift.limit = shifts.scale[at], shifts.limit[at]
        row = shifts.genome_id[at] - first_id
        nodes = genes.nodes[node_span(genes, row)]
        shift_genes(nodes, genes.connections[connection_span(genes, row)], shift, relatives, _ALL)


@compiled
def _list_changes(old: Genes, new: Genes, edits: Edits) -> int:
    """List the values that differ in the genomes whose rows `edits` has. Returns how many do."""
    count = 0
    for at in range(len(edits.genome_id)):
        row, first = edits.genome_id[at], count
        for position in range(new.node_offsets[row], new.node_offsets[row + 1]):
            node = new.nodes[position]
            if node.bias != old.nodes[position].bias:
                edits.edit[count], edits.gene[count] = Edit.SET_BIAS, node.id
                edits.value[count] = node.bias
                count += 1
        for position in range(new.connection_offsets[row], new.connection_offsets[row + 1]):
            link = new.connections[position]
            if link.weight != old.connections[position].weight:
                edits.edit[count], edits.gene[count] = Edit.SET_WEIGHT, link.innovation
                edits.value[count] = link.weight
                count += 1
        edits.length[at] = count - first
    return count


RECORD = StageRecord((WeightsShifted,))
