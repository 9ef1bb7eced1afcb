"""Charts of what a controller saw, chose and allotted."""

import duckdb
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ...kernel.codes import Parameter
from .charts import (
    COLOURS,
    Chart,
    band,
    bin_width,
    binned,
    columns,
    figure,
    line,
    species_style,
    styled,
    text,
)
from .muller import Shown

_COLUMNS_MAX = 400


def controller_charts(db: duckdb.DuckDBPyConnection, generations: int) -> list[Chart]:
    width = bin_width(generations, _COLUMNS_MAX)
    found = (_inputs(db, width), _outputs(db, width), _allotments(db, width))
    return [chart for chart in found if chart]


def _inputs(db: duckdb.DuckDBPyConnection, width: int) -> Chart | None:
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
    return Chart(
        "What the controller saw", f"Its inputs, from -1 to 1.{binned(width)}", chart, True
    )


def _outputs(db: duckdb.DuckDBPyConnection, width: int) -> Chart | None:
    rows = columns(
        db,
        f"""SELECT parameter, min(generation) AS x, median(value) AS value,
            quantile_cont(value, 0.1) AS low, quantile_cont(value, 0.9) AS high
        FROM meta_actions WHERE parameter <> 'offspring'
        GROUP BY parameter, generation // {width} ORDER BY x""",
    )
    names = [name for name in Parameter.labels() if name in rows["parameter"]]
    if not names:
        return None
    across = 3 if len(names) % 3 == 0 else min(len(names), 4)
    down = -(-len(names) // across)
    grid = make_subplots(down, across, subplot_titles=names, vertical_spacing=0.3 / down)
    for at, name in enumerate(names):
        x, value, low, high = (rows[key][rows["parameter"] == name] for key in list(rows)[1:])
        traces = [
            band(x, low, high, COLOURS[0]),
            line(x, value, name, COLOURS[0], line={"width": 1.5}),
        ]
        grid.add_traces(traces, 1 + at // across, 1 + at % across)
    caption = (
        "By generation. Where species have their own, the median, in a band of the middle 80%."
    )
    return Chart("What it chose", caption + binned(width), styled(grid, 40 + 170 * down), True)


def _allotments(db: duckdb.DuckDBPyConnection, width: int) -> Chart | None:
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
    return Chart("What it allotted", caption, chart, True)
