"""Questions about how the draft is wired. The answers are marks on its nodes."""

from ..arrays import Array, Record
from ..edits import Draft
from ..jit import inlined
from .bench import Bench


@inlined
def clear_marks(tally: Record) -> int:
    """Returns the value that marks a node from now on."""
    tally.mark += 1
    return tally.mark  # type: ignore[no-any-return]


@inlined
def spread(draft: Draft, marks: Array, mark: int, downstream: bool, enabled_only: bool) -> None:
    """Mark all that the marked nodes reach, or all that reaches them."""
    spreading = True
    while spreading:
        spreading = False
        for at in range(draft.extent.connections):
            gene = draft.connections[at]
            near, far = (gene.source, gene.target) if downstream else (gene.target, gene.source)
            is_open = (gene.enabled != 0) | (not enabled_only)
            reaches = (marks[near] == mark) & (marks[far] != mark) & is_open
            marks[far] = mark if reaches else marks[far]
            spreading |= reaches


@inlined
def bar_partners(bench: Bench, node_id: int, as_sources: bool) -> int:
    """Mark the nodes that may not become sources, or targets, of this one. Returns the mark."""
    mark = clear_marks(bench.log.tally)
    _bar(bench.draft, bench.marks, mark, node_id, as_sources, bench.knobs.recurrent)
    return mark


@inlined
def _bar(
    draft: Draft, marks: Array, mark: int, node_id: int, as_sources: bool, loops: bool
) -> None:
    if not loops:
        # Disabled genes count toward a cycle, so that any gene can safely be enabled again.
        marks[node_id] = mark
        spread(draft, marks, mark, as_sources, False)
    for at in range(draft.extent.connections):
        gene = draft.connections[at]
        own, partner = (gene.target, gene.source) if as_sources else (gene.source, gene.target)
        marks[partner] = mark if own == node_id else marks[partner]


@inlined
def survey_sensors(draft: Draft, tally: Record, marks: Array, sensors: Array) -> None:
    """Set `used` on the sensors that the run started with, or that the genome has a gene from."""
    mark, is_open = clear_marks(tally), False
    for at in range(len(sensors)):
        is_open |= not sensors[at].given
    for at in range(draft.extent.connections if is_open else 0):
        marks[draft.connections[at].source] = mark
    for at in range(len(sensors)):
        sensor = sensors[at]
        sensor.used = sensor.given
        for node_id in range(sensor.start, sensor.start if sensor.given else sensor.stop):
            sensor.used |= marks[node_id] == mark
