"""Genomes under neat-python's names and ids. Their genes stay in columns until they are read."""

from typing import Any, NoReturn

import attrs
import numpy as np

from evotape.kernel.codes import Recurrence
from evotape.kernel.errors import SettingError
from evotape.kernel.genes import Genes, Genome
from evotape.kernel.genes.formulas import Formulas
from evotape.kernel.networks.network import GenomeSelection, Networks
from evotape.kernel.state import Setup
from evotape.neat import breeding
from evotape.neat.genes import DefaultConnectionGene, DefaultNodeGene, GeneObjects, Pair
from evotape.neat.graphs import required_for_output
from evotape.neat.unsupported import Partial


class SharedGenes:
    """The genes of one generation, laid out as networks once for all its genomes."""

    def __init__(self, genes: Genes, first_id: int, setup: Setup, formulas: Formulas = ()) -> None:
        self.genes, self.first_id, self.setup, self.formulas = genes, first_id, setup, formulas
        self._networks: list[Networks | None] = [None] * len(Recurrence)

    def networks(self, recurrence: Recurrence) -> Networks:
        if (networks := self._networks[recurrence]) is None:
            indices = np.arange(len(self.genes.node_offsets) - 1)
            networks = self._networks[recurrence] = Networks.build(
                GenomeSelection(self.genes, indices, self.first_id, formulas=self.formulas),
                self.setup._replace(recurrence=recurrence),
                np.zeros(self.setup.outputs),
            )
        return networks

    def only(self, index: int) -> "SharedGenes":
        return SharedGenes(self.genes.only(index), self.first_id + index, self.setup, self.formulas)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.genes, self.first_id, self.setup, self.formulas)


def _unpickled(genes: Genes, first_id: int, setup: Setup, formulas: Formulas = ()) -> SharedGenes:
    return SharedGenes(genes.sealed(), first_id, setup, formulas)


class DefaultGenome(Partial):
    """`key` is the genome's id on the tape at its birth. An elite stays this very object."""

    _lacks = """mutate_add_node mutate_add_connection mutate_delete_node mutate_delete_connection
        connect_full_direct connect_full_nodirect connect_partial_direct connect_partial_nodirect
        connect_fs_neat_hidden connect_fs_neat_nohidden compute_full_connections parse_config
        write_config"""
    #: Once they have been read: its genes as objects, and their values as they are in that row.
    _objects: GeneObjects | None = None
    _as_placed: object = None

    def __init__(self, key: int, shared: SharedGenes | None = None, index: int = 0) -> None:
        self.key = key
        self.fitness: Any = None
        # Its row among the kernel's genes, unless it was made by hand. They are no pair, as a
        # thousand more objects in each generation would keep the garbage collector busy.
        self._shared, self._index = shared, index

    def __init_subclass__(cls) -> NoReturn:
        raise SettingError(f"genome classes of your own, such as {cls.__name__}, are not supported")

    @property
    def _place(self) -> tuple[SharedGenes, int] | None:
        return None if self._shared is None else (self._shared, self._index)

    @property
    def genome_id(self) -> int | None:
        """Its id on the tape in the generation in which it was last scored."""
        return self._place and self._place[0].first_id + self._place[1]

    @property
    def genes(self) -> GeneObjects:
        if self._objects is None:
            self._objects = self._placed_genes()
            self._as_placed = self._objects.values
        return self._objects

    @property
    def nodes(self) -> dict[int, DefaultNodeGene]:
        return self.genes.nodes

    @nodes.setter
    def nodes(self, nodes: dict[int, DefaultNodeGene]) -> None:
        self._objects = self.genes._replace(nodes=nodes)

    @property
    def connections(self) -> dict[Pair, DefaultConnectionGene]:
        return self.genes.connections

    @connections.setter
    def connections(self, connections: dict[Pair, DefaultConnectionGene]) -> None:
        self._objects = self.genes._replace(connections=connections)

    @property
    def place(self) -> tuple[SharedGenes, int] | None:
        """Where the kernel has its genes as they are now, unless the program has changed them."""
        is_changed = self._objects is not None and self._objects.values != self._as_placed
        return None if is_changed or self._shared is None else (self._shared, self._index)

    def placed_at(self, place: tuple[SharedGenes, int]) -> None:
        """The kernel now has its genes there, though perhaps with other keys for new nodes."""
        self.moved_to(place)
        if self._objects is not None:
            placed = self._placed_genes()
            _update(self.nodes, placed.nodes)
            _update(self.connections, placed.connections)
            self._as_placed = self._objects.values

    def moved_to(self, place: tuple[SharedGenes, int] | None) -> None:
        """As an elite. What the program has changed since it was placed still counts as changed."""
        self._shared, self._index = place or (None, 0)

    def size(self) -> tuple[int, int]:
        """Its nodes, and its enabled connections."""
        if self._objects is not None or self._place is None:
            return len(self.nodes), sum(bool(link.enabled) for link in self.connections.values())
        genes, at = self._place[0].genes, self._place[1]
        links = genes.connections[genes.connection_offsets[at] : genes.connection_offsets[at + 1]]
        nodes = genes.node_offsets[at + 1] - genes.node_offsets[at]
        return int(nodes), int(np.count_nonzero(links["enabled"]))

    def configure_new(self, config: Any) -> None:
        self._objects = breeding.founder(config)

    def configure_crossover(self, genome1: Any, genome2: Any, config: Any) -> None:
        parents = sorted((genome1, genome2), key=lambda genome: config.sign * genome.fitness)
        self._objects = breeding.child(config, [genes_of(each) for each in parents])

    def mutate(self, config: Any) -> None:
        self._objects = breeding.child(config, [self.genes])

    def distance(self, other: Any, config: Any) -> float:
        return breeding.distance(config, self.genes, genes_of(other))

    @staticmethod
    def create_node(config: Any, node_id: int) -> DefaultNodeGene:
        return attrs.evolve(breeding.founder(config).nodes[0], key=node_id)

    def add_connection(
        self, config: Any, input_key: int, output_key: int, weight: float, enabled: bool
    ) -> None:
        key = input_key, output_key
        self.connections[key] = DefaultConnectionGene(key, None, weight, enabled)

    def get_pruned_copy(self, genome_config: Any) -> "DefaultGenome":
        """Without the genes that cannot reach an output."""
        enabled = {key: link.copy() for key, link in self.connections.items() if link.enabled}
        used = required_for_output(genome_config.input_keys, genome_config.output_keys, enabled)
        pruned = DefaultGenome(self.key)
        pruned.nodes = {key: node.copy() for key, node in self.nodes.items() if key in used}
        pruned.connections = {key: link for key, link in enabled.items() if key[1] in used}
        return pruned

    def __getstate__(self) -> dict[str, Any]:
        """A pickle or a copy takes this genome's genes, and not its generation's."""
        own, place = vars(self) | {"_objects": None, "_as_placed": None}, self._place
        if self.place is None:
            own |= {"_objects": GeneObjects.of_values(*self.genes.values), "_as_placed": None}
        del own["_shared"], own["_index"]
        return own | {"_place": place and (place[0].only(place[1]), 0)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.moved_to(vars(self).pop("_place"))

    def __str__(self) -> str:
        nodes = (f"\t{key} {gene}" for key, gene in self.nodes.items())
        links = (f"\t{gene}" for _, gene in sorted(self.connections.items()))
        head = [f"Key: {self.key}", f"Fitness: {self.fitness}"]
        return "\n".join([*head, "Nodes:", *nodes, "Connections:", *links])

    def _placed_genes(self) -> GeneObjects:
        if self._place is None:
            return GeneObjects({}, {})
        shared, index = self._place
        return GeneObjects.of(
            Genome.of(0, shared.genes, index, shared.formulas), shared.setup.inputs
        )


def genes_of(genome: Any) -> GeneObjects:
    """It may be one of neat-python's own too, such as a winner that it pickled."""
    return GeneObjects(genome.nodes, genome.connections)


def _update(ours: dict[Any, Any], placed: dict[Any, Any]) -> None:
    """In place, as the program may hold on to the genes."""
    for key in ours.keys() - placed.keys():
        del ours[key]
    for key, gene in placed.items():
        vars(ours.setdefault(key, gene)).update(vars(gene))
