"""What the report's charts have in common."""

import html
import math
from typing import Any

import duckdb
import numpy as np
import plotly.graph_objects as go

from ...kernel.numeric.arrays import Array

POINTS_MAX = 1000  # along a run; longer ones are shown in bins of generations
COLOURS = (
    *("#2563eb", "#ea580c", "#16a34a", "#9333ea", "#dc2626", "#0891b2", "#ca8a04", "#db2777"),
    *("#4f46e5", "#65a30d", "#0d9488", "#78716c"),
)
_AXIS = {"gridcolor": "#eef2f7", "zerolinecolor": "#cbd5e1", "automargin": True}
_TEMPLATE = {
    "layout": {
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#334155"},
        "colorway": COLOURS,
        "margin": {"l": 10, "r": 30, "t": 10, "b": 10},
        "modebar": {"orientation": "v"},
        "plot_bgcolor": "#fff",
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}
_LEGEND_ABOVE = {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"}


def figure(traces: list[Any], x: str, y: str, **layout: Any) -> go.Figure:
    usual = {"template": _TEMPLATE, "height": 340, "legend": _LEGEND_ABOVE}
    return go.Figure(traces, usual | layout).update_layout(xaxis_title=x, yaxis_title=y)


def text(name: object) -> str:
    """Plotly reads tags and entities in labels."""
    return html.escape(str(name), quote=False)


def species_style(species_id: int) -> tuple[str, str]:
    """Its name and colour, the same in every chart. NOBODY stands for all the lesser ones."""
    if species_id < 0:
        return "lesser species", "#cbd5e1"
    shade = 0.5 + 0.15 * (species_id // len(COLOURS) % 3)
    return f"species {species_id}", faded(COLOURS[species_id % len(COLOURS)], shade)


def faded(colour: str, opacity: float) -> str:
    return "rgba({},{},{},{})".format(*bytes.fromhex(colour[1:]), opacity)


def line(x: Array, y: Array, name: str, colour: str, **others: Any) -> go.Scatter:
    style = {"color": colour, "width": 2} | others.pop("line", {})
    mode = "lines" if len(x) > 1 else "markers"
    return go.Scatter(x=x, y=y, name=name, mode=mode, line=style, **others)


def stairs(x: Array, y: Array, name: str, colour: str, **style: Any) -> go.Scatter:
    """For a value that holds until it is replaced. A slope would show values that never were."""
    return line(x, y, name, colour, line={"shape": "hv", **style})


def band(x: Array, low: Array, high: Array, colour: str, **others: Any) -> go.Scatter:
    known = np.isfinite(low) & np.isfinite(high)
    outline = np.append(x[known], x[known][::-1]), np.append(low[known], high[known][::-1])
    quiet = {"hoverinfo": "skip", "showlegend": False, "mode": "none"}
    return go.Scatter(
        x=outline[0], y=outline[1], fill="toself", fillcolor=faded(colour, 0.16), **quiet | others
    )


def columns(connection: duckdb.DuckDBPyConnection, query: str) -> dict[str, Array]:
    """NULL, and a number that no axis could show, become NaN."""
    found = {}
    for name, values in connection.sql(query).fetchnumpy().items():
        if values.dtype.kind == "O":
            found[name] = np.asarray(values)
        else:
            numbers = np.ma.filled(values.astype(np.float64), np.nan)
            found[name] = np.where(np.abs(numbers) < 1e300, numbers, np.nan)
    return found


def bin_width(generations: int, points: int = POINTS_MAX) -> int:
    return max(1, math.ceil(generations / points))


def binned(width: int) -> str:
    """A remark for a caption."""
    return f" Each point stands for {width:,} generations." if width > 1 else ""


def in_whole_generations(chart: go.Figure, generations: int) -> go.Figure:
    """Along a short run, Plotly would put ticks between the generations."""
    return chart.update_xaxes(dtick=1) if generations <= 6 else chart
