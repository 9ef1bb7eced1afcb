"""A controller's steps as events."""

from collections.abc import Sequence

import numpy as np

from ...codes import NOBODY, Role
from ...fold.control import Channel, ChannelNamed, ControllerStepped
from ...numeric.arrays import Array, frozen


def channels(role: Role, names: Sequence[str]) -> list[Channel]:
    return [(role, name) for name in names]


def numbered(
    known: tuple[Channel, ...], wanted: Sequence[Channel]
) -> tuple[list[ChannelNamed], Array]:
    """The event that names any of these channels that is new, and the number of each."""
    numbers = {channel: at for at, channel in enumerate(dict.fromkeys((*known, *wanted)))}
    new = list(numbers)[len(known) :]
    roles, names = np.array([role for role, _ in new]), np.array([name for _, name in new], object)
    found = np.array([numbers[channel] for channel in wanted], np.int32)
    return [ChannelNamed(roles, names)] if new else [], frozen(found)


def stepped(
    reward: float, numbers: Array, values: Array, species_ids: Array, species_values: Array
) -> ControllerStepped:
    """`numbers` has the population's channels, and then those that each species has."""
    count, own = len(species_ids), len(values)
    owners = np.array([NOBODY, *species_ids.tolist()], np.int32)
    lengths = np.array([own, *[len(numbers) - own] * count], np.int32)
    if count:
        numbers = np.concatenate([numbers[:own], *[numbers[own:]] * count])
        values = np.concatenate([values, species_values.ravel()])
    return ControllerStepped(owners, np.array([reward] * (1 + count)), lengths, numbers, values)
