"""Genes that a user writes into a generation before it is scored. Like scores, they are facts.

They are recorded as mutations under the operator `by_hand`, after all that the stages decided.
"""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from ..codes import NOBODY, Edit, GeneKind
from ..fold.event import Event
from ..fold.mutations import GenomeMutated, InnovationAssigned, OperatorNamed
from ..genes import Genes
from ..genes.merging import edits_between
from ..state import State
from .mutation.operators import Op

BY_HAND = Op.BY_HAND.name.lower()
#: Among the events that a generation is given, these wait until its genomes are there.
HAND_KINDS = (InnovationAssigned, OperatorNamed, GenomeMutated)


class _Numbering:
    """The run's innovation numbers, with new ones for the genes that it has never had."""

    def __init__(self, state: State) -> None:
        self._registry, rows = state.registry, state.registry.rows.tolist()
        self._numbers = {row: self._registry.first + at for at, row in enumerate(rows)}
        self._nth = 1 + max((nth for _, source, _, nth in rows if source == NOBODY), default=-1)
        self._strangers: dict[int, int] = {}
        self.new: list[tuple[int, ...]] = []

    def node(self, node_id: int, genome_id: int) -> int:
        """An id that is no node of the run gets a new one, the same in every genome."""
        row, rows = node_id - self._registry.first, self._registry.rows
        if row < 0 or (row < len(rows) and rows["kind"][row] == GeneKind.NODE):
            return node_id
        nth = self._strangers.setdefault(node_id, self._nth + len(self._strangers))
        return self.number((GeneKind.NODE, NOBODY, NOBODY, nth), genome_id)

    def number(self, key: tuple[int, int, int, int], genome_id: int) -> int:
        if key not in self._numbers:
            self._numbers[key] = self._registry.stop + len(self.new)
            self.new.append((self._numbers[key], *key, genome_id))
        return self._numbers[key]

    def genes(self, genes: Genes, genome_id: int) -> Genes:
        nodes, links = genes.nodes.copy(), genes.connections.copy()
        for ids in (nodes["id"], links["source"], links["target"]):
            ids[:] = [self.node(each, genome_id) for each in ids.tolist()]
        ends = links[["source", "target"]].tolist()
        keys = ((GeneKind.CONNECTION, source, target, 0) for source, target in ends)
        links["innovation"] = [self.number(key, genome_id) for key in keys]
        return genes._replace(
            nodes=nodes[nodes["id"].argsort()], connections=links[links["innovation"].argsort()]
        )


def events_by_hand(state: State, wanted: Mapping[int, Genes]) -> list[Event]:
    """Those that give the genomes at some rows these genes, whose innovations do not count."""
    population, numbering = state.population, _Numbering(state)
    edits = {
        genome_id: edits_between(
            population.genes.only(row), numbering.genes(wanted[row], genome_id)
        )
        for row in sorted(wanted)
        for genome_id in [population.first_id + row]
    }
    events: list[Event] = [InnovationAssigned.of_rows(numbering.new)] if numbering.new else []
    if not any(edits.values()):
        return []
    if BY_HAND not in state.operators:
        events.append(OperatorNamed(np.array([BY_HAND], object)))
    return [*events, mutated_by(edits, (*state.operators, BY_HAND).index(BY_HAND))]


def mutated_by(edits: Mapping[int, Sequence[tuple[Edit, int, float]]], operator: int) -> Event:
    """From the edits of each genome, in order of id. At least one has some."""
    edits = {genome_id: own for genome_id, own in edits.items() if own}
    lists = zip(*itertools.chain(*edits.values()), strict=True)
    columns = [*edits], [operator] * len(edits), [*map(len, edits.values())], *lists
    return GenomeMutated(*map(np.array, columns))


def recorded_by_hand(state: State, batches: Sequence[Event]) -> list[Event]:
    """Those among the batches of the generation after `state`."""
    operators, found, leading = list(state.operators), list[Event](), list[Event]()
    for batch in batches:
        if isinstance(batch, OperatorNamed):
            operators += batch.name.tolist()
        leading = [*leading, batch] if isinstance(batch, HAND_KINDS) else []
        if isinstance(batch, GenomeMutated):
            found += leading if operators[batch.operator[0]] == BY_HAND else []
            leading = []
    return found
