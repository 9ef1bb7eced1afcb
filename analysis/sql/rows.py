"""The rows that a generation adds to each SQL table, as columns."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np

from ...kernel.batch import Batch
from ...kernel.codes import Parameter, Role
from ...kernel.fold.archive import ArchiveEntered, ArchiveEvicted, GenomeRanked, MapDrawn
from ...kernel.fold.arrays import ArrayWritten
from ...kernel.fold.champion import ChampionCrowned, GenomeTested
from ...kernel.fold.control import Control, ControllerStepped, ParameterSet
from ...kernel.fold.evaluation import GenomeEvaluated, GenomeRescored
from ...kernel.fold.event import Event
from ...kernel.fold.inputs import InputsObserved
from ...kernel.fold.judging import GenomeRepeated, JudgedAnew, NoiseNoticed
from ...kernel.fold.kinds import KINDS
from ...kernel.fold.mutations import GenomeMutated, InnovationAssigned
from ...kernel.fold.reweighing import Reweighing
from ...kernel.fold.run import SettingChanged
from ...kernel.fold.score_lists import ScoreList
from ...kernel.fold.species import (
    GenomeSpeciated,
    OffspringAllotted,
    SpeciesEnded,
    SpeciesFounded,
    SpeciesReviewed,
)
from ...kernel.fold.strategies import StrategySet
from ...kernel.fold.vetoes import Vetoed
from ...kernel.numeric.arrays import Array
from ...kernel.state import State
from ...replay.read.reader import Transition
from .births import genome_rows, operator_tallies
from .columns import Coded, Columns
from .summaries import generation_summary, held_parameters, metric_summaries

#: For kinds of event that are a table as they stand: its name, and any columns renamed.
_DIRECT: dict[type[Batch], tuple[str, dict[str, str]]] = {
    GenomeEvaluated: ("evaluations", {}),
    GenomeRescored: ("rescorings", {}),
    Vetoed: ("vetoes", {}),
    GenomeRanked: ("rankings", {}),
    ArchiveEntered: ("archive_entries", {}),
    ArchiveEvicted: ("archive_evictions", {"eviction": "reason"}),
    MapDrawn: ("maps", {"offset": "qd_offset"}),
    GenomeTested: ("tests", {}),
    GenomeRepeated: ("repeats", {}),
    NoiseNoticed: ("noise", {}),
    JudgedAnew: ("rejudgings", {}),
    ChampionCrowned: ("champions", {}),
    GenomeMutated: ("mutations", {"length": "edit_count"}),
    InnovationAssigned: ("innovations", {"gene_kind": "kind"}),
    GenomeSpeciated: ("speciations", {}),
    OffspringAllotted: ("allotments", {}),
    SpeciesFounded: ("species_foundings", {}),
    SpeciesEnded: ("species_endings", {}),
    ParameterSet: ("meta_actions", {}),
    SettingChanged: ("setting_changes", {}),
    ArrayWritten: ("array_writes", {"length": "value_count"}),
}
_KINDS = tuple(KINDS)


class FoldedBatch(NamedTuple):
    """One batch, with the states around it."""

    before: State
    batch: Event
    after: State

    @property
    def seqs(self) -> Array:
        """The position of each of its events on the tape."""
        return np.arange(self.before.events, self.after.events)

    def spelled_out(self) -> Event:
        """The batch, but with mutations as lists of edits, however the tape holds them."""
        if isinstance(self.batch, Reweighing):
            return self.batch.as_edits(self.before, self.after)
        return self.batch


def batches_of(transition: Transition) -> Iterator[FoldedBatch]:
    return map(FoldedBatch, transition.states, transition.recorded.batches, transition.states[1:])


def generation_rows(
    transition: Transition, wanted: Collection[str]
) -> Iterator[tuple[str, Columns]]:
    """Each wanted table's name with some of its rows. They lack `run` and `generation`."""
    for folded in batches_of(transition):
        seq, batch = (
            folded.before.events,
            folded.spelled_out() if "mutations" in wanted else folded.batch,
        )
        table, renamed = _DIRECT.get(type(batch), ("", {}))
        if table in wanted:
            columns = {renamed.get(name, name): values for name, values in _columns(batch).items()}
            if isinstance(batch, GenomeMutated):
                columns["operator"] = Coded(batch.operator, transition.after.operators)
            yield table, {"seq": folded.seqs, **columns}
        if isinstance(batch, OffspringAllotted) and "meta_actions" in wanted:
            if _is_favoured(transition):
                yield "meta_actions", _allotment(seq, batch)
        elif isinstance(batch, ControllerStepped) and "controller_steps" in wanted:
            yield "controller_steps", _steps(seq, batch, transition.after)
        elif isinstance(batch, ArrayWritten) and "array_values" in wanted:
            yield "array_values", _array_values(seq, batch)
        elif isinstance(batch, StrategySet) and "strategies" in wanted:
            yield "strategies", _strategy_genes(seq, batch)
        elif isinstance(batch, ScoreList) and batch.key in wanted:
            yield batch.key, _listed(batch.genome_id, batch.length, batch.value)
        elif isinstance(batch, ArchiveEntered) and "archive_points" in wanted:
            yield "archive_points", _listed(batch.genome_id, batch.length, batch.point)
        elif isinstance(batch, InputsObserved) and "input_moments" in wanted:
            inputs = {"seq": folded.seqs, "node_id": np.arange(len(batch))}
            yield "input_moments", inputs | _columns(batch)
    if "genomes" in wanted or "operator_tallies" in wanted:
        genomes = genome_rows(transition)
        if "genomes" in wanted:
            yield "genomes", genomes
        if "operator_tallies" in wanted and (rows := operator_tallies(transition, genomes)):
            yield "operator_tallies", rows
    for table, rows_of in _WHOLE.items():
        if table in wanted and (rows := rows_of(transition)):
            yield table, rows


def _columns(batch: Batch) -> Columns:
    return {
        name: Coded(getattr(batch, name), codes.labels()) if codes else getattr(batch, name)
        for name, _, _, codes, listed in batch.columns
        if not listed and name != "generation"  # which every table gets
    }


def _is_favoured(transition: Transition) -> bool:
    before = transition.before
    favours = [
        before.parameters[Parameter.FAVOUR],
        *before.species["parameters"][:, Parameter.FAVOUR],
    ]
    is_same_controller = transition.after.part(Control).installed is before.part(Control).installed
    return is_same_controller and not np.isnan(favours).all()


def _allotment(seq: int, batch: OffspringAllotted) -> Columns:
    return {
        "seq": np.arange(seq, seq + len(batch)),
        "species_id": batch.species_id,
        "parameter": Coded(np.zeros(len(batch), np.uint8), ("offspring",)),
        "value": batch.offspring.astype(np.float64),
    }


def _steps(seq: int, batch: ControllerStepped, state: State) -> Columns:
    channels = state.part(Control).channels
    roles, names = zip(*channels, strict=True) if channels else ((), ())
    return {
        "seq": np.arange(seq, seq + len(batch)).repeat(batch.length),
        "species_id": batch.species_id.repeat(batch.length),
        "role": Coded(np.array(roles, np.uint8).take(batch.channel), Role.labels()),
        "name": Coded(batch.channel, names),
        "value": batch.value,
        "reward": batch.reward.repeat(batch.length),
    }


def _array_values(seq: int, batch: ArrayWritten) -> Columns:
    rows = np.arange(len(batch)).repeat(batch.length)
    names = Coded(rows, tuple(batch.name))
    return {"seq": seq + rows, "name": names, "position": batch.position, "value": batch.value}


def _strategy_genes(seq: int, batch: StrategySet) -> Columns:
    rows = np.arange(len(batch)).repeat(batch.length)
    own = {"gene": batch.gene, "centre": batch.centre, "step": batch.step}
    return {"seq": seq + rows, "species_id": batch.species_id[rows], **own}


def _listed(genome_ids: Array, lengths: Array, values: Array) -> Columns:
    numbers = np.tile(np.arange(lengths[0]), len(lengths))
    return {"genome_id": genome_ids.repeat(lengths), "nth": numbers, "value": values}


def _batches(transition: Transition) -> Columns:
    found = [
        (before.events, _KINDS.index(batch.kind), len(batch))
        for before, batch, _ in batches_of(transition)
    ]
    seqs, kinds, sizes = np.array(found).T
    return {"seq": seqs, "kind": Coded(kinds, _KINDS), "size": sizes}


def _metrics(transition: Transition) -> Columns:
    if not (metrics := transition.recorded.metrics):
        return {}
    names = Coded(np.arange(len(metrics)).repeat(metrics.length), tuple(metrics.name))
    return {key: getattr(metrics, key) for key in ("genome_id", "attempt", "value")} | {
        "name": names
    }


def _species(transition: Transition) -> Columns:
    state, species = transition.after, transition.after.species
    reviewed = next(b for b in transition.recorded.batches if isinstance(b, SpeciesReviewed))
    return {
        "species_id": reviewed.species_id,
        "parent_species_id": species["parent_id"],
        "size": np.bincount(reviewed.species_id.searchsorted(state.population.species_id)),
        "best_fitness": reviewed.best_fitness,
        "stagnation": state.generation - species["improved"],
    }


def _carriers(transition: Transition) -> Columns:
    genes, first = transition.after.population.genes, transition.after.registry.first
    numbers = np.concatenate([genes.nodes["id"], genes.connections["innovation"]])
    innovations, counts = np.unique(numbers[numbers >= first], return_counts=True)
    return {"innovation": innovations, "genomes": counts}


#: The tables that take a whole generation to make.
_WHOLE: dict[str, Callable[[Transition], Columns]] = {
    "batches": _batches,
    "metrics": _metrics,
    "species": _species,
    "generations": generation_summary,
    "generation_metrics": metric_summaries,
    "parameters": held_parameters,
    "carriers": _carriers,
}
