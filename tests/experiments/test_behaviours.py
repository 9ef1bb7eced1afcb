"""What the default controller does about structure, in experiments made for that, asked in SQL.

Restarts are pinned off, as a generation of founders would shrink the genomes by itself.
"""

import numpy as np
import pytest

import evotape

POINTS = np.random.default_rng(0).uniform(-1, 1, (64, 2))
LINEAR, XOR_LIKE = POINTS @ [1.0, -0.5], np.sign(POINTS.prod(axis=1))
SEEDS = range(6)


def fit(network, targets):
    return -np.square(network.activate(POINTS)[:, 0] - targets).mean() / targets.var()


def record(folder, *phases):
    """Each phase is a count of generations, and the function that scores them."""
    options = {"inputs": 2, "outputs": 1, "linear_outputs": True, "set": {"restart_rate": 0}}
    for seed in SEEDS:
        with evotape.Evolution(seed=seed, out=f"{folder}/{seed}.tape", **options) as evolution:
            for generations, score in phases:
                for _ in range(generations):
                    evolution.tell([score(network) for network in evolution.ask()])


def linear(network):
    return fit(network, LINEAR)


def xor_like(network):
    return fit(network, XOR_LIKE)


def mean(folder, what, first, last):
    """Of a parameter, or of the hidden neurons, over some generations of all the runs."""
    source = (
        "select generation, node_count - 1 as value from genomes"
        if what == "neurons"
        else f"from meta_actions where parameter = '{what}'"
    )
    query = f"select avg(value) as mean from ({source}) where generation between {first} and {last}"
    return evotape.sql(query, folder)[0]["mean"]


def test_it_grows_structure_when_a_task_turns_from_linear_to_xor_like():
    record("a", (15, linear), (30, xor_like))
    for what, factor in (("growth_rate", 1.3), ("neurons", 2)):
        assert mean("a", what, 25, 44) > factor * mean("a", what, 5, 14)


def test_it_holds_back_when_validation_falls_behind():
    for folder, validation in (("kept", lambda fitness: fitness), ("fell", lambda f: -2 - f)):

        def scores(network, validation=validation):
            return {"fitness": (fitness := xor_like(network)), "validation": validation(fitness)}

        record(folder, (50, scores))
    for what in ("graft_rate", "neurons"):
        assert mean("fell", what, 30, 49) < 0.85 * mean("kept", what, 30, 49)


@pytest.mark.slow
def test_it_turns_from_adding_to_removing_once_structure_gains_nothing():
    record("a", (50, xor_like), (90, linear))
    assert mean("a", "graft_rate", 120, 139) < 0.5 * mean("a", "graft_rate", 5, 24)
    removals = [mean("a", "remove_connection_rate", *span) for span in ((5, 24), (120, 139))]
    assert removals[1] > 1.5 * removals[0]
