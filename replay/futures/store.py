"""Findings on disk, in a folder beside their tape."""

import json
import logging
from pathlib import Path
from typing import Any

from ..files.atomic import atomic_write
from ..read.tape import Tape
from .findings import Rewind, WhatIf

_log = logging.getLogger("evotape")


def folder_of(tape: Path) -> Path:
    return tape.with_name(f"{tape.name}.replays")


def save_finding(
    folder: Path, name: str, digest: str, finding: Rewind | WhatIf, replays: list[dict[str, Any]]
) -> None:
    """`digest` is the tape's, so that nothing takes the finding for one of another run."""
    content = {
        "digest": digest,
        "kind": type(finding).__name__.lower(),
        **finding.as_json(),
        "replays": replays,
    }
    with atomic_write(folder / f"{name}.json", overwrite=True) as draft:
        draft.write_text(json.dumps(content), "utf-8")


def saved_findings(tape: Tape) -> dict[str, dict[str, Any]]:
    """By name, those of this tape as it now stands."""
    found = {}
    for path in sorted(folder_of(tape.path).glob("*.json")):
        try:
            content = json.loads(path.read_bytes())
            if content["digest"] == tape.digest and {"kind", "words", "replays"} <= content.keys():
                found[path.stem] = content
        except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
            _log.warning("%s is left out, as it is no finding of replays (%r)", path, error)
    return found
