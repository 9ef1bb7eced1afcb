"""Species as a Muller plot: each grows out of the middle of the one that it came from."""

from collections import defaultdict
from collections.abc import Iterator

import duckdb
import numpy as np
import plotly.graph_objects as go

from ...kernel.codes import NOBODY
from ...kernel.numeric.arrays import Array
from .charts import Chart, bin_width, binned, columns, figure, species_style

SPECIES_MAX = 80
_COLUMNS_MAX = 400


class Shown:
    """The largest species, each of which stands for its lesser heirs too."""

    def __init__(self, db: duckdb.DuckDBPyConnection) -> None:
        query = "SELECT species_id FROM species GROUP BY 1 ORDER BY sum(size) DESC, 1 LIMIT ?"
        shown = {species_id for (species_id,) in db.execute(query, [SPECIES_MAX]).fetchall()}
        query = "SELECT species_id, coalesce(parent_species_id, -1) FROM species_foundings"
        parents = sorted(db.sql(query).fetchall())
        self._stand_ins = {NOBODY: NOBODY}
        self.children: dict[int, list[int]] = defaultdict(list)
        for species_id, parent in parents:
            above = self._stand_ins[parent]
            self._stand_ins[species_id] = species_id if species_id in shown else above
            if species_id in shown:
                self.children[above].append(species_id)
        words = f"the {len(shown)} largest are shown, each with its lesser heirs"
        self.caption = f" Of {len(parents):,}, {words}." if len(parents) > len(shown) else ""

    def totals(self, rows: dict[str, Array]) -> dict[int, Array]:
        """For each that is shown, the sum of `size` in each bin `x`."""
        ids, bins = rows["species_id"].astype(int), rows["x"].astype(int)
        sizes: dict[int, Array] = defaultdict(lambda: np.zeros(bins.max() + 1))
        for species_id, at, size in zip(ids.tolist(), bins, rows["size"], strict=True):
            sizes[self._stand_ins[species_id]][at] += size
        return sizes


def species_chart(db: duckdb.DuckDBPyConnection, generations: int) -> Chart:
    width, shown = bin_width(generations, _COLUMNS_MAX), Shown(db)
    query = f"SELECT species_id, generation // {width} AS x, sum(size) AS size FROM species"
    sizes, children = shown.totals(columns(db, f"{query} GROUP BY ALL")), shown.children
    total = np.sum(list(sizes.values()), axis=0)
    floor = np.zeros(len(total))
    strips = defaultdict(list)
    for species_id in _stacked(NOBODY, children):
        ceiling = floor + 100 * sizes[species_id] / total / (len(children[species_id]) + 1)
        strips[species_id].append((floor, ceiling))
        floor = ceiling
    traces = [_area(key, each, width) for key, each in sorted(strips.items())]
    caption = "Each species' share of the population. One that is founded grows out of its parent."
    layout = {"showlegend": False, "yaxis_range": [0, 100], "height": 380}
    chart = figure(
        traces,
        "generation",
        "population, %",
        xaxis_range=[0, max(len(floor) - 1, 1) * width],
        **layout,
    )
    return Chart("Species", caption + shown.caption + binned(width), chart, is_wide=True)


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
