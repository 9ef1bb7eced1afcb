"""One self-contained HTML page about a run, or about many."""

from pathlib import Path
from typing import Any

import duckdb
import jinja2
import plotly.offline

from ...kernel.errors import SettingError
from ...kernel.settings.schema import Settings, differences
from ...replay.files.atomic import atomic_write
from ...replay.files.discover import find_tapes
from ...replay.read.tape import StrPath, Tape
from .. import steering
from ..sql.database import Tapes, connect
from . import archive, progress
from .ancestors import packed_steps
from .control import controller_charts
from .futures import future_charts
from .muller import species_chart

_OF_MANY = ["runs", "generations", "operator_yield", "success_by_budget"]
_OF_ONE = [
    *_OF_MANY,
    "champion_gains",
    "species",
    "species_foundings",
    "controller_steps",
    *steering.TABLES,
    *archive.TABLES,
]


def report(*tapes: Tapes, out: StrPath, overwrite: bool = False) -> Path:
    """Write the report of a tape. Several are summed up, and compared by their folders."""
    out, paths = Path(out), find_tapes(tapes)
    if out.suffix.lower() not in (".html", ".htm"):
        raise SettingError(f"{out} must end in .html")
    with atomic_write(out, overwrite) as draft:
        with connect(paths, tables=_OF_ONE if len(paths) == 1 else _OF_MANY) as db:
            content = _of_one(db, Tape(paths[0], quiet=True)) if len(paths) == 1 else _of_many(db)
        loader = jinja2.FileSystemLoader(Path(__file__).parent)
        pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
        figures = [chart.figure.to_json() for chart in content["charts"]]
        page = pages.get_template("page.html").render(
            content, figures=figures, plotly=plotly.offline.get_plotlyjs()
        )
        draft.write_text(page, "utf-8", "backslashreplace")
    return out


def _of_one(db: duckdb.DuckDBPyConnection, tape: Tape) -> dict[str, Any]:
    tape.generation_number(None)  # refuses a tape with nothing to show
    query = "SELECT generations, evaluations, evaluations_to_solve, best_fitness, digest, "
    row = db.sql(f"{query} champion_nodes, champion_connections FROM runs").fetchall()[0]
    generations, evaluations, to_solve, best, digest, neurons, connections = row
    start, result = tape.start, tape.result()
    outcome = {"Solved after": f"{to_solve:,} evaluations" if to_solve else "not solved"}
    facts = {
        **(outcome if to_solve or result.facts.can_be_solved else {}),
        **{label.capitalize(): words for label, words in list(result.findings.items())[:1]},
        "Best fitness": "NaN" if best is None else f"{best:.6g}",
        "Generations": f"{generations:,}",
        "Evaluations": f"{evaluations:,}",
        "Champion": "none" if neurons is None else f"{neurons + connections} genes",
        "Controller": tape.settings_at(tape.state())["controller"],
    }
    settings = tape.settings_at(result.state)
    has_size = bool(settings.get("archive.size_objective") or start.facts.has_gradient)
    changed = differences(Settings().flat(), start.settings)
    changed.pop("controller", None)  # which the facts name
    return {
        "title": start.facts.name,
        "subtitle": f"{tape.path} · seed {start.seed} · digest {digest[:16]}",
        "facts": facts,
        "charts": [
            *progress.of_one_run(db, generations, start.facts.minimise),
            species_chart(db, generations),
            *archive.archive_charts(db, generations, settings.get("search", ""), has_size),
            *future_charts(tape),
            *progress.operators(db),
            *controller_charts(db, generations),
        ],
        "steering": steering.steering(db, start.facts.has_gradient),
        "ancestors": None if neurons is None else packed_steps(db, tape),
        "table": {
            "title": "Settings that differ from the defaults",
            "heading": ["setting", "default", "at the start of this run"],
            "rows": [[key, *values] for key, values in changed.items()],
        },
    }


def _of_many(db: duckdb.DuckDBPyConnection) -> dict[str, Any]:
    # Scores of different tasks must not be pooled.
    db.execute(
        """CREATE OR REPLACE VIEW runs AS SELECT * REPLACE (
            if(count(DISTINCT task) OVER (PARTITION BY folder) > 1, folder || ': ' || task, folder)
            AS folder) FROM loaded.runs"""
    )
    rows = db.sql(
        """SELECT folder, string_agg(DISTINCT task, ', ' ORDER BY task), count(*),
            count(*) FILTER (counts) AS successes,
            sum(least(evaluations_to_solve, evaluations, budget)) / nullif(successes, 0),
            median(champion_nodes + champion_connections) FILTER (counts)
        -- As in a sweep, a solution past the budget does not count.
        FROM (SELECT *, evaluations_to_solve <= least(budget, evaluations) AS counts FROM runs)
        GROUP BY folder ORDER BY folder"""
    ).fetchall()
    tasks = [task for (task,) in db.sql("SELECT DISTINCT task FROM runs ORDER BY 1").fetchall()]
    numbers = [["none" if n is None else f"{n:,.0f}" for n in row[2:]] for row in rows]
    heading = [
        "folder",
        "task",
        "runs",
        "solved",
        "evaluations per success",
        "median genes of a solution",
    ]
    return {
        "title": ", ".join(tasks),
        "subtitle": f"{sum(row[2] for row in rows):,} runs, by folder",
        "facts": {},
        "charts": [*progress.of_many_runs(db, [row[0] for row in rows]), *progress.operators(db)],
        "steering": None,
        "ancestors": None,
        "table": {
            "title": "The runs",
            "heading": heading,
            "rows": [[*row[:2], *cells] for row, cells in zip(rows, numbers, strict=True)],
        },
    }
