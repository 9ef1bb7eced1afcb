"""The mutations of one generation that may have made a run succeed."""

import contextlib
import itertools
from typing import NamedTuple, cast

import numpy as np

from ...kernel.genes.merging import Change, numbers_of, with_changes
from ...kernel.genes.packed import side_by_side
from ...kernel.state import Champion, State
from ...kernel.task import Facts
from ...replay.read.tape import Tape
from ..parallel.workers import Workers
from ..problems.traits import left_as_found
from ..runs.held_out import SEEDS, mean_fitness_on, seeds_to_compare_on
from ..runs.vetoes import changes_in
from .replayer import Replayer

_GENOMES_MAX = 12  # whose births are taken apart
_DESCRIBED_MAX = 3


class Suspect(NamedTuple):
    genome_id: int
    change: Change
    changes: list[Change]  # all of that genome's


def suspects_in(tape: Tape, generation: int, success: State) -> list[Suspect]:
    """The likeliest first: those whose genes the champion has, then those on its line, then
    the fittest.
    """
    champion = cast(Champion, success.champion)
    populations = [
        t.after.population
        for t in itertools.islice(
            tape.history(generation), max(champion.generation - generation, 0) + 1
        )
    ]
    line, ancestors = champion.genome_id, {champion.genome_id}
    for population in reversed(populations[1:]):
        # One from the archive may be of any earlier generation.
        rows = population.rows_of(np.intersect1d([*ancestors], population.ids))
        ancestors |= {*population.parent_id[rows].tolist(), *population.mate_id[rows].tolist()}
        line = (
            line
            if line < population.first_id
            else population.parent_id.item(line - population.first_id)
        )
    born, kept = populations[0], numbers_of(champion.genes)
    by_fitness = born.ids[(-success.setup.sign * born.fitness).argsort(kind="stable")].tolist()
    likeliest = sorted(by_fitness, key=lambda each: (each != line, each not in ancestors))
    suspects = []
    for genome_id in dict.fromkeys(likeliest[:_GENOMES_MAX] + by_fitness[:1]):
        changes = changes_in(tape, generation, genome_id)
        if all(change.cause != "veto" for change in changes):
            mutations = (c for c in changes if c.cause not in ("crossover", "tuning", "initialise"))
            suspects += [Suspect(genome_id, change, changes) for change in mutations]
    return sorted(
        suspects,
        key=lambda each: (
            each.genome_id not in ancestors or kept.isdisjoint(each.change.added),
            each.genome_id != line,
            each.genome_id != by_fitness[0],
        ),
    )


def gain_then(replayer: Replayer, generation: int, suspect: Suspect) -> float:
    """How much better its genome scores than it does without it, on the same seeds."""
    state, others = (
        replayer.tape.state(generation),
        [c for c in suspect.changes if c is not suspect.change],
    )
    without = with_changes(suspect.changes[0].before, others, state.setup.inputs)
    genes = side_by_side([suspect.changes[-1].after, without])
    with (
        left_as_found(replayer.loaded, but_logs=True),
        contextlib.closing(Workers(replayer.loaded, {}, None, None)) as workers,
    ):
        seeds = seeds_to_compare_on(replayer.tape, state, generation, SEEDS)
        with_it, without_it = mean_fitness_on(
            workers.judge, state, replayer.loaded.facts, suspect.genome_id, genes, seeds
        )
    return state.setup.sign * (with_it - without_it) + 0.0


def in_words(change: Change, facts: Facts) -> tuple[str, ...]:
    """The first few genes that it added."""
    added, nodes, links = change.added, change.after.nodes, change.after.connections
    words = [f"the neuron {each}" for each in nodes["id"].tolist() if each in added]
    words += [
        f"the connection {number} from {facts.node_name(source)} to {facts.node_name(target)}"
        for number, source, target, _, _ in links.tolist()
        if number in added
    ]
    more = [f"{len(words) - _DESCRIBED_MAX} more"] if len(words) > _DESCRIBED_MAX else []
    return (*words[:_DESCRIBED_MAX], *more)
