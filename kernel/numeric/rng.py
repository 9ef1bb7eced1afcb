"""Counter-based random numbers: SplitMix64, keyed by seed, generation, purpose and genome.

No stream outlives the decision it was keyed for, so order, workers and pauses cannot matter.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from . import maths
from .jit import as_int, inlined, on_stack, unchecked
from .records import Bits64, Record

T = TypeVar("T")


class Stream(Record):
    """Random numbers for compiled code. `seek` moves it to those of one genome."""

    key: Bits64
    counter: Bits64


_GOLDEN = 0x9E3779B97F4A7C15
_FIRST, _SECOND = 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
_MASK = 2**64 - 1


class Purpose:
    """What random numbers are for. They are plain numbers, which numba takes fastest."""

    BIRTH = 0
    MUTATION = 1
    OWN_OPERATOR = 2
    TUNING = 3
    REPRESENTATIVE = 4
    EPISODE = 5
    TEST = 6
    OWN_RANKING = 7
    OWN_SELECTION = 8
    OWN_CROSSOVER = 9
    OWN_SPECIATION = 10
    REPEAT = 11
    HELD_OUT = 12
    SAMPLING = 13
    GROWTH = 14
    RESTART = 15
    RESCORING = 16
    LEXICASE = 17
    ARCHIVE = 18
    CENTROIDS = 19


def derive_key(*parts: int) -> int:
    """A 63-bit key that depends on every part, and on their order."""
    key = 0
    for part in parts:
        key = ((key ^ part) + _GOLDEN) & _MASK
        key = ((key ^ key >> 30) * _FIRST) & _MASK
        key = ((key ^ key >> 27) * _SECOND) & _MASK
        key ^= key >> 31
    return key >> 1


STREAM = Stream.dtype
#: What a stream's numbers depend on: the seed, the generation, and a Purpose.
Key: TypeAlias = tuple[int, ...]


@inlined
def keyed(stream: Stream, key: Key) -> Stream:
    """Give the stream the `derive_key` of these parts. `seek` must place it before a draw."""
    bits = np.uint64(0)
    for part in key:
        bits = _mix((bits ^ np.uint64(part)) + np.uint64(_GOLDEN))
    stream.key = stream.counter = bits >> np.uint64(1)
    return stream


@inlined
def nth_uniform(key: Key, nth: int) -> float:
    """The draw that `Random(*key)` makes as its nth, counted from 1."""
    stream = keyed(on_stack(STREAM), key)
    keyed(stream, (as_int(stream.key), nth))
    return float(np.int64(stream.key >> np.uint64(10))) * 2.0**-53


@unchecked
def is_drawn(key: Key, probability: float) -> bool:
    """`Random(*key).chance(probability)`, in a tenth of the time."""
    return nth_uniform(key, 1) < probability


@unchecked
def task_seed(key: Key) -> int:
    """A seed for a task's episodes. It has 31 bits, so that it fits any generator."""
    return int(np.int64(keyed(on_stack(STREAM), key).key >> np.uint64(32)))


@inlined
def _mix(bits: Any) -> Any:
    """SplitMix64's output function, which makes neighbouring counters look unrelated."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(_FIRST)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(_SECOND)
    return bits ^ bits >> np.uint64(31)


@inlined
def seek(stream: Stream, item: int) -> None:
    """Go to the start of the numbers that belong to one genome or species."""
    stream.counter = _mix(stream.key + np.uint64(item) * np.uint64(_GOLDEN))


@inlined
def uniform(stream: Stream) -> float:
    """From 0, up to but not 1."""
    stream.counter += np.uint64(_GOLDEN)
    return float(np.int64(_mix(stream.counter) >> np.uint64(11))) * 2.0**-53


@inlined
def chance(stream: Stream, probability: float) -> bool:
    """True with this probability."""
    return uniform(stream) < probability


@inlined
def below(stream: Stream, count: int) -> int:
    """A whole number from 0, up to but not `count`."""
    return int(uniform(stream) * count)


@inlined
def around_zero(stream: Stream, reach: float) -> float:
    """Uniform between minus `reach` and `reach`."""
    return (2.0 * uniform(stream) - 1.0) * reach


@inlined
def normal(stream: Stream) -> float:
    """A draw from the standard normal distribution, by the method of Box and Muller."""
    radius = np.sqrt(abs(2.0 * maths.log(1.0 - uniform(stream))))
    return radius * maths.cos(2.0 * np.pi * uniform(stream))  # type: ignore[no-any-return]


class Random:
    """A keyed generator for plain Python. Unlike NumPy's, it gives the same numbers everywhere."""

    def __init__(self, *parts: int) -> None:
        self._key = derive_key(*parts)
        self._draws = 0

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        self._draws += 1
        return low + (high - low) * (derive_key(self._key, self._draws) >> 10) * 2.0**-53

    def chance(self, probability: float) -> bool:
        return self.uniform() < probability

    def integer(self, low: int, high: int) -> int:
        """From `low` to `high`, both included."""
        return low + int(self.uniform() * (high - low + 1))

    def choice(self, items: Sequence[T]) -> T:
        return items[self.integer(0, len(items) - 1)]

    def sample(self, items: Iterable[T], count: int) -> list[T]:
        """That many of the items, or all if there are fewer, in random order and none twice."""
        left = list(items)
        for at in range(min(count, len(left))):
            other = self.integer(at, len(left) - 1)
            left[at], left[other] = left[other], left[at]
        return left[:count]

    def normal(self, mean: float = 0.0, deviation: float = 1.0) -> float:
        """Near enough normal: a sum of twelve draws, which needs no logarithm."""
        total = 0.0
        for _ in range(12):  # not sum(), whose rounding changed in Python 3.12
            total += self.uniform()
        return mean + deviation * (total - 6.0)
