"""Intervals and tests for counts of successes."""

import math
from collections.abc import Sequence

from ..optional import import_extra
from .findings import Point, Replay

ALPHA = 0.05


def point_of(generation: int, replays: Sequence[Replay]) -> Point:
    """With Clopper and Pearson's interval, which covers at least as often as it says."""
    stats = import_extra("scipy.stats", "stats")
    solved = sum(each.solved for each in replays)
    low, high = stats.binomtest(solved, len(replays)).proportion_ci(1 - ALPHA)
    return Point(generation, len(replays), solved, float(low), float(high))


def p_of_difference(a: Point, b: Point) -> float:
    """Fisher's exact test, two-sided."""
    stats = import_extra("scipy.stats", "stats")
    return float(
        stats.fisher_exact([(each.solved, each.replays - each.solved) for each in (a, b)]).pvalue
    )


def sign_test(wins: int, losses: int) -> float:
    """Two-sided and exact. On pairs of successes and failures it is McNemar's test."""
    stats = import_extra("scipy.stats", "stats")
    return float(stats.binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0


def paired_interval(wins: int, losses: int, pairs: int) -> tuple[float, float]:
    """Of the difference between two chances, by Bonett and Price (2012)."""
    won, lost = (wins + 1) / (pairs + 2), (losses + 1) / (pairs + 2)
    reach = 1.96 * math.sqrt((won + lost - (won - lost) ** 2) / (pairs + 2))
    return max(won - lost - reach, -1.0), min(won - lost + reach, 1.0)


def holm(ps: Sequence[float]) -> list[float]:
    """Each p, corrected so that the chance of any false claim among them all stays at the level."""
    corrected, least = list(ps), 0.0
    for nth, at in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        corrected[at] = least = min(max(least, (len(ps) - nth) * ps[at]), 1.0)
    return corrected
