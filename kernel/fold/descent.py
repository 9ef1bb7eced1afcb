"""The results of gradient descent. Like scores, they are facts from outside."""

import numpy as np

from ..batch import batch_class, column
from ..errors import require
from ..genes import Genes, connection_span, node_span
from ..numeric.arrays import Array, freeze_all, within
from ..numeric.jit import compiled
from ..state import Phase, State
from .event import Changes, StageRecord, check_genome_ids, evolved
from .reweighing import Reweighing


@batch_class
class WeightsDescended(Reweighing):
    """A genome's new values: each bias, and then each enabled weight."""

    kind = "weights_descended"
    genome_id: Array = column("int64")
    operator: Array = column("int32")
    length: Array = column("int32")
    value: Array = column("float32", listed=True)

    follows = (Phase.BORN,)

    def check_against(self, state: State) -> None:
        check_genome_ids(self.genome_id, state.population)
        require((np.diff(self.genome_id) > 0).all(), "a genome descends twice at once")
        require(within(self.operator, 0, len(state.operators)), "no such operator")
        require(np.isfinite(self.value).all(), "a value is out of range")

    def changes(self, state: State) -> Changes:
        population, genes = state.population, state.population.genes.writable()
        fits = _give_values(genes, population.rows_of(self.genome_id), self.length, self.value)
        require(fits, "a genome has not as many values as its descent")
        freeze_all(genes)
        return {"population": evolved(population, {"genes": genes})}

    def values_by_id(self) -> dict[int, Array]:
        lists = np.split(self.value, self.length.cumsum()[:-1])
        return dict(zip(self.genome_id.tolist(), lists, strict=True))


@compiled
def _give_values(genes: Genes, rows: Array, lengths: Array, values: Array) -> bool:
    """False if a list is not as long as its genome needs."""
    at = 0
    for nth in range(len(rows)):
        nodes, count = genes.nodes[node_span(genes, rows[nth])], 0
        links = genes.connections[connection_span(genes, rows[nth])]
        for node in nodes:
            count += node.has_bias
        for link in links:
            count += link.enabled
        if count != lengths[nth]:
            return False
        for node in nodes:
            if node.has_bias:
                node.bias = values[at]
                at += 1
        for link in links:
            if link.enabled:
                link.weight = values[at]
                at += 1
    return True


RECORD = StageRecord((WeightsDescended,))
