"""One birth taken apart: each change that made a child differ from its parent."""

from collections.abc import Iterable, Iterator
from typing import cast

import numpy as np

from ..codes import Origin
from ..genes import Genes
from ..genes.merging import Change
from ..numeric.arrays import offsets_of
from ..state import State
from .births import GenomeBorn
from .evaluation import GenomeEvaluated
from .event import Event, fold_trusted
from .mutations import GenomeMutated
from .reweighing import Reweighing


def changes_of(genome_id: int, state: State, batches: Iterable[Event]) -> list[Change]:
    """From the state before the genome's generation, and that generation's events so far.

    A crossover comes first, then the mutations in order, and then all tuning as one change.
    """
    changes: list[Change] = []
    for batch in batches:
        before, state = state, fold_trusted(state, batch)
        if isinstance(batch, GenomeBorn):
            born, row = state.population, genome_id - state.population.first_id
            if born.origin[row] == Origin.CROSSOVER:
                parent = _genes(before, int(born.parent_id[row]))
                changes.append(
                    Change("crossover", parent, _genes(state, genome_id), before.events + row)
                )
        elif isinstance(batch, GenomeMutated | Reweighing):
            changes += _mutations(genome_id, before, batch, state)
        elif (
            isinstance(batch, GenomeEvaluated)
            and batch.attempt[0]
            and genome_id in batch.genome_id[batch.kept]
        ):
            is_first = not changes or changes[-1].cause != "tuning"
            untuned = _genes(before, genome_id) if is_first else changes.pop().before
            changes.append(Change("tuning", untuned, _genes(state, genome_id), before.events))
    return changes


def _mutations(
    genome_id: int, before: State, batch: GenomeMutated | Reweighing, after: State
) -> Iterator[Change]:
    rows, state = np.flatnonzero(batch.genome_id == genome_id).tolist(), before
    for row in rows:
        old = _genes(state, genome_id)
        if row == rows[-1]:
            state = after
        else:  # only lists of edits can have several rows for one genome
            columns = cast(GenomeMutated, batch).arrays()
            own = slice(*offsets_of(columns[2])[row : row + 2])
            alone = GenomeMutated(
                *(c[row : row + 1] for c in columns[:3]), *(c[own] for c in columns[3:])
            )
            state = fold_trusted(state, alone)
        yield Change(
            after.operators[batch.operator[row]], old, _genes(state, genome_id), before.events + row
        )


def _genes(state: State, genome_id: int) -> Genes:
    return state.population.genes.only(genome_id - state.population.first_id)
