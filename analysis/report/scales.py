"""A logarithmic scale for scores, which may be zero or negative."""

import numpy as np
import plotly.graph_objects as go

from ...kernel.numeric.arrays import Array
from .sections import Panel

_TICKS_MAX = 9


def with_log_switch(figure: go.Figure, title: str = "") -> Panel:
    """It starts on the scale that gives most of its lines clearly more room."""
    traces = [trace for trace in figure.data if not trace.yaxis]
    values, lines = _scores(traces), _scores([trace for trace in traces if not trace.fill])
    if len(np.unique(lines)) < 2:
        return Panel(figure, title)
    logged = go.Figure(figure)
    if values.min() > 0:
        logged.update_layout(yaxis_type="log")
        moved = np.log10(lines)
    else:
        unit = 10 ** np.floor(np.log10(np.quantile(np.abs(values[values != 0]), 0.05)))
        _redraw_symmetric(logged, values, unit)
        moved = _symmetric(lines, unit)
    return Panel(figure, title, logged, _room(moved) > 2 * _room(lines))


def _scores(traces: list[go.Scatter]) -> Array:
    values: Array = np.concatenate([[], *(np.asarray(trace.y, float) for trace in traces)])
    return values[np.isfinite(values)]


def _room(values: Array) -> float:
    """The share of the axis that all but the extreme fifth of the values take."""
    low, high = np.quantile(values, [0.1, 0.9])
    return float((high - low) / (np.ptp(values) or 1))


def _symmetric(values: Array, unit: float) -> Array:
    """Logarithmic on both sides of zero, and straight within `unit` of it."""
    return np.sign(values) * (np.log10(np.abs(values) + unit) - np.log10(unit))  # type: ignore[no-any-return]


def _redraw_symmetric(figure: go.Figure, values: Array, unit: float) -> None:
    """Plotly has no such axis, so the values are moved, and the ticks and hovers keep the true."""
    for trace in figure.data:
        if not trace.yaxis:
            true = np.asarray(trace.y, float)
            trace.update(y=_symmetric(true, unit), customdata=true)
            if trace.hoverinfo != "skip":
                trace.update(hovertemplate="%{customdata:.6g}")
    powers = 10 ** np.arange(np.log10(unit), np.log10(np.abs(values).max()) + 1)
    powers = powers[:: -(-2 * len(powers) // _TICKS_MAX)]
    ticks = np.concatenate([-powers, [0], powers])
    labels = [f"{tick:g}" for tick in ticks]
    figure.update_layout(yaxis={"tickvals": _symmetric(ticks, unit), "ticktext": labels})
