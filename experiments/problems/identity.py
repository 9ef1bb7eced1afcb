"""Whether a task is still the objective that a tape was scored by."""

import contextlib
import itertools
from typing import NamedTuple

import numpy as np

from ...kernel.fold.evaluation import GenomeEvaluated
from ...kernel.numeric.arrays import Array
from ...kernel.task import EvaluationRequest, Scores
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
_REPEATS = 3  # which show how much of a difference may be noise
_NOISE_MARGIN = 5.0  # times the widest range that one genome's scores have had


class _Recorded(NamedTuple):
    request: EvaluationRequest
    scores: Array  # a row of fitness, and one of validation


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
    start, name = tape.skimmed_provenance.start_of(generation), loaded.code.name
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
    rows = np.flatnonzero(~np.isnan(recorded[0]))  # NaN may be of a genome that hangs or crashes
    if loaded.is_splittable:
        rows = rows[:: -(-len(rows) // _GENOMES) or 1]
    elif len(rows) < len(recorded[0]):
        return None
    if not len(rows):
        return None
    request, was = request._replace(indices=request.indices[rows]), recorded[:, rows]
    with (
        outside_executor(options) as outside,
        contextlib.nullcontext() if outside[0] else left_as_found(loaded),
        contextlib.closing(Workers(loaded, options | {"workers": None}, *outside)) as workers,
    ):
        now = _columns(workers.judge(request))
        are_close = np.reshape([*map(is_close, was.flat, now.flat)], was.shape)
        differs = ~(are_close | np.isnan(was))
        if loaded.time_limit:  # whether one is in time depends on the machine
            differs &= ~np.isnan(now)
        if not differs.any():
            return None
        repeats = [now, *(_columns(workers.judge(request)) for _ in range(_REPEATS - 1))]
    with np.errstate(all="ignore"):  # of infinities
        gaps, noise = np.abs(now - was), np.fmax.reduce(np.ptp(repeats, axis=0), None, initial=0.0)
    is_steady = all(np.array_equal(each, now, equal_nan=True) for each in repeats)
    # Rare noise may not have shown in those repeats, nor may state that moves slowly, such as a
    # curriculum. Either shows on the tape, in genomes that were scored in several generations.
    if not (is_steady and _is_most(differs)) or has_state(loaded):
        states = (each.after for each in tape.history(min(start.generation, generation)))
        scores = scores_by_genes(itertools.takewhile(lambda s: s.generation <= last, states))
        agreed = repeats_agree(scores)
        if not (is_steady and all(agreed)):
            noise = max(noise, *(max(each) - min(each) for each in scores.values()))
            differs &= gaps > _NOISE_MARGIN * noise
            if not (noise and _is_most(differs)):
                return None
        elif not _is_most(differs) and len(agreed) < REPEATS_ENOUGH:
            return None
    column, at = np.argwhere(differs)[0]
    return (
        f"genome {request.genome_ids[at]} had a {('fitness', 'validation')[column]} of "
        f"{was[column, at]:.8g}, and {loaded.code.name} now gives it {now[column, at]:.8g}"
    )


def _columns(scores: Scores | GenomeEvaluated) -> Array:
    return np.array([scores.fitness, scores.validation])


def _is_most(differs: Array) -> bool:
    """Whether over half of the genomes differ."""
    return bool(2 * differs.any(axis=0).sum() > differs.shape[1])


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
    return _Recorded(request, _columns(scored))
