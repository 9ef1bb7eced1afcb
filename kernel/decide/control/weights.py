"""A learned controller's weights: rows of numbers by name, alike in a file and on a tape."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from ...fold.control import ControllerInstalled

Weights: TypeAlias = Mapping[str, Sequence[float]]


def installation(name: str, weights: Weights) -> ControllerInstalled:
    rows = dict(sorted(weights.items()))
    return ControllerInstalled(
        np.array([name, *rows], object),
        np.array([0, *map(len, rows.values())]),
        np.array([weight for row in rows.values() for weight in row]),
    )


def installed_weights(batch: ControllerInstalled) -> Weights:
    """Empty for a controller that is not learned."""
    rows = np.split(batch.weight, batch.length.cumsum()[:-1])
    return {name: tuple(row.tolist()) for name, row in zip(batch.name[1:], rows[1:], strict=True)}
