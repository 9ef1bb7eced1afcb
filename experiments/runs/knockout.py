"""What each connection of a champion is worth, and each cause of the gains on its line."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.fold.judging import Judging
from ...kernel.genes import Genes
from ...kernel.genes.merging import with_changes
from ...kernel.genes.packed import side_by_side
from ...kernel.numeric.arrays import offsets_of
from ...kernel.state import Champion, State
from ...replay.read.tape import Tape
from ..parallel.workers import open_workers
from ..problems.identity import objective_changed
from ..problems.resolve import TOLD, TaskLike, load_task
from .held_out import SEEDS, mean_fitness_on, seeds_to_compare_on
from .options import Options
from .vetoes import changes_in

_AT_ONCE = 256  # copies of the champion
_NOISY_EVALUATIONS = 600  # about what an explanation may cost, unless that gives too few seeds
_SEEDS_MIN = 4


class Trials(NamedTuple):
    """The champion, and genomes like it, scored again on the same episodes."""

    seeds: int  # more than one only on a noisy task, where they are fresh ones
    whole: float  # the champion's mean fitness
    without: dict[int, float]  # that with each enabled connection disabled, by its innovation
    ancestors: dict[int, float]  # on a noisy task: the mean fitness of each, by its id
    #: For each of some ancestors: the gain of each cause alone, and of all of them together.
    parts: dict[int, list[tuple[str, float]]]
    is_other_code: bool  # than that which the run was scored by


def try_again(
    tape: Tape,
    state: State,
    line: Sequence[int],
    shared: Mapping[int, int],
    task: TaskLike | None,
    options: Options,
) -> Trials:
    """For the champion of the last `state`. `line` has those of its ancestors that changed.

    `shared` has the generation of each ancestor whose gain is to be split among its causes.
    """
    champion, judging = cast(Champion, state.champion), state.part(Judging)
    generation = max(champion.generation, judging.since)
    start = tape.skimmed_provenance.start_of(generation)
    if task is None and start.task.name == TOLD:
        raise SettingError("this run was told its scores; to measure it, give a --task")
    loaded = load_task(task, options, start)
    sizes = [(facts.inputs, facts.outputs) for facts in (loaded.task.facts, start.facts)]
    if sizes[0] != sizes[1]:
        raise SettingError(f"the task has {sizes[0]} inputs and outputs, and the run {sizes[1]}")
    links, line = champion.genes.connections, line if judging.is_noisy else ()
    positions, fitness = [None, *np.flatnonzero(links["enabled"]).tolist()], list[float]()
    affordable = _NOISY_EVALUATIONS // (len(positions) + len(line) + 3 * len(shared))
    seeds = seeds_to_compare_on(tape, state, generation, min(max(affordable, _SEEDS_MIN), SEEDS))
    with open_workers(loaded, options) as workers:

        def means(genome_id: int, genes: Genes) -> list[float]:
            return mean_fitness_on(workers.judge, state, loaded.task.facts, genome_id, genes, seeds)

        for at in range(0, len(positions), _AT_ONCE):
            copies = _copies(champion.genes, positions[at : at + _AT_ONCE])
            fitness += means(champion.genome_id, copies)
        ancestors = {each: means(each, genes)[0] for each, genes in _genes_of(tape, line)}
        parts = {each: _parts(tape, born, each, means, state) for each, born in shared.items()}
    innovations = links["innovation"][links["enabled"] != 0].tolist()
    is_other = objective_changed(tape, loaded, options, generation) is not None
    without = dict(zip(innovations, fitness[1:], strict=True))
    return Trials(len(seeds), fitness[0], without, ancestors, parts, is_other)


def _parts(
    tape: Tape,
    generation: int,
    genome_id: int,
    means: Callable[[int, Genes], list[float]],
    state: State,
) -> list[tuple[str, float]]:
    """Each cause is made in the parent by itself.

    One that needs another's new gene does nothing there.
    """
    changes = changes_in(tape, generation, genome_id)
    parent = changes[0].before
    alone = [with_changes(parent, [change], state.setup.inputs) for change in changes]
    inherited, *scores = means(genome_id, side_by_side([parent, *alone, changes[-1].after]))
    causes = [*(change.cause for change in changes), "all together"]
    return [
        (cause, state.setup.sign * (score - inherited) + 0.0)
        for cause, score in zip(causes, scores, strict=True)
    ]


def _genes_of(tape: Tape, genome_ids: Sequence[int]) -> Iterator[tuple[int, Genes]]:
    """The ids are in order, and of different generations."""
    populations = (transition.after.population for transition in tape.history())
    for genome_id in genome_ids:
        population = next(each for each in populations if genome_id < each.stop_id)
        yield genome_id, population.genes.only(genome_id - population.first_id)


def _copies(genes: Genes, disabled: list[int | None]) -> Genes:
    count, links = len(disabled), np.tile(genes.connections, (len(disabled), 1))
    for copy, position in enumerate(disabled):
        if position is not None:
            links["enabled"][copy, position] = 0
    node_offsets = offsets_of(genes.node_counts.repeat(count))
    link_offsets = offsets_of(genes.connection_counts.repeat(count))
    return Genes(np.tile(genes.nodes, count), node_offsets, links.ravel(), link_offsets).sealed()
