"""Writing a file that is no tape: whole or not at all, and never over another unless told to."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ...kernel.errors import SettingError


def refuse_existing(out: Path, overwrite: bool) -> None:
    if out.exists() and not overwrite:
        raise SettingError(f"{out} exists; choose another name, or give --overwrite")


@contextlib.contextmanager
def atomic_write(out: Path, overwrite: bool) -> Iterator[Path]:
    """A path to write to, which becomes `out` if all goes well."""
    refuse_existing(out, overwrite)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".evotape-", dir=out.parent.absolute()) as folder:
            yield (draft := Path(folder, f"draft{out.suffix}"))
            refuse_existing(out, overwrite)  # made meanwhile
            draft.replace(out)
    except FileExistsError:
        raise SettingError(f"cannot write {out}: {out.parent} is not a folder") from None
    except OSError as error:
        raise SettingError(f"cannot write {out}: {error.strerror}") from None
