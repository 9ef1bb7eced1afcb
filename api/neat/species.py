"""The species of one generation, as reporters and programs read them."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import attrs

from evotape.kernel.numeric.arrays import Array
from evotape.kernel.state import State

if TYPE_CHECKING:
    from evotape.neat.genome import DefaultGenome


@attrs.define(slots=False)
class Species:
    key: int
    created: int
    last_improved: int
    fitness: float | None  # its best, when it was last scored
    members: dict[int, "DefaultGenome"] = attrs.Factory(dict)
    adjusted_fitness: None = None  # the kernel keeps none

    @property
    def representative(self) -> "DefaultGenome":
        return next(iter(self.members.values()))

    def get_fitnesses(self) -> list[Any]:
        return [genome.fitness for genome in self.members.values()]


class DefaultSpeciesSet:
    """Nothing is worked out until it is read. `scored` is the last generation that has scores."""

    def __init__(
        self,
        genomes: list["DefaultGenome"],
        species_ids: Callable[[], Array],
        scored: State,
    ) -> None:
        self._genomes, self._species_ids, self._scored = genomes, species_ids, scored

    @functools.cached_property
    def genome_to_species(self) -> dict[int, int]:
        ids = self._species_ids().tolist()
        return {genome.key: each for genome, each in zip(self._genomes, ids, strict=True)}

    @functools.cached_property
    def species(self) -> dict[int, Species]:
        scored, found = self._scored, dict[int, Species]()
        known = {row["id"]: row for row in scored.species}
        for key in sorted(set(self.genome_to_species.values())):
            if key in known:
                best = scored.population.fitness[scored.population.species_id == key].max()
                ages = int(known[key]["founded"]), int(known[key]["improved"])
                found[key] = Species(key, *ages, float(best))
            else:
                found[key] = Species(key, scored.generation + 1, scored.generation + 1, None)
        for genome in self._genomes:
            found[self.genome_to_species[genome.key]].members[genome.key] = genome
        return found

    def get_species_id(self, individual_id: int) -> int:
        return self.genome_to_species[individual_id]

    def get_species(self, individual_id: int) -> Species:
        return self.species[self.get_species_id(individual_id)]

    def __getstate__(self) -> dict[str, Any]:
        return {"genome_to_species": self.genome_to_species, "species": self.species}
