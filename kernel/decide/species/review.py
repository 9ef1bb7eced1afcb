"""How each species did in a generation, and who will represent it in the next."""

from typing import NamedTuple

import numpy as np

from ...fold.species import SpeciesReviewed
from ...numeric import maths
from ...numeric.arrays import Array
from ...numeric.jit import on_stack, unchecked
from ...numeric.rng import STREAM, Key, Purpose, below, keyed, seek
from ...state import species_row
from ..stages import Review, Turn


class _Rows(NamedTuple):
    """A row for each species."""

    size: Array
    leader: Array
    best_fitness: Array
    improved: Array
    representative_id: Array


def review(turn: Turn) -> Review:
    """Every speciation stage ends with this."""
    state, population, count = turn.state, turn.state.population, len(turn.state.species)
    key = state.seed, state.generation, Purpose.REPRESENTATIVE
    rows = _Rows(
        size=np.zeros(count, np.int64),
        leader=np.empty(count, np.int64),
        best_fitness=np.empty(count),
        improved=np.empty(count, np.bool_),
        representative_id=np.empty(count, np.int64),
    )
    genomes = population.ids, population.species_id, population.fitness
    _review(key, state.species, genomes, state.setup.sign, rows)
    turn.emit(
        SpeciesReviewed.made(
            state.species["id"].copy(), rows.best_fitness, rows.improved, rows.representative_id
        )
    )
    return Review(rows.leader, rows.improved)


@unchecked
def _review(
    key: Key, species: Array, genomes: tuple[Array, Array, Array], sign: float, rows: _Rows
) -> None:
    """Find each species' fittest member, and draw its representative by reservoir sampling."""
    stream = keyed(on_stack(STREAM), key)
    genome_ids, species_ids, fitness = genomes
    for index in range(len(genome_ids)):
        row = species_row(species, species_ids[index])
        rows.size[row] += 1
        if rows.size[row] == 1 or maths.beats(sign * fitness[index], sign * rows.best_fitness[row]):
            rows.leader[row], rows.best_fitness[row] = index, fitness[index]
        seek(stream, index)
        if below(stream, rows.size[row]) == 0:
            rows.representative_id[row] = genome_ids[index]
    for row in range(len(species)):
        rows.improved[row] = maths.beats(sign * rows.best_fitness[row], sign * species[row].record)
