"""Training a controller: lessons from forks, and then an evolution strategy, on unrecorded runs."""

import contextlib
import shlex
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, NamedTuple, cast

import attrs
import numpy as np

from ...kernel.decide.control.weights import Weights
from ...kernel.errors import SettingError
from ...kernel.limits import SEED_MAX
from ...kernel.numeric.source_hash import folder_hash, sources_hash
from ...kernel.settings.checks import whole
from ...kernel.settings.schema import flatten
from ...replay.files.atomic import atomic_write
from ...replay.format.notes import current_versions
from ...replay.read.tape import StrPath
from ..parallel.pools import Parcel, executor_for
from ..problems.resolve import LoadedTask, TaskLike, load_task
from ..problems.traits import left_as_found
from ..runs.options import TASK_USES, Options, options_for
from ..runs.resolving import check_names, count_option
from .controller_file import FROM_A_FILE, SHIPPED, Trained, to_json
from .curriculum import TRAINING
from .designs import Space, started_from, untrained
from .families import Trial
from .journal import Journal, Round
from .search import Search
from .teacher import FORKS, Example, Pupil, lesson, try_forks
from .trials import Attempt, attempt, rewards, steered

CAP_BY_DEFAULT = 10_000
LESSONS_BY_DEFAULT = 24
_OPTIONS = {*options_for(*TASK_USES), "evaluations", "workers", "executor", "scheduler"}
_FIRST_LESSON = 2**40  # the number of its first trial, so that no round has the same
_RUNS_AT_ONCE = 8  # in one job, so that handing it over costs little


@attrs.frozen
class Training:
    """A finished training."""

    path: Path
    rounds: int
    runs: int
    evaluations: int

    def __str__(self) -> str:
        return (
            f"{self.path}: trained on {self.runs:,} runs and {self.evaluations:,} evaluations; "
            f"use it with --controller {self.path}"
        )

    def as_json(self) -> dict[str, Any]:
        return attrs.asdict(self) | {"path": str(self.path)}


class _Job(NamedTuple):
    """Some candidates on one task and seed, which all candidates of the round share."""

    own: Parcel[tuple[LoadedTask, int]] | None  # the user's task, and the cap on a run of it
    seed: int
    number: int  # of the trial, in the whole training
    candidates: Sequence[Weights]


def train(
    *,
    out: StrPath,
    design: str = "liquid",
    start_from: StrPath | None = None,
    task: TaskLike | None = None,
    lessons: int | None = None,
    rounds: int = 20,
    runs: int = 8,
    candidates: int = 32,
    seed: int = 1,
    overwrite: bool = False,
    on_round: Callable[[Round], object] | None = None,
    **given: Any,
) -> Training:
    """Train a controller into the file `out`. Called again, it does only the missing rounds.

    With a `task`, it fine-tunes the controller that ships, on runs of `evaluations` each. It takes
    the options of `run` that describe a task, and `workers`, `executor` or `scheduler`.
    """
    check_names(given, _OPTIONS)
    options = cast(Options, given)
    out, rounds = Path(out), whole(0, 1_000_000)("rounds", rounds)
    lessons = lesson_count(lessons, task)
    if not rounds + lessons:
        raise SettingError("a training needs lessons or rounds")
    runs, seed = whole(1, 10_000)("runs", runs), whole(0, SEED_MAX)("seed", seed)
    if (candidates := whole(4, 10_000)("candidates", candidates)) % 2:
        raise SettingError(f"candidates come in mirrored pairs, so there cannot be {candidates}")
    if out.suffix.lower() != ".json":
        raise SettingError(f"{out} must end in .json")
    if start_from is None and task is not None and design in SHIPPED:
        start_from = design
    earlier = Trained.load(str(start_from)) if start_from else Trained(FROM_A_FILE, {})
    pupil = Pupil(started_from(untrained(design), earlier.weights))
    own, about_task = _own_trial(task, options)
    search = Search(Space(pupil.weights).size, candidates, seed)
    search_flags = {
        "design": design,
        "lessons": lessons,
        "runs": runs,
        "candidates": candidates,
        "seed": seed,
    }
    experiment = search_flags | about_task | {"start_sha256": earlier.sha256}
    experiment["code"] = sources_hash()[:16] + folder_hash(Path(__file__).parent)[:16]
    with (
        executor_for(options) as executor,
        contextlib.closing(Journal(out, experiment, overwrite)) as journal,
    ):
        if lessons + rounds < len(journal.rounds):
            had = len(journal.rounds) - lessons
            raise SettingError(f"{out} already has {had} rounds; give --overwrite")
        for number in range(lessons + rounds):
            is_new = number == len(journal.rounds)
            if number < lessons:
                if is_new:  # with as many runs as a round
                    count = max(runs * candidates // FORKS, 1)
                    trials = range(number * count, (number + 1) * count)
                    jobs = [_Job(own, seed, _FIRST_LESSON + n, [pupil.weights]) for n in trials]
                    journal.add(_take_lesson(executor, jobs, pupil.outputs))
                pupil.learn(journal.rounds[number].findings)
            else:
                points, space = search.ask(), Space(pupil.answer)
                if is_new:
                    rivals = [space.weights(point) for point in points]
                    trials = range(number * runs, (number + 1) * runs)
                    journal.add(_play_round(executor, [_Job(own, seed, n, rivals) for n in trials]))
                search.tell(points, journal.rounds[number].findings)
            if on_round:
                on_round(journal.rounds[number])
        spent = sum(each.evaluations for each in journal.rounds)
        done = Training(out, lessons + rounds, (lessons + rounds) * runs * candidates, spent)
        flags = {"out": out.name, **search_flags, "rounds": rounds, "start-from": start_from}
        about = {"command": _command(flags | _task_flags(about_task, options)), "runs": done.runs}
        about |= {"evaluations": spent, "evotape": current_versions()["evotape"]}
        with atomic_write(out, overwrite=True) as draft:
            draft.write_text(to_json(Space(pupil.answer).weights(search.answer), about))
    return done


def lesson_count(given: int | None, task: object) -> int:
    """By default, a controller that is fine-tuned on a task takes none."""
    usual = LESSONS_BY_DEFAULT if task is None else 0
    return int(whole(0, 1_000_000)("lessons", usual if given is None else given))


def _own_trial(task: TaskLike | None, options: Options) -> tuple[Any, dict[str, Any]]:
    """The user's task, if there is one, and what a resumed training must share of it."""
    if task is None:
        for name in sorted(_OPTIONS - {"workers", "executor", "scheduler"}):
            if options.get(name) is not None:
                raise SettingError(f"{name} applies only with a --task")
        return None, {"task": None}
    loaded, cap = load_task(task, options), count_option(options, "evaluations") or CAP_BY_DEFAULT
    about = {"task": loaded.code.name, "task_sha256": loaded.code.sha256, "evaluations": cap}
    return Parcel((loaded, cap)), about | dict(flatten({"option": loaded.options}))


def _task_flags(about: dict[str, Any], options: Options) -> dict[str, Any]:
    stated = {key.replace("_", "-"): options.get(key) for key in options_for(*TASK_USES)}
    return {"task": about["task"], "evaluations": about.get("evaluations"), **stated}


def _command(flags: dict[str, Any]) -> str:
    words = ["evotape", "train"]
    for name, given in flags.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value is not False:
                words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return shlex.join(words)


def _play_round(executor: Executor | None, trials: list[_Job]) -> Round:
    count = len(trials[0].candidates)
    jobs = [
        job._replace(candidates=job.candidates[start : start + _RUNS_AT_ONCE])
        for job in trials
        for start in range(0, count, _RUNS_AT_ONCE)
    ]
    attempts = [each for part in (executor.map if executor else map)(_play, jobs) for each in part]
    by_trial = [attempts[start : start + count] for start in range(0, len(attempts), count)]
    mean = np.mean([rewards(rivals) for rivals in by_trial], axis=0)
    return _round(mean.tolist(), attempts)


def _take_lesson(executor: Executor | None, jobs: list[_Job], outputs: int) -> Round:
    examples = list((executor.map if executor else map)(_fork, jobs))
    return _round(lesson(examples, outputs), [a for each in examples for a in each.attempts])


def _round(findings: list[float], attempts: list[Attempt]) -> Round:
    if not any(each.genes for each in attempts):  # so none had a champion
        raise SettingError("every score in a round of training was NaN")
    return Round(findings, sum(a.solved for a in attempts), sum(a.spent for a in attempts))


def _trial(job: _Job) -> tuple[Trial, np.random.Generator]:
    random = np.random.default_rng([job.seed, job.number])
    if job.own:
        return Trial(job.own.content[0].task, job.own.content[1]), random
    return TRAINING[job.number % len(TRAINING)](random), random


def _afresh(job: _Job) -> contextlib.AbstractContextManager[None]:
    """So that a user's task which keeps state is the same for all, whatever the workers."""
    return left_as_found(job.own.content[0], but_logs=True) if job.own else contextlib.nullcontext()


def _fork(job: _Job) -> Example:
    trial, random = _trial(job)
    with _afresh(job):
        return try_forks(trial, job.candidates[0], random)


def _play(job: _Job) -> list[Attempt]:
    trial, random = _trial(job)
    seed, attempts = int(random.integers(2**31, 2**62)), []
    for weights in job.candidates:
        with _afresh(job):
            attempts.append(attempt(trial, steered(trial, weights), seed))
    return attempts
