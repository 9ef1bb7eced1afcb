"""What a run's controller chose and when, in words."""

import collections
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import duckdb
import numpy as np

from ..kernel.task import Facts

TABLES = ["genomes", "meta_actions", "noise", "operator_tallies"]
_PHASES_SHOWN = 12
_PHASE_MIN = 3  # generations; a shorter change of way is not told apart
_NOTABLE = 2.0  # the factor by which a parameter must move to be mentioned

_PHASES = """
SELECT generation, count(*) AS size, CASE
    WHEN bool_or(origin = 'founder') THEN 'founders'
    WHEN avg((origin = 'sample')::INTEGER) >= 0.75 THEN 'evolution strategy'
    WHEN bool_or(origin = 'sample') THEN 'strategy and operators'
    WHEN generation IN (SELECT generation FROM operator_tallies WHERE operator = 'descend')
        THEN 'gradient descent'
    ELSE 'operators' END AS way
FROM genomes GROUP BY generation ORDER BY generation"""

_WAYS = {
    "evolution strategy": "an evolution strategy",
    "strategy and operators": "an evolution strategy beside the operators",
    "gradient descent": "the operators and gradient descent",
    "operators": "the operators",
}

#: For some parameters: what a rise means, and what a fall does.
_MOVES = {
    "growth_rate": ("had strategies grow structure faster", "held back the strategies' growth"),
    "graft_rate": ("grafted more neurons", "held back grafts"),
    "remove_connection_rate": ("pruned more", "pruned less"),
    "output_gain": ("let outputs saturate sooner", "kept outputs from saturating"),
    "repeats": ("scored each genome on more seeds", "scored each genome on fewer seeds"),
}


class Steering(NamedTuple):
    words: str
    phases: list[dict[str, Any]]


def steering(db: duckdb.DuckDBPyConnection, facts: Facts) -> Steering | None:
    """None for a run in which no controller set anything."""
    if not db.sql("SELECT 1 FROM meta_actions LIMIT 1").fetchall():
        return None
    phases = _phases(db.sql(_PHASES).fetchall())
    generations = collections.Counter[str]()
    for phase in phases:
        generations[phase["way"]] += phase["to"] - phase["from"] + 1
    words = [
        f"It bred by {_WAYS[way]} in {count:,} generation{'s' * (count > 1)}."
        for way, count in generations.most_common()
        if way != "founders"
    ]
    if restarts := [phase["from"] for phase in phases[1:] if phase["way"] == "founders"]:
        listed = ", ".join(map(str, restarts[:_PHASES_SHOWN])) + " and later" * (
            len(restarts) > _PHASES_SHOWN
        )
        words.append(f"It started afresh in generation{'s' * (len(restarts) > 1)} {listed}.")
    idle = {"repeats"} if not db.sql("FROM noise").fetchall() else set()
    idle |= {"growth_rate"} if not any("strategy" in way for way in generations) else set()
    idle |= {"output_gain"} if facts.linear_outputs else set()
    if generations.keys() <= {"founders", "evolution strategy"}:
        idle.add("graft_rate")
    words += [each for name in _MOVES if name not in idle for each in _moves(db, name)]
    if len(phases) > _PHASES_SHOWN:
        words.append(f"These are the last {_PHASES_SHOWN} of its {len(phases):,} phases.")
    return Steering(" ".join(words), phases[-_PHASES_SHOWN:])


def _phases(generations: list[tuple[int, int, str]]) -> list[dict[str, Any]]:
    phases: list[dict[str, Any]] = []
    for way, group in itertools.groupby(generations, lambda row: row[2]):
        numbers, sizes, _ = zip(*group, strict=True)
        last = phases[-1] if phases and "founders" not in (way, phases[-1]["way"]) else None
        if last and (last["way"] == way or len(numbers) < _PHASE_MIN):
            last["to"] = numbers[-1]
            last["least genomes"], last["most"] = (
                min(last["least genomes"], *sizes),
                max(last["most"], *sizes),
            )
        else:
            span = {"from": numbers[0], "to": numbers[-1], "way": way}
            phases.append(span | {"least genomes": min(sizes), "most": max(sizes)})
    return phases


def _moves(db: duckdb.DuckDBPyConnection, name: str) -> Iterator[str]:
    """The parameter's greatest rise and its greatest fall, if they are notable."""
    query = """SELECT generation, median(value) AS value FROM meta_actions
        WHERE parameter = ? AND value > 0 GROUP BY 1 ORDER BY 1"""
    found = db.execute(query, [name]).fetchnumpy()
    generations, values = found["generation"], np.asarray(found["value"])
    for sign, meaning in zip((1, -1), _MOVES[name], strict=True) if len(values) else ():
        levels = sign * np.log(values)
        last = int((levels - np.minimum.accumulate(levels)).argmax())
        first = int(levels[: last + 1].argmin())
        if levels[last] - levels[first] >= np.log(_NOTABLE):
            yield (
                f"From generation {generations[first]} to {generations[last]} it {meaning}: "
                f"{name} went from {values[first]:.2g} to {values[last]:.2g}."
            )
