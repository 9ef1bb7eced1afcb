"""Genomes laid out for computing: the neurons that matter, in the order in which to update them."""

from typing import NamedTuple

import numpy as np

from ..codes import Activation, Aggregation, NodeKind, Recurrence
from ..genes import Genes, connection_span, node_span
from ..genes.formulas import Formulas
from ..numeric.arrays import Array, freeze_all
from ..numeric.jit import as_int, inlined, unchecked
from ..numeric.records import Byte, Float32, Int32, Record
from ..state import Setup
from .own_activations import lay_out_formulas

UNUSED = -1
_ALL_AT_ONCE = (Recurrence.SYNCHRONOUS, Recurrence.DRIVEN)


# A network's values are a column of slots: its inputs, then a slot for each node gene.
class Step(Record):
    """The update of one neuron."""

    slot: Int32
    first_link: Int32
    stop_link: Int32
    bias: Float32
    response: Float32
    time_constant: Float32
    kind: Byte
    activation: Byte
    aggregation: Byte


class Link(Record):
    slot: Int32  # of its source
    weight: Float32


class _Visit(Record):
    """Where the depth-first walk stands at one neuron."""

    first_link: int
    next_link: int
    stop_link: int
    caller: int  # the neuron that waits for this one, or one of the three values below


_DONE, _UNSEEN, _ROOT = -3, -2, -1


class Programs(NamedTuple):
    """Many networks. Network `i` updates the steps from offset `i` to offset `i + 1`."""

    steps: Array
    step_offsets: Array
    links: Array
    output_slots: Array  # by network and output; UNUSED where the genome lacks the actuator
    remembers: Array  # by network: whether its outputs can depend on earlier inputs
    output_defaults: Array
    inputs: int
    slots: int  # enough for the largest network
    pending: int  # the first of the slots where new values wait; 0 unless all update at once
    recurrence: int
    formulas: Array = lay_out_formulas(())  # of the run's own activations

    @property
    def height(self) -> int:
        """How many values one network needs while it runs."""
        return self.slots + self.pending + self.formulas.shape[1]  # type: ignore[no-any-return]

    def new_values(self, lanes: int) -> Array:
        """Room to run `lanes` networks, or rows, side by side, with memory cleared."""
        return np.zeros((self.height, lanes))

    def sealed(self) -> "Programs":
        freeze_all((self.steps, self.step_offsets, self.links, self.output_slots))
        freeze_all((self.remembers, self.output_defaults, self.formulas))
        return self


def lay_out(
    genes: Genes, indices: Array, setup: Setup, output_defaults: Array, formulas: Formulas
) -> Programs:
    """The programs of the genomes at `indices`."""
    indices = np.array(indices, np.int64)  # a copy has the one type that the compiled code takes
    nodes, connections, largest, id_stop = _measure(genes, indices)
    programs = Programs(
        steps=Step.empty(nodes),
        step_offsets=np.zeros(len(indices) + 1, np.int64),
        links=Link.empty(connections),
        output_slots=np.empty((len(indices), setup.outputs), np.int32),
        remembers=np.zeros(len(indices), np.bool_),
        output_defaults=output_defaults.copy(),
        inputs=setup.inputs,
        slots=setup.inputs + largest,
        pending=setup.inputs + largest if setup.recurrence in _ALL_AT_ONCE else 0,
        recurrence=int(setup.recurrence),
        formulas=lay_out_formulas(formulas),
    )
    _lay_out(genes, indices, np.empty(id_stop, np.int32), _Visit.empty(largest), programs)
    return programs.sealed()


@unchecked
def _measure(genes: Genes, indices: Array) -> tuple[int, int, int, int]:
    """The nodes and connections in all, the nodes of the largest, and a bound on the node ids."""
    nodes = connections = largest = id_stop = 0
    for index in indices:
        own = genes.node_offsets[index + 1] - genes.node_offsets[index]
        nodes += own
        largest = own if own > largest else largest
        connections += genes.connection_offsets[index + 1] - genes.connection_offsets[index]
        if own and genes.nodes[genes.node_offsets[index + 1] - 1].id >= id_stop:
            id_stop = genes.nodes[genes.node_offsets[index + 1] - 1].id + 1
    return nodes, connections, largest, id_stop


@unchecked
def _lay_out(
    genes: Genes, indices: Array, position: Array, visits: Array, programs: Programs
) -> None:
    """`position` is scratch, with an item for each node id, and `visits` has one for each node."""
    link = step = 0
    for network in range(len(indices)):
        index = indices[network]
        nodes = genes.nodes[node_span(genes, index)]
        connections = genes.connections[connection_span(genes, index)]
        link = _group_links(nodes, connections, position, visits, programs, link)
        for output in range(len(programs.output_defaults)):
            programs.output_slots[network, output] = UNUSED
        for at in range(len(nodes)):
            output = nodes[at].id - programs.inputs
            if output >= len(programs.output_defaults):
                break
            programs.output_slots[network, output] = programs.inputs + at
            if visits[at].caller == _UNSEEN:
                step = _add_steps(nodes, at, visits, programs, network, step)
        programs.step_offsets[network + 1] = step


@inlined
def _group_links(
    nodes: Array, connections: Array, position: Array, visits: Array, programs: Programs, link: int
) -> int:
    """Write the enabled connections, grouped by target and in innovation order within a group."""
    for at in range(len(nodes)):
        position[nodes[at].id] = at
        visits[at].stop_link, visits[at].caller = 0, _UNSEEN
    for at in range(len(connections)):
        visits[position[connections[at].target]].stop_link += connections[at].enabled
    for at in range(len(nodes)):
        count = visits[at].stop_link
        visits[at].first_link = visits[at].next_link = visits[at].stop_link = link
        link += count
    for at in range(len(connections)):
        connection = connections[at]
        if connection.enabled:
            visit, slot = visits[position[connection.target]], as_int(connection.source)
            if slot >= programs.inputs:
                slot = programs.inputs + position[slot]
            programs.links[visit.stop_link].slot = slot
            programs.links[visit.stop_link].weight = connection.weight
            visit.stop_link += 1
    return link


@inlined
def _add_steps(
    nodes: Array, at: int, visits: Array, programs: Programs, network: int, step: int
) -> int:
    """Depth first from one output, so a neuron follows its sources unless they wait on it."""
    visits[at].caller = _ROOT
    while at != _ROOT:
        visit = visits[at]
        if visit.next_link < visit.stop_link:
            source = programs.links[visit.next_link].slot - programs.inputs
            visit.next_link += 1
            if source >= 0:
                is_waiting = visits[source].caller != _DONE and visits[source].caller != _UNSEEN
                programs.remembers[network] |= is_waiting | (programs.pending > 0)
                if visits[source].caller == _UNSEEN:
                    visits[source].caller = at
                    at = source
            continue
        node, new = nodes[at], programs.steps[step]
        new.slot, new.first_link = programs.inputs + at, visit.first_link
        new.stop_link, new.bias, new.response = visit.stop_link, node.bias, node.response
        new.time_constant, new.kind = node.time_constant, node.kind
        new.activation, new.aggregation = node.activation, node.aggregation
        if programs.recurrence == Recurrence.DRIVEN.value and new.first_link == new.stop_link:
            new.kind, new.activation = NodeKind.HIDDEN, Activation.IDENTITY
            new.aggregation, new.bias = Aggregation.SUM, 0.0
        step += 1
        programs.remembers[network] |= node.kind == NodeKind.LTC
        at, visit.caller = visit.caller, _DONE
    return step
