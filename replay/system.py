"""All that POSIX and Windows do differently: reading and writing files, and ending processes."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

IS_WINDOWS = sys.platform == "win32"
Parts = Sequence[bytes | bytearray | memoryview]

if sys.platform == "win32":
    import _winapi
    import msvcrt

    #: The signals that ask a command to stop.
    INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)
    #: For subprocess: a process that Ctrl-C does not reach.
    OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    _C_LIBRARY: str | None = "ucrtbase"
    _SHARE_ALL, _CREATE_NEW, _OPEN_ALWAYS = 7, 1, 4
    _kernel32, _seeking = ctypes.WinDLL("kernel32", use_last_error=True), threading.Lock()

    def _open(path: Path, access: int, how: int) -> int:
        """os.open would keep others from removing or renaming the file."""
        handle = _winapi.CreateFile(str(path), access, _SHARE_ALL, 0, how, 0, 0)
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)

    def open_to_read(path: Path) -> int:
        return _open(path, _winapi.GENERIC_READ, _winapi.OPEN_EXISTING)

    def open_to_write(path: Path, exist_ok: bool) -> int:
        access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
        return _open(path, access, _OPEN_ALWAYS if exist_ok else _CREATE_NEW)

    def read_at(descriptor: int, count: int, offset: int) -> bytes:
        with _seeking:
            os.lseek(descriptor, offset, os.SEEK_SET)
            return os.read(descriptor, count)

    def write_at(descriptor: int, parts: Parts, offset: int) -> int:
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.write(descriptor, b"".join(parts))

    sync = os.fsync

    class ProcessFamily:
        """A worker and all that it starts, in a job that ends when its one handle is closed."""

        ticket = 0

        def __init__(self) -> None:
            _kernel32.CreateJobObjectW.restype = ctypes.c_void_p
            self._job = ctypes.c_void_p(_kernel32.CreateJobObjectW(None, None))
            # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE.
            limits = (ctypes.c_uint32 * 36)(0, 0, 0, 0, 0x2000)
            if not _kernel32.SetInformationJobObject(self._job, 9, limits, ctypes.sizeof(limits)):
                raise ctypes.WinError(ctypes.get_last_error())

        def adopt(self, process: Any) -> None:
            _kernel32.AssignProcessToJobObject(self._job, ctypes.c_void_p(process.sentinel))

        def end(self) -> None:
            _kernel32.CloseHandle(self._job)

    def join_family(ticket: int) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle

else:
    import fcntl

    INTERRUPTS = (signal.SIGINT, signal.SIGTERM)
    OWN_GROUP: dict[str, Any] = {"process_group": 0}
    _C_LIBRARY = None
    _PARTS_AT_ONCE = 1024  # the most that one system call takes
    # A thread in the worker could not do this, as stuck C code may hold the interpreter's lock.
    _GUARD = """
import os, sys, time
while os.getppid() == int(sys.argv[1]):
    time.sleep(0.1)
os.killpg(0, 9)
"""

    def open_to_read(path: Path) -> int:
        return os.open(path, os.O_RDONLY)

    def open_to_write(path: Path, exist_ok: bool) -> int:
        return os.open(path, os.O_RDWR | os.O_CREAT | (0 if exist_ok else os.O_EXCL), 0o666)

    read_at = os.pread

    def write_at(descriptor: int, parts: Parts, offset: int) -> int:
        return os.pwritev(descriptor, parts[:_PARTS_AT_ONCE], offset)

    def sync(descriptor: int) -> None:
        """On macOS, fsync leaves the data in the drive's own cache."""
        if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
            with contextlib.suppress(OSError):  # a network mount has only fsync
                fcntl.fcntl(descriptor, full_sync)
                return
        os.fsync(descriptor)

    class ProcessFamily:
        """A worker and all that it starts, in a group with a guard that outlives this process."""

        def __init__(self) -> None:
            line = [sys.executable, "-I", "-S", "-c", _GUARD, str(os.getpid())]
            self._guard = subprocess.Popen(line, stdin=subprocess.DEVNULL, **OWN_GROUP)
            #: What the worker gives `join_family`.
            self.ticket = self._guard.pid

        def adopt(self, process: Any) -> None:
            """Here the worker joins by itself."""

        def end(self) -> None:
            with contextlib.suppress(ProcessLookupError, PermissionError):  # none of it is left
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.wait()

    def join_family(ticket: int) -> None:
        os.setpgid(0, ticket)  # which also keeps Ctrl-C away, as that is the parent's to handle
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # it may write to the terminal all the same


def sync_folder(folder: Path) -> None:
    """Make the names of its files outlast a loss of power too."""
    with contextlib.suppress(OSError):  # Windows and some file systems cannot sync a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)


def flush_c_output() -> None:
    ctypes.CDLL(_C_LIBRARY).fflush(None)


def kill(process_id: int) -> None:
    """On Windows, every signal that os.kill takes here ends a process at once."""
    os.kill(process_id, getattr(signal, "SIGKILL", signal.SIGTERM))
