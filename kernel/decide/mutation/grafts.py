"""Changes of structure that leave a network's outputs as they are, or nearly so."""

import numpy as np

from ...codes import Edit, NodeKind, Parameter
from ...genes import Genes, node_span
from ...genes.edits import ABSENT
from ...numeric.arrays import Array
from ...numeric.jit import as_int, inlined, unchecked
from ...numeric.rng import seek, uniform
from . import add
from .edit_log import end_mutation, log_edit
from .operators import Op
from .remove_change import remove_with_connections
from .workspace import Workspace, end_standardised, load_standardised


@unchecked
def give_biases(workspace: Workspace, genes: Genes, first_id: int, rows: Array) -> None:
    """Log a bias of 0 for each neuron that has none, in the genomes at these rows."""
    for row in rows:
        workspace.log.counts.genome_id = first_id + row
        for node in genes.nodes[node_span(genes, row)]:
            if workspace.settings.adds_biases and not node.has_bias:
                log_edit(workspace.log, Edit.SET_BIAS, as_int(node.id), 0.0)
        end_mutation(workspace.log, Op.ADD_BIAS.value)


@unchecked
def restructure_centre(
    workspace: Workspace, genes: Genes, genome_id: int, row: int, rates: Array
) -> None:
    """Graft a neuron or a link, or prune a neuron, by the relative rates of those three groups."""
    settings, stream = workspace.settings, workspace.stream
    workspace.log.counts.genome_id = genome_id
    seek(stream, row)  # a sample has no other mutation that draws, so these numbers are unused
    load_standardised(workspace, genes, row)
    neuron = rates[Parameter.ADD_NEURON_RATE.value] * settings.adds_neurons
    link = rates[Parameter.ADD_CONNECTION_RATE.value] * settings.adds_links
    removal = rates[Parameter.REMOVE_CONNECTION_RATE.value] * settings.removes_neurons
    if uniform(stream) * (neuron + link + removal) < removal:
        _remove_idle_neuron(workspace, rates[Parameter.STRATEGY_STEP.value])
        end_standardised(workspace, Op.REMOVE_NEURON.value)
        return
    if uniform(stream) * (neuron + link) < link:
        add.add_inlink(workspace, True)
    if not end_standardised(workspace, Op.GRAFT_LINK.value) and neuron:
        add.graft_neuron(workspace)
        end_standardised(workspace, Op.GRAFT_NEURON.value)


@inlined
def _remove_idle_neuron(workspace: Workspace, step: float) -> None:
    """The hidden one whose outgoing weights are least, if they are within half a `step` of 0."""
    draft, idlest, least = workspace.draft, ABSENT, step / 2
    for node in draft.nodes[: draft.extent.nodes]:
        strength = 0.0
        for link in draft.connections[: draft.extent.connections]:
            if link.enabled and link.source == node.id and link.target != node.id:
                strength = max(strength, abs(np.float64(link.weight)))
        if node.kind != NodeKind.OUTPUT and strength < least:
            idlest, least = as_int(node.id), strength
    if idlest != ABSENT:
        remove_with_connections(draft, workspace.log, idlest)
