"""A user's activation becomes a formula, which computes what the function does."""

import json
import math
import random
from math import tanh
from pathlib import Path

import numpy as np
import pytest

import evotape
from support.runs import ROOT, SMALL

SINC = ROOT / "examples" / "own_activation.py"
ROWS = np.linspace(-3, 3, 41)[:, None]


def softplus(x):
    return math.log1p(math.exp(x))


def scaled(slope):
    return lambda x: max(slope * x, x)


def piecewise(z):
    z = max(-2.0, min(2.0, 1.5 * z))
    if z == 0:
        return 1
    return float(z) ** 3 if z < 0 else 2**z % 1.3


FUNCTIONS = {
    "swish": lambda x: x / (1 + math.exp(-x)),
    "mish": lambda x: x * tanh(softplus(x)),
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    "leaky": scaled(0.1),
    "piecewise": piecewise,
    "with_numpy": lambda x: np.where(x > 0, np.sqrt(np.abs(x)), np.float64(2) * np.expm1(x)),
    "clipped": lambda x: np.clip(np.arctan(5 * x), -1, np.pi / 3) + (x >= 1) * np.sign(x),
    "waves": lambda x: sum(math.cos(n * x) / n for n in range(1, 4)) + math.floor(x + 0.01),
    "window": lambda x: np.where((x > 0) & ~(x > 1) | (x < -2), np.clip(x, 0.2, None), 0.0),
    "steep": lambda x: (x / 9) ** 19 + (x / 9) ** 18,
    "constant": lambda x: 0.25,
    "itself": lambda x: x,
}


def named(name, function):
    def own(x):
        return function(x)

    own.__name__ = name
    return evotape.activation(own)


def lone_neuron(name):
    """A champion that is one output neuron with this activation."""
    own = {"constraints.output_activations": name, "constraints.fixed_topology": True}
    options = {"inputs": 1, "outputs": 1, "generations": 1, "seed": 1, "record": False}
    plugin = named(name, FUNCTIONS[name])
    return evotape.run(lambda _: 0.0, plugin=plugin, set=own, **options).champion


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_formula_computes_what_the_function_does_in_every_form(name):
    network = lone_neuron(name)
    (link,) = network.genome.connections
    wanted = [float(FUNCTIONS[name](link.weight * x)) for x in ROWS[:, 0].tolist()]
    outputs = network.activate(ROWS)
    assert outputs[:, 0] == pytest.approx(wanted, abs=1e-6 if name == "gelu" else 1e-12)
    assert [network.activate(row).tolist() for row in ROWS] == outputs.tolist()
    assert network.genome.nodes[0].activation == name
    assert (evotape.load(evotape.export(network, out="a.json")).activate(ROWS) == outputs).all()
    runtime = pytest.importorskip("onnxruntime")
    session = runtime.InferenceSession(evotape.export(network, out="a.onnx"))
    (given,) = session.run(
        None,
        {"inputs": ROWS.astype(session.get_inputs()[0].type[7:-1].replace("float", "float32"))},
    )
    assert given == pytest.approx(outputs, abs=1e-4)


def endless(x):
    while x > 1:
        x /= 2
    return x


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: "x", "no finite number"),
        (lambda x: None, "no finite number"),
        (lambda x: math.gamma(x), "a function that a formula lacks"),
        (lambda x: np.cbrt(x), "numpy.cbrt"),
        (lambda x: round(x), "__round__"),
        (lambda x: x + random.random(), "its input alone"),
        (endless, "ways through its branches"),
    ],
)
def test_a_function_that_is_no_formula_is_refused_by_name(function, message):
    with pytest.raises(evotape.SettingError, match=f"the activation odd .*{message}"):
        evotape.run("xor", plugin=named("odd", function), out="a.tape")
    assert not Path("a.tape").exists()


def test_the_tape_needs_the_function_no_more():
    whole = evotape.run("xor", plugin=SINC, record=False, **SMALL)
    evotape.run("xor", plugin=SINC, out="a.tape", **SMALL | {"generations": 6})
    assert evotape.resume("a.tape", generations=12).digest == whole.digest
    assert evotape.verify("a.tape", evaluate=True)
    query = "select distinct activation from nodes where kind = 'hidden'"
    assert evotape.sql(query, "a.tape") == [{"activation": "sinc"}]
    assert evotape.sql("from edits where new_name = 'sinc'", "a.tape")


def test_an_edited_function_cannot_change_the_neurons_that_there_are():
    evotape.run("xor", plugin=SINC, out="a.tape", **SMALL)
    other = named("sinc", math.cos)
    with pytest.raises(evotape.SettingError, match="another formula for the activation sinc"):
        evotape.resume("a.tape", plugin=other, generations=20)
    assert evotape.verify("a.tape", plugin=other).difference.kind == "activation_defined"


def test_one_can_be_added_to_a_run_and_mixed_with_built_in_ones():
    evotape.run("xor", plugin=SINC, out="a.tape", **SMALL)
    mixed = {"constraints.hidden_activations": ["relu", "swish"], "add_neuron_rate": 1.0}
    swish = named("swish", FUNCTIONS["swish"])
    evotape.resume("a.tape", plugin=swish, set=mixed, generations=20)
    rows = evotape.sql("select distinct activation from nodes where kind = 'hidden'", "a.tape")
    assert {row["activation"] for row in rows} == {"sinc", "relu", "swish"}
    assert evotape.verify("a.tape", plugin=swish, evaluate=True)


def test_a_run_starts_from_a_saved_network_that_has_one():
    network = lone_neuron("swish")
    options = {"inputs": 1, "outputs": 1, "generations": 1, "out": "a.tape"}
    evotape.run(lambda _: 0.0, start_from=evotape.export(network, out="a.json"), **options)
    assert (evotape.open("a.tape").network(0).activate(ROWS) == network.activate(ROWS)).all()
    assert evotape.verify("a.tape")


@pytest.mark.parametrize("term", [["add", 0, 99, 0, 0], ["root", 0, 0, 0, 0], ["add"], "add"])
def test_a_saved_formula_that_is_impossible_is_refused(term):
    plain = json.loads(evotape.export(lone_neuron("swish"), out="a.json").read_text())
    plain["activations"]["swish"][2] = term
    Path("a.json").write_text(json.dumps(plain))
    with pytest.raises(evotape.SettingError, match=r"a\.json: .*(formula|activations\.swish)"):
        evotape.load("a.json")
