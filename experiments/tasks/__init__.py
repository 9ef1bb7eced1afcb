"""The built-in tasks. They are compiled, and give the same bits on every CPU."""

import functools
from collections.abc import Callable

from ...kernel.task import Task
from . import mazes, truth_tables
from .boxes import Boxes
from .double_pole import DoublePole, DoublePoleNoVelocity
from .painted import Painted
from .single_pole import SinglePole
from .t_maze import TMaze


def _boxes() -> Task:
    boxes = Boxes()
    return Painted(boxes, boxes.substrate)


BUILT_IN: dict[str, Callable[[], Task]] = {
    "xor": truth_tables.xor,
    "single-pole": SinglePole,
    "double-pole": DoublePole,
    "double-pole-no-velocity": DoublePoleNoVelocity,
    **{
        f"parity-{bits}": functools.partial(truth_tables.parity, bits)
        for bits in range(2, truth_tables.PARITY_BITS_MAX + 1)
    },
    "multiplexer-6": functools.partial(truth_tables.multiplexer, 2),
    "multiplexer-11": functools.partial(truth_tables.multiplexer, 3),
    "t-maze": TMaze,
    "maze-medium": mazes.medium,
    "maze-hard": mazes.hard,
    "boxes": _boxes,
    "decoys": truth_tables.decoys,
}
