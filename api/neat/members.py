"""The genome objects of a run's generations, kept in step with the kernel's rows both ways."""

import functools
import itertools
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np

from evotape.experiments.runs.ask_tell import Evolution
from evotape.kernel.codes import Origin
from evotape.kernel.decide.rules import Rules
from evotape.kernel.decide.species.assignment import assign
from evotape.kernel.errors import SettingError
from evotape.kernel.fold.births import GenomeBorn
from evotape.kernel.fold.species import GenomeSpeciated
from evotape.kernel.numeric.arrays import Array
from evotape.kernel.state import State
from evotape.neat.genes import GeneObjects
from evotape.neat.genome import DefaultGenome, SharedGenes, genes_of
from evotape.replay.read.tape import Tape

_place_of, _was_read = operator.attrgetter("place"), operator.attrgetter("_objects")


class Members:
    """`genomes` has the object for each row of the generation being scored."""

    def __init__(self, evolution: Evolution, tape: Path) -> None:
        self._scored = _last_scored(evolution.state, tape)
        self.genomes: list[DefaultGenome] = []

    def scored(self) -> None:
        """The generation is on the tape, so its elites may come again."""
        self._scored = self.genomes

    def take_up(self, evolution: Evolution) -> None:
        """The genomes that the kernel has bred."""
        children, first_id = evolution.unfinished.population, evolution.state.population.first_id
        self.genomes = _genomes_of(evolution.unfinished)
        for at in np.flatnonzero(children.origin == Origin.ELITE).tolist():
            elite = self._scored[children.parent_id[at] - first_id]
            elite.moved_to(self.genomes[at].place)
            self.genomes[at] = elite
        self._is_written = False

    def is_as_bred(self, members: list[Any]) -> bool:
        return not self._is_written and self._is_in_step(members)

    def write(self, evolution: Evolution, members: list[Any], is_bred_anew: bool = False) -> bool:
        """Make the kernel's generation that of these genomes. False if it was so already.

        With `is_bred_anew`, the kernel has other genomes than those that were taken up.
        """
        if not is_bred_anew and self._is_in_step(members):
            return False
        if not members or len(set(map(id, members))) < len(members):
            raise SettingError("a population needs a genome, and cannot have the same one twice")
        setup, formulas = evolution.unfinished.setup, evolution.unfinished.population.formulas
        members = [each if isinstance(each, DefaultGenome) else _adopted(each) for each in members]
        is_resized = len(members) != len(evolution.unfinished.population)
        was = [] if is_bred_anew or is_resized else self.genomes
        staying, known = set(map(id, members)), set(map(id, was))
        newcomers = (each for each in members if id(each) not in known)
        rows = [each if id(each) in staying else next(newcomers) for each in was] or members
        wanted = {
            at: each.genes.as_rows(setup.inputs, setup.outputs, formulas)
            for at, each in enumerate(rows)
            if id(each) not in known or not each.place
        }
        if is_resized:
            evolution.change({"population": len(members)})
        evolution.write_genes(wanted)
        for at, placed in enumerate(_genomes_of(evolution.unfinished)):
            rows[at].key = rows[at].key if id(rows[at]) in known else placed.key
            rows[at].placed_at(cast(Any, placed.place))
        self.genomes, self._is_written = rows, True
        return True

    def _is_in_step(self, members: list[Any]) -> bool:
        if members != self.genomes:
            return False
        # Most programs never read a genome's genes, and so cannot have changed them.
        return all(map(_place_of, filter(_was_read, members)))


def species_ahead(evolution: Evolution) -> Callable[[], Array]:
    """Species do not depend on scores, so the kernel will decide the same after them."""
    return functools.partial(_species_ids, evolution.unfinished, evolution.algorithm.rules)


def _species_ids(state: State, rules: Rules) -> Array:
    return next(b.species_id for b in assign(state, rules) if isinstance(b, GenomeSpeciated))


def _adopted(genome: Any) -> DefaultGenome:
    """From one of neat-python's own."""
    ours = DefaultGenome(genome.key)
    ours.nodes, ours.connections = GeneObjects.of_values(*genes_of(genome).values)
    ours.fitness = genome.fitness
    return ours


def _genomes_of(state: State) -> list[DefaultGenome]:
    population = state.population
    shared = SharedGenes(population.genes, population.first_id, state.setup, population.formulas)
    keys = population.ids.tolist()
    return list(map(DefaultGenome, keys, itertools.repeat(shared), itertools.count()))


def champion_of(state: State) -> DefaultGenome | None:
    if (champion := state.champion) is None:
        return None
    shared = SharedGenes(champion.genes, champion.genome_id, state.setup, state.population.formulas)
    genome = DefaultGenome(champion.genome_id, shared)
    genome.fitness = champion.fitness
    return genome


def _last_scored(state: State, tape: Path) -> list[DefaultGenome]:
    """So that the elites of a run that is taken up again have their keys and their fitness."""
    genomes, keys, first_id = _genomes_of(state), np.empty(0, np.int64), 0
    for recorded in Tape(tape, quiet=True).recorded_generations() if genomes else ():
        born = next(batch for batch in recorded.batches if isinstance(batch, GenomeBorn))
        is_elite, earlier, keys = born.origin == Origin.ELITE, keys, born.genome_id.copy()
        keys[is_elite] = earlier[born.parent_id[is_elite] - first_id]
        first_id = born.genome_id[0]
    for at, genome in enumerate(genomes):
        genome.key, genome.fitness = int(keys[at]), float(state.population.fitness[at])
    return genomes
