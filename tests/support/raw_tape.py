"""A second reader and writer of tapes, from docs/tape-format.md alone. It uses none of evotape."""

import hashlib
import struct
import zlib

import msgpack
import numpy as np


def split(data):
    """Each frame's type and bytes."""
    assert data[:12] == b"\x89evotape\x01\0\0\0"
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
    return [[kind, msgpack.unpackb(frame[24:])] for kind, frame in split(data)]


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


def chain(digest, batches):
    for kind, columns in batches:
        hasher = hashlib.sha256(digest + kind.encode() + b"\0")
        for stored in columns.values():
            values = column_values(stored)
            hasher.update(struct.pack("<Q", len(values)))
            if stored[0] == "text":
                hasher.update(
                    b"".join(struct.pack("<Q", len(t)) + t for t in map(str.encode, values))
                )
            else:
                if stored[0] == "float64":
                    values = np.where(np.isnan(values), np.nan, values)
                hasher.update(values.tobytes())
        digest = hasher.digest()
    return digest


def frame_bytes(kind, offset, payload):
    fields = struct.pack("<3scQII", b"\xfeEV", kind, offset, len(payload), zlib.crc32(payload))
    return fields + struct.pack("<I", zlib.crc32(fields)) + payload


def write(frames, version=1, reseal=True):
    """With `reseal`, digests and pointers are made to fit too, as a forger would."""
    data = b"\x89evotape" + struct.pack("<I", version)
    data += struct.pack("<I", zlib.crc32(data))
    digest, snapshot = bytes(32), 0
    for kind, content in frames:
        if reseal and isinstance(content, dict):
            if kind == b"E":
                try:
                    digest = chain(digest, content["batches"])
                except (
                    ArithmeticError,
                    AttributeError,
                    LookupError,
                    MemoryError,
                    TypeError,
                    ValueError,
                ):
                    digest = bytes(32)  # too broken to have a digest
            elif kind == b"C":
                content = content | {"digest": digest, "snapshot": snapshot}
            elif kind == b"S":
                content, snapshot = content | {"digest": digest, "previous": snapshot}, len(data)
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
