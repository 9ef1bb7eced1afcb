"""Keeping a page current while its tape is written.

Only new generations are folded. Of a long run only every second, fourth and so on is kept, so
the tables, and with them the cost of drawing the page, stay below a fixed size.
"""

import contextlib
import itertools
import time
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

import duckdb

from ...kernel.errors import EvotapeError
from ...kernel.state import State
from ...replay.files.atomic import atomic_write, refuse_existing
from ...replay.files.discover import find_tapes
from ...replay.format import notes
from ...replay.read.reader import Position, Transition
from ...replay.read.result import Result
from ...replay.read.tape import Tape
from ..sql.database import Tapes
from ..sql.store import Store
from .ancestors import champion_sections
from .charts import bin_width
from .one_run import CHANGES_MAX, DENSE_TABLES, page_around
from .progress import MARKED_TABLES
from .rendering import as_html, as_news
from .sections import Page

PAUSE_SECONDS = 2.0
#: How long a run that was launched along with its report may take to make its tape.
START_SECONDS = 10.0
_GENERATIONS_AT_ONCE = 4000


class Follower:
    def __init__(self, path: Path) -> None:
        self._db = duckdb.connect(config={"threads": 1})  # the run needs the other cores
        self._store = Store(self._db, "main", has_run=False)
        self._start(Tape(path, quiet=True))

    def _start(self, tape: Tape) -> None:
        self.tape, self._facts = tape, tape.start.facts
        self._state, self._position = State(), Position()
        self._store.create([*DENSE_TABLES, *MARKED_TABLES])

    def read_on(self) -> bool:
        """Take in what was committed since the last call. Says whether there was anything."""
        earlier, self.tape = self.tape, Tape(self.tape.path, quiet=True)
        if not (earlier.generations and self.tape.continues(earlier)):
            self._start(self.tape)  # as it was empty, or another run has taken its name
        has_news = self._position.offset < self.tape.end.offset
        while self._position.offset < self.tape.end.offset:
            tables = dict.fromkeys([*DENSE_TABLES, *MARKED_TABLES], 0)
            self._store.add_generations([("", self._next_generations())], tables)
            self._thin()
        return has_news

    def page(self) -> Page:
        result = Result.of(self.tape.path, self._state, self.tape.digest, self._facts, None)
        page = page_around(list(champion_sections(result)), self._db, self.tape, result)
        remark = (
            f"As of {time.strftime('%H:%M:%S')}, when the tape last grew. The whole report, with "
            "ancestors, operators and any archive, comes when the run stops."
        )
        if self._stride > 1:
            remark += f" Until then, one generation in {self._stride:,} is drawn."
        return page._replace(remarks=[remark])

    def close(self) -> None:
        self._db.close()

    @property
    def _stride(self) -> int:
        """A power of two, so that it keeps only what the last kept, and no wider than a bin."""
        return 1 << (bin_width(self._state.generation + 1).bit_length() - 1)

    def _next_generations(self) -> Iterator[Transition]:
        history = self.tape.history_from(self._state, self._position)
        for transition in itertools.islice(history, _GENERATIONS_AT_ONCE):
            self._state, self._position = transition.after, transition.recorded.position
            for note in map(notes.read_note, transition.recorded.before):
                self._facts = note.facts if isinstance(note, notes.Start) else self._facts
            yield transition

    def _thin(self) -> None:
        dense = f"WHERE generation % {self._stride} = 0 OR generation = {self._state.generation}"
        marked = f"ORDER BY seq DESC LIMIT {CHANGES_MAX}"
        for tables, kept in ((DENSE_TABLES, dense), (MARKED_TABLES, marked)):
            for name in tables:  # DELETE would leave the room of its rows to be scanned
                self._db.execute(f"CREATE OR REPLACE TABLE {name} AS FROM {name} {kept}")


def once_started(tapes: Iterable[Tapes]) -> list[Path]:
    """Their paths, as soon as the first holds a run."""
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            paths = find_tapes(tapes)
            Tape(paths[0], quiet=True)
        except EvotapeError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
        else:
            return paths


@contextlib.contextmanager
def following(path: Path, out: Path, overwrite: bool) -> Iterator[None]:
    """Keep `out` current until the run stops. The block then puts the whole report in its place.

    The page reloads itself when its file of news goes, so that goes last.
    """
    refuse_existing(out, overwrite)
    news, page = out.with_name(f".{out.name}.{uuid.uuid4().hex[:8]}.js"), None
    with contextlib.closing(Follower(path)) as follower:
        try:
            while not follower.tape.stop:
                if follower.read_on():
                    is_first, page = page is None, follower.page()
                    _write(news, as_news(page))
                    if is_first:
                        _write(out, as_html(page, news.name))
                time.sleep(PAUSE_SECONDS * (not follower.tape.stop))
            yield
        except BaseException:
            if page:
                remark = "This page no longer follows the run."
                _write(out, as_html(page._replace(remarks=[remark])))
            raise
        finally:
            news.unlink(missing_ok=True)


def _write(path: Path, content: bytes) -> None:
    with atomic_write(path, overwrite=True) as draft:
        draft.write_bytes(content)
