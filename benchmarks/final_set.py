"""The families that controllers are tested on, once their weights are final. Most mix traits.

They were written before any training.
"""

import csv
import functools
import tempfile
from pathlib import Path

import attrs
import numpy as np
from validation_set import Walk, environment, most_right, number_of

from evotape.experiments.problems.resolve import load_task
from evotape.experiments.tasks.truth_tables import all_cases
from evotape.experiments.training.exams import Exam, all_right, close_fit, facts_of, marked
from evotape.experiments.training.families import Trial


def in_units(random, inputs):
    """Each row gets a scale and an offset of its own."""
    shape = (len(inputs), 1)
    return (inputs + random.uniform(-3, 3, shape)) * 10.0 ** random.uniform(-2, 2, shape)


def comparator(random):
    """Logic in any units: are two numbers of two or three bits at most 1 apart?"""
    bits = int(random.integers(2, 4))
    cases = all_cases(2 * bits)
    targets = np.abs(number_of(cases[:bits]) - number_of(cases[bits:])) <= 1
    exam = Exam(facts_of("comparator", 2 * bits), in_units(random, cases), all_right(targets))
    return Trial(exam, 20_000)


@attrs.frozen
class Blurred:
    """Noise on an exam's fitness, but not on whether it is solved."""

    exam: Exam
    deviation: float

    @property
    def facts(self):
        return self.exam.facts

    def evaluate(self, networks, seed):
        scores = self.exam.evaluate(networks, seed)
        scores.fitness += np.random.default_rng(seed).normal(0, self.deviation, len(networks))
        return scores


def needle(random):
    """Noisy logic among decoys: two of six to ten bits differ."""
    cases = random.integers(2, size=(random.integers(6, 11), 64))
    exam = Exam(facts_of("needle", len(cases)), cases, all_right(cases[0] ^ cases[1]))
    return Trial(Blurred(exam, 0.5), 20_000)


def correlated(random):
    """Two classes, in 20 to 40 inputs that share four factors and have any units."""
    count = random.integers(20, 41)
    standard = random.normal(size=(count, 4)) @ random.normal(size=(4, 150)) / 2
    standard += 0.7 * random.normal(size=standard.shape)
    targets = random.normal(size=count) @ standard > 0
    exam = Exam(
        facts_of("correlated", count), in_units(random, standard), most_right(targets, 0.97)
    )
    return Trial(exam, 15_000)


def interaction(random):
    """Regression in any units: a product of two inputs, and a slope in three others."""
    points = random.uniform(-1, 1, (5, 160))
    targets = 3 * points[0] * points[1] + random.normal(size=3) @ points[2:] / 2
    facts = facts_of("interaction", 5, linear_outputs=True)
    return Trial(Exam(facts, in_units(random, points), close_fit(targets, 0.8)), 20_000)


def smoother(random):
    """Memory and regression: the gap between a fast and a slow average of two signals."""
    signals, rates = random.normal(size=(2, 80)), random.uniform([0.4, 0.1], [0.7, 0.2])
    averages, targets = np.zeros(2), []
    for values in signals.T:
        averages += rates * (values - averages)
        targets.append(averages[0] - 2 * averages[1])
    facts = facts_of("smoother", 2, linear_outputs=True, needs_memory=True)
    return Trial(Exam(facts, signals, close_fit(np.array(targets), 0.93), 80), 15_000)


def reaching(random):
    """Control: bring the tip of an arm of four joints to a point, and hold the joints near rest."""
    goal = np.exp(1j * random.uniform(1.0, 2.5)) * random.uniform(1.5, 3.0)

    def mark(angles):
        apart = np.abs(np.exp(1j * angles.cumsum(axis=1)).sum(axis=1) - goal)
        return marked(-apart - 0.02 * np.square(angles).sum(axis=1), apart < 0.03)

    start = random.uniform(0.1, 0.4, 4)
    return Trial(Walk("reaching", start, 4, 10, lambda at, turn: at + 0.2 * turn, mark), 10_000)


def acrobot(random):
    """Gymnasium's, with one episode an evaluation and its own threshold."""
    return Trial(environment("Acrobot-v1", episodes=1), 1500)


@functools.cache
def _friedman(seed):
    from sklearn import datasets

    inputs, targets = datasets.make_friedman1(400, noise=0.5, random_state=seed)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "friedman.csv")
        with path.open("w", newline="") as file:
            rows = np.column_stack([inputs, targets]).tolist()
            csv.writer(file).writerows([[*"abcdefghij", "answer"], *rows])
        return load_task(path, {"target": "answer", "goal": 0.88}).task


def friedman(random):
    """A table from Friedman's first function, with a goal that no linear model reaches."""
    return Trial(_friedman(int(random.integers(8))), 20_000)


def wells(random):
    """Many niches: Rastrigin's function of three answers."""
    centre = random.uniform(0.2, 0.8, 3)

    def mark(answers):
        apart = 4 * (answers[:, 0] - centre)
        depth = (np.square(apart) + 2 * (1 - np.cos(2 * np.pi * apart))).sum(axis=1)
        return marked(-depth, depth < 0.2)

    return Trial(Exam(facts_of("wells", 3), np.eye(3), mark), 15_000)


def blocks(random):
    """Many niches: three blocks of four cases, each of which pays only when it is all right."""
    cases, targets = all_cases(4)[:, random.permutation(16)[:12]], random.permutation(12) % 2

    def mark(answers):
        is_right = (np.abs(answers[:, 0] - targets) < 0.5).reshape(len(answers), 3, 4).all(axis=2)
        return marked(is_right.sum(axis=1).astype(float), is_right.all(axis=1))

    return Trial(Exam(facts_of("blocks", 4), cases, mark), 20_000)


NICHES = [wells, blocks]
TEST = [comparator, needle, correlated, interaction, smoother, reaching, acrobot, friedman, *NICHES]
