"""Charts of an archive as it grew: a map, a front, or the novelties."""

from collections.abc import Iterator

import duckdb
import numpy as np
import plotly.graph_objects as go

from ...kernel.numeric.arrays import Array
from .charts import COLOURS, bin_width, columns, figure, line
from .sections import Panel, Section

TABLES = ["archive_at", "map_progress"]
_MOMENTS, _POINTS_MAX = 10, 5000
_TITLES = {"map-elites": "The map", "pareto": "The front", "novelty": "The novelties"}


def archive_sections(
    db: duckdb.DuckDBPyConnection, generations: int, search: str, has_size: bool
) -> list[Section]:
    """`has_size` says that the last objective of a front is the network's size."""
    db.execute("CREATE TEMP TABLE archived AS FROM archive")
    width = db.sql("SELECT max(len(point)) FROM archived").fetchall()[0][0]
    if not width:
        return []
    word = "objective" if search == "pareto" else "measure"
    axes = {f"point[{nth + 1}]": f"{word} {nth}" for nth in range(min(width, 2))}
    if search == "pareto" and has_size:
        axes = {
            "point[-1]": "neurons and connections",
            "point[1]": "fitness" if width == 2 else "objective 0",
        }
    axes |= {"fitness": "fitness"} if len(axes) == 1 else {}
    moments = sorted({(generations - 1) * nth // _MOMENTS for nth in range(_MOMENTS + 1)})
    shown = [_after(db, moment, list(axes)) for moment in moments]
    caption = "Each mark is a genome of the archive, coloured by its fitness. Slide to see it grow."
    caption += f" These are two of {width} {word}s." * (width > 2)
    caption += f" At most {_POINTS_MAX:,} are shown." * (len(shown[-1]["x"]) == _POINTS_MAX)
    panel = Panel(_sliding(moments, shown, *axes.values()))
    section = Section(_TITLES.get(search, "The archive"), caption, [panel])
    return [section, *_progress(db, generations)]


def _after(db: duckdb.DuckDBPyConnection, generation: int, axes: list[str]) -> dict[str, Array]:
    return columns(
        db,
        f"""SELECT {axes[0]} AS x, {axes[1]} AS y, fitness, genome_id FROM archived
        WHERE generation <= {generation} AND (evicted > {generation} OR evicted IS NULL)
        ORDER BY hash(genome_id) LIMIT {_POINTS_MAX}""",
    )


def _sliding(moments: list[int], shown: list[dict[str, Array]], x: str, y: str) -> go.Figure:
    """The axes and the colours stay the same at every moment."""
    hover = "genome %{customdata}: fitness %{marker.color:.5g}<extra></extra>"
    traces = [
        go.Scatter(
            x=rows["x"],
            y=rows["y"],
            customdata=rows["genome_id"],
            mode="markers",
            marker={
                "color": rows["fitness"],
                "coloraxis": "coloraxis",
                "size": 7,
                "symbol": "square",
            },
            hovertemplate=hover,
            visible=rows is shown[-1],
        )
        for rows in shown
    ]
    steps = [
        {
            "label": str(at),
            "method": "restyle",
            "args": ["visible", [each == at for each in moments]],
        }
        for at in moments
    ]
    slider = {
        "active": len(steps) - 1,
        "steps": steps,
        "currentvalue": {"prefix": "generation "},
        "pad": {"t": 45},
    }
    spans = {
        key: _span(np.concatenate([rows[key] for rows in shown])) for key in ("x", "y", "fitness")
    }
    colours = {
        "colorscale": "Viridis",
        "cmin": spans["fitness"][0],
        "cmax": spans["fitness"][1],
        "colorbar": {"thickness": 10},
    }
    ranges = {f"{key}axis": {"range": spans[key]} for key in "xy"}
    return figure(
        traces, x, y, height=520, showlegend=False, sliders=[slider], coloraxis=colours, **ranges
    )


def _span(values: Array) -> tuple[float, float]:
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
    margin = (high - low) / 30 or 1.0
    return float(low - margin), float(high + margin)


def _progress(db: duckdb.DuckDBPyConnection, generations: int) -> Iterator[Section]:
    rows = columns(
        db,
        f"""SELECT max(evaluations) AS x, 100 * arg_max(coverage, generation) AS coverage,
            arg_max(qd_score, generation) AS qd_score
        FROM map_progress GROUP BY generation // {bin_width(generations)} ORDER BY x""",
    )
    if len(rows["x"]):
        for title, caption, key, axis in (
            ("Coverage", "The share of the cells that have an elite.", "coverage", "cells, %"),
            (
                "QD score",
                "The sum of the elites' fitness, each less the offset.",
                "qd_score",
                "qd_score",
            ),
        ):
            chart = figure([line(rows["x"], rows[key], key, COLOURS[0])], "evaluations", axis)
            yield Section(title, caption, [Panel(chart)], is_wide=False)
