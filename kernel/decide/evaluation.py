"""Asking for scores, and recording them."""

import functools

import numpy as np

from .. import limits
from ..codes import Parameter
from ..fold.evaluation import GenomeEvaluated, GenomeRescored
from ..fold.inputs import InputsObserved
from ..fold.judging import Judging
from ..fold.score_lists import SCORE_LISTS, CasesScored
from ..genes import Genes
from ..genes.moments import Moments
from ..numeric.arrays import Array, filled
from ..numeric.jit import unchecked
from ..numeric.rng import Purpose, derive_key, task_seed
from ..task import EvaluationRequest, Scores
from .list_checks import check_lists
from .stages import Asking, Turn

_WATCHED = 2  # networks in a generation; more would slow it, and tell little more
_WATCH_ALL_UNTIL, _WATCH_EVERY = 4, 4  # generations
_NAN_BITS = 0x7FF8000000000000


def evaluate_once(turn: Turn) -> Asking:
    """The built-in evaluation stage: every genome, on the generation's common seed."""
    population = turn.state.population
    request = request_for(turn, population.genes, np.arange(len(population)), Purpose.EPISODE)
    generation = turn.state.generation
    is_due = generation < _WATCH_ALL_UNTIL or generation % _WATCH_EVERY == 0
    if is_due and turn.rules.settings.weights.scale_inputs:
        request = request._replace(watched=_WATCHED)
    if turn.rules.may_use("lexicase_share") and _selects_by_cases(turn):
        request = request._replace(wants_cases=True)
    scores = yield request
    turn.emit(evaluated(request, scores, filled(len(population), True, np.bool_)))
    if scores.inputs:
        pooled = functools.reduce(
            Moments.pooled, (each for _, each in sorted(scores.inputs.items()))
        )
        turn.emit(InputsObserved(*pooled) if np.count_nonzero(pooled.seen) else None)
    if scores.cases or scores.measures or scores.objectives or turn.rules.needs_measures:
        check_lists(turn.state, turn.rules, request.genome_ids, scores)
        for kind in SCORE_LISTS:
            if (lists := getattr(scores, kind.key)) and (
                request.wants_cases or kind is not CasesScored
            ):
                turn.emit(kind.of(request.genome_ids, lists))


def _selects_by_cases(turn: Turn) -> bool:
    """Cases take room on the tape, so they are kept only while some share of parents needs them."""
    state, share = turn.state, Parameter.LEXICASE_SHARE
    return bool(
        turn.rules.for_all(state, share) or (state.species["parameters"][:, share] > 0).any()
    )


def score_on_more_seeds(turn: Turn) -> Asking:
    """Under noise, the whole generation again, until each genome has had `repeats` seeds."""
    if not turn.state.part(Judging).is_noisy:
        return
    population = turn.state.population
    for nth in range(1, round(turn.rules.for_all(turn.state, Parameter.REPEATS))):
        rows, attempt = np.arange(len(population)), limits.ATTEMPTS_MAX + nth
        request = request_for(turn, population.genes, rows, Purpose.RESCORING, attempt)
        seed = derive_key(request.seed, nth) >> 32
        scores = yield request._replace(seed=seed)
        numbers, seeds = np.full(len(rows), nth), np.full(len(rows), seed)
        turn.emit(GenomeRescored(request.genome_ids, numbers, seeds, scores.fitness))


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
