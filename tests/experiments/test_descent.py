"""Gradient descent on tables."""

import numpy as np
import pytest
from scipy import optimize, special

import evotape
from evotape.experiments.problems.resolve import load_task
from evotape.experiments.tables import gradient
from evotape.experiments.tables.splitting import TRAINING
from evotape.kernel.task import Descent
from support.runs import wild

X = np.random.default_rng(0).normal(size=(500, 3))
TARGETS = {
    "number": X[:, 0] * X[:, 1],
    "two classes": np.where(X[:, 0] * X[:, 1] > 0, "same", "other"),
    "three classes": np.array(["a", "b", "c"])[np.digitize(X[:, 0] * X[:, 1], [-0.3, 0.3])],
}
DESCENT = {"target": "y", "preset": "descent", "seed": 1}


def write(targets):
    np.savetxt("t.csv", np.column_stack([X, targets]), "%s", ",", header="a,b,c,y", comments="")
    return "t.csv"


@pytest.mark.parametrize("kind", TARGETS)
def test_grafts_and_descent_learn_what_no_line_can(kind):
    path, light = write(TARGETS[kind]), {"descent_decay": 0.1}
    result = evotape.run(path, **DESCENT, set=light, generations=8, out="a.tape")
    assert result.held_out_score > 0.7
    assert evotape.run(path, **DESCENT, generations=1).held_out_score < 0.1
    assert evotape.verify("a.tape")
    assert evotape.verify("a.tape", evaluate=True, workers=2)
    assert evotape.fork("a.tape", at=3, out="b.tape").digest == result.digest
    assert "descend" in str(evotape.explain("a.tape"))


def test_with_no_hidden_neuron_it_finds_the_penalised_logistic_regression():
    is_true = X @ [1.0, -2.0, 0.0] + np.random.default_rng(1).normal(size=len(X)) > 0.5
    path = write(np.where(is_true, "yes", "no"))
    champion = evotape.run(path, **DESCENT, generations=1).champion
    dataset = load_task(path, {"target": "y"}).task.dataset
    x, y = dataset.inputs.T[dataset.parts == TRAINING], dataset.targets[dataset.parts == TRAINING]

    def loss(point):
        logits = x @ point[1:] + point[0]
        return np.logaddexp(0, logits).sum() - y @ logits + 3.0 * point[1:] @ point[1:] / 2

    best = optimize.minimize(loss, np.zeros(4)).x
    expected = special.expit(dataset.inputs.T @ best[1:] + best[0])
    assert np.allclose(champion.activate(X)[:, 1], expected, atol=1e-3)


@pytest.mark.parametrize("kind", TARGETS)
def test_the_gradient_is_that_of_the_loss_in_any_smooth_network(kind, monkeypatch):
    path, checked = write(TARGETS[kind]), []
    smooth = {"hidden_activations": ["tanh", "sin", "gaussian"], "aggregations": ["sum"]}
    changes = {
        "constraints": smooth,
        "topology.ltc_share": 0,
        "constraints.operators.toggle_ltc": 0,
    }
    settings = wild(changes | {"start": {"sensors": [], "actuators": [], "bias": True}})
    settings = settings.changed({"topology.neuron_bias": True})
    champion = evotape.run(path, target="y", settings=settings, seed=1, generations=15).champion

    def check(function, point, _):
        nudges = 1e-5 * np.eye(len(point))
        slopes = [(function(point + h)[0] - function(point - h)[0]) / 2e-5 for h in nudges]
        checked.append(np.allclose(function(point)[1], slopes, rtol=1e-3, atol=1e-2))
        return point

    monkeypatch.setattr(gradient, "minimise", check)
    load_task(path, {"target": "y"}).task.descend(champion.alone()[0], Descent(1, 2.0))
    assert checked == [True]
    assert len(champion.genome.nodes) > champion.alone()[0].outputs


def test_a_task_without_a_gradient_is_refused():
    with pytest.raises(evotape.SettingError, match="needs a table"):
        evotape.run("xor", preset="descent")
