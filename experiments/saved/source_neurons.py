"""A network's neurons as statements that Python and C can both read, in the kernel's order."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...kernel.codes import FIRST_OWN_ACTIVATION, Activation, Aggregation, NodeKind, Operation
from ...kernel.genes.formulas import Formula
from ...kernel.networks.activations import LEAK, SELU_ALPHA, SELU_SCALE, STEEPNESS
from ...kernel.networks.network import Network
from ...kernel.networks.programs import UNUSED, Step
from ...kernel.networks.stepping import LTC_SUBSTEPS

_WIDTH = 84  # of a line of terms
#: Functions of x, and of a and b if they are named. `pick(test, a, b)` is a if the test holds.
#: Each comes after those that it calls. An activation's name gets `_of`, as C has most of them.
_HELPERS = {
    "clip(x, a, b)": "pick(x < a, a, pick(x > b, b, x))",
    "exp_within(x)": "exp(clip(x, -708.0, 708.0))",
    "log_within(x)": "log(clip(x, 1e-300, 1e308))",
    "sharp(x)": "clip(5.0 * x, -60.0, 60.0)",
    "larger(a, b)": "pick(b > a, b, a)",
    "smaller(a, b)": "pick(b < a, b, a)",
    "farther(a, b)": "pick(fabs(b) > fabs(a), b, a)",
    "identity_of(x)": "x",
    "sigmoid_of(x)": "1.0 / (1.0 + exp_within(-x))",
    "steep_sigmoid_of(x)": f"sigmoid_of({STEEPNESS} * x)",
    "tanh_of(x)": "2.0 * sigmoid_of(2.0 * x) - 1.0",
    "relu_of(x)": "pick(x < 0.0, 0.0, x)",
    "gaussian_of(x)": "exp_within(-x * x)",
    "sin_of(x)": "sin(clip(x, -1e6, 1e6))",
    "cos_of(x)": "cos(clip(x, -1e6, 1e6))",
    "abs_of(x)": "fabs(x)",
    "step_of(x)": "pick(x > 0.0, 1.0, 0.0)",
    "clamped_of(x)": "clip(x, -1.0, 1.0)",
    "sharp_sigmoid_of(x)": "sigmoid_of(sharp(x))",
    "sharp_tanh_of(x)": "2.0 * sigmoid_of(sharp(x)) - 1.0",
    "sharp_sin_of(x)": "sin(sharp(x))",
    "sharp_gaussian_of(x)": "exp(-5.0 * clip(x * x, 0.0, 3.4 * 3.4))",
    "elu_of(x)": "pick(x > 0.0, x, exp_within(x) - 1.0)",
    "leaky_relu_of(x)": f"pick(x > 0.0, x, {LEAK} * x)",
    "selu_of(x)": f"{SELU_SCALE} * pick(x > 0.0, x, {SELU_ALPHA} * (exp_within(x) - 1.0))",
    "softplus_of(x)": "0.2 * log(1.0 + exp(sharp(x)))",
    "inverse_of(x)": "pick(x != 0.0, divide(1.0, x), 0.0)",
    "log_of(x)": "log(clip(x, 1e-7, 1e308))",
    "exp_of(x)": "exp(clip(x, -60.0, 60.0))",
    "hat_of(x)": "clip(1.0 - fabs(x), 0.0, 1.0)",
    "square_of(x)": "x * x",
    "cube_of(x)": "x * x * x",
}
_OPERATIONS = {
    Operation.INPUT: "{a}",
    Operation.CONSTANT: "{constant!r}",
    Operation.ADD: "{a} + {b}",
    Operation.SUBTRACT: "{a} - {b}",
    Operation.MULTIPLY: "{a} * {b}",
    Operation.DIVIDE: "divide({a}, {b})",
    Operation.LESS: "pick({a} < {b}, 1.0, 0.0)",
    Operation.AT_MOST: "pick({a} <= {b}, 1.0, 0.0)",
    Operation.EQUAL: "pick({a} == {b}, 1.0, 0.0)",
    Operation.CHOOSE: "pick({a} != 0.0, {b}, {c})",
    Operation.FLOOR: "round_down({a})",
    Operation.SQRT: "root({a})",
    Operation.EXP: "exp_within({a})",
    Operation.LOG: "log_within({a})",
    Operation.SIN: "sin_of({a})",
    Operation.COS: "cos_of({a})",
}
_FOLDS = {Aggregation.MAX: "larger", Aggregation.MIN: "smaller", Aggregation.MAXABS: "farther"}


class Function(NamedTuple):
    name: str
    parameters: list[str]
    steps: list[str]  # each defines a variable
    result: str


class Block(NamedTuple):
    """The statements for one neuron."""

    about: str
    statements: list[str]
    repeats: int = 1


class Neurons:
    """The statements read the array `x`, keep the neurons in `n`, and fill the array `out`."""

    def __init__(self, network: Network) -> None:
        alone = network.alone()
        self._programs, self._formulas = alone.programs, alone.genomes.formulas
        steps = self._programs.steps[slice(*self._programs.step_offsets)]
        self._places = {int(slot): at for at, slot in enumerate(steps["slot"])}
        self.count, self.has_memory = len(steps), network.has_memory
        self.inputs, self.outputs = network.inputs, network.outputs
        #: If all neurons update at once, their new values wait in the array `following`.
        self.are_delayed = bool(self._programs.pending)
        self.terms_max = 0  # of a median, in the array `terms`
        self._own: dict[str, Function] = {}
        self.blocks = [*(block for step in steps for block in self._neuron(step)), self._ending()]
        self.functions, self.calls = self._called()

    def _called(self) -> tuple[list[Function], set[str]]:
        """The functions to define, in order, and the names of all that are called."""
        known = [
            Function(name, parameters.split(", "), [], result)
            for head, result in _HELPERS.items()
            for name, parameters in [head.removesuffix(")").split("(")]
        ]
        calls = set(_calls(line for block in self.blocks for line in block.statements))
        needed = []
        for function in reversed([*known, *self._own.values()]):
            if function.name in calls:
                calls.update(_calls([*function.steps, function.result]))
                needed.append(function)
        return needed[::-1], calls

    def _ending(self) -> Block:
        statements = [f"n[{at}] = following[{at}]" for at in range(self.count * self.are_delayed)]
        pairs = zip(self._programs.output_slots[0], self._programs.output_defaults, strict=True)
        for nth, (slot, default) in enumerate(pairs):
            statements.append(
                f"out[{nth}] = {float(default) if slot == UNUSED else self._at(slot)}"
            )
        return Block("The outputs", statements)

    def _at(self, slot: int) -> str:
        return f"x[{slot}]" if slot < self.inputs else f"n[{self._places[slot]}]"

    def _neuron(self, step: Step) -> Iterator[Block]:
        place, bias, response = (
            self._places[step["slot"]],
            float(step["bias"]),
            float(step["response"]),
        )
        own, about = f"n[{place}]", f"Neuron {place}"
        target = f"following[{place}]" if self.are_delayed else own
        if step["kind"] != NodeKind.LTC:
            drive = f"{bias!r} + " * bool(bias) + f"{response!r} * " * (response != 1) + "total"
            value = f"{self._activation(int(step['activation']))}({drive})"
            yield Block(about, [*self._aggregate(step), f"{target} = {value}"])
            return
        if self.are_delayed:
            yield Block(f"{about} starts from its last value", [f"{target} = {own}"])
        leak = 1.0 / float(step["time_constant"])
        statements = [line.replace(own, target) for line in self._aggregate(step)]
        statements += [
            f"total = sigmoid_of({bias!r} + total)",
            f"{target} = {target} + total * {response!r} / {LTC_SUBSTEPS}",
            f"{target} = {target} / (1.0 + ({leak!r} + total) / {LTC_SUBSTEPS})",
        ]
        yield Block(f"{about}, with a liquid time constant", statements, LTC_SUBSTEPS)

    def _aggregate(self, step: Step) -> list[str]:
        links, kind = (
            self._programs.links[step["first_link"] : step["stop_link"]],
            step["aggregation"],
        )
        terms = [
            f"{weight!r} * {self._at(slot)}" for slot, weight in links[["slot", "weight"]].tolist()
        ]
        if not terms:
            return [f"total = {float(kind == Aggregation.PRODUCT)}"]
        if kind == Aggregation.MEDIAN:
            self.terms_max = max(self.terms_max, len(terms))
            listed = [f"terms[{at}] = {term}" for at, term in enumerate(terms)]
            return [*listed, f"total = median(terms, {len(terms)})"]
        lines = [f"total = {terms[0]}"]
        for term in terms[1:]:
            if kind in _FOLDS:
                lines.append(f"total = {_FOLDS[kind]}(total, {term})")
                continue
            more = (
                f" * ({term})" if kind == Aggregation.PRODUCT else f" + {term}".replace("+ -", "- ")
            )
            if len(lines[-1] + more) > _WIDTH:
                lines.append("total = total")
            lines[-1] += more
        return lines + [f"total = total / {len(terms)}"] * int(kind == Aggregation.MEAN)

    def _activation(self, code: int) -> str:
        if code < FIRST_OWN_ACTIVATION:
            return f"{Activation.labels()[code]}_of"
        name = f"own_activation_{code - FIRST_OWN_ACTIVATION}"
        self._own[name] = _function(name, self._formulas[code - FIRST_OWN_ACTIVATION])
        return name


def _function(name: str, formula: Formula) -> Function:
    steps = [
        f"t{at} = "
        + _OPERATIONS[operation].format(a=f"t{a}", b=f"t{b}", c=f"t{c}", constant=constant)
        for at, (operation, a, b, c, constant) in enumerate(formula.terms[1:], 1)
    ]
    return Function(name, ["t0"], steps, f"t{len(steps)}")


def _calls(lines: Iterable[str]) -> Iterator[str]:
    return (name for line in lines for name in re.findall(r"(\w+)\(", line))
