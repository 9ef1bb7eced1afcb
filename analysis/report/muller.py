"""Species as a Muller plot: each grows out of the middle of the one that it came from."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import duckdb
import numpy as np
import plotly.graph_objects as go

from ...kernel.codes import NOBODY
from ...kernel.numeric.arrays import Array
from .charts import bin_width, binned, columns, figure, in_whole_generations, species_style
from .sections import Panel, Section

TABLES = ["species"]
SPECIES_MAX = 80
_COLUMNS_MAX = 400
_LABEL_WIDTH, _LABEL_HEIGHT = 0.09, 6  # as a share of the run, and in per cent of the population


class Shown:
    """The largest species, each of which stands for its lesser heirs too."""

    def __init__(self, db: duckdb.DuckDBPyConnection) -> None:
        query = "SELECT species_id FROM species GROUP BY 1 ORDER BY sum(size) DESC, 1 LIMIT ?"
        shown = {species_id for (species_id,) in db.execute(query, [SPECIES_MAX]).fetchall()}
        query = "SELECT DISTINCT species_id, coalesce(parent_species_id, -1) FROM species"
        parents = sorted(db.sql(query).fetchall())
        self._stand_ins = {NOBODY: NOBODY}
        self.children: dict[int, list[int]] = defaultdict(list)
        for species_id, parent in parents:
            # A species may be missing, because a followed run keeps only some generations.
            above = self._stand_ins.get(parent, NOBODY)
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
            sizes[self._stand_ins.get(species_id, NOBODY)][at] += size
        return sizes


def species_section(db: duckdb.DuckDBPyConnection, generations: int) -> Section:
    width, shown = bin_width(generations, _COLUMNS_MAX), Shown(db)
    query = f"SELECT species_id, generation // {width} AS x, sum(size) AS size FROM species"
    sizes, children = shown.totals(columns(db, f"{query} GROUP BY ALL")), shown.children
    # The last generation is drawn up to the next, so that even a single one has a width.
    total = np.sum(list(sizes.values()), axis=0)
    floor, strips = np.zeros(len(total) + 1), defaultdict(list)
    for species_id in _stacked(NOBODY, children):
        shares = 100 * sizes[species_id] / total / (len(children[species_id]) + 1)
        ceiling = floor + np.append(shares, shares[-1])
        strips[species_id].append((floor, ceiling))
        floor = ceiling
    chart = figure(
        [_area(key, each, width) for key, each in sorted(strips.items())],
        "generation",
        "population, %",
        showlegend=False,
        height=380,
        xaxis_range=[0, generations],
        yaxis_range=[0, 100],
        annotations=list(_labels(strips, width)),
    )
    caption = (
        "Each species' share of the population, with its number. One that is founded grows out "
        f"of its parent.{shown.caption}{binned(width)}"
    )
    return Section("Species", caption, [Panel(in_whole_generations(chart, generations))])


def _labels(strips: dict[int, list[tuple[Array, Array]]], width: int) -> Iterator[dict[str, Any]]:
    """Each species' number where it is thickest, unless a thicker one's is too near."""
    places = []
    for species_id, own in strips.items():
        low, high = np.array(own).transpose(1, 0, 2)
        # Between two generations, and not at the edges of the chart.
        low, high = ((edge[:, 1:] + edge[:, :-1]) / 2 for edge in (low, high))
        along = (np.arange(low.shape[1]) + 0.5) / low.shape[1]
        room = (high - low) * (abs(along - 0.5) < 0.5 - _LABEL_WIDTH / 3)
        strip, at = np.unravel_index((room - abs(along - 0.5)).argmax(), room.shape)
        middle = (low[strip, at] + high[strip, at]) / 2
        places.append((room[strip, at], along[at], middle, (at + 0.5) * width, species_id))
    taken: list[tuple[float, float]] = []
    for thickness, share, y, x, species_id in sorted(places, reverse=True):
        is_free = all(abs(share - a) > _LABEL_WIDTH or abs(y - b) > _LABEL_HEIGHT for a, b in taken)
        if is_free and thickness >= _LABEL_HEIGHT / 2 and species_id != NOBODY:
            taken.append((share, y))
            yield {"x": x, "y": y, "text": str(species_id), "showarrow": False}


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
