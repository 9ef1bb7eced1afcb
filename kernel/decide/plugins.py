"""What users add in plain Python: structural operators, and controllers of the rates."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple, overload

import attrs

from ..errors import unknown
from ..setting_fields import number

if TYPE_CHECKING:
    from ..rng import Random
    from ..state import State
    from .editor import GenomeEditor

#: An operator's chance is its weight times the rate of its group.
GROUPS = ("add_neuron", "add_connection", "remove_connection", "change_neuron")

OperatorFunction = Callable[["GenomeEditor", "Random"], None]


@attrs.frozen
class Operator:
    function: OperatorFunction
    group: str
    weight: float

    @property
    def name(self) -> str:
        return self.function.__name__


class Action(NamedTuple):
    """A controller's choice of one rate, for one species or for all. None unsets it."""

    parameter: str
    value: float | None
    species_id: int | None = None


@attrs.frozen
class Controller:
    function: Callable[["State"], Iterable[Action]]

    @property
    def name(self) -> str:
        return self.function.__name__


Plugin = Operator | Controller


@overload
def operator(function: OperatorFunction, /) -> Operator: ...
@overload
def operator(
    *, group: str = ..., weight: float = ...
) -> Callable[[OperatorFunction], Operator]: ...
def operator(
    function: OperatorFunction | None = None, /, *, group: str = "change_neuron", weight: float = 1
) -> Operator | Callable[[OperatorFunction], Operator]:
    """Make `function(genome, random)` a mutation operator, under the function's name."""
    if group not in GROUPS:
        raise unknown("operator group", group, GROUPS)
    weight = number(0, 1e6)("an operator's weight", weight)

    def decorate(function: OperatorFunction) -> Operator:
        return Operator(function, group, weight)

    return decorate(function) if function else decorate


def controller(function: Callable[["State"], Iterable[Action]]) -> Controller:
    """Make `function(state)`, which gives Actions after each generation, a controller."""
    return Controller(function)
