"""neat-python's Population: a loop of ask and tell that speaks to reporters."""

import copy
import itertools
import logging
import random
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np

from evotape.experiments.neat_python.meaning import CRITERIA, check_ini, with_ini
from evotape.experiments.problems.function import read_answer
from evotape.experiments.runs.ask_tell import Evolution
from evotape.kernel.errors import SettingError
from evotape.kernel.numeric.arrays import Array
from evotape.kernel.task import Scores
from evotape.neat.config import Config
from evotape.neat.genome import DefaultGenome
from evotape.neat.math_util import mean
from evotape.neat.members import Members, champion_of, species_ahead
from evotape.neat.reporting import Genomes, ReporterSet
from evotape.neat.reproduction import DefaultReproduction
from evotape.neat.species import DefaultSpeciesSet
from evotape.neat.stagnation import DefaultStagnation
from evotape.replay.read.tape import StrPath

_CRITERIA: dict[str, Any] = dict(zip(CRITERIA, (max, min, mean), strict=True))
#: For a Checkpointer, whose calls do not say which one it serves.
LIVING: "weakref.WeakSet[Population]" = weakref.WeakSet()


class CompleteExtinctionException(Exception):
    """For programs that catch it. It is never raised, as the best species always lives."""


class UnscoredError(SettingError, RuntimeError):
    """neat-python raises a RuntimeError here."""


class Population:
    """The run goes on the tape `out`, by default a fresh one in runs/."""

    population: Genomes
    #: A program may set it. The tape counts its own generations from 0 all the same.
    generation: int

    def __init__(
        self,
        config: Config,
        initial_state: tuple[Genomes, Any, int] | None = None,
        seed: int | None = None,
        *,
        out: StrPath | None = None,
        overwrite: bool = False,
        resume: bool = False,
    ) -> None:
        seed = config.seed if seed is None else seed
        resume = resume and out is not None and Path(out).exists()
        if not resume:
            if seed is not None:
                random.seed(seed)  # as in neat-python, for the program's own draws
            # So a program that seeds `random` repeats itself.
            seed = random.getrandbits(31) if seed is None else seed
        self.config, self.reporters = config, ReporterSet()
        self._open(out=out, overwrite=overwrite, resume=resume, seed=None if resume else seed)
        self.seed, self.generation = self._evolution.unfinished.seed, self._evolution.generation
        self.best_genome = self._record = champion_of(self._evolution.state)
        # Weakly, so that the tape is closed as soon as the program drops the population.
        self.reproduction = DefaultReproduction(weakref.WeakMethod(self._reproduce))
        self.species = DefaultSpeciesSet(weakref.WeakMethod(self._speciate))
        self._stagnation = config.stagnation_type(config.stagnation_config, self.reporters)
        self._members = Members(self._evolution, self.tape)
        self._take_up_generation()
        if initial_state is not None:
            genomes, _, self.generation = initial_state
            self._speciate({key: copy.copy(genome) for key, genome in genomes.items()})
        LIVING.add(self)

    @property
    def digest(self) -> str:
        return self._evolution.result.digest

    @property
    def is_open(self) -> bool:
        return self._close.alive

    @property
    def is_as_bred(self) -> bool:
        """Whether the tape alone gives the genomes that `population` has."""
        return self._members.is_as_bred(list(self.population.values()))

    def add_reporter(self, reporter: Any) -> None:
        self.reporters.add(reporter)

    def remove_reporter(self, reporter: Any) -> None:
        self.reporters.remove(reporter)

    def run(
        self, fitness_function: Callable[[list[Any], Config], object], n: int | None = None
    ) -> DefaultGenome | None:
        """At most `n` generations. Returns the best genome so far."""
        config = self.config
        if config.no_fitness_termination and n is None:
            raise UnscoredError("with no_fitness_termination, run needs a number of generations")
        if not self.is_open:
            self._open(out=self.tape, resume=True)
            if not self._is_scored:  # so the tape has none of what was done to these genomes
                self._speciate(self.population, is_bred_anew=True)
        for _ in itertools.count() if n is None else range(n):
            if self._play(fitness_function):
                self.close()
                break
        if config.no_fitness_termination:
            self.reporters.found_solution(config, self.generation, self.best_genome)
        return self.best_genome

    def close(self) -> None:
        """Let go of the tape, as happens at exit or on a solution. `run` takes it up again."""
        self._close()

    def __reduce__(self) -> Any:
        raise SettingError("a Population is on its tape, and is not pickled; use a Checkpointer")

    def _open(self, **options: Any) -> None:
        self._ini, self._formulas = self.config.as_ini(), self.config.genome_config.formulas
        self._evolution = Evolution(evaluations=2**62, **self.config.options, **options)
        #: Absolute, as a program may change its folder.
        self.tape = cast(Path, self._evolution.result.path).resolve()
        self._close = weakref.finalize(self, self._evolution.close)

    def _play(self, fitness_function: Callable[[list[Any], Config], object]) -> bool:
        """One generation. True if it meets the criterion."""
        config, reporters = self.config, self.reporters
        if self._is_scored:  # it met the criterion
            self._breed()
            self.generation += 1
        reporters.start_generation(self.generation)
        self._heed_config()
        self._speciate(self.population)
        fitness_function(list(self.population.items()), config)
        best, is_solved = self._tell()
        reporters.post_evaluate(config, self.population, self.species, best)
        if is_solved:
            reporters.found_solution(config, self.generation, best)
            return True
        self._breed()
        reporters.end_generation(config, self.population, self.species)
        self.generation += 1
        return False

    def _reproduce(self, size: int) -> Genomes:
        if not self._is_scored:
            self._tell()
        self._breed(size)
        return self.population

    def _speciate(self, population: Genomes, is_bred_anew: bool = False) -> None:
        """Put on the tape what the program has done to the genomes, if anything."""
        self.population, members = population, list(population.values())
        if self._members.write(self._evolution, members, is_bred_anew):
            population.clear()
            population.update({genome.key: genome for genome in self._members.genomes})
            self._show_species()

    def _tell(self) -> tuple[DefaultGenome, bool]:
        """The generation's best genome, and whether the criterion is met."""
        self._speciate(self.population)
        if not self._evolution.generation:
            self._choose_direction(_fitness_of(self._members.genomes))
        genomes, evolution, sign = self._members.genomes, self._evolution, self.species.sign
        fitness = _fitness_of(genomes)
        top = int(np.where(fitness == fitness, sign * fitness, -np.inf).argmax())
        evolution.ask_for_rows()
        if is_solved := self._is_met(fitness, top):
            scores = fitness.tolist()
            scores[top] = {"fitness": scores[top], "solved": True}  # and so the tape's champion
        evolution.tell(scores if is_solved else fitness)
        state, self._is_scored = evolution.state, True
        self._members.scored()
        self.species.show(genomes, lambda: state.population.species_id, state)
        record = self._record.fitness if self._record else None
        is_new = (
            is_solved or record is None or record != record or sign * fitness[top] > sign * record
        )
        if is_new:
            self.best_genome, self._record = genomes[top], copy.copy(genomes[top])
        elif self.best_genome and self.best_genome.fitness != record:
            self.best_genome = self._record  # as an elite, it has been scored again with less luck
        return genomes[top], is_solved

    def _is_met(self, fitness: Array, top: int) -> bool:
        config = self.config
        if config.no_fitness_termination:
            return False
        if self.species.sign < 0:
            return bool(fitness[top] <= config.fitness_threshold)
        judged = [fitness[top]] if config.fitness_criterion == "max" else fitness.tolist()
        return bool(_CRITERIA[config.fitness_criterion](judged) >= config.fitness_threshold)

    def _choose_direction(self, fitness: Array) -> None:
        """Up to neat-python 2.0, `min` has all genomes reach the threshold. Since 2.1 it minimises.

        It is read the way under which the first generation does not end the run at once.
        """
        is_open = self.config.fitness_criterion == "min" and self.species.sign > 0
        if is_open and np.fmin.reduce(fitness) >= self.config.fitness_threshold:
            message = (
                "fitness_criterion = min is taken to minimise, as no score is below the threshold"
            )
            logging.getLogger("evotape").warning(message)
            self._reopen(overwrite=True, seed=self.seed, minimise=True)

    def _reopen(self, **options: Any) -> None:
        members = self.population
        self.close()
        self._open(out=self.tape, **options)
        self._speciate(members, is_bred_anew=True)

    def _heed_config(self) -> None:
        """A program may have changed its config since the last generation."""
        ini, evolution, members = self.config.as_ini(), self._evolution, self.population
        if self.config.genome_config.formulas != self._formulas:
            self._reopen(resume=True)
        elif ini.values != self._ini.values:
            is_as_bred, told = self.is_as_bred, self.config.options["config"]
            check_ini(told, evolution.algorithm.facts, is_told=True)
            evolution.change(with_ini(evolution.settings, told).flat())
            self._ini = ini
            if is_as_bred:
                self._take_up_generation()
            else:
                self._speciate(members, is_bred_anew=True)

    def _breed(self, size: int | None = None) -> None:
        evolution, scored = self._evolution, self._evolution.state
        if (size := size or self._ini.values["pop_size"]) != evolution.settings.population:
            evolution.change({"population": size})
        if type(self._stagnation) is DefaultStagnation:
            idle = scored.generation - scored.species["improved"]
            ending = scored.species["id"][idle >= evolution.settings.species.patience].tolist()
        else:
            verdicts = self._stagnation.update(self.species, self.generation)
            evolution.end_species(ending := [key for key, _, ends in verdicts if ends])
        for key in sorted(set(ending) - set(evolution.unfinished.species["id"].tolist())):
            self.reporters.species_stagnant(key, self.species.species[key])
        self._take_up_generation()

    def _take_up_generation(self) -> None:
        self._members.take_up(self._evolution)
        self.population = {genome.key: genome for genome in self._members.genomes}
        self._is_scored = False
        self._show_species()

    def _show_species(self) -> None:
        evolution = self._evolution
        self.species.sign = self.config.genome_config.sign = evolution.unfinished.setup.sign
        self.species.show(self._members.genomes, species_ahead(evolution), evolution.state)


def _fitness_of(genomes: list[DefaultGenome]) -> Array:
    given = [genome.fitness for genome in genomes]
    if {float, int}.issuperset(map(type, given)):
        return np.array(given, np.float64)
    scores = Scores.blank(len(genomes))
    for at, genome in enumerate(genomes):
        if genome.fitness is None:
            raise UnscoredError(f"genome {genome.key} was given no fitness")
        read_answer({"fitness": genome.fitness}, genome.key, scores, at)
    return scores.fitness
