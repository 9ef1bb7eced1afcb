"""Asking any task for its scores."""

from typing import cast

import attrs
import numpy as np

from ...kernel.errors import SettingError
from ...kernel.networks.network import Networks
from ...kernel.task import Facts, Scores, Task, TestedTask


def scores_of(task: Task, networks: Networks, is_test: bool, seed: int) -> Scores:
    """Where the task has a test, its goal is for that."""
    scores = (cast(TestedTask, task).test if is_test else task.evaluate)(networks, seed)
    columns = (scores.fitness, scores.solved, scores.validation)
    if any(np.shape(column) != (len(networks),) for column in columns):
        raise SettingError(
            f"{task.facts.name} must give one score for each of {len(networks)} networks"
        )
    return with_goal(scores, task.facts) if is_test == task.facts.tested else scores


def with_goal(scores: Scores, facts: Facts) -> Scores:
    if facts.goal is None:
        return scores
    reaches = np.less_equal if facts.minimise else np.greater_equal
    solved = np.logical_or(scores.solved, reaches(scores.fitness, facts.goal))
    return attrs.evolve(scores, solved=solved)
