"""What the champion of a noisy task earns on seeds that had no part in choosing it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...kernel.fold.evaluation import GenomeEvaluated
from ...kernel.fold.judging import Judging
from ...kernel.genes import Genes
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.rng import Purpose, task_seed
from ...kernel.state import State
from ...kernel.task import EvaluationRequest, Facts, Judge
from ...replay.read.tape import Tape

SEEDS = 20


def fresh_seeds(state: State, count: int, first: int = 0) -> list[int]:
    return [task_seed((state.seed, first + nth, Purpose.HELD_OUT)) for nth in range(count)]


def fitness_on(
    judge: Judge, state: State, facts: Facts, genome_id: int, genes: Genes, seeds: Sequence[int]
) -> Array:
    """A row for each of the genomes in `genes`, and a column for each seed."""
    count = len(genes.node_counts)
    request = EvaluationRequest(
        generation=state.generation,
        attempt=-1 - state.part(Judging).spent,
        is_test=False,
        seed=seeds[0],
        genes=genes,
        indices=np.arange(count).repeat(len(seeds)),
        first_id=genome_id,
        setup=state.setup,
        output_defaults=facts.output_defaults,
        formulas=state.population.formulas,
        seeds=np.tile(seeds, count) if len(seeds) > 1 else None,
    )
    return judge(request).fitness.reshape(count, len(seeds))


def held_out_report(judge: Judge, state: State, facts: Facts) -> dict[str, Any]:
    """Nothing, unless the task is noisy and can score a network again."""
    champion = state.champion
    if not (champion and state.part(Judging).is_noisy and facts.repeatable):
        return {}
    if facts.tested and champion.genome_id == state.progress.solver_id:
        words = f"{champion.score:.6g} in the test that it passed"
        return {"held out": words, "held_out_score": champion.score}
    seeds = fresh_seeds(state, SEEDS)
    (scores,) = fitness_on(judge, state, facts, champion.genome_id, champion.genes, seeds)
    scores = scores[~np.isnan(scores)]
    if len(scores) < 2:
        return {"held out": f"NaN on {SEEDS - len(scores)} of {SEEDS} fresh seeds"}
    with np.errstate(all="ignore"):  # of infinities
        mean, error = float(scores.mean()), float(scores.std(ddof=1) / np.sqrt(len(scores)))
    words = f"mean fitness {mean:.6g} on {len(scores)} fresh seeds, with a standard error of "
    words += f"{error:.2g}" + f"; NaN on {SEEDS - len(scores)} more" * (len(scores) < SEEDS)
    return {"held out": words, "held_out_score": mean, "held_out_error": error}


def mean_fitness_on(
    judge: Judge, state: State, facts: Facts, genome_id: int, genes: Genes, seeds: Sequence[int]
) -> list[float]:
    with np.errstate(all="ignore"):  # of infinities
        return fitness_on(judge, state, facts, genome_id, genes, seeds).mean(axis=1).tolist()  # type: ignore[no-any-return]


def seeds_to_compare_on(tape: Tape, state: State, generation: int, count: int) -> list[int]:
    """Under noise so many fresh ones, and else the one that this generation had."""
    if state.part(Judging).is_noisy:
        return fresh_seeds(state, count)
    batches = next(tape.history(generation)).recorded.batches
    return [next(int(batch.seed[0]) for batch in batches if isinstance(batch, GenomeEvaluated))]
