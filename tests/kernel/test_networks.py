import fractions
import sys

import numpy as np
import pytest
from hypothesis import given
from scipy.integrate import solve_ivp

import evotape
from evotape.kernel.codes import Activation, Aggregation, NodeKind
from evotape.kernel.networks.activations import activate
from evotape.kernel.networks.network import GenomeSelection, Networks
from evotape.kernel.networks.stepping import output, step_rows
from support import slow
from support.networks import network_of
from support.runs import FACTS, TAME, last_state, seeds, variations, wild


def networks_of(state):
    population = state.population
    lineage = GenomeSelection(population.genes, np.arange(len(population)), population.first_id)
    return Networks.build(lineage, state.setup, FACTS.output_defaults)


@pytest.mark.parametrize("activation", Activation)
def test_each_activation(activation):
    for x in np.linspace(-6, 6, 49):
        expected = slow.ACTIVATIONS[activation.name.lower()](x)
        assert activate(activation.value, x) == pytest.approx(expected, abs=1e-14, rel=1e-14)


@given(variations, seeds)
def test_compiled_networks_agree_with_slow_ones_over_several_steps(changes, seed):
    # A step would turn a rounding error into a whole unit.
    smooth = [name for name in TAME if name != "step"]
    state = last_state(wild(changes | {"constraints.hidden_activations": smooth}), 10, seed)
    rows = np.random.default_rng(0).uniform(-1, 1, (3, FACTS.inputs))
    recurrence = state.setup.recurrence.name.lower()
    for network in networks_of(state):
        twin = slow.SlowNetwork(network.genome, FACTS.inputs, FACTS.output_defaults, recurrence)
        expected = np.array([twin.activate(row) for row in rows])
        assert network.activate(rows) == pytest.approx(expected, abs=1e-8)
        network.reset()
        assert network.activate(rows[0]) == pytest.approx(expected[0], abs=1e-8)


@given(variations, seeds)
def test_many_rows_at_once_give_the_bits_of_one_at_a_time(changes, seed):
    networks = networks_of(last_state(wild(changes), 10, seed))
    rows = np.random.default_rng(0).uniform(-1, 1, (19, FACTS.inputs))
    values = networks.programs.new_values(len(rows))
    values[: FACTS.inputs] = rows.T
    for at, network in enumerate(networks):
        step_rows(networks.programs, at, values, np.empty(len(rows)))
        for lane in (0, 9, 18):
            network.reset()
            together = [
                output(networks.programs, at, o, values, lane) for o in range(FACTS.outputs)
            ]
            assert np.array_equal(together, network.activate(rows[lane]), equal_nan=True)


def test_a_neuron_without_inputs_still_feeds_its_output():
    network = network_of(1, {1: {}, 2: {"bias": 3.0}}, [(2, 1, 0.5)])
    assert network.activate([100.0]) == [1.5]


def test_an_unused_actuator_gives_its_default():
    assert network_of(1, {1: {}}, [(0, 1, 2.0)], defaults=[0.0, 0.75]).activate([1]).tolist() == [
        2,
        0.75,
    ]


def test_a_wrong_number_of_inputs_names_both_sizes():
    with pytest.raises(evotape.SettingError, match="takes 2 inputs, but was given 3"):
        network_of(2, {2: {}}, []).activate([1, 2, 3])


def ltc(target, time_constant, gain, feedback, bias=0.0):
    neuron = {
        "kind": NodeKind.LTC,
        "response": target,
        "time_constant": time_constant,
        "bias": bias,
    }
    links = [(0, 2, gain), (2, 2, feedback), (2, 1, 1.0)]
    return network_of(1, {1: {"aggregation": Aggregation.SUM}, 2: neuron}, links)


@pytest.mark.parametrize(
    "case", [(1.0, 1.0, 2.0, 0.0), (-2.0, 5.0, 1.0, 1.5), (3.0, 20.0, -2.0, -1.0)]
)
def test_an_ltc_neuron_follows_a_fine_integration_of_its_equation(case):
    target, tau, gain, feedback = case
    network, exact, errors = ltc(*case), 0.0, []

    def slope(_, x, drive):
        f = 1 / (1 + np.exp(-(gain * drive + feedback * x)))
        return -(1 / tau + f) * x + f * target

    for drive in [*np.sin(np.arange(40) / 3), *[0.5] * 60]:
        exact = solve_ivp(slope, (0, 1), [exact], args=(drive,), rtol=1e-10, atol=1e-12).y[0, -1]
        errors.append(abs(network.activate([drive])[0] - exact))
    assert max(errors) < 0.03 * abs(target)  # the solver is of first order, in steps of a sixth
    assert errors[-1] < 1e-6  # and has the equation's own resting point


def test_an_ltc_neuron_stays_between_zero_and_its_target_whatever_the_input():
    random = np.random.default_rng(0)
    for _ in range(50):
        target, tau = float(np.float32(random.uniform(-8, 8))), 10 ** random.uniform(-1.3, 2)
        inputs = random.choice([-1e300, -1, 0, 1, 1e300], (200, 1))
        trace = ltc(target, tau, *random.uniform(-8, 8, 2)).activate(inputs)
        assert min(0, target) <= trace.min() and trace.max() <= max(0, target)


@pytest.mark.parametrize("drive", [-1e9, 0.0, 1e9])
def test_the_effective_time_constant_is_within_its_bounds(drive):
    network, tau = ltc(1.0, 4.0, 1.0, 0.0), 4.0
    a, b, c = network.activate([[1e9], [drive], [drive]])[:, 0]
    rate = 6 * (((b - a) / (c - b)) ** (1 / 6) - 1)  # of the decay in one substep
    assert tau / (1 + tau) - 1e-9 <= 1 / rate <= tau + 1e-9


def test_a_substrate_has_the_weights_that_its_painter_gives_for_the_coordinates():
    painter = network_of(
        6, {6: {"activation": Activation.SIGMOID}}, [(0, 6, 2), (3, 6, -1), (4, 6, 0.9)]
    )
    painted = evotape.Substrate([(3, 2), (2,)], "identity").paint(painter)
    sources, targets = [(r, c) for r in (-1, 0, 1) for c in (-1, 1)], [(-1, 0), (1, 0)]
    weights = painted.activate(np.eye(6))
    for row, source in enumerate(sources):
        for column, target in enumerate(targets):
            signed = 2 * painter.activate([*source, *target, *np.subtract(target, source)])[0] - 1
            expected = np.sign(signed) * 3 * max(abs(signed) - 0.2, 0) / 0.8
            assert weights[row, column] == pytest.approx(expected, rel=1e-6)
    assert 0 < np.count_nonzero(weights) < weights.size


def test_a_hidden_layer_of_a_substrate_is_tanh_and_has_its_own_painter_output():
    painter = network_of(3, {3: {"bias": 1.0}, 4: {"bias": 0.0}}, [], defaults=[0.5, 0.5])
    painted = evotape.Substrate([2, 4, 1], "identity").paint(painter)
    assert painted.activate([0.1, 0.05]) == pytest.approx([-3 * 4 * np.tanh(3 * 0.15)])


def test_a_row_of_any_kind_gives_the_answer_of_its_array_and_a_bad_one_takes_no_step():
    network = evotape.run("xor", seed=1, generations=2, record=False).champion
    expected = network.activate(np.array([[-1.0, 1.0]]))[0]
    for row in (
        [-1, True],
        (np.float32(-1), np.int8(1)),
        [fractions.Fraction(-1), "1"],
        np.array([-1, 1]),
        np.array([-1.0, 9.0, 1.0])[::2],
        range(-1, 2, 2),
    ):
        assert network.activate(row).tolist() == expected.tolist()
    assert network.activate([[-1, 1], (-1, 1)]).tolist() == [expected.tolist()] * 2
    for row in ([], [1.0], [1, 2, 3], [1.0, "one"], [1.0, [2.0]], [1.0, {}], np.ones(3)):
        with pytest.raises(evotape.SettingError, match="the network takes"):
            network.activate(row)


def test_reading_a_row_leaves_its_items_as_they_were_and_survives_one_that_empties_it():
    network, item = evotape.run("xor", seed=1, generations=2, record=False).champion, 0.123
    references = sys.getrefcount(item)
    network.activate([item, item])
    assert sys.getrefcount(item) == references

    class Emptying:
        def __float__(self):
            row.clear()
            return 1.0

    row = [Emptying(), 2.0]
    with pytest.raises(evotape.SettingError, match="given 0"):
        network.activate(row)
