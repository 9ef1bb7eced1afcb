"""Charts of what each operator brought."""

from collections.abc import Iterator

import duckdb
import numpy as np
import plotly.graph_objects as go

from .charts import COLOURS, columns, figure, text
from .sections import Panel, Section

TABLES = ["operator_yield"]
_OPERATORS_MAX = 20
_BIRTHS_MIN = 10  # a share of fewer would mislead
_MEASURES = {
    "improved": "Beat their parent, %",
    "alone": "The same, as the only change, %",
    "descendants": "Descendants ten generations on",
}


def operator_sections(db: duckdb.DuckDBPyConnection) -> Iterator[Section]:
    rows = columns(
        db,
        f"""SELECT operator, phase, sum(births) AS uses, sum(births_alone) AS uses_alone,
            if(uses < {_BIRTHS_MIN}, NULL, 100 * weighted_avg(improved, births)) AS improved,
            if(uses_alone < {_BIRTHS_MIN}, NULL, 100 * weighted_avg(improved_alone, births_alone))
                AS alone,
            if(uses < {_BIRTHS_MIN}, NULL, weighted_avg(mean_descendants, births)) AS descendants
        FROM operator_yield() GROUP BY 1, 2
        ORDER BY sum(sum(births)) OVER (PARTITION BY operator), 1""",
    )
    names, panels = list(dict.fromkeys(rows["operator"]))[-_OPERATORS_MAX:], []
    for measure, title in _MEASURES.items():
        bars = []
        for phase, label in ((2, "second half"), (1, "first half")):
            at = (rows["phase"] == phase) & np.isin(rows["operator"], names)
            bars.append(
                go.Bar(
                    x=rows[measure][at],
                    y=[text(name) for name in rows["operator"][at]],
                    customdata=rows["uses_alone" if measure == "alone" else "uses"][at],
                    hovertemplate="%{x:.3g}, of %{customdata:,} births",
                    name=label,
                    orientation="h",
                    marker_color=COLOURS[phase - 1],
                )
            )
        if np.isfinite(rows[measure]).any():
            chart = figure(bars, "", "", height=90 + 30 * len(names))
            chart.update_yaxes(type="category", categoryarray=[text(name) for name in names])
            panels.append(Panel(chart.update_legends(traceorder="reversed"), title))
    caption = (
        "The most used operator is at the top. A birth often has several changes, which share its "
        "gain. Only where it was the only change did the operator "
        f"cause it. A bar needs {_BIRTHS_MIN} births."
    )
    if panels:
        yield Section("Operators' yield", caption, panels)
