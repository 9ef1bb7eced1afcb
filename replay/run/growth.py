"""Saying early on that a tape is heading for a great size."""

import contextlib
import logging
import math
import shutil
from pathlib import Path

from rich import filesize

from ...kernel.state import State
from ..format.notes import Stops
from ..write.recorder import Tip

LARGE_BYTES = 10**9
_FIRST_LOOK = 4  # generations into a process's run; each later look waits twice as long
_ENDLESS = 10**9  # generations; a budget beyond this says nothing of when the run will end
_USUAL_GENERATIONS = 1000
_log = logging.getLogger("evotape")


class GrowthWatch:
    """Measures from the first commit that it sees, since generation 0 is far larger than others."""

    def __init__(self, path: Path, stops: Stops) -> None:
        self._path, self._stops = path, stops
        self._folder = path.absolute().parent  # a program may change its own
        self._last: Tip | None = None
        self._wait: float = _FIRST_LOOK

    def see(self, tip: Tip) -> None:
        last = self._last = self._last or tip
        generations = tip.state.generation - last.state.generation
        if generations >= self._wait:
            self._last, self._wait = tip, 2 * self._wait
            rate = (tip.position.offset - last.position.offset) / generations
            evaluations = tip.state.progress.evaluations - last.state.progress.evaluations
            with contextlib.suppress(OSError):  # its folder was renamed, which harms no run
                self._look(tip, rate, self._generations_left(tip.state, evaluations / generations))

    def _generations_left(self, state: State, evaluations_each: float) -> int:
        stops, left = self._stops, [float(_ENDLESS)]
        if stops.generations is not None:
            left.append(stops.generations - state.generation - 1)
        if stops.evaluations is not None:
            left.append((stops.evaluations - state.progress.evaluations) / evaluations_each)
        return max(math.ceil(min(left)), 0) if min(left) < _ENDLESS else _USUAL_GENERATIONS

    def _look(self, tip: Tip, rate: float, generations: int) -> None:
        to_come, free = rate * generations, shutil.disk_usage(self._folder).free
        if generations and (tip.position.offset + to_come > LARGE_BYTES or to_come > free):
            self._wait = math.inf  # once is enough
            each, total = (filesize.decimal(int(n)) for n in (rate, tip.position.offset + to_come))
            _log.warning(
                f"%s grows by {each} a generation, so {generations:,} more would bring it to "
                f"{total}; its disk has {filesize.decimal(free)} free",
                self._path,
            )
