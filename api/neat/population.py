"""neat-python's Population: a loop of ask and tell that speaks to reporters."""

import functools
import math
import random
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from evotape.experiments.neat_python.meaning import CRITERIA, check_criterion, check_ini, with_ini
from evotape.experiments.problems.function import read_answer
from evotape.experiments.runs.ask_tell import Evolution
from evotape.kernel.codes import Origin
from evotape.kernel.decide.rules import Rules
from evotape.kernel.decide.species.assignment import assign
from evotape.kernel.errors import SettingError
from evotape.kernel.fold.births import GenomeBorn
from evotape.kernel.fold.species import GenomeSpeciated
from evotape.kernel.numeric.arrays import Array
from evotape.kernel.state import State
from evotape.kernel.task import Scores
from evotape.neat.config import Config
from evotape.neat.genome import DefaultGenome, SharedGenes
from evotape.neat.math_util import mean
from evotape.neat.reporting import Genomes, ReporterSet
from evotape.neat.species import DefaultSpeciesSet
from evotape.replay.read.tape import StrPath, Tape

_CRITERIA: dict[str, Any] = dict(zip(CRITERIA, (max, min, mean), strict=True))
#: For a Checkpointer, whose calls do not say which one it serves.
LIVING: "weakref.WeakSet[Population]" = weakref.WeakSet()


class CompleteExtinctionException(Exception):
    """For programs that catch it. It is never raised, as the best species always lives."""


class UnscoredError(SettingError, RuntimeError):
    """neat-python raises a RuntimeError here."""


class _Scored(NamedTuple):
    genomes: list[DefaultGenome]
    first_id: int


class Population:
    """The run goes on the tape `out`, by default a fresh one in runs/."""

    population: Genomes
    species: DefaultSpeciesSet
    generation: int

    def __init__(
        self,
        config: Config,
        initial_state: None = None,
        seed: int | None = None,
        *,
        out: StrPath | None = None,
        overwrite: bool = False,
        resume: bool = False,
    ) -> None:
        if initial_state is not None:
            raise SettingError("initial_state is not supported; restore a checkpoint instead")
        seed = config.seed if seed is None else seed
        resume = resume and out is not None and Path(out).exists()
        if not resume:
            if seed is not None:
                random.seed(seed)  # as in neat-python, for the program's own draws
            # So a program that seeds `random` repeats itself.
            seed = random.getrandbits(31) if seed is None else seed
        self.config, self.reporters = config, ReporterSet()
        self.best_genome: DefaultGenome | None = None
        self._open(out=out, overwrite=overwrite, resume=resume, seed=None if resume else seed)
        self.seed, self._scored = (
            self._evolution.unfinished.seed,
            _last_scored(self._evolution.state, self.tape),
        )
        self._take_up_generation()
        LIVING.add(self)

    @property
    def digest(self) -> str:
        return self._evolution.result.digest

    @property
    def is_open(self) -> bool:
        return self._close.alive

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
        last = math.inf if n is None else self._evolution.generation + n
        while self._evolution.generation < last:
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
        self._ini = self.config.as_ini()
        # The criterion is applied here, so the run has no goal of its own.
        endless = self._ini._replace(values=self._ini.values | {"no_fitness_termination": True})
        check_criterion(self._ini)
        self._evolution = Evolution(config=endless, evaluations=2**62, **options)
        #: Absolute, as a program may change its folder.
        self.tape = cast(Path, self._evolution.result.path).resolve()
        self._close = weakref.finalize(self, self._evolution.close)

    def _play(self, fitness_function: Callable[[list[Any], Config], object]) -> bool:
        """One generation. True if it meets the criterion."""
        config, reporters, evolution = self.config, self.reporters, self._evolution
        reporters.start_generation(evolution.generation)
        self._heed_config()
        genomes = self._genomes
        if list(self.population.values()) != genomes:
            raise SettingError("genomes cannot be put into a population, or taken out of it")
        evolution.ask()
        fitness_function(list(self.population.items()), config)
        fitness = _fitness_of(genomes)
        top = int(np.where(fitness == fitness, fitness, -np.inf).argmax())
        best, is_solved = genomes[top], self._tell(fitness, top)
        state = evolution.state
        self._scored = _Scored(genomes, state.population.first_id)
        self.species = DefaultSpeciesSet(genomes, lambda: state.population.species_id, state)
        reporters.post_evaluate(config, self.population, self.species, best)
        standing = self.best_genome and self.best_genome.fitness
        if standing is None or best.fitness > standing or standing != standing:
            self.best_genome = best
        if is_solved:
            reporters.found_solution(config, self.generation, best)
            return True
        self._report_stagnant(state)
        self._take_up_generation()
        self.generation -= 1  # as neat-python has it during this call
        reporters.end_generation(config, self.population, self.species)
        self.generation += 1
        return False

    def _tell(self, fitness: Array, top: int) -> bool:
        """If the criterion is met, the best genome is the solver, and so the tape's champion."""
        config, scores = self.config, fitness.tolist()
        judged = [scores[top]] if config.fitness_criterion == "max" else scores
        is_solved = not config.no_fitness_termination and (
            _CRITERIA[config.fitness_criterion](judged) >= config.fitness_threshold
        )
        if is_solved:
            scores[top] = {"fitness": scores[top], "solved": True}
        self._evolution.tell(scores if is_solved else fitness)
        return is_solved

    def _heed_config(self) -> None:
        """A program may have changed its config since the last generation."""
        ini, evolution = self.config.as_ini(), self._evolution
        is_changed = ini.values != self._ini.values
        if is_changed:
            check_ini(ini, evolution.algorithm.facts, is_told=True)
            evolution.change(with_ini(evolution.settings, ini).flat())
            self._ini = ini
        if is_changed or self.generation != evolution.generation:
            self._take_up_generation()

    def _take_up_generation(self) -> None:
        """Take up the genomes of the generation to be scored."""
        evolution, (before, first_id) = self._evolution, self._scored
        state = evolution.unfinished
        children = state.population
        genomes = _genomes_of(state)
        for at in np.flatnonzero(children.origin == Origin.ELITE).tolist():
            elite = before[children.parent_id[at] - first_id]
            genomes[at], elite._place = elite, genomes[at]._place
        self._genomes, self.generation = genomes, evolution.generation
        self.population = {genome.key: genome for genome in genomes}
        ahead = functools.partial(_species_ahead, state, evolution.algorithm.rules)
        self.species = DefaultSpeciesSet(genomes, ahead, evolution.state)

    def _report_stagnant(self, scored: State) -> None:
        living, patience = (
            self._evolution.unfinished.species["id"],
            self._evolution.settings.species.patience,
        )
        is_stagnant = scored.generation - scored.species["improved"] >= patience
        for key in set(scored.species["id"][is_stagnant].tolist()) - set(living.tolist()):
            self.reporters.species_stagnant(key, self.species.species[key])


def _genomes_of(state: State) -> list[DefaultGenome]:
    population = state.population
    shared = SharedGenes(population.genes, population.first_id, state.setup)
    return [DefaultGenome(key, shared, at) for at, key in enumerate(population.ids.tolist())]


def _last_scored(state: State, tape: Path) -> _Scored:
    """So that the elites of a run that is taken up again have their keys and their fitness."""
    genomes, keys, first_id = _genomes_of(state), np.empty(0, np.int64), 0
    for recorded in Tape(tape, quiet=True).recorded_generations() if genomes else ():
        born = next(batch for batch in recorded.batches if isinstance(batch, GenomeBorn))
        is_elite, earlier, keys = born.origin == Origin.ELITE, keys, born.genome_id.copy()
        keys[is_elite] = earlier[born.parent_id[is_elite] - first_id]
        first_id = born.genome_id[0]
    for at, genome in enumerate(genomes):
        genome.key, genome.fitness = int(keys[at]), float(state.population.fitness[at])
    return _Scored(genomes, state.population.first_id)


def _species_ahead(state: State, rules: Rules) -> Array:
    """Species do not depend on scores, so the kernel will decide the same after them."""
    return next(b.species_id for b in assign(state, rules) if isinstance(b, GenomeSpeciated))


def _fitness_of(genomes: list[DefaultGenome]) -> Array:
    scores = Scores.blank(len(genomes))
    for at, genome in enumerate(genomes):
        if genome.fitness is None:
            raise UnscoredError(f"genome {genome.key} was given no fitness")
        if type(genome.fitness) in (float, int):
            scores.fitness[at] = genome.fitness
        else:
            read_answer({"fitness": genome.fitness}, genome.key, scores, at)
    return scores.fitness
