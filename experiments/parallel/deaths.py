"""Knowing which genome was being scored, should the task's code kill this very process.

The genome's id is kept in a small mapped file, which costs a store to memory and outlasts a
segmentation fault. A watcher names the genome at once, and a resume finds the file by the tape.
"""

import atexit
import contextlib
import functools
import json
import mmap
import os
import struct
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple, cast

from ...kernel.networks.network import Network, Networks
from ...kernel.task import EvaluationRequest
from ...replay.system import OWN_GROUP

NONE = -1
_LAYOUT = struct.Struct("4q")
#: Each line names a file to watch, or one to watch no more. The lines end when this process does.
_WATCHER = """
import json, os, struct, sys
watched = {}
for line in sys.stdin:
    path, about = json.loads(line)
    watched[path] = about
    if not about:
        del watched[path]
for path, (name, advice) in watched.items():
    with open(path, "rb") as file:
        generation, _, _, genome = struct.unpack("4q", file.read())
    if not advice:  # no resume will look for it
        os.remove(path)
    if generation >= 0:
        what = f"genome {genome}" if genome >= 0 else f"generation {generation}"
        print(f"the process died while {name} was scoring {what}{advice}", file=sys.stderr)
"""


class Mark(NamedTuple):
    generation: int
    attempt: int
    is_test: int
    genome_id: int  # NONE if the task does not take its networks one by one

    def is_of(self, request: EvaluationRequest) -> bool:
        return self[:3] == (request.generation, request.attempt, request.is_test)


def _mark_path(tape: Path) -> Path:
    return tape.with_name(f"{tape.name}.scoring")


def take_mark(tape: Path) -> Mark | None:
    """Where the last process that wrote this tape died, if it did."""
    try:
        data = _mark_path(tape).read_bytes()
        _mark_path(tape).unlink()
        return Mark(*_LAYOUT.unpack(data))
    except (OSError, struct.error):
        return None


class Watch:
    """Marks what is being scored in this process, until it is closed."""

    def __init__(self, name: str, tape: Path | None) -> None:
        with contextlib.ExitStack() as closing:
            try:
                path, memory = _mapped(closing, tape and _mark_path(tape).absolute())
            except OSError:  # the folder takes no new file, or its file system maps none
                (path, memory), tape = _mapped(closing, None), None
            self._cells = closing.enter_context(memoryview(memory).cast("q"))
            advice = "; resume the run to get past it" if tape else ""
            _tell_watcher(path, (name, advice))
            closing.callback(_tell_watcher, path, None)
            self.close = closing.pop_all().close

    def begin(self, request: EvaluationRequest, networks: Networks, is_each: bool) -> Networks:
        """The networks to score. With `is_each`, they mark each one as the task comes to it."""
        cells = self._cells
        cells[0], cells[1], cells[2] = request.generation, request.attempt, int(request.is_test)
        cells[3] = NONE
        return _Marking(networks, cells) if is_each else networks

    def end(self) -> None:
        self._cells[0] = NONE


def _tell_watcher(path: Path, about: tuple[str, str] | None) -> None:
    with contextlib.suppress(OSError):  # someone has ended it, which costs only its message
        os.write(_watcher(os.getpid()), f"{json.dumps([str(path), about])}\n".encode())


@functools.cache
def _watcher(process_id: int) -> int:
    """The pipe to this process's watcher.

    Starting one takes as long as a small run, so it stays.
    """
    watcher = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _WATCHER],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        cwd=Path(sys.executable).anchor,  # on Windows, a folder that is in use cannot be removed
        **OWN_GROUP,
    )

    @atexit.register
    def end() -> None:
        if os.getpid() == process_id:  # and not in a fork
            with watcher:
                watcher.kill()

    return cast(IO[bytes], watcher.stdin).fileno()


def _mapped(closing: contextlib.ExitStack, path: Path | None) -> tuple[Path, mmap.mmap]:
    path = path or Path(tempfile.gettempdir(), f"evotape-{uuid.uuid4().hex}.scoring")
    with path.open("w+b") as file:
        closing.callback(path.unlink, missing_ok=True)
        file.write(_LAYOUT.pack(NONE, 0, 0, NONE))
        file.flush()
        return path, closing.enter_context(mmap.mmap(file.fileno(), _LAYOUT.size))


class _Marking(Networks):
    def __init__(self, networks: Networks, cells: memoryview) -> None:
        super().__init__(networks.programs, networks.genomes)
        self._cells, self.watched, self.wants_cases = cells, networks.watched, networks.wants_cases

    def __iter__(self) -> Iterator[Network]:
        cells = self._cells
        for genome_id, network in zip(self.genome_ids.tolist(), super().__iter__(), strict=True):
            cells[3] = genome_id
            yield network
