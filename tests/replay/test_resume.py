import errno
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import attrs
import pytest

import evotape
from evotape.replay.run import live
from evotape.replay.write import recorder
from support.runs import COMMAND, ROOT, SMALL

pytestmark = pytest.mark.filterwarnings("ignore::evotape.UnfinishedTapeWarning")
OWN = {"inputs": 2, "outputs": 1} | SMALL


def straight(task="xor", **options):
    return evotape.run(task, record=False, **SMALL | options)


def fitness(network):
    return float(network.activate([1, 0.5])[0])


def test_resume_extends_a_finished_run_and_counts_the_whole_of_it():
    evotape.run("xor", out="a.tape", **SMALL | {"generations": 5})
    extended, expected = evotape.resume("a.tape", generations=80), straight(generations=80)
    assert (extended.digest, extended.state_digest) == (expected.digest, expected.state_digest)
    assert evotape.resume("a.tape", evaluations=3000).generations == 100
    assert evotape.verify("a.tape")


def test_run_resume_starts_and_then_leaves_a_finished_tape_as_it_is():
    first = evotape.run("xor", out="a.tape", resume=True, **SMALL)
    data = Path("a.tape").read_bytes()
    assert evotape.run("xor", out="a.tape", resume=True, **SMALL).digest == first.digest
    assert evotape.resume("a.tape").digest == first.digest == straight().digest
    assert Path("a.tape").read_bytes() == data


def test_changed_settings_are_events_that_last():
    evotape.run("xor", out="a.tape", **SMALL)
    evotape.resume("a.tape", generations=14, population=17, set=["mutation_rate=0.25"])
    assert len(evotape.resume("a.tape", generations=16).state.population) == 17
    rows = evotape.sql("select generation, key, value from setting_changes order by seq", "a.tape")
    assert [tuple(row.values()) for row in rows] == [
        (12, "mutation_rate", "0.25"),
        (12, "pinned", '["population", "mutation_rate"]'),
        (12, "population", "17"),
    ]
    assert evotape.verify("a.tape", evaluate=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": fitness, "inputs": 3}, "inputs cannot change during a run: a.tape has 2"),
        ({"task": fitness, "minimise": True}, "minimise cannot change"),
        ({"task": fitness, "set": ["constraints.recurrence=ordered"]}, "recurrence cannot change"),
        ({"task": fitness, "set": ["start.hidden=3"]}, "start.hidden cannot change"),
        ({"task": "xor"}, "cannot change"),
        ({"task": lambda network: 0}, "a run of python:fitness, not of python:<lambda>"),
        ({}, "needs the task python:fitness"),
    ],
)
def test_an_impossible_resume_is_refused_and_changes_nothing(options, message):
    evotape.run(fitness, out="a.tape", **OWN)
    data = Path("a.tape").read_bytes()
    with pytest.raises(evotape.SettingError, match=message):
        evotape.resume("a.tape", generations=20, **options)
    assert Path("a.tape").read_bytes() == data


def test_run_resume_refuses_the_tape_of_another_seed_or_task():
    evotape.run("xor", out="a.tape", **SMALL)
    with pytest.raises(evotape.SettingError, match="seed 1, not 2"):
        evotape.run("xor", out="a.tape", resume=True, seed=2)
    with pytest.raises(evotape.SettingError, match="a run of xor, not of parity-2"):
        evotape.run("parity-2", out="a.tape", resume=True)


def test_resuming_a_missing_tape_makes_no_file():
    with pytest.raises(evotape.TapeError, match="no such file"):
        evotape.resume("a.tape")
    assert not Path("a.tape").exists()


class Flaky:
    def __init__(self, fails_at=None):
        self.calls, self.fails_at = [], fails_at

    def __call__(self, network):
        if network.genome_id == self.fails_at:
            self.fails_at = None  # which makes it state, and no part of the objective
            raise ZeroDivisionError
        self.calls.append(network.genome_id)
        time.sleep(0.002)
        return {"fitness": fitness(network), "id": network.genome_id}


def test_scores_of_an_unfinished_generation_are_not_paid_for_twice(monkeypatch):
    monkeypatch.setattr("evotape.experiments.parallel.workers._PART_SECONDS", 0)
    monkeypatch.setattr(live, "_SAVE_AFTER_SECONDS", 0.01)
    options = OWN | {"generations": 3}
    with pytest.raises(ZeroDivisionError) as raised:
        evotape.run(Flaky(fails_at=47), out="a.tape", **options)
    assert "genome 47" in raised.value.__notes__[0]
    assert not evotape.info("a.tape").whole
    again = Flaky()
    assert evotape.resume("a.tape", task=again).digest == straight(Flaky(), **options).digest
    assert again.calls == list(range(47, 90))
    assert [
        row["value"] for row in evotape.sql("from metrics order by genome_id", "a.tape")
    ] == list(range(90))


def test_saved_scores_are_used_only_for_genomes_that_come_out_the_same(monkeypatch):
    monkeypatch.setattr("evotape.experiments.parallel.workers._PART_SECONDS", 0)
    with pytest.raises(ZeroDivisionError):
        evotape.run(Flaky(fails_at=59), out="a.tape", **OWN | {"generations": 2})
    again = Flaky()
    evotape.resume("a.tape", task=again, set=["mutation_strength=0.001"])
    assert 1 < len(again.calls) < 30
    assert evotape.verify("a.tape", evaluate=True, task=Flaky())


@pytest.mark.slow
def test_a_full_disk_at_any_write_leaves_a_tape_that_resumes_exactly(monkeypatch):
    monkeypatch.setattr(recorder, "SNAPSHOT_EVERY", 4)
    expected, pwrite = evotape.run("xor", out="whole.tape", **SMALL), os.pwritev
    for room in range(0, Path("whole.tape").stat().st_size, 1499):

        def limited(descriptor, data, offset, room=room):
            if offset >= room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return pwrite(descriptor, [b"".join(data)[: room - offset]], offset)

        path = Path(f"{room}.tape")
        with (
            monkeypatch.context() as patch,
            pytest.raises(evotape.TapeError, match="No space left"),
        ):
            patch.setattr(os, "pwritev", limited)
            evotape.run("xor", out=path, **SMALL)
        torn = path.read_bytes()
        assert evotape.run("xor", out=path, resume=True, **SMALL).digest == expected.digest
        assert evotape.verify(path)
        aside = b"".join(each.read_bytes() for each in Path().glob(f"{path}.dropped-*"))
        assert torn.endswith(aside) and path.read_bytes().startswith(torn[: len(torn) - len(aside)])


@pytest.mark.slow
def test_real_processes_killed_at_random_moments_finish_with_the_undisturbed_digest():
    chance, path = random.Random(0), Path("a.tape")
    arguments = [
        "run",
        "xor",
        "--seed=1",
        "--population=30",
        "--generations=999999",
        "--keep-going",
    ]
    for number in [signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL]:
        size = path.stat().st_size if path.exists() else 0
        line = [*COMMAND, *arguments, "--out", path, "--resume"]
        with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
            target = size + chance.randrange(5_000, 500_000)
            while process.poll() is None and not (path.exists() and path.stat().st_size > target):
                time.sleep(0.001)
            process.send_signal(number)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
        assert evotape.info(path).stopped is None
    generations = evotape.info(path).generations + 10
    resumed = evotape.resume(path, generations=generations)
    assert resumed.digest == straight(generations=generations).digest


@pytest.mark.parametrize("at", [0, 5, 11])
def test_a_fork_with_nothing_changed_has_the_digest_of_its_origin(xor_tape, at):
    assert evotape.fork(xor_tape, at=at, out="b.tape").digest == evotape.open(xor_tape).digest
    assert evotape.verify("b.tape")


@pytest.mark.parametrize("change", [{"seed": 9}, {"set": {"mutation_strength": 0.1}}])
def test_a_changed_fork_shares_history_stands_alone_and_names_its_origin(monkeypatch, change):
    monkeypatch.setattr(recorder, "SNAPSHOT_EVERY", 2)
    evotape.run("xor", out="a.tape", **SMALL)
    evotape.fork("a.tape", at=5, out="b.tape", generations=9, **change)
    assert evotape.diff("a.tape", "b.tape").difference.generation == 6
    whole = evotape.fork("a.tape", at=5, out="c.tape", **change)
    Path("a.tape").unlink()
    assert evotape.resume("b.tape", generations=12).digest == whole.digest
    (origin,) = evotape.info("b.tape").provenance.forks
    assert (origin.origin, origin.generation) == ("a.tape", 5)
    assert origin.digest == straight(generations=6).digest
    assert evotape.verify("b.tape", evaluate=True)


def test_a_fork_never_overwrites_its_origin():
    evotape.run("xor", out="a.tape", **SMALL)
    with pytest.raises(evotape.SettingError, match="its origin"):
        evotape.fork("a.tape", at=3, out="./a.tape", overwrite=True)


def test_a_tape_with_an_own_operator_replays_without_it_and_asks_for_it_by_name():
    plugin = ROOT / "examples" / "own_operator.py"
    result = evotape.run("parity-4", out="a.tape", plugin=plugin, **SMALL | {"generations": 30})
    assert evotape.state_digest(evotape.open("a.tape").audit()) == result.state_digest
    assert evotape.sql("from mutations where operator = 'rewire'", "a.tape")
    assert evotape.info("a.tape").provenance.starts[0].plugins[0].name == "rewire"
    for action in (evotape.verify, evotape.resume):
        with pytest.raises(evotape.SettingError, match=r"'rewire'.*--plugin"):
            action("a.tape")
    assert evotape.verify("a.tape", plugin=plugin)


def test_an_operator_dropped_on_resume_is_an_event_too():
    evotape.run("xor", out="a.tape", **SMALL)
    only = attrs.evolve(evotape.Settings().constraints, operators={"add_neuron": 1.0})
    evotape.resume("a.tape", settings=evotape.Settings(constraints=only), generations=15)
    assert evotape.sql("from setting_changes where key like '%add_inlink'", "a.tape")
    assert evotape.verify("a.tape")


def test_a_fork_can_go_back_to_the_default_preset():
    evotape.run("xor", preset="neat2002", generations=2, out="a.tape")
    forked = evotape.fork("a.tape", at=1, preset="default", generations=3, keep_going=True)
    assert len(forked.state.population) == evotape.Settings().population
