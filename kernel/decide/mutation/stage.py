"""The mutation stage: a scheme works on each child in a workspace, whose log becomes events."""

import functools
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ...codes import Origin
from ...fold.event import fold_trusted
from ...fold.mutations import GenomeMutated, InnovationAssigned, OperatorNamed
from ...fold.shifts import WeightsShifted
from ...genes.edits import ABSENT
from ...numeric.arrays import Array, filled
from ...numeric.jit import unchecked
from ...state import State
from ..rules import Rules
from ..stages import Ranking, Turn
from .founders import FounderSize, check_founders, copy_saved, founders, saved_size
from .grafts import give_biases
from .operators import Op
from .workspace import Innovations, Workspace, Workspaces

_LEFT_ALONE = bytes([Origin.ELITE, Origin.SAMPLE])  # as in the column of origins


class Scheme(Protocol):
    """A way to wire the founders, and to choose each child's mutations."""

    def founder_size(self) -> FounderSize: ...
    def found(self, workspace: Workspace, genome_ids: Array) -> None: ...
    def mutate(self, workspace: Workspace, state: State, ranking: Ranking) -> None: ...


class Mutation:
    def __init__(self, rules: Rules, scheme: Scheme, operators: Sequence[str]) -> None:
        """`operators` has the name for each number that the scheme may log."""
        self._scheme, self.operators = scheme, tuple(operators)
        size = scheme.founder_size()
        size = saved_size(rules.founder, rules) if rules.founder else size
        check_founders(size, rules)
        self.workspaces = Workspaces(rules, sum(size))

    def found(self, turn: Turn) -> None:
        turn.emit(founders(turn.state.population.stop_id, turn.rules.population(turn.state)))
        ids = turn.state.population.ids
        if turn.rules.founder:
            work = functools.partial(copy_saved, genome_ids=ids, rules=turn.rules)
        else:
            work = functools.partial(self._scheme.found, genome_ids=ids)
        self.record(turn, self.workspaces.run(turn.state, work))

    def __call__(self, turn: Turn, ranking: Ranking) -> None:
        # Where a strategy breeds all children, the operators need not even be compiled.
        if _has_bred_child(turn.state.population.origin):
            self.record(turn, self.mutated(turn.state, ranking))

    def give_biases(self, turn: Turn, rows: Array) -> None:
        """Give each neuron of these genomes a bias, of 0, for a search on the weights to use."""
        born = turn.state.population
        genomes = born.genes, born.first_id, rows
        self.record(turn, self.workspaces.run(turn.state, lambda w: give_biases(w, *genomes)))

    def mutated(self, state: State, ranking: Ranking) -> Workspace:
        """A workspace in which the scheme has mutated the children."""
        return self.workspaces.run(state, lambda each: self._scheme.mutate(each, state, ranking))

    def record(self, turn: Turn, workspace: Workspace) -> None:
        """Emit what was done in a workspace. A mutation without edits is left out."""
        counts = workspace.log.counts
        if count := int(counts["innovations"]):
            turn.emit(_innovations(turn.state, workspace.innovations, count))
        genome_ids, operators, lengths, *edits = workspace.log.columns()
        if np.count_nonzero(lengths) < len(lengths):
            genome_ids, operators, lengths = (
                c[lengths > 0] for c in (genome_ids, operators, lengths)
            )
        shifts = workspace.shifts[: counts["shifts"]]
        numbers = self._numbers(turn, operators, bool(len(shifts)))
        mutated = GenomeMutated.made(genome_ids, numbers.take(operators), lengths, *edits) or None
        shifted = _shifted(shifts, numbers[Op.SHIFT_WEIGHTS]) if len(shifts) else None
        if shifted and turn.rules.settings.weights.shifts_as_edits:
            turn.emit(_all_as_edits(turn.state, mutated, shifted))
        else:
            turn.emit(mutated, shifted)

    def number_of(self, turn: Turn, operator: Op) -> int:
        """The tape's number for an operator that is about to be used."""
        return int(self._numbers(turn, np.array([operator], np.int32), False)[operator])

    def _numbers(self, turn: Turn, logged: Array, has_shifts: bool) -> Array:
        """The tape's number for each operator, after naming those in use that it lacks."""
        numbers = _numbers_on_tape(self.operators, turn.state.operators)
        if _are_named(numbers, logged, has_shifts):
            return numbers
        used = {*logged.tolist(), Op.SHIFT_WEIGHTS} if has_shifts else set(logged.tolist())
        unnamed = {self.operators[each] for each in used}.difference(turn.state.operators)
        turn.emit(OperatorNamed(np.array(sorted(unnamed), object)))
        return _numbers_on_tape(self.operators, turn.state.operators)


def _has_bred_child(origins: Array) -> bool:
    return bool(origins.tobytes().translate(None, _LEFT_ALONE))


@unchecked
def _are_named(numbers: Array, logged: Array, has_shifts: bool) -> bool:
    are_named = not has_shifts or numbers[Op.SHIFT_WEIGHTS.value] != ABSENT
    for operator in logged:
        are_named &= numbers[operator] != ABSENT
    return bool(are_named)


def _innovations(state: State, innovations: Innovations, count: int) -> InnovationAssigned:
    """The workspace is used again, so the events get copies of its columns."""
    new, first = innovations.fresh.rows[:count], state.registry.stop
    return InnovationAssigned.made(
        np.arange(first, first + count, dtype=np.int32),
        new["kind"].astype(np.uint8),
        new["source"].copy(),
        new["target"].copy(),
        new["nth"].copy(),
        innovations.discoverers[:count].copy(),
    )


def _shifted(shifts: Array, operator: int) -> WeightsShifted:
    return WeightsShifted.made(
        shifts["genome_id"].copy(),
        filled(len(shifts), operator, np.int32),
        shifts["toward_id"].copy(),
        shifts["away_id"].copy(),
        shifts["scale"].copy(),
        shifts["limit"].copy(),
    )


def _all_as_edits(
    state: State, mutated: GenomeMutated | None, shifted: WeightsShifted
) -> GenomeMutated:
    """Both batches as one, in which each genome's shift follows its other mutations."""
    before = fold_trusted(state, mutated) if mutated else state
    edits = shifted.as_edits(before, fold_trusted(before, shifted))
    if not mutated:
        return edits
    ids, operators, lengths, *lists = map(
        np.concatenate, zip(mutated.arrays(), edits.arrays(), strict=True)
    )
    rows, items = ids.argsort(kind="stable"), ids.repeat(lengths).argsort(kind="stable")
    return GenomeMutated(
        ids[rows], operators[rows], lengths[rows], *(each[items] for each in lists)
    )


@functools.lru_cache(maxsize=16)
def _numbers_on_tape(names: tuple[str, ...], named: tuple[str, ...]) -> Array:
    return np.array([named.index(name) if name in named else ABSENT for name in names], np.int32)
