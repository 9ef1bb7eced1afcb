"""The fold: the only way that state changes, in a live run and in a replay alike.

It draws no random number, runs no user code and takes no decision. It refuses events that
cannot follow from the state.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from . import events, limits
from .arrays import Array, copy_of, frozen, within
from .batch import Batch
from .codes import PARAMETER_MAX, Edit, GeneKind, Merit, Recurrence, Role
from .errors import ImpossibleEventError, require
from .events import NOBODY
from .fold_genes import born_genes, edited_genes
from .genes import Genes
from .jit import compiled
from .registry import Registry
from .state import NO_STEP, SPECIES, Champion, Phase, Population, Progress, Setup, State, Tuning

Part = TypeVar("Part", State, Population)
Changes = dict[str, Any]  # new values for fields of the state
Step = Callable[[State, Any], Changes]
_STEPS: dict[type[Batch], tuple[Step, tuple[Phase, ...], Phase | None]] = {}
_OPENING = (Phase.COMMITTED, Phase.OPENED)
_SCORES = ("fitness", "solved", "validation")
_NO_ONE = Population()


def fold(state: State, batch: Batch) -> State:
    """The state after `batch`. One from outside must have passed its `check`."""
    step, after, then = _STEPS[type(batch)]
    if state.phase not in after:
        raise ImpossibleEventError(f"{batch.kind} is out of order")
    changes = step(state, batch)
    changes["phase"] = state.phase if then is None else then
    changes["events"] = state.events + len(batch)
    return _evolve(state, changes)


def _evolve(old: Part, changes: Changes) -> Part:
    """attrs.evolve, which would take a tenth of a small generation's time."""
    new = object.__new__(type(old))
    object.__setattr__(new, "__dict__", old.__dict__ | changes)
    return new


def _folds(
    kind: type[Batch], after: tuple[Phase, ...], then: Phase | None = None
) -> Callable[[Step], Step]:
    def register(step: Step) -> Step:
        _STEPS[kind] = (step, after, then)
        return step

    return register


def _only_row(batch: Batch) -> list[Any]:
    require(len(batch) == 1, f"{batch.kind} must come alone")
    return [values.item() for values in batch.arrays()]


def _same(a: Array, b: Array) -> bool:
    """Equality of two arrays of one type. For short ones it is far faster than NumPy's."""
    return a.tobytes() == b.tobytes()


def _species_rows(state: State, ids: Array) -> Array:
    living = state.species["id"]
    rows = living.searchsorted(ids)
    require(len(living) and _same(living.take(rows, mode="clip"), ids), "no such species")
    return rows


def _index_of(state: State, genome_id: int) -> int:
    population = state.population
    require(population.first_id <= genome_id < population.stop_id, "no such genome")
    return genome_id - population.first_id


def check_setup(setup: Setup) -> None:
    ports = setup.inputs + setup.outputs
    require(
        setup.inputs >= 0 and setup.outputs > 0 and ports <= limits.PORTS_MAX,
        f"a network needs an output, and at most {limits.PORTS_MAX:,} inputs and outputs",
    )


def check_population_size(size: int, setup: Setup) -> None:
    fits = 0 < size <= limits.POPULATION_MAX and size * setup.outputs <= limits.OUTPUT_SLOTS_MAX
    require(fits, "a generation is empty, or has too many genomes or outputs")


def check_parameters(parameter: Array, value: Array) -> None:
    outside = (value < 0) | (value > np.take(PARAMETER_MAX, parameter))
    require(not outside.any(), "a parameter is out of range")


def with_innovations(
    registry: Registry, inputs: int, kind: Array, source: Array, target: Array, nth: Array
) -> Registry:
    """The registry with these added, each of which may name only earlier numbers."""
    stop = registry.stop + len(kind)
    require(stop <= limits.INNOVATIONS_MAX, f"over {limits.INNOVATIONS_MAX:,} innovations")
    is_early = np.maximum(source, target) < np.arange(registry.stop, stop)
    has_ends = (source >= 0) & (target >= inputs)
    has_none = (source == NOBODY) & (target == NOBODY) & (kind == GeneKind.NODE.value)
    require(
        np.count_nonzero(is_early & (has_ends | has_none)) == len(kind),
        "an innovation joins no such nodes",
    )
    return registry.extended(kind, source, target, nth)


@_folds(events.RunStarted, after=(Phase.BLANK,), then=Phase.OPENED)
def _started(state: State, batch: events.RunStarted) -> Changes:
    inputs, outputs, minimise, recurrence = _only_row(batch)
    setup = Setup(inputs, outputs, minimise, Recurrence(recurrence))
    check_setup(setup)
    return {"setup": setup, "registry": Registry(inputs + outputs)}


@_folds(events.Seeded, after=_OPENING, then=Phase.OPENED)
def _seeded(state: State, batch: events.Seeded) -> Changes:
    (seed,) = _only_row(batch)
    require(seed >= 0, "the seed is negative")
    return {"seed": seed}


@_folds(events.SettingChanged, after=_OPENING, then=Phase.OPENED)
def _setting_changed(state: State, batch: events.SettingChanged) -> Changes:
    changes = dict(state.changes) | dict(zip(batch.key, batch.value, strict=True))
    return {"changes": tuple(sorted(changes.items()))}


@_folds(events.SpeciesEnded, after=(*_OPENING, Phase.SPECIATED))
def _species_ended(state: State, batch: events.SpeciesEnded) -> Changes:
    lives = np.ones(len(state.species), np.bool_)
    lives[_species_rows(state, batch.species_id)] = False
    return {"species": frozen(state.species[lives])}


@_folds(events.OffspringAllotted, after=_OPENING, then=Phase.OPENED)
def _allotted(state: State, batch: events.OffspringAllotted) -> Changes:
    species = copy_of(state.species)
    require(_same(species["id"], batch.species_id), "offspring must go to each living species")
    species["offspring"], species["elites"] = batch.offspring, batch.elites
    return {"species": frozen(species)}


@_folds(events.GenomeBorn, after=_OPENING, then=Phase.BORN)
def _born(state: State, batch: events.GenomeBorn) -> Changes:
    parents = state.population
    check_population_size(len(batch), state.setup)
    genes = born_genes(parents, batch)
    children = Population(parents.stop_id, genes, batch.origin, batch.parent_id, batch.mate_id)
    require(_same(batch.genome_id, children.ids), "genome ids must run on in order")
    return {"generation": state.generation + 1, "population": children, "parents": parents}


@_folds(events.InnovationAssigned, after=(Phase.BORN,))
def _innovated(state: State, batch: events.InnovationAssigned) -> Changes:
    numbers = np.arange(state.registry.stop, state.registry.stop + len(batch), dtype=np.int32)
    require(_same(batch.innovation, numbers), "innovation numbers must run on in order")
    population = state.population
    require(within(batch.genome_id, population.first_id, population.stop_id), "no such genome")
    columns = (batch.gene_kind, batch.source, batch.target, batch.nth)
    return {"registry": with_innovations(state.registry, state.setup.inputs, *columns)}


@_folds(events.OperatorNamed, after=(Phase.BORN,))
def _operator_named(state: State, batch: events.OperatorNamed) -> Changes:
    operators = (*state.operators, *batch.name)
    require(len(operators) <= limits.OPERATORS_MAX, f"over {limits.OPERATORS_MAX:,} operators")
    require(len(set(operators)) == len(operators), "an operator is named twice")
    return {"operators": operators}


@_folds(events.GenomeMutated, after=(Phase.BORN,))
def _mutated(state: State, batch: events.GenomeMutated) -> Changes:
    require(within(batch.operator, 0, len(state.operators)), "no such operator")
    return {"population": _evolve(state.population, {"genes": edited_genes(state, batch)})}


@_folds(events.GenomeTuned, after=(Phase.EVALUATED,), then=Phase.TUNED)
def _tuned(state: State, batch: events.GenomeTuned) -> Changes:
    require(within(batch.edit, 0, Edit.ADD_CONNECTION), "tuning may only set values")
    require((np.diff(batch.genome_id) > 0).all(), "a genome is tuned twice in one round")
    genes = state.population.genes
    no_failures = np.zeros(len(state.population), np.int32)
    last = state.tuning or Tuning(0, no_failures, genes, genes, batch.genome_id)
    require(last.attempt < limits.ATTEMPTS_MAX, f"over {limits.ATTEMPTS_MAX:,} attempts")
    trial = edited_genes(state, batch)
    return {
        "tuning": Tuning(
            last.attempt + 1, frozen(last.failures), last.earlier, trial, batch.genome_id
        )
    }


@_folds(events.GenomeEvaluated, after=(Phase.BORN, Phase.TUNED), then=Phase.EVALUATED)
def _evaluated(state: State, batch: events.GenomeEvaluated) -> Changes:
    population, tuning = state.population, state.tuning
    asked, attempt = (tuning.trial_ids, tuning.attempt) if tuning else (population.ids, 0)
    require(
        _same(batch.genome_id, asked) and not np.count_nonzero(batch.attempt != attempt),
        "the genomes evaluated are not those of this round",
    )
    if tuning:
        population, tuning = _keep_attempts(population, tuning, batch)
    else:
        require(np.count_nonzero(batch.kept) == len(batch), "a first attempt is always kept")
        scores: Changes = {name: getattr(batch, name) for name in _SCORES}
        population = _evolve(population, scores)
    return {"population": population, "tuning": tuning, "progress": _progress_after(state, batch)}


def _keep_attempts(
    population: Population, tuning: Tuning, batch: events.GenomeEvaluated
) -> tuple[Population, Tuning]:
    tried = batch.genome_id - population.first_id
    kept = np.zeros(len(population), np.bool_)
    kept[tried] = batch.kept
    failures = tuning.failures.copy()
    failures[tried] = np.where(batch.kept, 0, failures[tried] + 1)
    scores: Changes = {}
    for name in _SCORES:
        column = getattr(population, name).copy()
        column[kept] = getattr(batch, name)[batch.kept]
        scores[name] = frozen(column)
    earlier = _choose_genes(kept, population.genes, tuning.earlier)
    genes = _choose_genes(kept, tuning.trial, population.genes)
    population = _evolve(population, scores | {"genes": genes})
    return population, tuning._replace(failures=frozen(failures), earlier=earlier)


def _choose_genes(chosen: Array, these: Genes, others: Genes) -> Genes:
    """Each genome from `these` if it is chosen, or else from `others`, which has the same shape."""
    nodes = np.where(chosen.repeat(these.node_counts), these.nodes, others.nodes)
    is_chosen = chosen.repeat(these.connection_counts)
    connections = np.where(is_chosen, these.connections, others.connections)
    return these._replace(nodes=frozen(nodes), connections=frozen(connections))


def _progress_after(state: State, batch: events.GenomeEvaluated) -> Progress:
    evaluations, nans, best, improved, solver_id, to_solve = state.progress
    is_nan = np.isnan(batch.fitness)
    top = float((np.fmin if state.setup.minimise else np.fmax).reduce(batch.fitness))
    if state.setup.beats(top, best):
        best, improved = top + 0.0, state.generation  # CPUs differ on the larger of 0 and -0
    if solver_id is None and np.count_nonzero(batch.solved):
        first = int(batch.solved.argmax())
        require(batch.kept[first] and not is_nan[first], "a solver must be kept, and have a score")
        solver_id, to_solve = int(batch.genome_id[first]), evaluations + first + 1
    nans += int(np.count_nonzero(is_nan))
    return Progress(evaluations + len(batch), nans, best, improved, solver_id, to_solve)


@_folds(events.SpeciesFounded, after=(Phase.EVALUATED,))
def _founded(state: State, batch: events.SpeciesFounded) -> Changes:
    old, stop = len(state.species), state.species_founded + len(batch)
    require(old + len(batch) <= limits.SPECIES_MAX, f"over {limits.SPECIES_MAX:,} species")
    ids = np.arange(state.species_founded, stop).astype(np.int32)
    require(_same(batch.species_id, ids), "species ids must run on in order")
    population = state.population
    require(within(batch.genome_id, population.first_id, population.stop_id), "no such genome")
    species = np.zeros(old + len(batch), SPECIES)
    species[:old] = state.species
    new = species[old:]
    new["id"], new["parent_id"] = ids, batch.parent_species_id
    new["founded"] = new["improved"] = state.generation
    new["record"] = new["parameters"] = np.nan
    heirs = batch.parent_species_id != NOBODY
    if np.count_nonzero(heirs):
        parents = _species_rows(state, batch.parent_species_id[heirs])
        new["parameters"][heirs] = state.species["parameters"][parents]
    return {"species": frozen(species), "species_founded": stop}


@_folds(events.GenomeSpeciated, after=(Phase.EVALUATED,), then=Phase.SPECIATED)
def _speciated(state: State, batch: events.GenomeSpeciated) -> Changes:
    require(_same(batch.genome_id, state.population.ids), "every genome must get one species")
    return {"population": _evolve(state.population, {"species_id": batch.species_id})}


def check_species(species: Array, population: Population) -> None:
    """Each genome is in a living species, and each of those is represented by a member."""
    ids, members = species["id"], population.species_id
    found = ids.take(ids.searchsorted(members), mode="clip") if len(ids) else ids
    require(_same(found, members), "a genome is in no living species")
    at = species["representative_id"] - population.first_id
    require(
        within(at, 0, len(population)) and _same(members[at], ids),
        "a species' representative is not one of its members",
    )


@_folds(events.SpeciesReviewed, after=(Phase.SPECIATED,), then=Phase.REVIEWED)
def _reviewed(state: State, batch: events.SpeciesReviewed) -> Changes:
    species = copy_of(state.species)
    require(_same(species["id"], batch.species_id), "every living species must be reviewed")
    species["representative_id"] = batch.representative_id
    species["record"][batch.improved] = batch.best_fitness[batch.improved]
    species["improved"][batch.improved] = state.generation
    check_species(species, state.population)
    return {"species": frozen(species)}


@_folds(events.ThresholdSet, after=(*_OPENING, Phase.REVIEWED))
def _threshold_set(state: State, batch: events.ThresholdSet) -> Changes:
    (threshold,) = _only_row(batch)
    require(threshold >= 0, "the threshold is negative")
    return {"threshold": threshold}


@_folds(events.GenomeTested, after=(Phase.REVIEWED,))
def _tested(state: State, batch: events.GenomeTested) -> Changes:
    genome_id, _, _, solved = _only_row(batch)
    _index_of(state, genome_id)
    progress = state.progress
    if solved and progress.solver_id is None:
        # Choosing whom to test took the whole generation's evaluations.
        progress = progress._replace(solver_id=genome_id, evaluations_to_solve=progress.evaluations)
    return {"progress": progress}


@_folds(events.ChampionCrowned, after=(Phase.REVIEWED,))
def _crowned(state: State, batch: events.ChampionCrowned) -> Changes:
    genome_id, merit, score = _only_row(batch)
    index = _index_of(state, genome_id)
    fitness = float(state.population.fitness[index])
    require(fitness == fitness, "a genome scored NaN cannot be champion")
    genes = state.population.genes.only(index)
    return {"champion": Champion(genome_id, state.generation, fitness, Merit(merit), score, genes)}


@_folds(events.ControllerInstalled, after=_OPENING, then=Phase.OPENED)
def _installed(state: State, batch: events.ControllerInstalled) -> Changes:
    check_controller(batch)
    species = copy_of(state.species)
    species["parameters"] = np.nan
    unset = {"parameters": State().parameters, "species": frozen(species)}
    return {"controller": batch, "last_step": NO_STEP, **unset}


def check_controller(batch: events.ControllerInstalled) -> None:
    require(len(batch) and np.isfinite(batch.weight).all(), "a controller is impossible")


@_folds(events.ChannelNamed, after=(Phase.REVIEWED,))
def _channel_named(state: State, batch: events.ChannelNamed) -> Changes:
    return {"channels": with_channels(state.channels, batch)}


def with_channels(
    channels: tuple[tuple[Role, str], ...], batch: events.ChannelNamed
) -> tuple[tuple[Role, str], ...]:
    channels += tuple(zip(map(Role, batch.role.tolist()), batch.name, strict=True))
    require(len(channels) <= limits.CHANNELS_MAX, f"over {limits.CHANNELS_MAX:,} channels")
    require(len(set(channels)) == len(channels), "a channel is named twice")
    return channels


@_folds(events.ControllerStepped, after=(Phase.REVIEWED,))
def _stepped(state: State, batch: events.ControllerStepped) -> Changes:
    require(within(batch.channel, 0, len(state.channels)), "no such channel")
    require(within(batch.species_id, NOBODY, state.species_founded), "no such species")
    return {"last_step": batch}


@_folds(events.ParameterSet, after=(Phase.REVIEWED,))
def _parameter_set(state: State, batch: events.ParameterSet) -> Changes:
    parameters, species = state.parameters.copy(), copy_of(state.species)
    is_done = _set_parameters(batch.species_id, batch.parameter, batch.value, parameters, species)
    require(is_done, "a parameter is out of range, or is for no living species")
    return {"parameters": frozen(parameters), "species": frozen(species)}


@compiled
def _set_parameters(
    species_ids: Array, names: Array, values: Array, parameters: Array, species: Array
) -> bool:
    for at in range(len(names)):
        row = 0
        while row < len(species) and species[row].id != species_ids[at]:
            row += 1
        if values[at] < 0 or values[at] > PARAMETER_MAX[names[at]]:
            return False
        if species_ids[at] == NOBODY:
            parameters[names[at]] = values[at]
        elif row < len(species):
            species[row].parameters[names[at]] = values[at]
        else:
            return False
    return True


@_folds(events.GenerationCommitted, after=(Phase.REVIEWED,), then=Phase.COMMITTED)
def _committed(state: State, batch: events.GenerationCommitted) -> Changes:
    require(batch.generation.tolist() == [state.generation], "the wrong generation is committed")
    return {"parents": _NO_ONE, "tuning": None}
