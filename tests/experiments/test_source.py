"""Exports as Python and as C agree with the network that they came from."""

import csv
import ctypes
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import evotape
from evotape.kernel.codes import Activation, Aggregation
from support.networks import network_of
from support.runs import ROOT, NoiseTask, wild

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="it needs a C compiler")
ROWS = np.random.default_rng(0).normal(size=(6, 5))
APPLES = ROOT / "examples" / "apples.csv"


class Exported:
    def __init__(self, network, outputs):
        self.name = f"net{len(list(Path().glob('*.c')))}"
        self.python = runpy.run_path(evotape.export(network, out=f"{self.name}.py"))
        source, self.outputs = evotape.export(network, out=f"{self.name}.c"), outputs
        flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, source, "-o", f"{self.name}.so", "-lm"], check=True)
        self.c = ctypes.CDLL(Path(f"{self.name}.so").absolute())

    def in_c(self, inputs):
        inputs, outputs = np.array(inputs, float), np.empty(self.outputs)
        self.c.act(inputs.ctypes, outputs.ctypes)
        return outputs


def assert_agrees(network):
    exported, expected = Exported(network, network.outputs), network.activate(ROWS)
    for _ in range(2):
        for act in (exported.python["act"], exported.in_c):
            assert np.array([act(row) for row in ROWS]) == pytest.approx(
                expected, rel=1e-7, abs=1e-9
            )
        exported.python["reset"](), exported.c.reset()


@pytest.mark.parametrize("recurrence", ["none", "ordered", "synchronous", "driven"])
def test_varied_networks_agree_with_their_memory(recurrence):
    settings = wild({"constraints.recurrence": recurrence, "topology.ltc_share": 0.4})
    evotape.run(NoiseTask(), settings=settings, seed=1, generations=25, out="a.tape")
    tape = evotape.open("a.tape")
    for genome_id in tape.state().population.ids[::5].tolist():
        assert_agrees(tape.network(genome_id))


def test_every_activation_and_aggregation_agrees():
    names = zip(Activation.labels(), Aggregation.labels() * 4, strict=False)
    nodes = {
        5 + at: {
            "activation": Activation[a.upper()],
            "aggregation": Aggregation[b.upper()],
            "bias": 0.1,
        }
        for at, (a, b) in enumerate(names)
    }
    links = [(source, node, 0.3 * source - 0.7) for node in nodes for source in range(4 + node % 2)]
    assert_agrees(network_of(5, nodes, links, [0.0] * len(nodes)))


def test_an_activation_of_ones_own_agrees():
    @evotape.activation
    def odd(x):
        return np.where(x > 0, np.sqrt(x) / (1 + np.exp(-x)), np.floor(np.sin(x) * np.cos(x) * 3))

    only = {"constraints.output_activations": ["odd"]}
    assert_agrees(evotape.run(NoiseTask(), plugin=odd, set=only, seed=1, generations=1).champion)


@pytest.mark.parametrize("target", ["variety", "price", "is_red"])
def test_a_tables_champion_takes_raw_columns_and_its_text_stays_text(target):
    records = list(csv.DictReader(APPLES.read_text("utf-8").splitlines()))
    for record in records:
        record["is_red"] = str(record["skin"] == "red")
        record['*/ """ \\'] = record.pop("orchard").replace("north", '"); ??/ é\\')
    with Path("a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([records[0], *(each.values() for each in records)])
    champion = evotape.run("a.csv", target=target, seed=1, generations=5).champion
    exported = Exported(champion, 1 + len(champion.classes or ()))
    exported.c.category.restype = ctypes.c_double
    for record, expected in zip(records, champion.activate(records), strict=True):
        inputs = [
            exported.c.category(at, record[each.name].encode())
            if each.categories
            else float(record[each.name] or "nan")
            for at, each in enumerate(champion.encoding.features)
        ]
        answer, in_c = exported.python["act"](record), exported.in_c(inputs)
        if champion.classes:
            assert answer == champion.classes[expected.argmax()] == champion.classes[int(in_c[0])]
            answer = list(exported.python["chances"](record).values())
        assert np.ravel(answer) == pytest.approx(expected) == in_c[-len(expected) :]


def spaces_to_try():
    spaces = pytest.importorskip("gymnasium").spaces
    nested = spaces.Dict(
        {
            "z": spaces.Discrete(3, start=2),
            "a": spaces.Tuple([spaces.MultiBinary(2), spaces.MultiDiscrete([2, 3])]),
        }
    )
    return [
        (spaces.Box(-3, 3, (2, 2)), spaces.Box(-2, 5, (2, 3))),
        (spaces.Box(-3, 3, (3,)), spaces.Box(0, 9, (2,), np.int32)),
        (spaces.Discrete(5), spaces.Discrete(3, start=-1)),
        (nested, spaces.MultiDiscrete([2, 3], start=[5, 0])),
        (spaces.MultiBinary(3), spaces.MultiBinary(2)),
    ]


def leaves(value):
    parts = value.values() if isinstance(value, dict) else value
    is_nested = isinstance(value, dict | tuple)
    return [x for each in parts for x in leaves(each)] if is_nested else np.ravel(value).tolist()


@pytest.mark.parametrize("nth", range(5))
def test_an_agent_goes_from_raw_observations_to_actions(nth):
    seen, acts = spaces_to_try()[nth]

    class Anything(pytest.importorskip("gymnasium").Env):
        observation_space, action_space = seen, acts

        def reset(self, seed=None, options=None):
            seen.seed(seed)
            return seen.sample(), {}

        def step(self, action):
            return seen.sample(), 0.0, True, False, {}

    options = {"preset": "classic", "population": 4, "generations": 6, "needs_memory": True}
    champion = evotape.run(evotape.Environment(Anything), seed=1, **options).champion
    policy, exported = (
        evotape.Policy(champion, Anything()),
        Exported(champion, np.size(acts.sample())),
    )
    for observation in (seen.sample() for _ in range(20)):
        expected = np.asarray(policy(observation))
        assert np.array(exported.python["act"](observation)) == pytest.approx(expected, abs=1e-6)
        assert exported.in_c(leaves(observation)) == pytest.approx(expected.ravel(), abs=1e-6)
