"""Where work can be sent: processes of our own, the user's executor, or a Dask cluster."""

import contextlib
import functools
import logging
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from typing import Any, Generic, TypeVar

from ...kernel.errors import SettingError
from ..optional import import_extra
from ..runs.options import Options
from ..runs.resolving import count_option

T = TypeVar("T", covariant=True)
WORKERS_MAX = 1024
_CONNECT_SECONDS = 10
_job_lock = threading.Lock()


class Parcel(Generic[T]):
    """Carries closures and notebook functions through any executor, even one that uses pickle."""

    def __init__(self, content: T) -> None:
        self.content = content

    @functools.cached_property
    def _packed(self) -> bytes:
        import cloudpickle

        try:
            return cloudpickle.dumps(self.content)  # type: ignore[no-any-return]
        except Exception as error:  # whatever the object's own pickling raises
            raise SettingError(f"the task cannot be sent to another process: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (self._packed,)

    def check(self) -> None:
        """Refuse now what an executor would refuse later, less clearly."""
        self.__reduce__()


def _unpack(packed: bytes) -> Parcel[Any]:
    return Parcel(pickle.loads(packed))


def worker_count(options: Options) -> int | None:
    return count_option(options, "workers", WORKERS_MAX)


def cores() -> int:
    import loky

    return loky.cpu_count()  # type: ignore[no-any-return]


class _Processes(Executor):
    """loky's, which need no guard on the main script. Shutting down ends any work under way."""

    def __init__(self, count: int, *start: Any) -> None:
        import loky

        initial = (os.getpid(), *start)
        self._pool = loky.ProcessPoolExecutor(count, initializer=_start_worker, initargs=initial)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        return self._pool.submit(function, *arguments, **named)  # type: ignore[no-any-return]

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._pool.shutdown(wait, kill_workers=True)


def process_pool(
    count: int, start: Callable[[Any], None] | None = None, parcel: Parcel[Any] | None = None
) -> Executor:
    """Each process first calls `start(parcel)`, and ends when this one does."""
    if parcel:
        parcel.check()
    return _Processes(count, start, parcel)


def _start_worker(parent: int, start: Callable[[Any], None] | None, parcel: Parcel[Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()
    if start:
        start(parcel)


def _exit_after(parent: int) -> None:
    """A worker that outlived a killed sweep would keep its tape locked."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


@contextlib.contextmanager
def outside_executor(options: Options) -> Iterator[tuple[Executor | None, int | None]]:
    """The executor that the user gave or named, if any, and how many tasks it runs at once."""
    executor, address = options.get("executor"), options.get("scheduler")
    if executor and address:
        raise SettingError("give an executor or a scheduler, not both")
    if not address:
        yield executor, None
        return
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SettingError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        threads, log = client.nthreads().values(), logging.getLogger("evotape")
        if not threads:
            log.warning("waiting for workers to join %s", address)
        elif max(threads) > 1:
            log.warning("each Dask worker does one job at a time; start more, with --nthreads 1")
        try:
            yield _OneJobAProcess(client.get_executor(pure=False)), len(threads)
        except CancelledError:
            raise SettingError(f"the Dask scheduler at {address} gave up the work") from None


class _OneJobAProcess(Executor):
    """A Dask worker's threads share a task's globals, such as its simulator."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        return self._executor.submit(_alone, function, *arguments, **named)


def _alone(function: Callable[..., T], /, *arguments: Any, **named: Any) -> T:
    with _job_lock:
        return function(*arguments, **named)
