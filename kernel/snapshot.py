"""A committed state as tables of columns: to hash it, to store it, and to restore it."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import events, fold, limits
from .arrays import Array, frozen, offsets_of, within
from .batch import Batch, batch_class, column, hash_batches
from .codes import Activation, Aggregation, GeneKind, Merit, NodeKind, Origin, Parameter
from .errors import require
from .genes import CONNECTION, NODE, Genes
from .registry import Registry
from .state import SPECIES, Champion, Phase, Population, Progress, State


@batch_class
class RunTable(Batch):
    kind = "run"
    events: Array = column("int64")
    generation: Array = column("int32")
    seed: Array = column("int64")
    first_id: Array = column("int64")
    species_founded: Array = column("int32")
    threshold: Array = column("float64")
    evaluations: Array = column("int64")
    nan_evaluations: Array = column("int64")
    best_fitness: Array = column("float64")
    improved: Array = column("int32")
    solver_id: Array = column("int64")  # this and the next are NOBODY in an unsolved run
    evaluations_to_solve: Array = column("int64")
    length: Array = column("int32")
    parameters: Array = column("float64", listed=True)


@batch_class
class RegistryTable(Batch):
    kind = "registry"
    gene_kind: Array = column("uint8", GeneKind)
    source: Array = column("int32")
    target: Array = column("int32")
    nth: Array = column("int32")


@batch_class
class GenomeTable(Batch):
    kind = "genomes"
    origin: Array = column("uint8", Origin)
    parent_id: Array = column("int64")
    mate_id: Array = column("int64")
    fitness: Array = column("float64")
    solved: Array = column("bool")
    validation: Array = column("float64")
    species_id: Array = column("int32")


@batch_class
class SizeTable(Batch):
    kind = "sizes"
    nodes: Array = column("int32")
    connections: Array = column("int32")


@batch_class
class NodeTable(Batch):
    kind = "nodes"
    id: Array = column("int32")
    bias: Array = column("float32")
    response: Array = column("float32")
    time_constant: Array = column("float32")
    changed: Array = column("int32")
    node_kind: Array = column("uint8", NodeKind)
    activation: Array = column("uint8", Activation)
    aggregation: Array = column("uint8", Aggregation)
    has_bias: Array = column("bool")


@batch_class
class ConnectionTable(Batch):
    kind = "connections"
    innovation: Array = column("int32")
    weight: Array = column("float32")
    enabled: Array = column("bool")


@batch_class
class SpeciesTable(Batch):
    kind = "species"
    id: Array = column("int32")
    parent_id: Array = column("int32")
    founded: Array = column("int32")
    improved: Array = column("int32")
    record: Array = column("float64")
    representative_id: Array = column("int64")
    offspring: Array = column("int32")
    elites: Array = column("int32")
    length: Array = column("int32")
    parameters: Array = column("float64", listed=True)


@batch_class
class ChampionTable(Batch):
    kind = "champion"
    genome_id: Array = column("int64")
    generation: Array = column("int32")
    fitness: Array = column("float64")
    merit: Array = column("uint8", Merit)
    score: Array = column("float64")


_GENES: tuple[type[Batch], ...] = (SizeTable, NodeTable, ConnectionTable)
#: The tables of a snapshot, in order. The champion's genes follow the population's.
LAYOUT: tuple[type[Batch], ...] = (
    RegistryTable,
    events.RunStarted,
    events.SettingChanged,
    events.OperatorNamed,
    events.ControllerInstalled,
    events.ChannelNamed,
    events.ControllerStepped,
    RunTable,
    GenomeTable,
    SpeciesTable,
    ChampionTable,
    *_GENES,
    *_GENES,
)
_SPECIES_FIELDS = [c.name for c in SpeciesTable.columns if c.name not in ("length", "parameters")]
_NO_GENES = Genes.with_room(0, 0, 0).sealed()


def state_digest(state: State) -> str:
    """A SHA-256 of everything in a committed state."""
    hasher = hashlib.sha256()
    hash_batches(hasher, tabulate(state))
    return hasher.hexdigest()


def tabulate(state: State, innovations_from: int = 0) -> list[Batch]:
    """The tables of LAYOUT. The registry's starts at the given row, as it only ever grows."""
    population, species, champion = state.population, state.species, state.champion
    innovations = state.registry.rows[innovations_from:]
    progress = [events.NOBODY if value is None else value for value in state.progress]
    run = [state.events, state.generation, state.seed, population.first_id]
    run += [state.species_founded, state.threshold, *progress, len(Parameter)]  # type: ignore[list-item]
    return [
        RegistryTable(*(innovations[name] for name in ("kind", "source", "target", "nth"))),
        _of_rows(events.RunStarted, [state.setup]),
        _of_rows(events.SettingChanged, state.changes),
        _of_rows(events.OperatorNamed, [(name,) for name in state.operators]),
        state.controller,
        _of_rows(events.ChannelNamed, state.channels),
        state.last_step,
        _of_columns(RunTable, [*([value] for value in run), state.parameters]),
        _of_columns(GenomeTable, [getattr(population, c.name) for c in GenomeTable.columns]),
        _of_columns(
            SpeciesTable,
            [species[name] for name in _SPECIES_FIELDS]
            + [np.full(len(species), len(Parameter)), species["parameters"].ravel()],
        ),
        _of_rows(ChampionTable, [champion[:-1]] if champion else []),
        *_tabulate_genes(population.genes),
        *_tabulate_genes(champion.genes if champion else _NO_GENES),
    ]


def _of_columns(table: type[Batch], columns: Sequence[Any]) -> Batch:
    return table(*columns)


def _of_rows(table: type[Batch], rows: Sequence[Sequence[Any]]) -> Batch:
    return table(*([row[at] for row in rows] for at in range(len(table.columns))))


def _tabulate_genes(genes: Genes) -> list[Batch]:
    return [
        SizeTable(genes.node_counts, genes.connection_counts),
        _of_columns(NodeTable, [genes.nodes[name] for name in NODE.names or ()]),
        _of_columns(ConnectionTable, [genes.connections[c.name] for c in ConnectionTable.columns]),
    ]


def restore(tables: Sequence[Any], earlier: Sequence[RegistryTable]) -> State:
    """The state that `tabulate` took apart. `earlier` holds the registry's rows before its own."""
    innovations, started, changed, named, controller, channels, step, *rest = tables
    run, genomes, species, champions, *genes = rest
    require(len(run) == 1 and len(run.parameters) == len(Parameter), "a snapshot has one run")
    require(len(named) <= limits.OPERATORS_MAX and len(champions) <= 1, "a table is too long")
    facts = run.row(0)
    counts = ("events", "generation", "seed", "first_id", "species_founded", "evaluations")
    require(all(facts[name] >= 0 for name in counts), "a count is negative")
    require(facts["first_id"] < 2**62 and not facts["threshold"] < 0, "a number is out of range")
    setup = fold.fold(State(), started).setup
    columns = (
        np.concatenate([getattr(part, c.name) for part in (*earlier, innovations)])
        for c in RegistryTable.columns
    )
    registry = fold.with_innovations(Registry(setup.inputs + setup.outputs), setup.inputs, *columns)

    fold.check_population_size(len(genomes), setup)
    population = Population(
        facts["first_id"],
        _restore_genes(genes[:3], len(genomes), registry, setup.inputs),
        *(getattr(genomes, c.name) for c in GenomeTable.columns),
    )
    champion = None
    if len(champions):
        row = champions.row(0) | {"merit": Merit(champions.merit[0])}
        champion = Champion(**row, genes=_restore_genes(genes[3:], 1, registry, setup.inputs))
    progress = Progress(**{name: facts[name] for name in Progress._fields})
    if progress.solver_id == events.NOBODY:
        progress = progress._replace(solver_id=None, evaluations_to_solve=None)
    fold.check_parameters(np.arange(len(Parameter)), run.parameters)
    fold.check_controller(controller)
    require(within(step.channel, 0, len(channels)), "no such channel")
    return State(
        phase=Phase.COMMITTED,
        events=facts["events"],
        generation=facts["generation"],
        setup=setup,
        seed=facts["seed"],
        changes=tuple(zip(changed.key, changed.value, strict=True)),
        operators=tuple(named.name),
        registry=registry,
        population=population,
        species=_restore_species(species, population, facts["species_founded"]),
        species_founded=facts["species_founded"],
        threshold=facts["threshold"],
        parameters=run.parameters,
        controller=controller,
        channels=fold.with_channels((), channels),
        last_step=step,
        progress=progress,
        champion=champion,
    )


def _restore_species(table: SpeciesTable, population: Population, founded: int) -> Array:
    require(
        len(table) <= limits.SPECIES_MAX
        and (table.length == len(Parameter)).all()
        and within(table.id, 0, founded)
        and (np.diff(table.id) > 0).all(),
        "the species are impossible",
    )
    species = np.zeros(len(table), SPECIES)
    for name in _SPECIES_FIELDS:
        species[name] = getattr(table, name)
    species["parameters"] = table.parameters.reshape(-1, len(Parameter))
    fold.check_parameters(np.arange(len(Parameter)), species["parameters"])
    fold.check_species(species, population)
    return frozen(species)


def _restore_genes(tables: Sequence[Any], count: int, registry: Registry, inputs: int) -> Genes:
    sizes, node_table, links = tables
    require(
        len(sizes) == count
        and len(node_table) + len(links) <= limits.GENES_MAX
        and min(sizes.nodes.min(), sizes.connections.min()) >= 0
        and sizes.nodes.sum(dtype=np.int64) == len(node_table)
        and sizes.connections.sum(dtype=np.int64) == len(links),
        "the gene counts do not add up",
    )
    require(within(links.innovation, registry.first, registry.stop), "no such connection")
    require(within(node_table.id, inputs, registry.stop), "no such node")
    nodes, connections = np.empty(len(node_table), NODE), np.empty(len(links), CONNECTION)
    for name, table_column in zip(NODE.names or (), NodeTable.columns, strict=True):
        nodes[name] = getattr(node_table, table_column.name)
    for table_column in ConnectionTable.columns:
        connections[table_column.name] = getattr(links, table_column.name)
    ends = registry.rows[links.innovation - registry.first]
    require((ends["kind"] == GeneKind.CONNECTION).all(), "no such connection")
    connections["source"], connections["target"] = ends["source"], ends["target"]
    genes = Genes(nodes, offsets_of(sizes.nodes), connections, offsets_of(sizes.connections))
    _check_genes(genes, registry, inputs)
    return genes.sealed()


def _check_genes(genes: Genes, registry: Registry, inputs: int) -> None:
    """What the fold keeps true of every genome, and compiled code relies on."""
    nodes, connections = genes.nodes, genes.connections
    owners = np.arange(len(genes.node_counts)) << 32
    node_keys = owners.repeat(genes.node_counts) + nodes["id"]
    owners = owners.repeat(genes.connection_counts)
    require(
        (np.diff(node_keys) > 0).all() and (np.diff(owners + connections["innovation"]) > 0).all(),
        "genes are out of order",
    )
    sources = (owners + connections["source"])[connections["source"] >= inputs]
    ends = np.concatenate([sources, owners + connections["target"]])
    require(np.isin(ends, node_keys).all(), "a connection lacks one of its nodes")
    is_output = nodes["id"] < registry.first
    require(
        ((nodes["kind"] == NodeKind.OUTPUT) == is_output).all()
        and (nodes["kind"] != NodeKind.INPUT).all()
        and (nodes["time_constant"] > 0).all(),
        "a node is impossible",
    )
    values = (nodes["bias"], nodes["response"], nodes["time_constant"], connections["weight"])
    require(all(np.isfinite(each).all() for each in values), "a gene's value is not finite")
