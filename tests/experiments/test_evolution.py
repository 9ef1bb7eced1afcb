import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import evotape
from evotape.kernel.decide.species import assignment
from evotape.replay.write.writer import Writer
from support.runs import WILD

pytestmark = pytest.mark.filterwarnings("ignore::evotape.UnfinishedTapeWarning")
OPTIONS = {"inputs": 2, "outputs": 1, "seed": 1, "population": 12, "generations": 4}
TUNED = {"set": {"exoself.enabled": True, "exoself.max_attempts": 2}}


def fitness(network):
    return float(network.activate([1, 0.5])[0])


def expected(**options):
    return evotape.run(fitness, record=False, **OPTIONS | options).digest


def all_at_once(evolution, networks):
    evolution.tell(networks.activate(np.tile([1, 0.5], (len(networks), 1)))[:, 0])


def one_by_one(evolution, networks):
    for network in random.Random(0).sample(networks[:], len(networks)):
        evolution.tell(network, fitness(network))


def a_few_at_a_time(evolution, networks):
    evolution.tell({network.genome_id: {"fitness": fitness(network)} for network in networks[-5:]})


@pytest.mark.parametrize("options", [{}, TUNED])
@pytest.mark.parametrize("tell", [all_at_once, one_by_one, a_few_at_a_time])
def test_any_way_of_telling_has_the_digest_of_run(tell, options):
    with evotape.Evolution(out="a.tape", **OPTIONS, **options) as evolution:
        for networks in evolution:
            tell(evolution, networks)
    assert evolution.result.digest == evotape.info("a.tape").digest == expected(**options)
    assert evotape.info("a.tape").stopped == "generations" and evotape.verify("a.tape")


def test_asking_twice_gives_the_same_networks_and_a_loop_that_never_tells_is_stopped():
    with evotape.Evolution(record=False, **OPTIONS) as evolution:
        assert [n.genome for n in evolution.ask()] == [n.genome for n in evolution.ask()]
        with pytest.raises(evotape.SettingError, match="tell the scores"):
            list(evolution)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1.0] * 11,), "12 networks got 11 scores; genome 23 is the first without one"),
        (([1.0] * 13,), "12 networks got 13 scores"),
        (([1.0] * 5 + [None] + [1.0] * 6,), "genome 17 must be a number, not None"),
        (([1.0] * 11 + ["2"],), "genome 23 must be a number, not '2'"),
        ((np.array(["1"] * 12),), "genome 12 must be a number"),
        ((np.ones((12, 2)),), "genome 12 must be a number"),
        ((None,), "a score for each network"),
        ((14, None), "genome 14 must be a number"),
        (({12: 1.0, 3: 1.0},), "genome 3 is not being scored"),
    ],
)
def test_a_rejected_tell_names_the_genome_and_changes_nothing(arguments, message):
    with evotape.Evolution(out="a.tape", **OPTIONS) as evolution:
        all_at_once(evolution, evolution.ask())
        evolution.ask()
        before = Path("a.tape").read_bytes()
        with pytest.raises(evotape.SettingError, match=message):
            evolution.tell(*arguments)
        assert len(evolution.ask()) == 12 and Path("a.tape").read_bytes() == before
        for networks in evolution:
            all_at_once(evolution, networks)
    assert evolution.result.digest == expected()


def test_a_second_tell_cannot_land_on_the_next_generation():
    with evotape.Evolution(record=False, **OPTIONS) as evolution:
        evolution.tell([1.0] * len(evolution.ask()))
        with pytest.raises(evotape.SettingError, match="ask first"):
            evolution.tell([1.0] * 12)


@pytest.mark.parametrize("options", [{}, TUNED])
@pytest.mark.parametrize("place", [(assignment, "review"), (Writer, "write")])
def test_a_cell_can_be_run_again_after_an_interrupt(monkeypatch, place, options):
    def cell():
        while not evolution.done:
            networks = evolution.ask()
            if not evolution.done:
                all_at_once(evolution, networks)

    def interrupted(*arguments):
        monkeypatch.setattr(*place, original)
        original(*arguments)
        raise KeyboardInterrupt

    original = getattr(*place)
    with evotape.Evolution(out="a.tape", **OPTIONS, **options) as evolution:
        all_at_once(evolution, evolution.ask())
        monkeypatch.setattr(*place, interrupted)
        with pytest.raises(KeyboardInterrupt):
            cell()
        cell()
    assert evotape.info("a.tape").digest == expected(**options) and evotape.verify("a.tape")


def test_a_cell_that_makes_the_evolution_can_be_run_again():
    first = evotape.Evolution(out="a.tape", resume=True, **OPTIONS)
    a_few_at_a_time(first, first.ask())
    with evotape.Evolution(out="a.tape", resume=True, **OPTIONS) as second:
        assert len(second.ask()) == 7
    with pytest.raises(evotape.SettingError, match="closed"):
        first.ask()


def test_scores_already_told_survive_a_kill():
    program = f"""
import os, evotape
evolution = evotape.Evolution(out="a.tape", **{OPTIONS})
while True:
    for network in evolution.ask():
        if network.genome_id == 31:
            os.kill(os.getpid(), 9)
        evolution.tell(network, network.activate([1, 0.5])[0])
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    with evotape.Evolution(out="a.tape", resume=True) as evolution:
        assert evolution.ask().genome_ids.tolist() == list(range(31, 36))
        for networks in evolution:
            one_by_one(evolution, networks)
    assert evolution.result.digest == expected()


def test_stepping_those_alive_leaves_the_memories_of_the_others():
    wild = evotape.Settings().changed(WILD).changed({"start.sensors": [], "start.actuators": []})
    with evotape.Evolution(record=False, needs_memory=True, settings=wild, **OPTIONS) as evolution:
        for _ in range(8):
            evolution.tell([len(network.genome.connections) for network in evolution.ask()])
        together, apart = evolution.ask(), list(evolution.ask())
    assert any(network.has_memory for network in apart)
    chance = np.random.default_rng(0)
    for step in range(12):
        rows, alive = chance.normal(size=(12, 2)), chance.random(12) < 0.6
        given = [(rows, alive), (rows[alive], alive), (rows[alive], np.flatnonzero(alive))][
            step % 3
        ]
        outputs = together.activate(*given)
        assert np.array_equal(
            outputs[alive] if step % 3 == 0 else outputs,
            [apart[at].activate(rows[at]) for at in np.flatnonzero(alive)],
        )
        together.reset([step])
        apart[step].reset()
    for wrong in [
        (rows[:3],),
        (rows, [True]),
        (rows, np.ones(12, int)),
        (rows[:1], [12]),
        (rows[:, :1],),
    ]:
        with pytest.raises(evotape.SettingError):
            together.activate(*wrong)


def test_scores_survive_a_failure_between_the_last_tell_and_the_commit(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(assignment, "review", lambda state: 1 / 0)
        with evotape.Evolution(out="a.tape", **OPTIONS) as evolution:
            all_at_once(evolution, evolution.ask())
    with evotape.Evolution(out="a.tape", resume=True) as evolution:
        assert evolution.ask().genome_ids[0] == 12


def test_a_told_run_can_be_forked_and_taken_up_again():
    with evotape.Evolution(out="a.tape", **OPTIONS) as evolution:
        assert evolution.result.seed == 1
        for networks in evolution:
            all_at_once(evolution, networks)
    assert evotape.fork("a.tape", at=1, out="b.tape").generations == 2
    with evotape.Evolution(out="b.tape", resume=True) as evolution:
        for networks in evolution:
            all_at_once(evolution, networks)
    assert evolution.result.digest == expected()


def test_settings_can_change_between_generations():
    with evotape.Evolution(inputs=1, outputs=1, seed=1, population=4, out="a.tape") as evolution:
        for size in (4, 6, 5):
            evolution.change({"population": 9, "mutation_rate": 1 / size})
            evolution.ask()
            evolution.change({"population": size})
            networks = evolution.ask()
            evolution.tell(networks[0], 1.0)
            with pytest.raises(evotape.SettingError, match="has scores already"):
                evolution.change({"population": 2})
            evolution.tell([0.0] * len(evolution.ask()))
    assert [len(state.population) for state in evotape.open("a.tape").states()] == [4, 6, 5]
    assert evotape.verify("a.tape") and evotape.info("a.tape").settings["mutation_rate"] == 0.2
