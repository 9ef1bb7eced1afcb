"""A genome as an SVG picture: inputs at the left, outputs at the right, and neurons by depth."""

import html
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..genes import Connection, Genome, Node

POSITIVE, NEGATIVE, MARKED = "#2563eb", "#dc2626", "#f59e0b"
NEURONS_MAX, LINKS_MAX = 300, 1500  # past these a picture says little, so the weakest are left out
_IDLE_INPUTS_MAX = 12  # of more inputs than this, those with no connection are left out
_COLUMN, _ROW, _INPUT_ROW, _RADIUS, _LETTER, _NAME_MAX = 90, 52, 30, 13, 6.6, 24
_SPAN_MIN, _DEEP_HEIGHT = 320, 380  # a deep network needs height too, for the links that skip
_TALL_SPAN = 560  # and a tall one needs width, for its links to part
_FILLS = {"input": "#e2e8f0", "output": "#bbf7d0", "hidden": "#ffffff", "ltc": "#ddd6fe"}
_REMOVED = 'stroke="#0f172a" stroke-width="2.5" stroke-dasharray="1 5" stroke-linecap="round"'
_NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class _Point(NamedTuple):
    x: float
    y: float


def draw_genome(
    genome: Genome,
    inputs: int,
    outputs: int,
    names: Sequence[str],
    marked: Collection[int] = (),
    forms: Sequence[str] = (),
    removed: Collection[int] = (),
) -> str:
    """`names` are of the inputs and outputs. `marked` genes are highlighted, and `removed` dotted.

    Each of the `forms` is a text around a name, which stands at its `{}`, and is never cut short.
    """
    links, shown = _strongest(genome, inputs, outputs)
    columns = _columns(links, shown, inputs, outputs)
    labels = {at: _label(at, inputs, names) for at in shown if at < inputs + outputs}
    if forms:
        labels = {at: forms[at].format(label) for at, label in labels.items()}
    left, right = (
        _LETTER * max((len(labels[at]) for at in side), default=0) + 2.5 * _RADIUS
        for side in (columns[0], columns[-1])
    )
    height = max(_INPUT_ROW * (len(columns[0]) + 1), _ROW * (max(map(len, columns[1:])) + 1))
    span = max(_COLUMN * (len(columns) - 1), _SPAN_MIN, min(height // 2, _TALL_SPAN))
    height = max(height, min(span // 2, _DEEP_HEIGHT))
    points = {
        node_id: _Point(left + span * at / (len(columns) - 1), height * _place(row, at, column))
        for at, column in enumerate(columns)
        for row, node_id in enumerate(column)
    }
    nodes = {node.id: node for node in genome.nodes}
    marks = dict.fromkeys(marked, "changed") | dict.fromkeys(removed, "removed")
    parts = [_link(link, points, marks.get(link.innovation)) for link in links]
    parts += [
        _node(at, nodes.get(at), p, labels.get(at), at < inputs, marks.get(at))
        for at, p in points.items()
    ]
    if hidden := len(genome.connections) - len(links):
        parts.append(
            f'<text x="4" y="12" fill="#64748b">{hidden:,} weaker connections not shown</text>'
        )
    width = round(left + span + right)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11" '
        f'style="max-width:100%;height:auto;background:#fff">{"".join(parts)}</svg>'
    )


def _place(row: int, at: int, column: list[int]) -> float:
    """Columns are staggered a little, so that a link which skips one seldom crosses its neurons."""
    return (row + 1 + (0.3 if at % 2 else 0.0) * (at % 4 - 2) * (len(column) < 3)) / (
        len(column) + 1
    )


def _strongest(genome: Genome, inputs: int, outputs: int) -> tuple[list[Connection], set[int]]:
    few_inputs = range(inputs if inputs <= _IDLE_INPUTS_MAX else 0)
    neurons = set(range(inputs, inputs + min(outputs, NEURONS_MAX // 2)))
    links: list[Connection] = []
    for link in sorted(genome.connections, key=lambda link: (not link.enabled, -abs(link.weight))):
        new = {end for end in (link.source, link.target) if end >= inputs} - neurons
        if len(links) < LINKS_MAX and len(neurons) + len(new) <= NEURONS_MAX:
            neurons |= new
            links.append(link)
    neurons.update(node.id for node in genome.nodes[: NEURONS_MAX - len(neurons)])
    return links[::-1], {*few_inputs, *neurons, *(link.source for link in links)}


def _columns(
    links: list[Connection], shown: set[int], inputs: int, outputs: int
) -> list[list[int]]:
    sources = defaultdict(list)
    for link in sorted(links, key=lambda link: link.innovation):
        sources[link.target].append(link.source)
    depths: dict[int, int] = {}

    def depth(node_id: int) -> int:
        if node_id >= inputs + outputs and node_id not in depths:
            depths[node_id] = 0  # which cuts any loop through it
            depths[node_id] = 1 + max(map(depth, sources[node_id]), default=0)
        return depths.get(node_id, 0)

    ordered = sorted(shown)
    columns: list[list[int]] = [[] for _ in range(2 + max(map(depth, ordered), default=0))]
    for node_id in ordered:
        columns[-1 if inputs <= node_id < inputs + outputs else depth(node_id)].append(node_id)
    heights: dict[int, float] = {}
    for column in columns[:-1]:  # a neuron goes near its sources, so that fewer links cross
        column.sort(key=lambda at: _mean([heights[s] for s in sources[at] if s in heights]))
        heights |= {at: (row + 1) / (len(column) + 1) for row, at in enumerate(column)}
    return columns


def _mean(values: list[float]) -> float:
    return sum(values) / len(values) if values else 0.5


def _label(node_id: int, inputs: int, names: Sequence[str]) -> str:
    plain = f"in {node_id}" if node_id < inputs else f"out {node_id - inputs}"
    name = _NOT_IN_XML.sub(" ", names[node_id]) if node_id < len(names) else plain
    return name if len(name) <= _NAME_MAX else f"{name[: _NAME_MAX - 1]}…"


def _link(link: Connection, points: dict[int, _Point], mark: str | None) -> str:
    (x, y), (to_x, to_y) = points[link.source], points[link.target]
    if link.source == link.target:
        curve = "c-28 -40 28 -40 0 0"
    elif to_x > x:
        middle = (x + to_x) / 2
        curve = f"C{middle:.0f} {y:.0f} {middle:.0f} {to_y:.0f} {to_x:.0f} {to_y:.0f}"
    else:  # it leaves to the right and enters from the left, as all links do
        curve = f"C{x + 70:.0f} {y - 45:.0f} {to_x - 70:.0f} {to_y - 45:.0f} {to_x:.0f} {to_y:.0f}"
    path = f'<path d="M{x:.0f} {y:.0f}{curve}" fill="none"'
    width = 0.6 + min(abs(link.weight), 8.0) * 0.45
    colour = POSITIVE if link.weight >= 0 else NEGATIVE
    style = f'stroke="{colour}" stroke-width="{width:.1f}" opacity=".75"'
    style = style if link.enabled else 'stroke="#94a3b8" stroke-dasharray="3 4"'
    title = f"connection {link.innovation}: {link.weight:.3g}{'' if link.enabled else ', disabled'}"
    if mark == "removed":
        style, title = _REMOVED, f"{title}, removed"
    halo = f'{path} stroke="{MARKED}" stroke-width="{width + 5:.0f}" opacity=".45"/>' * bool(mark)
    ends = f'data-source="{link.source}" data-target="{link.target}"'
    return f"<g {ends}>{halo}{path} {style}><title>{title}</title></path></g>"


def _node(
    node_id: int, node: Node | None, at: _Point, label: str | None, is_input: bool, mark: str | None
) -> str:
    kind = node.kind if node else "input"
    edge = f'stroke="{MARKED}" stroke-width="4"' if mark else 'stroke="#334155"'
    edge = _REMOVED if mark == "removed" else edge
    bias = f", bias {node.bias:.3g}" if node and node.bias is not None else ""
    parts = [
        f'<circle cx="{at.x:.0f}" cy="{at.y:.0f}" r="{_RADIUS}" fill="{_FILLS[kind]}" {edge}>'
        f"<title>node {node_id}{bias}</title></circle>"
    ]
    if node:
        function = "ltc" if kind == "ltc" else re.sub("^(steep|sharp|own)_", "", node.activation)
        function += "" if node.aggregation == "sum" else f" of {node.aggregation}"
        parts.append(_text(at.x, at.y + _RADIUS + 11, "middle", function, 'font-size="9"'))
    if label is None:
        parts.append(_text(at.x, at.y + 3, "middle", str(node_id), 'font-size="8"'))
    else:
        shift, anchor = (-1.5, "end") if is_input else (1.5, "start")
        parts.append(_text(at.x + shift * _RADIUS, at.y + 4, anchor, label, ""))
    name = html.escape(label or f"node {node_id}")
    return f'<g data-node="{node_id}" data-name="{name}">{"".join(parts)}</g>'


def _text(x: float, y: float, anchor: str, words: str, style: str) -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="#334155"'
    return f"<text {place} {style}>{html.escape(words)}</text>"
