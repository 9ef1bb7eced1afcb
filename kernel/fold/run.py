"""The run as a whole: its start, its seed, its settings, and the end of each generation."""

from typing import Any

from .. import limits
from ..batch import TEXT, Batch, batch_class, column
from ..codes import NOBODY, Recurrence
from ..errors import require
from ..genes.innovations import Registry
from ..numeric.arrays import Array, frozen
from ..state import Phase, Population, Progress, Setup, State
from .event import OPENING, Changes, Event, StageRecord, Tables
from .parameters import listed_parameters, restored_parameters

_NO_ONE = Population()


@batch_class
class RunStarted(Event):
    kind = "run_started"
    inputs: Array = column("int32")
    outputs: Array = column("int32")
    minimise: Array = column("bool")
    recurrence: Array = column("uint8", Recurrence)

    follows, leads_to = (Phase.BLANK,), Phase.OPENED

    def changes(self, state: State) -> Changes:
        inputs, outputs, minimise, recurrence = self.only_row()
        require(
            inputs >= 0 and outputs > 0 and inputs + outputs <= limits.PORTS_MAX,
            f"a network needs an output, and at most {limits.PORTS_MAX:,} inputs and outputs",
        )
        setup = Setup(inputs, outputs, minimise, Recurrence(recurrence))
        return {"setup": setup, "registry": Registry(inputs + outputs)}


@batch_class
class Seeded(Event):
    kind = "seeded"
    seed: Array = column("int64")

    follows, leads_to = OPENING, Phase.OPENED

    def changes(self, state: State) -> Changes:
        (seed,) = self.only_row()
        require(seed >= 0, "the seed is negative")
        return {"seed": seed}


@batch_class
class SettingChanged(Event):
    kind = "setting_changed"
    key: Array = column(TEXT)
    value: Array = column(TEXT)  # JSON

    follows, leads_to = OPENING, Phase.OPENED

    def changes(self, state: State) -> Changes:
        changes = dict(state.changes) | dict(zip(self.key, self.value, strict=True))
        return {"changes": tuple(sorted(changes.items()))}


@batch_class
class GenerationCommitted(Event):
    kind = "generation_committed"
    generation: Array = column("int32")

    follows, leads_to = (Phase.REVIEWED,), Phase.COMMITTED

    def check_against(self, state: State) -> None:
        require(self.only_row() == [state.generation], "the wrong generation is committed")

    def changes(self, state: State) -> Changes:
        return {"parents": _NO_ONE, "trials": None}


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


_STATE_FIELDS = ("events", "generation", "seed", "species_founded", "threshold")


def _tabulate(state: State) -> Tables:
    values = {name: getattr(state, name) for name in _STATE_FIELDS} | state.progress._asdict()
    values["first_id"] = state.population.first_id
    columns: dict[str, Any] = {
        name: [NOBODY if value is None else value] for name, value in values.items()
    }
    length, parameters = listed_parameters(state.parameters[None])
    return {
        "run_started": RunStarted.of_rows([state.setup]),
        "setting_changed": SettingChanged.of_rows(state.changes),
        "run": RunTable(**columns, length=length, parameters=parameters),
    }


def _restore(state: State, tables: Tables) -> Changes:
    run = tables["run"]
    require(len(run) == 1, "a snapshot has one run")
    values = run.row(0)
    counts = ("events", "generation", "seed", "first_id", "species_founded", "evaluations")
    require(all(values[name] >= 0 for name in counts), "a count is negative")
    require(values["first_id"] < 2**62 and not values["threshold"] < 0, "a number is out of range")
    progress = Progress(**{name: values[name] for name in Progress._fields})
    if progress.solver_id == NOBODY:
        progress = progress._replace(solver_id=None, evaluations_to_solve=None)
    return {
        **tables["run_started"].changes(state),
        **tables["setting_changed"].changes(state),
        **{name: values[name] for name in _STATE_FIELDS},
        "population": Population(values["first_id"]),
        "parameters": frozen(restored_parameters(run.length, run.parameters)[0]),
        "progress": progress,
    }


RECORD = StageRecord(
    (RunStarted, Seeded, SettingChanged, GenerationCommitted),
    {"run_started": RunStarted, "setting_changed": SettingChanged, "run": RunTable},
    _tabulate,
    _restore,
)
