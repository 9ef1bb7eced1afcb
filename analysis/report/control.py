"""Charts of what a controller saw, chose and allotted."""

import duckdb
import numpy as np
import plotly.graph_objects as go

from ...kernel.codes import Parameter
from .charts import (
    COLOURS,
    band,
    bin_width,
    binned,
    columns,
    figure,
    in_whole_generations,
    line,
    species_style,
    text,
)
from .muller import Shown
from .sections import Panel, Section

TABLES = ["controller_steps", "parameters", "meta_actions"]
_COLUMNS_MAX = 400


def controller_sections(db: duckdb.DuckDBPyConnection, generations: int) -> list[Section]:
    width = bin_width(generations, _COLUMNS_MAX)
    found = (_inputs(db, width), _outputs(db, generations, width), _allotments(db, width))
    return [section for section in found if section]


def _inputs(db: duckdb.DuckDBPyConnection, width: int) -> Section | None:
    rows = columns(
        db,
        f"""SELECT name, min(generation) AS x, round(avg(value), 3) AS value FROM controller_steps
        WHERE role = 'input' AND species_id IS NULL
        GROUP BY name, generation // {width} ORDER BY ALL""",
    )
    if not len(rows["x"]):
        return None
    heat = go.Heatmap(
        x=rows["x"],
        y=[text(name) for name in rows["name"]],
        z=rows["value"],
        zmin=-1,
        zmax=1,
        colorscale=[[0, "#dc2626"], [0.5, "#f8fafc"], [1, "#1d4ed8"]],
        colorbar={"thickness": 10},
        hovertemplate="%{y} at %{x}: %{z}<extra></extra>",
    )
    height = 90 + 17 * len(set(rows["name"]))
    chart = figure(
        [heat], "generation", "", height=height, yaxis={"autorange": "reversed", "dtick": 1}
    )
    caption = f"Its inputs, from -1 to 1.{binned(width)}"
    return Section("What the controller saw", caption, [Panel(chart)])


def _outputs(db: duckdb.DuckDBPyConnection, generations: int, width: int) -> Section | None:
    rows = columns(
        db,
        f"""SELECT parameter, generation // {width} AS bin, arg_min(value, generation) AS value,
            min(lowest) AS low, max(highest) AS high FROM parameters GROUP BY ALL""",
    )
    edges, panels = np.append(np.arange(0, generations, width), generations), []
    for name in Parameter.labels():
        if not (at := rows["parameter"] == name).any():
            continue
        # A bin without a row stays a gap, as the controller had let go of the parameter.
        levels = np.full((3, len(edges) - 1), np.nan)
        levels[:, rows["bin"][at].astype(int)] = [rows[key][at] for key in ("value", "low", "high")]
        x, (value, low, high) = edges.repeat(2)[1:-1], levels.repeat(2, axis=1)
        traces = [band(x, low, high, COLOURS[0]), line(x, value, name, COLOURS[0])]
        chart = figure(traces, "", "", height=150, showlegend=False)
        panels.append(Panel(in_whole_generations(chart, generations), name))
    caption = (
        "By the generation after which it was set. Where species have their own values, the line "
        f"is their median, in a band of them all.{binned(width)}"
    )
    return Section("What it chose", caption, panels) if panels else None


def _allotments(db: duckdb.DuckDBPyConnection, width: int) -> Section | None:
    rows = columns(
        db,
        f"""SELECT species_id, generation // {width} AS x, sum(value) AS size
        FROM meta_actions WHERE parameter = 'offspring' GROUP BY ALL""",
    )
    if not len(rows["x"]):
        return None
    bars, shown = [], Shown(db)
    for species_id, offspring in sorted(shown.totals(rows).items()):
        (bins,), (name, colour) = offspring.nonzero(), species_style(species_id)
        style = {"color": colour, "line_width": 0}
        bars.append(go.Bar(x=bins * width, y=offspring[bins], name=name, marker=style))
    layout = {"barmode": "stack", "barnorm": "percent", "bargap": 0, "showlegend": False}
    chart = figure(bars, "generation", "offspring, %", **layout)
    caption = f"The offspring of each species.{shown.caption}{binned(width)}"
    return Section("What it allotted", caption, [Panel(chart)])
