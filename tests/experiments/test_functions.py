import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import attrs
import numpy as np
import pytest

import evotape
from evotape.experiments.parallel.pools import outside_executor
from evotape.experiments.parallel.workers import Workers
from evotape.experiments.problems.resolve import load_task
from evotape.replay.run import live
from support.runs import SMALL

OWN = SMALL | {"inputs": 2, "outputs": 1, "generations": 3}


def test_the_seed_is_recorded_and_metrics_land_in_sql_outside_the_digest():
    def plain(network, seed):
        return seed % 100

    def chatty(network, seed):
        return {"fitness": seed % 100, "validation": 0.5, "it's =seed": seed, "flag": True}

    assert evotape.run(chatty, out="a.tape", **OWN).evaluations == 90
    rows = evotape.sql(
        """select distinct seed, value, validation from evaluations join metrics
           using (genome_id, attempt) where name = 'it''s =seed'""",
        "a.tape",
    )
    assert len(rows) == 3 and all(r["seed"] == r["value"] and r["validation"] == 0.5 for r in rows)
    quiet = evotape.run(
        lambda n, seed: {"fitness": seed % 100, "validation": 0.5}, record=False, **OWN
    )
    assert (
        quiet.digest
        == evotape.open("a.tape").digest
        != evotape.run(plain, record=False, **OWN).digest
    )


@pytest.mark.parametrize("answer", [3, np.float32(3), np.array([3.0]), np.int64(3), {"fitness": 3}])
def test_any_kind_of_number_will_do(answer):
    assert evotape.run(lambda network: answer, record=False, **OWN).best_fitness == 3.0


@pytest.mark.parametrize(
    "answer", [None, "3", [1, 2], np.ones(2), 1j, {"score": 1}, {"fitness": 1, "x": "a"}]
)
def test_anything_else_is_refused_with_the_genome(answer):
    with pytest.raises(evotape.SettingError, match="genome 0"):
        evotape.run(lambda network: answer, record=False, **OWN)


def test_a_goal_or_the_function_itself_says_when_it_is_solved():
    # In one generation, as a copy that scores otherwise is noise.
    options = OWN | {"keep_going": False, "record": False, "population": 50}
    for function, own in [
        (lambda n: n.genome_id, {"goal": 40}),
        (lambda n: -n.genome_id, {"goal": -40, "minimise": True}),
        (lambda n: {"fitness": 0, "solved": n.genome_id >= 40}, {}),
    ]:
        result = evotape.run(function, **options | own)
        assert (result.stopped, result.evaluations_to_solve, result.champion.genome_id) == (
            "solved",
            41,
            40,
        )


def test_activate_takes_a_list_a_tuple_an_array_or_rows_and_checks_each():
    network = evotape.run("xor", record=False, **SMALL).champion
    one = network.activate([1, 0])
    for row in ((1, 0), np.array([1, 0], np.float32), [True, False], range(1, -1, -1)):
        assert np.array_equal(network.activate(row), one)
    assert np.array_equal(network.activate([[1, 0], [1, 0]]), [one, one])
    assert np.array_equal(network.activate(np.tile([1, 0], (300, 1))), [one] * 300)
    assert network.activate(np.empty((0, 2))).shape == (0, 1)
    assert np.array_equal(pickle.loads(pickle.dumps(network)).activate([1, 0]), one)
    for wrong in ([1], 1.0, [], [[1], [0]], np.ones((2, 3)), np.ones((1, 1, 2)), "ab", [1, "x"]):
        with pytest.raises(evotape.SettingError, match="2"):
            network.activate(wrong)


def test_named_sensors_and_actuators_and_a_substrate_survive_a_resume():
    def fitness(network):
        return float(network.activate([1, 2, 3, 4]).sum())

    ports = {"inputs": [evotape.Sensor("eye", 3), evotape.Sensor("ear")], "outputs": 2}
    for own in (
        {"set": {"start.sensors": ["ear"]}},
        {"substrate": evotape.Substrate([(2, 2), 3, 2])},
    ):
        options = OWN | ports | own
        evotape.run(fitness, out="a.tape", overwrite=True, **options)
        expected = evotape.run(fitness, record=False, **options | {"generations": 5})
        assert evotape.resume("a.tape", task=fitness, generations=5).digest == expected.digest


def test_a_file_with_a_neighbour_runs_on_workers_and_shows_their_traceback():
    Path("job").mkdir()
    Path("job/neighbour_of_task.py").write_text("BAD = 65")
    Path("job/task.py").write_text(
        "from neighbour_of_task import BAD\n"
        "def f(network):\n    return 1 / (network.genome_id - BAD)\n"
    )
    with pytest.raises(ZeroDivisionError) as raised:
        evotape.run("job/task.py:f", out="a.tape", workers=2, **OWN)
    assert "genome 65" in raised.value.__notes__[0] and 'task.py", line 3' in str(
        raised.value.__cause__
    )
    Path("job/task.py").write_text("def f(network):\n    return 0\n")
    assert evotape.resume("a.tape", task="job/task.py:f").generations == 3


def test_a_closure_passes_through_the_standard_process_pool():
    wanted = 0.3

    def fitness(network):
        return -abs(network.activate([1, 1])[0] - wanted)

    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        there = evotape.run(fitness, executor=executor, record=False, **OWN)
    assert there.digest == evotape.run(fitness, record=False, **OWN).digest


def test_a_function_that_cannot_travel_says_so():
    generator = (n for n in range(3))
    with pytest.raises(evotape.SettingError, match="cannot be sent to another process"):
        evotape.run(lambda network: next(generator), workers=2, record=False, **OWN)


@pytest.mark.slow
def test_a_function_that_hangs_meets_the_time_limit():
    def fitness(network):
        while network.genome_id == 4:
            time.sleep(1)
        return network.genome_id

    result = evotape.run(fitness, time_limit=2, workers=2, out="a.tape", **OWN | {"population": 4})
    assert (result.nan_evaluations, result.best_fitness) == (1, 11)
    assert evotape.sql("select genome_id, name from metrics", "a.tape") == [
        {"genome_id": 4, "name": "timed_out"}
    ]


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two worker processes, in a folder of their own."""
    distributed = pytest.importorskip("distributed")
    (tmp_path / "cluster").mkdir()
    started = []

    def start(program, *arguments):
        line = [
            sys.executable,
            "-m",
            f"distributed.cli.dask_{program}",
            "--host=127.0.0.1",
            "--no-dashboard",
        ]
        line += ["--dashboard-address=127.0.0.1:0", "--scheduler-file=scheduler.json", *arguments]
        started.append(subprocess.Popen(line, cwd="cluster", stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port=0")
        for _ in range(2):
            start("worker", "--no-nanny", "--nthreads=2")
        with distributed.Client(scheduler_file="cluster/scheduler.json", timeout=120) as client:
            client.wait_for_workers(2, 120)
            address = client.scheduler.address
        yield address, started[1:]
    finally:
        for process in started:
            process.kill()
            process.wait()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_dask_gives_the_digest_of_one_worker_though_one_of_two_is_killed(cluster):
    address, (victim, survivor) = cluster
    doomed = victim.pid

    def fitness(network):
        if os.getpid() == doomed and network.genome_id >= 60:
            os.kill(doomed, 9)  # in the middle of its share
        time.sleep(0.002)
        return {"fitness": network.activate([1, 0.5])[0], "pid": os.getpid()}

    options = OWN | {"generations": 6}
    there = evotape.run(fitness, scheduler=address, out="a.tape", **options)
    assert there.digest == evotape.run(fitness, record=False, **options).digest
    pids = {row["value"] for row in evotape.sql("from metrics", "a.tape")}
    assert pids == {victim.pid, survivor.pid} and victim.wait(10) == -9

    # Two threads in this file at once would get each other's network.
    Path("task.py").write_text(
        "import time\ndef f(network):\n    global shared\n    shared = network\n"
        "    time.sleep(0.001)\n    return shared.activate([1, 0.5])[0]"
    )
    del options["seed"]
    swept = evotape.sweep("task.py:f", seeds="1..3", out="s", scheduler=address, **options)
    assert swept.runs[0].digest == there.digest == evotape.open("s/seed-1.tape").digest


@pytest.mark.filterwarnings("ignore")
def test_dask_workers_that_join_late_get_work():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=1, processes=False, **local
        ) as cluster,
        outside_executor({"scheduler": cluster.scheduler_address}) as (_, count),
    ):
        assert count() == 1
        cluster.scale(3)
        cluster.wait_for_workers(3, 120)
        deadline = time.monotonic() + 60
        while count() < 3:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_more_work_is_sent_out_as_workers_join_in_the_middle_of_a_round():
    counts, together = iter([1]), threading.Barrier(6, timeout=60)

    def fitness(network):
        return float(together.wait() >= 0)

    loaded = load_task(fitness, {"inputs": 2, "outputs": 1})
    with evotape.Evolution(record=False, **OWN | {"population": 6}) as evolution:
        request, _ = evolution._live.ask()
    with (
        ThreadPoolExecutor(6) as executor,
        contextlib.closing(Workers(loaded, {}, executor, lambda: next(counts, 3))) as workers,
    ):
        assert workers.judge(request).fitness.tolist() == [1] * 6


def test_a_masked_score_is_nan():
    class Masking:
        facts = evotape.Facts("masking", (evotape.Sensor("in"),), (evotape.Actuator("out"),))

        def evaluate(self, networks, seed):
            scores = evotape.Scores.blank(len(networks))
            scores.fitness = np.ma.masked_less(networks.genome_ids % 30, 10)
            return scores

    options = OWN | {"record": False}
    for answer in (np.ma.masked, np.ma.masked_all(1), {"fitness": np.ma.masked}):
        assert evotape.run(lambda _, a=answer: a, **options).nan_evaluations == 90
    assert evotape.run(Masking(), record=False, **SMALL | {"generations": 3}).nan_evaluations == 30
    for form in (np.ma.asarray, list):
        with evotape.Evolution(**options) as evolution:
            evolution.tell(form(np.ma.masked_less(evolution.ask().genome_ids, 10)))
        assert evolution.result.nan_evaluations == 10


@pytest.mark.parametrize(
    ("module", "use", "extra"),
    [
        ("gymnasium", lambda tape: evotape.run("gym:CartPole-v1"), "gym"),
        ("distributed", lambda tape: evotape.run("xor", scheduler="tcp://127.0.0.1:1"), "dask"),
        ("onnx", lambda tape: evotape.export(tape, out="a.onnx"), "onnx"),
    ],
)
def test_a_missing_extra_says_how_to_install_it(monkeypatch, xor_tape, module, use, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(evotape.SettingError, match=rf'pip install "\.\[{extra}\]"'):
        use(xor_tape)
    assert list(Path().iterdir()) == []


def test_a_great_many_metrics_fit_on_a_tape(monkeypatch):
    monkeypatch.setattr("evotape.replay.format.frames.ITEMS_MAX", 200)
    named = {f"m{n}": n for n in range(20)} | {"fitness": 0}
    with evotape.Evolution(out="a.tape", **OWN) as evolution:
        evolution.tell([named] * len(evolution.ask()))
    assert evotape.sql("select count(*) as n from metrics", "a.tape") == [{"n": 600}]


def test_a_goal_changed_on_resume_holds_only_from_there():
    def fitness(network):
        return network.genome_id

    first = evotape.run(fitness, out="a.tape", **OWN)
    assert evotape.resume("a.tape", task=fitness, goal=1, generations=5).solved
    assert evotape.verify("a.tape", evaluate=True, task=fitness)
    assert evotape.fork("a.tape", at=0, task=fitness, generations=3).digest == first.digest


def test_a_time_limit_is_inherited_and_does_not_count_loading():
    pytest.importorskip("gymnasium")
    evotape.run("gym:CartPole-v1", time_limit=5, population=2, generations=1, out="a.tape")
    assert evotape.resume("a.tape", generations=2, keep_going=True).nan_evaluations == 0
    assert [start.time_limit for start in evotape.info("a.tape").provenance.starts] == [5, 5]
    with pytest.raises(evotape.SettingError, match="cannot hang"):
        evotape.run("xor", time_limit=1)


def test_a_task_object_has_its_goal_and_may_give_numpy_metrics(monkeypatch):
    class Five:
        facts = evotape.Facts("five", (evotape.Sensor("in"),), (evotape.Actuator("out"),), goal=5.0)

        def evaluate(self, networks, seed):
            scores = evotape.Scores.blank(len(networks))
            scores.fitness[:], scores.metrics = 5.0, {0: {"steps": np.int64(3)}}
            return scores

        def load(self, path):
            raise AssertionError("this is no hook")

    monkeypatch.setattr(live, "_SAVE_AFTER_SECONDS", 0)
    monkeypatch.setattr(live, "_SAVE_FROM_SECONDS_EACH", 0)
    result = evotape.run(Five(), population=2, generations=2, time_limit=60)
    assert result.evaluations_to_solve == 1
    assert evotape.sql("select distinct value from metrics", result.path) == [{"value": 3.0}]
    harder = Five()
    harder.facts = attrs.evolve(Five.facts, goal=5.5)
    assert not evotape.run(harder, generations=2).solved


def test_a_resume_with_another_closure_warns_and_takes_none_of_the_old_scores(caplog, monkeypatch):
    monkeypatch.setattr(live, "_SAVE_AFTER_SECONDS", 0)
    monkeypatch.setattr(live, "_SAVE_FROM_SECONDS_EACH", 0)

    def giving(score):
        def fitness(network):
            return score / (score == 2 or network.genome_id < 45)

        return fitness

    with pytest.raises(ZeroDivisionError):
        evotape.run(giving(1), out="a.tape", **OWN)
    evotape.resume("a.tape", task=giving(2))
    scores = evotape.sql("select distinct fitness from genomes where generation = 1", "a.tape")
    assert "fitness.score has changed" in caplog.text and scores == [{"fitness": 2.0}]


def test_a_file_that_exits_while_loading_is_an_error():
    Path("quits.py").write_text("raise SystemExit('no data')")
    with pytest.raises(evotape.SettingError, match="exited while loading: no data"):
        evotape.run("quits.py:fitness", **OWN)


def test_linear_outputs_are_the_painted_networks():
    options = OWN | {"linear_outputs": True}
    with pytest.raises(evotape.SettingError, match="identity"):
        evotape.run(lambda _: 0, substrate=evotape.Substrate([(2,), (1,)]), **options)
    substrate = evotape.Substrate([(2,), (1,)], output_activation="identity")
    result = evotape.run(lambda n: n.activate([9, 9])[0], substrate=substrate, **options)
    assert result.best_fitness > 1 and result.champion.genome.nodes[0].activation != "identity"
