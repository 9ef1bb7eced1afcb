"""What users add in plain Python: structural operators, and controllers of the rates."""

from collections.abc import Callable
from typing import TYPE_CHECKING, overload

import attrs

from ...errors import unknown
from ...settings.checks import number
from ..control.user import Controller
from ..mutation.operators import GROUPS

if TYPE_CHECKING:
    from ...numeric.rng import Random
    from .editor import GenomeEditor

OperatorFunction = Callable[["GenomeEditor", "Random"], None]


@attrs.frozen
class Operator:
    function: OperatorFunction
    group: str
    weight: float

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
