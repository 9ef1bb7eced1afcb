"""From what a user wants to do without, to the veto that a fork begins with."""

from typing import Any, NamedTuple, TypedDict

from ...kernel.codes import Veto
from ...kernel.errors import SettingError
from ...kernel.fold.births_apart import changes_of
from ...kernel.fold.control import ParameterSet
from ...kernel.fold.event import Event
from ...kernel.fold.mutations import GenomeMutated, InnovationAssigned
from ...kernel.fold.reweighing import Reweighing
from ...kernel.fold.species import SpeciesFounded
from ...kernel.genes.merging import Change
from ...kernel.settings.checks import whole
from ...replay.read.reader import RecordedGeneration
from ...replay.read.tape import Tape


class Without(TypedDict, total=False):
    """At most one of these is given."""

    without_mutation: int | None  # its seq
    without_innovation: int | None
    without_species: int | None
    without_action: int | None  # the seq of a controller's parameter_set


class Objection(NamedTuple):
    row: tuple[int, int, int, int]  # of the event
    words: str

    @property
    def generation(self) -> int:
        """The first that differs."""
        return self.row[1]


def take_objection(tape: Tape, options: dict[str, Any]) -> Objection | None:
    """It takes the keys of `Without` out of the options."""
    given = {key: options.pop(key, None) for key in Without.__annotations__}
    if not (given := {key: value for key, value in given.items() if value is not None}):
        return None
    if len(given) > 1:
        raise SettingError(f"do without one thing at a time, and not {' and '.join(given)}")
    ((key, value),) = given.items()
    find = {
        "without_mutation": to_mutation,
        "without_innovation": _to_innovation,
        "without_species": _to_species,
        "without_action": _to_action,
    }
    return find[key](tape, int(whole(0, 2**62)(key, value)))


def _event_at(tape: Tape, seq: int) -> tuple[RecordedGeneration, int, int]:
    """Its generation, the position of its batch there, and its row."""
    first = 0
    for recorded in tape.recorded_generations():
        for at, batch in enumerate(recorded.batches):
            if seq < first + len(batch):
                return recorded, at, seq - first
            first += len(batch)
    raise SettingError(f"{tape.path} has events 0 to {first - 1}, not {seq}")


def to_mutation(tape: Tape, seq: int) -> Objection:
    recorded, at, row = _event_at(tape, seq)
    batch, generation = recorded.batches[at], recorded.position.generation
    if not isinstance(batch, GenomeMutated | Reweighing):
        raise SettingError(
            f"event {seq} is {batch.kind}, and no mutation; SQL's `mutations` has their seqs"
        )
    genome_id = int(batch.genome_id[row])
    changes = changes_in(tape, generation, genome_id)
    changes = [change for change in changes if change.cause != "crossover"]
    nth = [change.seq for change in changes].index(seq)
    if changes[nth].cause == "initialise" or any(change.cause == "veto" for change in changes):
        reason = (
            "builds a founder"
            if changes[nth].cause == "initialise"
            else "is of a genome that has had a veto"
        )
        raise SettingError(f"mutation {seq} {reason}, so it cannot be undone")
    words = f"mutation {seq} ({changes[nth].cause} in genome {genome_id})"
    return Objection((Veto.MUTATION.value, generation, genome_id, nth), words)


def changes_in(tape: Tape, generation: int, genome_id: int) -> list[Change]:
    transition = next(tape.history(generation))
    return changes_of(genome_id, transition.before, transition.recorded.batches)


def _first_with(tape: Tape, kind: type[Event], column: str, number: int) -> int:
    for recorded in tape.recorded_generations():
        if any(
            isinstance(batch, kind) and number in getattr(batch, column)
            for batch in recorded.batches
        ):
            return recorded.position.generation
    raise SettingError(f"{tape.path} has no {column.removesuffix('_id')} {number}")


def _to_innovation(tape: Tape, number: int) -> Objection:
    generation = _first_with(tape, InnovationAssigned, "innovation", number)
    return Objection((Veto.INNOVATION.value, generation, number, 0), f"innovation {number}")


def _to_species(tape: Tape, species_id: int) -> Objection:
    founded = _first_with(tape, SpeciesFounded, "species_id", species_id)
    if len(tape.state(founded).species) == 1:
        raise SettingError(
            f"species {species_id} was the only one, so nothing could go on without it"
        )
    return Objection((Veto.SPECIES.value, founded + 1, species_id, 0), f"species {species_id}")


def _to_action(tape: Tape, seq: int) -> Objection:
    recorded, at, row = _event_at(tape, seq)
    if not isinstance(batch := recorded.batches[at], ParameterSet):
        raise SettingError(
            f"event {seq} is {batch.kind}, and no action; SQL's `meta_actions` has their seqs"
        )
    action, subject = batch.row(row), (int(batch.species_id[row]), int(batch.parameter[row]))
    words = f"action {seq} ({action['parameter']} = {action['value']:.3g})"
    return Objection((Veto.ACTION.value, recorded.position.generation, *subject), words)
