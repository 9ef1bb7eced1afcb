"""One self-contained HTML page about a run, or about many."""

import contextlib
from pathlib import Path

from ...kernel.errors import SettingError
from ...replay.files.atomic import atomic_write
from ...replay.files.discover import find_tapes
from ...replay.read.tape import StrPath, Tape
from ..sql.database import Tapes, connect_opened
from . import many_runs, one_run
from .follow import following, once_started
from .rendering import as_html
from .sections import Page


def report(*tapes: Tapes, out: StrPath, overwrite: bool = False, follow: bool = False) -> Path:
    """Write the report of a tape. Several are sorted into groups, and compared.

    With `follow`, the page is kept current, and this returns when the run has stopped.
    """
    out, paths = Path(out), once_started(tapes) if follow else find_tapes(tapes)
    if out.suffix.lower() not in (".html", ".htm"):
        raise SettingError(f"{out} must end in .html")
    if follow and len(paths) > 1:
        raise SettingError(f"a report can follow one tape, and was given {len(paths):,}")
    with (
        following(paths[0], out, overwrite) if follow else contextlib.nullcontext(),
        atomic_write(out, overwrite or follow) as draft,
    ):
        draft.write_bytes(as_html(page_of(paths)))
    return out


def page_of(paths: list[Path]) -> Page:
    if len(paths) > 1:
        with connect_opened(map(Tape, paths), many_runs.TABLES) as db:
            return many_runs.page_of_runs(db, paths)
    tape = Tape(paths[0], quiet=True)
    with connect_opened([tape], one_run.TABLES) as db:
        return one_run.page_of_run(db, tape)
