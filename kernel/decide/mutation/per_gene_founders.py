"""The genes of generation 0, wired as neat-python's `initial_connection` describes."""

from ...codes import NOBODY
from ...errors import SettingError
from ...genes.edits import Draft
from ...numeric.arrays import Array
from ...numeric.jit import as_int, compiled, inlined
from ...numeric.rng import below
from ...settings.genewise import Wiring
from ..rules import Rules
from .constraints import MutationSettings
from .edit_log import end_mutation
from .founders import FounderSize
from .operators import Op
from .per_gene_values import (
    PerGeneSettings,
    add_neuron_with_values,
    connect_with_values,
    fresh_value,
)
from .workspace import Workspace, begin_founder, nth_node_id


def per_gene_size(rules: Rules) -> FounderSize:
    """That of the founders which `wire_per_gene` makes."""
    start, inputs, outputs = rules.settings.start, rules.facts.inputs, rules.facts.outputs
    if start.sensors or start.actuators or start.random_hidden or start.hidden[1:]:
        raise SettingError(
            "gene-wise founders use all sensors and actuators, and at most one layer"
        )
    hidden = sum(start.hidden)
    fed = 1 if rules.settings.genewise.wiring.startswith("one_input") else inputs
    # At most: through the layer, directly, and from each neuron to itself.
    possible = hidden * (fed + outputs + 1) + (fed + 1) * outputs
    return FounderSize(outputs, hidden, int(possible * start.connected + 0.5))


@compiled
def wire_per_gene(workspace: Workspace, per_genes: Array, genome_ids: Array, hidden: int) -> None:
    """Give each founder its outputs, one hidden layer, and a share of the possible links."""
    per_gene, extent, log = per_genes[0], workspace.draft.extent, workspace.log
    for genome_id in genome_ids:
        begin_founder(workspace, genome_id)
        for output in range(extent.inputs, extent.first_hidden + hidden):
            node_id, nth = output, output - extent.first_hidden
            if nth >= 0:
                own = per_gene.rates.own_hidden * (genome_id - genome_ids[0]) * hidden
                node_id = nth_node_id(workspace, NOBODY, NOBODY, own + nth)
            bias = fresh_value(workspace.stream, per_gene.bias)
            add_neuron_with_values(workspace, per_gene, node_id, bias)
        if not log.counts.is_full:
            _wire(workspace, per_gene)
        end_mutation(log, Op.INITIALISE.value)
        if log.counts.is_full:
            return


@inlined
def _wire(workspace: Workspace, per_gene: PerGeneSettings) -> None:
    """Make an exact share of the possible links: one pass counts them, and one picks."""
    draft, inputs = workspace.draft, workspace.draft.extent.inputs
    chosen, left, wanted = below(workspace.stream, inputs), 0, 0
    for is_picking in (False, True):
        for fed in range(draft.extent.nodes):
            for at in range(inputs + draft.extent.nodes):
                source = at if at < inputs else as_int(draft.nodes[at - inputs].id)
                target = as_int(draft.nodes[fed].id)
                if not _may_start_with(
                    draft, per_gene.wiring, chosen, workspace.settings, source, target
                ):
                    continue
                if is_picking and below(workspace.stream, left) < wanted:
                    connect_with_values(workspace, per_gene, source, target)
                    wanted -= 1
                left += -1 if is_picking else 1
        wanted = int(left * workspace.settings.start.connected + 0.5)


@inlined
def _may_start_with(
    draft: Draft, wiring: int, chosen: int, settings: MutationSettings, source: int, target: int
) -> bool:
    """Whether a link is possible. `chosen` is the input of a wiring that uses only one."""
    inputs, first_hidden = draft.extent.inputs, draft.extent.first_hidden
    if wiring == Wiring.ONE_INPUT:
        return source == chosen and target < first_hidden
    if wiring == Wiring.ONE_INPUT_TO_ALL:
        return source == chosen
    if source < inputs:
        has_hidden = draft.extent.nodes > first_hidden - inputs
        return target >= first_hidden or wiring == Wiring.DIRECT or not has_hidden
    return settings.recurrent if source == target else target < first_hidden <= source
