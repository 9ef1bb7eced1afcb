"""Charts of what `rewind` and `whatif` have found."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from ...kernel.numeric.arrays import Array
from ...replay.futures.store import saved_findings
from ...replay.read.tape import Tape
from .charts import COLOURS, band, figure, line
from .sections import Panel, Section


def future_sections(tape: Tape) -> list[Section]:
    draw = {"rewind": _rewind, "whatif": _what_if}
    return [
        draw[found["kind"]](found)
        for found in saved_findings(tape).values()
        if found["kind"] in draw
    ]


def _columns(points: list[dict[str, Any]]) -> list[Array]:
    """Generations, and in per cent the chances and both ends of their intervals."""
    rows = [
        (p["generation"], 100 * p["solved"] / p["replays"], 100 * p["low"], 100 * p["high"])
        for p in points
    ]
    return list(np.array(rows).T)


def _rewind(found: dict[str, Any]) -> Section:
    x, chance, low, high = _columns(found["points"])
    traces = [
        band(x, low, high, COLOURS[0]),
        line(x, chance, "chance", COLOURS[0]).update(mode="lines+markers"),
    ]
    chart = figure(
        traces,
        "replayed from generation",
        "chance of success, %",
        showlegend=False,
        yaxis={"range": [-3, 103]},
    )
    return Section("When success became likely", " ".join(found["words"]), [Panel(chart)])


def _what_if(found: dict[str, Any]) -> Section:
    _, chance, low, high = _columns([found["with"], found["without"]])
    errors = {"array": high - chance, "arrayminus": chance - low}
    bars = go.Bar(x=["with", "without"], y=chance, error_y=errors, marker_color=COLOURS[:2])
    chart = figure([bars], "", "chance of success, %", yaxis={"range": [0, 103]})
    return Section("What if", " ".join(found["words"]), [Panel(chart)], is_wide=False)
