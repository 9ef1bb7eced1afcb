"""An ONNX graph under construction, and the kernel's own maths in its operators.

A runtime's Exp or Sigmoid rounds its own way, and one bit decides between saturated outputs. So
these functions repeat those of `kernel.numeric.maths` operation by operation, in float64.
"""

import math
from typing import Any

import numpy as np

from ...kernel.numeric import maths
from ...replay.optional import import_extra


class Value:
    """A tensor of a graph. Arithmetic on it adds nodes."""

    __array_ufunc__ = None  # so that an array on the left leaves the operation to this class

    def __init__(self, graph: "Graph", name: str) -> None:
        self.graph, self.name = graph, name

    def op(self, kind: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.op(kind, self, *others, **attributes)

    def where(self, then: Any, otherwise: Any) -> "Value":
        return self.op("Where", then, otherwise)

    def columns(self, which: Any) -> "Value":
        return self.op("Gather", which if isinstance(which, Value) else whole(which), axis=1)

    def cast(self, dtype: Any) -> "Value":
        return self.op("Cast", to=self.graph.type_of(dtype))

    def clip(self, low: Any, high: Any) -> "Value":
        """NaN stays NaN, which the operator Clip does not promise."""
        raised = self.op("Less", low).where(low, self)
        return raised.op("Greater", high).where(high, raised)

    def __add__(self, other: Any) -> "Value":
        return self.op("Add", other)

    def __sub__(self, other: Any) -> "Value":
        return self.op("Sub", other)

    def __mul__(self, other: Any) -> "Value":
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> "Value":
        return self.op("Div", other)

    def __neg__(self) -> "Value":
        return self.op("Neg")

    def __lt__(self, other: Any) -> "Value":
        return self.op("Less", other)

    def __gt__(self, other: Any) -> "Value":
        return self.op("Greater", other)


class Graph:
    def __init__(self) -> None:
        self.onnx = import_extra("onnx", "onnx")
        self.nodes: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []
        self.constants: dict[tuple[Any, ...], Any] = {}

    def type_of(self, dtype: Any) -> int:
        return int(self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def take(self, name: str, dtype: Any, width: int | str) -> Value:
        self.inputs.append(self._port(name, dtype, [width]))
        return Value(self, name)

    def give(self, name: str, value: Value, dtype: Any, *shape: int) -> None:
        self.nodes.append(self.onnx.helper.make_node("Identity", [value.name], [name]))
        self.outputs.append(self._port(name, dtype, list(shape)))

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> Value:
        names = [each.name if isinstance(each, Value) else self._constant(each) for each in inputs]
        name = f"v{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(kind, names, [name], **attributes))
        return Value(self, name)

    def joined(self, values: Any) -> Value:
        return self.op("Concat", *values, axis=1)

    def _port(self, name: str, dtype: Any, shape: list[Any]) -> Any:
        return self.onnx.helper.make_tensor_value_info(name, self.type_of(dtype), ["batch", *shape])

    def _constant(self, value: Any) -> str:
        is_index = isinstance(value, np.ndarray) and value.dtype == np.int64
        array = value if is_index else np.array(value, np.float64)
        key = is_index, array.shape, array.tobytes()
        if key not in self.constants:
            self.constants[key] = self.onnx.numpy_helper.from_array(
                array, f"c{len(self.constants)}"
            )
        return str(self.constants[key].name)


def whole(values: Any) -> Any:
    return np.array(values, np.int64)


def power_of_two(exponent: Value) -> Value:
    return exponent.graph.op("Pow", 2.0, exponent)


def inverse(x: Value) -> Value:
    """Not as 1 / x, which onnxruntime merges with a later product, and so rounds otherwise."""
    return x.op("Reciprocal")


def exp(x: Value) -> Value:
    x = x.clip(-708.0, 708.0)
    twos = (x * (1.0 / maths.LN2)).op("Round")
    rest = x - twos * maths._LN2_HIGH - twos * maths._LN2_LOW
    square = rest * rest
    even, odd = _polynomial(square, maths._EXP_EVEN), _polynomial(square, maths._EXP_ODD)
    return (even + rest * odd) * power_of_two(twos)


def log(x: Value) -> Value:
    x = x.clip(1e-300, 1e308)
    twos = (x.op("Log") / maths.LN2).op("Round")
    rest = x / power_of_two(twos)
    ratio = (rest - 1.0) / (rest + 1.0)
    small = ratio * 2.0 * _polynomial(ratio * ratio, maths._ATANH) + twos * maths._LN2_LOW
    return twos * maths._LN2_HIGH + small


def sigmoid(x: Value) -> Value:
    return inverse(exp(-x) + 1.0)


def sin(x: Value, quarter_turns: int = 0) -> Value:
    x = x.clip(-1e6, 1e6)
    quarters = (x * (2.0 / math.pi)).op("Round")
    rest = x - quarters * maths._HALF_PI_HIGH - quarters * maths._HALF_PI_LOW
    square, turns = rest * rest, quarters + quarter_turns
    sine, cosine = rest * _polynomial(square, maths._SIN), _polynomial(square, maths._COS)
    value = _in_second_half(turns / 2.0).where(cosine, sine)
    return _in_second_half(turns / 4.0).where(-value, value)


def _in_second_half(x: Value) -> Value:
    return x - x.op("Floor") > 0.4


def _polynomial(x: Value, coefficients: tuple[float, ...]) -> Value:
    total = x * coefficients[0] + coefficients[1]
    for coefficient in coefficients[2:]:
        total = total * x + coefficient
    return total
