"""Each operator does what its name says, judged by the genome before and after it."""

import collections
import functools
import itertools

import numpy as np
import pytest
from scipy import stats

import evotape
from evotape.kernel.decide.mutation.operators import BUILT_IN, GROUP_OF
from support.runs import OPERATORS, evolve, last_state, wild
from support.slow import SlowFold

SENSORS, ACTUATORS, INPUTS = [{0, 1}, {2}, {3, 4}], [{5}, {6, 7}], set(range(5))


def mutations(settings, generations, seed=0, plugins=()):
    slow = SlowFold()
    for _, batches, _ in evolve(settings, generations, seed, plugins=plugins):
        for batch in batches:
            slow.take(batch)
    return slow.mutations


class Change:
    def __init__(self, before, after):
        self.before, self.after = before, after
        old, new = ({n.id: n for n in genome.nodes} for genome in (before, after))
        was, now = ({c.innovation: c for c in genome.connections} for genome in (before, after))
        self.new_nodes = [new[key] for key in new.keys() - old.keys()]
        self.lost_nodes = [old[key] for key in old.keys() - new.keys()]
        self.new_links = [now[key] for key in sorted(now.keys() - was.keys())]
        self.lost_links = [was[key] for key in was.keys() - now.keys()]
        self.nodes = [(old[key], new[key]) for key in old.keys() & new.keys()]
        self.links = [
            (was[key], now[key]) for key in was.keys() & now.keys() if was[key] != now[key]
        ]
        self.counts = tuple(
            map(len, (self.new_nodes, self.lost_nodes, self.new_links, self.lost_links))
        )
        sources = {c.source for c in before.connections} | SENSORS[0]
        self.inputs_in_use = set().union(*(s for s in SENSORS if s & sources))

    def altered(self, field):
        return [(a, b) for a, b in self.nodes if getattr(a, field) != getattr(b, field)]

    def through_new_node(self):
        (node,) = self.new_nodes
        (into,) = (c for c in self.new_links if c.target == node.id)
        (out,) = (c for c in self.new_links if c.source == node.id)
        return into, out


@functools.cache
def all_changes():
    found = collections.defaultdict(list)
    for seed in range(12):
        recurrence = {"constraints.recurrence": ["none", "ordered"][seed % 2]}
        for operator, before, after in mutations(wild(recurrence), 25, seed):
            found[operator].append(Change(before, after))
    return found


def changes_by(operator):
    assert len(all_changes()[operator]) >= 10
    return all_changes()[operator]


@pytest.mark.parametrize(
    "operator", sorted({*BUILT_IN} - {"sample_weights", "descend", "veto", "by_hand"})
)
def test_an_operator_is_logged_only_if_it_changed_the_genome(operator):
    assert all(change.before != change.after for change in all_changes()[operator])
    assert all_changes()[operator]


def test_add_neuron_disables_a_link_and_moves_its_weight_behind_the_neuron():
    for change in changes_by("add_neuron"):
        ((was, now),), (into, out) = change.links, change.through_new_node()
        assert change.counts == (1, 0, 2, 0) and was.enabled and not now.enabled
        assert (into.source, into.weight, out.target, out.weight) == (
            was.source,
            1,
            was.target,
            was.weight,
        )


def test_outsplice_replaces_a_neurons_outgoing_link_and_draws_fresh_weights():
    for change in changes_by("outsplice"):
        (lost,), (into, out) = change.lost_links, change.through_new_node()
        assert change.counts == (1, 0, 2, 1) and lost.source not in INPUTS
        assert (into.source, out.target) == (lost.source, lost.target)
        assert into.weight != 1 and out.weight != lost.weight


def test_the_single_links_join_what_their_names_say():
    for operator in ("add_inlink", "add_outlink", "add_actuatorlink"):
        for change in changes_by(operator):
            (link,) = change.new_links
            assert change.counts == (0, 0, 1, 0)
            assert link.source not in INPUTS - (
                change.inputs_in_use if operator == "add_inlink" else set()
            )
            assert operator != "add_actuatorlink" or link.target in {5, 6, 7}
    assert any(change.new_links[0].source in INPUTS for change in changes_by("add_inlink"))


@pytest.mark.parametrize("operator", ["add_sensor", "add_sensorlink"])
def test_a_whole_sensor_comes_to_feed_one_neuron(operator):
    for change in changes_by(operator):
        (target,), sources = (
            {c.target for c in change.new_links},
            {c.source for c in change.new_links},
        )
        (sensor,) = (each for each in SENSORS if sources <= each)
        assert sensor <= {c.source for c in change.after.connections if c.target == target}
        assert (sensor <= change.inputs_in_use) == (operator == "add_sensorlink")


def test_add_actuator_adds_and_feeds_each_output():
    for change in changes_by("add_actuator"):
        assert (
            {node.id for node in change.new_nodes} == {c.target for c in change.new_links} == {6, 7}
        )
        assert all(c.source != c.target for c in change.new_links)


def test_removals():
    for change in changes_by("remove_connection"):
        assert change.counts == (0, 0, 0, 1)
    for change in changes_by("remove_neuron"):
        (lost,) = change.lost_nodes
        touching = {c for c in change.before.connections if lost.id in (c.source, c.target)}
        assert lost.kind != "output" and set(change.lost_links) == touching


def test_prune_removes_exactly_the_neurons_that_reach_no_output():
    for change in changes_by("prune"):
        useful = {node.id for node in change.before.nodes if node.kind == "output"}
        for _ in change.before.nodes:
            useful |= {
                c.source for c in change.before.connections if c.enabled and c.target in useful
            }
        assert {node.id for node in change.after.nodes} == useful - INPUTS


@pytest.mark.parametrize(
    ("operator", "now"), [("enable_connection", True), ("disable_connection", False)]
)
def test_switches(operator, now):
    for change in changes_by(operator):
        assert [(a.enabled, b.enabled) for a, b in change.links] == [(not now, now)]


@pytest.mark.parametrize(
    ("operator", "field"),
    [
        ("add_bias", "bias"),
        ("change_activation", "activation"),
        ("change_aggregation", "aggregation"),
        ("toggle_ltc", "kind"),
        ("change_time_constant", "time_constant"),
    ],
)
def test_one_neuron_changes_one_field(operator, field):
    for change in changes_by(operator):
        ((was, now),) = change.altered(field)
        assert change.counts == (0, 0, 0, 0) and not change.links
        assert operator != "add_bias" or was.bias is None
        assert operator != "change_time_constant" or now.kind == "ltc"
        assert 0.0499 < now.time_constant <= 100
        assert now.kind != "output" or now.activation in ("sigmoid", "tanh")


ONE_BROOD = {
    "population": 6000,
    "start.hidden": [2],
    "start.connected": 1.0,
    "breeding.crossover_rate": 0.0,
    "breeding.elites": 0,
    "topology.several": False,
    "topology.redraw": False,
    "topology.exclusive": False,
    "species.limit": 1,
}


def test_an_operators_chance_is_its_weight_times_its_groups_rate():
    weights = {
        "add_neuron": 1,
        "outsplice": 3,
        "add_bias": 2,
        "remove_connection": 1,
        "toggle_ltc": 4,
    }
    rates = {
        "add_neuron": 0.2,
        "add_connection": 0.5,
        "remove_connection": 0.9,
        "change_neuron": 0.1,
    }
    settings = wild(ONE_BROOD).changed(
        {"constraints.operators": dict.fromkeys(OPERATORS, 0) | weights, "mutation_rate": 0}
        | {f"{group}_rate": rate for group, rate in rates.items() if group != "change_neuron"}
        | {"topology.change_neuron_rate": 0.1, "topology_mutation_rate": 0.6}
    )
    counts = collections.Counter(operator for operator, _, _ in mutations(settings, 2))
    chances = np.array([weight * rates[GROUP_OF[name]] for name, weight in weights.items()])
    expected = 6000 * np.array([*(0.6 * chances / chances.sum()), 0.4])
    seen = [counts[name] for name in weights]
    assert set(counts) == {"initialise", *weights}
    assert stats.chisquare([*seen, 6000 - sum(seen)], expected).pvalue > 0.01


def test_weights_mutate_at_their_rate_by_uniform_steps_of_their_strength():
    weights = {"share": 1, "replace_rate": 0, "spread": 0, "difference_rate": 0, "limit": 100}
    own = {"topology_mutation_rate": 0, "mutation_rate": 0.3, "mutation_strength": 0.5}
    found = mutations(wild(ONE_BROOD | own | {"weights": weights}), 2)
    changes = [Change(*genomes) for operator, *genomes in found if operator == "mutate_weights"]
    steps = [now.weight - was.weight for change in changes for was, now in change.links]
    assert stats.binomtest(len(changes), 6000, 0.3).pvalue > 0.01
    assert len(steps) == 6 * len(changes)
    assert stats.kstest(steps, stats.uniform(-0.5, 1).cdf).pvalue > 0.01


def test_a_fixed_topology_evolves_only_weights():
    fixed = {"constraints.fixed_topology": True, "start.hidden": [3, 2], "start.sensors": []}
    found = mutations(wild(fixed), 10)
    assert {name for name, _, _ in found} == {
        "initialise",
        "mutate_weights",
        "shift_weights",
    }
    assert {(len(g.nodes), len(g.connections)) for _, _, g in found} == {(6, 5 * 3 + 3 * 2 + 2)}


def test_a_connection_split_twice_gives_two_neurons_that_all_genomes_share():
    only = dict.fromkeys(OPERATORS, 0) | {"add_neuron": 1, "enable_connection": 3}
    state = last_state(wild({"constraints.operators": only}), 12)
    splits = [row[1:] for row in state.registry.rows.tolist() if row[0] == 1]
    assert (0, 5, 0) in splits and (0, 5, 1) in splits


def own_operator_run(function, generations=3, **changes):
    only = dict.fromkeys(OPERATORS, 0) | {function.__name__: 1}
    settings = wild({"constraints.operators": only, "topology.several": False} | changes)
    found = mutations(settings, generations, plugins=[evotape.operator(function)])
    return [Change(*genomes) for name, *genomes in found if name == function.__name__]


def test_an_own_operator_sees_its_edits_and_may_outgrow_the_bench():
    def deepen(genome, random):
        for _ in range(150):
            node_id = genome.split(genome.connections[-1].innovation)
            assert genome.nodes[-1].id == node_id

    changes = own_operator_run(deepen, 2, population=4)
    assert changes and all(change.counts == (150, 0, 300, 0) for change in changes)


def test_an_own_operator_can_make_no_cycle_and_is_not_logged_if_it_does_nothing():
    answers = []

    def loop(genome, random):
        answers.append((genome.add_connection(5, 5, 1.0), genome.add_connection(0, 5, 1.0)))

    assert own_operator_run(loop) == []
    assert set(answers) == {(None, None)}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda g: g.set_weight(999, 1.0), "gene 999: no such gene"),
        (lambda g: g.set_weight(g.connections[0].innovation, float("nan")), "finite"),
        (lambda g: g.add_connection(0, 1, 1.0), "no neuron 1"),
        (lambda g: g.remove_neuron(5), "is an output"),
        (lambda g: g.set_activation(5, "relu"), "output_activations"),
        (lambda g: g.set_ltc(5, True), "out of range"),
    ],
)
def test_a_wrong_edit_is_refused_with_the_operator_and_the_genome(edit, message):
    def wrong(genome, random):
        edit(genome)

    with pytest.raises(evotape.SettingError, match=message) as raised:
        own_operator_run(wrong)
    assert "in the operator wrong, on genome" in raised.value.__notes__[0]


def test_shift_weights_adds_a_share_of_the_gap_between_two_relatives():
    own = {"population": 3, "topology_mutation_rate": 0, "weights.difference_rate": 1}
    own |= {"weights.difference_scale": 0.25, "mutation_strength": 2, "mutation_rate": 1}
    own |= {"start.bias": True}

    def weights(genome):
        return np.array([*(n.bias for n in genome.nodes), *(c.weight for c in genome.connections)])

    found = [mutations(wild(ONE_BROOD | own), 2, seed) for seed in range(10)]
    shifts = [(run, a, b) for run in found for name, a, b in run if name == "shift_weights"]
    assert len(shifts) > 10
    for run, before, after in shifts:
        founders = [weights(genome) for name, _, genome in run if name == "initialise"]
        step = weights(after) - weights(before)
        shares = [step / (a - b) for a, b in itertools.permutations(founders, 2)]
        assert any(np.ptp(share) < 1e-3 and 0 < share[0] <= 0.5 for share in shares)


def test_each_edit_of_an_own_operator_reaches_the_folded_genome():
    def rebuild(genome, random):
        link = genome.connections[0]
        kept, dropped = genome.split(link.innovation), genome.split(link.innovation)
        genome.remove_neuron(dropped)
        genome.set_enabled(link.innovation, True)
        genome.set_weight(link.innovation, 1e9)
        genome.set_activation(kept, "cos")
        genome.set_aggregation(kept, "max")
        genome.set_ltc(kept, True)
        genome.set_bias(kept, 0.5)
        genome.set_response(kept, -2)
        genome.set_time_constant(kept, 1e9)

    changes = own_operator_run(rebuild, 2)
    assert changes
    for change in changes:
        (node,), ((_, link),) = change.new_nodes, change.links
        assert change.counts == (1, 0, 2, 0) and (link.weight, link.enabled) == (8, True)
        assert (node.kind, node.activation, node.aggregation) == ("ltc", "cos", "max")
        assert (node.bias, node.response, node.time_constant) == (0.5, -2, 100)


def test_an_own_operator_cannot_change_a_fixed_topology():
    @evotape.operator
    def grow(genome, random):
        gene = genome.connections[0]
        assert genome.split(gene.innovation) is genome.add_connection(0, 2, 1.0) is None
        with pytest.raises(evotape.SettingError, match="fixed_topology"):
            genome.remove_connection(gene.innovation)
        genome.set_weight(gene.innovation, 0.5)

    fixed = {"constraints.fixed_topology": True, "start.hidden": [1]}
    result = evotape.run("xor", plugin=grow, set=fixed, generations=3, keep_going=True)
    assert evotape.sql("from mutations where operator = 'grow'", result.path)
    assert set(result.state.population.genes.connection_counts) == {3}
