"""Which operators each child gets."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Record
from ..codes import Origin, Parameter
from ..edits import load
from ..genes import Genes
from ..jit import compiled, inlined
from ..rng import Purpose, below, chance, new_stream, seek, uniform
from ..state import State, species_row
from . import alteration, growth
from .bench import Bench, file_mutation, new_bench
from .founding import copy_founder, initialise
from .names import BUILT_IN, Op
from .rules import Rules, Tickets
from .selection import Ranking
from .weights import mutate_weights, shift_weights

FIRST_OWN_OPERATOR = len(BUILT_IN)


class Brood(NamedTuple):
    genes: Genes
    first_id: int
    origin: Array
    species_id: Array  # the parent's
    species: Array
    chances: Array  # for each species, the operators' chances summed so far; then a row of scratch


def on_bench(state: State, rules: Rules, work: Callable[[Bench], None]) -> Bench:
    """A bench with the work done on it. The work is keyed, so it is the same on a second try."""
    room = 1
    while True:
        stream = new_stream(state.seed, state.generation, Purpose.MUTATION)
        bench = new_bench(state, rules, stream, room)
        work(bench)
        if not bench.log.tally["full"]:
            return bench
        room *= 4


def mutate_founders(state: State, rules: Rules) -> Bench:
    size, founder = len(state.population), rules.founder
    if founder is None:
        return on_bench(state, rules, lambda bench: initialise(bench, rules.layers, size))
    ids = np.arange(state.registry.first + len(founder.genes.nodes))
    strength = rules.settings.mutation_strength
    return on_bench(state, rules, lambda b: copy_founder(b, founder.genes, ids, size, strength))


def mutate_children(state: State, rules: Rules, ranking: Ranking) -> Bench:
    """A user's operator that is drawn is filed without edits, to be applied afterwards."""
    brood, parents = brood_of(state, rules), state.parents.genes
    return on_bench(state, rules, lambda b: _mutate(b, brood, parents, ranking, rules.tickets))


def brood_of(state: State, rules: Rules) -> Brood:
    children, parents, tickets = state.population, state.parents, rules.tickets
    return Brood(
        children.genes,
        children.first_id,
        children.origin,
        parents.species_id.take(children.parent_id - parents.first_id),
        state.species,
        np.empty((len(state.species) + 1, len(tickets.weight))),
    )


@inlined
def _sum_chances(rates: Array, tickets: Tickets, running_chances: Array) -> None:
    """An operator's chance is its weight times the rate of its group."""
    for row in range(len(rates)):
        total = 0.0
        for at in range(len(tickets.weight)):
            total += rates[row, tickets.rate[at]] * tickets.weight[at]
            running_chances[row, at] = total


@compiled
def _mutate(bench: Bench, brood: Brood, parents: Genes, ranking: Ranking, tickets: Tickets) -> None:
    draft, log, stream, weights = bench.draft, bench.log, bench.stream, bench.knobs.weights
    _sum_chances(ranking.rates, tickets, brood.chances)
    scratch = brood.chances[len(brood.species)]
    for child in range(len(brood.origin)):
        if brood.origin[child] == Origin.ELITE or log.tally.full:
            continue
        log.tally.genome_id = brood.first_id + child
        seek(stream, child)
        load(draft, brood.genes, child)
        row = species_row(brood.species, brood.species_id[child])
        rates = ranking.rates[row]
        if chance(stream, rates[Parameter.TOPOLOGY_MUTATION_RATE.value]):
            restructured = _restructure(bench, brood.chances[row], scratch, tickets.operator)
            if restructured and bench.knobs.topology.exclusive:
                continue
        if not chance(stream, rates[Parameter.MUTATION_RATE.value]):
            continue
        strength = rates[Parameter.MUTATION_STRENGTH.value]
        if chance(stream, weights.difference_rate):
            scale = strength * weights.difference_scale * uniform(stream)
            relatives = _relatives(stream, ranking, row)
            shift_weights(draft, log, bench.gaps, parents, relatives, scale, weights.limit)
            if file_mutation(log, Op.SHIFT_WEIGHTS.value, False):
                continue
        mutate_weights(draft, log, stream, weights, strength)
        file_mutation(log, Op.MUTATE_WEIGHTS.value, False)


@inlined
def _relatives(stream: Record, ranking: Ranking, row: int) -> tuple[int, int]:
    """Two members of a species, the better first. The gap between them tends to point uphill."""
    group = ranking.groups[row]
    a, b = below(stream, group.size), below(stream, group.size)
    return ranking.members[group.start + min(a, b)], ranking.members[group.start + max(a, b)]


@inlined
def _restructure(bench: Bench, running_chances: Array, left: Array, operators: Array) -> bool:
    """`left` is scratch, for the running chances of the operators that have not yet failed."""
    topology, restructured = bench.knobs.topology, False
    most = int(np.sqrt(bench.draft.extent.nodes) + 0.5) if topology.several else 1
    for _ in range(1 + below(bench.stream, most)):
        for at in range(len(left)):
            left[at] = running_chances[at]
        for _ in range(len(left)):
            ticket = _draw(bench.stream, left)
            if ticket == len(left) or bench.log.tally.full:
                break
            operator = operators[ticket]
            if operator < FIRST_OWN_OPERATOR:
                _apply(bench, operator)
            applied = file_mutation(bench.log, operator, operator >= FIRST_OWN_OPERATOR)
            restructured |= applied
            if applied or not topology.redraw:
                break
            low, high = left[ticket - 1] if ticket else 0.0, left[ticket]
            for at in range(ticket, len(left)):
                left[at] = low + (left[at] - high)
    return restructured


@inlined
def _draw(stream: Record, running_chances: Array) -> int:
    """A position, each in proportion to its chance. It is past the end if none has any."""
    count, passed = len(running_chances), 0
    drawn = uniform(stream) * running_chances[count - 1] if count else 0.0
    for at in range(count):
        passed += drawn >= running_chances[at]
    return passed


@inlined
def _apply(bench: Bench, operator: int) -> None:
    draft, log, stream = bench.draft, bench.log, bench.stream
    if operator == Op.ADD_NEURON:
        growth.add_neuron(bench)
    elif operator == Op.OUTSPLICE:
        growth.outsplice(bench)
    elif operator == Op.ADD_ACTUATOR:
        growth.add_actuator(bench)
    elif operator == Op.ADD_INLINK:
        growth.add_inlink(bench)
    elif operator == Op.ADD_OUTLINK or operator == Op.ADD_ACTUATORLINK:
        growth.add_outlink(bench, operator == Op.ADD_ACTUATORLINK)
    elif operator == Op.ADD_SENSORLINK or operator == Op.ADD_SENSOR:
        growth.link_sensor(bench, operator == Op.ADD_SENSORLINK)
    elif operator == Op.PRUNE:
        alteration.prune(draft, log, bench.marks)
    elif (
        operator == Op.REMOVE_CONNECTION
        or operator == Op.ENABLE_CONNECTION
        or operator == Op.DISABLE_CONNECTION
    ):
        alteration.alter_connection(draft, log, stream, operator)
    else:
        alteration.alter_neuron(draft, log, stream, bench.knobs, operator)
