"""The families of tasks that controllers are trained on. Each draws a task with its cap."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...kernel.networks.network import Networks
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.rng import Random
from ...kernel.task import Scores, Task
from ..tasks import truth_tables
from ..tasks.double_pole import DoublePole, DoublePoleNoVelocity
from ..tasks.t_maze import TMaze
from ..tasks.truth_tables import all_cases, truth_table
from .exams import Exam, all_right, close_fit, facts_of, marked


class Trial(NamedTuple):
    task: Task
    cap: int  # on evaluations


Family = Callable[[np.random.Generator], Trial]


def parity(random: np.random.Generator) -> Trial:
    """XOR, and parity of three and four bits. Each is deceptive: no input helps by itself."""
    bits = int(random.integers(2, 5))
    task = truth_tables.xor() if bits == 2 else truth_tables.parity(bits)
    return Trial(task, 3000 * 2 ** (bits - 2))


def multiplexer(random: np.random.Generator) -> Trial:
    return Trial(truth_tables.multiplexer(2), 20_000)


def decoys(random: np.random.Generator) -> Trial:
    return Trial(truth_tables.decoys(), 8000)


def boolean(random: np.random.Generator) -> Trial:
    """Any function of four bits that is true in half its cases."""
    targets = random.permutation(16) % 2
    return Trial(truth_table(facts_of("boolean", 4), all_cases(4), targets), 10_000)


def trap(random: np.random.Generator) -> Trial:
    """Deceptive: in each block of cases, every wrong answer pays, unless all are right."""
    targets, size = random.permutation(8) % 2, 2

    def mark(answers: Array) -> Scores:
        rightness = 1.0 - np.abs(answers[:, 0] - targets).reshape(len(answers), -1, size)
        is_right = rightness.min(axis=2) > 0.5
        worth = np.where(is_right, 1.0, 0.8 * (1.0 - rightness.mean(axis=2)))
        return marked(worth.sum(axis=1), is_right.all(axis=1))

    return Trial(Exam(facts_of("trap", 3), all_cases(3), mark), 8000)


def regression(random: np.random.Generator) -> Trial:
    """A noisy sum of two bumps and a slope, in two of three inputs, from 24 points."""
    points = random.uniform(-1, 1, (3, 48))
    centres, heights = random.uniform(-0.8, 0.8, (2, 2, 1)), random.choice([-1, 1], (2, 1))
    bumps = heights * np.exp(-2 * np.square(points[:2] - centres).sum(axis=1))
    clean = bumps.sum(axis=0) + random.uniform(-0.2, 0.2, 2) @ points[:2]
    targets = (clean - clean.mean()) / clean.std() + random.normal(0, 0.15, 48)
    facts = facts_of("regression", 3, linear_outputs=True)
    return Trial(Exam(facts, points, close_fit(targets, 0.8)), 9000)


def recall(random: np.random.Generator) -> Trial:
    """Give the bit of two or three steps ago."""
    delay, bits = int(random.integers(2, 4)), random.permutation(16) % 2
    targets = np.concatenate([np.full(delay, np.nan), bits[:-delay]])
    facts = facts_of("recall", 1, needs_memory=True)
    return Trial(Exam(facts, bits, all_right(targets), len(bits)), 8000)


def t_maze(random: np.random.Generator) -> Trial:
    """A short T-maze. Deceptive: always taking one arm earns most of the reward."""
    return Trial(TMaze(6, range(2, 5)), 25_000)


def double_pole(random: np.random.Generator) -> Trial:
    """From other starts, for 2,000 steps."""
    start = (random.uniform(-0.5, 0.5), 0.0, random.uniform(0.03, 0.09), 0.0)
    return Trial(DoublePole(start, 2000), 6000)


class _Unsteady:
    """The double pole, from a start that each generation draws anew. So its fitness is noisy."""

    facts = DoublePole.facts

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        random = Random(seed)
        angle = random.choice((-1, 1)) * random.uniform(0.06, 0.1)
        return DoublePole((random.uniform(-1, 1), 0.0, angle, 0.0), 2000).evaluate(networks, seed)


def unsteady_pole(random: np.random.Generator) -> Trial:
    return Trial(_Unsteady(), 6000)


def no_velocity(random: np.random.Generator) -> Trial:
    """From other starts. The test is 2,000 steps, and then the 625 starts."""
    return Trial(DoublePoleNoVelocity((0.0, 0.0, random.uniform(0.05, 0.08), 0.0), 2000), 10_000)
