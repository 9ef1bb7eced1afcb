"""The same seed gives the same digest, whatever runs it."""

import json
import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import evotape
from support.runs import ROOT, SMALL

RUNS = """
import json, sys, evotape
from support.runs import WILD
wild = evotape.Settings().changed(WILD).changed({"start.sensors": [], "start.actuators": []})
tasks = "xor single-pole double-pole double-pole-no-velocity parity-5 multiplexer-6 t-maze boxes"
options = {"settings": wild, "seed": 5, "generations": 8, "keep_going": True, "record": False}
digests = {task: evotape.run(task, **options).digest for task in tasks.split()}
digests["table"] = evotape.run(sys.argv[-1], target="variety", **options).digest
for name in ("liquid", "conglomerate"):
    digests[name] = evotape.run("parity-4", controller=name, **options).digest
digests["tuned"] = evotape.run("xor", preset="dxnn2", seed=5, generations=3, record=False).digest
"""


def digest(task, **options):
    return evotape.run(task, record=False, **SMALL | options).digest


@pytest.mark.parametrize("task", ["xor", "double-pole", "double-pole-no-velocity", "t-maze"])
def test_threads_do_not_change_the_digest(task):
    assert (
        digest(task) == digest(task, workers=2) == digest(task, workers=7) != digest(task, seed=2)
    )


def test_processes_and_executors_do_not_change_the_digest_of_a_closure():
    target = 0.3

    def fitness(network, seed):
        return -abs(network.activate([seed % 7, 1])[0] - target)

    sizes = {"inputs": 2, "outputs": 1, "generations": 4}
    with ThreadPoolExecutor(3) as executor:
        elsewhere = digest(fitness, executor=executor, **sizes)
    assert digest(fitness, **sizes) == digest(fitness, workers=2, **sizes) == elsewhere


def test_a_tape_an_observer_and_a_budget_do_not_change_the_digest():
    digests = []
    recorded = evotape.run("xor", out="a.tape", on_generation=digests.append, **SMALL)
    assert recorded.digest == digest("xor") and len(digests) == 12
    fifth = list(evotape.open("a.tape").recorded_generations())[4].position.digest.hex()
    assert fifth == digest("xor", generations=5) == digest("xor", generations=None, evaluations=121)


def test_every_spelling_of_nan_has_one_digest():
    def run(nan):
        return digest(lambda network: nan if network.genome_id % 2 else 1.0, inputs=1, outputs=1)

    payload = np.array(0xFFF8000000001234, np.uint64).view(np.float64)
    assert run(float("nan")) == run(-float("nan")) == run(float(payload))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the switches are those of x86-64")
@pytest.mark.slow
def test_a_cpu_without_avx_or_fma_gives_the_same_digests(monkeypatch):
    from numpy._core._multiarray_umath import __cpu_dispatch__

    table = str(ROOT / "examples" / "apples.csv")
    monkeypatch.setattr(sys, "argv", [table])
    plain_cpu = {
        "NUMBA_CPU_NAME": "generic",
        "NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__),
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX,-AVX2,-FMA,-FMA4,-AVX512F,-AVX512VL,-AVX512DQ",
        "PYTHONHASHSEED": "7",
        "PYTHONPATH": str(ROOT / "tests"),
    }
    program = [sys.executable, "-c", RUNS + "print(json.dumps(digests))", table]
    with subprocess.Popen(program, env=os.environ | plain_cpu, stdout=subprocess.PIPE) as other:
        here = {}
        exec(RUNS, here)
        assert json.loads(other.communicate(timeout=600)[0]) == here["digests"]
