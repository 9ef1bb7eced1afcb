"""The errors that a user can cause, and so can mend."""

import difflib
from collections.abc import Iterable


class EvotapeError(Exception):
    """Bad input or damage. The message names the cause."""


class SettingError(EvotapeError, ValueError):
    """A wrong option, key or value."""


class TapeError(EvotapeError):
    """A file that cannot be read or written as a tape."""


class ImpossibleEventError(EvotapeError):
    """Events or a snapshot that no run could have made."""


class UnknownContentError(EvotapeError):
    """Something on a tape that only a later release can have written."""


def require(condition: object, problem: str) -> None:
    """Refuse impossible content. Not an assertion, as Python can strip those."""
    if not condition:
        raise ImpossibleEventError(problem)


def nearest(word: str, choices: Iterable[str]) -> str:
    """The choice most like `word`. A dotted choice also matches by its last part."""

    def likeness(choice: str) -> float:
        spellings = (choice, choice.rpartition(".")[2])
        return max(difflib.SequenceMatcher(None, word.lower(), s).ratio() for s in spellings)

    return max(choices, key=likeness)


def not_loaded(what: str, name: str, known: Iterable[str]) -> SettingError:
    """The error for a name that is neither built in, nor that of a plugin that was given."""
    like = difflib.get_close_matches(name, list(known), 1)
    hint = f". The nearest known one is {like[0]!r}" if like else ""
    return SettingError(
        f"unknown {what} {name!r}; if it is your own, give its file with --plugin{hint}"
    )


def unknown(what: str, word: object, choices: Iterable[str]) -> SettingError:
    """The error for a name that is not among `choices`."""
    return SettingError(
        f"unknown {what} {word!r}; the nearest valid one is {nearest(str(word), choices)!r}"
    )
