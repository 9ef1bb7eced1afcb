"""What the networks have been given as inputs. Like a score, it is a fact from outside."""

from typing import NamedTuple

from ..batch import batch_class, column
from ..errors import require
from ..genes.moments import INPUT_MAX, Moments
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
        return with_part(state, _Inputs(moments_of(state).pooled(Moments(*self.arrays()))))


class _Inputs(NamedTuple):
    """This stage's own state."""

    moments: Moments | None = None


def observed_moments(state: State) -> Moments | None:
    return state.part(_Inputs).moments


def moments_of(state: State) -> Moments:
    """Of all inputs observed so far. With none, each has mean 0 and spread 1."""
    return observed_moments(state) or Moments.blank(state.setup.inputs)


def _tabulate(state: State) -> Tables:
    moments = observed_moments(state)
    return {"inputs_observed": InputsObserved(*moments)} if moments else {}


def _restore(state: State, tables: Tables) -> Changes:
    if not (table := tables["inputs_observed"]):
        return {}
    table.check_against(state)
    return table.changes(state)  # type: ignore[no-any-return]


RECORD = StageRecord((InputsObserved,), {"inputs_observed": InputsObserved}, _tabulate, _restore)
