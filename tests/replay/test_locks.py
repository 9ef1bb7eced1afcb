"""Locks where there is no flock, and syncing where fsync is not enough."""

import contextlib
import errno
import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest

import evotape
from evotape.experiments.training.journal import Journal
from evotape.replay.files import locks
from evotape.replay.write.writer import Writer

SHORT = {"population": 8, "generations": 2}


def break_flock(monkeypatch, number):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 2)


def files():
    return sorted(str(path) for path in Path().rglob("*"))


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_without_flock_all_works_and_leaves_nothing_behind(monkeypatch, number):
    break_flock(monkeypatch, number)
    evotape.run("xor", out="a.tape", **SHORT)
    assert evotape.resume("a.tape", generations=3, keep_going=True).generations == 3
    evotape.sweep("xor", seeds=[0], out="s", **SHORT)
    Journal(Path("c.json"), {}, overwrite=False).close()
    assert files() == ["a.tape", "c.json.rounds", "s", "s/seed-0.tape", "s/sweep.json"]


def test_without_flock_a_living_writer_keeps_others_out_and_a_killed_one_does_not(monkeypatch):
    break_flock(monkeypatch, errno.ENOSYS)
    holding = (
        "import filelock; held = filelock.SoftFileLease('a.tape.lease', lease_duration=2)\n"
        "held.acquire(); print('held', flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holding], **pipes) as holder:
        assert holder.stdout.readline() == b"held\n"
        with pytest.raises(evotape.TapeError, match="being written by another run"):
            Writer(Path("a.tape"), exist_ok=True)
        holder.kill()
    Writer(Path("a.tape"), exist_ok=True).close()
    assert files() == ["a.tape"]


def test_any_other_failure_to_lock_is_named_and_leaves_no_tape(monkeypatch):
    break_flock(monkeypatch, errno.EIO)
    with pytest.raises(evotape.TapeError, match=r"cannot lock a\.tape: Input/output error"):
        evotape.run("xor", out="a.tape", **SHORT)
    assert files() == []


def test_a_full_sync_is_asked_for_where_there_is_one(monkeypatch):
    asked = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(
        fcntl, "fcntl", lambda file, what: asked.append((os.fstat(file).st_ino, what))
    )
    with contextlib.closing(Writer(Path("a.tape"), exist_ok=False)) as writer:
        writer.write(0, [b"data"])
    assert asked == [(Path(name).stat().st_ino, 51) for name in ("a.tape", ".")]
