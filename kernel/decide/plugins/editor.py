"""A child as users' own code sees it and edits it."""

import math
import numbers

from ...codes import Aggregation, Edit, GeneKind, NodeKind
from ...errors import SettingError
from ...genes import Connection, Genome, Node
from ...genes.edits import ABSENT, find_connection, find_node, load
from ...genes.formulas import activation_codes
from ...numeric.rng import seek
from ...state import Population
from ..mutation import add, remove_change
from ..mutation.constraints import choices_of, has_room
from ..mutation.edit_log import change
from ..mutation.reachability import bar_partners
from ..mutation.scaling import raw_limit
from ..mutation.workspace import Workspace, add_node_gene, connect
from ..rules import Rules


class WorkspaceFull(BaseException):
    """Unwinds a user's function, past any `except Exception` in it, to try with more room."""


class GenomeEditor:
    """A child, open for editing. Each edit is recorded, and shows at once in the genes."""

    def __init__(self, workspace: Workspace, rules: Rules) -> None:
        self._workspace = workspace
        self._choices, self._formulas = choices_of(rules), rules.formulas
        self._limit = rules.settings.weights.limit
        self._is_fixed = rules.settings.constraints.fixed_topology
        #: The node ids of the inputs, which have no genes.
        self.inputs = range(rules.facts.inputs)

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self._genome().nodes

    @property
    def connections(self) -> tuple[Connection, ...]:
        return self._genome().connections

    def set_weight(self, innovation: int, weight: float) -> None:
        """Like a bias, it is clipped to `weights.limit`, in the units of the inputs."""
        self._change(Edit.SET_WEIGHT, innovation, self._weight(weight))

    def set_enabled(self, innovation: int, enabled: bool) -> None:
        self._check_not_fixed()
        self._change(Edit.SET_ENABLED, innovation, float(bool(enabled)))

    def set_bias(self, node_id: int, bias: float | None) -> None:
        """None removes it."""
        if bias is None:
            self._change(Edit.REMOVE_BIAS, node_id, 0.0)
        else:
            self._change(Edit.SET_BIAS, node_id, self._weight(bias))

    def set_response(self, node_id: int, response: float) -> None:
        self._change(Edit.SET_RESPONSE, node_id, _clipped(response, self._limit))

    def set_time_constant(self, node_id: int, steps: float) -> None:
        """It is clipped to between 0.05 and 100."""
        low, high = remove_change.TIME_CONSTANT_MIN, remove_change.TIME_CONSTANT_MAX
        self._change(Edit.SET_TIME_CONSTANT, node_id, min(max(_finite(steps), low), high))

    def set_ltc(self, node_id: int, is_ltc: bool) -> None:
        """Make a hidden neuron an LTC one, or a plain one."""
        self._change(Edit.SET_KIND, node_id, float(NodeKind.LTC if is_ltc else NodeKind.HIDDEN))

    def set_activation(self, node_id: int, activation: str) -> None:
        is_hidden = node_id >= self._workspace.draft.extent["first_hidden"]
        key = "hidden_activations" if is_hidden else "output_activations"
        self._change(Edit.SET_ACTIVATION, node_id, self._allowed(activation, key))

    def set_aggregation(self, node_id: int, aggregation: str) -> None:
        code = self._allowed(aggregation, "aggregations")
        self._change(Edit.SET_AGGREGATION, node_id, code)

    def add_connection(self, source: int, target: int, weight: float) -> int | None:
        """Its innovation number, or None if it is there already or the constraints forbid it."""
        workspace, source, target = self._workspace, int(source), int(target)
        self._node(target)
        if source not in self.inputs:
            self._node(source)
        mark = bar_partners(workspace, target, True)
        if workspace.marks[source] == mark or not self._may_add(0, 1):
            return None
        return self._added(connect(workspace, source, target, self._weight(weight)))

    def add_neuron(self, node: Node) -> int | None:
        """Copy a hidden neuron of another genome, such as a mate, without its connections.

        Gives its id, or None if the genome has it already or the constraints forbid it.
        """
        workspace = self._workspace
        known = workspace.innovations.known.rows
        row = node.id - workspace.draft.extent["first_hidden"] if isinstance(node, Node) else -1
        if not 0 <= row < len(known) or known[row]["kind"] != GeneKind.NODE:
            raise SettingError(f"add_neuron takes a hidden neuron of a genome, not {node!r:.80}")
        if find_node(workspace.draft, node.id) != ABSENT or not self._may_add(1, 0):
            return None
        activation = activation_codes(self._formulas)[node.activation]
        add_node_gene(workspace.draft, workspace.log, node.id, activation)
        self._added(node.id)
        for edit, value, usual in (
            (Edit.SET_KIND, NodeKind[node.kind.upper()], NodeKind.HIDDEN),
            (Edit.SET_AGGREGATION, Aggregation[node.aggregation.upper()], Aggregation.SUM),
            (Edit.SET_BIAS, node.bias, None),
            (Edit.SET_RESPONSE, node.response, 1.0),
            (Edit.SET_TIME_CONSTANT, node.time_constant, 1.0),
        ):
            if value is not None and value != usual:
                self._change(edit, node.id, _finite(value))
        return node.id

    def split(self, innovation: int) -> int | None:
        """Split as add_neuron does. The new neuron's id, or None if the constraints forbid it."""
        workspace = self._workspace
        at = find_connection(workspace.draft, int(innovation))
        if at == ABSENT:
            raise SettingError(f"the genome has no connection {innovation}")
        if not self._may_add(1, 2):
            return None
        return self._added(add.split(workspace, at))

    def remove_connection(self, innovation: int) -> None:
        self._check_not_fixed()
        self._change(Edit.REMOVE_CONNECTION, innovation, 0.0)

    def remove_neuron(self, node_id: int) -> None:
        """Remove a hidden neuron, with its connections."""
        self._check_not_fixed()
        if self._workspace.draft.nodes[self._node(node_id)]["kind"] == NodeKind.OUTPUT:
            raise SettingError(f"node {node_id} is an output, and cannot be removed")
        remove_change.remove_with_connections(
            self._workspace.draft, self._workspace.log, int(node_id)
        )

    def _may_add(self, hidden: int, connections: int) -> bool:
        workspace = self._workspace
        return not self._is_fixed and has_room(
            workspace.draft, workspace.settings, hidden, connections
        )

    def _check_not_fixed(self) -> None:
        if self._is_fixed:
            raise SettingError("a plugin cannot rewire under constraints.fixed_topology")

    def _genome(self) -> Genome:
        nodes, connections, extent = self._workspace.draft
        genome_id = int(self._workspace.log.counts["genome_id"])
        return Genome.from_rows(
            genome_id,
            nodes[: extent["nodes"]],
            connections[: extent["connections"]],
            self._formulas,
        )

    def _node(self, node_id: int) -> int:
        at = find_node(self._workspace.draft, int(node_id))
        if at == ABSENT:
            raise SettingError(f"the genome has no neuron {node_id}")
        return at

    def _weight(self, value: float) -> float:
        return _clipped(value, raw_limit(self._limit, self._workspace.scales.reach))

    def _allowed(self, label: str, key: str) -> float:
        if label not in self._choices[key]:
            raise SettingError(f"{label!r} is not among constraints.{key}")
        return float(self._choices[key][label])

    def _change(self, edit: Edit, gene: int, value: float) -> None:
        if fault := change(self._workspace.draft, self._workspace.log, edit, int(gene), value):
            raise SettingError(f"cannot {edit.name.lower()} of gene {gene}: {fault.words}")

    def _added(self, gene: int) -> int:
        if self._workspace.log.counts["is_full"]:
            raise WorkspaceFull
        return gene


def begin_editing(workspace: Workspace, population: Population, row: int, item: int) -> None:
    """Make this genome the one that editors show. `item` keys the random numbers of its edits."""
    workspace.log.counts["genome_id"] = population.first_id + row
    load(workspace.draft, population.genes, row)
    seek(workspace.stream, item)


def _clipped(value: float, limit: float) -> float:
    return min(max(_finite(value), -limit), limit)


def _finite(value: float) -> float:
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise SettingError(f"a gene's value must be a finite number, not {value!r}")
    return float(value)
