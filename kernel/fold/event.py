"""What an event is, and the fold: the only way that state changes, live and in a replay alike.

The fold draws no random number, runs no user code and takes no decision.
"""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar

from ..batch import Batch
from ..errors import ImpossibleEventError, require
from ..numeric.arrays import Array, within
from ..state import Phase, Population, State

Changes: TypeAlias = dict[str, Any]  # new values for fields of the state
Tables: TypeAlias = Mapping[str, Any]  # those of a snapshot, by name
Frozen = TypeVar("Frozen", State, Population)
_new, _set = object.__new__, object.__setattr__

#: The phases in which a generation has no genomes yet.
OPENING = (Phase.COMMITTED, Phase.OPENED)


class Event(Batch):
    """A batch of events. They hold outcomes, so folding them takes no decision.

    A kind's name and columns last as long as tapes do. To record more, add a kind.
    """

    follows: ClassVar[tuple[Phase, ...]]
    leads_to: ClassVar[Phase | None] = None  # None leaves the phase as it is

    def check_against(self, state: State) -> None:
        """Refuse events that no run could have made in this state."""

    def changes(self, state: State) -> Changes:
        """What they do to the state. This also refuses what would pass a limit."""
        raise NotImplementedError


class StageRecord(NamedTuple):
    """All that a tape holds of one stage."""

    events: tuple[type[Event], ...]
    #: Its tables in a snapshot, by name. A table that a snapshot lacks is restored as an empty one.
    tables: Mapping[str, type[Batch]] = MappingProxyType({})
    tabulate: Callable[[State], Tables] = lambda _: {}
    #: Gets the state as far as the stages before it have restored it.
    restore: Callable[[State, Tables], Changes] = lambda *_: {}


def fold(state: State, batch: Event) -> State:
    """The state after events from outside, whose columns have passed `check`."""
    if state.phase not in batch.follows:
        raise ImpossibleEventError(f"{batch.kind} is out of order")
    batch.check_against(state)
    return fold_trusted(state, batch)


def fold_trusted(state: State, batch: Event) -> State:
    """The state after events that the kernel has just decided on this very state."""
    changes = batch.changes(state)
    changes["phase"] = batch.leads_to or state.phase
    changes["events"] = state.events + len(batch._arrays[0])
    return evolved(state, changes)


def evolved(old: Frozen, changes: Changes) -> Frozen:
    """attrs.evolve, which would take a tenth of a small generation's time."""
    new = _new(type(old))
    _set(new, "__dict__", old.__dict__ | changes)
    return new


def with_part(state: State, part: object) -> Changes:
    """The change that replaces a stage's own state."""
    return {"parts": {**state.parts, type(part): part}}


def check_genome_ids(genome_ids: Array, population: Population) -> None:
    require(within(genome_ids, population.first_id, population.stop_id), "no such genome")
