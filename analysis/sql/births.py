"""What each genome gained on its parent, and the same added up for each operator."""

import numpy as np

from ...kernel.codes import NOBODY, Origin
from ...kernel.fold.archive import Archive
from ...kernel.fold.evaluation import GenomeEvaluated
from ...kernel.fold.judging import Judging
from ...kernel.fold.mutations import GenomeMutated
from ...kernel.fold.reweighing import Reweighing
from ...kernel.numeric.arrays import Array
from ...replay.read.reader import Transition
from .columns import Coded, Columns


def genome_rows(transition: Transition) -> Columns:
    population, inherited = transition.after.population, _parent_fitness(transition)
    is_crossed = population.origin == Origin.CROSSOVER.value
    with np.errstate(all="ignore"):  # of infinities
        gain = transition.after.setup.sign * (population.fitness - inherited) + 0.0
    return {
        "genome_id": population.ids,
        "origin": Coded(population.origin, Origin.labels()),
        "parent_id": population.parent_id,
        "mate_id": np.where(is_crossed, population.mate_id, NOBODY),
        "species_id": population.species_id,
        "fitness": population.fitness,
        "solved": population.solved,
        "gain": gain,
        "changes": _changes(transition) + is_crossed,
        "node_count": population.genes.node_counts,
        "connection_count": population.genes.connection_counts,
    }


def _parent_fitness(transition: Transition) -> Array:
    """For each genome: that against which its gain is measured, or NaN if none would be fair.

    Under noise or a new objective, that is the fitness of the parent's copy in the same generation.
    It is fair under noise only if the task draws from the seed, which a generation shares.
    """
    state, parents = transition.after, transition.before.population
    population, judging, inherited = state.population, state.part(Judging), parents.fitness
    if population.origin[0] == Origin.FOUNDER:
        return np.full(len(population), np.nan)
    rows, is_elite = parents.rows_of(population.parent_id), population.origin == Origin.ELITE.value
    if (is_offshoot := population.origin == Origin.OFFSHOOT.value).any():
        # Their parents count as further rows, which have no copy in this generation.
        archive = transition.before.part(Archive)
        archived = archive.entries["fitness"][archive.rows_of(population.parent_id[is_offshoot])]
        rows[is_offshoot] = len(inherited) + np.arange(len(archived))
        inherited = np.append(inherited, archived)
    if not judging.is_noisy and judging.since != state.generation:
        return inherited[rows]
    copies = np.full(len(inherited), np.nan)
    if judging.is_stated or not judging.is_noisy:
        first = next(b for b in transition.recorded.batches if isinstance(b, GenomeEvaluated))
        copies[rows[is_elite]] = first.fitness[is_elite]
    if judging.since == state.generation:
        return copies[rows]
    # An unchanged copy keeps its difference from its parent, which the views call luck.
    is_copy = (_changes(transition) == 0) & (population.origin != Origin.CROSSOVER.value)
    return np.where(is_copy, inherited[rows], copies[rows])


def _changes(transition: Transition) -> Array:
    population = transition.after.population
    mutations, is_tuned = np.zeros(len(population), np.int64), np.zeros(len(population), np.bool_)
    for batch in transition.recorded.batches:
        if isinstance(batch, GenomeMutated | Reweighing):
            mutations += np.bincount(
                batch.genome_id - population.first_id, minlength=len(mutations)
            )
        elif isinstance(batch, GenomeEvaluated) and batch.attempt[0]:
            is_tuned[batch.genome_id[batch.kept] - population.first_id] = True
    return mutations + is_tuned


def operator_tallies(transition: Transition, genomes: Columns) -> Columns:
    """Grouping the mutations in SQL would take as long as folding the tape."""
    population, names = transition.after.population, (*transition.after.operators, "crossover")
    if population.origin[0] == Origin.FOUNDER:
        return {}
    # Each pair of an operator and a genome is one number, so that it counts once.
    size, crossed = len(population), np.flatnonzero(population.origin == Origin.CROSSOVER.value)
    pairs = [(len(names) - 1) * size + crossed]
    for batch in transition.recorded.batches:
        if isinstance(batch, GenomeMutated | Reweighing):
            pairs.append(
                batch.operator.astype(np.int64) * size + population.rows_of(batch.genome_id)
            )
    ordered = np.sort(np.concatenate(pairs))
    operators, rows = np.divmod(ordered[np.diff(ordered, prepend=-1) > 0], size)
    gain, is_alone = genomes["gain"][rows], genomes["changes"][rows] == 1
    is_measured, is_improved = gain == gain, gain > 0
    terms = {
        "births": None,
        "measured": is_measured,
        "improved": is_improved,
        "gain": np.where(is_measured, gain, 0.0),
        "births_alone": is_alone,
        "measured_alone": is_measured & is_alone,
        "improved_alone": is_improved & is_alone,
    }
    sums = {name: np.bincount(operators, weights) for name, weights in terms.items()}
    (used,) = sums["births"].nonzero()
    return {"operator": Coded(used, names)} | {name: each[used] for name, each in sums.items()}
