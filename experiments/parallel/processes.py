"""Worker processes that can be ended at any moment, and whose death costs only their own job.

loky starts them, so a script needs no guard on its main part. Its executor is not used: that one
fails every job when one worker dies, and replaces a worker in the middle of a time limit.
"""

import contextlib
import multiprocessing
import pickle
import queue
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any

from ...kernel.errors import EvotapeError
from ...replay.system import ProcessFamily, flush_c_output, join_family, kill

_LOOK_SECONDS = 0.1
_children = threading.Lock()  # starting one process reaps others, and takes their exit codes


class WorkerDiedError(EvotapeError):
    """A process ended in the middle of a job. The message says how."""


class OutOfTimeError(EvotapeError):
    """A job was ended at its time limit."""


class _RemoteError(Exception):
    """Shows the traceback of an error in a worker."""


def _flush_output() -> None:
    """That of C code too, which has buffers of its own."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with contextlib.suppress(OSError, ValueError):  # the user's code may have closed it
            stream.flush()
    flush_c_output()


class Processes(Executor):
    """Each process first calls `start`. Shutting down ends any work under way.

    With `fork`, they are copies of this one, for a `start` that cannot be pickled.
    """

    def __init__(self, count: int, start: Callable[[], None] | None = None, fork: bool = False):
        self._threads = ThreadPoolExecutor(count)
        self._closing = threading.Event()
        self._workers = [_Worker(start, fork, self._closing) for _ in range(count)]
        self._idle = queue.LifoQueue[_Worker]()  # so that one which is running is used first
        for worker in self._workers:
            self._idle.put(worker)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        return self._threads.submit(self._call, (function, arguments, named), None)

    def within(self, seconds: float | None, function: Any, *arguments: Any) -> Future[Any]:
        """As `submit`, with a time limit. It does not count waiting for a process to start."""
        return self._threads.submit(self._call, (function, arguments, {}), seconds)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closing.set()
        try:
            self._threads.shutdown(cancel_futures=True)
        finally:
            for worker in self._workers:
                worker.end()

    def _call(self, job: Any, seconds: float | None) -> Any:
        worker = self._idle.get()
        try:
            return worker.call(job, seconds)
        finally:
            self._idle.put(worker)


class _Worker:
    """A process, started when it is needed, which ends together with all that it starts."""

    def __init__(self, start: Callable[[], None] | None, fork: bool, closing: threading.Event):
        self._start, self._fork, self._closing = start, fork, closing
        self._process: Any = None
        self._pipe: Any = None

    def call(self, job: Any, seconds: float | None) -> Any:
        packed = _pack(job)
        if self._process is not None and self._pipe.poll():  # it died while idle, of no job
            self.end()
        if self._process is None:
            self._begin()
        with contextlib.suppress(OSError):  # it has died, which the wait for its answer finds
            self._pipe.send_bytes(packed)
        return self._answer(seconds)

    def end(self) -> int | None:
        """Its exit code, if it was running."""
        with _children:
            process, self._process = self._process, None
            if process is None:
                return None
            if process.is_alive():  # it may not have joined its family yet
                with contextlib.suppress(OSError):  # it has just died
                    kill(process.pid)
            self._family.end()
            process.join()
            self._pipe.close()
            return process.exitcode  # type: ignore[no-any-return]

    def _begin(self) -> None:
        from loky.backend import get_context

        context = multiprocessing.get_context("fork") if self._fork else get_context("loky")
        with _children, contextlib.ExitStack() as undoing:
            self._family = ProcessFamily()
            undoing.callback(self._family.end)
            self._pipe, theirs = context.Pipe()
            with theirs:
                start = self._start if self._fork else None
                process = context.Process(target=_serve, args=(theirs, self._family.ticket, start))
                process.start()
            self._family.adopt(process)
            self._process = process
            undoing.pop_all()
        try:
            self._answer(None)
            if self._start and not self._fork:
                self.call((self._start, (), {}), None)
        except WorkerDiedError as death:
            raise EvotapeError(f"a worker {death} before its first job") from None
        except BaseException:
            self.end()
            raise

    def _answer(self, seconds: float | None) -> Any:
        deadline = time.monotonic() + (seconds or float("inf"))
        try:
            while not self._pipe.poll(max(0.0, min(_LOOK_SECONDS, deadline - time.monotonic()))):
                if self._closing.is_set():
                    raise CancelledError
                if time.monotonic() >= deadline:
                    self.end()
                    raise OutOfTimeError(f"took more than {seconds} seconds")
                with _children:  # a program that it started may keep the pipe open
                    if not (self._process.is_alive() or self._pipe.poll()):
                        raise EOFError
            packed = self._pipe.recv_bytes()
        except (EOFError, OSError):
            raise WorkerDiedError(_manner(self.end() or 0)) from None
        value, trace = pickle.loads(packed)
        if trace:
            raise value from _RemoteError(f"\n{trace}")
        return value


def _manner(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    return f"died of signal {-code} ({signal.strsignal(-code)})"


def _pack(value: Any) -> bytes:
    import cloudpickle

    return cloudpickle.dumps(value)  # type: ignore[no-any-return]


def _serve(pipe: Connection, ticket: int, start: Callable[[], None] | None) -> None:
    join_family(ticket)
    pipe.send_bytes(_outcome(start or (lambda: None)))
    with contextlib.suppress(EOFError, OSError):  # the parent is gone
        while True:
            pipe.send_bytes(_outcome(_do, pipe.recv_bytes()))


def _do(packed: bytes) -> Any:
    function, arguments, named = pickle.loads(packed)
    return function(*arguments, **named)


def _outcome(function: Callable[..., Any], *arguments: Any) -> bytes:
    try:
        return _pack((function(*arguments), None))
    except BaseException as error:
        trace = "".join(traceback.format_exception(error))
        try:
            pickle.loads(packed := _pack((error, trace)))
        except Exception:  # many errors with arguments of their own cannot be made again
            stand_in = RuntimeError(f"{type(error).__name__}: {error}")
            stand_in.__notes__ = getattr(error, "__notes__", [])
            return _pack((stand_in, trace))
        return packed
    finally:
        _flush_output()  # a worker ends by being killed
