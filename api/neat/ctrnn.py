"""Continuous-time recurrent networks, in which each neuron leaks toward its activation."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import attrs

from evotape.kernel.errors import SettingError
from evotape.neat import aggregations
from evotape.neat.nn import WrongInputsError
from evotape.neat.unsupported import Partial


@attrs.define
class CTRNNNodeEval:
    time_constant: float
    activation: Callable[[float], float]
    aggregation: Callable[[list[float]], float]
    bias: float
    response: float
    links: list[tuple[int, float]]  # the key of each source, and its weight


class CTRNN(Partial):
    """It steps in Python, since a program may give it any functions.

    Each step is exponential Euler's, as in neat-python 2.1, and so stable at any length.
    """

    _lacks = "get_max_time_step"
    active = 0

    def __init__(
        self, inputs: Sequence[int], outputs: Sequence[int], node_evals: dict[int, CTRNNNodeEval]
    ) -> None:
        self.input_nodes, self.output_nodes, self.node_evals = inputs, outputs, node_evals
        self.reset()

    @classmethod
    def create(cls, genome: Any, config: Any, time_constant: float | None = None) -> Self:
        """With a `time_constant`, as before neat-python 2.0, all neurons have that one."""
        genes, links = config.genome_config, dict[int, list[tuple[int, float]]]()
        for (source, target), link in genome.connections.items():
            if link.enabled:
                links.setdefault(target, []).append((source, link.weight))
        neurons = {
            key: CTRNNNodeEval(
                time_constant or node.time_constant,
                genes.activation_defs.get(node.activation),
                aggregations.BY_NAME[node.aggregation],
                node.bias,
                node.response,
                links[key],
            )
            for key, node in genome.nodes.items()
            if key in links
        }
        return cls(genes.input_keys, genes.output_keys, neurons)

    def reset(self) -> None:
        sources = (source for neuron in self.node_evals.values() for source, _ in neuron.links)
        now = dict.fromkeys(
            [*self.input_nodes, *self.output_nodes, *self.node_evals, *sources], 0.0
        )
        self.values, self.time_seconds = [now, now], 0.0

    def set_node_value(self, node_key: int, value: float) -> None:
        self.values[0][node_key] = value

    def advance(
        self, inputs: Sequence[float], advance_time: float, time_step: float | None = None
    ) -> list[float]:
        """The outputs after so long with these inputs."""
        if len(inputs) != len(self.input_nodes):
            raise WrongInputsError(
                f"the network takes {len(self.input_nodes)} inputs, not {len(inputs)}"
            )
        if not (time_step and time_step > 0):
            raise SettingError("advance needs a time_step above 0")
        now, end = self.values[0], self.time_seconds + advance_time
        now.update(zip(self.input_nodes, inputs, strict=True))
        while self.time_seconds < end:
            seconds = min(time_step, end - self.time_seconds)
            now |= {
                key: _later(neuron, now[key], now, seconds)
                for key, neuron in self.node_evals.items()
            }
            self.time_seconds += seconds
        return [now[key] for key in self.output_nodes]


def _later(neuron: CTRNNNodeEval, own: float, values: dict[int, float], seconds: float) -> float:
    total = neuron.aggregation([values[source] * weight for source, weight in neuron.links])
    target = neuron.activation(neuron.bias + neuron.response * total)
    return target + (own - target) * math.exp(-seconds / neuron.time_constant)
