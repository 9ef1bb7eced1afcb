"""Genomes under neat-python's names and ids. Their genes stay in columns until they are read."""

import functools
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from evotape.experiments.neat_python.names import THEIR_ACTIVATIONS
from evotape.experiments.neat_python.network_json import their_id
from evotape.kernel.codes import Recurrence
from evotape.kernel.errors import SettingError
from evotape.kernel.genes import Genes, Genome
from evotape.kernel.networks.network import GenomeSelection, Networks
from evotape.kernel.state import Setup

_READ_ONLY = "genes are read-only in evotape, where only events on the tape change them"


class NodeGene(NamedTuple):
    key: int
    bias: float
    response: float
    activation: str
    aggregation: str
    time_constant: float

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(_READ_ONLY)


class ConnectionGene(NamedTuple):
    key: tuple[int, int]
    innovation: int
    weight: float
    enabled: bool

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(_READ_ONLY)


class SharedGenes:
    """The genes of one generation, laid out as networks once for all its genomes."""

    def __init__(self, genes: Genes, first_id: int, setup: Setup) -> None:
        self.genes, self.first_id, self.setup = genes, first_id, setup
        self._networks: dict[Recurrence, Networks] = {}

    def networks(self, recurrence: Recurrence) -> Networks:
        if recurrence not in self._networks:
            indices = np.arange(len(self.genes.node_offsets) - 1)
            self._networks[recurrence] = Networks.build(
                GenomeSelection(self.genes, indices, self.first_id),
                self.setup._replace(recurrence=recurrence),
                np.zeros(self.setup.outputs),
            )
        return self._networks[recurrence]

    def only(self, index: int) -> "SharedGenes":
        return SharedGenes(self.genes.only(index), self.first_id + index, self.setup)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.genes, self.first_id, self.setup)


def _unpickled(genes: Genes, first_id: int, setup: Setup) -> SharedGenes:
    return SharedGenes(genes.sealed(), first_id, setup)


class DefaultGenome:
    """`key` is the genome's id on the tape at its birth. An elite stays this very object."""

    def __init__(self, key: int, shared: SharedGenes | None = None, index: int = 0) -> None:
        if shared is None:
            raise SettingError("evotape makes genomes only in a Population, not by hand")
        self.key = key
        self.fitness: Any = None
        self._place = shared, index

    def __init_subclass__(cls) -> NoReturn:
        raise SettingError(f"genome classes of your own, such as {cls.__name__}, are not supported")

    @property
    def genome_id(self) -> int:
        """Its id on the tape in the generation in which it was last scored."""
        return self._place[0].first_id + self._place[1]

    @property
    def nodes(self) -> Mapping[int, NodeGene]:
        return MappingProxyType(self._genes[0])

    @property
    def connections(self) -> Mapping[tuple[int, int], ConnectionGene]:
        return MappingProxyType(self._genes[1])

    def size(self) -> tuple[int, int]:
        """Its nodes, and its enabled connections."""
        (genes, at), offsets = (
            (self._place[0].genes, self._place[1]),
            self._place[0].genes.node_offsets,
        )
        links = genes.connections[genes.connection_offsets[at] : genes.connection_offsets[at + 1]]
        return int(offsets[at + 1] - offsets[at]), int(np.count_nonzero(links["enabled"]))

    def get_pruned_copy(self, genome_config: object) -> "DefaultGenome":
        """Without the genes that cannot reach an output."""
        shared = self._place[0].only(self._place[1])
        nodes, links = shared.genes.nodes, shared.genes.connections
        links, used = (
            links[links["enabled"] != 0],
            set(range(shared.setup.inputs + shared.setup.outputs)),
        )
        while more := {s for s, t in links[["source", "target"]].tolist() if t in used} - used:
            used |= more
        nodes, links = (
            nodes[np.isin(nodes["id"], [*used])],
            links[np.isin(links["target"], [*used])],
        )
        shared.genes = Genes(
            nodes, np.array([0, len(nodes)]), links, np.array([0, len(links)])
        ).sealed()
        return DefaultGenome(self.key, shared)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle or a copy takes this genome's genes, and not its generation's."""
        own = {name: value for name, value in vars(self).items() if name != "_genes"}
        return own | {"_place": (self._place[0].only(self._place[1]), 0)}

    def __str__(self) -> str:
        nodes = (f"\t{key} {gene}" for key, gene in self.nodes.items())
        links = (f"\t{gene}" for gene in sorted(self.connections.values()))
        head = [f"Key: {self.key}", f"Fitness: {self.fitness}"]
        return "\n".join([*head, "Nodes:", *nodes, "Connections:", *links])

    @functools.cached_property
    def _genes(self) -> tuple[dict[int, NodeGene], dict[tuple[int, int], ConnectionGene]]:
        shared, index = self._place
        genome, key_of = (
            Genome.of(0, shared.genes, index),
            functools.partial(their_id, inputs=shared.setup.inputs),
        )
        nodes = (
            NodeGene(
                key_of(node.id),
                node.bias or 0.0,
                node.response,
                THEIR_ACTIVATIONS.get(node.activation, node.activation),
                node.aggregation,
                node.time_constant,
            )
            for node in genome.nodes
        )
        links = (
            ConnectionGene((key_of(c.source), key_of(c.target)), c.innovation, c.weight, c.enabled)
            for c in genome.connections
        )
        return {node.key: node for node in nodes}, {link.key: link for link in links}
