"""What is exported is what was evolved: a table's answers, and an environment's actions."""

import copy
import csv
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import evotape
from support.runs import ROOT

onnx, onnxruntime, gymnasium = map(pytest.importorskip, ("onnx", "onnxruntime", "gymnasium"))
spaces = gymnasium.spaces
APPLES = ROOT / "examples" / "apples.csv"
QUICK = {"seed": 1, "generations": 8, "population": 30}


def session_of(source, **options):
    path = evotape.export(source, out="a.onnx", overwrite=True, **options)
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path)


def predicted(result, file):
    rows = [list(answer.values())[:-1] for answer in evotape.predict(result, file)]
    return np.array([row[1:] or row for row in rows])


@pytest.mark.parametrize(
    "options",
    [
        {"target": "variety"},
        {"target": "price", "set": {"constraints.recurrence": "ordered"}},
        {"target": "price", "ignore": ["skin", "orchard", "variety", "sugar"], "painted": True},
    ],
)
def test_every_form_takes_the_columns_own_values_and_agrees_with_predict(options):
    if options.pop("painted", False):
        options["substrate"] = evotape.Substrate([2, 2, 1], output_activation="identity")
    result = evotape.run(APPLES, out="a.tape", **QUICK | options)
    champion, expected = result.champion, predicted(result, APPLES)
    records = list(csv.DictReader(APPLES.read_text("utf-8").splitlines()))
    rows = [[record[name] for name in champion.columns] for record in records]
    tape, born = evotape.open("a.tape"), result.state.champion.generation
    for network in (
        champion,
        tape.champion,
        tape.network(champion.genome_id, born),
        evotape.load("a.tape"),
        evotape.load(evotape.export(champion, out="a.json")),
        pickle.loads(pickle.dumps(champion)),
        copy.deepcopy(champion),
    ):
        assert np.array_equal(network.activate(rows), expected)
    assert np.array_equal(champion.activate(records), expected)
    assert np.array_equal(champion.activate(rows[5]), expected[5])

    session = session_of("a.json", float64=True)
    names = json.loads(session.get_modelmeta().custom_metadata_map["columns"])
    feed = {
        "inputs": np.array([[float(r[n] or "nan") for n in names["inputs"]] for r in records]),
        "text": np.array([[r[n] for n in names["text"]] for r in records], object),
    }
    outputs, *labels = session.run(None, {port: feed[port] for port in feed if names[port]})
    assert outputs == pytest.approx(expected, abs=1e-14)
    if champion.classes:
        assert labels[0].tolist() == [row["variety"] for row in evotape.predict(result, APPLES)]


def numbers_table(name, shift=0):
    random = np.random.default_rng(shift)
    x = np.c_[random.integers(100, 900, (80, 2)) + shift, np.full(80, 7), random.integers(0, 3, 80)]
    rows = np.c_[x, x[:, 0] > x[:, 1]]
    np.savetxt(name, rows, "%d", ",", header="a,b,constant,code,y", comments="")
    return x


def test_an_array_of_the_files_columns_works_with_or_without_those_left_out():
    x = numbers_table("a.csv")
    result = evotape.run("a.csv", target="y", categorical="code", record=False, **QUICK)
    expected, session = predicted(result, "a.csv"), session_of(result)
    assert expected.shape == (80, 2)
    for rows in (x, x[:, [0, 1, 3]]):
        assert np.array_equal(result.champion.activate(rows), expected)
        assert session.run(None, {"inputs": np.float32(rows)})[0] == pytest.approx(expected)
    with pytest.raises(evotape.SettingError, match="3 columns a, b, code, or all 4"):
        result.champion.activate(x[:, :2])
    with pytest.raises(Exception, match="out of data bounds"):
        session.run(None, {"inputs": np.float32(np.c_[x, x])})


def test_a_run_on_new_rows_starts_from_the_very_network():
    x, _ = numbers_table("a.csv"), numbers_table("b.csv", shift=300)
    first = evotape.run("a.csv", target="y", record=False, **QUICK).champion
    evotape.run("b.csv", target="y", start_from=first, out="b.tape", **QUICK)
    assert np.array_equal(evotape.open("b.tape").network(0, 0).activate(x), first.activate(x))
    assert evotape.resume("b.tape", generations=9) and evotape.verify("b.tape", evaluate=True)
    assert "Scored again" in str(evotape.explain("b.tape"))


def test_a_drawing_gives_the_arithmetic_from_columns_to_answers():
    result = evotape.run(APPLES, target="price", record=False, **QUICK)
    encoding, saved = result.champion.encoding, evotape.export(result, out="a.json")
    picture, weight = evotape.export(saved, out="a.svg").read_text("utf-8"), encoding.features[0]
    assert f"(weight_g - {weight.mean:.7g}) / {weight.deviation:.5g}" in picture
    assert f"price = {encoding.offset:.7g} + {encoding.gain:.5g}" in picture


class Swings(gymnasium.Env):
    """Its observations are large, so that outputs saturate."""

    observation_space = spaces.Box(-np.inf, np.inf, (3,))

    def __init__(self, acts):
        self.action_space = acts

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(3, np.float32), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return np.float32(self.np_random.normal(0, 4, 3)), float(np.sum(action)), False, False, {}


ACTS = {
    "Discrete": spaces.Discrete(3, start=-1),
    "MultiDiscrete": spaces.MultiDiscrete([[2, 3]], start=[[5, 0]]),
    "MultiBinary": spaces.MultiBinary(3),
    "Box": spaces.Box(np.float32([-2, 0.1, -np.inf]), np.float32([2, np.inf, np.inf])),
    "WholeBox": spaces.Box(0, 255, (2, 1), np.uint8),
}
for name, acts in ACTS.items():
    gymnasium.register(f"Swings{name}-v0", Swings, max_episode_steps=10, kwargs={"acts": acts})


@pytest.mark.parametrize("has_memory", [False, True])
@pytest.mark.parametrize("name", [*(f"Swings{name}-v0" for name in ACTS), "Acrobot-v1"])
def test_exports_choose_the_champions_actions_over_whole_episodes(name, has_memory):
    options = {"seed": 2, "episodes": 1, "population": 3, "generations": 1, "record": False}
    saved = evotape.export(evotape.run(f"gym:{name}", **options), out="a.json")
    if has_memory:  # each output feeds itself strongly, which would magnify any rounding
        plain = json.loads(saved.read_text())
        plain["connections"] += [
            {"source": node["id"], "target": node["id"], "weight": -3.0, "enabled": True}
            for node in plain["nodes"]
        ]
        saved.write_text(json.dumps(plain))
    network = evotape.load(saved)
    assert network.has_memory == has_memory
    environment = gymnasium.make(name, max_episode_steps=200, disable_env_checker=True)
    policy, session = evotape.Policy(network, environment), session_of(network)
    loaded = evotape.Policy(evotape.load(saved))
    state = {p.name: np.zeros((1, p.shape[1]), np.float32) for p in session.get_inputs()[1:]}
    (seen, _), is_over = environment.reset(seed=0), False
    while not is_over:
        _, *following, exported = session.run(None, {"inputs": seen[None], **state})
        state, action = dict(zip(state, following, strict=True)), policy(seen)
        assert np.array_equal(exported[0], action) and np.array_equal(loaded(seen), action)
        seen, _, ended, cut, _ = environment.step(action)
        is_over = ended or cut


def test_saturated_outputs_do_not_tie():
    only = {"constraints.output_activations": "sigmoid"}
    result = evotape.run("gym:SwingsDiscrete-v0", preset="classic", set=only, record=False, **QUICK)
    rows = np.random.default_rng(0).normal(0, 20, (500, 3)).astype(np.float32)
    wanted = result.champion.activate(rows)
    assert (np.float32(wanted).argmax(axis=1) != wanted.argmax(axis=1)).any()
    assert np.array_equal(session_of(result).run(["outputs"], {"inputs": rows})[0], wanted)
    theirs = json.loads(Path(evotape.export(result, out="a.json", neat_python=True)).read_text())
    assert theirs["metadata"]["actions"]["start"] == [-1]
