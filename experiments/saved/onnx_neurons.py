"""A network's neurons in ONNX's operators, computed in the kernel's order. Each is a column."""

import functools
import operator
from collections.abc import Callable

from ...kernel.codes import FIRST_OWN_ACTIVATION, Activation, Aggregation, NodeKind, Operation
from ...kernel.genes.formulas import Formula
from ...kernel.networks.activations import LEAK, SELU_ALPHA, SELU_SCALE, STEEPNESS
from ...kernel.networks.network import Network
from ...kernel.networks.programs import UNUSED, Step
from ...kernel.networks.stepping import LTC_SUBSTEPS
from .onnx_graph import Value, exp, inverse, log, sigmoid, sin, whole

_COMPARISONS = {Operation.LESS: "Less", Operation.AT_MOST: "LessOrEqual", Operation.EQUAL: "Equal"}
_ARITHMETIC = {
    Operation.ADD: "Add",
    Operation.SUBTRACT: "Sub",
    Operation.MULTIPLY: "Mul",
    Operation.DIVIDE: "Div",
}
_FUNCTIONS: dict[Operation, Callable[[Value], Value]] = {
    Operation.INPUT: lambda x: x,
    Operation.FLOOR: lambda x: x.op("Floor"),
    Operation.SQRT: lambda x: x.op("Sqrt"),
    Operation.EXP: exp,
    Operation.LOG: log,
    Operation.SIN: sin,
    Operation.COS: lambda x: sin(x, 1),
}


def _sharp(x: Value) -> Value:
    return (x * 5.0).clip(-60.0, 60.0)


_ACTIVATIONS: dict[Activation, Callable[[Value], Value]] = {
    Activation.IDENTITY: lambda x: x,
    Activation.STEEP_SIGMOID: lambda x: sigmoid(x * STEEPNESS),
    Activation.SIGMOID: sigmoid,
    Activation.TANH: lambda x: sigmoid(x * 2.0) * 2.0 - 1.0,
    Activation.GAUSSIAN: lambda x: exp(-x * x),
    Activation.RELU: lambda x: (x < 0.0).where(0.0, x),
    Activation.SIN: sin,
    Activation.COS: lambda x: sin(x, 1),
    Activation.ABS: lambda x: x.op("Abs"),
    Activation.STEP: lambda x: (x > 0.0).cast(float),
    Activation.CLAMPED: lambda x: x.clip(-1.0, 1.0),
    Activation.SHARP_SIGMOID: lambda x: sigmoid(_sharp(x)),
    Activation.SHARP_TANH: lambda x: sigmoid(_sharp(x)) * 2.0 - 1.0,
    Activation.SHARP_SIN: lambda x: sin(_sharp(x)),
    Activation.SHARP_GAUSSIAN: lambda x: exp((x * x).clip(0.0, 3.4 * 3.4) * -5.0),
    Activation.ELU: lambda x: (x > 0.0).where(x, exp(x) - 1.0),
    Activation.LEAKY_RELU: lambda x: (x > 0.0).where(x, x * LEAK),
    Activation.SELU: lambda x: (x > 0.0).where(x, (exp(x) - 1.0) * SELU_ALPHA) * SELU_SCALE,
    Activation.SOFTPLUS: lambda x: log(exp(_sharp(x)) + 1.0) * 0.2,
    Activation.INVERSE: lambda x: x.op("Equal", 0.0).where(0.0, inverse(x)),
    Activation.LOG: lambda x: log((x < 1e-7).where(1e-7, x)),
    Activation.EXP: lambda x: exp(x.clip(-60.0, 60.0)),
    Activation.HAT: lambda x: (-x.op("Abs") + 1.0).clip(0.0, 1.0),
    Activation.SQUARE: lambda x: x * x,
    Activation.CUBE: lambda x: x * x * x,
}


class Neurons:
    def __init__(self, network: Network, inputs: Value) -> None:
        alone = network.alone()
        self._programs, self._formulas = alone.programs, alone.genomes.formulas
        self._inputs, self._graph = inputs, inputs.graph
        self._steps = self._programs.steps[slice(*self._programs.step_offsets)]
        self.count = len(self._steps)

    def step(self, state: Value | None) -> tuple[Value, list[Value]]:
        """The outputs, and each neuron's next value. Without a state, the memory is clear."""
        programs = self._programs
        slots = {
            slot: self._filled(0.0) if state is None else state.columns([at])
            for at, slot in enumerate(self._steps["slot"])
            if programs.remembers[0] or programs.pending
        }
        updated = {}
        for step in self._steps:
            updated[step["slot"]] = self._neuron(step, slots)
            if not programs.pending:
                slots[step["slot"]] = updated[step["slot"]]
        pairs = zip(programs.output_slots[0], programs.output_defaults, strict=True)
        outputs = [self._filled(value) if at == UNUSED else updated[at] for at, value in pairs]
        return self._graph.joined(outputs), list(updated.values())

    def _filled(self, value: float) -> Value:
        return self._graph.op("Expand", [value], self._column_shape)

    @functools.cached_property
    def _column_shape(self) -> Value:
        return self._inputs.columns([0]).op("Shape")

    def _neuron(self, step: Step, slots: dict[int, Value]) -> Value:
        if step["kind"] != NodeKind.LTC:
            drive = self._aggregate(step, slots) * step["response"] + step["bias"]
            if (code := int(step["activation"])) >= FIRST_OWN_ACTIVATION:
                return self._compute(self._formulas[code - FIRST_OWN_ACTIVATION], drive)
            return _ACTIVATIONS[Activation(code)](drive)
        x, slot = slots[step["slot"]], int(step["slot"])
        for _ in range(LTC_SUBSTEPS):
            f = sigmoid(self._aggregate(step, slots | {slot: x}) + step["bias"])
            leak = f + 1.0 / float(step["time_constant"])
            x = (x + f * step["response"] / LTC_SUBSTEPS) / (leak / LTC_SUBSTEPS + 1.0)
        return x

    def _aggregate(self, step: Step, slots: dict[int, Value]) -> Value:
        links = self._programs.links[step["first_link"] : step["stop_link"]]
        kind, count = step["aggregation"], len(links)
        if not count:
            return self._filled(kind == Aggregation.PRODUCT)
        is_sensed = links["slot"] < self._programs.inputs
        sources = [self._inputs.columns(links["slot"][is_sensed])] if is_sensed.any() else []
        gathered = self._graph.joined([*sources, *(slots[at] for at in links["slot"][~is_sensed])])
        in_order = (~is_sensed).argsort(kind="stable").argsort()
        terms = gathered.columns(in_order) * links["weight"].astype(float)
        if kind in (Aggregation.SUM, Aggregation.MEAN):
            # Unlike MatMul and ReduceSum, this adds from the first term to the last.
            total = terms.op("CumSum", whole(1)).columns([count - 1])
            return total if kind == Aggregation.SUM else total / count
        if kind == Aggregation.PRODUCT:
            return functools.reduce(operator.mul, (terms.columns([at]) for at in range(count)))
        if kind == Aggregation.MAXABS:
            return terms.op("GatherElements", terms.op("Abs").op("ArgMax", axis=1), axis=1)
        if kind == Aggregation.MEDIAN:
            ordered = terms.op("TopK", whole([count]), axis=1)
            self._graph.nodes[-1].output.append(f"{ordered.name}_positions")
            return (ordered.columns([(count - 1) // 2]) + ordered.columns([count // 2])) / 2.0
        return terms.op("ReduceMax" if kind == Aggregation.MAX else "ReduceMin", axes=[1])

    def _compute(self, formula: Formula, drive: Value) -> Value:
        values = [drive]
        for term in formula.terms[1:]:
            a, b, c = values[term.first], values[term.second], values[term.third]
            match term.operation:
                case Operation.CONSTANT:
                    value = self._filled(term.constant)
                case Operation.CHOOSE:
                    value = a.op("Equal", 0.0).where(c, b)
                case operation if operation in _COMPARISONS:
                    value = a.op(_COMPARISONS[operation], b).cast(float)
                case operation if operation in _ARITHMETIC:
                    value = a.op(_ARITHMETIC[operation], b)
                case operation:
                    value = _FUNCTIONS[operation](a)
            values.append(value)
        return values[-1]
