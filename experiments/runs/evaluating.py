"""Scoring a genome of a tape on episodes or rows that had no part in choosing it."""

import math
from pathlib import Path
from typing import Any, cast

import attrs
import numpy as np

from ...kernel.errors import SettingError
from ...kernel.networks.network import Network
from ...kernel.networks.table import TableNetwork
from ...kernel.numeric.arrays import Array
from ...kernel.settings.checks import whole
from ...replay.read.tape import StrPath, Tape
from ...replay.run.lifecycle import check_same_problem
from ...replay.sweeps.intervals import interval_of_mean
from ..parallel.workers import open_workers
from ..problems.gym import GymTask, episode_seeds
from ..problems.resolve import LoadedTask, TaskLike, load_task
from ..problems.showing import show_episode
from ..tables.sheet import Reading
from .held_out import fitness_on, fresh_seeds
from .options import Options, Use, options_for
from .resolving import check_names
from .table_rows import on_other_rows, on_test_rows

_EVALUATION_EPISODES = 100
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
            figures = [values.mean(), *interval_of_mean(values)]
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
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    render: bool = False,
    video: StrPath | None = None,
    overwrite: bool = False,
    task: TaskLike | None = None,
    **given: Any,
) -> Evaluation:
    """Score the champion, or any `genome`, on fresh episodes or seeds, or on a table's test rows.

    `rows` is another table with the target, and `decimal`, `encoding` and `sheet` say how to read
    it. `render` shows the first episode, and `video` saves it.
    """
    check_names(given, options_for(Use.SCORING))
    opened, options = Tape(tape, quiet=True), cast(Options, given)
    network = (
        opened.champion if genome is None else opened.network(whole(0, 2**62)("genome", genome))
    )
    if network is None:
        raise SettingError(f"{opened.path} has no champion, as no genome has a score")
    start = opened.skimmed_provenance.starts[-1]
    if (render or video) and "actions" not in start.facts.context:
        raise SettingError(f"only a Gymnasium environment can be shown, and not {start.task.name}")
    if isinstance(network, TableNetwork):
        if episodes is not None:
            raise SettingError("a table has rows and no episodes; give other ones with --rows")
        if rows is None:
            return _of_answers(network, "test rows", *on_test_rows(network, start, task))
        reading = Reading(encoding=encoding, sheet=sheet)
        return _of_answers(network, "rows", *on_other_rows(network, start, rows, reading, decimal))
    if rows is not None:
        raise SettingError(f"rows apply only to the run of a table, and not of {start.task.name}")

    count = whole(1, 1_000_000)("episodes", _EVALUATION_EPISODES if episodes is None else episodes)
    is_gym, state = "episodes" in start.task_options, opened.state()
    loaded = load_task(task, options | {"episodes": 1} if is_gym else options, start)
    check_same_problem(opened, loaded.task.facts)
    seeds = fresh_seeds(state, count, _FIRST_SEED)
    if render or video:
        _show(loaded, network, seeds[0], render, video and Path(video), overwrite)
    with open_workers(loaded, options) as workers:
        genes, facts = network.alone().genomes.genes, loaded.task.facts
        (scores,) = fitness_on(workers.judge, state, facts, network.genome_id, genes, seeds)
    measure, unit = ("mean return", "fresh episodes") if is_gym else ("mean fitness", "fresh seeds")
    return Evaluation.of(network.genome_id, measure, unit, scores)


def _show(
    loaded: LoadedTask, network: Network, seed: int, render: bool, video: Any, overwrite: bool
) -> None:
    environment = cast(GymTask, loaded.task).environment
    show_episode(environment, network, episode_seeds(seed, 1)[0], render, video, overwrite)


def _of_answers(network: TableNetwork, unit: str, given: Array, truth: Array) -> Evaluation:
    if network.classes:
        return Evaluation.of(network.genome_id, "accuracy", unit, (given == truth).astype(float))
    return Evaluation.of(network.genome_id, "root mean square error", unit, given - truth)
