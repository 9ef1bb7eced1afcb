"""The learned controllers. `liquid` is one LTC layer, which sets the parameters of the whole run.

`conglomerate` adds a faster layer that each species runs on its own state. The slow layer then
sends its levels down as a signal, and says what makes a species deserve offspring.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...codes import NOBODY, RATES, RUN_WIDE, Parameter, Role
from ...errors import SettingError
from ...fold.control import Channel, Control, ParameterSet
from ...fold.event import Event
from ...numeric import maths
from ...numeric.arrays import Array
from ...numeric.jit import inlined, unchecked
from ..stages import Turn
from .channels import channels, numbered, stepped
from .inputs import INPUTS, LANDMARKS, SPECIES_INPUTS, SPECIES_LANDMARKS
from .liquid import Layer, layer_of, step_layer
from .observing import Memory, Observation, observe
from .outputs import CHOICES, conversions, value_of
from .search_inputs import SEARCH_INPUTS, SEARCH_LANDMARKS
from .weights import Weights

POOLED = tuple(f"mean_{name}" for name in SPECIES_INPUTS)
SIGNALS = tuple(f"signal_{name}" for name in RATES)
#: The weights by which the slow layer says what makes a species deserve offspring.
TASTES = tuple(f"favour_{name}" for name in SPECIES_INPUTS)
_RATES, _FEATURES = len(RATES), len(SPECIES_INPUTS)


class _Level(NamedTuple):
    """A layer, and where its step has what. Each step is a row of values, in this order."""

    layer: Layer
    landmarks: int
    inputs: int  # after the hidden state and the time constants, and before the outputs
    conversions: Array  # for the outputs that are parameters

    @property
    def remembered(self) -> int:
        return self.landmarks + len(self.layer.time_constants)


class _Numbering(NamedTuple):
    """A controller's channels, on a tape that has named those `known`."""

    known: tuple[Channel, ...]
    named: Sequence[Event]  # what names the others
    numbers: Array
    memory: Memory


def _channels(layer: Layer, *names: Sequence[str]) -> list[Channel]:
    landmarks, inputs, outputs = names
    neurons = [str(neuron) for neuron in range(len(layer.time_constants))]
    return [
        *channels(Role.LANDMARK, landmarks),
        *channels(Role.HIDDEN, neurons),
        *channels(Role.TIME_CONSTANT, neurons),
        *channels(Role.INPUT, inputs),
        *channels(Role.OUTPUT, outputs),
    ]


class Learned:
    """It sets the eight rates, and each further choice for which its weights have a row."""

    def __init__(self, weights: Weights) -> None:
        for key in weights:
            if not key.startswith(("population.", "species.")):
                raise SettingError(f"the row {key!r} is for neither the population nor species")
        self._by_species = any(key.startswith("species.") for key in weights)
        self._sees_search = any(f"population.input.{name}" in weights for name in SEARCH_INPUTS)
        chosen = (*RATES, *(name for name in CHOICES if f"population.output.{name}" in weights))
        own = tuple(name for name in chosen if self._by_species and name not in RUN_WIDE)
        self._for_all = chosen[len(own) :]
        allots = any(key.startswith("population.output.favour_") for key in weights)
        self._for_each = (*own, "favour") if allots and own else own
        self.parameters = (*self._for_all, *self._for_each)

        landmarks = LANDMARKS + SEARCH_LANDMARKS * self._sees_search
        inputs = (*INPUTS, *tuple(SEARCH_INPUTS) * self._sees_search, *POOLED * self._by_species)
        tastes = TASTES * self._by_species
        layer = layer_of(weights, "population", inputs, (*own, *tastes, *self._for_all))
        self._upper = _Level(
            layer, len(landmarks), len(inputs), conversions(self._for_all, len(chosen) > _RATES)
        )
        shown = (*(f"signal_{name}" for name in own), *tastes, *self._for_all)
        self._channels = _channels(layer, landmarks, inputs, shown)
        self._width = len(self._channels)
        layer = layer_of(weights, "species", (*SPECIES_INPUTS, *SIGNALS), own)
        self._lower = _Level(
            layer,
            len(SPECIES_LANDMARKS),
            _FEATURES,
            conversions((*own, "favour"), len(chosen) > _RATES),
        )
        if self._by_species:
            names = (SPECIES_LANDMARKS, tuple(SPECIES_INPUTS), (*own, "favour"))
            self._channels += _channels(layer, *names)
        first_input = self._upper.remembered + len(self._upper.layer.time_constants)
        observed = self._upper.inputs - len(POOLED) * self._by_species
        self._observed = slice(first_input, first_input + observed)
        self._numbering: _Numbering | None = None

    def __call__(self, turn: Turn) -> None:
        state, upper, lower = turn.state, self._upper, self._lower
        _, named, numbers, memory = self._numbered(state.part(Control).channels)
        values = np.empty(self._width)
        parts = values[: upper.remembered], values[self._observed]
        seen = Observation.into(*parts, memory, len(state.species))
        reward = observe(turn, memory, seen)
        _step_population(upper, seen.species_inputs, values)
        rows = np.empty((len(seen.species_inputs), len(numbers) - self._width))
        if self._by_species:
            rows[:, : lower.remembered] = seen.species_remembered
            above = values[self._observed.start + upper.inputs :]
            _step_species(lower, seen.species_inputs, above, np.empty(_FEATURES + _RATES), rows)
        ids = state.species["id"][: len(rows)]
        step = stepped(reward, numbers, values, ids, rows)
        turn.emit(*named, step, *self._actions(turn.rules.settings.pinned, values, ids, rows))

    def _numbered(self, known: tuple[Channel, ...]) -> _Numbering:
        if not (self._numbering and self._numbering.known is known):
            named, numbers = numbered(known, self._channels)
            of_species = numbers[self._width :][: self._lower.remembered]
            memory = Memory(numbers[: self._upper.remembered], of_species)
            self._numbering = _Numbering(known, named, numbers, memory)
        return self._numbering

    def _actions(
        self, pinned: tuple[str, ...], values: Array, ids: Array, rows: Array
    ) -> Iterator[Event]:
        free, parameters, nobody = _free(self._for_all, pinned)
        if len(free):
            yield ParameterSet.made(nobody, parameters, values.take(free - len(self._for_all)))
        free, parameters, _ = _free(self._for_each, pinned)
        if len(free):
            chosen = rows.take(free - len(self._lower.conversions), axis=1)
            yield ParameterSet(ids.repeat(len(free)), np.tile(parameters, len(ids)), chosen.ravel())


@functools.lru_cache(maxsize=64)
def _free(names: tuple[str, ...], pinned: tuple[str, ...]) -> tuple[Array, Array, Array]:
    """The positions of those that are not pinned, their codes, and NOBODY for each."""
    free = [at for at, name in enumerate(names) if name not in pinned]
    codes = np.array([Parameter[names[at].upper()] for at in free], np.uint8)
    return np.array(free, np.int64), codes, np.full(len(free), NOBODY, np.int32)


@inlined
def _parts(level: _Level, values: Array) -> tuple[Array, ...]:
    """The hidden state, time constants, inputs and outputs among a step's values."""
    first_time = level.landmarks + len(level.layer.time_constants)
    first_input = first_time + len(level.layer.time_constants)
    return (
        values[level.landmarks : first_time],
        values[first_time:first_input],
        values[first_input : first_input + level.inputs],
        values[first_input + level.inputs :],
    )


@unchecked
def _step_population(level: _Level, species_seen: Array, values: Array) -> None:
    """Step the slow layer. Where species have a layer, it also sees the means of their inputs."""
    hidden, times, inputs, outputs = _parts(level, values)
    # A mean suits any number and order of species.
    for feature in range(_FEATURES if len(species_seen) else 0):
        total = 0.0
        for row in range(len(species_seen)):
            total += species_seen[row, feature]
        inputs[len(inputs) - _FEATURES + feature] = total / len(species_seen)
    step_layer(level.layer, inputs, hidden, times, outputs)
    first = len(outputs) - len(level.conversions)
    for at in range(len(level.conversions)):
        outputs[first + at] = value_of(level.conversions[at], outputs[first + at])


@unchecked
def _step_species(level: _Level, seen: Array, above: Array, inputs: Array, rows: Array) -> None:
    """Step the fast layer for each species. `inputs` is scratch.

    `above` is what the slow layer sent: a signal for each parameter, and then the weight with which
    each input of a species counts toward its favour.
    """
    count = len(level.conversions) - 1  # favour comes last
    for row in range(len(rows)):
        hidden, times, own, outputs = _parts(level, rows[row])
        appeal = 0.0
        for at in range(_FEATURES):
            inputs[at] = own[at] = seen[row, at]
            appeal += above[count + at] * (own[at] - 0.5)
        for rate in range(_RATES):
            inputs[_FEATURES + rate] = 2.0 * maths.sigmoid(above[rate]) - 1.0
        step_layer(level.layer, inputs, hidden, times, outputs[:count])
        for at in range(count):
            outputs[at] = value_of(level.conversions[at], above[at] + outputs[at])
        outputs[count] = value_of(level.conversions[count], appeal)
