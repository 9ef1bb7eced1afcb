"""All that a controller has before it takes a step: its memory of the last, and new inputs."""

from typing import NamedTuple

import numpy as np

from ...codes import NOBODY
from ...fold.control import Control
from ...numeric.arrays import Array
from ...numeric.jit import as_int, inlined, unchecked
from ..stages import Turn
from .inputs import INPUTS, LANDMARKS, SPECIES_INPUTS, Scratch, see_one_species, see_population
from .scene import Scene
from .search_inputs import SEARCH_LANDMARKS, Search, see_search

_INPUTS, _LANDMARKS = len(INPUTS), len(LANDMARKS)
_ALL_LANDMARKS = len(LANDMARKS + SEARCH_LANDMARKS)


class Memory(NamedTuple):
    """The channels that a controller reads back from its last step."""

    #: LANDMARKS, then SEARCH_LANDMARKS if it sees the search, and then any others.
    channels: Array
    #: SPECIES_LANDMARKS and then any others, or none if it does not look at each species.
    species_channels: Array


class Observation(NamedTuple):
    """The landmarks in it have been moved on. Any other channel that the last step lacks is NaN."""

    remembered: Array
    inputs: Array  # INPUTS, and then SEARCH_INPUTS if there is room
    species_remembered: Array  # this and the next have a row for each species that is looked at
    species_inputs: Array

    @classmethod
    def into(cls, remembered: Array, inputs: Array, memory: Memory, species: int) -> "Observation":
        width = len(memory.species_channels)
        rows = species if width else 0
        return cls(
            remembered, inputs, np.empty((rows, width)), np.empty((rows, len(SPECIES_INPUTS)))
        )


def observe(turn: Turn, memory: Memory, seen: Observation) -> float:
    """Fill in the observation, and return the reward."""
    state = turn.state
    last = state.part(Control).last_step
    steps = last.species_id, last.length, last.channel, last.value
    scratch = Scratch.for_sizes(len(state.species), len(state.population))
    search = Search.of(state, turn.rules.facts)
    return _observe(Scene.of(state), search, steps, memory, scratch, seen)


@unchecked
def _observe(
    now: Scene,
    search: Search,
    steps: tuple[Array, ...],
    memory: Memory,
    scratch: Scratch,
    seen: Observation,
) -> float:
    _recall(steps, NOBODY, NOBODY, memory.channels, seen.remembered)
    landmarks = seen.remembered[:_LANDMARKS]
    reward = see_population(now, scratch, landmarks, seen.inputs[:_INPUTS])
    if len(seen.inputs) > _INPUTS:
        see_search(now, search, seen.remembered[_LANDMARKS:_ALL_LANDMARKS], seen.inputs[_INPUTS:])
    for row in range(len(seen.species_inputs)):
        species, own = now.species[row], seen.species_remembered[row]
        _recall(steps, as_int(species.id), as_int(species.parent_id), memory.species_channels, own)
        see_one_species(now, row, landmarks, scratch.totals, own, seen.species_inputs[row])
    return reward


@inlined
def _recall(steps: tuple[Array, ...], own: int, parent: int, wanted: Array, found: Array) -> None:
    """From the step of one species, or of NOBODY. A new species gets its parent's values."""
    owners, lengths, channel, value = steps
    start = first = stop = 0
    for step in range(len(owners)):
        # Steps are in order of species, so a species' own comes after its parent's.
        if owners[step] == own or (owners[step] == parent and parent != NOBODY):
            first, stop = start, start + lengths[step]
        start += lengths[step]
    for which in range(len(wanted)):
        found[which] = np.nan
        for at in range(first, stop):
            if channel[at] == wanted[which]:
                found[which] = value[at]
                break
