"""A task object gets each round whole, unless it says that it may be split."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pytest

import evotape
from evotape.experiments.parallel import workers

SHORT = {"seed": 1, "population": 6, "generations": 3}


class Relative:
    facts = evotape.Facts("relative", (evotape.Sensor("in", 2),), (evotape.Actuator("out"),))

    def __init__(self, fatal=None):
        self.fatal = fatal

    def evaluate(self, networks, seed):
        if self.fatal in networks.genome_ids:
            os._exit(3)
        outputs = networks.activate(np.tile([1, 0.5], (len(networks), 1)))[:, 0]
        scores = evotape.Scores.blank(len(networks))
        scores.fitness[:] = outputs - outputs.mean()
        scores.metrics = {
            at: {
                "round": len(networks),
                "error": outputs[at] - each.alone().activate([1, 0.5])[0, 0],
            }
            for at, each in enumerate(networks)
        }
        return scores


def seen(name, result):
    query = f"select distinct value from metrics where name = '{name}'"
    return {row["value"] for row in evotape.sql(query, result.path)}


@pytest.fixture(autouse=True)
def with_the_smallest_parts(monkeypatch):
    monkeypatch.setattr(workers, "_PART_SECONDS", 0)


def test_the_round_is_whole_however_the_work_is_done():
    with ThreadPoolExecutor(2) as executor:
        ways = [{}, {"workers": 3}, {"executor": executor}]
        results = [evotape.run(Relative(), **SHORT | way) for way in ways]
    assert len({result.digest for result in results}) == 1
    assert [seen("round", result) for result in results] == [{6}] * 3


def test_the_round_is_whole_on_a_substrate():
    result = evotape.run(Relative(), substrate=evotape.Substrate([2, 3, 1]), **SHORT)
    assert seen("round", result) == {6} and seen("error", result) == {0}
    painted = evotape.Substrate([2, 3, 1]).paint
    last = evotape.open(result.path)
    outputs = np.array([painted(last.network(n)).activate([1, 0.5])[0] for n in range(12, 18)])
    assert result.state.population.fitness.tolist() == (outputs - outputs.mean()).tolist()


def test_a_task_may_say_that_it_can_be_split():
    task = Relative()
    task.splittable = True
    assert seen("round", evotape.run(task, **SHORT)) == {1}


@pytest.mark.filterwarnings("ignore::evotape.UnfinishedTapeWarning")
def test_a_round_with_some_scores_saved_is_held_again_whole():
    class Failing(Relative):
        def evaluate(self, networks, seed):
            assert not (len(networks) == 1 and 9 in networks.genome_ids)
            return super().evaluate(networks, seed)

    task = Failing()
    task.splittable = True
    with pytest.raises(AssertionError):
        evotape.run(task, out="a.tape", **SHORT)
    assert not evotape.open("a.tape").is_whole
    evotape.resume("a.tape", task=Failing())
    query = "select distinct value from metrics where name = 'round' and genome_id >= 6"
    assert evotape.sql(query, "a.tape") == [{"value": 6}]


def test_a_round_is_held_again_without_a_genome_that_kills_it():
    cloudpickle.register_pickle_by_value(sys.modules[__name__])  # no worker can import this file
    result = evotape.run(Relative(fatal=8), time_limit=60, **SHORT)
    assert result.nan_evaluations == 1 and seen("round", result) == {5, 6}
