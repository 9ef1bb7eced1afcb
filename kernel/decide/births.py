"""Choosing parents, and crossover aligned by innovation."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Record
from ..codes import AVERAGED, ENABLED, FROM_MATE, Origin, Parameter
from ..events import NOBODY, GenomeBorn
from ..genes import Genes, gene_count
from ..jit import compiled, inlined
from ..rng import Purpose, below, chance, new_stream, seek
from ..state import State
from .rules import Rules
from .selection import Ranking


class _Children(NamedTuple):
    origin: Array
    parent: Array  # this and the mate are indices into the generation before
    mate: Array
    length: Array


def found(rules: Rules) -> GenomeBorn:
    """Generation 0, without genes as yet."""
    size = rules.settings.population
    nobody, origin = np.full(size, NOBODY), np.full(size, Origin.FOUNDER)
    return GenomeBorn(np.arange(size), origin, nobody, nobody, np.zeros(size), np.empty(0))


def breed(state: State, rules: Rules, ranking: Ranking) -> GenomeBorn:
    parents, size = state.population, rules.settings.population
    stream = new_stream(state.seed, state.generation + 1, Purpose.BIRTH)
    indices = np.empty((2, size), np.int64)
    children = _Children(np.empty(size, np.uint8), indices[0], indices[1], np.zeros(size, np.int32))
    listed = _pair(stream, rules.knobs["breeding"], state.species, ranking, parents.genes, children)
    inheritance = np.empty(listed, np.uint8)
    rates = rules.settings.weights.blend_rate, rules.settings.breeding.disabled_rate
    _cross(stream, *rates, parents.genes, children, inheritance)
    indices += parents.first_id
    ids = np.arange(parents.stop_id, parents.stop_id + size)
    return GenomeBorn(ids, *children, inheritance)


@compiled
def _pair(
    stream: Record,
    breeding: Record,
    species: Array,
    ranking: Ranking,
    genes: Genes,
    children: _Children,
) -> int:
    """Choose each child's parents. Returns how many genes the crossovers have in all."""
    child = listed = 0
    for row in range(len(species)):
        group = ranking.groups[row]
        breeders = int(ranking.rates[row, Parameter.SELECTION_RATIO.value] * group.size) + 1
        breeders = max(1, min(breeders, group.scored))
        for nth in range(species[row].offspring):
            seek(stream, 2 * child)
            if nth < species[row].elites:
                parent = mate = ranking.members[group.start + nth]
                origin = Origin.ELITE
            else:
                parent, mate = _couple(stream, breeding, ranking, group.start, breeders)
                origin = Origin.CLONE if mate == parent else Origin.CROSSOVER
            children.origin[child], children.parent[child] = origin, parent
            children.mate[child] = mate
            if origin == Origin.CROSSOVER:
                children.length[child] = gene_count(genes, parent)
                listed += children.length[child]
            child += 1
    return listed


@inlined
def _tournament(stream: Record, draws: int, entrants: int) -> int:
    winner = entrants
    for _ in range(draws):
        winner = min(winner, below(stream, entrants))
    return winner


@inlined
def _couple(
    stream: Record, breeding: Record, ranking: Ranking, start: int, breeders: int
) -> tuple[int, int]:
    """The fitter parent and the other, or one genome twice."""
    place = _tournament(stream, breeding.tournament, breeders)
    parent = mate = ranking.members[start + place]
    if chance(stream, breeding.crossover_rate):
        if chance(stream, breeding.interspecies_rate):
            mate = ranking.members[ranking.groups[below(stream, len(ranking.groups))].start]
        elif breeders > 1:
            other = _tournament(stream, breeding.tournament, breeders - 1)
            mate = ranking.members[start + other + (other >= place)]
    is_tie = ranking.merit[mate] == ranking.merit[parent]
    if ranking.merit[mate] > ranking.merit[parent] or (is_tie and chance(stream, 0.5)):
        return mate, parent
    return parent, mate


@compiled
def _cross(
    stream: Record,
    blend_rate: float,
    disabled_rate: float,
    genes: Genes,
    children: _Children,
    inheritance: Array,
) -> None:
    """Matching genes come from either parent, and the others from the fitter.

    So a child has its fitter parent's structure, and crossover can make no cycle.
    """
    listed = 0
    for child in range(len(children.origin)):
        if children.origin[child] != Origin.CROSSOVER:
            continue
        seek(stream, 2 * child + 1)
        parent, mate = children.parent[child], children.mate[child]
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
