"""Asking for scores, and recording them."""

import numpy as np

from ..fold.evaluation import GenomeEvaluated
from ..genes import Genes
from ..numeric.arrays import Array
from ..numeric.rng import Purpose, derive_key
from ..task import EvaluationRequest, Scores
from .stages import Asking, Turn


def evaluate_once(turn: Turn) -> Asking:
    """The built-in evaluation stage: every genome, on the generation's common seed."""
    population = turn.state.population
    request = request_for(turn, population.genes, np.arange(len(population)), Purpose.EPISODE)
    scores = yield request
    turn.emit(evaluated(request, scores, np.ones(len(population), np.bool_)))


def request_for(
    turn: Turn, genes: Genes, rows: Array, purpose: Purpose, attempt: int = 0
) -> EvaluationRequest:
    """A request to score the genomes at these rows of `genes`."""
    state = turn.state
    return EvaluationRequest(
        generation=state.generation,
        attempt=attempt,
        is_test=purpose == Purpose.TEST,
        seed=derive_key(state.seed, state.generation, purpose) >> 32,  # fits any generator
        genes=genes,
        indices=rows,
        first_id=state.population.first_id,
        setup=state.setup,
        output_defaults=turn.rules.output_defaults,
        formulas=state.population.formulas,
    )


def solvers(scores: Scores) -> Array:
    """A genome that is scored NaN solves nothing, whatever the task says."""
    return scores.solved & (scores.fitness == scores.fitness)  # type: ignore[no-any-return]


def evaluated(request: EvaluationRequest, scores: Scores, kept: Array) -> GenomeEvaluated:
    attempts, seeds = np.empty(len(kept), np.int32), np.empty(len(kept), np.int32)
    attempts.fill(request.attempt)
    seeds.fill(request.seed)
    return GenomeEvaluated(
        request.genome_ids,
        attempts,
        seeds,
        scores.fitness,
        solvers(scores),
        scores.validation,
        kept,
    )
