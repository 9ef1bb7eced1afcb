"""Reading a user's file."""

from pathlib import Path

from ..kernel.errors import SettingError

BYTES_MAX = 200_000_000
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise SettingError(f"cannot read {path}: there is no such file")
    if path.stat().st_size > BYTES_MAX:
        raise SettingError(f"{path} is larger than the {BYTES_MAX // 10**6} MB that evotape reads")
    try:
        return path.read_bytes()
    except OSError as error:
        raise SettingError(f"cannot read {path}: {error.strerror}") from None


def decode(data: bytes, errors: str = "strict") -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    return data.decode(found["encoding"] or "utf-8", errors)
