"""The species of one generation, as reporters and programs read them."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from evotape.kernel.errors import SettingError
from evotape.kernel.numeric.arrays import Array
from evotape.kernel.state import State
from evotape.neat.unsupported import Partial

if TYPE_CHECKING:
    from evotape.neat.genome import DefaultGenome


@attrs.define(slots=False)
class Species:
    key: int
    created: int
    last_improved: int
    fitness: float | None  # its best, when it was last scored
    members: dict[int, "DefaultGenome"] = attrs.Factory(dict)
    adjusted_fitness: float | None = None  # the kernel keeps none
    fitness_history: list[float] = attrs.Factory(list)  # for a stagnation class of one's own

    @property
    def representative(self) -> "DefaultGenome":
        return next(iter(self.members.values()))

    def get_fitnesses(self) -> list[Any]:
        return [genome.fitness for genome in self.members.values()]


class DefaultSpeciesSet(Partial):
    """Nothing is worked out until it is read.

    A species stays one object for as long as it lives.
    """

    _lacks = "indexer reporters species_set_config parse_config write_config"

    def __init__(self, take_members: Any, *others: object) -> None:
        if others:
            raise SettingError(
                "a DefaultSpeciesSet of your own is not supported; use a Population's"
            )
        self._take_members, self._kept = take_members, dict[int, Species]()
        self.sign = 1.0  # or -1, if lower fitness is better

    def show(
        self, genomes: list["DefaultGenome"], species_ids: Callable[[], Array], scored: State
    ) -> None:
        """From now on, these genomes. `scored` is the last generation that has scores."""
        self._genomes, self._species_ids, self._scored = genomes, species_ids, scored
        for cached in ("genome_to_species", "species"):
            vars(self).pop(cached, None)

    def speciate(
        self, config: Any, population: dict[int, "DefaultGenome"], generation: int
    ) -> None:
        """Make these the population. The kernel has sorted those that it bred already."""
        self._take_members()(population)

    @functools.cached_property
    def genome_to_species(self) -> dict[int, int]:
        ids = self._species_ids().tolist()
        return {genome.key: each for genome, each in zip(self._genomes, ids, strict=True)}

    @functools.cached_property
    def species(self) -> dict[int, Species]:
        scored, found = self._scored, dict[int, Species]()
        known, born = {row["id"]: row for row in scored.species}, scored.generation + 1
        for key in sorted(set(self.genome_to_species.values())):
            each = found[key] = self._kept.get(key) or Species(key, born, born, None)
            each.members = {}
            if key in known:
                fitness = self.sign * scored.population.fitness[scored.population.species_id == key]
                each.created, each.fitness = (
                    int(known[key]["founded"]),
                    self.sign * float(np.fmax.reduce(fitness)),
                )
                if not each.fitness_history:  # or else the program keeps the record itself
                    each.last_improved = int(known[key]["improved"])
        for genome in self._genomes:
            found[self.genome_to_species[genome.key]].members[genome.key] = genome
        self._kept = found
        return found

    def get_species_id(self, individual_id: int) -> int:
        return self.genome_to_species[individual_id]

    def get_species(self, individual_id: int) -> Species:
        return self.species[self.get_species_id(individual_id)]

    def __getstate__(self) -> dict[str, Any]:
        return {
            "genome_to_species": self.genome_to_species,
            "species": self.species,
            "sign": self.sign,
        }
