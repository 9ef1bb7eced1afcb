"""Networks whose `activate` takes one row, and gives a list."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from evotape.experiments.neat_python.network_json import their_id
from evotape.kernel.codes import Recurrence
from evotape.kernel.errors import SettingError
from evotape.kernel.networks.network import PLAIN_ROWS, Network
from evotape.kernel.state import Setup
from evotape.neat import aggregations
from evotape.neat.activations import function_of
from evotape.neat.genes import DefaultNodeGene
from evotape.neat.genome import DefaultGenome, SharedGenes, genes_of
from evotape.neat.graphs import feed_forward_layers
from evotape.neat.unsupported import UnsupportedError

_PLAIN_NUMBERS = {float, int, bool, np.float64, np.float32}


class WrongInputsError(SettingError, RuntimeError):
    """neat-python raises a RuntimeError here."""


class _Network:
    _recurrence: ClassVar[Recurrence]
    _is_forward: ClassVar[bool]
    _stuck: Sequence[int] = ()

    def __init__(self, network: Network, *by_hand: object) -> None:
        if by_hand:
            raise UnsupportedError(
                "a network from node_evals is not supported; write a genome's genes"
            )
        #: The same, with evotape's own interface.
        self.network = network
        if self._is_forward and network.has_memory:
            self._stuck = _stuck_outputs(network)

    @classmethod
    def create(cls, genome: Any, config: Any) -> Self:
        """`genome` may be one of neat-python's own too, such as a winner that it pickled."""
        if not (isinstance(genome, DefaultGenome) and (place := genome.place)):
            place = _placed_apart(genome, config.genome_config), 0
        network = Network(place[0].networks(cls._recurrence), place[1])
        return cls(network if cls._is_forward else network.alone()[0])

    @property
    def node_evals(self) -> list[tuple[Any, ...]]:
        """For each neuron in turn: its key, functions, bias, response and links. It is a copy."""
        programs, index, _ = self.network.workings
        nodes, keys = self.network.genome.nodes, self._keys
        formulas, found = self.network.alone().genomes.formulas, []
        for step in programs.steps[programs.step_offsets[index] : programs.step_offsets[index + 1]]:
            node = nodes[step["slot"] - programs.inputs]
            links = programs.links[step["first_link"] : step["stop_link"]][
                ["slot", "weight"]
            ].tolist()
            functions = (
                function_of(node.activation, formulas),
                aggregations.BY_NAME[node.aggregation],
            )
            numbers = node.bias or 0.0, node.response
            if links or self._is_forward:
                found.append(
                    (keys[step["slot"]], *functions, *numbers, [(keys[s], w) for s, w in links])
                )
        return found

    @property
    def values(self) -> Any:
        """Each node's latest value, by key. It is a copy."""
        latest = dict(zip(self._keys, self.network.workings[2][:, 0].tolist(), strict=False))
        return latest if self._is_forward else [latest, latest]

    @property
    def _keys(self) -> list[int]:
        """That of the node in each slot."""
        nodes, inputs = self.network.genome.nodes, self.network.inputs
        return [*self.input_nodes, *(their_id(node.id, inputs) for node in nodes)]

    @property
    def input_nodes(self) -> list[int]:
        return list(range(-1, -self.network.inputs - 1, -1))

    @property
    def output_nodes(self) -> list[int]:
        return list(range(self.network.outputs))

    def activate(self, inputs: Any) -> list[float]:
        is_plain = type(inputs) in PLAIN_ROWS and inputs and type(inputs[0]) in _PLAIN_NUMBERS
        row = inputs if is_plain else self._one_row(inputs)
        try:
            outputs: list[float] = self.network.activate(row).tolist()
        except SettingError:
            self._one_row(row)  # which raises neat-python's error for a wrong length
            raise
        if outputs[0] != outputs[0] and any(each is None for each in row):  # NumPy made it NaN
            raise TypeError(f"an input is None: {row!r:.200}")
        for at in self._stuck:
            outputs[at] = 0.0
        return outputs

    def _one_row(self, inputs: Any) -> Any:
        if len(inputs) != self.network.inputs:
            raise WrongInputsError(
                f"the network takes {self.network.inputs} inputs, not {len(inputs)}"
                + "; net.network.activate takes many rows" * (np.ndim(inputs) == 2)
            )
        row = inputs if hasattr(inputs, "__getitem__") else list(inputs)
        if not hasattr(row[0], "__len__"):
            return row
        if len(row[0]) != 1:  # but a column is a row to neat-python
            raise WrongInputsError("activate takes one row; net.network.activate takes many")
        return [each for (each,) in row]


class FeedForwardNetwork(_Network):
    _recurrence, _is_forward = Recurrence.ORDERED, True


class RecurrentNetwork(_Network):
    _recurrence, _is_forward, active = Recurrence.DRIVEN, False, 0

    def reset(self) -> None:
        self.network.reset()


def _stuck_outputs(network: Network) -> list[int]:
    """Those that wait on a loop. In a feed-forward network of neat-python, they stay 0."""
    pairs = [(link.source, link.target) for link in network.genome.connections if link.enabled]
    outputs = range(network.inputs, network.inputs + network.outputs)
    done = set[int]().union(*feed_forward_layers(range(network.inputs), outputs, pairs)[0])
    return [at for at, node_id in enumerate(outputs) if node_id not in done]


def _placed_apart(genome: Any, config: Any) -> SharedGenes:
    """`config` may be neat-python's own.

    A node that a connection names, but is not there, gives 0.
    """
    genes = genes_of(genome)
    ends = {key for pair in genes.connections for key in pair if key >= 0}
    silent = {key: DefaultNodeGene(key, 0.0, 0.0, "identity") for key in ends - genes.nodes.keys()}
    setup = Setup(config.num_inputs, config.num_outputs, False, Recurrence.ORDERED)
    formulas = getattr(config, "formulas", ())
    rows = genes._replace(nodes=genes.nodes | silent).as_rows(setup.inputs, setup.outputs, formulas)
    return SharedGenes(rows, 0, setup, formulas)
