"""A genome's scores case by case, which lexicase selection chooses by. They are facts."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from .. import limits
from ..batch import batch_class, column
from ..errors import SettingError, require
from ..numeric.arrays import Array
from ..state import Phase, State
from .event import Changes, Event, StageRecord, Tables, check_genome_ids, with_part


@batch_class
class CasesScored(Event):
    """A row for each genome of the generation that has any. All have the same number of cases."""

    kind = "cases_scored"
    genome_id: Array = column("int64")
    length: Array = column("int32")
    score: Array = column("float32", listed=True)  # better in the same direction as fitness
    follows = (Phase.EVALUATED,)

    @classmethod
    def of(cls, genome_ids: Array, cases: Mapping[int, Array]) -> Self:
        """From the lists by row."""
        rows = sorted(cases)
        lengths = np.array([len(cases[row]) for row in rows])
        if len(odd := np.flatnonzero(lengths != lengths[0])):
            first, other = genome_ids[rows[0]], genome_ids[rows[odd[0]]]
            raise SettingError(
                f"genome {other} has {lengths[odd[0]]} cases, and genome {first} has {lengths[0]}; "
                "all of a generation need the same cases"
            )
        scores = np.concatenate([cases[row] for row in rows]).clip(
            -limits.WEIGHT_MAX, limits.WEIGHT_MAX
        )
        return cls(genome_ids[rows], lengths, np.where(np.isnan(scores), np.nan, scores))

    def check_against(self, state: State) -> None:
        check_genome_ids(self.genome_id, state.population)
        is_even = len(self) and (self.length == self.length[0]).all()
        require(is_even and (np.diff(self.genome_id) > 0).all(), "the cases are impossible")

    def changes(self, state: State) -> Changes:
        return with_part(state, _Cases(self))

    def by_row(self, first_id: int) -> dict[int, Array]:
        rows = (self.genome_id - first_id).tolist()
        return dict(zip(rows, self.score.reshape(len(self), -1), strict=True))


class _Cases(NamedTuple):
    """This stage's own state."""

    latest: CasesScored = CasesScored.of_rows([])


def cases_of(state: State) -> CasesScored | None:
    """Those of the generation that the state has, if it has any."""
    latest = state.part(_Cases).latest
    return latest if latest and latest.genome_id[0] >= state.population.first_id else None


def _tabulate(state: State) -> Tables:
    return {"cases_scored": cases} if (cases := cases_of(state)) else {}


def _restore(state: State, tables: Tables) -> Changes:
    if not (table := tables["cases_scored"]):
        return {}
    table.check_against(state)
    return table.changes(state)  # type: ignore[no-any-return]


RECORD = StageRecord((CasesScored,), {"cases_scored": CasesScored}, _tabulate, _restore)
