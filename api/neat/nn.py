"""Networks whose `activate` takes one row, and gives a list."""

from typing import Any, ClassVar, Self

from evotape.experiments.neat_python.network_json import saved_network_of
from evotape.kernel.codes import Recurrence
from evotape.kernel.errors import SettingError
from evotape.kernel.networks.network import Network
from evotape.neat.genome import DefaultGenome


class WrongInputsError(SettingError, RuntimeError):
    """neat-python raises a RuntimeError here."""


class _Network:
    _recurrence: ClassVar[Recurrence]

    def __init__(self, network: Network) -> None:
        #: The same, with evotape's own interface.
        self.network = network

    @classmethod
    def create(cls, genome: Any, config: Any) -> Self:
        """`genome` may be one of neat-python's own too, such as a winner that it pickled."""
        if not isinstance(genome, DefaultGenome):
            return cls(_network_of(genome, config.genome_config, cls._recurrence))
        shared, index = genome._place
        network = Network(shared.networks(cls._recurrence), index)
        return cls(network.alone()[0] if cls._recurrence == Recurrence.DRIVEN else network)

    @property
    def input_nodes(self) -> list[int]:
        return list(range(-1, -self.network.inputs - 1, -1))

    @property
    def output_nodes(self) -> list[int]:
        return list(range(self.network.outputs))

    def activate(self, inputs: Any) -> list[float]:
        if len(inputs) != self.network.inputs:
            raise WrongInputsError(
                f"the network takes {self.network.inputs} inputs, not {len(inputs)}"
            )
        row = inputs if hasattr(inputs, "__getitem__") else list(inputs)
        if hasattr(row[0], "__len__"):  # such as a column, which neat-python takes as a row
            row = [each for (each,) in row]
        outputs: list[float] = self.network.activate(row).tolist()
        if outputs[0] != outputs[0] and any(each is None for each in row):  # NumPy made it NaN
            raise TypeError(f"an input is None: {row!r:.200}")
        return outputs


class FeedForwardNetwork(_Network):
    _recurrence = Recurrence.ORDERED

    def __init__(self, network: Network) -> None:
        self.network = network
        self._stuck = _stuck_outputs(network) if network.has_memory else []

    def activate(self, inputs: Any) -> list[float]:
        outputs = _Network.activate(self, inputs)
        for at in self._stuck:
            outputs[at] = 0.0
        return outputs


class RecurrentNetwork(_Network):
    _recurrence = Recurrence.DRIVEN

    def reset(self) -> None:
        self.network.reset()


def _stuck_outputs(network: Network) -> list[int]:
    """Those that wait on a loop. In a feed-forward network of neat-python, they stay 0."""
    genome = network.genome
    waiting, links = (
        {node.id for node in genome.nodes},
        [c for c in genome.connections if c.enabled],
    )
    while waiting != (still := {link.target for link in links if link.source in waiting}):
        waiting = still
    return [at for at in range(network.outputs) if network.inputs + at in waiting]


def _network_of(genome: Any, config: Any, recurrence: Recurrence) -> Network:
    fields = ("bias", "response", "activation", "aggregation")
    nodes = ({"id": k} | {f: getattr(gene, f) for f in fields} for k, gene in genome.nodes.items())
    links = (
        {"from": source, "to": target, "weight": gene.weight, "enabled": bool(gene.enabled)}
        for (source, target), gene in genome.connections.items()
    )
    keys = config.input_keys, config.output_keys
    return saved_network_of(*keys, nodes, links, recurrence.name.lower()).network()
