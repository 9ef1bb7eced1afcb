"""Processes end, and a death names its genome."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import evotape
from evotape.experiments.parallel.processes import Processes, WorkerDiedError
from support.runs import COMMAND

OWN = {"inputs": 2, "outputs": 1, "population": 5, "generations": 3}
FLAGS = [f"--{key}={value}" for key, value in OWN.items()]
SEGFAULT = """
import ctypes, resource
libc = ctypes.CDLL(None)
def f(network):
    if network.genome_id == 7:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        libc.strlen(None)
    return network.activate([1, 0])[0]
"""


def call(*line, **options):
    return subprocess.run(line, capture_output=True, text=True, timeout=300, **options)


def undisturbed(seed, with_seed=False):
    def fitness(network):
        return float("nan") if network.genome_id == 7 else network.activate([1, 0])[0]

    task = (lambda network, seed: fitness(network)) if with_seed else fitness
    return evotape.run(task, seed=seed, record=False, **OWN).digest


def test_a_genome_that_kills_its_worker_is_named_and_scored_nan(caplog):
    Path("task.py").write_text(SEGFAULT)
    result = evotape.run("task.py:f", workers=2, seed=1, out="a.tape", **OWN)
    assert result.digest == undisturbed(1)
    assert "died of signal 11 (Segmentation fault" in caplog.text and "genome 7," in caplog.text
    assert evotape.sql("select genome_id, name from metrics", "a.tape") == [
        {"genome_id": 7, "name": "crashed"}
    ]


@pytest.mark.slow
def test_a_genome_that_kills_the_only_process_is_named_and_a_resume_gets_past_it():
    # A library that a script has opened cannot be sent to another process.
    ending = f"import evotape; evotape.run(f, seed=1, out='a.tape', resume=True, **{OWN})"
    Path("script.py").write_text(SEGFAULT + ending)
    died = call(sys.executable, "script.py")
    assert died.returncode == -signal.SIGSEGV
    assert died.stderr.splitlines()[-1] == (
        "the process died while python:f was scoring genome 7; resume the run to get past it"
    )
    resumed = call(sys.executable, "script.py")
    assert resumed.returncode == 0 and "genome 7," in resumed.stderr
    assert evotape.open("a.tape").digest == undisturbed(1)
    assert sorted(os.listdir()) == ["a.tape", "script.py"]  # noqa: PTH208


@pytest.mark.slow
def test_a_sweep_gets_past_such_a_genome():
    evotape.run(lambda network: 0, seed=1, out="a.tape", **OWN)
    (fatal,) = evotape.sql("select seed from evaluations where genome_id = 7", "a.tape")
    source = SEGFAULT.replace("== 7", f"== 7 and seed == {fatal['seed']}")
    Path("task.py").write_text(source.replace("f(network)", "f(network, seed)"))
    swept = evotape.sweep("task.py:f", seeds="1..2", workers=2, out="s", **OWN)
    assert swept.runs[0].digest == undisturbed(1, with_seed=True)
    assert len(list(Path("s").iterdir())) == 3


def test_a_death_that_does_not_recur_costs_no_score():
    def fitness(network):
        if network.genome_id == 7 and not Path("once").exists():
            Path("once").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return network.genome_id

    assert evotape.run(fitness, workers=2, record=False, **OWN).nan_evaluations == 0


def test_a_task_that_dies_on_every_genome_is_an_error():
    with pytest.raises(evotape.SettingError, match="on every genome of generation 0"):
        evotape.run(lambda _: os._exit(1), workers=2, record=False, **OWN | {"population": 2})


def test_a_worker_is_kept_however_it_grows_and_its_death_fails_one_job(monkeypatch):
    class PickyError(Exception):
        def __init__(self, a, b):
            super().__init__(a + b)

    def fail():
        raise PickyError("no ", "fuel")

    monkeypatch.setenv("LOKY_MAX_MEMORY_LEAK_SIZE", "-1e9")  # at which loky's pool would replace it
    with Processes(1) as pool:
        first = pool.submit(os.getpid).result()
        with pytest.raises(RuntimeError, match="PickyError: no fuel"):
            pool.submit(fail).result()
        pool.submit(time.sleep, 1.1).result()  # loky looks once a second
        assert pool.submit(os.getpid).result() == first
        dying, after = pool.submit(os._exit, 3), pool.submit(os.getpid)
        with pytest.raises(WorkerDiedError, match="exited with status 3"):
            dying.result()
        assert after.result() != first


def test_json_stands_alone_and_workers_end_without_psutil_or_pgrep():
    Path("psutil.py").write_text("raise ImportError")
    Path("task.py").write_text(
        "import atexit, ctypes\nprint('loading')\natexit.register(print, 'leaving')\n"
        "ctypes.CDLL(None).puts(b'C, loading')\n"
        "def f(network):\n    print('Python, scoring')\n"
        "    ctypes.CDLL(None).puts(b'C, scoring')\n    return 1\n"
    )
    slim = os.environ | {"PATH": str(Path.cwd())}
    done = call(*COMMAND, "run", "task.py:f", *FLAGS, "--workers=2", "--json", env=slim)
    assert done.returncode == 0 and json.loads(done.stdout)["evaluations"] == 15
    assert done.stderr.count("Python, scoring") == done.stderr.count("C, scoring") == 15
    assert "leaving" in done.stderr


def test_a_worker_stuck_in_c_and_what_it_started_end_when_the_run_is_killed():
    # PyDLL keeps the interpreter's lock, so no thread of the worker can act.
    Path("task.py").write_text(
        "import ctypes, os, subprocess, sys\ndef f(network):\n"
        "    helper = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])\n"
        "    print(os.getpid(), helper.pid, flush=True)\n"
        "    ctypes.PyDLL(None).sleep(600)\n"
    )
    line = [*COMMAND, "run", "task.py:f", *FLAGS, "--time-limit=600"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as run:
        stuck = [int(pid) for pid in run.stdout.readline().split()]
        run.kill()
        try:
            assert len(stuck) == 2 and run.communicate(timeout=60)[0] == ""  # none holds the pipe
        except subprocess.TimeoutExpired:
            for pid in stuck:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            raise
