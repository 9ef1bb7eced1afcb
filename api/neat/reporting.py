"""Reporters, and the one that prints."""

import time
from typing import Any

from evotape.neat.genome import DefaultGenome
from evotape.neat.math_util import mean, stdev
from evotape.neat.species import DefaultSpeciesSet, Species

Genomes = dict[int, DefaultGenome]


class BaseReporter:
    """Override what you want to hear of."""

    def start_generation(self, generation: int) -> None:
        """Before its genomes are scored."""

    def post_evaluate(
        self,
        config: Any,
        population: Genomes,
        species: DefaultSpeciesSet,
        best_genome: DefaultGenome,
    ) -> None:
        """After they are."""

    def species_stagnant(self, sid: int, species: Species) -> None:
        """It gets no children."""

    def end_generation(
        self, config: Any, population: Genomes, species_set: DefaultSpeciesSet
    ) -> None:
        """With the next generation's genomes."""

    def found_solution(self, config: Any, generation: int, best: DefaultGenome) -> None:
        """The criterion is met, or a run that has none is over."""

    def post_reproduction(self, config: Any, population: Genomes, species: Any) -> None:
        """Never called, as in neat-python."""

    def complete_extinction(self) -> None:
        """Never called, as the best species always lives."""

    def info(self, msg: str) -> None:
        """For a program's own messages."""


class ReporterSet:
    """Any call of BaseReporter's goes to each reporter in turn."""

    def __init__(self) -> None:
        self.reporters: list[Any] = []
        self.add, self.remove = self.reporters.append, self.reporters.remove

    def __getattr__(self, name: str) -> Any:
        getattr(BaseReporter, name)

        def tell_all(*arguments: Any) -> None:
            for reporter in self.reporters:
                getattr(reporter, name)(*arguments)

        return tell_all


class StdOutReporter(BaseReporter):
    def __init__(self, show_species_detail: bool) -> None:
        self.show_species_detail = show_species_detail
        self.generation = 0
        self._started = time.monotonic()

    def start_generation(self, generation: int) -> None:
        self.generation, self._started = generation, time.monotonic()
        print(f"\nGeneration {generation}")

    def post_evaluate(
        self,
        config: Any,
        population: Genomes,
        species: DefaultSpeciesSet,
        best_genome: DefaultGenome,
    ) -> None:
        scores = [genome.fitness for genome in population.values()]
        print(
            f"  best fitness {best_genome.fitness:.6g}: genome {best_genome.key} of species "
            f"{species.get_species_id(best_genome.key)}, size {best_genome.size()}\n"
            f"  mean fitness {mean(scores):.6g}, deviation {stdev(scores):.6g}"
        )

    def species_stagnant(self, sid: int, species: Species) -> None:
        if self.show_species_detail:
            print(f"  species {sid}, of {len(species.members)} members, has stagnated and ends")

    def end_generation(
        self, config: Any, population: Genomes, species_set: DefaultSpeciesSet
    ) -> None:
        seconds, living = time.monotonic() - self._started, species_set.species.values()
        print(f"  {seconds:.3f} s; next, {len(population)} genomes in {len(living)} species")
        if self.show_species_detail:
            print(f"  {'species':>7} {'age':>5} {'size':>5} {'best':>12} {'stagnation':>10}")
            for each in living:
                best = "" if each.fitness is None else f"{each.fitness:.6g}"
                age, idle = (
                    max(self.generation - at, 0) for at in (each.created, each.last_improved)
                )
                print(f"  {each.key:7} {age:5} {len(each.members):5} {best:>12} {idle:10}")

    def found_solution(self, config: Any, generation: int, best: DefaultGenome) -> None:
        print(f"\nDone in generation {self.generation}; the best genome has the size {best.size()}")

    def info(self, msg: str) -> None:
        print(msg)
