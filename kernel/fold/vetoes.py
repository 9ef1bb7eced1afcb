"""Vetoes: what the user wants a fork to do without. Like settings, they are facts."""

from typing import NamedTuple

import numpy as np

from ..batch import batch_class, column
from ..codes import Parameter, Veto
from ..errors import require
from ..numeric.arrays import Array, within
from ..state import Phase, State
from .event import OPENING, Changes, Event, StageRecord, Tables, with_part

VETOES_MAX = 100_000


@batch_class
class Vetoed(Event):
    """The stages heed it in `generation`, and one of an innovation in all later ones too."""

    kind = "vetoed"
    what: Array = column("uint8", Veto)
    generation: Array = column("int32")
    subject: Array = column("int64")  # a genome, an innovation, or a species; NOBODY for all
    detail: Array = column("int32")  # which of the genome's mutations, or the action's parameter
    follows, leads_to = OPENING, Phase.OPENED

    def check_against(self, state: State) -> None:
        parameters = self.detail[self.what == Veto.ACTION]
        require(
            within(self.detail, 0, 2**31) and within(parameters, 0, len(Parameter)),
            "a veto is impossible",
        )

    def changes(self, state: State) -> Changes:
        earlier = state.part(_Vetoes).all.arrays()
        vetoes = Vetoed(*map(np.concatenate, zip(earlier, self.arrays(), strict=True)))
        require(len(vetoes) <= VETOES_MAX, f"over {VETOES_MAX:,} vetoes")
        return with_part(state, _Vetoes(vetoes))


class _Vetoes(NamedTuple):
    """This stage's own state."""

    all: Vetoed = Vetoed.of_rows([])


def vetoes_of(state: State, what: Veto, generation: int) -> list[tuple[int, int]]:
    """The subject and detail of each veto of this sort that holds in a generation."""
    if _Vetoes not in state.parts:
        return []
    sorts, firsts, subjects, details = state.part(_Vetoes).all.arrays()
    holds = (sorts == what) & (
        firsts <= generation if what == Veto.INNOVATION else firsts == generation
    )
    return list(zip(subjects[holds].tolist(), details[holds].tolist(), strict=True))


def _restore(state: State, tables: Tables) -> Changes:
    if not (table := tables["vetoed"]):
        return {}
    table.check_against(state)
    return table.changes(state)  # type: ignore[no-any-return]


RECORD = StageRecord(
    (Vetoed,), {"vetoed": Vetoed}, lambda state: {"vetoed": state.part(_Vetoes).all}, _restore
)
