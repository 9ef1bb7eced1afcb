"""Scoring a genome of a tape on episodes or rows that had no part in choosing it."""

import contextlib
import math
import os
from pathlib import Path
from typing import Any, Unpack, cast

import attrs
import numpy as np

from ...kernel.errors import SettingError
from ...kernel.formats.table_encoding import MISSING, Feature
from ...kernel.networks.network import Network
from ...kernel.networks.table import TableNetwork, rows_apart
from ...kernel.numeric.arrays import Array
from ...kernel.settings.checks import whole
from ...replay.read.tape import StrPath, Tape
from ...replay.run.lifecycle import check_same_problem
from ...replay.sweeps.intervals import interval, resample
from ..parallel.pools import outside_executor
from ..parallel.workers import Workers
from ..problems.gym import GymTask, episode_seeds
from ..problems.resolve import LoadedTask, TaskLike, load_task
from ..problems.showing import show_episode
from ..saved.predict import answers_to, sheet_for
from ..tables.dataset import Dataset
from ..tables.frames import IN_MEMORY
from ..tables.loading import is_table, table_of
from ..tables.numbers import NumberReader
from ..tables.sheet import Reading
from ..tables.splitting import PARTS, TEST
from ..tables.task import TableTask
from .held_out import fitness_on, fresh_seeds
from .options import Options, Use, options_for
from .resolving import check_names

EPISODES_BY_DEFAULT = 100
_FIRST_SEED = 2**20  # among the fresh ones, so that none is of the run's own report


@attrs.frozen
class Evaluation:
    genome_id: int
    measure: str  # mean return, mean fitness, accuracy or root mean square error
    score: float
    low: float  # of the 95% bootstrap interval
    high: float
    count: int
    unit: str  # what there were so many of
    scores: tuple[float, ...] = attrs.field(repr=False)  # of each: for a row, 1 or 0, or its error

    @classmethod
    def of(cls, genome_id: int, measure: str, unit: str, scores: Array) -> "Evaluation":
        is_error = measure.endswith("error")
        with np.errstate(all="ignore"):  # of infinities
            values = np.square(scores) if is_error else scores
            figures = [values.mean(), *interval(resample(values) / len(values))]
            score, low, high = np.sqrt(figures).tolist() if is_error else map(float, figures)
        return cls(genome_id, measure, score, low, high, len(scores), unit, tuple(scores.tolist()))

    def __str__(self) -> str:
        failed = sum(map(math.isnan, self.scores))
        return (
            f"genome {self.genome_id}: {self.measure} {self.score:.6g} on {self.count:,} "
            f"{self.unit}, with a 95% interval of {self.low:.6g} to {self.high:.6g}"
        ) + f"; {failed:,} were NaN" * bool(failed)

    def as_json(self) -> dict[str, Any]:
        return attrs.asdict(self)


def evaluate(
    tape: StrPath,
    *,
    genome: int | None = None,
    episodes: int | None = None,
    rows: Any = None,
    render: bool = False,
    video: StrPath | None = None,
    overwrite: bool = False,
    task: TaskLike | None = None,
    **given: Any,
) -> Evaluation:
    """Score the champion, or any `genome`, on fresh episodes or seeds, or on a table's test rows.

    `rows` is another table with the target. `render` shows the first episode, and `video` saves it.
    """
    check_names(given, options_for(Use.SCORING))
    opened, options = Tape(tape, quiet=True), cast(Options, given)
    network = (
        opened.champion if genome is None else opened.network(whole(0, 2**62)("genome", genome))
    )
    if network is None:
        raise SettingError(f"{opened.path} has no champion, as no genome has a score")
    start = opened.provenance.starts[-1]
    if (render or video) and "actions" not in start.facts.context:
        raise SettingError(f"only a Gymnasium environment can be shown, and not {start.task.name}")
    if isinstance(network, TableNetwork):
        if episodes is not None:
            raise SettingError("a table has rows and no episodes; give other ones with --rows")
        if rows is None:
            return _of_answers(
                network, "test rows", *_test_rows(network, load_task(task, {}, start))
            )
        return _of_answers(network, "rows", *_other_rows(network, rows))
    if rows is not None:
        raise SettingError(f"rows apply only to the run of a table, and not of {start.task.name}")

    count = whole(1, 1_000_000)("episodes", EPISODES_BY_DEFAULT if episodes is None else episodes)
    is_gym, state = "episodes" in start.task_options, opened.state()
    loaded = load_task(task, options | {"episodes": 1} if is_gym else options, start)
    check_same_problem(opened, loaded.task.facts)
    seeds = fresh_seeds(state, count, _FIRST_SEED)
    if render or video:
        _show(loaded, network, seeds[0], render, video and Path(video), overwrite)
    with (
        outside_executor(options) as outside,
        contextlib.closing(Workers(loaded, options, *outside)) as workers,
    ):
        genes, facts = network.alone().genomes.genes, loaded.task.facts
        (scores,) = fitness_on(workers.judge, state, facts, network.genome_id, genes, seeds)
    measure, unit = ("mean return", "fresh episodes") if is_gym else ("mean fitness", "fresh seeds")
    return Evaluation.of(network.genome_id, measure, unit, scores)


def _show(
    loaded: LoadedTask, network: Network, seed: int, render: bool, video: Any, overwrite: bool
) -> None:
    task: Any = loaded.task
    if not isinstance(task, GymTask):
        task, network = task.task, task.substrate.paint(network)
    show_episode(task.environment, network, episode_seeds(seed, 1)[0], render, video, overwrite)


def _of_answers(network: TableNetwork, unit: str, given: Array, truth: Array) -> Evaluation:
    if network.classes:
        return Evaluation.of(network.genome_id, "accuracy", unit, (given == truth).astype(float))
    return Evaluation.of(network.genome_id, "root mean square error", unit, given - truth)


def _test_rows(network: TableNetwork, loaded: LoadedTask) -> tuple[Array, Array]:
    """What it answers, and the truth: numbers, or positions among the classes."""
    dataset = dataset_of(loaded)
    if not (is_test := dataset.parts == TEST).any():
        raise SettingError("this run has no test rows; give some with --rows")
    outputs = rows_apart(network.inner, dataset.inputs[:, is_test].T)
    return network.encoding.values(outputs), dataset.targets[is_test]


def _other_rows(network: TableNetwork, rows: Any) -> tuple[Array, Array]:
    """The same for another table's rows that have a target. An unknown class is never right."""
    target = network.encoding.target
    sheet = sheet_for(network, table_of(rows, target), Reading())
    answers, at = answers_to(network, sheet, None), sheet.position(target)
    if network.classes:
        feature, column = Feature(target, categories=network.classes), sheet.columns[at]
        truth = feature.positions(column.cells)
        given, is_known = answers.argmax(axis=1), truth != MISSING
    else:
        given, truth = answers[:, 0], NumberReader(sheet, [at], None).read(at)
        is_known = ~np.isnan(truth)
    if not is_known.any():
        raise SettingError(f"no row of {sheet.source} has a value for {target!r}")
    return given[is_known], truth[is_known]


def dataset_of(loaded: LoadedTask) -> Dataset:
    task = getattr(loaded.task, "task", loaded.task)  # under a substrate
    if not isinstance(task, TableTask):
        raise SettingError(f"{loaded.code.name} is no table")
    return task.dataset


def split(
    source: StrPath | TaskLike, *, task: TaskLike | None = None, **options: Unpack[Options]
) -> list[dict[str, Any]]:
    """The part of each row with a target: in the run on a tape, or as a run of a table has them."""
    check_names(options, options_for(Use.TABLE))
    if is_table(source) or not isinstance(source, str | os.PathLike):
        loaded = load_task(cast(TaskLike, source), options)
    else:
        loaded = load_task(task, options, Tape(source, quiet=True).provenance.starts[-1])
    dataset, unit = dataset_of(loaded), "row" if loaded.code.name == IN_MEMORY else "line"
    pairs = zip(dataset.lines.tolist(), dataset.parts.tolist(), strict=True)
    return [{unit: line, "part": PARTS[part]} for line, part in pairs]
