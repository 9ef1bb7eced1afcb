"""What a tape is, and where it came from."""

from typing import Any

import attrs

from .result import Result
from .tape import Provenance, StrPath, Tape


@attrs.frozen(slots=False, eq=False)
class Info(Result):
    """A run's result, with its provenance."""

    format: int
    bytes: int
    whole: bool  # false if the file ends inside a generation
    settings: dict[str, Any]  # as of the last generation
    provenance: Provenance

    def as_json(self) -> dict[str, Any]:
        first = self.provenance.starts[0]
        return super().as_json() | {
            "format": self.format,
            "bytes": self.bytes,
            "whole": self.whole,
            "settings": self.settings,
            "task_sha256": first.task.sha256,
            "versions": first.versions,
            "platform": first.platform,
            "starts": [attrs.asdict(start) for start in self.provenance.starts],
            "forks": [attrs.asdict(fork) for fork in self.provenance.forks],
        }


def info(tape: StrPath) -> Info:
    """Check every frame of a tape, and describe it."""
    opened = Tape(tape)
    provenance, result = opened.provenance, opened.result()
    fields = attrs.asdict(result, recurse=False)
    if not opened.generations:
        fields["seed"] = opened.start.seed
    return Info(
        **fields,
        format=opened.file.version,
        bytes=opened.file.size,
        whole=opened.is_whole,
        settings=opened.settings_at(result.state),
        provenance=provenance,
    )
