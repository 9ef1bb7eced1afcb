"""Reading a user's file."""

from collections.abc import Sequence
from pathlib import Path

from ..kernel.errors import SettingError

BYTES_MAX = 200_000_000
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
#: Those of Windows in Western and Central Europe, Russia, China and Japan.
CODE_PAGES = ("cp1252", "cp1250", "cp1251", "gb18030", "cp932")


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise SettingError(f"cannot read {path}: there is no such file")
    if path.stat().st_size > BYTES_MAX:
        raise SettingError(f"{path} is larger than the {BYTES_MAX // 10**6} MB that evotape reads")
    try:
        return path.read_bytes()
    except OSError as error:
        raise SettingError(f"cannot read {path}: {error.strerror}") from None


def code_pages_like(earlier: str | None) -> Sequence[str]:
    """Those for a file whose names must match the ones in an earlier file of this code page."""
    return [page for page in CODE_PAGES if page == earlier] or CODE_PAGES


def encoding_of(data: bytes, code_pages: Sequence[str] = CODE_PAGES) -> str:
    import chardet

    among = [*_UNICODE, *code_pages]
    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=among, no_match_encoding="utf-8"
    )
    return found["encoding"] or "utf-8"


def decode(data: bytes, errors: str = "strict") -> str:
    return data.decode(encoding_of(data), errors)
