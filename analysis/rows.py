"""The rows that a generation adds to each SQL table, as columns."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..kernel import events
from ..kernel.arrays import Array
from ..kernel.batch import Batch
from ..kernel.codes import Activation, Aggregation, NodeKind, Origin
from ..kernel.state import State
from ..replay.reader import Chapter


class Coded(NamedTuple):
    """A column of names, held as positions in `labels`."""

    codes: Array
    labels: Sequence[str]


Columns = dict[str, Any]

#: For kinds of event that are a table as they stand: its name, and any columns renamed.
_DIRECT: dict[type[Batch], tuple[str, dict[str, str]]] = {
    events.GenomeEvaluated: ("evaluations", {}),
    events.GenomeTested: ("tests", {}),
    events.ChampionCrowned: ("champions", {}),
    events.GenomeMutated: ("mutations", {"length": "edit_count"}),
    events.InnovationAssigned: ("innovations", {"gene_kind": "kind"}),
    events.GenomeSpeciated: ("speciations", {}),
    events.OffspringAllotted: ("allotments", {}),
    events.SpeciesEnded: ("species_endings", {}),
    events.ParameterSet: ("meta_actions", {}),
    events.SettingChanged: ("setting_changes", {}),
}
_KINDS = list(events.KINDS)


def generation_rows(state: State, chapter: Chapter) -> Iterator[tuple[str, Columns]]:
    """Each table's name with some of its rows. They lack `run` and `generation`."""
    sizes = [len(batch) for batch in chapter.batches]
    seq = state.events - sum(sizes)
    kinds = np.array([_KINDS.index(batch.kind) for batch in chapter.batches], np.uint8)
    yield (
        "events",
        {"seq": np.arange(seq, state.events), "kind": Coded(kinds.repeat(sizes), _KINDS)},
    )
    for batch in chapter.batches:
        if type(batch) in _DIRECT:
            table, renamed = _DIRECT[type(batch)]
            columns = {renamed.get(name, name): values for name, values in _columns(batch).items()}
            if isinstance(batch, events.GenomeMutated):
                columns["operator"] = Coded(batch.operator, state.operators)
            yield table, {"seq": np.arange(seq, seq + len(batch)), **columns}
        elif isinstance(batch, events.SpeciesReviewed):
            yield "species", _species(state, batch)
        seq += len(batch)
    if metrics := chapter.metrics:
        ends = metrics.length.cumsum()
        for name, start, stop in zip(metrics.name, ends - metrics.length, ends, strict=True):
            listed = {
                key: getattr(metrics, key)[start:stop] for key in ("genome_id", "attempt", "value")
            }
            yield "metrics", listed | {"name": np.full(stop - start, name, object)}
    yield "genomes", _genomes(state)
    yield "generations", _summary(state)


def _columns(batch: Batch) -> Columns:
    return {
        name: Coded(getattr(batch, name), codes.labels()) if codes else getattr(batch, name)
        for name, _, codes, listed in batch.columns
        if not listed
    }


def _species(state: State, reviewed: events.SpeciesReviewed) -> Columns:
    species = state.species
    return {
        "species_id": reviewed.species_id,
        "parent_species_id": species["parent_id"],
        "size": np.bincount(species["id"].searchsorted(state.population.species_id)),
        "best_fitness": reviewed.best_fitness,
        "stagnation": state.generation - species["improved"],
    }


def _genomes(state: State) -> Columns:
    population = state.population
    is_crossed = population.origin == Origin.CROSSOVER.value
    return {
        "genome_id": population.ids,
        "origin": Coded(population.origin, Origin.labels()),
        "parent_id": population.parent_id,
        "mate_id": np.where(is_crossed, population.mate_id, events.NOBODY),
        "species_id": population.species_id,
        "fitness": population.fitness,
        "solved": population.solved,
        "node_count": population.genes.node_counts,
        "connection_count": population.genes.connection_counts,
    }


def _summary(state: State) -> Columns:
    population, sign = state.population, state.setup.sign
    scored = population.fitness[~np.isnan(population.fitness)]
    with np.errstate(all="ignore"):  # the mean of both infinities is NaN
        summary = {
            "best_fitness": sign * (sign * scored).max() if len(scored) else np.nan,
            "mean_fitness": scored.mean() if len(scored) else np.nan,
            "nan_count": len(population) - len(scored),
            "species_count": len(state.species),
            "mean_nodes": len(population.genes.nodes) / len(population),
            "mean_connections": len(population.genes.connections) / len(population),
            "evaluations": state.progress.evaluations,
        }
    return {name: np.array([value]) for name, value in summary.items()}


def gene_rows(state: State) -> Iterator[tuple[str, Columns]]:
    genes, ids = state.population.genes, state.population.ids
    nodes, connections = genes.nodes, genes.connections
    yield (
        "connections",
        {"genome_id": ids.repeat(genes.connection_counts)}
        | {name: connections[name] for name in connections.dtype.names or ()},
    )
    yield (
        "nodes",
        {
            "genome_id": ids.repeat(genes.node_counts),
            "node_id": nodes["id"],
            "kind": Coded(nodes["kind"], NodeKind.labels()),
            "activation": Coded(nodes["activation"], Activation.labels()),
            "aggregation": Coded(nodes["aggregation"], Aggregation.labels()),
            "bias": np.where(nodes["has_bias"], nodes["bias"], np.nan),
            **{name: nodes[name] for name in ("response", "time_constant", "changed")},
        },
    )
