"""The lists that a task may give besides fitness: cases, measures and objectives.

They are facts.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import ClassVar, NamedTuple, Self, cast

import numpy as np

from .. import limits
from ..batch import batch_class, column
from ..errors import require
from ..numeric.arrays import Array, within
from ..state import Phase, State
from .event import Changes, Event, StageRecord, Tables, check_genome_ids, with_part


class ScoreList(Event):
    """A row for each genome of the generation that has such a list. All are equally long."""

    #: The attribute of Scores, and the key in a fitness function's mapping.
    key: ClassVar[str]
    genome_id: Array
    length: Array
    value: Array
    follows = (Phase.EVALUATED,)

    @classmethod
    def of(cls, genome_ids: Array, lists: Mapping[int, Array]) -> Self:
        """From the lists by row."""
        rows = sorted(lists)
        values = np.concatenate([lists[row] for row in rows]).clip(
            -limits.WEIGHT_MAX, limits.WEIGHT_MAX
        )
        lengths = np.array([len(lists[row]) for row in rows])
        return cls(genome_ids[rows], lengths, np.where(np.isnan(values), np.nan, values))

    @classmethod
    def latest(cls, state: State) -> Self | None:
        """That of the last generation which had any."""
        return cast(Self | None, state.part(_Lists).by_kind.get(cls.kind))

    @classmethod
    def matrix(cls, state: State) -> Array | None:
        """A row for each genome of the state's generation, with NaN for one that has no list."""
        latest, population = cls.latest(state), state.population
        if not latest or latest.genome_id[0] < population.first_id:
            return None
        values = np.full((len(population), latest.length[0]), np.nan)
        values[population.rows_of(latest.genome_id)] = latest.value.reshape(len(latest), -1)
        return values

    def check_against(self, state: State) -> None:
        check_genome_ids(self.genome_id, state.population)
        self.check_even(state)

    def check_even(self, state: State) -> None:
        is_even = len(self) and self.length[0] > 0 and (self.length == self.length[0]).all()
        is_known = (
            within(self.genome_id, 0, state.population.stop_id)
            and (np.diff(self.genome_id) > 0).all()
        )
        require(is_even and is_known, f"the {self.key} are impossible")

    def changes(self, state: State) -> Changes:
        return with_part(state, _Lists({**state.part(_Lists).by_kind, self.kind: self}))

    def by_row(self, first_id: int) -> dict[int, Array]:
        rows = (self.genome_id - first_id).tolist()
        return dict(zip(rows, self.value.reshape(len(self), -1), strict=True))


@batch_class
class CasesScored(ScoreList):
    """Each is better in the same direction as fitness, and so is each objective."""

    kind, key = "cases_scored", "cases"
    genome_id: Array = column("int64")
    length: Array = column("int32")
    value: Array = column("float32", listed=True)


@batch_class
class GenomeMeasured(ScoreList):
    kind, key = "genome_measured", "measures"
    genome_id: Array = column("int64")
    length: Array = column("int32")
    value: Array = column("float64", listed=True)


@batch_class
class ObjectivesScored(ScoreList):
    kind, key = "objectives_scored", "objectives"
    genome_id: Array = column("int64")
    length: Array = column("int32")
    value: Array = column("float64", listed=True)


SCORE_LISTS: tuple[type[ScoreList], ...] = (CasesScored, GenomeMeasured, ObjectivesScored)


class _Lists(NamedTuple):
    """This stage's own state."""

    by_kind: Mapping[str, ScoreList] = MappingProxyType({})


def _restore(state: State, tables: Tables) -> Changes:
    lists = {kind.kind: tables[kind.kind] for kind in SCORE_LISTS if tables[kind.kind]}
    for each in lists.values():
        each.check_even(state)
    return with_part(state, _Lists(lists)) if lists else {}


RECORD = StageRecord(
    SCORE_LISTS,
    {kind.kind: kind for kind in SCORE_LISTS},
    lambda state: state.part(_Lists).by_kind,
    _restore,
)
