"""Species as a Muller plot: each grows out of the middle of the one that it came from."""

from collections import defaultdict
from collections.abc import Iterator

import duckdb
import numpy as np
import plotly.graph_objects as go

from ...kernel.arrays import Array
from ...kernel.events import NOBODY
from .charts import Chart, bin_width, binned, columns, figure, species_style

SPECIES_MAX = 80
_COLUMNS_MAX = 400


def species_chart(db: duckdb.DuckDBPyConnection, generations: int) -> Chart:
    width = bin_width(generations, _COLUMNS_MAX)
    parents = dict(
        db.sql(
            "SELECT species_id, coalesce(parent_species_id, -1) FROM species_foundings"
        ).fetchall()
    )
    rows = columns(
        db,
        f"SELECT species_id, generation // {width} AS x, sum(size) AS size "
        "FROM species GROUP BY ALL",
    )
    ids, bins = rows["species_id"].astype(int), rows["x"].astype(int)
    areas = np.bincount(ids, rows["size"])
    shown = set(np.argsort(-areas, kind="stable")[:SPECIES_MAX].tolist())
    stand_ins, children = _stand_ins(parents, shown)
    sizes: dict[int, Array] = defaultdict(lambda: np.zeros(bins.max() + 1))
    for species_id, at, size in zip(ids.tolist(), bins, rows["size"], strict=True):
        sizes[stand_ins[species_id]][at] += size
    total, floor = sum(sizes.values()), np.zeros(bins.max() + 1)
    strips = defaultdict(list)
    for species_id in _stacked(NOBODY, children):
        ceiling = floor + 100 * sizes[species_id] / total / (len(children[species_id]) + 1)
        strips[species_id].append((floor, ceiling))
        floor = ceiling
    traces = [_area(key, each, width) for key, each in sorted(strips.items())]
    caption = "Each species' share of the population. One that is founded grows out of its parent."
    if len(parents) > len(shown):
        caption += (
            f" Of {len(parents):,}, the {len(shown)} largest are shown, each with its lesser heirs."
        )
    layout = {"showlegend": False, "yaxis_range": [0, 100], "height": 380}
    chart = figure(
        traces,
        "generation",
        "population, %",
        xaxis_range=[0, max(len(floor) - 1, 1) * width],
        **layout,
    )
    return Chart("Species", caption + binned(width), chart, is_wide=True)


def _stand_ins(
    parents: dict[int, int], shown: set[int]
) -> tuple[dict[int, int], dict[int, list[int]]]:
    """For each species, itself or its nearest ancestor that is shown; and the children of those."""
    stand_ins, children = {NOBODY: NOBODY}, defaultdict(list)
    for species_id, parent in sorted(parents.items()):
        stand_ins[species_id] = species_id if species_id in shown else stand_ins[parent]
        if species_id in shown:
            children[stand_ins[parent]].append(species_id)
    return stand_ins, children


def _stacked(species_id: int, children: dict[int, list[int]]) -> Iterator[int]:
    """From the bottom up. A species is cut into strips, with a child between each two."""
    yield species_id
    for child in children[species_id]:
        yield from _stacked(child, children)
        yield species_id


def _area(species_id: int, strips: list[tuple[Array, Array]], width: int) -> go.Scatter:
    alive = np.flatnonzero(strips[0][1] > strips[0][0])
    span = (
        np.arange(max(alive[0] - 1, 0), min(alive[-1] + 2, len(strips[0][0])))
        if len(alive)
        else alive
    )
    x = np.concatenate([span, span[::-1], [np.nan]] * len(strips)) * width
    y = np.concatenate([[*low[span], *high[span][::-1], np.nan] for low, high in strips])
    name, colour = species_style(species_id)
    return go.Scatter(
        x=x.astype(np.float32),
        y=y.astype(np.float32),
        name=name,
        fill="toself",
        fillcolor=colour,
        mode="none",
        hoveron="fills",
        hoverinfo="name",
        hoverlabel={"namelength": -1},
    )
