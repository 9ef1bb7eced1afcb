"""Whether a task is still the objective that a tape was scored by."""

import contextlib
import itertools
from typing import NamedTuple

import numpy as np

from ...kernel.fold.evaluation import GenomeEvaluated
from ...kernel.numeric.arrays import Array
from ...kernel.task import EvaluationRequest
from ...replay.format.notes import Start
from ...replay.read.tape import Tape
from ...replay.sweeps.objective import (
    REPEATS_ENOUGH,
    changed_piece,
    is_close,
    known_differences,
    repeats_agree,
    scores_by_genes,
)
from .. import tasks
from ..parallel.pools import outside_executor
from ..parallel.workers import Workers
from ..runs.options import Options
from .resolve import TOLD, LoadedTask
from .traits import has_state, left_as_found, without_state

_GENOMES = 6  # that are scored again
_REPEATS = 3  # that must agree with each other, before a difference is not put down to noise


class _Recorded(NamedTuple):
    request: EvaluationRequest
    fitness: Array


def objective_changed(
    tape: Tape, loaded: LoadedTask, options: Options, generation: int | None = None
) -> str | None:
    """Why the task is not the one that scored a generation, by default the last; or else None.

    A few of that generation's genomes may be scored again, which leaves no trace in the task.
    A goal is no part of the objective. Neither is what the task changes itself, nor its noise.
    """
    if not tape.generations or loaded.code.name in (TOLD, *tasks.BUILT_IN):
        return None
    generation = tape.generation_number(generation)
    start, name = tape.skim_provenance().start_of(generation), loaded.code.name
    is_edited = start.task.sha256 != loaded.code.sha256
    if loaded.is_compiled and not is_edited:
        return None
    # A table may be saved anew with the same rows, so it is judged by its scores alone.
    if is_edited and start.task.sha256 and loaded.code.sha256 and not loaded.is_compiled:
        return f"the source of {name} has changed"
    if reason := _other_makings(start, loaded, only_code=True):
        return reason
    # This comes before the values, as it shows which of them the task changes itself.
    rescored = _other_scores(tape, start, generation, loaded, options, generation)
    first = min(start.generation, generation)
    if rescored and first < generation and has_state(loaded):
        # Loaded anew, a task with state is as it was when the last process began.
        rescored = _other_scores(tape, start, first, loaded, options, generation) and rescored
    return _other_makings(start, without_state(loaded), only_code=False) or rescored


def _other_makings(start: Start, loaded: LoadedTask, only_code: bool) -> str | None:
    for key, (was, now) in known_differences(start.task_options, loaded.options).items():
        if key == "episodes" and None not in (was, now):
            return f"episodes was {was}, and is {now}"
        if (piece := changed_piece(key)) and ("@" in key or not only_code):
            return f"{piece} has changed in {loaded.code.name}"
    return None


def _other_scores(
    tape: Tape, start: Start, generation: int, loaded: LoadedTask, options: Options, last: int
) -> str | None:
    """In a `generation` among those that one process made, from its `start` to the `last`."""
    request, recorded = _first_round(tape, generation, loaded)
    rows = np.flatnonzero(~np.isnan(recorded))  # NaN may be of a genome that hangs or crashes
    if loaded.is_splittable:
        rows = rows[:: -(-len(rows) // _GENOMES) or 1]
    elif len(rows) < len(recorded):
        return None
    if not len(rows):
        return None
    request, was = request._replace(indices=request.indices[rows]), recorded[rows].tolist()
    with (
        outside_executor(options) as outside,
        contextlib.nullcontext() if outside[0] else left_as_found(loaded),
        contextlib.closing(Workers(loaded, options | {"workers": None}, *outside)) as workers,
    ):
        now = workers.judge(request).fitness.tolist()
        differing = [at for at in range(len(was)) if not is_close(was[at], now[at])]
        if loaded.time_limit:  # whether one is in time depends on the machine
            differing = [at for at in differing if not np.isnan(now[at])]
        if not differing:
            return None
        for _ in range(_REPEATS - 1):
            again = workers.judge(request).fitness
            if not np.array_equal(again, now, equal_nan=True):
                return None
    # Rare noise may not have shown in those repeats, nor may state that moves slowly, such as a
    # curriculum. Either shows on the tape, in genomes that were scored in several generations.
    if 2 * len(differing) <= len(was) or has_state(loaded):
        states = (each.after for each in tape.history(min(start.generation, generation)))
        scored = itertools.takewhile(lambda state: state.generation <= last, states)
        agreed = repeats_agree(scores_by_genes(scored))
        if not all(agreed) or (2 * len(differing) <= len(was) and len(agreed) < REPEATS_ENOUGH):
            return None
    at = differing[0]
    return (
        f"genome {request.genome_ids[at]} scored {was[at]:.8g}, and {loaded.code.name} "
        f"now gives it {now[at]:.8g}"
    )


def _first_round(tape: Tape, generation: int, loaded: LoadedTask) -> _Recorded:
    """Of a generation: its genomes as they were born, before any tuning, and their scores."""
    recorded, states = next(tape.history(generation))
    state, scored = next(
        (state, batch)
        for state, batch in zip(states, recorded.batches, strict=False)
        if isinstance(batch, GenomeEvaluated)
    )
    born = state.population
    request = EvaluationRequest(
        generation=generation,
        attempt=0,
        is_test=False,
        seed=int(scored.seed[0]),
        genes=born.genes,
        indices=scored.genome_id - born.first_id,
        first_id=born.first_id,
        setup=state.setup,
        output_defaults=loaded.task.facts.output_defaults,
        formulas=born.formulas,
    )
    return _Recorded(request, scored.fitness)
