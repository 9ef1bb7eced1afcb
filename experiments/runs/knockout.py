"""What each connection of a champion is worth: its fitness with that one disabled."""

import contextlib
from typing import NamedTuple

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.fold.evaluation import GenomeEvaluated
from ...kernel.genes import Genes
from ...kernel.numeric.arrays import offsets_of
from ...kernel.state import Champion
from ...kernel.task import EvaluationRequest
from ...replay.read.tape import Tape
from ..parallel.pools import outside_executor
from ..parallel.workers import Workers
from ..problems.identity import objective_changed
from ..problems.resolve import TOLD, TaskLike, load_task
from .options import Options

_AT_ONCE = 256  # copies of the champion


class Knockouts(NamedTuple):
    whole: float  # the champion's fitness, scored again
    without: dict[int, float]  # by the innovation of each enabled connection
    is_other_code: bool  # than that which the run was scored by


def knock_out(tape: Tape, champion: Champion, task: TaskLike | None, options: Options) -> Knockouts:
    """All are scored on the episodes that the champion had."""
    start = tape.skim_provenance().start_of(champion.generation)
    if task is None and start.task.name == TOLD:
        raise SettingError("this run was told its scores; to measure it, give a --task")
    loaded = load_task(task, options, start)
    sizes = [(facts.inputs, facts.outputs) for facts in (loaded.task.facts, start.facts)]
    if sizes[0] != sizes[1]:
        raise SettingError(f"the task has {sizes[0]} inputs and outputs, and the run {sizes[1]}")
    transition = next(tape.history(champion.generation))
    seed = next(
        int(b.seed[0]) for b in transition.recorded.batches if isinstance(b, GenomeEvaluated)
    )
    links = champion.genes.connections
    positions, fitness = [None, *np.flatnonzero(links["enabled"]).tolist()], list[float]()
    with (
        outside_executor(options) as outside,
        contextlib.closing(Workers(loaded, options, *outside)) as workers,
    ):
        for at in range(0, len(positions), _AT_ONCE):
            part = positions[at : at + _AT_ONCE]
            copies = _copies(champion.genes, part), np.arange(len(part)), champion.genome_id
            ports = transition.after.setup, loaded.task.facts.output_defaults
            request = EvaluationRequest(champion.generation, 0, False, seed, *copies, *ports)
            fitness += workers.judge(request).fitness.tolist()
    innovations = links["innovation"][links["enabled"] != 0].tolist()
    is_other = objective_changed(tape, loaded, options, champion.generation) is not None
    without = dict(zip(innovations, fitness[1:], strict=True))
    return Knockouts(fitness[0], without, is_other)


def _copies(genes: Genes, disabled: list[int | None]) -> Genes:
    count, links = len(disabled), np.tile(genes.connections, (len(disabled), 1))
    for copy, position in enumerate(disabled):
        if position is not None:
            links["enabled"][copy, position] = 0
    node_offsets = offsets_of(genes.node_counts.repeat(count))
    link_offsets = offsets_of(genes.connection_counts.repeat(count))
    return Genes(np.tile(genes.nodes, count), node_offsets, links.ravel(), link_offsets).sealed()
