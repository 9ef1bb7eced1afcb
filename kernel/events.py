"""Every kind of event. They hold outcomes, so folding them takes no decision.

A kind's name and columns last as long as the format does. To record more, add a kind.
"""

import hashlib
from collections.abc import Iterable

from .arrays import Array
from .batch import TEXT, Batch, batch_class, column, hash_batches
from .codes import Edit, Ending, GeneKind, Merit, Origin, Parameter, Recurrence, Role

NOBODY = -1  # in place of a genome, node or species
EMPTY_DIGEST = bytes(32)


@batch_class
class RunStarted(Batch):
    kind = "run_started"
    inputs: Array = column("int32")
    outputs: Array = column("int32")
    minimise: Array = column("bool")
    recurrence: Array = column("uint8", Recurrence)


@batch_class
class Seeded(Batch):
    kind = "seeded"
    seed: Array = column("int64")


@batch_class
class SettingChanged(Batch):
    kind = "setting_changed"
    key: Array = column(TEXT)
    value: Array = column(TEXT)  # JSON


@batch_class
class ControllerInstalled(Batch):
    """It takes over with no memory, and all parameters unset. The first row is its name alone."""

    kind = "controller_installed"
    name: Array = column(TEXT)
    length: Array = column("int32")
    weight: Array = column("float64", listed=True)


@batch_class
class SpeciesEnded(Batch):
    kind = "species_ended"
    species_id: Array = column("int32")
    reason: Array = column("uint8", Ending)


@batch_class
class OffspringAllotted(Batch):
    kind = "offspring_allotted"
    species_id: Array = column("int32")
    offspring: Array = column("int32")
    elites: Array = column("int32")  # how many of the offspring are unchanged copies


@batch_class
class GenomeBorn(Batch):
    """A child has its parent's genes. In a crossover, some take their values from the mate."""

    kind = "genome_born"
    genome_id: Array = column("int64")
    origin: Array = column("uint8", Origin)
    parent_id: Array = column("int64")
    mate_id: Array = column("int64")  # the parent again, unless it is a crossover
    length: Array = column("int32")
    inheritance: Array = column("uint8", listed=True)  # each node, then each connection


@batch_class
class InnovationAssigned(Batch):
    """A connection is known by its ends; a node, by those of the connection that it split."""

    kind = "innovation_assigned"
    innovation: Array = column("int32")
    gene_kind: Array = column("uint8", GeneKind)
    source: Array = column("int32")
    target: Array = column("int32")
    nth: Array = column("int32")  # how many nodes the genome already had from this split
    genome_id: Array = column("int64")


@batch_class
class OperatorNamed(Batch):
    """Operators are numbered from 0 as they are first used."""

    kind = "operator_named"
    name: Array = column(TEXT)


@batch_class
class GenomeMutated(Batch):
    kind = "genome_mutated"
    genome_id: Array = column("int64")
    operator: Array = column("int32")
    length: Array = column("int32")
    edit: Array = column("uint8", Edit, listed=True)
    gene: Array = column("int32", listed=True)
    value: Array = column("float32", listed=True)


@batch_class
class GenomeTuned(Batch):
    """Values to try. They become the genome's only if the evaluation that follows is kept."""

    kind = "genome_tuned"
    genome_id: Array = column("int64")
    length: Array = column("int32")
    edit: Array = column("uint8", Edit, listed=True)
    gene: Array = column("int32", listed=True)
    value: Array = column("float32", listed=True)


@batch_class
class GenomeEvaluated(Batch):
    kind = "genome_evaluated"
    genome_id: Array = column("int64")
    attempt: Array = column("int32")
    seed: Array = column("int32")  # what the task was given for its episodes
    fitness: Array = column("float64")
    solved: Array = column("bool")
    validation: Array = column("float64")  # NaN if there is none
    kept: Array = column("bool")


@batch_class
class SpeciesFounded(Batch):
    kind = "species_founded"
    species_id: Array = column("int32")
    parent_species_id: Array = column("int32")
    genome_id: Array = column("int64")


@batch_class
class GenomeSpeciated(Batch):
    kind = "genome_speciated"
    genome_id: Array = column("int64")
    species_id: Array = column("int32")
    representative_id: Array = column("int64")
    distance: Array = column("float32")
    threshold: Array = column("float32")


@batch_class
class SpeciesReviewed(Batch):
    kind = "species_reviewed"
    species_id: Array = column("int32")
    best_fitness: Array = column("float64")  # in this generation
    improved: Array = column("bool")
    representative_id: Array = column("int64")  # for the next generation


@batch_class
class ThresholdSet(Batch):
    kind = "threshold_set"
    threshold: Array = column("float32")


@batch_class
class GenomeTested(Batch):
    """The task's own test. It does not count as an evaluation."""

    kind = "genome_tested"
    genome_id: Array = column("int64")
    seed: Array = column("int32")
    score: Array = column("float64")
    solved: Array = column("bool")


@batch_class
class ChampionCrowned(Batch):
    kind = "champion_crowned"
    genome_id: Array = column("int64")
    merit: Array = column("uint8", Merit)
    score: Array = column("float64")  # its test score if it was tested, or else its fitness


@batch_class
class ChannelNamed(Batch):
    """The numbers in a controller's steps go by channel. Channels are numbered as they come."""

    kind = "channel_named"
    role: Array = column("uint8", Role)
    name: Array = column(TEXT)


@batch_class
class ControllerStepped(Batch):
    """What a controller saw, kept in mind and chose."""

    kind = "controller_stepped"
    species_id: Array = column("int32")  # NOBODY for the whole population
    reward: Array = column("float64")
    length: Array = column("int32")
    channel: Array = column("int32", listed=True)
    value: Array = column("float64", listed=True)


@batch_class
class ParameterSet(Batch):
    kind = "parameter_set"
    species_id: Array = column("int32")  # NOBODY sets the global value
    parameter: Array = column("uint8", Parameter)
    value: Array = column("float64")  # NaN unsets it


@batch_class
class GenerationCommitted(Batch):
    kind = "generation_committed"
    generation: Array = column("int32")


KINDS: dict[str, type[Batch]] = {
    cls.kind: cls for cls in list(globals().values()) if hasattr(cls, "columns")
}


def chain_digest(digest: bytes, batches: Iterable[Batch]) -> bytes:
    """The digest of a history that had `digest` before these batches."""
    for batch in batches:
        hasher = hashlib.sha256(digest)
        hash_batches(hasher, (batch,))
        digest = hasher.digest()
    return digest
