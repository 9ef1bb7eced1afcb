"""The mutation stage: a scheme works on each child in a workspace, whose log becomes events."""

import functools
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ...fold.mutations import GenomeMutated, InnovationAssigned, OperatorNamed
from ...genes.edits import ABSENT
from ...genes.innovations import Innovation
from ...numeric.arrays import Array
from ...state import State
from ..rules import Rules
from ..stages import Ranking, Turn
from .founders import FounderSize, check_founders, copy_saved, founders, saved_size
from .workspace import Workspace, Workspaces


class Scheme(Protocol):
    """A way to wire the founders, and to choose each child's mutations."""

    def founder_size(self) -> FounderSize: ...
    def found(self, workspace: Workspace, genomes: int) -> None: ...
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
        size, founder = turn.rules.settings.population, turn.rules.founder
        turn.emit(founders(size))
        if founder:
            work = functools.partial(copy_saved, rules=turn.rules)
        else:
            work = functools.partial(self._scheme.found, genomes=size)
        self.record(turn, self.workspaces.run(turn.state, work))

    def __call__(self, turn: Turn, ranking: Ranking) -> None:
        self.record(turn, self.mutated(turn.state, ranking))

    def mutated(self, state: State, ranking: Ranking) -> Workspace:
        """A workspace in which the scheme has mutated the children."""
        return self.workspaces.run(state, lambda each: self._scheme.mutate(each, state, ranking))

    def record(self, turn: Turn, workspace: Workspace) -> None:
        """Emit what was done in a workspace. A mutation without edits is left out."""
        if count := int(workspace.log.counts["innovations"]):
            new, first = workspace.innovations.fresh.rows[:count], turn.state.registry.stop
            # The workspace is used again, so the events get copies.
            kind, source, target, nth = (new[name].copy() for name in Innovation.dtype.names or ())
            numbers, by = np.arange(first, first + count), workspace.innovations.discoverers[:count]
            turn.emit(InnovationAssigned(numbers, kind, source, target, nth, by.copy()))
        genome_ids, operators, lengths, *edits = workspace.log.columns()
        if np.count_nonzero(lengths) < len(lengths):
            genome_ids, operators, lengths = (
                c[lengths > 0] for c in (genome_ids, operators, lengths)
            )
        if len(lengths):
            turn.emit(GenomeMutated(genome_ids, self._on_tape(turn, operators), lengths, *edits))

    def _on_tape(self, turn: Turn, operators: Array) -> Array:
        """The numbers that the tape has for these operators, after naming any that it lacks."""
        numbers = _numbers_on_tape(self.operators, turn.state.operators).take(operators)
        if numbers.item(numbers.argmin()) != ABSENT:
            return numbers
        unnamed = {self.operators[number] for number in operators[numbers == ABSENT]}
        turn.emit(OperatorNamed(np.array(sorted(unnamed), object)))
        return self._on_tape(turn, operators)


@functools.lru_cache(maxsize=16)
def _numbers_on_tape(names: tuple[str, ...], named: tuple[str, ...]) -> Array:
    return np.array([named.index(name) if name in named else ABSENT for name in names], np.int32)
