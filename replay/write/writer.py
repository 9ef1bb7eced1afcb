"""The one writer of a tape: its lock, its writes, and getting them onto the disk."""

import contextlib
import itertools
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from ...kernel.errors import TapeError
from ..files.locks import lock
from ..format.frames import Bytes, FrameFile
from ..system import IS_WINDOWS, open_to_write, sync, sync_folder, write_at

SYNC_SECONDS = 0.5
_COPY_BYTES = 1 << 24
_open_files: "weakref.WeakSet[BinaryIO]" = weakref.WeakSet()


def _close_in_child() -> None:
    """A forked child would share the lock, and keep it after the writer died."""
    for file in list(_open_files):
        file.close()


if not IS_WINDOWS:
    os.register_at_fork(after_in_child=_close_in_child)


class Writer:
    """Holds the file's lock until it is closed or its process dies.

    A write reaches the operating system before it returns, and the disk within a second.
    """

    def __init__(self, path: Path, *, exist_ok: bool) -> None:
        self.path = path
        with self._reporting():
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._file: BinaryIO = os.fdopen(open_to_write(path, exist_ok), "r+b", buffering=0)
            except FileExistsError:
                raise TapeExistsError(path) from None
        try:
            unlock = lock(self._file.fileno(), path)
        except OSError as error:
            self._file.close()
            if isinstance(error, BlockingIOError):
                raise TapeError(f"{path} is being written by another run") from None
            if not exist_ok:  # so it was made here, and is empty
                path.unlink()
            raise TapeError(f"cannot lock {path}: {error.strerror}") from None
        _open_files.add(self._file)
        self._syncer = _Syncer(self._file, path.parent, unlock)
        self._finish = weakref.finalize(self, self._syncer.finish)

    @property
    def size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def write(self, offset: int, parts: Sequence[Bytes]) -> int:
        """Write at `offset`, and return where the parts end."""
        try:  # and not `_reporting`, which would take as long as the write
            self._syncer.check()
            written = write_at(self._file.fileno(), parts, offset)
        except OSError as error:
            raise self._failure(error) from None
        offset += written
        if written < sum(map(len, parts)):  # the rest meets the error, if there is one
            return self.write(offset, [b"".join(parts)[written:]])
        self._syncer.is_dirty = True
        return offset

    def copy(self, source: FrameFile, start: int, stop: int, offset: int) -> int:
        """Write a span of another file at `offset`, and return where it ends."""
        for at in range(start, stop, _COPY_BYTES):
            offset = self.write(offset, [source.read(at, min(_COPY_BYTES, stop - at))])
        return offset

    def truncate(self, size: int) -> None:
        with self._reporting():
            self._file.truncate(size)
            # Or power loss could leave new frames among old ones.
            sync(self._file.fileno())

    def set_aside(self, start: int) -> Path | None:
        """Move what lies past `start` to a new file beside the tape, and return its path."""
        source = FrameFile(self.path)
        if source.size <= start:
            return None
        names = (self.path.with_name(f"{self.path.name}.dropped-{n}") for n in itertools.count(1))
        with contextlib.closing(create_first(names)) as aside:
            aside.copy(source, start, source.size, 0)
        self.truncate(start)
        return aside.path

    def close(self) -> None:
        with self._reporting():
            self._finish()
            self._syncer.check()

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._failure(error) from None

    def _failure(self, error: OSError) -> TapeError:
        return TapeError(f"cannot write {self.path}: {error.strerror}")


class TapeExistsError(TapeError):
    def __str__(self) -> str:
        return f"{self.args[0]} exists; choose another name, give --overwrite, or resume it"


def create_first(paths: Iterator[Path]) -> Writer:
    """A writer for the first of these paths that is free."""
    while True:
        with contextlib.suppress(TapeExistsError):
            return Writer(next(paths), exist_ok=False)


class _Syncer:
    """Syncs on a thread, so that it happens on time during a long evaluation too."""

    def __init__(self, file: BinaryIO, folder: Path, unlock: Callable[[], None]) -> None:
        self.is_dirty = False
        self._file, self._unlock = file, unlock
        self._folder: Path | None = folder
        self._error: OSError | None = None
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._keep_syncing, daemon=True)
        self._thread.start()

    def check(self) -> None:
        if self._error:
            raise self._error

    def finish(self) -> None:
        self._finished.set()
        if not self._file.closed:
            if threading.current_thread() is not self._thread:
                self._thread.join()
            self._sync()
            self._file.close()
            self._unlock()

    def _keep_syncing(self) -> None:
        while not self._finished.wait(SYNC_SECONDS):
            self._sync()

    def _sync(self) -> None:
        if not self.is_dirty:
            return
        self.is_dirty = False
        try:
            sync(self._file.fileno())
        except OSError as error:
            self._error = error
        if self._folder:  # once, so that the file's name lasts too
            sync_folder(self._folder)
            self._folder = None
