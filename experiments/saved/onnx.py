"""One step of a network as an ONNX graph, in float32.

It takes `inputs`, and gives `outputs`. A network with memory also takes `state`, zeros at first,
and gives `next_state`. Each has a row for each item of a batch.
"""

import functools
import json
from typing import Any

import numpy as np

from ...kernel.codes import FIRST_OWN_ACTIVATION, Activation, Aggregation, NodeKind, Operation
from ...kernel.genes.formulas import Formula
from ...kernel.networks.activations import LEAK, SELU_ALPHA, SELU_SCALE, STEEPNESS
from ...kernel.networks.network import Network
from ...kernel.networks.programs import UNUSED, Step
from ...kernel.networks.stepping import LTC_SUBSTEPS
from ..optional import import_extra

# Runtimes lag behind onnx, and refuse its newest versions.
OPSET, IR_VERSION = 17, 8

_PLAIN_ACTIVATIONS = {
    Activation.IDENTITY: "Identity",
    Activation.SIGMOID: "Sigmoid",
    Activation.TANH: "Tanh",
    Activation.RELU: "Relu",
    Activation.SIN: "Sin",
    Activation.COS: "Cos",
    Activation.ABS: "Abs",
    Activation.ELU: "Elu",
}
#: An operator, and the factors before and after it.
_SHARP_ACTIVATIONS = {
    Activation.SHARP_SIGMOID: ("Sigmoid", 5.0, 1.0),
    Activation.SHARP_TANH: ("Tanh", 2.5, 1.0),
    Activation.SHARP_SIN: ("Sin", 5.0, 1.0),
    Activation.SOFTPLUS: ("Softplus", 5.0, 0.2),
}
_COMPARISONS = {Operation.LESS: "Less", Operation.AT_MOST: "LessOrEqual", Operation.EQUAL: "Equal"}
_ARITHMETIC = {
    Operation.ADD: "Add",
    Operation.SUBTRACT: "Sub",
    Operation.MULTIPLY: "Mul",
    Operation.DIVIDE: "Div",
}
_REDUCTIONS = {
    Aggregation.PRODUCT: "ReduceProd",
    Aggregation.MEAN: "ReduceMean",
    Aggregation.MAX: "ReduceMax",
    Aggregation.MIN: "ReduceMin",
}


class _Graph:
    """Values are known by their names. Each slot's is a column."""

    def __init__(self, network: Network) -> None:
        self.onnx = import_extra("onnx", "onnx")
        alone = network.alone()
        self.programs, self.formulas = alone.programs, alone.genomes.formulas
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.slots: dict[int, str] = {}

    def op(self, kind: str, *inputs: Any, name: str | None = None, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        name = name or f"v{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(kind, names, [name], **attributes))
        return name

    def columns(self, table: str, which: Any) -> str:
        return self.op("Gather", table, np.array(which, np.int64), axis=1)

    def filled(self, value: float) -> str:
        tensor = self.onnx.numpy_helper.from_array(np.array([value], np.float32))
        return self.op("ConstantOfShape", self._column_shape, value=tensor)

    def neuron(self, step: Step) -> str:
        if step["kind"] != NodeKind.LTC:
            scaled = self.op("Mul", self._aggregate(step, self.slots), step["response"])
            drive, code = self.op("Add", scaled, step["bias"]), int(step["activation"])
            if code >= FIRST_OWN_ACTIVATION:
                return self._compute(self.formulas[code - FIRST_OWN_ACTIVATION], drive)
            return self._activate(Activation(code), drive)
        x, slot = self.slots[step["slot"]], int(step["slot"])
        for _ in range(LTC_SUBSTEPS):
            drive = self.op("Add", self._aggregate(step, self.slots | {slot: x}), step["bias"])
            f = self.op("Div", self.op("Sigmoid", drive), LTC_SUBSTEPS)
            leak = self.op("Add", f, 1 + 1 / (LTC_SUBSTEPS * float(step["time_constant"])))
            x = self.op("Div", self.op("Add", x, self.op("Mul", f, step["response"])), leak)
        return x

    @functools.cached_property
    def _column_shape(self) -> str:
        return self.op("Shape", self.columns("inputs", [0]))

    def _constant(self, value: Any) -> str:
        is_index = isinstance(value, np.ndarray) and value.dtype == np.int64
        array = value if is_index else np.array(value, np.float32)
        self.constants.append(self.onnx.numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name  # type: ignore[no-any-return]

    def _aggregate(self, step: Step, slots: dict[int, str]) -> str:
        links, kind = (
            self.programs.links[step["first_link"] : step["stop_link"]],
            step["aggregation"],
        )
        if not len(links):
            return self.filled(kind == Aggregation.PRODUCT)
        sensed, inner = (
            links[(links["slot"] < self.programs.inputs) == side] for side in (True, False)
        )
        sources = [self.columns("inputs", sensed["slot"])] if len(sensed) else []
        gathered = self.op("Concat", *sources, *(slots[slot] for slot in inner["slot"]), axis=1)
        weights = np.concatenate([sensed["weight"], inner["weight"]])
        if kind == Aggregation.SUM:
            return self.op("MatMul", gathered, weights[:, None])
        terms, count = self.op("Mul", gathered, weights), len(links)
        if kind == Aggregation.MAXABS:
            return self.op(
                "GatherElements", terms, self.op("ArgMax", self.op("Abs", terms), axis=1), axis=1
            )
        if kind == Aggregation.MEDIAN:
            middle = self.columns(self._sorted(terms, count), [(count - 1) // 2, count // 2])
            return self.op("ReduceMean", middle, axes=[1])
        return self.op(_REDUCTIONS[kind], terms, axes=[1])

    def _sorted(self, terms: str, count: int) -> str:
        name = self.op("TopK", terms, np.array([count], np.int64), axis=1)
        self.nodes[-1].output.append(f"{name}_positions")
        return name

    def _compute(self, formula: Formula, drive: str) -> str:
        values = [drive]
        for term in formula.terms[1:]:
            a, b, c = values[term.first], values[term.second], values[term.third]
            match term.operation:
                case Operation.INPUT:
                    value = a
                case Operation.CONSTANT:
                    value = self.filled(term.constant)
                case Operation.CHOOSE:
                    value = self.op("Where", self.op("Equal", a, 0.0), c, b)
                case Operation.LOG:
                    value = self.op("Log", self.op("Max", a, 1e-300))
                case operation if operation in _COMPARISONS:
                    value = self.op("Where", self.op(_COMPARISONS[operation], a, b), 1.0, 0.0)
                case operation if operation in _ARITHMETIC:
                    value = self.op(_ARITHMETIC[operation], a, b)
                case operation:
                    value = self.op(operation.name.capitalize(), a)
            values.append(value)
        return values[-1]

    def _activate(self, activation: Activation, x: str) -> str:
        match activation:
            case Activation.STEEP_SIGMOID:
                return self.op("Sigmoid", self.op("Mul", x, STEEPNESS))
            case Activation.GAUSSIAN:
                return self.op("Exp", self.op("Neg", self.op("Mul", x, x)))
            case Activation.STEP:
                return self.op("Relu", self.op("Sign", x))
            case Activation.CLAMPED:
                return self.op("Clip", x, -1.0, 1.0)
            case Activation.LEAKY_RELU:
                return self.op("LeakyRelu", x, alpha=LEAK)
            case Activation.SELU:
                return self.op("Selu", x, alpha=SELU_ALPHA, gamma=SELU_SCALE)
            case Activation.SHARP_GAUSSIAN:
                square = self.op("Min", self.op("Mul", x, x), 3.4 * 3.4)
                return self.op("Exp", self.op("Mul", square, -5.0))
            case Activation.INVERSE:
                return self.op("Where", self.op("Equal", x, 0.0), 0.0, self.op("Reciprocal", x))
            case Activation.LOG:
                return self.op("Log", self.op("Max", x, 1e-7))
            case Activation.EXP:
                return self.op("Exp", self.op("Clip", x, -60.0, 60.0))
            case Activation.HAT:
                return self.op("Relu", self.op("Sub", 1.0, self.op("Abs", x)))
            case Activation.SQUARE:
                return self.op("Mul", x, x)
            case Activation.CUBE:
                return self.op("Mul", self.op("Mul", x, x), x)
        if activation in _SHARP_ACTIVATIONS:
            name, before, after = _SHARP_ACTIVATIONS[activation]
            bounded = self.op("Mul", self.op("Clip", x, -12.0, 12.0), before)
            return self.op("Mul", self.op(name, bounded), after)
        return self.op(_PLAIN_ACTIVATIONS[activation], x)


def to_onnx(network: Network, context: dict[str, Any]) -> bytes:
    graph, has_memory = _Graph(network), network.has_memory
    programs, helper = graph.programs, graph.onnx.helper
    steps = programs.steps[programs.step_offsets[0] : programs.step_offsets[1]]
    if has_memory:
        graph.slots = {slot: graph.columns("state", [at]) for at, slot in enumerate(steps["slot"])}
    updated = {}
    for step in steps:
        updated[step["slot"]] = graph.neuron(step)
        if not programs.pending:
            graph.slots[step["slot"]] = updated[step["slot"]]
    pairs = zip(programs.output_slots[0], programs.output_defaults, strict=True)
    outputs = [
        graph.filled(default) if slot == UNUSED else updated[slot] for slot, default in pairs
    ]
    graph.op("Concat", *outputs, name="outputs", axis=1)
    taken, given = {"inputs": network.inputs}, {"outputs": network.outputs}
    if has_memory:
        graph.op("Concat", *updated.values(), name="next_state", axis=1)
        taken["state"] = given["next_state"] = len(steps)
    real = graph.onnx.TensorProto.FLOAT
    ports = (
        [helper.make_tensor_value_info(name, real, ["batch", size]) for name, size in side.items()]
        for side in (taken, given)
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, "network", *ports, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="evotape",
    )
    helper.set_model_props(model, {key: json.dumps(value) for key, value in context.items()})
    return model.SerializeToString()  # type: ignore[no-any-return]
