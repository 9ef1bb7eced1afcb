"""Breeding, for a program that keeps the loop itself. The kernel does it."""

import itertools
from typing import Any

from evotape.kernel.errors import SettingError
from evotape.neat.genome import DefaultGenome
from evotape.neat.unsupported import Partial


class DefaultReproduction(Partial):
    """Names the section of the file. A Population has one as `reproduction`."""

    _lacks = """ancestors genome_indexer compute_spawn stagnation innovation_tracker parse_config
        reproduction_config"""

    def __init__(self, breed: Any, *others: object) -> None:
        if others:
            raise SettingError(
                "a DefaultReproduction of your own is not supported; use a Population's"
            )
        self._breed = breed

    def reproduce(
        self, config: Any, species: Any, pop_size: int, generation: int
    ) -> dict[int, DefaultGenome]:
        """Record the fitness that the population's genomes have, and give the next generation."""
        return self._breed()(pop_size)  # type: ignore[no-any-return]

    def create_new(
        self, genome_type: type, genome_config: Any, num_genomes: int
    ) -> dict[int, DefaultGenome]:
        """Founders, which get their keys when they join a population."""
        genomes = {key: DefaultGenome(key) for key in itertools.islice(_keys, num_genomes)}
        for genome in genomes.values():
            genome.configure_new(genome_config)
        return genomes


_keys = itertools.count(-1, -1)  # which no genome on a tape has
