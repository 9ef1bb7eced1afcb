"""A second reader and writer of tapes, from docs/tape-format.md alone. It uses none of evotape.

It gives every batch as `[kind, {column: [type, count, base, data]}]`, as format 1 stores them.
"""

import hashlib
import io
import re
import struct
import zlib
from pathlib import Path

import msgpack
import numpy as np
import zstandard

_PAGE = (Path(__file__).parents[2] / "docs" / "tape-format.md").read_text("utf-8")
_COLUMN = r"`(\w+)` (text|bool|u?int\d+|float\d+)"
#: The names and types of each kind's columns.
COLUMNS = {
    kind: re.findall(_COLUMN, cell)
    for kind, cell in re.findall(r"^\| `(\w+)` \| (`[^|]*)", _PAGE, re.M)
    if re.match(_COLUMN, cell)
}
_BROKEN = (
    ArithmeticError,
    AttributeError,
    LookupError,
    MemoryError,
    TypeError,
    ValueError,
    struct.error,
)


def split(data):
    """Each frame's type and bytes."""
    assert data[:12] in (b"\x89evotape\x01\0\0\0", b"\x89evotape\x02\0\0\0")
    offset, frames = 16, []
    while offset < len(data):
        sync, kind, own, length, checksum, seal = struct.unpack_from("<3scQIII", data, offset)
        frame = data[offset : offset + 24 + length]
        assert (sync, own) == (b"\xfeEV", offset)
        assert (checksum, seal) == (zlib.crc32(frame[24:]), zlib.crc32(frame[:20]))
        frames.append((kind, frame))
        offset += len(frame)
    return frames


def read(data):
    """Each frame's type and content."""
    return [[kind, _converted(msgpack.unpackb(frame[24:]), unpack)] for kind, frame in split(data)]


def _converted(content, convert):
    """The content, with `convert(value, is_list)` for each value that is a batch, or a list."""
    content = dict(content)
    for key in content.keys() & {"batches", "metrics", "batch"}:
        content[key] = convert(content[key], key == "batches")
    if isinstance(content.get("tables"), dict):
        content["tables"] = {name: convert(each, False) for name, each in content["tables"].items()}
    return content


def unpack(packed, is_list=True):
    if not isinstance(packed, bytes):
        return packed
    plain = zstandard.decompress(packed)
    stream, batches = io.BytesIO(plain), []

    def count():
        return struct.unpack("<Q", stream.read(8))[0]

    while stream.tell() < len(plain):
        kind, columns = b"".join(iter(lambda: stream.read(1), b"\0")).decode(), {}
        for name, type_name in COLUMNS[kind]:
            rows = count()
            if type_name == "text":
                values = [stream.read(count()).decode() for _ in range(rows)]
            else:
                planes = [stream.read(rows) for _ in range(np.dtype(type_name).itemsize)]
                values = np.frombuffer(b"".join(map(bytes, zip(*planes, strict=True))), type_name)
            columns[name] = store(type_name, values)
        batches.append([kind, columns])
    return batches if is_list else batches[0]


def pack(batches, is_list=True):
    """Batches that are too broken to pack stay as they are."""
    try:
        return compress(
            b"".join(bytes_of(each, True) for each in (batches if is_list else [batches]))
        )
    except _BROKEN:
        return batches


def compress(plain):
    return zstandard.compress(plain).ljust(len(plain) // 256 + 1, b"\0")


def column_values(stored):
    type_name, count, base, data = stored
    if type_name == "text":
        return data
    size = np.dtype(type_name).itemsize
    if not data:
        distances = np.zeros(count, "u1")
    elif len(data) < count:
        distances = np.array([byte % 16 for byte in data] + [byte // 16 for byte in data])[:count]
    else:
        distances = np.frombuffer(data, f"<u{len(data) // count}")
    return (distances.astype(f"<i{size}") + np.array(base, f"<i{size}")).view(type_name)


def store(type_name, values):
    data = list(values) if type_name == "text" else np.asarray(values, type_name).tobytes()
    return [type_name, len(values), 0, data]


def bytes_of(batch, in_planes=False):
    kind, columns = batch
    parts = [kind.encode() + b"\0"]
    for stored in columns.values():
        values = column_values(stored)
        parts.append(struct.pack("<Q", len(values)))
        if stored[0] == "text":
            parts += [struct.pack("<Q", len(text)) + text for text in map(str.encode, values)]
            continue
        if stored[0] == "float64":
            values = np.where(np.isnan(values), np.nan, values)
        data, width = values.tobytes(), values.itemsize
        parts += [data[plane::width] for plane in range(width)] if in_planes else [data]
    return b"".join(parts)


def chain(digest, batches):
    for batch in batches:
        digest = hashlib.sha256(digest + bytes_of(batch)).digest()
    return digest


def frame_bytes(kind, offset, payload):
    fields = struct.pack("<3scQII", b"\xfeEV", kind, offset, len(payload), zlib.crc32(payload))
    return fields + struct.pack("<I", zlib.crc32(fields)) + payload


def write(frames, version=2, reseal=True, packed=True):
    """With `reseal`, digests and pointers are made to fit too, as a forger would.

    Without `packed`, batches are stored as format 1 stores them.
    """
    data = b"\x89evotape" + struct.pack("<I", version)
    data += struct.pack("<I", zlib.crc32(data))
    digest, snapshot = bytes(32), 0
    for kind, content in frames:
        if reseal and isinstance(content, dict):
            if kind == b"E":
                try:
                    digest = chain(digest, content["batches"])
                except _BROKEN:
                    digest = bytes(32)  # too broken to have a digest
            elif kind == b"C":
                content = content | {"digest": digest, "snapshot": snapshot}
            elif kind == b"S":
                content, snapshot = content | {"digest": digest, "previous": snapshot}, len(data)
        if packed and isinstance(content, dict):
            content = _converted(content, pack)
        payload = content if isinstance(content, bytes) else msgpack.packb(content)
        data += frame_bytes(kind, len(data), payload)
    return data


def batch_in(frames, generation, kind):
    """The columns of the first batch of this kind, to read or to change."""
    events = [content for frame_type, content in frames if frame_type == b"E"][generation]
    return next(columns for name, columns in events["batches"] if name == kind)


def set_value(columns, name, at, value):
    values = np.array(column_values(columns[name]))
    values[at] = value
    columns[name] = store(columns[name][0], values)
