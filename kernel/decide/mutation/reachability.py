"""Questions about how the draft is wired. The answers are marks on its nodes."""

from ...genes.edits import Draft
from ...numeric.arrays import Array
from ...numeric.jit import inlined
from .edit_log import Counts
from .workspace import Workspace


@inlined
def clear_marks(counts: Counts) -> int:
    """Unmark all nodes, and return the value that marks one from now on."""
    counts.mark += 1
    return counts.mark


@inlined
def spread_marks(
    draft: Draft, marks: Array, mark: int, downstream: bool, enabled_only: bool
) -> None:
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
def bar_partners(workspace: Workspace, node_id: int, as_sources: bool) -> int:
    """Mark the nodes that may not become sources, or targets, of this one. Returns the mark."""
    mark = clear_marks(workspace.log.counts)
    _bar(workspace.draft, workspace.marks, mark, node_id, as_sources, workspace.settings.recurrent)
    return mark


@inlined
def _bar(
    draft: Draft, marks: Array, mark: int, node_id: int, as_sources: bool, loops: bool
) -> None:
    """Mark those that are its partners already, and those that would close a forbidden loop."""
    if not loops:
        # Disabled genes count toward a cycle, so that any gene can safely be enabled again.
        marks[node_id] = mark
        spread_marks(draft, marks, mark, as_sources, False)
    for at in range(draft.extent.connections):
        gene = draft.connections[at]
        own, partner = (gene.target, gene.source) if as_sources else (gene.source, gene.target)
        marks[partner] = mark if own == node_id else marks[partner]


@inlined
def survey_sensors(draft: Draft, counts: Counts, marks: Array, sensors: Array) -> None:
    """Set `used` on the sensors that the run started with, or that the genome has a gene from."""
    mark, may_gain_sensors = clear_marks(counts), False
    for at in range(len(sensors)):
        may_gain_sensors |= not sensors[at].given
    if may_gain_sensors:
        for at in range(draft.extent.connections):
            marks[draft.connections[at].source] = mark
    for at in range(len(sensors)):
        sensor = sensors[at]
        sensor.used = sensor.given
        if not sensor.given:
            for node_id in range(sensor.start, sensor.stop):
                sensor.used |= marks[node_id] == mark
