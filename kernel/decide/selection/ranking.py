"""From a score for each genome to the order, and the claims on offspring, that selection uses."""

from typing import NamedTuple

import numpy as np

from ...codes import Parameter
from ...genes import Genes, gene_count
from ...numeric import maths
from ...numeric.arrays import Array, frozen
from ...numeric.jit import compiled, unchecked
from ...state import State, species_row
from ..rules import Rules
from ..stages import Group, Ranking, Turn


class _Genomes(NamedTuple):
    """A row for each genome."""

    genes: Genes
    species_id: Array
    scores: Array
    claims: Array  # on the offspring
    order: Array  # the rows, from the best score to the worst


def by_fitness(turn: Turn) -> Array:
    """The built-in ranking stage."""
    fitness = turn.state.population.fitness
    return -fitness if turn.state.setup.minimise else fitness


def rank(state: State, rules: Rules, scores: Array) -> Ranking:
    """Genomes are ordered by standing. Equals are ordered by score, and then by row."""
    population, breeding, size = state.population, rules.settings.breeding, len(scores)
    # NumPy's default sort orders equal keys differently on different CPUs.
    order = (-scores).argsort(kind="stable")
    genomes = _Genomes(
        population.genes, population.species_id, frozen(scores), np.empty(size), order
    )
    groups, costs = Group.zeros(len(state.species)), np.empty(size)
    ranking = Ranking(np.empty(size, np.int64), groups, rules.rates(state), np.empty(size))
    _stand(genomes, state.species, breeding.rank_power, ranking, costs)
    if breeding.sharing == "fitness":
        _claim_by_score(scores, genomes.claims)
    _group(genomes, state.species, costs.argsort(kind="stable"), ranking)
    return ranking


@unchecked
def _stand(genomes: _Genomes, species: Array, power: int, ranking: Ranking, costs: Array) -> None:
    """Give each genome its standing, and a claim of its rank to the given power.

    Equal scores share the mean of their ranks. `costs` gets the negated standings, by place.
    """
    scores, order, first = genomes.scores, genomes.order, 0
    while first < len(order):
        score, stop = scores[order[first]], first + 1
        while stop < len(order) and scores[order[stop]] == score:
            stop += 1
        rank, claim = 1.0 - (first + stop - 1) / (2 * len(order)), 1.0
        for _ in range(power):
            claim *= rank
        if np.isnan(score):
            rank, claim = -np.inf, 0.0
        for place in range(first, stop):
            row = order[place]
            rates = ranking.rates[species_row(species, genomes.species_id[row])]
            penalty = rates[Parameter.COMPLEXITY_PENALTY.value] * gene_count(genomes.genes, row)
            ranking.standing[row], genomes.claims[row] = rank - penalty, claim
            costs[place] = -ranking.standing[row]
        first = stop


@compiled
def _claim_by_score(scores: Array, claims: Array) -> None:
    """Claims in proportion to the scores, which are counted from the worst if that is negative."""
    low = high = 0.0
    for row in range(len(scores)):
        score = scores[row] if np.isfinite(scores[row]) else 0.0
        low, high = min(low, score), max(high, score)
    span = high / 2 - low / 2  # halves, because the range of two finite doubles may not be finite
    for row in range(len(scores)):
        claim = (maths.clip(scores[row], low, high) / 2 - low / 2) / (span if span else 1.0)
        claims[row] = 1.0 if scores[row] == np.inf else 0.0 if np.isnan(claim) else claim


@unchecked
def _group(genomes: _Genomes, species: Array, places: Array, ranking: Ranking) -> None:
    """List the members of each species. `places` has the genomes' places, in order of standing."""
    groups, start = ranking.groups, 0
    for row in range(len(places)):
        groups[species_row(species, genomes.species_id[row])].size += 1
    for at in range(len(groups)):
        groups[at].start, groups[at].best_place = start, len(places)
        start += groups[at].size
        groups[at].size = 0
    for place in places:
        row = genomes.order[place]
        group = groups[species_row(species, genomes.species_id[row])]
        ranking.members[group.start + group.size] = row
        group.size += 1
        group.scored += ranking.standing[row] > -np.inf
        group.share += genomes.claims[row]
        group.best_place = min(group.best_place, place)
    for at in range(len(groups)):
        favour = ranking.rates[at, Parameter.FAVOUR.value]
        groups[at].share /= groups[at].size
        groups[at].share *= 1.0 if np.isnan(favour) else favour
