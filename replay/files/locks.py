"""One writer for a file, on any file system. A lock ends with the process that holds it."""

import contextlib
import errno
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

from ..system import IS_WINDOWS, open_to_write

#: How long a holder on another machine must be silent to count as dead, where there is no flock.
LEASE_SECONDS = 10.0
_UNSUPPORTED = {errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP}


def lock(descriptor: int, path: Path, *, wait: bool = False) -> Callable[[], None]:
    """Lock an open file, or raise BlockingIOError. Close the file, then call what is returned.

    The lock is on the file itself, so it leaves nothing behind and holds under any of its names.
    On Windows that would shut readers out, so there it is on a file beside it.
    """
    import filelock

    if IS_WINDOWS:
        return _held(filelock.FileLock(f"{path.resolve()}.lock", thread_local=False), -wait)
    try:
        if filelock.lock_descriptor(descriptor, blocking=wait):
            return lambda: None
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        # Some cluster mounts have no flock. There, a file beside this one shows a living holder.
        name = f"{path.resolve()}.lease"
        lease = filelock.SoftFileLease(name, lease_duration=LEASE_SECONDS, thread_local=False)
        return _held(lease, -1 if wait else 1.5 * LEASE_SECONDS)
    raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))


def _held(unheld: Any, seconds: float) -> Callable[[], None]:
    """Waits so long, or for ever if that is below 0."""
    try:
        unheld.acquire(timeout=seconds)
    except TimeoutError:
        raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN)) from None
    return cast(Callable[[], None], unheld.release)


@contextlib.contextmanager
def taking_turns(path: Path) -> Iterator[None]:
    """Wait until nobody else is at work on a file that is replaced, and so cannot hold a lock."""
    turn = path.with_name(f"{path.name}.lock")
    while True:
        with (
            contextlib.ExitStack() as releasing,
            os.fdopen(open_to_write(turn, True), "rb") as file,
        ):
            releasing.callback(lock(file.fileno(), turn, wait=True))
            try:  # the one before may have removed the file that was waited for
                if not os.path.samestat(os.fstat(file.fileno()), turn.stat()):
                    continue
            except FileNotFoundError:
                continue
            try:
                yield
            finally:
                turn.unlink()
            return
