"""Genes as objects that a program can change, and the way from them to the kernel's rows."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import attrs
import numpy as np

from evotape.experiments.neat_python.names import our_activation, own_activation, their_activation
from evotape.experiments.neat_python.network_json import their_id
from evotape.kernel.codes import Aggregation, NodeKind
from evotape.kernel.errors import SettingError, unknown
from evotape.kernel.genes import CONNECTION, NODE, Genes, Genome
from evotape.kernel.genes.formulas import Formulas, activation_codes
from evotape.kernel.limits import WEIGHT_MAX
from evotape.neat.unsupported import Partial

Pair = tuple[int, int]


class _Gene(Partial):
    _lacks = "init_attributes mutate crossover distance parse_config get_config_params"

    def copy(self) -> Self:
        return copy.copy(self)


@attrs.define(slots=False, order=True)
class DefaultNodeGene(_Gene):
    key: int
    bias: float = 0.0
    response: float = 1.0
    activation: str = "sigmoid"
    aggregation: str = "sum"
    time_constant: float = 1.0


@attrs.define(slots=False, order=True)
class DefaultConnectionGene(_Gene):
    key: Pair
    innovation: int | None = None  # the tape's. One that a program gives does not count
    weight: float = 0.0
    enabled: bool = True


class GeneObjects(NamedTuple):
    nodes: dict[int, DefaultNodeGene]
    connections: dict[Pair, DefaultConnectionGene]

    @classmethod
    def of(cls, genome: Genome, inputs: int) -> Self:
        nodes = (
            DefaultNodeGene(
                their_id(node.id, inputs),
                node.bias or 0.0,
                node.response,
                their_activation(node.activation),
                node.aggregation,
                node.time_constant,
            )
            for node in genome.nodes
        )
        links = (
            DefaultConnectionGene(
                (their_id(c.source, inputs), their_id(c.target, inputs)),
                c.innovation,
                c.weight,
                c.enabled,
            )
            for c in genome.connections
        )
        return cls({node.key: node for node in nodes}, {link.key: link for link in links})

    @property
    def values(self) -> tuple[list[Any], list[Any]]:
        """All that they say, in a form that later changes to them leave alone."""
        return (
            [
                (
                    key,
                    n.bias,
                    n.response,
                    getattr(n, "time_constant", 1),
                    n.activation,
                    n.aggregation,
                )
                for key, n in self.nodes.items()
            ],
            [(*key, link.weight, bool(link.enabled)) for key, link in self.connections.items()],
        )

    @classmethod
    def of_values(cls, nodes: list[Any], links: list[Any]) -> Self:
        return cls(
            {
                k: DefaultNodeGene(k, bias, gain, activation, aggregation, time)
                for k, bias, gain, time, activation, aggregation in nodes
            },
            {(a, b): DefaultConnectionGene((a, b), None, *rest) for a, b, *rest in links},
        )

    def as_rows(
        self,
        inputs: int,
        outputs: int,
        formulas: Formulas,
        numbers: Mapping[Pair, int] | None = None,
    ) -> Genes:
        """`numbers` has the innovation of each connection. By default they count up."""
        (nodes, links), codes = self.values, activation_codes(formulas)
        ids = {-1 - at: at for at in range(inputs)} | {key: key + inputs for key in self.nodes}
        node_rows, link_rows = [], []
        for key, bias, response, time, activation, aggregation in nodes:
            label = (
                own if (own := own_activation(activation)) in codes else our_activation(activation)
            )
            if label not in codes:
                raise unknown("activation", activation, map(their_activation, codes))
            if aggregation not in Aggregation.labels():
                raise unknown("aggregation", aggregation, Aggregation.labels())
            if not (isinstance(key, int | np.integer) and 0 <= key < 2**30 and time > 0):
                raise SettingError(f"node {key!r} needs a key from 0, and a time constant above 0")
            kind = NodeKind.OUTPUT if key < outputs else NodeKind.HIDDEN
            values = [_value(key, each) for each in (bias, response, time)]
            functions = codes[label], Aggregation[aggregation.upper()]
            node_rows.append((ids[int(key)], *values, 0, kind, *functions, 1))
        for nth, (source, target, weight, enabled) in enumerate(links):
            if source not in ids or target not in self.nodes:
                raise SettingError(f"the connection {source, target} lacks one of its nodes")
            number = numbers[source, target] if numbers else nth
            link_rows.append(
                (number, ids[source], ids[target], _value((source, target), weight), enabled)
            )
        offsets = np.array([0, len(nodes)]), np.array([0, len(links)])
        rows = np.array(sorted(node_rows), NODE), np.array(sorted(link_rows), CONNECTION)
        return Genes(rows[0], offsets[0], rows[1], offsets[1]).sealed()


def _value(key: object, value: Any) -> float:
    if not abs(float(value)) <= WEIGHT_MAX:
        raise SettingError(f"the gene {key} has the value {value}, and needs a finite one")
    return float(value)
