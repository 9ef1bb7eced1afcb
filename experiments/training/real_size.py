"""Families of tasks with the traits of real ones: many inputs, few that matter, units, noise."""

import attrs
import numpy as np

from ...kernel.networks.network import Networks
from ...kernel.numeric.arrays import Array, frozen
from ...kernel.task import Facts, Scores
from .exams import answers_of, facts_of, marked
from .families import Trial

_CAP = 15_000


@attrs.frozen(eq=False)
class Fit:
    """The share of the targets' variance explained. The score without its noise must solve it."""

    facts: Facts
    rows: Array  # this and the next have a column for each case
    targets: Array
    goal: float
    noise: float

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        answers = answers_of(networks, self.rows)
        with np.errstate(all="ignore"):
            clean = 1.0 - np.square(answers - self.targets).mean(axis=(1, 2)) / self.targets.var()
        luck = (
            np.random.default_rng(seed).normal(0.0, self.noise, len(clean)) if self.noise else 0.0
        )
        return marked(clean + luck, clean >= self.goal)


def _fit(
    random: np.random.Generator,
    inputs: int,
    outputs: int,
    *,
    relevant: int | None = None,
    has_units: bool = False,
    noise: float = 0.0,
    bend: float = 0.0,
) -> Trial:
    """A linear map of the `relevant` inputs, plus `bend` times the size of a mix of them."""
    standard = random.normal(size=(max(4 * inputs, 80), inputs))
    used = standard[:, random.permutation(inputs)[:relevant]]
    linear, mix = random.normal(size=(2, used.shape[1], outputs)) / np.sqrt(used.shape[1])
    targets = used @ linear + bend * np.abs(used @ mix)
    units = 10.0 ** random.uniform(-2.5, 2.5, inputs) if has_units else 1.0
    rows = (standard + has_units * random.uniform(-3, 3, inputs)) * units
    facts = facts_of("fit", inputs, outputs, linear_outputs=True)
    return Trial(
        Fit(facts, frozen(rows.T.copy()), targets.T, random.uniform(0.9, 0.96), noise), _CAP
    )


def wide(random: np.random.Generator) -> Trial:
    """From 45 to 200 weights, all of which matter."""
    return _fit(random, int(random.integers(15, 41)), int(random.integers(3, 6)))


def sparse(random: np.random.Generator) -> Trial:
    return _fit(random, int(random.integers(30, 101)), 1, relevant=int(random.integers(2, 6)))


def unscaled(random: np.random.Generator) -> Trial:
    """Inputs in units that differ by up to five powers of ten, and far from 0."""
    return _fit(random, int(random.integers(3, 10)), int(random.integers(1, 3)), has_units=True)


def noisy(random: np.random.Generator) -> Trial:
    inputs, outputs = int(random.integers(5, 15)), int(random.integers(1, 4))
    return _fit(random, inputs, outputs, noise=random.uniform(0.1, 0.4))


def bent(random: np.random.Generator) -> Trial:
    """No linear map solves it, so hidden neurons must grow."""
    return _fit(random, int(random.integers(4, 13)), 1, bend=2.0)


def mixed(random: np.random.Generator) -> Trial:
    """Some of all the other traits at once."""
    return _fit(
        random,
        int(random.integers(8, 25)),
        int(random.integers(1, 3)),
        relevant=int(random.integers(3, 9)),
        has_units=True,
        noise=random.uniform(0.0, 0.1),
        bend=random.uniform(0.0, 1.0),
    )
