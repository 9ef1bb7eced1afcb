"""The file's framing: a preamble, then frames whose headers and payloads have checksums."""

import hashlib
import os
import struct
import weakref
import zlib
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import msgpack

from ...kernel.errors import TapeError
from ..system import open_to_read, read_at

Bytes: TypeAlias = bytes | memoryview

FORMAT_VERSION = 2
_MAGIC = b"\x89evotape"


def _preamble(version: int) -> bytes:
    fields = struct.pack("<8sI", _MAGIC, version)
    return fields + zlib.crc32(fields).to_bytes(4, "little")


PREAMBLE = _preamble(FORMAT_VERSION)

_SYNC = b"\xfeEV"
_FIELDS = struct.Struct("<3sBQII")  # sync, type, the frame's own offset, payload length and CRC
HEADER_BYTES = _FIELDS.size + 4
PAYLOAD_BYTES_MAX = 2**31 - 1
ITEMS_MAX = 1_000_000  # in one msgpack array or map
_COMMIT_BYTES_MAX = 1024
_SEARCH_BYTES = 1 << 16
_FIRST_BUFFER_BYTES = 1 << 12


class FrameType(IntEnum):
    EVENTS = ord("E")
    COMMIT = ord("C")
    SNAPSHOT = ord("S")
    NOTE = ord("N")


class Frame(NamedTuple):
    type: int
    offset: int
    payload: bytes

    @property
    def stop(self) -> int:
        return self.offset + HEADER_BYTES + len(self.payload)


class NewerTapeError(TapeError):
    """A tape that only a later release can read."""


class BadFrameError(Exception):
    """What is wrong at an offset. The reader decides whether that is damage or a torn end."""

    def __init__(self, offset: int, problem: str) -> None:
        super().__init__(problem)
        self.offset = offset


class MisplacedFrameError(BadFrameError):
    """An intact frame at the wrong offset, which no crash can cause."""


def pack_frame(frame_type: FrameType, offset: int, content: dict[str, Any]) -> list[Bytes]:
    """The header and the payload of a frame that will stand at `offset`."""
    # A path may not be text. The usual first buffer is so large that it costs a system call.
    payload = msgpack.packb(
        content, unicode_errors="backslashreplace", buf_size=_FIRST_BUFFER_BYTES
    )
    if len(payload) > PAYLOAD_BYTES_MAX:
        raise TapeError(f"one generation takes {len(payload):,} bytes, and a frame holds 2 GiB")
    fields = _FIELDS.pack(_SYNC, frame_type, offset, len(payload), zlib.crc32(payload))
    return [fields + zlib.crc32(fields).to_bytes(4, "little"), payload]


def unpack(frame: Frame) -> dict[str, Any]:
    """The content of a frame. msgpack itself refuses deep nesting."""
    try:
        content = msgpack.unpackb(frame.payload, max_array_len=ITEMS_MAX, max_map_len=ITEMS_MAX)
    except (ValueError, TypeError, msgpack.UnpackException) as error:
        raise BadFrameError(frame.offset, f"its payload is not valid ({error!r})") from None
    if not isinstance(content, dict):
        raise BadFrameError(frame.offset, "its payload is not a map")
    return content


def _is_header(header: bytes) -> bool:
    return header[-4:] == zlib.crc32(header[: _FIELDS.size]).to_bytes(4, "little")


class FrameFile:
    """The frames of a file, as far as it went when it was opened."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            reason = "it is not a file" if path.exists() else "there is no such file"
            raise TapeError(f"cannot read {path}: {reason}")
        try:
            self._descriptor = open_to_read(path)
        except OSError as error:
            raise TapeError(f"cannot read {path}: {error.strerror}") from None
        weakref.finalize(self, os.close, self._descriptor)
        self.path = path
        status = os.fstat(self._descriptor)
        # On Windows, ctime is when the file was made.
        self.size, self.changed_ns = status.st_size, max(status.st_ctime_ns, status.st_mtime_ns)

    def read(self, offset: int, count: int) -> bytes:
        return read_at(self._descriptor, max(0, min(count, self.size - offset)), offset)

    @property
    def version(self) -> int:
        """The format that its preamble names."""
        return int.from_bytes(self.read(len(_MAGIC), 4), "little")

    def has_preamble(self) -> bool:
        """Whether it starts as a tape does, as far as it goes. Refuses a later format."""
        preamble, version = self.read(0, len(PREAMBLE)), self.version
        if version > FORMAT_VERSION and preamble == _preamble(version):
            raise NewerTapeError(
                f"{self.path} has tape format {version}, "
                f"and this release reads up to format {FORMAT_VERSION}; upgrade evotape"
            )
        return any(_preamble(each).startswith(preamble) for each in range(1, FORMAT_VERSION + 1))

    def frame_at(self, offset: int) -> Frame:
        header = self.read(offset, HEADER_BYTES) if 0 <= offset < self.size else b""
        if len(header) < HEADER_BYTES:
            raise BadFrameError(offset, "the file ends inside a frame")
        sync, frame_type, own_offset, length, checksum = _FIELDS.unpack_from(header)
        if sync != _SYNC or not _is_header(header):
            raise BadFrameError(offset, "a frame's header fails its checksum")
        if own_offset != offset:
            raise MisplacedFrameError(offset, f"the frame there belongs at offset {own_offset}")
        if length > min(self.size - offset - HEADER_BYTES, PAYLOAD_BYTES_MAX):
            raise BadFrameError(offset, "the file ends inside a frame")
        payload = self.read(offset + HEADER_BYTES, length)
        if zlib.crc32(payload) != checksum:
            raise BadFrameError(offset, "a frame's payload fails its checksum")
        return Frame(frame_type, offset, payload)

    def checksum(self, stop: int, *, with_payloads: bool) -> str:
        """Of every frame before `stop`, by their headers, which hold their payloads' checksums."""
        hasher = hashlib.sha256()
        for offset, header in self._headers(stop):
            if with_payloads:
                self.frame_at(offset)  # which raises for a bad one
            hasher.update(header)
        return hasher.hexdigest()

    def frames_of(self, frame_type: FrameType, stop: int) -> Iterator[Frame]:
        """Those of one type before `stop`. Of the others, only the headers are read."""
        for offset, header in self._headers(stop):
            if header[len(_SYNC)] == frame_type:
                yield self.frame_at(offset)

    def _headers(self, stop: int) -> Iterator[tuple[int, bytes]]:
        offset = len(PREAMBLE)
        while offset < stop:
            header = self.read(offset, HEADER_BYTES)
            if len(header) < HEADER_BYTES or not _is_header(header):
                self.frame_at(offset)  # which says what is wrong
            yield offset, header
            offset += HEADER_BYTES + _FIELDS.unpack_from(header)[3]

    def last_commit_header(self, before: int) -> int | None:
        """The offset of the last intact header of a commit that starts before `before`."""
        marker = _SYNC + bytes([FrameType.COMMIT])
        while before > 0:
            start = max(0, before - _SEARCH_BYTES)
            chunk = self.read(start, before - start + HEADER_BYTES)
            at = before - start
            while (at := chunk.rfind(marker, 0, at + len(marker) - 1)) >= 0:
                header = chunk[at : at + HEADER_BYTES]
                if _is_header(header) and _FIELDS.unpack_from(header)[3] <= _COMMIT_BYTES_MAX:
                    return start + at
            before = start
        return None
