"""What must hold on Windows. `.ci/windows` runs it under Wine, and it runs on any system."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import evotape
from evotape.analysis.sql import database

FIXTURES = Path(__file__).absolute().parents[2] / "fixtures"
COMMAND = [sys.executable, "-m", "evotape"]
SLOW = """
import os, time

def fitness(network):
    if "HOLD" in os.environ:
        # Slow enough to be saved as it goes, and then held until it is killed.
        time.sleep(0.3 if network.genome_id < 36 else 600)
    return network.activate([1.0])[0]

def hanging(network):
    time.sleep(600 * (network.genome_id == 2))
    return 1.0
"""
OWN = {"inputs": 1, "outputs": 1, "seed": 1, "population": 6, "preset": "classic"}


def the_main_job():
    for words in (
        "run double-pole --seed 1 --out pole.tape",
        "verify pole.tape --evaluate",
        "report pole.tape --out pole.html",
    ):
        subprocess.run([*COMMAND, *words.split()], check=True)
    assert evotape.sql("from edits limit 1", "pole.tape")


def the_goldens():
    """Each is decided again, and so must have its digest."""
    plugins = [FIXTURES / "plugin.py", FIXTURES / "stages.py"]
    for path in sorted(FIXTURES.glob("*.tape")):
        is_built_in = path.stem in ("double-pole", "liquid", "xor-neat2002")
        assert evotape.verify(path, plugin=plugins, evaluate=is_built_in), path


def a_kill_and_a_resume_beside_a_reader():
    whole = evotape.run("slow.py:fitness", generations=12, record=False, **OWN)
    flags = [f"--{key}={value}" for key, value in OWN.items()]
    line = [*COMMAND, "run", "slow.py:fitness", "--generations=12", "--out=a.tape", *flags]
    with subprocess.Popen([*line, "--workers=2"], env=os.environ | {"HOLD": "1"}) as writer:
        while _generations("a.tape") < 2:
            assert writer.poll() is None
            time.sleep(0.2)
        refused = subprocess.run([*line, "--resume"], capture_output=True, text=True)
        writer.kill()
    assert "being written by another run" in refused.stderr
    assert _generations("a.tape") < 12
    assert evotape.resume("a.tape", task="slow.py:fitness").digest == whole.digest


def _generations(path):
    try:
        return evotape.Tape(path, quiet=True).generations
    except evotape.TapeError:
        return 0


def a_time_limit_and_a_sweep():
    result = evotape.run("slow.py:hanging", generations=1, time_limit=5, out="b.tape", **OWN)
    assert result.nan_evaluations == 1
    swept = evotape.sweep("double-pole", seeds="1..2", workers=2, out="sweep")
    assert swept.runs[0].digest == evotape.info("pole.tape").digest


def the_cache():
    os.environ["EVOTAPE_CACHE"], database._CACHED_FROM_BYTES = "cache", 0
    for table in ("genomes", "mutations", "genomes"):
        assert evotape.sql(f"from {table} limit 1", "pole.tape")
    assert len(list(Path("cache").glob("*.duckdb"))) == 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.chdir(folder)
        Path("slow.py").write_text(SLOW)
        for check in (
            the_main_job,
            the_goldens,
            a_kill_and_a_resume_beside_a_reader,
            a_time_limit_and_a_sweep,
            the_cache,
        ):
            check()
            print(f"ok on {sys.platform}: {check.__name__}", flush=True)
        os.chdir(FIXTURES)
