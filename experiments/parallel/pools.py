"""Where work can be sent: processes of our own, the user's executor, or a Dask cluster."""

import contextlib
import functools
import logging
import math
import pickle
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from typing import Any, Generic, TypeVar

from ...kernel.errors import SettingError
from ...replay.optional import import_extra
from ..runs.options import Options
from ..runs.resolving import count_option
from .processes import Processes, WorkerDiedError

T = TypeVar("T", covariant=True)
WORKERS_MAX = 1024
_CONNECT_SECONDS = 10
_COUNT_SECONDS = 0.5  # between questions to a scheduler about its workers
_job_lock = threading.Lock()


class Parcel(Generic[T]):
    """Carries closures and notebook functions through any executor, even one that uses pickle."""

    def __init__(self, content: T, has_travelled: bool = False) -> None:
        self.content, self.has_travelled = content, has_travelled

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
    return Parcel(pickle.loads(packed), has_travelled=True)


def next_of(finished: queue.SimpleQueue[T]) -> T:
    """Wait in short spells, as on Windows Ctrl-C cannot break into one that has no end."""
    while True:
        with contextlib.suppress(queue.Empty):
            return finished.get(timeout=_COUNT_SECONDS)


def as_finished(futures: Iterable[Future[T]]) -> Iterator[Future[T]]:
    """Like `as_completed`, but Ctrl-C gets through."""
    finished, count = queue.SimpleQueue[Future[T]](), 0
    for future in futures:
        future.add_done_callback(finished.put)
        count += 1
    for _ in range(count):
        yield next_of(finished)


def worker_count(options: Options) -> int | None:
    return count_option(options, "workers", WORKERS_MAX)


def cores() -> int:
    import loky

    return loky.cpu_count()  # type: ignore[no-any-return]


@contextlib.contextmanager
def outside_executor(
    options: Options,
) -> Iterator[tuple[Executor | None, Callable[[], int] | None]]:
    """The executor that the user gave or named, if any, and how to count its workers now."""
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
            cluster = _Cluster(client, distributed.KilledWorker)
            yield cluster, cluster.count_workers
        except CancelledError:
            raise SettingError(f"the Dask scheduler at {address} gave up the work") from None


class _Cluster(Executor):
    """One job to a process, as a Dask worker's threads share a task's globals."""

    def __init__(self, client: Any, killed: type[Exception]) -> None:
        self._client, self._executor, self._killed = client, client.get_executor(pure=False), killed
        self._count, self._counted = 0, -math.inf

    def count_workers(self) -> int:
        """They come and go, as on a batch system."""
        if time.monotonic() - self._counted >= _COUNT_SECONDS:
            self._count, self._counted = len(self._client.nthreads()), time.monotonic()
        return self._count

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        theirs, ours = self._executor.submit(_alone, function, *arguments, **named), Future[Any]()

        def pass_on(done: Future[Any]) -> None:
            if not ours.set_running_or_notify_cancel():
                return
            error = CancelledError() if done.cancelled() else done.exception()
            if isinstance(error, self._killed):
                error = WorkerDiedError("killed each Dask worker that tried")
            if error:
                ours.set_exception(error)
            else:
                ours.set_result(done.result())

        ours.add_done_callback(lambda _: ours.cancelled() and theirs.cancel())
        theirs.add_done_callback(pass_on)
        return ours


def _alone(function: Callable[..., T], /, *arguments: Any, **named: Any) -> T:
    with _job_lock:
        return function(*arguments, **named)


@contextlib.contextmanager
def executor_for(options: Options, jobs_max: int = WORKERS_MAX) -> Iterator[Executor | None]:
    """The user's executor, or else processes of our own. None where this process is enough."""
    count = min(worker_count(options) or cores(), jobs_max)
    with outside_executor(options) as (outside, _):
        if outside or count == 1:
            yield outside
        else:
            with Processes(count) as pool:
                yield pool
