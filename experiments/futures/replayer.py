"""Many replays of one tape: on all cores or an executor, and never one that was played before."""

import contextlib
import hashlib
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple, Self, TypeAlias, cast

import attrs

from ...kernel.errors import SettingError
from ...kernel.fold.judging import Judging
from ...kernel.numeric.rng import derive_key
from ...kernel.numeric.source_hash import sources_hash
from ...kernel.settings.checks import number
from ...replay.format.notes import Stops
from ...replay.futures.findings import Replay, Rewind, WhatIf
from ...replay.futures.store import folder_of, save_finding
from ...replay.optional import import_extra
from ...replay.read.tape import StrPath, Tape
from ...replay.run import lifecycle
from ..parallel.pools import Parcel, as_finished, cores, outside_executor, worker_count
from ..parallel.processes import Processes
from ..problems.identity import objective_changed
from ..problems.resolve import TOLD, TaskLike, load_task
from ..problems.traits import without_state
from ..runs.forking import Parting
from ..runs.options import Options, Use, options_for
from ..runs.plan import make_plan
from ..runs.plugins import load_plugins
from ..runs.resolving import check_names, resolve_seed, resolve_stops
from ..training.controller_file import FROM_A_FILE, Trained, is_learned
from .playing import Job, Past, Success, play

REPLAYS_MAX = 100_000
_REPLAYS_IN_A_JOB = 10
_OPTIONS = (*options_for(Use.STOP, Use.CODE, Use.SCORING), "seed", "controller")
#: It is told how many replays are done, and how many are expected in all.
Observer: TypeAlias = Callable[[int, int], object]


class Arm(NamedTuple):
    """A past to replay from."""

    generation: int  # the last that keeps the run's own seed
    is_made_again: bool = False  # whether that generation is made again, with the vetoes applied
    vetoes: tuple[tuple[int, int, int, int], ...] = ()
    changes: str = ""  # to the settings, as JSON


class Series(NamedTuple):
    """The first so many replays of an arm, on one sequence of seeds."""

    label: str  # what it is for
    arm: Arm
    seeds: int  # series with the same number here have the same seeds
    replays: int


class Replayer:
    """Each replay goes into a journal as it ends, so an interrupted study goes on from there."""

    def __init__(
        self,
        tape: Tape,
        task: TaskLike | None,
        goal: float | None,
        out: StrPath | None,
        observe: Observer | None,
        options: Options,
    ) -> None:
        check_names(options, set(_OPTIONS) - {"keep_going"})
        import_extra("scipy.stats", "stats")  # so that its lack shows before the work
        self.tape, self.options, self.end = tape, options, tape.state()
        last = tape.provenance.start_of(self.end.generation)
        if task is None and last.task.name == TOLD:
            raise SettingError("this run was told its scores; to replay it, give a --task")
        self.loaded = without_state(load_task(task, options, last))
        if reason := objective_changed(tape, self.loaded, options):
            raise SettingError(
                f"replays need the objective that {tape.path} was scored by, but {reason}"
            )
        #: The first generation under the run's last objective.
        self.first = self.end.part(Judging).since
        self.success = Success(self._goal(goal), self._stops())
        self._seed, self._observe = resolve_seed(options, self.end.seed), observe
        self._folder = Path(out) if out else folder_of(tape.path)
        self._known: dict[tuple[str, int], Replay] = {}
        self._rows: list[dict[str, Any]] = []
        self._closing, self._done, self.expected = contextlib.ExitStack(), 0, 0

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as closing:
            self._executor, _ = closing.enter_context(outside_executor(self.options))
            self._is_outside = bool(self._executor)
            self._count = worker_count(self.options) or cores()
            self._journal = closing.enter_context(self._open_journal())
            self._closing = closing.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._closing.__exit__(*error)

    @property
    def budget(self) -> str:
        """In words."""
        stops = self.success.stops
        parts = [
            f"{n:,} {name}"
            for name in ("evaluations", "generations")
            if (n := getattr(stops, name))
        ]
        return (
            " and ".join(parts)
            + " in all"
            + f", with a patience of {stops.patience}" * bool(stops.patience)
        )

    def play(self, batches: Sequence[Series]) -> list[list[Replay]]:
        keys = [
            [(repr(b.arm), derive_key(self._seed, b.seeds, nth)) for nth in range(b.replays)]
            for b in batches
        ]
        work = []
        for batch, own in zip(batches, keys, strict=True):
            if seeds := [seed for arm, seed in own if (arm, seed) not in self._known]:
                job = Parcel((self.loaded, self._past(batch.arm), self.success))
                size = min(_REPLAYS_IN_A_JOB, -(-len(seeds) // (2 * self._count)))
                work += [
                    (batch.arm, job, seeds[at : at + size]) for at in range(0, len(seeds), size)
                ]
            self._done += len(own) - len(seeds)
        for arm, seeds, replays in self._finished(work):
            self._keep(repr(arm), seeds, replays)
        found = [[self._known[key] for key in own] for own in keys]
        for (label, arm, _, _), own, replays in zip(batches, keys, found, strict=True):
            about = {"arm": label, "generation": arm.generation}
            self._rows += [
                about | {"seed": seed} | each._asdict()
                for (_, seed), each in zip(own, replays, strict=True)
            ]
        return found

    def save(self, finding: Rewind | WhatIf, question: object) -> None:
        """It replaces an earlier answer to the same question.

        SQL and reports look beside the tape.
        """
        name = f"{type(finding).__name__.lower()}-{self._hash(question)}"
        save_finding(self._folder, name, self.tape.digest, finding, self._rows)
        with contextlib.suppress(SettingError):  # a tape's own folder may be read-only
            save_finding(folder_of(self.tape.path), name, self.tape.digest, finding, self._rows)

    def _goal(self, goal: float | None) -> float | None:
        if goal is not None:
            return float(number(-sys.float_info.max, sys.float_info.max)("goal", goal))
        if self.loaded.facts.can_be_solved or self.end.progress.solver_id is not None:
            return None
        if self.end.champion is None:
            raise SettingError(
                f"{self.tape.path} has no champion, so say what success is with --goal"
            )
        return self.end.champion.score

    def _stops(self) -> Stops:
        """A run that its user ended had the budget that it used."""
        stops, stop = self.tape.provenance.starts[-1].stops, self.tape.stop
        if stop is None or stop.reason == "closed":
            stops = Stops(evaluations=self.end.progress.evaluations)
        return attrs.evolve(resolve_stops(self.options, stops), keep_going=True)

    def _past(self, arm: Arm) -> Past:
        if arm.is_made_again:
            parting = Parting.before(self.tape, arm.generation, *arm.vetoes)
        else:
            parting = Parting.after(self.tape, arm.generation)
        own = {key: self.options.get(key) for key in ("plugin", "controller")} | json.loads(
            arm.changes or "{}"
        )
        plan = make_plan(self.loaded, cast(Options, own), self.tape, parting.start, parting.state)
        given = lifecycle.changes_to(self.tape, parting.state, plan)
        return Past.of(parting.state, plan.algorithm, given, arm.is_made_again)

    def _finished(
        self, work: list[tuple[Arm, Job, list[int]]]
    ) -> Iterator[tuple[Arm, list[int], list[Replay]]]:
        if work and not self._executor and self._count > 1:
            work[0][1].check()
            self._executor = self._closing.enter_context(Processes(self._count))
        if not self._executor:
            yield from ((arm, seeds, play(job, seeds, True)) for arm, job, seeds in work)
            return
        futures = {
            self._executor.submit(play, job, seeds, not self._is_outside): (arm, seeds)
            for arm, job, seeds in work
        }
        try:
            for future in as_finished(futures):
                yield *futures[future], future.result()
        finally:
            for future in futures:
                future.cancel()

    def _hash(self, *more: object) -> str:
        """Of all that a replay depends on, besides its arm and its seed."""
        code = (
            self.loaded.code.sha256,
            self.loaded.options,
            self.loaded.time_limit,
            self._controller(),
            load_plugins(self.options)[1],
            sources_hash(),
        )
        return hashlib.sha256(
            repr((self.tape.digest, self.success, code, more)).encode()
        ).hexdigest()[:12]

    def _controller(self) -> object:
        """What tells the given one from others. The code of a user's own is among the plugins."""
        given = self.options.get("controller")
        if isinstance(given, str | Path) and is_learned(str(given)) and given != FROM_A_FILE:
            given = Trained.load(str(given))
        return given.sha256 if isinstance(given, Trained) else getattr(given, "name", given)

    def _open_journal(self) -> IO[str]:
        path = self._folder / f"journal-{self._hash()}.jsonl"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            journal = path.open("a+", encoding="utf-8", errors="replace")
        except OSError as error:
            raise SettingError(
                f"cannot write in {self._folder}: {error.strerror}; name a folder with --out"
            ) from None
        journal.seek(0)
        for line in journal:
            with contextlib.suppress(ValueError, TypeError):  # a line that a kill cut short
                arm, seed, *replay = json.loads(line)
                self._known[arm, seed] = Replay(*replay)
        return journal

    def _keep(self, arm: str, seeds: list[int], replays: list[Replay]) -> None:
        for seed, replay in zip(seeds, replays, strict=True):
            self._known[arm, seed] = replay
            self._journal.write("\n" + json.dumps([arm, seed, *replay]))
        self._journal.flush()
        self._done += len(seeds)
        if self._observe:
            self._observe(self._done, max(self.expected, self._done))
