"""Shifts of weights, recorded as two genomes and a number, and not as each new weight."""

from typing import NamedTuple

import numpy as np

from .. import limits
from ..batch import batch_class, column
from ..errors import require
from ..genes import Genes, connection_span, node_span
from ..genes.shifts import Relatives, Shift, shift_genes
from ..numeric.arrays import Array, freeze_all, is_rising, within
from ..numeric.jit import on_stack, unchecked
from ..state import Phase, State
from .event import Changes, StageRecord, check_genome_ids, evolved
from .reweighing import Reweighing

_SHIFT = Shift.dtype
_ALL = -1  # as a number of changes, which no genome reaches


class _Shifts(NamedTuple):
    genome_id: Array
    toward_id: Array
    away_id: Array
    scale: Array
    limit: Array


@batch_class
class WeightsShifted(Reweighing):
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
        require(is_rising(self.genome_id), "a genome is shifted twice at once")
        require(within(self.operator, 0, len(state.operators)), "no such operator")
        is_finite = within(self.scale, 0, np.inf) and within(self.limit, 0, limits.WEIGHT_MAX)
        require(is_finite, "a shift is out of range")

    def changes(self, state: State) -> Changes:
        population, genes = state.population, state.population.genes.writable()
        shifts = _Shifts(self.genome_id, self.toward_id, self.away_id, self.scale, self.limit)
        relatives = Relatives(state.parents.genes, state.parents.first_id)
        _shift_each(genes, population.first_id, shifts, relatives)
        freeze_all(genes)
        return {"population": evolved(population, {"genes": genes})}


@unchecked
def _shift_each(genes: Genes, first_id: int, shifts: _Shifts, relatives: Relatives) -> None:
    shift = on_stack(_SHIFT)
    for at in range(len(shifts.genome_id)):
        shift.toward_id, shift.away_id = shifts.toward_id[at], shifts.away_id[at]
        shift.scale, shift.limit = shifts.scale[at], shifts.limit[at]
        row = shifts.genome_id[at] - first_id
        nodes = genes.nodes[node_span(genes, row)]
        shift_genes(nodes, genes.connections[connection_span(genes, row)], shift, relatives, _ALL)


RECORD = StageRecord((WeightsShifted,))
