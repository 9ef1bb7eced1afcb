"""What a page is made of."""

from collections.abc import Sequence
from typing import NamedTuple

import plotly.graph_objects as go


class Panel(NamedTuple):
    """One chart."""

    figure: go.Figure
    title: str = ""
    log_figure: go.Figure | None = None  # the same on a logarithmic scale, which a switch shows
    starts_log: bool = False


class Listing(NamedTuple):
    heading: Sequence[str]
    rows: Sequence[Sequence[object]]


class Section(NamedTuple):
    title: str  # by which a page that follows a run knows it again
    caption: str
    panels: Sequence[Panel] = ()
    listing: Listing | None = None
    ancestors: str | None = None  # the steps of the slider, packed
    is_wide: bool = True


class Page(NamedTuple):
    title: str
    subtitle: str
    facts: dict[str, str]
    remarks: Sequence[str]
    sections: Sequence[Section]
