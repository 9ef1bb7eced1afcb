"""Sorting a generation into species, and reviewing them."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Record, record_type
from ..batch import Batch
from ..codes import Ending
from ..events import (
    NOBODY,
    GenomeSpeciated,
    SpeciesEnded,
    SpeciesFounded,
    SpeciesReviewed,
    ThresholdSet,
)
from ..genes import Genes
from ..jit import compiled, inlined
from ..rng import Purpose, below, new_stream, seek
from ..state import State, species_row
from .distance import distance, distance_per_gene
from .rules import Rules

_THRESHOLD_MIN, _THRESHOLD_MAX = 1e-3, 1e6
_NICHE = record_type(
    species_id=np.int32,
    parent_species_id=np.int32,
    representative_id=np.int64,
    size=np.int64,
)


class _Generation(NamedTuple):
    genes: Genes
    first_id: int


class _Places(NamedTuple):
    """For each genome."""

    species_id: Array  # its parent's, until it is placed
    representative_id: Array
    distance: Array
    threshold: Array


class _Review(NamedTuple):
    """For each species."""

    size: Array
    leader: Array
    representative: Array
    improved: Array


def speciate(state: State, rules: Rules) -> list[Batch]:
    """The species founded, each genome's place, and the species that nobody joined."""
    children, parents, living = state.population, state.parents, len(state.species)
    size, settings, threshold = (
        len(children),
        rules.knobs["species"],
        current_threshold(state, rules),
    )
    niches = np.zeros(max(living, min(rules.settings.species.limit, living + size)), _NICHE)
    if len(parents):
        homes = parents.species_id.take(children.parent_id - parents.first_id)
    else:
        homes = np.full(size, NOBODY, np.int32)
    places = _Places(homes, np.empty(size, np.int64), *np.empty((2, size), np.float32))
    now, before = (_Generation(p.genes, p.first_id) for p in (children, parents))
    count, emptied = _place(
        now, before, settings, threshold, state.species, state.species_founded, niches, places
    )

    batches: list[Batch] = []
    if count > living:
        new = niches[living:count]
        batches.append(
            SpeciesFounded(new["species_id"], new["parent_species_id"], new["representative_id"])
        )
    batches.append(GenomeSpeciated(children.ids, *places))
    if emptied:
        ids = state.species["id"][niches["size"][:living] == 0]
        batches.append(SpeciesEnded(ids, np.full(emptied, Ending.EMPTIED)))
    return batches


def current_threshold(state: State, rules: Rules) -> float:
    species = rules.settings.species
    is_steered = species.target and state.threshold == state.threshold
    return state.threshold if is_steered else float(np.float32(species.threshold))


@compiled
def _place(
    now: _Generation,
    before: _Generation,
    settings: Record,
    threshold: float,
    species: Array,
    next_id: int,
    niches: Array,
    places: _Places,
) -> tuple[int, int]:
    """Returns the number of niches, and of those that nobody joined.

    A genome tries its parent's species first, which keeps the cost near one distance each.
    """
    count = emptied = len(species)
    for row in range(count):
        niches[row].species_id = species[row].id
        niches[row].representative_id = species[row].representative_id
    for index in range(len(places.species_id)):
        home = nearest = species_row(species, places.species_id[index]) if len(species) else NOBODY
        least = np.inf
        if home != NOBODY:
            least = _distance_to(now, before, index, niches[home], settings)
        for row in range(count):
            if least < threshold:
                break
            apart = (
                least if row == home else _distance_to(now, before, index, niches[row], settings)
            )
            if apart < least or nearest == NOBODY:
                nearest, least = row, apart
        if not least < threshold and count < len(niches):
            founded = niches[count]
            founded.species_id, founded.representative_id = next_id, now.first_id + index
            founded.parent_species_id = NOBODY if home == NOBODY else niches[home].species_id
            nearest, least = count, 0.0
            count += 1
            next_id += 1
        niche = niches[nearest]
        places.species_id[index], places.distance[index] = niche.species_id, least
        places.representative_id[index], places.threshold[index] = (
            niche.representative_id,
            threshold,
        )
        emptied -= niche.size == 0 and nearest < len(species)
        niche.size += 1
    return count, emptied


@inlined
def _distance_to(
    now: _Generation, before: _Generation, index: int, niche: Record, settings: Record
) -> float:
    """Rounded as the tape holds it, so that the tape explains the decision."""
    its = now if niche.representative_id >= now.first_id else before
    other = niche.representative_id - its.first_id
    if settings.per_gene:
        return float(np.float32(distance_per_gene(now.genes, index, its.genes, other, settings)))
    return float(np.float32(distance(now.genes, index, its.genes, other, settings)))


def review(state: State) -> tuple[SpeciesReviewed, Array]:
    """How each species did, and the index of each one's best member."""
    population, species, sign = state.population, state.species, state.setup.sign
    stream = new_stream(state.seed, state.generation, Purpose.REPRESENTATIVE)
    sizes, leaders, representatives = np.zeros((3, len(species)), np.int64)
    review = _Review(sizes, leaders, representatives, np.empty(len(species), np.bool_))
    _review(stream, species, population.species_id, population.fitness, sign, review)
    best, chosen = population.fitness.take(leaders), representatives + population.first_id
    return SpeciesReviewed(species["id"], best, review.improved, chosen), leaders


@compiled
def _review(
    stream: Record, species: Array, members: Array, fitness: Array, sign: float, review: _Review
) -> None:
    sizes, leaders, representatives, improved = review
    for index in range(len(members)):
        row, score = species_row(species, members[index]), sign * fitness[index]
        sizes[row] += 1
        if sizes[row] == 1 or (score == score and not score <= sign * fitness[leaders[row]]):
            leaders[row] = index
        seek(stream, index)
        if below(stream, sizes[row]) == 0:
            representatives[row] = index
    for row in range(len(species)):
        best = sign * fitness[leaders[row]]
        improved[row] = best == best and not best <= sign * species[row].record


def steer_threshold(state: State, rules: Rules) -> ThresholdSet | None:
    """A step toward the target count of species."""
    settings, count = rules.settings.species, len(state.species)
    threshold = current_threshold(state, rules)
    # Species never merge, so a higher threshold helps only while new ones are being founded.
    is_founding = state.species["founded"][-1] == state.generation or count >= settings.limit
    if count < min(settings.target, settings.limit):
        steered = threshold / (1 + settings.threshold_step)
    elif 0 < settings.target < count and is_founding:
        steered = threshold * (1 + settings.threshold_step)
    else:
        return None
    steered = min(max(steered, _THRESHOLD_MIN), _THRESHOLD_MAX)
    return ThresholdSet(np.array([steered])) if np.float32(steered) != threshold else None
