"""How a strategy learns from its samples: its centre, all of its steps, and each gene's own.

Samples come in mirrored pairs and count by rank. The centre follows the difference within each
pair. The steps grow together while successive moves agree, by Hansen and Ostermeier's cumulative
adaptation, and each gene's step follows the natural gradient, as in Schaul et al.'s separable NES.
Time and memory grow with the number of genes, and not with its square.
"""

from typing import NamedTuple

import numpy as np

from ...codes import Parameter
from ...fold.strategies import NOISE_GRID
from ...numeric import maths
from ...numeric.arrays import Array
from ...numeric.jit import compiled, inlined
from ...settings.schema import StrategySettings

_FLAT_GROWTH = 1.3  # of the steps, when all samples scored alike
_FLAT_STEP_MAX = 100.0  # a plateau makes none longer than this
_ROUNDING = 1e-9
VALUE_MAX = 1e12  # of a centre or a step
_STEP_MIN = 1e-12


class Strategy(NamedTuple):
    """A value for each gene, in units of standardised inputs."""

    gene: Array
    centre: Array
    step: Array
    path: Array


@inlined
def part_of(strategy: Strategy, start: int, stop: int) -> Strategy:
    gene, centre, step, path = strategy
    return Strategy(gene[start:stop], centre[start:stop], step[start:stop], path[start:stop])


@inlined
def _to_utilities(ranks: Array, power: int) -> float:
    """In place, so that they add up to 0. Returns the sum of the positive ones."""
    total = better = 0.0
    for at in range(len(ranks)):
        rank = ranks[at]
        for _ in range(power - 1):
            ranks[at] *= rank
        total += ranks[at]
    for at in range(len(ranks)):
        ranks[at] = 2.0 * (ranks[at] / total - 1.0 / len(ranks))
        better += max(ranks[at], 0.0)
    return better


@inlined
def adapt(
    strategy: Strategy,
    noise: Array,
    utility: Array,
    rates: Array,
    own: StrategySettings,
    sums: Array,
) -> None:
    """In place. `noise` has that of each pair in turn, and `sums` is two rows of scratch.

    `utility` comes with each sample's rank, from 0 to 1, and is overwritten.
    """
    pairs, genes, move, stretch = len(utility) // 2, len(strategy.gene), sums[0], sums[1]
    for at in range(genes):
        move[at] = stretch[at] = 0.0
    length, better = 0.0, _to_utilities(utility, own.rank_power)
    is_flat = better < _ROUNDING
    for pair in range(pairs):
        plus, minus = utility[2 * pair], utility[2 * pair + 1]
        merit = 0.0 if is_flat else (max(plus, 0.0) + max(minus, 0.0)) / better - 1.0 / pairs
        length += (plus - minus) * (plus - minus)
        for at in range(genes):
            drawn = noise[pair * genes + at] / NOISE_GRID
            move[at] += (plus - minus) * drawn
            stretch[at] += merit * (drawn * drawn - 1.0)
    scale, pace = 1.0, rates[Parameter.ADAPTATION_RATE.value]
    if length > 0.0:
        scale = _follow_path(strategy.path, move, np.sqrt(length), pairs, pace * own.scale_rate)
    gene_rate = pace * own.gene_rate * (3.0 + maths.log(genes + 0.0)) / (10.0 * np.sqrt(genes))
    for at in range(genes):
        strategy.centre[at] += rates[Parameter.CENTRE_RATE.value] * strategy.step[at] * move[at]
        step = strategy.step[at] * scale * maths.exp(maths.clip(gene_rate * stretch[at], -1.0, 1.0))
        step *= _FLAT_GROWTH if is_flat and step < _FLAT_STEP_MAX else 1.0
        strategy.step[at] = max(step, _STEP_MIN)


@compiled
def _follow_path(path: Array, move: Array, length: float, pairs: int, rate: float) -> float:
    """Add the move to the path. Returns the factor on the steps, which is 1 for random moves."""
    selected = 0.6 * pairs  # about how many samples the ranks let count
    share = (selected + 2.0) / (len(path) + selected + 5.0)
    gain, squares = np.sqrt(share * (2.0 - share)) / length, 0.0
    for at in range(len(path)):
        path[at] = (1.0 - share) * path[at] + gain * move[at]
        squares += path[at] * path[at]
    return maths.exp(min(1.0, rate * share / 2.0 * (squares / len(path) - 1.0)))
