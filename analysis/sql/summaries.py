"""The tables that sum a generation up in a few rows, from which a report draws its charts."""

import numpy as np

from ...kernel.codes import Parameter
from ...kernel.fold.evaluation import GenomeEvaluated
from ...kernel.numeric.arrays import Array
from ...replay.read.reader import Transition
from .columns import Coded, Columns


def generation_summary(transition: Transition) -> Columns:
    state = transition.after
    population, champion, top = state.population, state.champion, state.fittest_row
    genes, size = population.genes, len(population)
    scored = population.fitness[~np.isnan(population.fitness)]
    summary = {
        "size": size,
        "best_fitness": population.fitness[top],
        "mean_fitness": _mean(scored),
        "nan_count": size - len(scored),
        "species_count": len(state.species),
        "mean_nodes": len(genes.nodes) / size,
        "mean_connections": len(genes.connections) / size,
        "evaluations": state.progress.evaluations,
        "mean_finite": _mean(scored[np.isfinite(scored)]),
        "mean_enabled": np.count_nonzero(genes.connections["enabled"]) / size,
        "validation": population.validation[top],
        "champion_score": champion.score if champion else np.nan,
        "champion_size": float(sum(champion.size)) if champion else np.nan,
    }
    return {name: np.array([value]) for name, value in summary.items()}


def metric_summaries(transition: Transition) -> Columns:
    if not (metrics := transition.recorded.metrics):
        return {}
    fittest = transition.after.population.first_id + transition.after.fittest_row
    attempt = max(
        batch.attempt[0]
        for batch in transition.recorded.batches
        if isinstance(batch, GenomeEvaluated) and fittest in batch.genome_id[batch.kept]
    )
    is_its = (metrics.genome_id == fittest) & (metrics.attempt == attempt)
    ends = metrics.length.cumsum()[:-1]
    parts = list(zip(np.split(metrics.value, ends), np.split(is_its, ends), strict=True))
    return {
        "name": Coded(np.arange(len(metrics)), tuple(metrics.name)),
        "mean": np.array([_mean(values[np.isfinite(values)]) for values, _ in parts]),
        "of_fittest": np.array([_mean(values[its]) for values, its in parts]),
    }


def held_parameters(transition: Transition) -> Columns:
    state = transition.after
    own = state.species["parameters"]
    ranked = np.sort(np.where(np.isnan(own), state.parameters, own), axis=0)  # with NaN last
    counts = np.count_nonzero(ranked == ranked, axis=0)
    (held,) = counts.nonzero()
    last = counts[held] - 1
    return {
        "parameter": Coded(held, Parameter.labels()),
        "value": ranked[last // 2, held],
        "lowest": ranked[0, held],
        "highest": ranked[last, held],
    }


def _mean(values: Array) -> float:
    with np.errstate(all="ignore"):  # the sum of both infinities is NaN
        return float(values.sum() / len(values)) if len(values) else np.nan
