"""Charts of how one run's scores and sizes went."""

from collections.abc import Iterator
from typing import Any

import duckdb
import numpy as np
import plotly.graph_objects as go

from ...kernel.codes import Merit
from ...kernel.numeric.arrays import Array
from ...replay.read.result import Result
from ..sql.quoting import literal
from .charts import (
    COLOURS,
    bin_width,
    binned,
    columns,
    figure,
    in_whole_generations,
    line,
    stairs,
)
from .scales import with_log_switch
from .sections import Panel, Section

TABLES = ["generations", "generation_metrics", "tests", "repeats"]
MARKED_TABLES = ["setting_changes", "rejudgings", "species_endings"]
_METRICS_MAX = 12
_MARK_COLOURS = COLOURS[2], COLOURS[5], COLOURS[8], "#64748b"


class Progress:
    def __init__(self, db: duckdb.DuckDBPyConnection, result: Result) -> None:
        self._db, self._result, self._width = db, result, bin_width(result.generations)
        self._best = "min" if result.facts.minimise else "max"
        self._marks = self._find_marks()
        self._rows = self._binned(
            f"""{self._best}(best_fitness) AS best, avg(mean_finite) AS mean,
            arg_{self._best}(validation, best_fitness) AS validation,
            avg(mean_nodes) AS nodes, avg(mean_enabled) AS links,
            arg_max(champion_score, generation) AS champion_score,
            arg_max(champion_size, generation) AS champion_size FROM generations"""
        )

    def sections(self) -> list[Section]:
        found = [self._fitness(), *self._held_out(), self._complexity()]
        found[-1] = found[-1]._replace(is_wide=len(found) % 2 == 1)  # so that no row has a gap
        return [*found, *self._metrics()]

    def _fitness(self) -> Section:
        rows, better = self._rows, "Lower" if self._result.facts.minimise else "Higher"
        traces = [
            line(rows["x"], rows["best"], "best", COLOURS[0]),
            line(rows["x"], rows["mean"], "mean", COLOURS[1]),
        ]
        caption = f"Of each generation. {better} is better. Infinity is not drawn."
        caption += " The scores are noisy, so the best is partly luck." * self._result.is_noisy
        return self._section("Fitness", caption, with_log_switch(self._figure(traces, "fitness")))

    def _held_out(self) -> Iterator[Section]:
        rows, champion = self._rows, self._result.state.champion
        fittest = line(rows["x"], rows["best"], "best fitness", COLOURS[0])
        if np.isfinite(rows["validation"]).any():
            traces = [fittest, line(rows["x"], rows["validation"], "its validation", COLOURS[1])]
            if champion and champion.merit == Merit.VALIDATED:
                name = "the champion's validation"
                traces.append(stairs(rows["x"], rows["champion_score"], name, COLOURS[3]))
            caption = "Selection does not see it. If it falls behind the fitness, the run overfits."
            yield self._section(
                "Validation", caption, with_log_switch(self._figure(traces, "score"))
            )
        repeats = self._binned("avg(fitness) FILTER (isfinite(fitness)) AS mean FROM repeats")
        if len(repeats["x"]):
            traces = [fittest, _dots(repeats["x"], repeats["mean"], "mean on other seeds")]
            caption = "Candidates for champion are scored again, on seeds that did not select them."
            yield self._section(
                "Repeats", caption, with_log_switch(self._figure(traces, "fitness"))
            )
        tests = self._binned(f"{self._best}(score) AS score FROM tests")
        if len(tests["x"]):
            chart = self._figure([_dots(tests["x"], tests["score"], "test")], "score")
            caption = "What candidates for champion scored in a test that selection does not see."
            yield self._section("Held-out tests", caption, with_log_switch(chart))

    def _complexity(self) -> Section:
        rows = self._rows
        traces = [
            line(rows["x"], rows["links"], "connections", COLOURS[0]),
            line(rows["x"], rows["nodes"], "neurons", COLOURS[2]),
            stairs(rows["x"], rows["champion_size"], "both, of the champion", COLOURS[3]),
        ]
        caption = "In a genome, on average. Disabled connections do not count."
        chart = self._figure(traces, "genes", yaxis_rangemode="tozero")
        return self._section("Complexity", caption, Panel(chart))

    def _metrics(self) -> Iterator[Section]:
        query = "SELECT name FROM generation_metrics GROUP BY 1 ORDER BY count(*) DESC, 1"
        names, panels = [name for (name,) in self._db.sql(query).fetchall()], []
        for name in sorted(names[:_METRICS_MAX]):
            rows = self._binned(
                f"""avg(of_fittest) AS fittest, avg(mean) AS mean
                FROM generation_metrics WHERE name = {literal(name)}"""
            )
            traces = [
                line(rows["x"], rows["fittest"], "fittest", COLOURS[0]),
                line(rows["x"], rows["mean"], "mean", COLOURS[1]),
            ]
            panels.append(Panel(self._figure(traces, "", height=240), name))
        caption = "What the task returned beside the fitness."
        if len(names) > _METRICS_MAX:
            caption += f" These are {_METRICS_MAX} of {len(names):,}, and SQL has them all."
        if panels:
            yield Section("Metrics", caption + binned(self._width), panels)

    def _binned(self, selected: str) -> dict[str, Array]:
        grouping = f"GROUP BY generation // {self._width} ORDER BY x"
        return columns(self._db, f"SELECT min(generation) AS x, {selected} {grouping}")

    def _section(self, title: str, caption: str, panel: Panel) -> Section:
        return Section(title, caption + binned(self._width), [panel], is_wide=False)

    def _figure(self, traces: list[Any], y: str, **layout: Any) -> go.Figure:
        """With the marks, on a hidden axis from 0 to 1."""
        marks = {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True}
        layout |= {"yaxis2": marks, "hovermode": "x unified", "showlegend": True}
        chart = figure([*traces, *self._marks], "generation", y, **layout)
        return in_whole_generations(chart, self._result.generations)

    def _find_marks(self) -> list[go.Scatter]:
        to_solve = self._result.evaluations_to_solve or "NULL"
        sources = {
            "solved": f"generations WHERE evaluations >= {to_solve} ORDER BY 1 LIMIT 1",
            "settings changed": "setting_changes",
            "goal or task changed": "rejudgings",
            "started afresh": "species_endings WHERE reason = 'restarted'",
        }
        marks = []
        for (name, source), colour in zip(sources.items(), _MARK_COLOURS, strict=True):
            x = columns(self._db, f"SELECT DISTINCT generation AS x FROM {source}")["x"]
            if len(x):
                upright = x.repeat(3), np.tile([0, 1, np.nan], len(x))
                style = {"dash": "dot", "width": 1.5}
                marks.append(line(*upright, name, colour, line=style, yaxis="y2", hoverinfo="skip"))
        return marks


def _dots(x: Array, y: Array, name: str) -> go.Scatter:
    return go.Scatter(x=x, y=y, name=name, mode="markers", marker_color=COLOURS[1])
