"""Parameters in a snapshot, in a form that stays the same when a release adds one."""

import numpy as np

from ..codes import PARAMETER_MAX, Parameter
from ..errors import UnknownContentError, require
from ..numeric.arrays import Array, frozen

_ALWAYS_LISTED = 9  # the parameters that format 1 had
_MAXIMA = frozen(np.array([PARAMETER_MAX[parameter] for parameter in Parameter]))


def check_parameters(parameters: Array, values: Array) -> None:
    """NaN stands for a parameter that is not set."""
    outside = (values < 0) | (values > _MAXIMA.take(parameters))
    require(not np.count_nonzero(outside), "a parameter is out of range")


def listed_parameters(rows: Array) -> tuple[Array, Array]:
    """The lengths and values of a list for each row, without later parameters that none has set."""
    is_set = ~np.isnan(rows).all(axis=0)
    width = max(_ALWAYS_LISTED, int(np.flatnonzero(is_set).max(initial=0)) + 1)
    return np.full(len(rows), width), rows[:, :width].ravel()


def restored_parameters(lengths: Array, values: Array) -> Array:
    """The rows that `listed_parameters` was given."""
    width = int(lengths.max(initial=_ALWAYS_LISTED))
    require((lengths == width).all(), "the lists of parameters are impossible")
    if width > len(Parameter):
        raise UnknownContentError("a parameter")
    rows = np.full((len(lengths), len(Parameter)), np.nan)
    rows[:, :width] = values.reshape(-1, width)
    check_parameters(np.arange(len(Parameter)), rows)
    return rows
