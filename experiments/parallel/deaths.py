"""Knowing which genome was being scored, should the task's code kill this very process.

The genome's id is kept in a small mapped file, which costs a store to memory and outlasts a
segmentation fault. A watcher names the genome at once, and a resume finds the file by the tape.
"""

import contextlib
import mmap
import struct
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...kernel.networks.network import Network, Networks
from ...kernel.task import EvaluationRequest
from ...replay.system import OWN_GROUP

NONE = -1
_LAYOUT = struct.Struct("4q")
_WATCHER = """
import os, struct, sys
os.read(0, 1)
with open(sys.argv[1], "rb") as file:
    generation, _, _, genome = struct.unpack("4q", file.read())
if not sys.argv[3]:  # no resume will look for it
    os.remove(sys.argv[1])
if generation >= 0:
    what = f"genome {genome}" if genome >= 0 else f"generation {generation}"
    print(f"the process died while {sys.argv[2]} was scoring {what}{sys.argv[3]}", file=sys.stderr)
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
            watcher = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _WATCHER, path, name, advice],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                **OWN_GROUP,
            )
            closing.enter_context(watcher)
            closing.callback(watcher.kill)
            self.close = closing.pop_all().close

    def begin(self, request: EvaluationRequest, networks: Networks, is_each: bool) -> Networks:
        """The networks to score. With `is_each`, they mark each one as the task comes to it."""
        cells = self._cells
        cells[0], cells[1], cells[2] = request.generation, request.attempt, int(request.is_test)
        cells[3] = NONE
        return _Marking(networks, cells) if is_each else networks

    def end(self) -> None:
        self._cells[0] = NONE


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
