"""Heeding vetoes. A mutation or an action is decided as usual, and then undone.

So the vetoed thing is on the tape, and no other decision of its generation is disturbed.
"""

from collections.abc import Collection

import attrs
import numpy as np

from ..codes import NOBODY, Edit, Veto
from ..fold.births_apart import changes_of
from ..fold.control import ParameterSet
from ..fold.vetoes import vetoes_of
from ..genes.merging import edits_between, with_changes, without_gene
from ..numeric.arrays import Array
from ..state import State
from .by_hand import mutated_by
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
            edits = {each: _undoing(turn, each, mutations, banned) for each in sorted(genome_ids)}
            if any(edits.values()):
                turn.emit(mutated_by(edits, self.mutation.number_of(turn, Op.VETO)))
        yield from ()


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


def vetoed_species(state: State) -> Array:
    """A mask of those that get no children in the next generation. If all would, none does."""
    vetoes = vetoes_of(state, Veto.SPECIES, state.generation + 1)
    if not vetoes:
        return np.zeros(len(state.species), np.bool_)
    is_vetoed = np.isin(state.species["id"], [species_id for species_id, _ in vetoes])
    return is_vetoed & ~is_vetoed.all()


def without_vetoed_species(state: State, scores: Array) -> Array:
    """Their members rank last, so that none can be the best."""
    if not vetoes_of(state, Veto.SPECIES, state.generation + 1):
        return scores
    vetoed = state.species["id"][vetoed_species(state)]
    return np.where(np.isin(state.population.species_id, vetoed), np.nan, scores)


def undone_actions(before: State) -> ParameterSet | None:
    """What sets the vetoed parameters back to those of the state `before` a controller's step."""
    rows = []
    for species_id, parameter in vetoes_of(before, Veto.ACTION, before.generation):
        own = before.species["parameters"][before.species["id"] == species_id]
        for values in [before.parameters] if species_id == NOBODY else own:
            rows.append((species_id, parameter, values[parameter]))
    return ParameterSet.of_rows(rows) if rows else None
