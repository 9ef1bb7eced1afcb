"""The command line as a process: signals, notices, errors and exit statuses."""

import io
import logging
import signal
import sys
import traceback
import warnings
from typing import NoReturn

from rich.text import Text

from evotape.cli import display, streams
from evotape.cli.commands import BAD_INPUT, app
from evotape.kernel.errors import EvotapeError
from evotape.replay.system import INTERRUPTS

_signals: list[int] = []


def _interrupt(number: int, _: object) -> NoReturn:
    _signals.append(number)
    raise KeyboardInterrupt


def _report(error: BaseException) -> None:
    """One line for our own errors. One from the user's code has a note, and gets its traceback."""
    if isinstance(error, EvotapeError) and not hasattr(error, "__notes__"):
        display.complain(f"error: {error}")
        return
    start = error.__traceback__
    if hasattr(error, "__notes__"):  # start where our code last called the user's
        link, was_ours = start, False
        while link:
            is_ours = link.tb_frame.f_globals.get("__name__", "").startswith("evotape.")
            start = link if was_ours and not is_ours else start
            link, was_ours = link.tb_next, is_ours
    traceback.print_exception(type(error), error, start)


def execute(arguments: list[str]) -> int:
    """Run a command, and return its exit status."""
    try:
        return _status(arguments)
    finally:
        streams.give_stdout_back()


def _status(arguments: list[str]) -> int:
    try:
        app(arguments, prog_name="evotape")
    except BaseException as error:
        if _signals:  # whatever the interrupt became on its way up
            display.complain("interrupted; each finished generation or round is kept, and resumes")
            return 128 + _signals[0]
        if isinstance(error, SystemExit):
            return error.code if isinstance(error.code, int) else BAD_INPUT
        _report(error)
        return BAD_INPUT
    return 0


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a user's letters
    logger = logging.getLogger("evotape")
    logger.addHandler(display.Notices())
    logger.setLevel(logging.INFO)
    warnings.showwarning = lambda message, *_, **__: display.complain(
        f"note: {Text.from_ansi(str(message))}"
    )
    for number in INTERRUPTS:
        signal.signal(number, _interrupt)
    sys.exit(_status(sys.argv[1:]))
