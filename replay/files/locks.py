"""One writer for a file, on any file system. A lock ends with the process that holds it."""

import contextlib
import errno
import fcntl
import os
from collections.abc import Callable, Iterator
from pathlib import Path

#: How long a holder on another machine must be silent to count as dead, where there is no flock.
LEASE_SECONDS = 10.0
_UNSUPPORTED = {errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP}


def lock(descriptor: int, path: Path, *, wait: bool = False) -> Callable[[], None]:
    """Lock an open file, or raise BlockingIOError. Close the file, then call what is returned.

    The lock is on the file itself, so it leaves nothing behind and holds under any of its names.
    """
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        return _lease(path.resolve(), wait)
    return lambda: None


def _lease(path: Path, wait: bool) -> Callable[[], None]:
    """Some cluster mounts have no flock. There, a file beside this one shows a living holder."""
    import filelock

    lease = filelock.SoftFileLease(
        f"{path}.lease", lease_duration=LEASE_SECONDS, thread_local=False
    )
    try:
        lease.acquire(timeout=-1 if wait else 1.5 * LEASE_SECONDS)
    except filelock.Timeout:
        raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN)) from None
    return lease.release


@contextlib.contextmanager
def taking_turns(path: Path) -> Iterator[None]:
    """Wait until nobody else is at work on a file that is replaced, and so cannot hold a lock."""
    turn = path.with_name(f"{path.name}.lock")
    while True:
        with contextlib.ExitStack() as releasing, turn.open("ab") as file:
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
