"""Asking any task for its scores."""

import time
from typing import cast

import attrs
import numpy as np

from ...kernel.errors import SettingError
from ...kernel.networks.network import Networks
from ...kernel.numeric.arrays import Array
from ...kernel.task import DescendingTask, Facts, Order, Scores, Task, TestedTask
from .gym import GymTask


def scores_of(task: Task, networks: Networks, is_test: bool, seed: int) -> Scores:
    """Where the task has a test, its goal is for that."""
    scores = (cast(TestedTask, task).test if is_test else task.evaluate)(networks, seed)
    shape = (len(networks),)
    for column in (scores.fitness, scores.solved, scores.validation):
        if type(column) is not np.ndarray or column.shape != shape:
            scores = _as_arrays(scores, task.facts.name, len(networks))
            break
    return with_goal(scores, task.facts) if is_test == task.facts.tested else scores


def timed_scores(task: Task, networks: Networks, order: Order) -> tuple[Scores, float]:
    """The scores, and the seconds that each took."""
    started, (is_test, seed, descent) = time.monotonic(), order
    if descent:
        scores = Scores.blank(len(networks))
        for at, network in enumerate(networks):
            if (values := cast(DescendingTask, task).descend(network, descent)) is not None:
                scores.values[at] = values
    elif isinstance(seed, np.ndarray):
        scores = _each_on_its_seed(task, networks, seed.tolist())
    else:
        scores = scores_of(task, networks, is_test, seed)
    if networks.watched:
        scores = attrs.evolve(scores, inputs=dict(networks.watched))
    return scores, (time.monotonic() - started) / len(scores.fitness)


def _each_on_its_seed(task: Task, networks: Networks, seeds: list[int]) -> Scores:
    if isinstance(task, GymTask):
        return task.evaluate_each(networks, seeds)
    scores = Scores.blank(len(networks))
    for at, network in enumerate(networks):
        scores.put(np.array([at]), scores_of(task, network.alone(), False, seeds[at]))
    return scores


def _as_arrays(scores: Scores, name: str, count: int) -> Scores:
    columns = (scores.fitness, scores.solved, scores.validation)
    if any(np.shape(column) != (count,) for column in columns):
        raise SettingError(f"{name} must give one score for each of {count} networks")
    fitness, solved, validation = map(unmasked, columns, (np.nan, 0.0, np.nan))
    return attrs.evolve(scores, fitness=fitness, solved=solved > 0, validation=validation)


def unmasked(values: Array, missing: float) -> Array:
    """With `missing` for each masked value, as NumPy would otherwise give what lies under it."""
    if type(values) is np.ndarray:
        return values
    return np.ma.masked_array(values, dtype=float).filled(missing)


def with_goal(scores: Scores, facts: Facts) -> Scores:
    if facts.goal is None:
        return scores
    is_reached = facts.reaches_goal(scores.fitness)
    if not np.count_nonzero(is_reached):
        return scores
    return attrs.evolve(scores, solved=np.logical_or(scores.solved, is_reached))
