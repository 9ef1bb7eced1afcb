"""neat-python's activations as Python functions, such as `sigmoid_activation`."""

import functools
from collections.abc import Callable

import attrs

from evotape.experiments.neat_python.names import ACTIVATIONS
from evotape.kernel.codes import Activation
from evotape.kernel.errors import SettingError, unknown
from evotape.kernel.genes.formulas import Formulas
from evotape.kernel.networks.activations import activate
from evotape.kernel.networks.own_activations import formula_at

Function = Callable[[float], float]


class InvalidActivationFunction(SettingError, TypeError):
    """neat-python raises this for what it does not know, or cannot call."""


@attrs.frozen
class _BuiltIn:
    code: int

    def __call__(self, z: float) -> float:
        return activate(self.code, float(z))


_BUILT_IN: dict[str, Function] = {
    name: _BuiltIn(Activation[ours.upper()].value) for name, ours in ACTIVATIONS.items()
}
globals().update({f"{name}_activation": function for name, function in _BUILT_IN.items()})


class ActivationFunctionSet:
    def __init__(self) -> None:
        self.functions = dict(_BUILT_IN)

    @property
    def own(self) -> dict[str, Function]:
        """Those that the program added."""
        return {name: each for name, each in self.functions.items() if each != _BUILT_IN.get(name)}

    def add(self, name: str, function: Function) -> None:
        if not callable(function):
            raise InvalidActivationFunction(f"the activation {name!r} must be a function")
        self.functions[name] = function

    def get(self, name: str) -> Function:
        if name not in self.functions:
            raise InvalidActivationFunction(str(unknown("activation", name, self.functions)))
        return self.functions[name]

    def is_valid(self, name: str) -> bool:
        return name in self.functions


def function_of(label: str, formulas: Formulas) -> Function:
    """From what a tape calls it."""
    for formula in formulas:
        if formula.name == label:
            return functools.partial(formula_at, formula)
    return _BuiltIn(Activation[label.upper()].value)
