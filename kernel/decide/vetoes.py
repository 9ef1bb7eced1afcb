"""Heeding vetoes. A mutation or an action is decided as usual, and then undone.

So the vetoed thing is on the tape, and no other decision of its generation is disturbed.
"""

import itertools
from collections.abc import Collection

import attrs
import numpy as np

from ..codes import NOBODY, Edit, Veto
from ..fold.births_apart import changes_of
from ..fold.control import ParameterSet
from ..fold.mutations import GenomeMutated
from ..fold.vetoes import vetoes_of
from ..genes.merging import edits_between, with_changes, without_gene
from ..numeric.arrays import Array
from ..state import State
from .mutation.operators import Op
from .mutation.stage import Mutation
from .stages import Asking, Turn

_VETO, _INITIALISE = (each.name.lower() for each in (Op.VETO, Op.INITIALISE))


@attrs.frozen
class UndoMutations:
    """It comes before the first scores. Doing it twice changes no more than doing it once."""

    mutation: Mutation

    def __call__(self, turn: Turn) -> Asking:
        state = turn.state
        mutations = vetoes_of(state, Veto.MUTATION, state.generation)
        banned = {number for number, _ in vetoes_of(state, Veto.INNOVATION, state.generation)}
        if mutations or banned:
            genome_ids = {genome_id for genome_id, _ in mutations} | _carriers(state, banned)
            self._record(
                turn, {each: _undoing(turn, each, mutations, banned) for each in sorted(genome_ids)}
            )
        yield from ()

    def _record(self, turn: Turn, by_genome: dict[int, list[tuple[Edit, int, float]]]) -> None:
        if by_genome := {genome_id: edits for genome_id, edits in by_genome.items() if edits}:
            operators = [self.mutation.number_of(turn, Op.VETO)] * len(by_genome)
            lists = zip(*itertools.chain(*by_genome.values()), strict=True)
            columns = [*by_genome], operators, [*map(len, by_genome.values())], *lists
            turn.emit(GenomeMutated(*map(np.array, columns)))


def _carriers(state: State, numbers: Collection[int]) -> set[int]:
    population, genes = state.population, state.population.genes
    with_node = population.ids.repeat(genes.node_counts)[np.isin(genes.nodes["id"], [*numbers])]
    has_link = np.isin(genes.connections["innovation"], [*numbers])
    return {*with_node.tolist(), *population.ids.repeat(genes.connection_counts)[has_link].tolist()}


def _undoing(
    turn: Turn, genome_id: int, mutations: list[tuple[int, int]], banned: set[int]
) -> list[tuple[Edit, int, float]]:
    """A mutation that brings a banned innovation goes whole, unless it builds a founder."""
    population, inputs = turn.state.population, turn.state.setup.inputs
    if not population.first_id <= genome_id < population.stop_id:
        return []
    changes = [c for c in changes_of(genome_id, turn.start, turn.batches) if c.cause != "crossover"]
    now = wanted = population.genes.only(genome_id - population.first_id)
    if changes and all(change.cause != _VETO for change in changes):
        kept = [
            change
            for nth, change in enumerate(changes)
            if (genome_id, nth) not in mutations
            and (change.cause == _INITIALISE or banned.isdisjoint(change.added))
        ]
        wanted = with_changes(changes[0].before, kept, inputs) if len(kept) < len(changes) else now
    for number in sorted(banned):
        wanted = without_gene(wanted, number, inputs)
    return edits_between(now, wanted)


def vetoed_species(state: State) -> int:
    """The one that gets no children in the next generation, or NOBODY.

    The last one left is spared.
    """
    vetoes = vetoes_of(state, Veto.SPECIES, state.generation + 1)
    return vetoes[-1][0] if vetoes and len(state.species) > 1 else NOBODY


def without_vetoed_species(state: State, scores: Array) -> Array:
    """Its members rank last, so that it cannot be the best."""
    species_id = vetoed_species(state)
    return (
        scores
        if species_id == NOBODY
        else np.where(state.population.species_id == species_id, np.nan, scores)
    )


def undone_actions(before: State) -> ParameterSet | None:
    """What sets the vetoed parameters back to those of the state `before` a controller's step."""
    rows = []
    for species_id, parameter in vetoes_of(before, Veto.ACTION, before.generation):
        own = before.species["parameters"][before.species["id"] == species_id]
        for values in [before.parameters] if species_id == NOBODY else own:
            rows.append((species_id, parameter, values[parameter]))
    return ParameterSet.of_rows(rows) if rows else None
