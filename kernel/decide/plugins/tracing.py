"""From a user's activation in plain Python to a formula, by running it on a symbol.

A formula goes on the tape as data. So it runs compiled, gives the same bits on every CPU, and
leaves champions that need none of the user's code.
"""

import builtins
import itertools
import math
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...codes import Operation
from ...errors import SettingError
from ...genes.formulas import Formula, Term
from ...networks.own_activations import formula_at
from .symbols import FUNCTIONS, Symbol, Trace, UndecidedError, UntraceableError, current

_PATHS_MAX = 64  # through the function's branches
_PROBES = (0.0, 0.01, -0.03, 0.3, -0.4, 0.75, 1.0, -1.0, 1.7, -2.2, 4.1, -5.3, 12.0, -15.0)
_TOLERANCE = 1e-5
_MATH = types.SimpleNamespace(
    **vars(math) | {k: FUNCTIONS[k] for k in vars(math).keys() & FUNCTIONS}
)


def trace(function: Callable[[float], float], name: str) -> Formula:
    """Refuses a function that is no fixed formula of its input."""
    written = Trace()
    token = current.set(written)
    try:
        result = _follow(_rebound(function, {}), written, itertools.count(1))
    except (UntraceableError, TypeError, RecursionError) as error:
        raise SettingError(
            f"the activation {name} must be a formula of one number, made of arithmetic, "
            f"comparisons, and the usual functions of math and NumPy; {error}"
        ) from None
    except Exception as error:
        error.add_note(f"in the activation {name}")
        raise
    finally:
        current.reset(token)
    formula = Formula(name, _needed_terms(list(written.positions), result.position))
    if problem := formula.problem():
        raise SettingError(f"in the activation {name}: {problem}")
    _compare(function, formula)
    return formula


def _follow(function: Callable[[Any], Any], written: Trace, paths: Iterator[int]) -> Symbol:
    """The function's value. Where it comes to a new branch, it is run again for each way."""
    if next(paths) > 2 * _PATHS_MAX:
        raise UntraceableError(f"it has over {_PATHS_MAX} ways through its branches")
    try:
        return written.symbol(function(Symbol(written, 0)))
    except UndecidedError as branch:
        (condition,) = branch.args
    values = []
    for way in (True, False):
        written.branches[condition.position] = way
        values.append(_follow(function, written, paths))
    del written.branches[condition.position]
    return written.apply(Operation.CHOOSE, condition, *values)


def _rebound(value: Any, done: dict[int, Any]) -> Any:
    """A copy of a function in which `math` takes symbols, as in the functions that it calls."""
    if value is math:
        return _MATH
    if isinstance(value, types.BuiltinFunctionType) and value.__module__ == "math":
        return getattr(_MATH, value.__name__)
    if not isinstance(value, types.FunctionType):
        return value
    if id(value) not in done:
        names: dict[str, Any] = {"__builtins__": vars(builtins) | {"float": _as_float}}
        cells = [types.CellType() for _ in value.__closure__ or ()]
        copy = types.FunctionType(value.__code__, names, None, value.__defaults__, tuple(cells))
        copy.__kwdefaults__, done[id(value)] = value.__kwdefaults__, copy
        for cell, old in zip(cells, value.__closure__ or (), strict=True):
            cell.cell_contents = _rebound(old.cell_contents, done)
        used = _names_in(value.__code__) & value.__globals__.keys()
        names |= {key: _rebound(value.__globals__[key], done) for key in used}
    return done[id(value)]


def _names_in(code: types.CodeType) -> set[str]:
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return set(code.co_names).union(*map(_names_in, inner))


def _as_float(value: Any) -> Any:
    return value if isinstance(value, Symbol) else float(value)


def _needed_terms(terms: list[Term], last: int) -> tuple[Term, ...]:
    """The input, and the terms that the last one depends on, numbered anew."""
    needed = {0, last}
    for position in range(last, 0, -1):
        if position in needed:
            needed |= {terms[position].first, terms[position].second, terms[position].third}
    moved = {old: new for new, old in enumerate(sorted(needed))}
    return tuple(
        term._replace(first=moved[term.first], second=moved[term.second], third=moved[term.third])
        for term in (terms[old] for old in moved)
    )


def _compare(function: Callable[[float], float], formula: Formula) -> None:
    """A function that draws random numbers, or keeps state, is traced into something else."""
    for x in _PROBES:
        try:
            with np.errstate(all="ignore"):
                wanted = float(function(x))
        except (ArithmeticError, ValueError, TypeError):
            continue  # it is not defined there
        found = formula_at(formula, x)
        is_close = math.isclose(found, wanted, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
        if math.isfinite(wanted) and not is_close:
            raise SettingError(
                f"the activation {formula.name} must depend on its input alone: at {x} it gave "
                f"{wanted:.6g}, and before that {found:.6g}"
            )
