"""The life of species: their founding, their members, their offspring, and their end."""

import numpy as np

from .. import limits
from ..batch import Batch, batch_class, column
from ..codes import NOBODY, Ending
from ..errors import ImpossibleEventError, require
from ..numeric.arrays import Array, are_equal, copy_of, frozen, is_rising, within
from ..numeric.jit import unchecked
from ..state import LivingSpecies, Phase, Population, State, species_row
from .event import OPENING, Changes, Event, StageRecord, Tables, check_genome_ids, evolved
from .parameters import listed_parameters, restored_parameters


def species_rows(state: State, ids: Array) -> Array:
    """The positions of these species among the living. Refuses any other."""
    living = state.species["id"]
    rows = living.searchsorted(ids)
    require(len(living) and are_equal(living.take(rows, mode="clip"), ids), "no such species")
    return rows


@batch_class
class SpeciesEnded(Event):
    kind = "species_ended"
    species_id: Array = column("int32")
    reason: Array = column("uint8", Ending)

    follows = (*OPENING, Phase.SPECIATED)

    def check_against(self, state: State) -> None:
        require(len(self) <= len(state.species), "more species end than there are")
        species_rows(state, self.species_id)

    def changes(self, state: State) -> Changes:
        lives = LivingSpecies.empty(len(state.species))
        return {"species": frozen(lives[: _keep_others(state.species, self.species_id, lives)])}


@unchecked
def _keep_others(species: Array, ended_ids: Array, lives: Array) -> int:
    """Copy the species that have not ended into `lives`, and return their count."""
    count = 0
    for row in range(len(species)):
        has_ended = False
        for ended_id in ended_ids:
            has_ended |= ended_id == species[row].id
        lives[count] = species[row]
        count += not has_ended
    return count


@batch_class
class OffspringAllotted(Event):
    kind = "offspring_allotted"
    species_id: Array = column("int32")
    offspring: Array = column("int32")
    elites: Array = column("int32")  # how many of the offspring are unchanged copies

    follows, leads_to = OPENING, Phase.OPENED

    def check_against(self, state: State) -> None:
        is_for_all = are_equal(state.species["id"], self.species_id)
        require(is_for_all, "offspring must go to each living species")

    def changes(self, state: State) -> Changes:
        species = copy_of(state.species)
        species["offspring"], species["elites"] = self.offspring, self.elites
        return {"species": frozen(species)}


@batch_class
class SpeciesFounded(Event):
    kind = "species_founded"
    species_id: Array = column("int32")
    parent_species_id: Array = column("int32")
    genome_id: Array = column("int64")

    follows = (Phase.EVALUATED,)

    def check_against(self, state: State) -> None:
        ids = np.arange(state.species_founded, state.species_founded + len(self)).astype(np.int32)
        require(are_equal(self.species_id, ids), "species ids must run on in order")
        check_genome_ids(self.genome_id, state.population)
        if len(parent_ids := self.parent_species_id[self.parent_species_id != NOBODY]):
            species_rows(state, parent_ids)

    def changes(self, state: State) -> Changes:
        count = len(state.species) + len(self)
        if count > limits.SPECIES_MAX:
            raise ImpossibleEventError(f"over {limits.SPECIES_MAX:,} species")
        species = LivingSpecies.zeros(count)
        _found(state.species, self.species_id, self.parent_species_id, state.generation, species)
        return {"species": frozen(species), "species_founded": state.species_founded + len(self)}


@unchecked
def _found(before: Array, ids: Array, parent_ids: Array, generation: int, species: Array) -> None:
    """Put the new species after the old. Each inherits the parameters of the one it came from."""
    for row in range(len(before)):
        species[row] = before[row]
    for at in range(len(ids)):
        new = species[len(before) + at]
        new.id, new.parent_id, new.record = ids[at], parent_ids[at], np.nan
        new.founded = new.improved = generation
        for parameter in range(len(new.parameters)):
            new.parameters[parameter] = np.nan
            if new.parent_id != NOBODY:
                parent = before[species_row(before, parent_ids[at])]
                new.parameters[parameter] = parent.parameters[parameter]


@batch_class
class GenomeSpeciated(Event):
    kind = "genome_speciated"
    genome_id: Array = column("int64")
    species_id: Array = column("int32")
    representative_id: Array = column("int64")
    distance: Array = column("float32")
    threshold: Array = column("float32")

    follows, leads_to = (Phase.EVALUATED,), Phase.SPECIATED

    def check_against(self, state: State) -> None:
        is_for_all = are_equal(self.genome_id, state.population.ids)
        require(is_for_all, "every genome must get one species")

    def changes(self, state: State) -> Changes:
        return {"population": evolved(state.population, {"species_id": self.species_id})}


@batch_class
class SpeciesReviewed(Event):
    kind = "species_reviewed"
    species_id: Array = column("int32")
    best_fitness: Array = column("float64")  # in this generation
    improved: Array = column("bool")
    representative_id: Array = column("int64")  # for the next generation

    follows, leads_to = (Phase.SPECIATED,), Phase.REVIEWED

    def check_against(self, state: State) -> None:
        is_of_all = are_equal(state.species["id"], self.species_id)
        require(is_of_all, "every living species must be reviewed")
        _check_members(self.species_id, self.representative_id, state.population)

    def changes(self, state: State) -> Changes:
        species = copy_of(state.species)
        _review(self.best_fitness, self.improved, self.representative_id, state.generation, species)
        return {"species": frozen(species)}


@unchecked
def _review(
    best: Array, improved: Array, representative_ids: Array, generation: int, species: Array
) -> None:
    """Give each species its next representative, and a new record if it has improved."""
    for row in range(len(species)):
        species[row].representative_id = representative_ids[row]
        if improved[row]:
            species[row].record, species[row].improved = best[row], generation


def _check_members(ids: Array, representative_ids: Array, population: Population) -> None:
    """Each genome is in a living species, and each of those is represented by a member."""
    members = population.species_id
    found = ids.take(ids.searchsorted(members), mode="clip") if len(ids) else ids
    require(are_equal(found, members), "a genome is in no living species")
    rows = population.rows_of(representative_ids)
    require(
        within(rows, 0, len(population)) and are_equal(members[rows], ids),
        "a species' representative is not one of its members",
    )


@batch_class
class ThresholdSet(Event):
    kind = "threshold_set"
    threshold: Array = column("float32")

    follows = (*OPENING, Phase.REVIEWED)

    def changes(self, state: State) -> Changes:
        (threshold,) = self.only_row()
        require(threshold >= 0, "the threshold is negative")
        return {"threshold": threshold}


@batch_class
class SpeciesTable(Batch):
    kind = "species"
    id: Array = column("int32")
    parent_id: Array = column("int32")
    founded: Array = column("int32")
    improved: Array = column("int32")
    record: Array = column("float64")
    representative_id: Array = column("int64")
    offspring: Array = column("int32")
    elites: Array = column("int32")
    length: Array = column("int32")
    parameters: Array = column("float64", listed=True)


_FIELDS = [each.name for each in SpeciesTable.columns if each.name not in ("length", "parameters")]


def _tabulate(state: State) -> Tables:
    length, parameters = listed_parameters(state.species["parameters"])
    columns = {name: state.species[name] for name in _FIELDS}
    return {"species": SpeciesTable(**columns, length=length, parameters=parameters)}


def _restore(state: State, tables: Tables) -> Changes:
    table = tables["species"]
    require(
        len(table) <= limits.SPECIES_MAX
        and within(table.id, 0, state.species_founded)
        and is_rising(table.id),
        "the species are impossible",
    )
    _check_members(table.id, table.representative_id, state.population)
    species = LivingSpecies.zeros(len(table))
    for name in _FIELDS:
        species[name] = getattr(table, name)
    species["parameters"] = restored_parameters(table.length, table.parameters)
    return {"species": frozen(species)}


RECORD = StageRecord(
    (
        SpeciesEnded,
        OffspringAllotted,
        SpeciesFounded,
        GenomeSpeciated,
        SpeciesReviewed,
        ThresholdSet,
    ),
    {"species": SpeciesTable},
    _tabulate,
    _restore,
)
