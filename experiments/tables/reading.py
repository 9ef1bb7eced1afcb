"""Tables in files: text, Parquet and Excel workbooks."""

import csv
import datetime
import functools
import glob
import gzip
import hashlib
import io
import itertools
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ...kernel.errors import SettingError, unknown
from ...kernel.formats.cells import key_of
from ..user_files import BYTES_MAX, encoding_of, read_bytes
from .columns import columns_of
from .sheet import Reading, Sheet, Table, check_size
from .text import read_text

_TEXT = (".csv", ".tsv", ".txt")
SUFFIXES = (*_TEXT, *(f"{each}.gz" for each in _TEXT), ".parquet", ".xlsx")
_XML_BYTES_MAX = 5 * BYTES_MAX  # a cell takes about five times the room that it does in CSV


def table_in_file(path: Path) -> Table:
    if path.suffix.lower() in (".xls", ".ods"):
        raise SettingError(f"save {path} as .xlsx or as CSV first")
    data = read_bytes(path)
    return Table(str(path), hashlib.sha256(data).hexdigest(), functools.partial(_read, path, data))


def _read(path: Path, data: bytes, reading: Reading) -> Sheet:
    if path.suffix.lower() == ".xlsx":
        sheet = read_text(path, _worksheet_text(path, data, reading), reading, None)
        return attrs.evolve(sheet, delimiter=None)
    if reading.sheet:
        raise SettingError(f"sheet applies only to a workbook, and {path} is none")
    if data.startswith(b"PAR1"):
        return _read_parquet(path)
    data = _unpacked(path, data) if path.suffix.lower() == ".gz" else data
    encoding = reading.encoding or encoding_of(data, reading.code_pages)
    return read_text(path, _decoded(path, data, encoding), reading, encoding)


def _unpacked(path: Path, data: bytes) -> bytes:
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(BYTES_MAX + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise SettingError(f"cannot read {path} as gzip: {error}") from None
    if len(data) > BYTES_MAX:
        raise SettingError(f"{path} unpacks to over the {BYTES_MAX // 10**6} MB that evotape reads")
    return data


def _decoded(path: Path, data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise SettingError(f"there is no encoding {encoding!r}; one is windows-1250") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise SettingError(
            f"{path}, line {line}: this is not text in {encoding}; "
            "give --encoding, or save it as CSV UTF-8"
        ) from None


def _read_parquet(path: Path) -> Sheet:
    import duckdb

    try:
        with duckdb.connect() as connection:
            table = connection.read_parquet(glob.escape(str(path.absolute())))
            (count, width), names = table.shape, table.columns
            check_size(path, count * width)
            cells = "replace(coalesce(columns(*)::varchar, ''), chr(31), ' ')"
            rows = table.select(cells).select("concat_ws(chr(31), *columns(*))").fetchall()
    except duckdb.Error as error:
        raise SettingError(f"cannot read {path} as Parquet: {error}") from None
    if not rows:
        raise SettingError(f"{path} has no rows")
    return Sheet(
        str(path), names, columns_of([row for (row,) in rows], width), np.arange(count) + 1
    )


def _worksheet_text(path: Path, data: bytes, reading: Reading) -> str:
    """As CSV with a line for each row, since a worksheet has the same titles, totals and notes."""
    import openpyxl

    text, cells = io.StringIO(), 0
    try:
        if (
            sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(data)).filelist)
            > _XML_BYTES_MAX
        ):
            raise SettingError(f"{path} unpacks to over {_XML_BYTES_MAX // 10**6:,} MB")
        with warnings.catch_warnings(action="ignore"):  # of styles that openpyxl lacks
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            rows = []
            for row in _chosen(path, book.worksheets, reading).values:
                rows.append(list(map(_cell_text, row)))
                check_size(path, cells := cells + len(row) + 1)
    except SettingError:
        raise
    except Exception as error:  # whatever the parsers of zip and XML raise
        raise SettingError(f"cannot read {path} as an Excel workbook: {error}") from None
    width = max(map(len, rows), default=0)
    check_size(path, width * len(rows))
    csv.writer(text).writerows(row + [""] * (width - len(row)) if any(row) else () for row in rows)
    return text.getvalue()


def _chosen(path: Path, worksheets: list[Any], reading: Reading) -> Any:
    """The one that is named, or else the only one that has the wanted columns."""
    by_title, wanted = {each.title: each for each in worksheets}, set(map(key_of, reading.wanted))
    for each in worksheets:
        each.reset_dimensions()  # which some programs write wrongly
    if reading.sheet:
        if reading.sheet not in by_title:
            raise unknown(f"sheet of {path}", reading.sheet, by_title)
        return by_title[reading.sheet]
    tops = {
        title: {key_of(_cell_text(c)) for row in itertools.islice(each.values, 100) for c in row}
        for title, each in by_title.items()
    }
    filled = [title for title, top in tops.items() if any(top)] or list(tops)[:1]
    titles = [title for title in filled if wanted <= tops[title]] or filled
    if len(titles) > 1:
        raise SettingError(f"{path} has the sheets {', '.join(titles)}; choose one with --sheet")
    return by_title[titles[0]]


def _cell_text(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return "" if value is None else " ".join(str(value).splitlines())
