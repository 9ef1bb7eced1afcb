"""Asking for scores, and recording them."""

import functools

import numpy as np

from ..fold.evaluation import GenomeEvaluated
from ..fold.inputs import InputsObserved
from ..genes import Genes
from ..genes.moments import Moments
from ..numeric.arrays import Array, filled
from ..numeric.jit import unchecked
from ..numeric.rng import Purpose, task_seed
from ..task import EvaluationRequest, Scores
from .stages import Asking, Turn

_WATCHED = 2  # networks in a generation; more would slow it, and tell little more
_NAN_BITS = 0x7FF8000000000000


def evaluate_once(turn: Turn) -> Asking:
    """The built-in evaluation stage: every genome, on the generation's common seed."""
    population = turn.state.population
    request = request_for(turn, population.genes, np.arange(len(population)), Purpose.EPISODE)
    if turn.rules.settings.strategy.scale_inputs:
        request = request._replace(watched=_WATCHED)
    scores = yield request
    turn.emit(evaluated(request, scores, filled(len(population), True, np.bool_)))
    if scores.inputs:
        pooled = functools.reduce(
            Moments.pooled, (each for _, each in sorted(scores.inputs.items()))
        )
        turn.emit(InputsObserved(*pooled) if pooled.seen.any() else None)


def request_for(
    turn: Turn, genes: Genes, rows: Array, purpose: int, attempt: int = 0
) -> EvaluationRequest:
    """A request to score the genomes at these rows of `genes`."""
    state = turn.state
    return EvaluationRequest(
        generation=state.generation,
        attempt=attempt,
        is_test=purpose == Purpose.TEST,
        seed=task_seed((state.seed, state.generation, purpose)),
        genes=genes,
        indices=rows,
        first_id=state.population.first_id,
        setup=state.setup,
        output_defaults=turn.rules.output_defaults,
        formulas=state.population.formulas,
    )


def evaluated(request: EvaluationRequest, scores: Scores, kept: Array) -> GenomeEvaluated:
    attempts = filled(len(kept), request.attempt, np.int32)
    seeds = filled(len(kept), request.seed, np.int32)
    return GenomeEvaluated.made(request.genome_ids, attempts, seeds, *settled(scores), kept)


def settled(scores: Scores) -> tuple[Array, Array, Array]:
    """Fitness, solved and validation for an event. They are copies, as a user may own these."""
    fitness, solved = np.array(scores.fitness, np.float64), np.array(scores.solved, np.bool_)
    validation = np.array(scores.validation, np.float64)
    _settle_nans(fitness, solved, validation)
    return fitness, solved, validation


@unchecked
def _settle_nans(fitness: Array, solved: Array, validation: Array) -> None:
    """Give every NaN the same bits. A genome scored NaN solves nothing, whatever the task says."""
    for row in range(len(fitness)):
        if np.isnan(fitness[row]):
            fitness.view(np.int64)[row], solved[row] = _NAN_BITS, False
        if np.isnan(validation[row]):
            validation.view(np.int64)[row] = _NAN_BITS
