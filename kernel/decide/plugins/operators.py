"""Running users' own operators, on children that have had their other mutations."""

import functools
from collections.abc import Mapping

from ...numeric.rng import Purpose, Random
from ..mutation.edit_log import end_mutation
from ..mutation.operators import FIRST_OWN_OPERATOR
from ..mutation.stage import Mutation
from ..mutation.workspace import Workspace
from ..stages import Ranking, Turn
from .declaring import Operator
from .editor import GenomeEditor, WorkspaceFull, begin_editing


class WithOwnOperators:
    """The mutation stage of a run that has some. The scheme draws them, and logs them unapplied."""

    def __init__(self, mutation: Mutation, operators: Mapping[str, Operator]) -> None:
        self._mutation, self._operators = mutation, operators

    def found(self, turn: Turn) -> None:
        self._mutation.found(turn)

    def __call__(self, turn: Turn, ranking: Ranking) -> None:
        workspace = self._mutation.mutated(turn.state, ranking)
        genome_ids, operators, *_ = workspace.log.columns()
        is_own = operators >= FIRST_OWN_OPERATOR
        drawn = list(zip(genome_ids[is_own].tolist(), operators[is_own].tolist(), strict=True))
        self._mutation.record(turn, workspace)
        work = functools.partial(self._apply, turn, drawn)
        self._mutation.record(turn, self._mutation.workspaces.run(turn.state, work))

    def _apply(self, turn: Turn, drawn: list[tuple[int, int]], workspace: Workspace) -> None:
        state, population = turn.state, turn.state.population
        editor, loaded = GenomeEditor(workspace, turn.rules), None
        for genome_id, code in drawn:
            if genome_id != loaded:
                row, loaded = genome_id - population.first_id, genome_id
                begin_editing(workspace, population, row, len(population) + row)
                random = Random(state.seed, state.generation, Purpose.OWN_OPERATOR, row)
            operator = self._operators[self._mutation.operators[code]]
            try:
                operator.function(editor, random)
            except WorkspaceFull:
                return
            except Exception as error:
                error.add_note(f"in the operator {operator.name}, on genome {genome_id}")
                raise
            end_mutation(workspace.log, code)
