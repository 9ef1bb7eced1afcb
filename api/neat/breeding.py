"""One genome at a time, apart from any Population.

The kernel does it, in a run that is not kept.
"""

import random
from collections.abc import Sequence
from typing import Any

from evotape.experiments.runs.ask_tell import Evolution
from evotape.kernel.codes import Origin
from evotape.kernel.decide.species.distance import distance_per_gene
from evotape.kernel.genes import Genome
from evotape.kernel.numeric.records import as_array
from evotape.kernel.settings.schema import SpeciesSettings
from evotape.neat.genes import GeneObjects

_TRIES = 40  # children of two parents, of which about half have both
_ALL_BREED = {"selection_ratio": 1.0, "breeding.elites": 0, "species.limit": 1}
_ONLY_CROSSOVER = {"breeding.crossover_rate": 1.0, "mutation_rate": 0, "topology_mutation_rate": 0}


def founder(config: Any) -> GeneObjects:
    """`config` is a genome_config."""
    with _scratch(config, 1, {}) as evolution:
        return _genes(evolution, 0)


def child(config: Any, parents: Sequence[GeneObjects]) -> GeneObjects:
    """One parent's is mutated. That of two is crossed, and has the structure of the second."""
    is_crossed = len(parents) > 1
    with _scratch(config, len(parents), _ONLY_CROSSOVER if is_crossed else {}) as evolution:
        # No node of the scratch run has such keys, so each gets a new id, in the order of the rows.
        hidden = sorted({key for each in parents for key in each.nodes} - {*config.output_keys})
        moved = {key: 2**29 + nth for nth, key in enumerate(hidden)}
        evolution.write_genes(
            {row: config.rows_of(_rekeyed(each, moved)) for row, each in enumerate(parents)}
        )
        written = {key for row in range(len(parents)) for key in _genes(evolution, row).nodes}
        in_order = dict.fromkeys(
            key for each in parents for key in sorted(each.nodes) if key in moved
        )
        back = dict(zip(sorted(written - {*config.output_keys}), in_order, strict=True))
        evolution.ask()
        evolution.tell(range(len(parents)))
        evolution.change({"population": _TRIES if is_crossed else 1})
        genes = _genes(
            evolution, int((evolution.unfinished.population.origin == Origin.CROSSOVER).argmax())
        )
    fresh = sorted(genes.nodes.keys() - back.keys() - {*config.output_keys})
    return _rekeyed(genes, back | {key: config.get_new_node_key(hidden) for key in fresh})


def distance(config: Any, a: GeneObjects, b: GeneObjects) -> float:
    numbers = {key: nth for nth, key in enumerate(a.connections | b.connections)}
    settings = SpeciesSettings(
        disjoint=config.compatibility_disjoint_coefficient,
        weight=config.compatibility_weight_coefficient,
        per_gene_enabled=config.compatibility_enable_penalty,
        per_gene_nodes=config.compatibility_include_node_genes,
    )
    ours, theirs = config.rows_of(a, numbers), config.rows_of(b, numbers)
    return float(distance_per_gene(ours, 0, theirs, 0, as_array(settings)[0]))


def _scratch(config: Any, population: int, changes: dict[str, Any]) -> Evolution:
    """Its seed is a draw from `random`, as all of neat-python's chances are."""
    options = config.whole.options
    options |= {"population": population, "set": options["set"] | _ALL_BREED | changes}
    return Evolution(seed=random.getrandbits(31), record=False, **options)


def _genes(evolution: Evolution, row: int) -> GeneObjects:
    state = evolution.unfinished
    genome = Genome.of(0, state.population.genes, row, state.population.formulas)
    return GeneObjects.of(genome, state.setup.inputs)


def _rekeyed(genes: GeneObjects, keys: dict[int, int]) -> GeneObjects:
    nodes, links = genes.values
    return GeneObjects.of_values(
        [(keys.get(key, key), *rest) for key, *rest in nodes],
        [(keys.get(a, a), keys.get(b, b), *rest) for a, b, *rest in links],
    )
