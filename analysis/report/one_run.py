"""The page of one run."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import duckdb

from ...kernel.settings.schema import Settings, differences
from ...replay.read.result import Result
from ...replay.read.tape import Tape
from .. import steering
from . import ancestors, archive, control, muller, operators, progress
from .futures import future_sections
from .sections import Listing, Page, Section

#: Those with a few rows for each generation. A page that follows a run has no others.
DENSE_TABLES = [*progress.TABLES, *muller.TABLES, *control.TABLES]
TABLES = [
    *DENSE_TABLES,
    *progress.MARKED_TABLES,
    *ancestors.TABLES,
    *operators.TABLES,
    *steering.TABLES,
    *archive.TABLES,
]
CHANGES_MAX = 200  # of settings, as a program may make some in every generation


def page_of_run(db: duckdb.DuckDBPyConnection, tape: Tape) -> Page:
    tape.generation_number(None)  # refuses a tape with nothing to show
    result, has_gradient = tape.result(), tape.start.facts.has_gradient
    settings = tape.settings_at(result.state)
    has_size = bool(settings.get("archive.size_objective") or has_gradient)
    sections = [
        *([ancestors.ancestors_section(db, tape)] if result.state.champion else []),
        *archive.archive_sections(db, result.generations, settings.get("search", ""), has_size),
        *future_sections(tape),
        *operators.operator_sections(db),
    ]
    if steered := steering.steering(db, tape.start.facts):
        phases = Listing(list(steered.phases[0]), [[*each.values()] for each in steered.phases])
        sections.append(Section("How it was steered", steered.words, listing=phases))
    return page_around(sections, db, tape, result)


def page_around(
    sections: Sequence[Section], db: duckdb.DuckDBPyConnection, tape: Tape, result: Result
) -> Page:
    """These sections, among those that need only the small tables."""
    champion, best = result.state.champion, result.best_fitness
    facts = {
        "Outcome": result.outcome,
        "Best fitness": "NaN" if best != best else f"{best:.6g}",
        "Generations": f"{result.generations:,}",
        "Evaluations": f"{result.evaluations:,}",
        "Champion": f"{sum(champion.size):,} genes" if champion else "none",
        "Controller": tape.settings_at(result.state)["controller"],
    }
    return Page(
        result.task,
        f"{tape.path} · seed {tape.start.seed} · digest {result.digest[:16]}",
        facts,
        [f"{label.capitalize()}: {words}" for label, words in result.findings.items()],
        [
            *progress.Progress(db, result).sections(),
            muller.species_section(db, result.generations),
            *sections,
            *control.controller_sections(db, result.generations),
            *_settings(db, tape.start.settings),
        ],
    )


def _settings(db: duckdb.DuckDBPyConnection, first: dict[str, Any]) -> Iterator[Section]:
    changed = differences(Settings().flat(), first)
    changed.pop("controller", None)  # which the facts name
    rows = [["the start", key, value, default] for key, (default, value) in changed.items()]
    defaults = Settings().flat()
    query = (
        f"SELECT generation, key, value FROM setting_changes ORDER BY seq DESC LIMIT {CHANGES_MAX}"
    )
    later = db.sql(query).fetchall()[::-1]
    rows += [[f"generation {at}", key, json.loads(to), defaults.get(key)] for at, key, to in later]
    caption = "Those that differ from the defaults, and those that were changed on the way."
    caption += f" Only the last {CHANGES_MAX} changes are listed." * (len(later) == CHANGES_MAX)
    if rows:
        yield Section(
            "Settings", caption, listing=Listing(["from", "setting", "value", "default"], rows)
        )
