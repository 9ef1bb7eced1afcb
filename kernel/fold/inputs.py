"""What the networks have been given as inputs. Like a score, it is a fact from outside."""

import functools
from typing import NamedTuple

from ..batch import batch_class, column
from ..errors import require
from ..genes.moments import INPUT_MAX, Moments, Units
from ..numeric.arrays import Array, within
from ..state import Phase, State
from .event import Changes, Event, StageRecord, Tables, with_part


@batch_class
class InputsObserved(Event):
    """A row for each input, with the moments of some of its values in this generation."""

    kind = "inputs_observed"
    count: Array = column("float64")
    mean: Array = column("float64")
    variance: Array = column("float64")

    follows = (Phase.EVALUATED,)

    def check_against(self, state: State) -> None:
        require(
            len(self) == state.setup.inputs
            and within(self.count, 0, INPUT_MAX)
            and within(self.mean, -INPUT_MAX, INPUT_MAX)
            and within(self.variance, 0, 4 * INPUT_MAX**2),
            "the inputs' moments are impossible",
        )

    def changes(self, state: State) -> Changes:
        earlier = state.part(_Inputs).moments or Moments.blank(state.setup.inputs)
        moments = earlier.pooled(Moments(*self.arrays()))
        return with_part(state, _Inputs(moments, Units.of(moments)))


class _Inputs(NamedTuple):
    """This stage's own state."""

    moments: Moments | None = None
    units: Units | None = None  # which follow from those


def observed_units(state: State) -> Units | None:
    return state.part(_Inputs).units


def units_of(state: State) -> Units:
    """By all inputs observed so far. With none, each has mean 0 and spread 1."""
    return observed_units(state) or _standard_units(state.setup.inputs)


@functools.lru_cache(maxsize=16)
def _standard_units(inputs: int) -> Units:
    return Units.of(Moments.blank(inputs))


def _tabulate(state: State) -> Tables:
    moments = state.part(_Inputs).moments
    return {"inputs_observed": InputsObserved(*moments)} if moments else {}


def _restore(state: State, tables: Tables) -> Changes:
    if not (table := tables["inputs_observed"]):
        return {}
    table.check_against(state)
    return table.changes(state)  # type: ignore[no-any-return]


RECORD = StageRecord((InputsObserved,), {"inputs_observed": InputsObserved}, _tabulate, _restore)
