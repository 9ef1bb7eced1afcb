"""Every stage that a tape can hold, and so every kind of event and every table of a snapshot."""

from ..batch import Batch
from . import (
    activations,
    archive,
    arrays,
    births,
    champion,
    control,
    descent,
    evaluation,
    inputs,
    judging,
    mutations,
    run,
    score_lists,
    shifts,
    species,
    strategies,
    vetoes,
)
from .event import Event

#: In the order in which a snapshot is restored, since each may rely on those before it.
STAGES = tuple(
    module.RECORD
    for module in (
        run,
        activations,
        mutations,
        shifts,
        births,
        evaluation,
        species,
        champion,
        control,
        arrays,
        judging,
        inputs,
        strategies,
        descent,
        score_lists,
        vetoes,
        archive,
    )
)
KINDS: dict[str, type[Event]] = {kind.kind: kind for stage in STAGES for kind in stage.events}
TABLES: dict[str, type[Batch]] = {
    name: table for stage in STAGES for name, table in stage.tables.items()
}
