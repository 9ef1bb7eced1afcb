"""The default scheme of mutation: a child draws one structural operator, then one for weights."""

from typing import NamedTuple

import numpy as np

from ...codes import Parameter
from ...genes.edits import ABSENT
from ...genes.shifts import Relatives
from ...numeric.arrays import Array
from ...numeric.jit import inlined, unchecked
from ...numeric.rng import Stream, below, chance, uniform
from ...state import State
from ..rules import Rules
from ..stages import Ranking
from . import add, remove_change
from .constraints import may_add_neurons
from .edit_log import log_mutation
from .founders import FounderSize, layered_size, wire_in_layers
from .operators import FIRST_OWN_OPERATOR, Op, OperatorTable, operator_chance
from .weights import mutate_weights, shift_weights
from .workspace import Children, Workspace, begin_child, end_standardised


class DrawOne:
    def __init__(self, rules: Rules, table: OperatorTable) -> None:
        self._rules, self._table = rules, table
        self._layers = np.array(rules.settings.start.hidden, np.int64)

    def founder_size(self) -> FounderSize:
        return layered_size(self._rules)

    def found(self, workspace: Workspace, genome_ids: Array) -> None:
        wire_in_layers(workspace, self._layers, genome_ids)

    def mutate(self, workspace: Workspace, state: State, ranking: Ranking) -> None:
        operators = len(self._table.weight)
        chances = _Chances(np.empty((len(state.species), operators)), np.empty(operators))
        relatives = Relatives(state.parents.genes, state.parents.first_id)
        _mutate(workspace, Children.of(state), relatives, ranking, self._table, chances)


class _Chances(NamedTuple):
    """The operators' chances as running sums, from which one draw picks an operator."""

    of_species: Array  # a row for each species
    left: Array  # those of the operators that have not yet failed on the child at hand


@unchecked
def _mutate(
    workspace: Workspace,
    children: Children,
    relatives: Relatives,
    ranking: Ranking,
    table: OperatorTable,
    chances: _Chances,
) -> None:
    draft, log, stream = workspace.draft, workspace.log, workspace.stream
    weights = workspace.settings.weights
    _sum_chances(ranking.rates, table, chances.of_species)
    for child in range(len(children.origin)):
        row = begin_child(workspace, children, child)
        if row == ABSENT:
            continue
        rates = ranking.rates[row]
        graft_rate = rates[Parameter.GRAFT_RATE.value]
        if graft_rate and may_add_neurons(workspace.settings, rates) and chance(stream, graft_rate):
            add.graft_neuron(workspace)
            end_standardised(workspace, Op.GRAFT_NEURON.value)
        if chance(stream, rates[Parameter.TOPOLOGY_MUTATION_RATE.value]):
            restructured = _restructure(workspace, table, chances.of_species[row], chances.left)
            if restructured and workspace.settings.topology.exclusive:
                continue
        if not chance(stream, rates[Parameter.MUTATION_RATE.value]):
            continue
        strength = rates[Parameter.MUTATION_STRENGTH.value]
        if chance(stream, weights.difference_rate):
            scale = strength * weights.difference_scale * uniform(stream)
            if shift_weights(workspace, relatives, _two_members(stream, ranking, row), scale):
                continue
        mutate_weights(draft, log, stream, weights, strength)
        end_standardised(workspace, Op.MUTATE_WEIGHTS.value)


@inlined
def _sum_chances(rates: Array, table: OperatorTable, running_chances: Array) -> None:
    for row in range(len(rates)):
        total = 0.0
        for at in range(len(table.weight)):
            total += operator_chance(table, at, rates[row])
            running_chances[row, at] = total


@inlined
def _restructure(workspace: Workspace, table: OperatorTable, chances: Array, left: Array) -> bool:
    """Draw and apply one structural operator, or several. Returns whether any could be applied."""
    topology, log, restructured = workspace.settings.topology, workspace.log, False
    most = int(np.sqrt(workspace.draft.extent.nodes) + 0.5) if topology.several else 1
    for _ in range(1 + below(workspace.stream, most)):
        for at in range(len(left)):
            left[at] = chances[at]
        for _ in range(len(left)):
            drawn = _draw(workspace.stream, left)
            if drawn == len(left) or log.counts.is_full:
                break
            operator, applied = table.operator[drawn], True
            if operator < FIRST_OWN_OPERATOR:
                _apply(workspace, operator)
                applied = end_standardised(workspace, operator)
            else:
                log_mutation(log, operator)  # Python runs it afterwards
            restructured |= applied
            if applied or not topology.redraw:
                break
            _strike_out(left, drawn)
    return restructured


@inlined
def _draw(stream: Stream, running_chances: Array) -> int:
    """A position, each in proportion to its chance. It is past the end if none has any."""
    count, passed = len(running_chances), 0
    drawn = uniform(stream) * running_chances[count - 1] if count else 0.0
    for at in range(count):
        passed += drawn >= running_chances[at]
    return passed


@inlined
def _strike_out(running_chances: Array, position: int) -> None:
    """Take one position's chance out of the running sums."""
    low, high = running_chances[position - 1] if position else 0.0, running_chances[position]
    for at in range(position, len(running_chances)):
        running_chances[at] = low + (running_chances[at] - high)


@inlined
def _two_members(stream: Stream, ranking: Ranking, row: int) -> tuple[int, int]:
    """Two members of a species, the better first. The gap between them tends to point uphill."""
    group = ranking.groups[row]
    a, b = below(stream, group.size), below(stream, group.size)
    return ranking.members[group.start + min(a, b)], ranking.members[group.start + max(a, b)]


@inlined
def _apply(workspace: Workspace, operator: int) -> None:
    """Run a built-in structural operator. One that cannot apply makes no edit."""
    draft, log, stream = workspace.draft, workspace.log, workspace.stream
    if operator == Op.ADD_NEURON:
        add.add_neuron(workspace)
    elif operator == Op.OUTSPLICE:
        add.outsplice(workspace)
    elif operator == Op.ADD_ACTUATOR:
        add.add_actuator(workspace)
    elif operator == Op.GRAFT_NEURON:
        add.graft_neuron(workspace)
    elif operator == Op.ADD_INLINK or operator == Op.GRAFT_LINK:
        add.add_inlink(workspace, operator == Op.GRAFT_LINK)
    elif operator == Op.ADD_OUTLINK or operator == Op.ADD_ACTUATORLINK:
        add.add_outlink(workspace, operator == Op.ADD_ACTUATORLINK)
    elif operator == Op.ADD_SENSORLINK or operator == Op.ADD_SENSOR:
        add.link_sensor(workspace, operator == Op.ADD_SENSORLINK)
    elif operator == Op.PRUNE:
        remove_change.prune(draft, log, workspace.marks)
    elif (
        operator == Op.REMOVE_CONNECTION
        or operator == Op.ENABLE_CONNECTION
        or operator == Op.DISABLE_CONNECTION
    ):
        remove_change.alter_connection(draft, log, stream, operator)
    else:
        remove_change.alter_neuron(draft, log, stream, workspace.settings, operator)
