import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import evotape
from evotape.kernel.codes import Activation, Aggregation
from support.runs import FACTS, NoiseTask, wild

needs_onnx = pytest.mark.skipif(not find_spec("onnx"), reason="the onnx extra is not installed")
ROWS = np.random.default_rng(0).uniform(-1, 1, (6, FACTS.inputs)).astype(np.float32).astype(float)


def varied_networks(recurrence, count=12):
    changes = {"constraints.recurrence": recurrence, "remove_connection_rate": 0.2}
    evotape.run(NoiseTask(), settings=wild(changes), seed=5, generations=25, out="a.tape")
    tape = evotape.open("a.tape")
    return [tape.network(each, g) for g in (2, 24) for each in tape.state(g).population.ids[:count]]


@pytest.mark.parametrize("recurrence", ["none", "ordered", "synchronous", "driven"])
def test_json_loads_back_exactly(recurrence):
    for network in varied_networks(recurrence):
        evotape.export(network, out="a.json", overwrite=True)
        assert np.array_equal(evotape.load("a.json").activate(ROWS), network.activate(ROWS))
        evotape.export("a.json", out="b.json", overwrite=True)
        assert Path("a.json").read_bytes() == Path("b.json").read_bytes()


def run_onnx(path, rows):
    """The outputs over time of a batch of two, whose second item gets the rows backward."""
    onnx, onnxruntime = map(pytest.importorskip, ("onnx", "onnxruntime"))
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    state = {
        port.name: np.zeros((2, port.shape[1]), np.float32) for port in session.get_inputs()[1:]
    }
    trace = []
    for pair in zip(rows, rows[::-1], strict=True):
        outputs, *following = session.run(None, {"inputs": np.float32(pair), **state})
        state = dict(zip(state, following, strict=True))
        trace.append(outputs)
    return np.array(trace)


@pytest.mark.slow
@needs_onnx
@pytest.mark.parametrize("recurrence", ["none", "ordered", "synchronous", "driven"])
def test_onnx_gives_the_same_bits_in_onnxruntime(recurrence):
    networks = varied_networks(recurrence)
    for network in networks:
        evotape.export(network, out="a.onnx", overwrite=True)
        trace = run_onnx("a.onnx", ROWS)
        for item, rows in enumerate((ROWS, ROWS[::-1])):
            network.reset()
            assert np.array_equal(trace[:, item], network.activate(rows))
    assert {network.has_memory for network in networks} == {True, False}


@needs_onnx
@pytest.mark.parametrize(
    ("activation", "aggregation"),
    [*((each, "sum") for each in Activation.labels()), *(("elu", a) for a in Aggregation.labels())],
)
def test_onnx_has_every_activation_and_aggregation(activation, aggregation):
    only = {"constraints": {"output_activations": activation, "aggregations": aggregation}}
    champion = evotape.run(
        NoiseTask(), set=only, seed=0, population=1, generations=1, record=False
    ).champion
    evotape.export(champion, out="a.onnx")
    assert np.array_equal(run_onnx("a.onnx", ROWS)[:, 0], champion.activate(ROWS))


@needs_onnx
def test_a_substrates_champion_leaves_painted():
    substrate, seen = evotape.Substrate([(5,), 2, 1]), []

    def fitness(network):
        seen.append(network.activate(ROWS))
        return seen[-1].sum()

    evotape.run(
        fitness, inputs=5, outputs=1, substrate=substrate, seed=0, generations=2, out="a.tape"
    )
    best = max(seen, key=np.sum)
    assert np.array_equal(evotape.load(evotape.export("a.tape", out="a.json")).activate(ROWS), best)
    assert run_onnx(str(evotape.export("a.json", out="a.onnx")), ROWS)[:, 0] == pytest.approx(
        best, abs=1e-5
    )


def test_a_saved_network_seeds_a_run_with_fresh_innovations_that_needs_the_file_no_more():
    network = varied_networks("ordered")[-1]
    evotape.export(network, out="a.json")
    options = {
        "start_from": "a.json",
        "seed": 0,
        "generations": 3,
        "out": "b.tape",
        "population": 100,
    }
    with pytest.raises(evotape.SettingError, match="recurrence=ordered"):
        evotape.run(NoiseTask(), **options)
    evotape.run(NoiseTask(), set={"constraints.recurrence": "ordered"}, **options)
    Path("a.json").unlink()
    tape = evotape.open("b.tape")
    copy, mutant = tape.network(0, 0), tape.network(1, 0)
    assert np.array_equal(copy.activate(ROWS), network.activate(ROWS))
    numbers = [n.id for n in copy.genome.nodes if n.id >= 8] + [
        c.innovation for c in copy.genome.connections
    ]
    assert numbers == list(range(8, 8 + len(numbers))) and len(numbers) > 10
    assert mutant.genome.connections != copy.genome.connections
    evotape.resume("b.tape", task=NoiseTask(), generations=5)
    assert evotape.verify("b.tape")
    with pytest.raises(
        evotape.SettingError, match="5 inputs and 3 outputs, and the task has 2 and 1"
    ):
        evotape.run("xor", start_from="b.tape")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda n: n.update(version=3), "upgrade"),
        (lambda n: n.pop("format"), "not a saved network"),
        (lambda n: n.pop("nodes"), "'nodes' is missing"),
        (lambda n: n.update(inputs=10**9), "inputs must be"),
        (lambda n: n["connections"][0].update(source=99999), "lacks one of its nodes"),
        (lambda n: n["connections"][0].update(weight=1e99), "weight must be"),
        (lambda n: n["connections"].append(n["connections"][0]), "listed twice"),
        (lambda n: n["nodes"][0].update(activation="tan"), "nearest valid value is tanh"),
        (lambda n: n["nodes"][0].update(kind="ltc"), "does not fit its kind"),
        (lambda n: n["nodes"].append(3), "must hold objects"),
        (lambda n: n.update(context={"substrate": 3}), "context is malformed"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(xor_tape, spoil, message):
    plain = json.loads(evotape.export(xor_tape, out="a.json").read_text())
    spoil(plain)
    Path("a.json").write_text(json.dumps(plain))
    with pytest.raises(evotape.SettingError, match=message):
        evotape.load("a.json")


def test_export_overwrites_nothing_and_predict_takes_plain_rows(xor_tape):
    evotape.export(xor_tape, out="a.json")
    for out, message in (("a.json", "exists"), ("a.pickle", "must end in")):
        with pytest.raises(evotape.SettingError, match=message):
            evotape.export(xor_tape, out=out)
    expected = evotape.open(xor_tape).champion.activate([[0, 1], [1, 1]])[:, 0].tolist()
    for text in ("a,b\n0,1\n1,1\n", "0;1\n1;1\n"):
        Path("rows.csv").write_text(text)
        assert [row["output_0"] for row in evotape.predict("a.json", "rows.csv")] == expected


def test_a_saved_network_may_bring_part_of_an_actuator():
    options = {"inputs": 2, "seed": 0, "generations": 5, "record": False}
    ports = [evotape.Actuator("a"), evotape.Actuator("b")]
    only_b = {"start.actuators": "b", "constraints.operators.add_actuator": 0}
    half = evotape.run(lambda network: 0, outputs=ports, set=only_b, **options).champion
    eager = {"constraints.operators.add_actuator": 100}
    saved = evotape.export(half, out="a.json")
    result = evotape.run(
        lambda n: len(n.genome.nodes), outputs=2, start_from=saved, set=eager, **options
    )
    assert [node.id for node in result.champion.genome.nodes[:2]] == [2, 3]
