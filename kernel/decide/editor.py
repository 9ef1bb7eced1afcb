"""Users' own operators: the genome as they see it, and the phase in which they run."""

import math
import numbers

from ..codes import Activation, Aggregation, Code, Edit, NodeKind
from ..edits import ABSENT, find_connection, find_node, load
from ..errors import SettingError
from ..genes import Connection, Genome, Node
from ..rng import Purpose, Random, seek
from ..state import State
from . import alteration, growth
from .bench import Bench, change, connect, file_mutation, has_room, logged_columns
from .mutation import FIRST_OWN_OPERATOR, on_bench
from .rules import Rules
from .wiring import bar_partners


class _BenchFull(BaseException):
    """Unwinds a user's operator, past any `except Exception` in it, to try on a larger bench."""


class GenomeEditor:
    """A child, open for editing. Each edit is recorded, and shows at once in the genes."""

    def __init__(self, bench: Bench, rules: Rules) -> None:
        self._bench = bench
        self._choices = rules.choices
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
        """Like a bias, it is clipped to `weights.limit`."""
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
        self._change(Edit.SET_RESPONSE, node_id, self._weight(response))

    def set_time_constant(self, node_id: int, steps: float) -> None:
        """It is clipped to between 0.05 and 100."""
        low, high = alteration.TIME_CONSTANT_MIN, alteration.TIME_CONSTANT_MAX
        self._change(Edit.SET_TIME_CONSTANT, node_id, min(max(_finite(steps), low), high))

    def set_ltc(self, node_id: int, is_ltc: bool) -> None:
        """Make a hidden neuron an LTC one, or a plain one."""
        self._change(Edit.SET_KIND, node_id, float(NodeKind.LTC if is_ltc else NodeKind.HIDDEN))

    def set_activation(self, node_id: int, activation: str) -> None:
        is_hidden = node_id >= self._bench.draft.extent["first_hidden"]
        key = "hidden_activations" if is_hidden else "output_activations"
        self._change(Edit.SET_ACTIVATION, node_id, self._allowed(Activation, activation, key))

    def set_aggregation(self, node_id: int, aggregation: str) -> None:
        code = self._allowed(Aggregation, aggregation, "aggregations")
        self._change(Edit.SET_AGGREGATION, node_id, code)

    def add_connection(self, source: int, target: int, weight: float) -> int | None:
        """Its innovation number, or None if it is there already or the constraints forbid it."""
        bench, source, target = self._bench, int(source), int(target)
        self._node(target)
        if source not in self.inputs:
            self._node(source)
        mark = bar_partners(bench, target, True)
        if bench.marks[source] == mark or not self._may_add(0, 1):
            return None
        return self._added(connect(bench, source, target, self._weight(weight)))

    def split(self, innovation: int) -> int | None:
        """Split as add_neuron does. The new neuron's id, or None if the constraints forbid it."""
        bench = self._bench
        at = find_connection(bench.draft, int(innovation))
        if at == ABSENT:
            raise SettingError(f"the genome has no connection {innovation}")
        if not self._may_add(1, 2):
            return None
        return self._added(growth.split(bench, at))

    def remove_connection(self, innovation: int) -> None:
        self._check_not_fixed()
        self._change(Edit.REMOVE_CONNECTION, innovation, 0.0)

    def remove_neuron(self, node_id: int) -> None:
        """Remove a hidden neuron, with its connections."""
        self._check_not_fixed()
        if self._bench.draft.nodes[self._node(node_id)]["kind"] == NodeKind.OUTPUT:
            raise SettingError(f"node {node_id} is an output, and cannot be removed")
        alteration.remove_with_connections(self._bench.draft, self._bench.log, int(node_id))

    def _may_add(self, hidden: int, connections: int) -> bool:
        bench = self._bench
        return not self._is_fixed and has_room(bench.draft, bench.knobs, hidden, connections)

    def _check_not_fixed(self) -> None:
        if self._is_fixed:
            raise SettingError("an operator cannot rewire under constraints.fixed_topology")

    def _genome(self) -> Genome:
        nodes, connections, extent = self._bench.draft
        genome_id = int(self._bench.log.tally["genome_id"])
        return Genome.from_rows(
            genome_id, nodes[: extent["nodes"]], connections[: extent["connections"]]
        )

    def _node(self, node_id: int) -> int:
        at = find_node(self._bench.draft, int(node_id))
        if at == ABSENT:
            raise SettingError(f"the genome has no neuron {node_id}")
        return at

    def _weight(self, value: float) -> float:
        return min(max(_finite(value), -self._limit), self._limit)

    def _allowed(self, codes: type[Code], label: str, key: str) -> float:
        if label not in self._choices[key]:
            raise SettingError(f"{label!r} is not among constraints.{key}")
        return float(codes[label.upper()])

    def _change(self, edit: Edit, gene: int, value: float) -> None:
        if fault := change(self._bench.draft, self._bench.log, edit, int(gene), value):
            raise SettingError(f"cannot {edit.name.lower()} of gene {gene}: {fault.words}")

    def _added(self, gene: int) -> int:
        if self._bench.log.tally["full"]:
            raise _BenchFull
        return gene


def _finite(value: float) -> float:
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise SettingError(f"a gene's value must be a finite number, not {value!r}")
    return float(value)


def apply_own_operators(state: State, rules: Rules, drawn_on: Bench) -> Bench:
    """Run the users' operators that were drawn, on children that have had their other mutations."""
    genome_ids, operators, _ = logged_columns(drawn_on.log)
    is_own = operators >= FIRST_OWN_OPERATOR
    drawn = list(zip(genome_ids[is_own].tolist(), operators[is_own].tolist(), strict=True))
    population = state.population

    def work(bench: Bench) -> None:
        editor, loaded = GenomeEditor(bench, rules), None
        for genome_id, code in drawn:
            if genome_id != loaded:
                index, loaded = genome_id - population.first_id, genome_id
                bench.log.tally["genome_id"] = genome_id
                load(bench.draft, population.genes, index)
                seek(bench.stream, len(population) + index)
                random = Random(state.seed, state.generation, Purpose.OWN_OPERATOR, index)
            operator = rules.own_operators[code]
            try:
                operator.function(editor, random)
            except _BenchFull:
                return
            except Exception as error:
                error.add_note(f"in the operator {operator.name}, on genome {genome_id}")
                raise
            file_mutation(bench.log, code, False)

    return on_bench(state, rules, work)
