"""Charts of fitness, size and operators: of one run, and of many."""

from typing import Any

import duckdb
import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ..sql.store import literal
from .charts import (
    COLOURS,
    LEGEND_ABOVE,
    Chart,
    band,
    bin_width,
    binned,
    columns,
    figure,
    line,
    styled,
    text,
)

_OPERATORS_MAX = 20
_BIRTHS_MIN = 10  # a share of fewer would mislead
_BUDGETS = 200


def of_one_run(db: duckdb.DuckDBPyConnection, generations: int, minimise: bool) -> list[Chart]:
    width = bin_width(generations)
    rows = columns(
        db,
        f"""SELECT min(generation) AS x, {"min" if minimise else "max"}(best_fitness) AS best,
            avg(mean_nodes) AS nodes, avg(mean_connections) AS links
        FROM generations GROUP BY generation // {width} ORDER BY x""",
    )
    # A program may give -inf to a genome that crashed, which would leave no mean at all.
    finite = columns(
        db,
        f"""SELECT min(generation) AS x, avg(fitness) FILTER (isfinite(fitness)) AS mean
        FROM genomes GROUP BY generation // {width} ORDER BY x""",
    )
    own = columns(
        db,
        f"""SELECT min(generation) AS x, avg(node_count + connection_count) AS genes
        FROM lineage GROUP BY generation // {width} ORDER BY x""",
    )
    x = rows["x"]
    fitness = [
        line(x, rows["best"], "best", COLOURS[0]),
        line(x, finite["mean"], "mean", COLOURS[1]),
    ]
    sizes = [
        line(x, rows["links"], "connections", COLOURS[0]),
        line(x, rows["nodes"], "neurons", COLOURS[2]),
        line(
            own["x"], own["genes"], "both, on the champion's line", COLOURS[3], line={"dash": "dot"}
        ),
    ]
    better = "Lower" if minimise else "Higher"
    return [
        Chart(
            "Fitness",
            f"Of each generation. {better} is better. Infinity is not drawn.{binned(width)}",
            figure(fitness, "generation", "fitness", hovermode="x unified"),
        ),
        Chart(
            "Complexity",
            f"Genes in a genome, on average.{binned(width)}",
            figure(sizes, "generation", "genes", hovermode="x unified", yaxis_rangemode="tozero"),
        ),
    ]


def operators(db: duckdb.DuckDBPyConnection) -> list[Chart]:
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
    if not len(rows["operator"]):
        return []
    measures = {
        "improved": "Beat their parent, %",
        "alone": "The same, as the only change, %",
        "descendants": "Descendants ten generations on",
    }
    names = list(dict.fromkeys(rows["operator"]))[-_OPERATORS_MAX:]
    grid = make_subplots(1, 3, shared_yaxes=True, subplot_titles=list(measures.values()))
    for column, measure in enumerate(measures, 1):
        for phase, label in ((2, "second half"), (1, "first half")):
            at = (rows["phase"] == phase) & np.isin(rows["operator"], names)
            bars = go.Bar(
                x=rows[measure][at],
                y=[text(name) for name in rows["operator"][at]],
                customdata=rows["uses_alone" if measure == "alone" else "uses"][at],
                hovertemplate="%{x:.3g}, of %{customdata:,} births",
                name=label,
                legendgroup=label,
                showlegend=column == 1,
                orientation="h",
                marker_color=COLOURS[phase - 1],
            )
            grid.add_trace(bars, 1, column)
    styled(grid, 110 + 30 * len(names)).update_layout(
        showlegend=True, legend={"orientation": "h", "traceorder": "reversed", "y": -0.08}
    )
    grid.update_yaxes(type="category", categoryarray=[text(name) for name in names])
    caption = (
        "The most used operator is at the top. A birth often has several changes, so the first "
        "panel shows shared gains, and the second those that the operator caused. A bar needs "
        f"{_BIRTHS_MIN} births."
    )
    return [Chart("Operators' yield", caption, grid, is_wide=True)]


def of_many_runs(db: duckdb.DuckDBPyConnection, folders: list[str]) -> list[Chart]:
    most = db.sql("SELECT max(evaluations) FROM runs").fetchall()[0][0]
    traces: dict[str, list[Any]] = {"fitness": [], "genes": [], "solved": []}
    for at, folder in enumerate(folders):
        colour, name = COLOURS[at % len(COLOURS)], text(folder)
        rows = columns(db, _quartiles(folder, most))
        for key in ("fitness", "genes"):
            traces[key].append(band(rows["x"], rows[f"{key}_low"], rows[f"{key}_high"], colour))
            traces[key].append(line(rows["x"], rows[key], name, colour))
        steps = columns(
            db, f"FROM success_by_budget WHERE folder = {literal(folder)} ORDER BY budget"
        )
        shares = np.append(0, 100 * steps["share"])
        x, y = np.concatenate([[0], steps["budget"], [most]]), np.append(shares, shares[-1])
        traces["solved"].append(line(x, y, name, colour, line={"shape": "hv"}))
    spread = (
        "The median run, in a band of the middle half. A run that has stopped keeps its last value."
    )
    layout = {"showlegend": True, "legend": LEGEND_ABOVE}
    return [
        Chart(
            "Success by budget",
            "The share of runs solved within a number of evaluations.",
            figure(traces["solved"], "evaluations", "solved, %", yaxis_range=[-2, 102], **layout),
            is_wide=True,
        ),
        Chart(
            "Best fitness so far",
            spread,
            figure(traces["fitness"], "evaluations", "fitness", **layout),
        ),
        Chart(
            "Complexity",
            spread,
            figure(traces["genes"], "evaluations", "genes in a genome", **layout),
        ),
    ]


def _quartiles(folder: str, most: int) -> str:
    spread = (
        f"quantile_disc({key}, {share}) AS {key}{suffix}"
        for key in ("fitness", "genes")
        for suffix, share in (("", 0.5), ("_low", 0.25), ("_high", 0.75))
    )
    return f"""
        WITH own AS (FROM runs WHERE folder = {literal(folder)}), course AS (
            SELECT run, generations.evaluations, mean_nodes + mean_connections AS genes,
                if(minimise, min(generations.best_fitness) OVER so_far,
                    max(generations.best_fitness) OVER so_far) AS fitness
            FROM generations JOIN own USING (run)
            WINDOW so_far AS (PARTITION BY run ORDER BY generation)
        )
        SELECT x, {", ".join(spread)}
        FROM (SELECT DISTINCT run, {most} * range // {_BUDGETS} AS x
            FROM own, range(1, {_BUDGETS} + 1)) budgets
        ASOF JOIN course ON budgets.run = course.run AND x >= course.evaluations
        GROUP BY x ORDER BY x"""
