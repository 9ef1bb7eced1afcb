"""The log of the edits that operators make. It is all that leaves them, and becomes events."""

from typing import NamedTuple

import numpy as np

from ...codes import Edit
from ...genes.edits import ABSENT, Draft, Fault, change_gene
from ...genes.shifts import clipped_weight
from ...numeric.arrays import Array
from ...numeric.jit import as_int, inlined
from ...numeric.records import Int32, Record
from ...numeric.rng import Stream, below


class _Mutation(Record):
    genome_id: int
    operator: Int32
    length: Int32  # how many edits it made


class Counts(Record):
    """How much of a log, and of the workspace around it, is in use."""

    genome_id: int  # of the genome being edited
    edits: int
    ended_edits: int  # those that belong to mutations which have ended
    mutations: int
    shifts: int
    innovations: int
    candidates: int
    mark: int  # the value that marks a node at present
    is_full: bool  # something did not fit, so the work must be done again with more room


class EditLog(NamedTuple):
    edit: Array
    gene: Array
    value: Array
    mutations: Array
    candidates: Array  # those entered in the draw that is under way
    counts: Counts

    @classmethod
    def with_room(cls, edits: int, mutations: int, candidates: int = 0) -> "EditLog":
        return cls(
            edit=np.empty(edits, np.uint8),
            gene=np.empty(edits, np.int32),
            value=np.empty(edits, np.float32),
            mutations=_Mutation.empty(mutations),
            candidates=np.empty(candidates, np.int32),
            counts=Counts.new(),
        )

    def columns(self) -> tuple[Array, ...]:
        """Copies of the genome, operator and length of each mutation, and of their edits."""
        mutations, edits = self.mutations[: self.counts["mutations"]], self.counts["ended_edits"]
        return (
            mutations["genome_id"].copy(),
            mutations["operator"].copy(),
            mutations["length"].copy(),
            self.edit[:edits].copy(),
            self.gene[:edits].copy(),
            self.value[:edits].copy(),
        )


@inlined
def log_edit(log: EditLog, edit: Edit, gene: int, value: float) -> None:
    """An edit that does not fit is only counted. Its mutation's end then marks the log as full."""
    at = log.counts.edits
    log.counts.edits += 1
    if at < len(log.edit):
        log.edit[at], log.gene[at], log.value[at] = edit, gene, value


@inlined
def log_weight(log: EditLog, edit: Edit, gene: int, old: float, new: float, limit: float) -> float:
    """Log the new value, unless clipping and rounding leave the old one. Returns what stands."""
    stored = clipped_weight(new, limit)
    if stored != old:
        log_edit(log, edit, as_int(gene), np.float64(stored))
    return stored


@inlined
def end_mutation(log: EditLog, operator: int) -> bool:
    """Put the edits since the last mutation down to `operator`. False if there are none."""
    if log.counts.edits == log.counts.ended_edits:
        return False
    log_mutation(log, operator)
    return True


@inlined
def log_mutation(log: EditLog, operator: int) -> None:
    """As `end_mutation`, but even without edits. A user's operator is logged so when drawn."""
    counts = log.counts
    if counts.mutations == len(log.mutations) or counts.edits >= len(log.edit):
        counts.is_full = True
        return
    mutation = log.mutations[counts.mutations]
    mutation.genome_id, mutation.operator = counts.genome_id, operator
    mutation.length, counts.ended_edits = counts.edits - counts.ended_edits, counts.edits
    counts.mutations += 1


@inlined
def change(draft: Draft, log: EditLog, edit: Edit, gene: int, value: float) -> Fault:
    """Make and log any edit but an addition."""
    fault = change_gene(draft, edit.value, gene, value)
    if fault == Fault.NONE:
        log_edit(log, edit, gene, value)
    return fault


@inlined
def add_candidate(log: EditLog, candidate: int, is_eligible: bool) -> None:
    """Enter a candidate in a draw. It takes no branch, as eligibility is hard to predict."""
    log.candidates[log.counts.candidates] = candidate
    log.counts.candidates += is_eligible


@inlined
def close_draw(log: EditLog) -> int:
    """Return the number of candidates, which stay in the log until the next one is entered."""
    count, log.counts.candidates = log.counts.candidates, 0
    return count


@inlined
def draw_candidate(log: EditLog, stream: Stream) -> int:
    """Close the draw, and return any of its candidates, or ABSENT if it has none."""
    count = close_draw(log)
    return as_int(log.candidates[below(stream, count)]) if count else ABSENT
