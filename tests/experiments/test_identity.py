"""A task is known by its code, its values and its scores."""

import collections
import itertools
import random
import shutil
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import evotape
from evotape.experiments.problems import traits, user_code
from evotape.experiments.problems.identity import objective_changed
from evotape.experiments.problems.resolve import load_task
from support import raw_tape

SIZES = {"inputs": 2, "outputs": 1}
SHORT = {"population": 12, "generations": 4}
FACTS = evotape.Facts("own", (evotape.Sensor("in", 2),), (evotape.Actuator("out"),))
TARGETS = np.array([0.2, 0.4])
CONFIG = {"gain": 2.0, "generations": 4}


def forget():
    """All that a new process would not know."""
    traits._state.clear()
    user_code._run.cache_clear()
    for name in list(user_code._neighbours):
        sys.modules.pop(name, None)
        del user_code._neighbours[name]


@pytest.fixture(autouse=True)
def as_a_new_process():
    forget()
    yield
    forget()


def record(task, **options):
    sizes = {} if hasattr(task, "facts") else SIZES
    return evotape.run(task, seed=1, out="a.tape", overwrite=True, **sizes | SHORT | options)


def change(task, **options):
    tape = evotape.open("a.tape")
    return objective_changed(tape, load_task(task, options, tape.start), options)


def write_job(folder, sim):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "sim.py").write_text(sim)
    Path(folder, "task.py").write_text(
        "import sim\ndef f(network):\n    return sim.reward(network.activate([1, 0])[0])\n"
    )
    return f"{folder}/task.py:f"


SIM = "BONUS = 1\ndef reward(x):\n    return x + BONUS * (x > 9)\n"


@pytest.mark.parametrize(
    ("edit", "piece"), [(("= 1", "= 2"), "sim.BONUS"), (("x > 9", "x > 8"), "sim.reward")]
)
def test_an_edit_to_an_imported_module_counts_though_no_score_shows_it(edit, piece):
    record(task := write_job("job", SIM))
    assert change(task) is None
    write_job("job", SIM.replace(*edit))
    assert change(task) == f"{piece} has changed in task.py:f"


def test_comments_unused_code_and_another_folder_are_no_change():
    sim = f"import os, time\nHERE = os.path.dirname(__file__)\nT = time.perf_counter()\n{SIM}"
    sim = sim.replace("x + ", "x + 0 * T * len(HERE) + ")
    record(write_job("job", sim))
    shutil.rmtree("job")
    assert change(write_job("moved", f"# why\n\n{sim}\ndef unused(): pass\n")) is None


def test_two_folders_may_each_have_a_module_of_one_name():
    tasks = [write_job(f"job{n}", f"def reward(x): return {n}") for n in (1, 2)]
    assert [record(task).best_fitness for task in (*tasks, tasks[0])] == [1, 2, 1]


def test_a_global_array_counts_and_of_a_table_of_settings_only_the_keys_that_are_read(monkeypatch):
    def fitness(network):
        return CONFIG["gain"] * -abs(network.activate([1, 0])[0] - TARGETS[0])

    record(fitness)
    monkeypatch.setitem(CONFIG, "generations", 400)
    assert change(fitness, goal=3) is None
    monkeypatch.setitem(globals(), "TARGETS", np.array([0.2, 0.5]))
    assert change(fitness) == "TARGETS has changed in python:fitness"


class Counting:
    """Its scores depend on all kinds of state, which it changes itself."""

    facts = FACTS

    def __init__(self, gain=1.0, label=""):
        self.gain, self.label = gain, label
        self.calls, self.cache, self.order = 0, {}, [1, 2, 3, 4, 5]
        self.chance, self.ticks = np.random.default_rng(0), itertools.count()
        self.lock, self.memory = threading.Lock(), np.zeros(2)
        self.first = self.memory[:1]

    def evaluate(self, networks, seed):
        with self.lock:
            self.calls += 1
        self.cache[self.calls] = seed
        self.chance.shuffle(self.order)
        np.add(self.memory, 1, out=self.memory)
        drift = self.calls + len(self.cache) + self.order[0] + next(self.ticks) + self.first[0]
        scores = evotape.Scores.blank(len(networks))
        outputs = networks.activate(np.ones((len(networks), 2)))[:, 0]
        scores.fitness[:] = self.gain * outputs + drift + self.chance.random()
        return scores


def test_an_objects_attributes_count_but_not_its_state_nor_what_scoring_never_reads():
    record(task := Counting())
    assert change(task) is None and change(Counting(label="second try")) is None
    assert change(Counting(gain=2.0)) == "task.gain has changed in python:Counting"
    traits._state.clear()
    assert change(task) is None and task.calls == SHORT["generations"]


def test_a_file_that_is_read_while_scoring_shows_in_the_scores():
    def fitness(network):
        return network.activate([1, 0])[0] + float(Path("bonus").read_text())

    Path("bonus").write_text("0")
    record(fitness, set={"exoself.enabled": True})
    assert change(fitness) is None
    Path("bonus").write_text("1")
    assert "python:fitness now gives it" in change(fitness)


@pytest.mark.parametrize("chance", [0.5, 0.1, 0.03])
def test_noise_is_no_change(chance):
    def fitness(network):
        return network.activate([1, 0])[0] + (random.random() < chance)

    random.seed(0)
    for _ in range(8):
        record(fitness)
        assert change(fitness) is None


def test_a_curriculum_is_no_change():
    def make():
        calls = 0

        def fitness(network):
            nonlocal calls
            calls += 1
            return network.activate([1, 0])[0] + calls // 30

        return fitness

    record(make())
    assert change(make()) is None


def test_a_tape_without_a_fingerprint_is_judged_by_its_scores():
    def adding(bonus):
        return lambda network: network.activate([1, 0])[0] + bonus

    record(adding(0))
    frames = raw_tape.read(Path("a.tape").read_bytes())
    options = frames[0][1]["task_options"]
    options["bound_values"] = str(options.pop("fingerprint"))
    Path("a.tape").write_bytes(raw_tape.write(frames))
    assert change(adding(0)) is None and "now gives it" in change(adding(1))


SWEEP = SHORT | {"workers": 1, "out": "s"}


def test_a_sweep_refuses_a_folder_of_another_objective_and_compare_its_arms():

    Path("bonus").write_text("0")
    reads = "from pathlib import Path\ndef reward(x): return x + int(Path('bonus').read_text())"
    task = write_job("job", reads)
    evotape.sweep(task, seeds="0..4", **SIZES | SWEEP)
    Path("bonus").write_text("1")
    with pytest.raises(evotape.SettingError, match=r"another objective: genome \d+ had"):
        evotape.sweep(task, seeds="0..5", **SIZES | SWEEP)
    write_job("job", SIM)
    with pytest.raises(evotape.SettingError, match=r"another objective: sim\.reward has changed"):
        evotape.sweep(task, seeds="0..5", **SIZES | SWEEP)
    assert len(list(Path("s").iterdir())) == 6
    evotape.sweep(task, seeds="0..4", **SIZES | SWEEP | {"out": "b"})
    with pytest.raises(evotape.SettingError, match=r"different tasks: sim\.reward"):
        evotape.compare("s", "b")


def test_each_seed_of_a_sweep_finds_a_task_object_as_it_was_given():
    task = Counting()
    alone = [evotape.run(Counting(), seed=n, record=False, **SHORT).digest for n in range(3)]
    evotape.sweep(task, seeds="0..1", **SWEEP)
    assert [run.digest for run in evotape.sweep(task, seeds="0..2", **SWEEP).runs] == alone
    assert task.calls == 0


@pytest.mark.parametrize("workers", [1, 2])
def test_each_seed_of_a_sweep_finds_the_modules_as_they_were_loaded(workers):
    task = write_job(
        "job",
        "import random\ncalls, chance = 0, random.Random(1).random\n"
        "def reward(x):\n    global calls\n    calls += 1\n    return x + calls + chance()",
    )
    swept = evotape.sweep(task, seeds="0..3", **SIZES | SWEEP | {"workers": workers})
    for run in swept.runs:
        forget()
        assert run.digest == evotape.run(task, seed=run.seed, record=False, **SIZES | SHORT).digest


def test_a_sweep_leaves_the_users_log_alone():
    log, counts = [], collections.Counter()

    def fitness(network):
        counts["calls"] += 1
        log.append(counts["calls"])
        return 0.0

    evotape.sweep(fitness, seeds="0..1", **SIZES | SWEEP)
    assert log == [*range(1, 49)] * 2


def test_a_worker_that_would_have_another_objective_refuses():
    task = write_job("job", SIM.replace("= 1", "= __import__('random').random()"))
    with pytest.raises(evotape.SettingError, match=r"sim\.BONUS is not the same in a worker"):
        record(task, workers=2)


def test_the_last_item_of_large_data_counts_and_is_put_back():
    rows, cases = [[0.0] for _ in range(999)], [Counting() for _ in range(300)]

    def fitness(network):
        return rows[0][0] + cases[0].gain

    record(fitness)
    with traits.left_as_found(load_task(fitness, SIZES)):
        rows[-1][0] = 1.0
        assert "fitness.rows has changed" in change(fitness)
    with traits.left_as_found(load_task(fitness, SIZES)):
        cases[-1].gain = 2.0
        assert "fitness.cases has changed" in change(fitness)
    assert change(fitness) is None
