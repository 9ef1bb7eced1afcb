"""A stand-in for a number, which writes down what Python does to it as the terms of a formula."""

import math
import numbers
import operator
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from ...codes import Operation
from ...genes.formulas import Term

_FACTORS_MAX = 16  # in a power that is written out; a higher one is made of squares


class UntraceableError(Exception):
    """The function needs the number itself."""


class UndecidedError(BaseException):
    """The function has come to a branch, past any `except Exception` in it."""


class Trace:
    """The terms so far, each written once, and the way that is taken at each branch."""

    def __init__(self) -> None:
        self.positions = {Term(Operation.INPUT): 0}
        self.branches: dict[int, bool] = {}  # by the position of the condition

    def symbol(self, value: Any) -> "Symbol":
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value.item()
        if isinstance(value, Symbol):
            return value
        if not isinstance(value, numbers.Real | np.bool_) or not math.isfinite(value):
            raise UntraceableError(f"{value!r:.60} is no finite number")
        return self._enter(Term(Operation.CONSTANT, constant=float(value)))

    def apply(self, operation: Operation, *operands: Any) -> "Symbol":
        return self._enter(Term(operation, *(self.symbol(each).position for each in operands)))

    def _enter(self, term: Term) -> "Symbol":
        return Symbol(self, self.positions.setdefault(term, len(self.positions)))


def _binary(operation: Operation, is_swapped: bool = False) -> Callable[["Symbol", Any], "Symbol"]:
    def method(symbol: "Symbol", other: Any) -> "Symbol":
        return symbol.trace.apply(operation, *((other, symbol) if is_swapped else (symbol, other)))

    return method


class Symbol:
    def __init__(self, trace: Trace, position: int) -> None:
        self.trace, self.position = trace, position

    __add__, __radd__ = _binary(Operation.ADD), _binary(Operation.ADD, True)
    __sub__, __rsub__ = _binary(Operation.SUBTRACT), _binary(Operation.SUBTRACT, True)
    __mul__, __rmul__ = _binary(Operation.MULTIPLY), _binary(Operation.MULTIPLY, True)
    __truediv__, __rtruediv__ = _binary(Operation.DIVIDE), _binary(Operation.DIVIDE, True)
    __lt__, __gt__ = _binary(Operation.LESS), _binary(Operation.LESS, True)
    __le__, __ge__ = _binary(Operation.AT_MOST), _binary(Operation.AT_MOST, True)
    __eq__ = _binary(Operation.EQUAL)  # type: ignore[assignment]

    def __ne__(self, other: object) -> Any:
        return 1.0 - self.trace.apply(Operation.EQUAL, self, other)

    def __and__(self, other: Any) -> Any:
        return where(self, other, 0.0)

    def __or__(self, other: Any) -> Any:
        return where(self, 1.0, other)

    def __invert__(self) -> Any:
        return where(self, 0.0, 1.0)

    __rand__, __ror__ = __and__, __or__

    def __pos__(self) -> "Symbol":
        return self

    def __neg__(self) -> "Symbol":
        return -1.0 * self

    def __abs__(self) -> Any:
        return where(self < 0.0, -self, self)

    def __floor__(self) -> "Symbol":
        return self.trace.apply(Operation.FLOOR, self)

    def __floordiv__(self, other: Any) -> Any:
        return (self / other).__floor__()

    def __mod__(self, other: Any) -> Any:
        return self - self // other * other

    def __pow__(self, exponent: Any) -> Any:
        return _power(self, exponent)

    def __rpow__(self, base: Any) -> Any:
        return _power(base, self)

    def __bool__(self) -> bool:
        if self.position not in self.trace.branches:
            raise UndecidedError(self)
        return self.trace.branches[self.position]

    def __float__(self) -> float:
        raise UntraceableError("it hands its input to a function that a formula lacks")

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Any, **named: Any) -> Any:
        return self.__array_function__(function, (), inputs, named)

    def __array_function__(self, function: Any, _: Any, inputs: Any, named: Any) -> Any:
        if named or function.__name__ not in FUNCTIONS:
            raise UntraceableError(f"it uses numpy.{function.__name__} as a formula cannot")
        plain = (
            each.item() if isinstance(each, np.generic | np.ndarray) else each for each in inputs
        )
        return FUNCTIONS[function.__name__](*plain)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    if isinstance(condition, Symbol):
        return condition.trace.apply(Operation.CHOOSE, condition, if_true, if_false)
    return if_true if condition else if_false


def _unary(operation: Operation) -> Callable[[Any], Any]:
    """Even a constant goes through the formula, as Python's own answer would depend on the CPU."""
    return lambda x: current.get().apply(operation, x)


#: The trace that is being written.
current: ContextVar[Trace] = ContextVar("trace")
_exp, _log, _sqrt = _unary(Operation.EXP), _unary(Operation.LOG), _unary(Operation.SQRT)
_sin, _cos, _floor = _unary(Operation.SIN), _unary(Operation.COS), _unary(Operation.FLOOR)


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, Symbol) or exponent % 1:
        return _exp(exponent * _log(base))
    if abs(exponent) > _FACTORS_MAX:
        return _power(base * base, exponent // 2) * (base if exponent % 2 else 1.0)
    product = math.prod([base] * abs(int(exponent)))
    return 1.0 / product if exponent < 0 else product


def _atan(x: Any) -> Any:
    """Three halvings of the angle leave one so small that eight terms of the series do."""
    for _ in range(3):
        x = x / (1.0 + _sqrt(1.0 + x * x))
    total = 0.0
    for n in range(15, 0, -2):
        total = 1.0 / n - x * x * total
    return 8.0 * x * total


def _erf(x: Any) -> Any:
    """Formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7."""
    t, total = 1.0 / (1.0 + 0.3275911 * abs(x)), 0.0
    for coefficient in (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592):
        total = (total + coefficient) * t
    return _sign(x) * (1.0 - total * _exp(-x * x))


def _sign(x: Any) -> Any:
    return (x > 0.0) - (x < 0.0)


def _maximum(a: Any, b: Any) -> Any:
    return where(a < b, b, a)


def _minimum(a: Any, b: Any) -> Any:
    return where(b < a, b, a)


def _clip(x: Any, low: Any, high: Any) -> Any:
    x = x if low is None else _maximum(x, low)
    return x if high is None else _minimum(x, high)


#: What a formula can do of `math` and of NumPy, by their names for it.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "exp": _exp,
    "expm1": lambda x: _exp(x) - 1.0,
    "log": lambda x, base=None: _log(x) if base is None else _log(x) / _log(base),
    "log1p": lambda x: _log(1.0 + x),
    "log2": lambda x: _log(x) / _log(2.0),
    "log10": lambda x: _log(x) / _log(10.0),
    "sqrt": _sqrt,
    "square": lambda x: x * x,
    "sin": _sin,
    "cos": _cos,
    "tan": lambda x: _sin(x) / _cos(x),
    "sinh": lambda x: (_exp(x) - _exp(-x)) / 2.0,
    "cosh": lambda x: (_exp(x) + _exp(-x)) / 2.0,
    "tanh": lambda x: 2.0 / (1.0 + _exp(-2.0 * x)) - 1.0,
    **dict.fromkeys(("atan", "arctan"), _atan),
    "erf": _erf,
    "floor": _floor,
    "ceil": lambda x: -_floor(-x),
    **dict.fromkeys(("fabs", "absolute"), abs),
    "sign": _sign,
    "copysign": lambda x, y: where(y < 0.0, -abs(x), abs(x)),
    **dict.fromkeys(("pow", "power"), _power),
    "maximum": _maximum,
    "minimum": _minimum,
    "clip": _clip,
    "where": where,
    # NumPy's own numbers come to these when they stand on the left of an operator.
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}
