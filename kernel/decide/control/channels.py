"""A controller's steps as events, and its memory read back from the last of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...codes import NOBODY, Role
from ...fold.control import Channel, ChannelNamed, Control, ControllerStepped
from ...numeric.arrays import Array, frozen
from ...numeric.jit import unchecked
from ...state import State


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
    return [ChannelNamed(roles, names)] if new else [], found


def recall(state: State, wanted: Array, by_species: bool) -> Array:
    """These channels of the last step: one row, or one for each species. NaN where it has none.

    A new species gets those of the species that it came from.
    """
    last = state.part(Control).last_step
    found = np.full((len(state.species) if by_species else 1, len(wanted)), np.nan)
    steps = _Steps(last.species_id, last.length, last.channel, last.value)
    _recall(steps, state.species, by_species, frozen(wanted), found)
    return found


class _Steps(NamedTuple):
    species_id: Array
    length: Array
    channel: Array
    value: Array


@unchecked
def _recall(steps: _Steps, species: Array, by_species: bool, wanted: Array, found: Array) -> None:
    owners, lengths, channel, value = steps
    for row in range(len(found)):
        own = species[row].id if by_species else NOBODY
        parent = species[row].parent_id if by_species else NOBODY
        start = first = stop = 0
        for step in range(len(owners)):
            # Steps are in order of species, so a species' own comes after its parent's.
            if owners[step] == own or (owners[step] == parent and parent != NOBODY):
                first, stop = start, start + lengths[step]
            start += lengths[step]
        for which in range(len(wanted)):
            for at in range(first, stop):
                if channel[at] == wanted[which]:
                    found[row, which] = value[at]
                    break


def stepped(
    reward: float, numbers: Array, values: Array, species_ids: Array, species_values: Array
) -> ControllerStepped:
    """`numbers` has the population's channels, and then those that each species has."""
    count, own = len(species_ids), len(values)
    owners, lengths = np.empty(1 + count, np.int32), np.empty(1 + count, np.int32)
    owners[0], owners[1:], lengths[0], lengths[1:] = NOBODY, species_ids, own, len(numbers) - own
    if count:
        numbers = np.concatenate([numbers[:own], *[numbers[own:]] * count])
        values = np.concatenate([values, species_values.ravel()])
    return ControllerStepped(owners, np.full(1 + count, reward), lengths, numbers, values)
