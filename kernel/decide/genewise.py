"""Founders and mutation as neat-python's INI files describe them.

Each kind of structural change has a chance of its own, and then so does each value of each gene.
"""

import functools
from typing import Any

import numpy as np

from ..arrays import Array, Record, record_type
from ..codes import Activation, Aggregation, Edit, NodeKind, Origin, Parameter
from ..edits import ABSENT, Draft, Fault, add_node, load
from ..events import NOBODY
from ..genewise_settings import WIRINGS
from ..jit import as_int, compiled, inlined
from ..rng import below, chance, normal, seek, uniform
from ..settings import Settings
from ..state import State, species_row
from .alteration import remove_with_connections
from .bench import (
    Bench,
    Log,
    change,
    connect,
    draw,
    file_mutation,
    has_room,
    log_edit,
    offer,
    take,
    unused_node_id,
)
from .mutation import FIRST_OWN_OPERATOR, Brood, brood_of, on_bench
from .names import Op
from .rules import Rules, Tickets, numeric_fields
from .selection import Ranking
from .wiring import bar_partners

_NUMBERS = ("weight", "bias", "response")
_LAYERS, _DIRECT, _ONE_INPUT, _ONE_INPUT_TO_ALL = range(len(WIRINGS))
_RECIPE = record_type(
    rules=record_type(**numeric_fields(Settings().genewise)),
    **dict.fromkeys(_NUMBERS, record_type(**numeric_fields(Settings().genewise_bias))),
    wiring=np.int64,
    activation=np.int64,  # this and the next are ABSENT where they are drawn
    aggregation=np.int64,
)


@functools.lru_cache(maxsize=4)
def _recipes(rules: Rules) -> Array:
    """The settings as an array of one record, which numba takes far faster than a lone record."""
    recipes, genewise = np.zeros(1, _RECIPE), rules.settings.genewise
    sections = {name: getattr(rules.settings, f"genewise_{name}") for name in _NUMBERS}
    for field, section in (sections | {"rules": genewise}).items():
        # A weight has no power of its own.
        recipes[field] = tuple(getattr(section, key, 0.0) for key in _RECIPE[field].names or ())
    recipes["wiring"] = WIRINGS.index(genewise.wiring)
    recipes["activation"] = getattr(Activation, genewise.activation.upper(), ABSENT)
    recipes["aggregation"] = getattr(Aggregation, genewise.aggregation.upper(), ABSENT)
    return recipes


def mutate_founders(state: State, rules: Rules) -> Bench:
    sizes = len(state.population), sum(rules.settings.start.hidden)
    return on_bench(state, rules, lambda bench: _found(bench, _recipes(rules), *sizes))


def mutate_children(state: State, rules: Rules, ranking: Ranking) -> Bench:
    work = brood_of(state, rules), ranking.rates, rules.tickets
    return on_bench(state, rules, lambda bench: _mutate(bench, _recipes(rules), *work))


@compiled
def _fresh(stream: Record, number: Record) -> float:
    if number.uniform:
        low = max(number.low, number.mean - 2.0 * number.deviation)
        high = min(number.high, number.mean + 2.0 * number.deviation)
        return _within(number, low + (high - low) * uniform(stream))
    return _within(number, number.mean + number.deviation * normal(stream))


@inlined
def _within(number: Record, value: float) -> float:
    return np.float64(np.float32(max(min(value, number.high), number.low)))


@compiled
def _varied(stream: Record, number: Record, power: float, old: float) -> float:
    drawn = uniform(stream)
    if drawn < number.mutate_rate:
        return _within(number, old + power * normal(stream))
    return _fresh(stream, number) if drawn < number.mutate_rate + number.replace_rate else old


@compiled
def _add_neuron_gene(bench: Bench, recipe: Record, node_id: int, bias: float) -> None:
    draft, log, stream, knobs = bench.draft, bench.log, bench.stream, bench.knobs
    activation, aggregation = recipe.activation, recipe.aggregation
    if activation == ABSENT:
        activation = draw(stream, _activations(draft, knobs, node_id))
    if aggregation == ABSENT:
        aggregation = draw(stream, knobs.aggregations)
    if log.tally.full or add_node(draft, node_id, float(activation)) != Fault.NONE:
        log.tally.full = True
    log_edit(log, Edit.ADD_NODE, node_id, float(activation))
    response = _fresh(stream, recipe.response)
    for edit, value, is_needed in (
        (Edit.SET_BIAS, bias, True),
        (Edit.SET_RESPONSE, response, response != 1.0),
        (Edit.SET_AGGREGATION, float(aggregation), aggregation != Aggregation.SUM.value),
    ):
        if is_needed:
            change(draft, log, edit, node_id, value)


@inlined
def _activations(draft: Draft, knobs: Record, node_id: int) -> Any:
    is_hidden = node_id >= draft.extent.first_hidden
    return knobs.hidden_activations if is_hidden else knobs.output_activations


@compiled
def _link(bench: Bench, source: int, target: int, weight: float, is_enabled: bool) -> None:
    gene = connect(bench, source, target, weight)
    if not is_enabled:
        change(bench.draft, bench.log, Edit.SET_ENABLED, gene, 0.0)


@inlined
def _link_afresh(bench: Bench, recipe: Record, source: int, target: int) -> None:
    weight = _fresh(bench.stream, recipe.weight)
    _link(bench, source, target, weight, chance(bench.stream, recipe.rules.starts_enabled))


@compiled
def _found(bench: Bench, recipes: Array, size: int, hidden: int) -> None:
    recipe, extent = recipes[0], bench.draft.extent
    for genome_id in range(size):
        bench.log.tally.genome_id = genome_id
        seek(bench.stream, genome_id)
        extent.nodes = extent.connections = 0
        for output in range(extent.inputs, extent.first_hidden + hidden):
            is_hidden = output >= extent.first_hidden
            node_id = unused_node_id(bench, NOBODY, NOBODY) if is_hidden else output
            _add_neuron_gene(bench, recipe, node_id, _fresh(bench.stream, recipe.bias))
        if not bench.log.tally.full:
            _wire(bench, recipe)
        file_mutation(bench.log, Op.INITIALISE.value, False)
        if bench.log.tally.full:
            return


@inlined
def _wire(bench: Bench, recipe: Record) -> None:
    """Make an exact share of the possible links: one pass counts them, and one picks."""
    draft, inputs = bench.draft, bench.draft.extent.inputs
    chosen, left, wanted = below(bench.stream, inputs), 0, 0
    for is_picking in (False, True):
        for fed in range(draft.extent.nodes):
            for at in range(inputs + draft.extent.nodes):
                source = at if at < inputs else as_int(draft.nodes[at - inputs].id)
                target = as_int(draft.nodes[fed].id)
                if not _may_start_with(draft, recipe.wiring, chosen, bench.knobs, source, target):
                    continue
                if is_picking and below(bench.stream, left) < wanted:
                    _link_afresh(bench, recipe, source, target)
                    wanted -= 1
                left += -1 if is_picking else 1
        wanted = int(left * bench.knobs.start.connected + 0.5)


@inlined
def _may_start_with(
    draft: Draft, wiring: int, chosen: int, knobs: Record, source: int, target: int
) -> bool:
    inputs, first_hidden = draft.extent.inputs, draft.extent.first_hidden
    if wiring >= _ONE_INPUT:
        return source == chosen and (wiring == _ONE_INPUT_TO_ALL or target < first_hidden)
    if source < inputs:
        has_hidden = draft.extent.nodes > first_hidden - inputs
        return bool(target >= first_hidden or wiring == _DIRECT or not has_hidden)
    return bool(knobs.recurrent if source == target else target < first_hidden <= source)


@compiled
def _mutate(bench: Bench, recipes: Array, brood: Brood, all_rates: Array, tickets: Tickets) -> None:
    recipe, log, stream = recipes[0], bench.log, bench.stream
    for child in range(len(brood.origin)):
        if brood.origin[child] == Origin.ELITE or log.tally.full:
            continue
        log.tally.genome_id = brood.first_id + child
        seek(stream, child)
        load(bench.draft, brood.genes, child)
        rates = all_rates[species_row(brood.species, brood.species_id[child])]
        if chance(stream, rates[Parameter.TOPOLOGY_MUTATION_RATE.value]):
            if not bench.knobs.constraints.fixed_topology:
                _restructure(bench, recipe, rates)
            for at in range(len(tickets.operator)):
                odds = tickets.weight[at] * rates[tickets.rate[at]]
                if tickets.operator[at] >= FIRST_OWN_OPERATOR and chance(stream, odds):
                    file_mutation(log, tickets.operator[at], True)
        if chance(stream, rates[Parameter.MUTATION_RATE.value]):
            _vary_numbers(
                bench.draft, log, stream, recipe, rates[Parameter.MUTATION_STRENGTH.value]
            )
            _switch_connections(bench.draft, log, stream, recipe.rules)
            _redraw_functions(bench.draft, log, stream, bench.knobs, recipe.rules)


@inlined
def _restructure(bench: Bench, recipe: Record, rates: Array) -> None:
    chances = (
        rates[Parameter.ADD_NEURON_RATE.value],
        recipe.rules.remove_neuron_rate,
        rates[Parameter.ADD_CONNECTION_RATE.value],
        rates[Parameter.REMOVE_CONNECTION_RATE.value],
    )
    drawn = uniform(bench.stream) * max(1.0, chances[0] + chances[1] + chances[2] + chances[3])
    for kind in range(len(chances)):
        is_due = 0.0 <= drawn < chances[kind]
        drawn -= chances[kind]
        if not (is_due if recipe.rules.single else chance(bench.stream, chances[kind])):
            continue
        if kind == 0 and bench.draft.extent.connections:
            _split(bench, recipe)
        elif kind == 2 or (kind == 0 and recipe.rules.surer):
            _add_connection(bench, recipe)
        elif kind != 0:
            _remove(bench.draft, bench.log, bench.stream, kind == 1)


@inlined
def _split(bench: Bench, recipe: Record) -> None:
    draft = bench.draft
    if has_room(draft, bench.knobs, 1, 2):
        gene = draft.connections[below(bench.stream, draft.extent.connections)]
        source, target, weight = as_int(gene.source), as_int(gene.target), np.float64(gene.weight)
        if gene.enabled:
            change(draft, bench.log, Edit.SET_ENABLED, as_int(gene.innovation), 0.0)
        node_id = unused_node_id(bench, source, target)
        _add_neuron_gene(bench, recipe, node_id, 0.0)
        _link(bench, source, node_id, 1.0, True)
        _link(bench, node_id, target, weight, True)
        file_mutation(bench.log, Op.ADD_NEURON.value, False)


@inlined
def _add_connection(bench: Bench, recipe: Record) -> None:
    """One try, from an input or a hidden neuron."""
    draft, inputs = bench.draft, bench.draft.extent.inputs
    if not draft.extent.nodes:  # a saved network may have none
        return
    target = as_int(draft.nodes[below(bench.stream, draft.extent.nodes)].id)
    for at in range(draft.extent.nodes):
        offer(bench.log, as_int(draft.nodes[at].id), draft.nodes[at].kind != NodeKind.OUTPUT)
    source = below(bench.stream, inputs + bench.log.tally.offers)
    source = source if source < inputs else as_int(bench.log.offers[source - inputs])
    bench.log.tally.offers = 0
    mark = bar_partners(bench, target, True)
    if bench.marks[source] != mark and has_room(draft, bench.knobs, 0, 1):
        _link_afresh(bench, recipe, source, target)
        file_mutation(bench.log, Op.ADD_INLINK.value, False)
    elif recipe.rules.surer:
        for gene in draft.connections[: draft.extent.connections]:
            if gene.source == source and gene.target == target and not gene.enabled:
                change(draft, bench.log, Edit.SET_ENABLED, as_int(gene.innovation), 1.0)
        file_mutation(bench.log, Op.ENABLE_CONNECTION.value, False)


@compiled
def _remove(draft: Draft, log: Log, stream: Record, a_neuron: bool) -> None:
    if a_neuron:
        for at in range(draft.extent.nodes):
            offer(log, as_int(draft.nodes[at].id), draft.nodes[at].kind != NodeKind.OUTPUT)
        node_id = take(log, stream)
        if node_id != ABSENT:
            remove_with_connections(draft, log, node_id)
    elif draft.extent.connections:
        gene = as_int(draft.connections[below(stream, draft.extent.connections)].innovation)
        change(draft, log, Edit.REMOVE_CONNECTION, gene, 0.0)
    file_mutation(log, Op.REMOVE_NEURON.value if a_neuron else Op.REMOVE_CONNECTION.value, False)


@compiled
def _vary_numbers(draft: Draft, log: Log, stream: Record, recipe: Record, power: float) -> None:
    """Nothing later reads these values, so the draft keeps the old ones."""
    for node in draft.nodes[: draft.extent.nodes]:
        bias = _varied(stream, recipe.bias, recipe.bias.power, np.float64(node.bias))
        if bias != node.bias:
            log_edit(log, Edit.SET_BIAS, as_int(node.id), bias)
        gain = _varied(stream, recipe.response, recipe.response.power, np.float64(node.response))
        if gain != node.response:
            log_edit(log, Edit.SET_RESPONSE, as_int(node.id), gain)
    for gene in draft.connections[: draft.extent.connections]:
        weight = _varied(stream, recipe.weight, power, np.float64(gene.weight))
        if weight != gene.weight:
            log_edit(log, Edit.SET_WEIGHT, as_int(gene.innovation), weight)
    file_mutation(log, Op.MUTATE_WEIGHTS.value, False)


@compiled
def _switch_connections(draft: Draft, log: Log, stream: Record, rules: Record) -> None:
    for gene in draft.connections[: draft.extent.connections]:
        if chance(stream, rules.disable_rate if gene.enabled else rules.enable_rate):
            log_edit(log, Edit.SET_ENABLED, as_int(gene.innovation), 1.0 - gene.enabled)
            operator = Op.DISABLE_CONNECTION if gene.enabled else Op.ENABLE_CONNECTION
            file_mutation(log, operator.value, False)


@compiled
def _redraw_functions(draft: Draft, log: Log, stream: Record, knobs: Record, rules: Record) -> None:
    for node in draft.nodes[: draft.extent.nodes]:
        if chance(stream, rules.activation_rate):
            code = draw(stream, _activations(draft, knobs, as_int(node.id)))
            if code != node.activation:
                log_edit(log, Edit.SET_ACTIVATION, as_int(node.id), float(code))
                file_mutation(log, Op.CHANGE_ACTIVATION.value, False)
        if chance(stream, rules.aggregation_rate):
            code = draw(stream, knobs.aggregations)
            if code != node.aggregation:
                log_edit(log, Edit.SET_AGGREGATION, as_int(node.id), float(code))
                file_mutation(log, Op.CHANGE_AGGREGATION.value, False)
