"""A committed state as named tables of columns: to hash it, to store it, and to restore it.

A table that is missing is an empty one, and stands for its stage's default. So a release can add a
table, and every older snapshot is still true.
"""

import hashlib

from ..batch import Batch, batch_bytes
from ..state import Phase, State
from .event import Tables, evolved
from .kinds import STAGES, TABLES

#: The tables that format 1 had, in its order. The state digest takes them first, even when empty.
FORMAT_1_TABLES = (
    *("registry", "run_started", "setting_changed", "operator_named"),
    *("controller_installed", "channel_named", "controller_stepped"),
    *("run", "genomes", "species", "champion", "sizes", "nodes", "connections"),
    *("champion_sizes", "champion_nodes", "champion_connections"),
)


def tabulate(state: State) -> dict[str, Batch]:
    """The state's tables, without those that are empty."""
    tables = (stage.tabulate(state) for stage in STAGES)
    return {name: table for of_stage in tables for name, table in of_stage.items() if table}


def restore(tables: Tables) -> State:
    """The state that `tabulate` took apart. Refuses tables that no run could have left."""
    state, complete = State(), _with_empty(tables)
    for stage in STAGES:
        state = evolved(state, stage.restore(state, complete))
    return evolved(state, {"phase": Phase.COMMITTED})


def state_digest(state: State) -> str:
    """A SHA-256 of everything in a committed state."""
    tables = tabulate(state)
    complete, hasher = _with_empty(tables), hashlib.sha256()
    for name in (*FORMAT_1_TABLES, *sorted(tables.keys() - FORMAT_1_TABLES)):
        hasher.update(batch_bytes(complete[name]))
    return hasher.hexdigest()


def _with_empty(tables: Tables) -> dict[str, Batch]:
    return {name: tables.get(name) or table.of_rows([]) for name, table in TABLES.items()}
