"""What the user says about a table."""

from typing import Any

import attrs

from ...kernel.limits import SEED_MAX
from ...kernel.settings.checks import flag, list_of, name, one_of, whole


def _split_seed(value: object) -> int:
    return int(whole(0, SEED_MAX)("split_seed", value))


def _names(key: str) -> Any:
    return attrs.field(default=(), converter=lambda value: list_of(name, 0, 10_000)(key, value))


@attrs.frozen
class Request:
    target: str
    problem: str | None = None
    ignore: tuple[str, ...] = _names("ignore")
    numeric: tuple[str, ...] = _names("numeric")
    categorical: tuple[str, ...] = _names("categorical")
    decimal: str | None = None
    split_seed: int = attrs.field(default=0, converter=_split_seed)
    encoding: str | None = None
    header: bool | None = None
    missing: tuple[str, ...] = _names("missing")
    split: str | None = None
    sheet: str | None = None

    def __attrs_post_init__(self) -> None:
        name("target", self.target)
        for key in ("encoding", "split", "sheet"):
            name(key, getattr(self, key) or "none")
        flag("header", self.header or False)
        one_of(("regression", "classification"))("problem", self.problem or "regression")

    def as_options(self) -> dict[str, Any]:
        """For a tape. Sweeps compare these, so options that came later are there only if given."""
        later, options = ("encoding", "header", "missing", "split", "sheet"), attrs.asdict(self)
        return {k: v for k, v in options.items() if k not in later or v not in (None, (), [])}
