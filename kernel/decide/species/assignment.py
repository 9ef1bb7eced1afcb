"""Sorting a generation into species by compatibility distance, and steering the threshold."""

import math
from typing import NamedTuple

import numpy as np

from ...codes import NOBODY, Ending, Origin
from ...fold.event import Event
from ...fold.species import GenomeSpeciated, SpeciesEnded, SpeciesFounded, ThresholdSet
from ...fold.strategies import Strategies
from ...genes import Genes
from ...numeric.arrays import Array, filled
from ...numeric.jit import inlined, unchecked
from ...numeric.records import Int32, Record
from ...settings.schema import SpeciesSettings
from ...state import State, species_row
from ..rules import Rules
from ..stages import Review, Turn
from .distance import distance, distance_per_gene
from .review import review

_THRESHOLD_MIN, _THRESHOLD_MAX = 1e-3, 1e6


class _Niche(Record):
    """A species that genomes may join: a living one, or one founded in this generation."""

    species_id: Int32
    parent_species_id: Int32
    representative_id: int
    size: int


class _Genomes(NamedTuple):
    """The genomes to place, and their parents, among whom the old representatives are."""

    genes: Genes
    first_id: int
    born_into: Array  # the species of each one's parent
    origin: Array
    parent_genes: Genes
    first_parent_id: int


class _Places(NamedTuple):
    """A row for each genome."""

    species_id: Array
    representative_id: Array
    distance: Array
    threshold: Array


def speciate_by_distance(turn: Turn) -> Review:
    """The built-in speciation stage."""
    turn.emit(*assign(turn.state, turn.rules))
    reviewed = review(turn)
    # Samples found no species, so a generation of them says nothing of the threshold.
    if turn.rules.settings.species.target and not _is_sampled(turn.state):
        turn.emit(_steer_threshold(turn.state, turn.rules))
    return reviewed


def _is_sampled(state: State) -> bool:
    samples, population = state.part(Strategies).samples, state.population
    return 2 * len(samples) > len(population) and samples.genome_id[0] >= population.first_id


def _most_species(state: State, rules: Rules) -> int:
    settings = rules.settings.species
    room = max(1, len(state.population) // settings.room) if settings.room else settings.limit
    return min(settings.limit, room)


def assign(state: State, rules: Rules) -> list[Event]:
    """The species founded, each genome's place, and the species that nobody joined."""
    children, parents = state.population, state.parents
    living, size = len(state.species), len(children)
    genomes = _Genomes(
        children.genes,
        children.first_id,
        children.species_id,
        children.origin,
        parents.genes,
        parents.first_id,
    )
    niches = _Niche.zeros(max(living, min(_most_species(state, rules), living + size)))
    places = _Places(
        species_id=np.empty(size, np.int32),
        representative_id=np.empty(size, np.int64),
        distance=np.empty(size, np.float32),
        threshold=np.empty(size, np.float32),
    )
    threshold, next_id = _threshold(state, rules), state.species_founded
    count, emptied = _place(
        genomes, rules.species, threshold, state.species, next_id, niches, places
    )

    batches: list[Event] = []
    if count > living:
        new = niches[living:count]
        batches.append(
            SpeciesFounded.made(
                new["species_id"].copy(),
                new["parent_species_id"].copy(),
                new["representative_id"].copy(),
            )
        )
    batches.append(GenomeSpeciated.made(children.ids, *places))
    if emptied:
        ids = state.species["id"][niches["size"][:living] == 0]
        batches.append(SpeciesEnded.made(ids, filled(emptied, Ending.EMPTIED, np.uint8)))
    return batches


def _threshold(state: State, rules: Rules) -> float:
    species = rules.settings.species
    is_steered = species.target and not math.isnan(state.threshold)
    return state.threshold if is_steered else float(np.float32(species.threshold))


@unchecked
def _place(
    genomes: _Genomes,
    settings: Array,
    threshold: float,
    species: Array,
    next_id: int,
    niches: Array,
    places: _Places,
) -> tuple[int, int]:
    """Put each genome in the first niche that is near enough, or in a new one if there is room.

    Returns the number of niches, and the number of living species that nobody joined.
    """
    count = emptied = len(species)
    for row in range(count):
        niches[row].species_id = species[row].id
        niches[row].representative_id = species[row].representative_id
    for index in range(len(genomes.born_into)):
        home = species_row(species, genomes.born_into[index]) if len(species) else NOBODY
        # A strategy learns from all of its samples, so they stay together however far they lie.
        reach = np.inf if genomes.origin[index] == Origin.SAMPLE else threshold
        nearest, least = _search(genomes, index, settings[0], reach, niches[:count], home)
        if not least < reach and count < len(niches):
            founded = niches[count]
            founded.species_id, founded.representative_id = next_id, genomes.first_id + index
            founded.parent_species_id = NOBODY if home == NOBODY else niches[home].species_id
            nearest, least = count, 0.0
            count += 1
            next_id += 1
        niche = niches[nearest]
        places.species_id[index] = niche.species_id
        places.representative_id[index] = niche.representative_id
        places.distance[index], places.threshold[index] = least, reach
        emptied -= niche.size == 0 and nearest < len(species)
        niche.size += 1
    return count, emptied


@inlined
def _search(
    genomes: _Genomes,
    index: int,
    settings: SpeciesSettings,
    threshold: float,
    niches: Array,
    home: int,
) -> tuple[int, float]:
    """The first niche within the threshold, or else the nearest, and the distance to it.

    A genome tries its parent's species first, which keeps the cost near one distance each.
    """
    nearest, least = home, np.inf
    if home != NOBODY:
        least = _distance_to(genomes, index, niches[home], settings)
    for row in range(len(niches)):
        if least < threshold:
            break
        if row != home:
            apart = _distance_to(genomes, index, niches[row], settings)
            if apart < least or nearest == NOBODY:
                nearest, least = row, apart
    return nearest, least


@inlined
def _distance_to(genomes: _Genomes, index: int, niche: _Niche, settings: SpeciesSettings) -> float:
    """To the niche's representative, rounded as on the tape, which then explains the decision."""
    others, other = genomes.genes, niche.representative_id - genomes.first_id
    if other < 0:
        others, other = genomes.parent_genes, niche.representative_id - genomes.first_parent_id
    if settings.per_gene:
        return float(np.float32(distance_per_gene(genomes.genes, index, others, other, settings)))
    return float(np.float32(distance(genomes.genes, index, others, other, settings)))


def _steer_threshold(state: State, rules: Rules) -> ThresholdSet | None:
    """A step toward the target count of species."""
    settings, count = rules.settings.species, len(state.species)
    if count == settings.target:
        return None
    threshold = _threshold(state, rules)
    if count < min(settings.target, _most_species(state, rules)):
        steered = threshold / (1 + settings.threshold_step)
    elif count > settings.target and (
        # Species never merge, so a higher threshold helps only while new ones are being founded.
        state.species["founded"].item(-1) == state.generation or count >= settings.limit
    ):
        steered = threshold * (1 + settings.threshold_step)
    else:
        return None
    stored = np.array([min(max(steered, _THRESHOLD_MIN), _THRESHOLD_MAX)], np.float32)
    return ThresholdSet.made(stored) if stored.item() != threshold else None
