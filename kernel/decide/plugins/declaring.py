"""The decorators by which users declare their own stages, operators and activations."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, overload

import attrs
from numpy.typing import ArrayLike

from ...errors import unknown
from ...genes import Genome
from ...genes.formulas import Formula
from ...networks.own_activations import formula_at
from ...numeric.rng import Random
from ...settings.checks import number
from ..control.user import Controller
from ..mutation.operators import GROUPS
from .editor import GenomeEditor
from .tracing import trace
from .view import SelectionView, StageView

OperatorFunction = Callable[[GenomeEditor, Random], None]


@attrs.frozen
class Operator:
    function: OperatorFunction
    group: str
    weight: float

    @property
    def name(self) -> str:
        return self.function.__name__


@attrs.frozen
class OwnStage:
    function: Callable[..., Any]
    stage: str  # the key under `stages.` that it can be the value of

    @property
    def name(self) -> str:
        return self.function.__name__


@attrs.frozen(slots=False)
class OwnActivation:
    function: Callable[[float], float]
    name: str = attrs.Factory(lambda self: self.function.__name__, takes_self=True)

    @classmethod
    def of_formula(cls, formula: Formula) -> "OwnActivation":
        """One that was traced before."""
        made = cls(functools.partial(formula_at, formula), formula.name)
        vars(made)["formula"] = formula
        return made

    @functools.cached_property
    def formula(self) -> Formula:
        return trace(self.function, self.name)


Plugin = Operator | Controller | OwnStage | OwnActivation


def ranking(function: Callable[[StageView], ArrayLike]) -> OwnStage:
    """Make `function(view)` the ranking. It gives a score for each genome; higher is better."""
    return OwnStage(function, "ranking")


def selection(function: Callable[[SelectionView], Iterable[Any]]) -> OwnStage:
    """Make `function(view)` the choice of parents. For each child it gives a row, or two."""
    return OwnStage(function, "selection")


def crossover(function: Callable[[GenomeEditor, Genome, StageView], None]) -> OwnStage:
    """Make `function(child, mate, view)` the crossover. The child starts as its first parent."""
    return OwnStage(function, "crossover")


def speciation(function: Callable[[StageView], Iterable[Any]]) -> OwnStage:
    """Make `function(view)` the speciation. Genomes that it labels alike are of one species."""
    return OwnStage(function, "speciation")


def activation(function: Callable[[float], float]) -> OwnActivation:
    """Make `function(x)` the activation of hidden neurons, under the function's name."""
    return OwnActivation(function)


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
