"""The rows that a generation adds to each SQL table, as columns."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..kernel import events
from ..kernel.arrays import Array
from ..kernel.batch import Batch
from ..kernel.codes import Origin, Parameter, Role
from ..kernel.state import State
from ..replay.tape import Passage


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
    events.SpeciesFounded: ("species_foundings", {}),
    events.SpeciesEnded: ("species_endings", {}),
    events.ParameterSet: ("meta_actions", {}),
    events.SettingChanged: ("setting_changes", {}),
}
_KINDS = tuple(events.KINDS)


def with_seq(passage: Passage) -> Iterator[tuple[int, Batch]]:
    """Each batch, after the position of its first event."""
    seq = passage.before.events
    for batch in passage.chapter.batches:
        yield seq, batch
        seq += len(batch)


def generation_rows(passage: Passage, wanted: Collection[str]) -> Iterator[tuple[str, Columns]]:
    """Each wanted table's name with some of its rows. They lack `run` and `generation`."""
    for seq, batch in with_seq(passage):
        table, renamed = _DIRECT.get(type(batch), ("", {}))
        if table in wanted:
            columns = {renamed.get(name, name): values for name, values in _columns(batch).items()}
            if isinstance(batch, events.GenomeMutated):
                columns["operator"] = Coded(batch.operator, passage.after.operators)
            yield table, {"seq": np.arange(seq, seq + len(batch)), **columns}
        if isinstance(batch, events.OffspringAllotted) and "meta_actions" in wanted:
            if _is_favoured(passage):
                yield "meta_actions", _allotment(seq, batch)
        elif isinstance(batch, events.ControllerStepped) and "controller_steps" in wanted:
            yield "controller_steps", _steps(seq, batch, passage.after)
    for table, rows_of in _WHOLE.items():
        if table in wanted and (rows := rows_of(passage)):
            yield table, rows


def _columns(batch: Batch) -> Columns:
    return {
        name: Coded(getattr(batch, name), codes.labels()) if codes else getattr(batch, name)
        for name, _, _, codes, listed in batch.columns
        if not listed
    }


def _is_favoured(passage: Passage) -> bool:
    before = passage.before
    favours = [
        before.parameters[Parameter.FAVOUR],
        *before.species["parameters"][:, Parameter.FAVOUR],
    ]
    return passage.after.controller is before.controller and not np.isnan(favours).all()


def _allotment(seq: int, batch: events.OffspringAllotted) -> Columns:
    return {
        "seq": np.arange(seq, seq + len(batch)),
        "species_id": batch.species_id,
        "parameter": Coded(np.zeros(len(batch), np.uint8), ("offspring",)),
        "value": batch.offspring.astype(np.float64),
    }


def _steps(seq: int, batch: events.ControllerStepped, state: State) -> Columns:
    roles, names = zip(*state.channels, strict=True) if state.channels else ((), ())
    return {
        "seq": np.arange(seq, seq + len(batch)).repeat(batch.length),
        "species_id": batch.species_id.repeat(batch.length),
        "role": Coded(np.array(roles, np.uint8).take(batch.channel), Role.labels()),
        "name": Coded(batch.channel, names),
        "value": batch.value,
        "reward": batch.reward.repeat(batch.length),
    }


def _batches(passage: Passage) -> Columns:
    found = [(seq, _KINDS.index(batch.kind), len(batch)) for seq, batch in with_seq(passage)]
    seqs, kinds, sizes = np.array(found).T
    return {"seq": seqs, "kind": Coded(kinds, _KINDS), "size": sizes}


def _metrics(passage: Passage) -> Columns:
    if not (metrics := passage.chapter.metrics):
        return {}
    names = Coded(np.arange(len(metrics)).repeat(metrics.length), tuple(metrics.name))
    return {key: getattr(metrics, key) for key in ("genome_id", "attempt", "value")} | {
        "name": names
    }


def _species(passage: Passage) -> Columns:
    state, species = passage.after, passage.after.species
    reviewed = next(b for b in passage.chapter.batches if isinstance(b, events.SpeciesReviewed))
    return {
        "species_id": reviewed.species_id,
        "parent_species_id": species["parent_id"],
        "size": np.bincount(reviewed.species_id.searchsorted(state.population.species_id)),
        "best_fitness": reviewed.best_fitness,
        "stagnation": state.generation - species["improved"],
    }


def _genomes(passage: Passage) -> Columns:
    population, parents = passage.after.population, passage.before.population
    is_crossed = population.origin == Origin.CROSSOVER.value
    # A founder's parent, NOBODY, is clipped onto the NaN.
    inherited = np.append(np.nan, parents.fitness).take(
        population.parent_id - parents.first_id + 1, mode="clip"
    )
    with np.errstate(all="ignore"):  # of infinities
        gain = passage.after.setup.sign * (population.fitness - inherited) + 0.0
    return {
        "genome_id": population.ids,
        "origin": Coded(population.origin, Origin.labels()),
        "parent_id": population.parent_id,
        "mate_id": np.where(is_crossed, population.mate_id, events.NOBODY),
        "species_id": population.species_id,
        "fitness": population.fitness,
        "solved": population.solved,
        "gain": gain,
        "changes": _changes(passage) + is_crossed,
        "node_count": population.genes.node_counts,
        "connection_count": population.genes.connection_counts,
    }


def _changes(passage: Passage) -> Array:
    population = passage.after.population
    mutations, is_tuned = np.zeros(len(population), np.int64), np.zeros(len(population), np.bool_)
    for batch in passage.chapter.batches:
        if isinstance(batch, events.GenomeMutated):
            mutations += np.bincount(
                batch.genome_id - population.first_id, minlength=len(mutations)
            )
        elif isinstance(batch, events.GenomeEvaluated) and batch.attempt[0]:
            is_tuned[batch.genome_id[batch.kept] - population.first_id] = True
    return mutations + is_tuned


def _summary(passage: Passage) -> Columns:
    state = passage.after
    population, sign = state.population, state.setup.sign
    scored = population.fitness[~np.isnan(population.fitness)]
    with np.errstate(all="ignore"):  # the mean of both infinities is NaN
        summary = {
            "size": len(population),
            "best_fitness": sign * (sign * scored).max() if len(scored) else np.nan,
            "mean_fitness": scored.mean() if len(scored) else np.nan,
            "nan_count": len(population) - len(scored),
            "species_count": len(state.species),
            "mean_nodes": len(population.genes.nodes) / len(population),
            "mean_connections": len(population.genes.connections) / len(population),
            "evaluations": state.progress.evaluations,
        }
    return {name: np.array([value]) for name, value in summary.items()}


def _carriers(passage: Passage) -> Columns:
    genes, first = passage.after.population.genes, passage.after.registry.first
    numbers = np.concatenate([genes.nodes["id"], genes.connections["innovation"]])
    innovations, counts = np.unique(numbers[numbers >= first], return_counts=True)
    return {"innovation": innovations, "genomes": counts}


#: The tables that take a whole generation to make.
_WHOLE: dict[str, Callable[[Passage], Columns]] = {
    "batches": _batches,
    "metrics": _metrics,
    "species": _species,
    "genomes": _genomes,
    "generations": _summary,
    "carriers": _carriers,
}
