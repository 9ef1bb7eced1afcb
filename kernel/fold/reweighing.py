"""Mutations that are recorded by their ingredients, and can be spelled out weight by weight."""

import numpy as np

from ..codes import Edit
from ..genes import Genes
from ..genes.edits import Edits
from ..numeric.arrays import Array
from ..numeric.jit import compiled
from ..state import State
from .event import Event
from .mutations import GenomeMutated


class Reweighing(Event):
    """A kind of event that gives each of its genomes other weights and biases, and no more."""

    genome_id: Array
    operator: Array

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
