"""`export`: a tape's champion or its history, in the format that the file's ending names."""

import re
from pathlib import Path

from evotape.experiments.saved.load import NetworkSource, network_bytes
from evotape.kernel.errors import SettingError
from evotape.kernel.networks.network import Network
from evotape.kernel.settings.checks import whole
from evotape.replay.files.atomic import atomic_write
from evotape.replay.read.result import Result
from evotape.replay.read.tape import StrPath, Tape

#: For each ending, the options that apply to it.
_FORMATS = {
    ".json": {"neat_python", "genome"},
    ".onnx": {"float64", "genome"},
    ".py": {"genome"},
    ".c": {"genome"},
    ".svg": {"genome"},
    ".duckdb": {"generations"},
    ".parquet": {"generations", "table"},
    ".csv": {"first_parent"},
}


def export(
    tape: NetworkSource,
    *,
    out: StrPath,
    overwrite: bool = False,
    genome: int | None = None,
    neat_python: bool = False,
    float64: bool = False,
    table: str | None = None,
    generations: int | str | None = None,
    first_parent: bool = False,
) -> Path:
    """A network as .json, .onnx, .py, .c or .svg; a history as .duckdb, .parquet or .csv.

    For a network, `tape` may also be a saved one, a result or any Network.
    `genome` is the id of another genome than the champion.
    """
    out = Path(out)
    if (ending := out.suffix.lower()) not in _FORMATS:
        raise SettingError(f"{out} must end in one of {', '.join(_FORMATS)}")
    given = {"neat_python": neat_python, "table": table, "first_parent": first_parent}
    given |= {"float64": float64, "genome": genome is not None}
    for name, value in (given | {"generations": generations is not None}).items():
        if value and name not in _FORMATS[ending]:
            hint = "; `evotape sql --format csv` writes any table" * (name == "table")
            raise SettingError(f"{name} does not apply to a {ending} file{hint}")
    if genome is not None:
        tape = _tape_of(tape, ending).network(int(whole(0, 2**62)("genome", genome)))
    with atomic_write(out, overwrite) as draft:
        if "genome" in _FORMATS[ending]:
            kind = "neat-python" if neat_python else ending[1:]
            draft.write_bytes(network_bytes(tape, kind, float64=float64))
            return out
        from evotape.analysis import exports

        opened = _tape_of(tape, ending)
        span = None if generations is None else _span(opened, generations)
        if ending == ".duckdb":
            exports.to_duckdb(opened, draft, span)
            Path(f"{out}.wal").unlink(missing_ok=True)  # the old file's would spoil the new one
        elif ending == ".parquet":
            exports.to_parquet(opened, draft, table or "genomes", span)
        else:
            exports.to_phylogeny(opened, draft, first_parent)
    return out


def _tape_of(source: NetworkSource, ending: str) -> Tape:
    path = source.path if isinstance(source, Result) else source
    if path is None or isinstance(path, Network):
        raise SettingError(f"a history, or a genome by its id, needs a tape for its {ending} file")
    return Tape(path, quiet=True)


def _span(tape: Tape, given: int | str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*(-?\d+)(?:\.\.(-?\d+))?\s*", str(given))):
        raise SettingError(f"generations are written as 40 or 10..20, not {given!r}")
    first, last = (tape.generation_number(int(each or found[1])) for each in found.groups())
    if first > last:
        raise SettingError(f"the generations {given} run backward")
    return first, last
