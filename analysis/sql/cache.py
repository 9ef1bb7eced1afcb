"""A disposable DuckDB file of tables for each large tape.

A file never changes once it has its name. To extend one, a copy is extended and renamed over it,
so readers need no lock, and keep the file that they opened.
"""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import duckdb

from ...kernel.numeric.source_hash import sources_hash
from ...replay.format.frames import BadFrameError
from ...replay.read.tape import Tape
from .quoting import literal
from .schema import ANCESTRY_TABLES, TABLES
from .store import Store

#: Whatever a query asks for, a pass over the tape fills these too, as they cost little.
_ALWAYS = TABLES.keys() - {
    *("evaluations", "rescorings", "mutations", "speciations", "carriers", "innovations"),
    *("controller_steps", "meta_actions", "metrics", "array_values", "strategies"),
    *("input_moments", "operator_tallies", "cases", "measures", "objectives", "rankings"),
}
#: A report needs these too. Beside `mutations` they cost little, and may save it a pass of its own.
_WITH_MUTATIONS = {"operator_tallies", "meta_actions", "controller_steps", "innovations"}
_DRAFT_SECONDS = 86_400  # an older draft was left by a process that died

Label = dict[str, Any]  # what a file says of itself


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("EVOTAPE_CACHE") or Path(home, "evotape"))


def attach_cache(
    connection: duckdb.DuckDBPyConnection, alias: str, tape: Tape, wanted: Collection[str]
) -> bool:
    """Attach the tape's cache, with all its generations in the wanted tables, if that can be."""
    try:
        name = hashlib.sha256(os.fsencode(tape.path.resolve())).hexdigest()[:32]
        path = cache_folder() / f"{name}.duckdb"
        label, is_whole = _attach_whole(connection, alias, path, tape, wanted)
        if is_whole:
            return True
        connection.execute(f"DETACH DATABASE IF EXISTS {alias}")
        with _draft(path, tape) as draft:
            _extend(connection, alias, path if label else None, draft, tape, wanted)
            draft.replace(path)  # before it is opened, which on Windows would prevent that
        if _attach_whole(connection, alias, path, tape, wanted)[1]:
            return True
    # The fold explains a bad frame. A RuntimeError says that there is no home folder.
    except (OSError, RuntimeError, BadFrameError, duckdb.Error):
        pass
    connection.execute(f"DETACH DATABASE IF EXISTS {alias}")
    return False


def _attach_whole(
    connection: duckdb.DuckDBPyConnection,
    alias: str,
    path: Path,
    tape: Tape,
    wanted: Collection[str],
) -> tuple[Label | None, bool]:
    """Its label, and whether it has every wanted table up to the tape's end."""
    label = _attach(connection, alias, path, tape, "READ_ONLY")
    return label, bool(
        label and label["stop"] == tape.end.offset and {*label["tables"]} >= {*wanted}
    )


def _attach(
    connection: duckdb.DuckDBPyConnection,
    alias: str,
    path: Path,
    tape: Tape,
    mode: str,
) -> Label | None:
    """The file's label, if its rows are those of a prefix of the tape."""
    try:
        modified = path.stat().st_mtime_ns
        connection.execute(f"ATTACH {literal(str(path))} AS {alias} ({mode})")
        label: Label = json.loads(connection.sql(f"FROM {alias}.label").fetchall()[0][0])
        is_untouched = label["written"] == modified // 10**9
        if not is_untouched or label["code"] != _code() or label["stop"] > tape.end.offset:
            return None
        # Bytes can go bad under good headers, but hardly in a file that was not written to.
        checksum = tape.file.checksum(label["stop"], with_payloads=label["tape"] != _stamp(tape))
    except (OSError, BadFrameError, duckdb.Error):
        return None
    return label if checksum == label["checksum"] else None


def _extend(
    connection: duckdb.DuckDBPyConnection,
    alias: str,
    old: Path | None,
    draft: Path,
    tape: Tape,
    wanted: Collection[str],
) -> None:
    label = None
    if old:
        shutil.copy2(old, draft)
        label = _attach(connection, alias, draft, tape, "READ_WRITE")
    if not label:
        connection.execute(f"DETACH DATABASE IF EXISTS {alias}")
        draft.unlink(missing_ok=True)
        connection.execute(f"ATTACH {literal(str(draft))} AS {alias}")
        label = {"tables": [], "generations": 0}
    checksum = tape.file.checksum(tape.end.offset, with_payloads=False)
    store, had = Store(connection, alias, has_run=False), set(label["tables"])
    tables = {*wanted, *had, *_ALWAYS, "champion_line"}
    tables |= _WITH_MUTATIONS if "mutations" in tables else set()
    firsts = {name: label["generations"] * (name in had) for name in tables & TABLES.keys()}
    derived = (tables if label["generations"] < tape.generations else tables - had) - TABLES.keys()
    store.create(firsts.keys() - had | derived)
    if firsts := {name: first for name, first in firsts.items() if first < tape.generations}:
        store.add_generations([("", tape.history(min(firsts.values())))], firsts)
    if derived & ANCESTRY_TABLES.keys():
        champion = tape.state().champion
        store.add_ancestry({"": champion and champion.genome_id}, derived)
    # A time in the past, which any later write to the file would replace.
    written = int(time.time()) - 10
    label = {"tables": sorted(tables), "generations": tape.generations, "stop": tape.end.offset}
    label |= {"checksum": checksum, "tape": _stamp(tape), "code": _code(), "written": written}
    connection.execute(
        f"CREATE OR REPLACE TABLE {alias}.label AS SELECT {literal(json.dumps(label))}"
    )
    connection.execute(f"CHECKPOINT {alias}; DETACH {alias}")
    os.utime(draft, (written, written))


def _stamp(tape: Tape) -> list[int]:
    return [tape.file.size, tape.file.changed_ns]


def _code() -> str:
    return sources_hash(__name__)


@contextlib.contextmanager
def _draft(path: Path, tape: Tape) -> Iterator[Path]:
    """A name to build under. A file beside the cache names its tape, so orphans can be found."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    for note in path.parent.glob(f"{'[0-9a-f]' * 32}.of"):
        with contextlib.suppress(OSError):  # another process has removed it, or has it open
            if not Path(os.fsdecode(note.read_bytes())).exists():
                note.with_suffix(".duckdb").unlink(missing_ok=True)
                note.unlink()
    for left in path.parent.glob("evotape-draft-*"):
        with contextlib.suppress(OSError):
            if time.time() - left.stat().st_mtime > _DRAFT_SECONDS:
                shutil.rmtree(left)
    path.with_suffix(".of").write_bytes(os.fsencode(tape.path.resolve()))
    with tempfile.TemporaryDirectory(prefix="evotape-draft-", dir=path.parent) as folder:
        yield Path(folder, path.name)
