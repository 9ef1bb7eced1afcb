"""The format can grow, and a tape says how fast it does."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import evotape
from evotape.replay.run import growth
from support.runs import ROOT, SMALL

NEW_STAGE = """
from ..batch import batch_class, column
from ..state import Phase
from .event import Event, StageRecord, with_part

class Count(int):
    pass

@batch_class
class Counted(Event):
    kind = "counted"
    count: int = column("int64")
    follows = (Phase.REVIEWED,)

    def changes(self, state):
        return with_part(state, Count(self.count[0]))

RECORD = StageRecord(
    (Counted,),
    {"count": Counted},
    lambda state: {"count": Counted([state.part(Count)] * bool(state.part(Count)))},
    lambda state, tables: tables["count"].changes(state) if tables["count"] else {},
)
"""
READ_ALL = """
import json, sys
import evotape
from evotape.kernel.codes import Parameter
from evotape.kernel.fold.kinds import KINDS, TABLES
assert Parameter.SIGMA and "counted" in KINDS and "count" in TABLES
tapes = [evotape.Tape(path, quiet=True) for path in sys.argv[1:]]
print(json.dumps([[t.digest, *map(evotape.state_digest, (t.audit(), t.state()))] for t in tapes]))
"""


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.slow
def test_a_release_with_another_parameter_table_and_kind_finds_every_older_tape_whole():
    package, unwanted = Path("evotape"), shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "api", package, ignore=unwanted)
    for folder in ("kernel", "replay"):
        shutil.copytree(ROOT / folder, package / folder, ignore=unwanted)
    edit(package / "kernel" / "codes.py", "    FAVOUR = 8", "    FAVOUR = 8\n    SIGMA = 9")
    edit(package / "kernel" / "fold" / "kinds.py", "from . import (", "from . import (counting,")
    edit(
        package / "kernel" / "fold" / "kinds.py",
        "        run,\n",
        "        run,\n        counting,\n",
    )
    (package / "kernel" / "fold" / "counting.py").write_text(NEW_STAGE)

    paths = sorted((ROOT / "fixtures").rglob("*.tape"))
    printed = subprocess.check_output(
        [sys.executable, "-c", READ_ALL, *paths], env=os.environ | {"NUMBA_OPT": "0"}
    )
    results = [evotape.Tape(path, quiet=True).result() for path in paths]
    assert json.loads(printed) == [[r.digest, r.state_digest, r.state_digest] for r in results]
    assert {evotape.Tape(path, quiet=True).file.version for path in paths} == {1, 2}


def test_a_run_says_once_and_early_that_its_tape_is_heading_past_a_gigabyte(caplog):
    seen = []

    def stop_at_twenty(state):
        seen.append(len(caplog.records))
        if state.generation == 20:
            raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt):
        evotape.run(
            "xor",
            out="a.tape",
            preset="classic",
            on_generation=stop_at_twenty,
            **SMALL | {"generations": 10**6},
        )
    (said,) = caplog.messages
    assert re.fullmatch(
        r"a.tape grows by 1.\d kB a generation, so 999,995 more .* to 1.\d GB;.*", said
    )
    assert seen.index(1) == 4


def test_it_says_so_if_the_disk_is_too_small_and_otherwise_nothing(caplog, monkeypatch):
    evotape.run("xor", out="a.tape", **SMALL)
    assert not caplog.messages
    monkeypatch.setattr(growth.shutil, "disk_usage", lambda _: SimpleNamespace(free=5000))
    evotape.run("xor", out="b.tape", **SMALL)
    assert caplog.messages[0].endswith("its disk has 5.0 kB free")


def test_a_run_outlasts_the_renaming_of_its_folder():
    def rename(state):
        if state.generation == 1:
            Path("old").rename("new")

    result = evotape.run("xor", out="old/a.tape", on_generation=rename, **SMALL)
    assert evotape.open("new/a.tape").digest == result.digest
