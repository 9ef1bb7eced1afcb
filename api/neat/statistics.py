"""The reporter that keeps every score, for neat-python's plots. The tape's SQL has far more."""

import copy
import csv
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from evotape.neat.genome import DefaultGenome
from evotape.neat.math_util import mean, median2, stdev
from evotape.neat.reporting import BaseReporter, Genomes
from evotape.neat.species import DefaultSpeciesSet


class StatisticsReporter(BaseReporter):
    _sign = 1.0

    def __init__(self) -> None:
        self.most_fit_genomes: list[DefaultGenome] = []
        #: For each generation, species and genome: its fitness.
        self.generation_statistics: list[dict[int, dict[int, float]]] = []

    def post_evaluate(
        self,
        config: Any,
        population: Genomes,
        species: DefaultSpeciesSet,
        best_genome: DefaultGenome,
    ) -> None:
        self._sign = species.sign
        self.most_fit_genomes.append(copy.copy(best_genome))
        self.generation_statistics.append(
            {
                species_id: {key: genome.fitness for key, genome in each.members.items()}
                for species_id, each in species.species.items()
            }
        )

    def get_fitness_stat(self, f: Callable[[list[float]], float]) -> list[float]:
        return [
            f([score for members in generation.values() for score in members.values()])
            for generation in self.generation_statistics
        ]

    def get_fitness_mean(self) -> list[float]:
        return self.get_fitness_stat(mean)

    def get_fitness_stdev(self) -> list[float]:
        return self.get_fitness_stat(stdev)

    def get_fitness_median(self) -> list[float]:
        return self.get_fitness_stat(median2)

    def best_genomes(self, n: int) -> list[DefaultGenome]:
        return self._fittest(self.most_fit_genomes)[:n]

    def best_unique_genomes(self, n: int) -> list[DefaultGenome]:
        return self._fittest({genome.key: genome for genome in self.most_fit_genomes}.values())[:n]

    def best_genome(self) -> DefaultGenome:
        return self.best_genomes(1)[0]

    def get_species_sizes(self) -> list[list[int]]:
        return self._by_species(len, 0)

    def get_species_fitness(self, null_value: Any = "") -> list[list[Any]]:
        return self._by_species(lambda members: mean(members.values()), null_value)

    def save(self) -> None:
        self.save_genome_fitness()
        self.save_species_count()
        self.save_species_fitness()

    def save_genome_fitness(
        self, delimiter: str = " ", filename: str = "fitness_history.csv"
    ) -> None:
        best = (genome.fitness for genome in self.most_fit_genomes)
        _save(filename, delimiter, zip(best, self.get_fitness_mean(), strict=True))

    def save_species_count(self, delimiter: str = " ", filename: str = "speciation.csv") -> None:
        _save(filename, delimiter, self.get_species_sizes())

    def save_species_fitness(
        self, delimiter: str = " ", null_value: Any = "NA", filename: str = "species_fitness.csv"
    ) -> None:
        _save(filename, delimiter, self.get_species_fitness(null_value))

    def _fittest(self, genomes: Iterable[DefaultGenome]) -> list[DefaultGenome]:
        scored = (genome for genome in genomes if genome.fitness == genome.fitness)
        return sorted(scored, key=lambda genome: -self._sign * genome.fitness)

    def _by_species(self, measure: Callable[[Any], Any], absent: Any) -> list[list[Any]]:
        """A row for each generation, and a column for each species that ever lived."""
        ids = sorted({each for generation in self.generation_statistics for each in generation})
        return [
            [measure(generation[each]) if each in generation else absent for each in ids]
            for generation in self.generation_statistics
        ]


def _save(filename: str, delimiter: str, rows: Iterable[Iterable[Any]]) -> None:
    with Path(filename).open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
