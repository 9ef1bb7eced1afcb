"""A sweep on disk: a manifest that says what the experiment is, and a tape for each seed."""

import functools
import hashlib
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np

from ...kernel.errors import SettingError
from ...kernel.numeric.arrays import Array
from ...kernel.settings.schema import differences
from ..format.notes import Start
from ..read.result import Result
from ..read.tape import StrPath, Tape, UnstartedTapeError
from .intervals import interval, resample
from .objective import changed_piece, known_differences

MANIFEST = "sweep.json"
_KEYS = {"task", "task_options", "minimise", "settings", "stops", "plugins", "code", "seeds"}


class Outcome(NamedTuple):
    """One finished run."""

    seed: int
    solved: bool
    spent: int  # evaluations: up to the first solver, or else all, within the budget
    best_fitness: float
    champion_genes: int  # neurons and enabled connections
    digest: str
    held_out_score: float | None = None
    can_be_solved: bool = True

    @classmethod
    def of(cls, result: Result, cap: int | None) -> "Outcome":
        """A run finishes its last generation, but what it does past the `cap` does not count."""
        size = sum(result.state.champion.size) if result.state.champion else 0
        spent = result.evaluations_to_solve or result.evaluations
        solved, spent = result.solved and spent <= (cap or spent), min(spent, cap or spent)
        judged = result.held_out_score, result.solved or result.facts.can_be_solved
        return cls(result.seed, solved, spent, result.best_fitness, size, result.digest, *judged)


@attrs.frozen(slots=False, eq=False)
class Sweep:
    folder: Path
    manifest: dict[str, Any] = attrs.field(repr=False)
    runs: tuple[Outcome, ...] = attrs.field(repr=False)
    #: The tape of each run, in a folder that no sweep made.
    paths: tuple[Path, ...] = attrs.field(default=(), repr=False)

    @classmethod
    def read(cls, folder: StrPath) -> "Sweep":
        """Refuses one with unfinished runs, as those tend to be the slow ones."""
        folder = Path(folder)
        if not (folder / MANIFEST).exists() and (paths := sorted(folder.glob("*.tape"))):
            return cls.of_tapes(folder, paths)
        manifest = read_manifest(folder)
        runs = {seed: finished_run(folder, seed, manifest) for seed in manifest["seeds"]}
        if missing := [seed for seed, run in runs.items() if run is None]:
            raise SettingError(
                f"{folder} has {len(missing)} unfinished runs, the first of seed {missing[0]}; "
                "run its sweep again to finish them"
            )
        return cls(folder, manifest, tuple(filter(None, runs.values())))

    @classmethod
    def of_tapes(cls, folder: Path, paths: Sequence[Path]) -> "Sweep":
        """Any finished runs of one task. A setting in which they differ is shown as various."""
        runs, experiments = [], []
        for path in paths:
            tape = Tape(path, quiet=True)
            if not tape.stop:
                raise SettingError(f"{path} is unfinished; resume it, or close its Evolution")
            start = tape.skimmed_provenance.starts[-1]
            runs.append(Outcome.of(tape.result(), start.stops.evaluations))
            experiments.append(experiment_of(start))
            tasks = (
                {key: each[key] for key in ("task", "task_options")}
                for each in (experiments[0], experiments[-1])
            )
            for key, (first, other) in known_differences(*tasks).items():
                if key != "task.sha256" or not is_built_in(experiments[0]):
                    raise SettingError(
                        f"{folder} has runs of different tasks: "
                        f"{changed_piece(key) or key} is {first} in {paths[0].name}, and "
                        f"{other} in {path.name}"
                    )
        # By seed, as in a sweep, so that resampling them gives the same intervals.
        ordered = sorted(zip(runs, paths, strict=True), key=lambda pair: pair[0].seed)
        runs, paths = [run for run, _ in ordered], [path for _, path in ordered]
        settings = experiments[0]["settings"]
        various = {key for each in experiments for key in differences(settings, each["settings"])}
        manifest = experiments[0] | {
            "settings": settings | dict.fromkeys(various, "various"),
            "seeds": [run.seed for run in runs],
        }
        return cls(folder, manifest, tuple(runs), tuple(paths))

    @property
    def tapes(self) -> dict[int, Path]:
        """By seed."""
        paths = self.paths or [tape_of(self.folder, run.seed) for run in self.runs]
        return dict(zip((run.seed for run in self.runs), paths, strict=True))

    def within(self, budget: int) -> "Sweep":
        """As if no run had had more evaluations than this."""
        cut = (
            run._replace(solved=run.solved and run.spent <= budget, spent=min(run.spent, budget))
            for run in self.runs
        )
        return attrs.evolve(self, runs=tuple(cut))

    @property
    def has_held_out_scores(self) -> bool:
        return all(run.held_out_score is not None for run in self.runs)

    @property
    def successes(self) -> int:
        return sum(run.solved for run in self.runs)

    @property
    def evaluations_per_success(self) -> float:
        """All evaluations spent, those of failures too, over the number of successes."""
        return sum(run.spent for run in self.runs) / self.successes if self.successes else math.inf

    @functools.cached_property
    def interval(self) -> tuple[float, float]:
        """A 95% bootstrap interval of the evaluations per success."""
        return interval(self.resampled_costs())

    def column(self, name: str) -> Array:
        return np.array([getattr(run, name) for run in self.runs], np.float64)

    @property
    def sign(self) -> float:
        """A score times this is higher when better."""
        return -1.0 if self.manifest["minimise"] else 1.0

    def scores(self, is_held_out: bool) -> Array:
        """Each run's held-out score, or else its best fitness. NaN becomes the worst there is."""
        scores = self.column("held_out_score" if is_held_out else "best_fitness")
        return np.where(np.isnan(scores), -self.sign * np.inf, scores)

    def resampled_costs(self, stream: int = 0) -> Array:
        spent, successes = resample(
            np.stack([self.column("spent"), self.column("solved")], 1), stream
        ).T
        with np.errstate(divide="ignore"):
            return spent / successes  # type: ignore[no-any-return]

    def as_json(self) -> dict[str, Any]:
        return {
            "folder": str(self.folder),
            "task": self.manifest["task"]["name"],
            "successes": self.successes,
            "evaluations_per_success": self.evaluations_per_success,
            "interval": self.interval,
            "runs": [run._asdict() for run in self.runs],
        }


def tape_of(folder: Path, seed: int) -> Path:
    return folder / f"seed-{seed}.tape"


def experiment_of(start: Start) -> dict[str, Any]:
    """All that the runs of one sweep must share."""
    return {
        "task": {"name": start.facts.name, "sha256": start.task.sha256},
        "task_options": start.task_options,
        "time_limit": start.time_limit,
        "minimise": start.facts.minimise,
        "settings": start.settings,
        "founder": start.founder and hashlib.sha256(start.founder.encode()).hexdigest(),
        "stops": attrs.asdict(start.stops),
        "plugins": {plugin.name: plugin.sha256 for plugin in start.plugins},
        "code": {name: start.versions.get(name) for name in ("evotape", "kernel")},
    }


def is_built_in(experiment: dict[str, Any]) -> bool:
    """Such a task is known by its name, as its source changes with every edit to any of them."""
    return ":" not in experiment["task"]["name"] and not experiment["task_options"]


def first_conflict(manifest: dict[str, Any], experiment: dict[str, Any]) -> str | None:
    changed = known_differences(manifest | {"seeds": None}, experiment)
    return next(
        (f"{changed_piece(k) or k} is {was} there, and {now}" for k, (was, now) in changed.items()),
        None,
    )


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except OSError as error:
        raise SettingError(f"{folder} is not a sweep: {MANIFEST}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise SettingError(f"{folder / MANIFEST} is not valid JSON: {error}") from None
    is_whole = isinstance(manifest, dict) and manifest.keys() >= _KEYS
    if not (is_whole and isinstance(manifest["seeds"], list) and manifest["seeds"]):
        raise SettingError(f"{folder / MANIFEST} is not the manifest of a sweep")
    return manifest  # type: ignore[no-any-return]


def finished_run(folder: Path, seed: int, manifest: dict[str, Any]) -> Outcome | None:
    """Refuses a tape that was swapped for another, or resumed with other settings."""
    path = tape_of(folder, seed)
    try:
        tape = Tape(path, quiet=True) if path.exists() else None
    except UnstartedTapeError:
        return None
    if tape is None:
        return None
    for start in tape.provenance.starts:
        conflict = first_conflict(
            manifest | {"seed": seed}, experiment_of(start) | {"seed": start.seed}
        )
        if conflict:
            raise SettingError(f"{path} does not belong to its sweep: {conflict} on the tape")
    return Outcome.of(tape.result(), tape.start.stops.evaluations) if tape.stop else None


@attrs.frozen
class Grid:
    """A sweep for each combination of some settings, in folders named after their values."""

    folder: Path
    sweeps: tuple[Sweep, ...]

    def as_json(self) -> dict[str, Any]:
        return {"folder": str(self.folder), "sweeps": [each.as_json() for each in self.sweeps]}


def arms_in(folder: Path) -> list[Path]:
    """The folder itself, unless it is a grid's and so has only folders of tapes."""
    if (folder / MANIFEST).exists() or any(folder.glob("*.tape")):
        return [folder]
    return sorted({path.parent for path in folder.glob("*/*.tape")}) or [folder]
