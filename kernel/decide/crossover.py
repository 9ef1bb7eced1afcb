"""Births, with crossover aligned by innovation."""

import numpy as np

from ..codes import AVERAGED, ENABLED, FROM_MATE, Origin
from ..fold.births import GenomeBorn
from ..genes import Genes, gene_count
from ..numeric.arrays import Array
from ..numeric.jit import on_stack, unchecked
from ..numeric.rng import STREAM, Key, Purpose, chance, keyed, seek
from ..state import State
from .stages import Parents, Turn


def cross_aligned(turn: Turn, parents: Parents) -> None:
    """The built-in crossover stage."""
    state, settings = turn.state, turn.rules.settings
    genes, first_id = state.population.genes, state.population.first_id
    lengths, inheritance = room_for_inheritance(state, parents)
    key = state.seed, state.generation + 1, Purpose.BIRTH
    rates = settings.weights.blend_rate, settings.breeding.disabled_rate
    _cross(key, rates, genes, first_id, parents, inheritance)
    turn.emit(born(state, parents, lengths, inheritance))


def room_for_inheritance(state: State, parents: Parents) -> tuple[Array, Array]:
    """The length of each child's list of what it inherits, and room for those lists."""
    lengths, population = np.empty(len(parents.origin), np.int32), state.population
    total = _count_crossed_genes(population.genes, population.first_id, parents, lengths)
    return lengths, np.empty(total, np.uint8)


def born(state: State, parents: Parents, lengths: Array, inheritance: Array) -> GenomeBorn:
    first_id = state.population.stop_id
    return GenomeBorn.made(
        np.arange(first_id, first_id + len(lengths)), *parents, lengths, inheritance
    )


@unchecked
def _count_crossed_genes(genes: Genes, first_id: int, parents: Parents, lengths: Array) -> int:
    total = 0
    for child in range(len(lengths)):
        is_crossed = parents.origin[child] == Origin.CROSSOVER
        lengths[child] = gene_count(genes, parents.parent_id[child] - first_id) if is_crossed else 0
        total += lengths[child]
    return total


@unchecked
def _cross(
    key: Key,
    rates: tuple[float, float],
    genes: Genes,
    first_id: int,
    parents: Parents,
    inheritance: Array,
) -> None:
    """Matching genes come from either parent, and the others from the fitter.

    So a child has its fitter parent's structure, and crossover can make no cycle.
    """
    stream = keyed(on_stack(STREAM), key)
    (blend_rate, disabled_rate), listed = rates, 0
    for child in range(len(parents.origin)):
        if parents.origin[child] != Origin.CROSSOVER:
            continue
        seek(stream, 2 * child + 1)  # the even numbers chose its parents
        parent, mate = parents.parent_id[child] - first_id, parents.mate_id[child] - first_id
        blend = AVERAGED * chance(stream, blend_rate)
        other, stop = genes.node_offsets[mate], genes.node_offsets[mate + 1]
        for at in range(genes.node_offsets[parent], genes.node_offsets[parent + 1]):
            while other < stop and genes.nodes[other].id < genes.nodes[at].id:
                other += 1
            matches = other < stop and genes.nodes[other].id == genes.nodes[at].id
            inheritance[listed] = matches * (FROM_MATE * chance(stream, 0.5) + blend)
            listed += 1
        other, stop = genes.connection_offsets[mate], genes.connection_offsets[mate + 1]
        for at in range(genes.connection_offsets[parent], genes.connection_offsets[parent + 1]):
            gene = genes.connections[at]
            while other < stop and genes.connections[other].innovation < gene.innovation:
                other += 1
            matches = other < stop and genes.connections[other].innovation == gene.innovation
            in_both = gene.enabled != 0 and (not matches or genes.connections[other].enabled != 0)
            enabled = in_both or not chance(stream, disabled_rate)
            source = blend if blend else FROM_MATE * chance(stream, 0.5)
            inheritance[listed] = matches * source + ENABLED * enabled
            listed += 1
