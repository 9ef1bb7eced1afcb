"""Computing the formulas of a run's own activations, with the kernel's maths."""

import functools

import numpy as np

from ..codes import Operation
from ..genes.formulas import Formula, Formulas
from ..numeric import maths
from ..numeric.arrays import Array, frozen
from ..numeric.jit import compiled, inlined
from ..numeric.records import Int32, Record


class _Term(Record):
    operation: Int32
    first: Int32
    second: Int32
    third: Int32
    constant: float
    is_last: bool


@functools.lru_cache(maxsize=16)
def lay_out_formulas(formulas: Formulas) -> Array:
    """A row of terms for each formula."""
    longest = max((len(formula.terms) for formula in formulas), default=0)
    table = np.zeros((len(formulas), longest), _Term.dtype)
    for row, (_, terms) in zip(table, formulas, strict=True):
        row[: len(terms)] = [(*term, at == len(terms) - 1) for at, term in enumerate(terms)]
    return frozen(table)


@compiled
def compute_formula(terms: Array, drive: float, values: Array, lane: int) -> float:
    """The last rows of `values`, one for each term, are scratch."""
    scratch, result = len(values) - len(terms), drive
    values[scratch, lane] = drive
    for at in range(len(terms)):
        term = terms[at]
        a, b = values[scratch + term.first, lane], values[scratch + term.second, lane]
        if term.operation == Operation.CONSTANT:
            result = term.constant
        elif term.operation == Operation.CHOOSE:
            result = b if a != 0.0 else values[scratch + term.third, lane]
        else:
            result = _operate(term.operation, a, b)
        values[scratch + at, lane] = result
        if term.is_last:
            break
    return result


@inlined
def _operate(operation: int, a: float, b: float) -> float:
    if operation == Operation.ADD:
        return a + b
    if operation == Operation.SUBTRACT:
        return a - b
    if operation == Operation.MULTIPLY:
        return a * b
    if operation == Operation.DIVIDE:
        return a / b
    if operation == Operation.LESS:
        return 1.0 if a < b else 0.0
    if operation == Operation.AT_MOST:
        return 1.0 if a <= b else 0.0
    if operation == Operation.EQUAL:
        return 1.0 if a == b else 0.0
    if operation == Operation.FLOOR:
        return float(np.floor(a))
    if operation == Operation.SQRT:
        return float(np.sqrt(a))
    if operation == Operation.EXP:
        return maths.exp(a)
    if operation == Operation.LOG:
        return maths.log(a)
    if operation == Operation.SIN:
        return maths.sin(a)
    return maths.cos(a) if operation == Operation.COS else a


def formula_at(formula: Formula, x: float) -> float:
    """For Python, one value at a time."""
    terms = lay_out_formulas((formula,))[0]
    return compute_formula(terms, float(x), np.zeros((len(terms), 1)), 0)
