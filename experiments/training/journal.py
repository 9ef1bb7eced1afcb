"""What a training has found so far. The search is seeded, so its findings suffice to resume it."""

import contextlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from ...kernel.errors import SettingError
from ...replay.files.locks import lock
from ...replay.sweeps.objective import known_differences


class Round(NamedTuple):
    findings: list[float]  # a lesson's change to the weights, or the reward of each candidate
    solved: int  # runs
    evaluations: int


class Journal:
    """Lines of JSON beside the controller: what is being trained, and then each round."""

    def __init__(self, out: Path, experiment: dict[str, Any], overwrite: bool) -> None:
        self.path = out.with_name(f"{out.name}.rounds")
        if out.exists() and not (overwrite or self.path.exists()):
            raise SettingError(f"{out} exists; choose another name, or give --overwrite")
        try:
            out.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("a+b")
        except OSError as error:
            raise SettingError(f"cannot write {self.path}: {error.strerror}") from None
        self._unlocking = contextlib.ExitStack()
        try:
            self.rounds = self._take_up(experiment, overwrite)
        except BaseException:
            self.close()
            raise

    def add(self, finished: Round) -> None:
        self._write(finished._asdict())
        self.rounds.append(finished)

    def close(self) -> None:
        with self._unlocking:
            self._file.close()

    def _write(self, line: dict[str, Any]) -> None:
        self._file.write(json.dumps(line).encode() + b"\n")
        self._file.flush()

    def _take_up(self, experiment: dict[str, Any], overwrite: bool) -> list[Round]:
        try:
            self._unlocking.callback(lock(self._file.fileno(), self.path))
        except BlockingIOError:
            raise SettingError(f"another process is training into {self.path}") from None
        except OSError as error:
            raise SettingError(f"cannot lock {self.path}: {error.strerror}") from None
        self._file.seek(0)
        *lines, torn = b"".split(b"\n") if overwrite else self._file.read().split(b"\n")
        try:
            recorded, *rest = [json.loads(line) for line in lines] or [experiment]
            changed = known_differences(recorded, experiment)
            rounds = [Round(**each) for each in rest]
        except (ValueError, TypeError) as error:
            raise SettingError(f"{self.path} is damaged ({error}); give --overwrite") from None
        for key, (was, now) in changed.items() if rounds else ():
            raise SettingError(
                f"{self.path} is of another training: {key} is {was!s:.24} there, and "
                f"{now!s:.24} here; choose another name, or give --overwrite"
            )
        self._file.truncate(self._file.tell() - len(torn) if rounds else 0)
        if not rounds:
            self._write(experiment)
        return rounds
