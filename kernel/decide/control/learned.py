"""The learned controllers. `liquid` is one LTC layer, which sets the rates of the population.

`conglomerate` adds a faster layer that each species runs on its own state. The slow layer then
sends its rates down as a signal, and says what makes a species deserve offspring.
"""

from collections.abc import Sequence

import numpy as np

from ...codes import NOBODY, RATES, Parameter, Role
from ...errors import SettingError
from ...fold.control import Channel, Control, ParameterSet
from ...fold.event import Event
from ...numeric import maths
from ...numeric.arrays import Array
from ...numeric.jit import compiled, inlined
from ...state import State
from ..stages import Turn
from .channels import channels, numbered, recall, stepped
from .inputs import INPUTS, LANDMARKS, SPECIES_INPUTS, SPECIES_LANDMARKS, Observation, observe
from .liquid import Layer, layer_of, step_layer
from .weights import Weights

#: Values of the `controller` setting. The last stands for weights from a file.
LEARNED = ("liquid", "conglomerate", "trained")

#: The parameters that a learned controller can set.
OUTPUTS = (*RATES, "favour")
_OUTPUT_CODES = np.array([Parameter[name.upper()] for name in OUTPUTS])
#: For each output: its highest value, and the logarithm of that over its lowest.
BOUNDS = (
    (1.0, 2.0),
    (16.0, 5.0),
    (1.0, 4.0),
    (1.0, 3.0),
    (1.0, 6.0),
    (1.0, 4.0),
    (1.0, 6.0),
    (0.2, 9.0),
    (20.0, 6.0),
)
POOLED = tuple(f"mean_{name}" for name in SPECIES_INPUTS)
SIGNALS = tuple(f"signal_{name}" for name in RATES)
#: The weights by which the slow layer says what makes a species deserve offspring.
TASTES = tuple(f"favour_{name}" for name in SPECIES_INPUTS)
_RATES, _FEATURES, _FAVOUR = len(RATES), len(SPECIES_INPUTS), OUTPUTS.index("favour")


def _neurons(layer: Layer) -> list[str]:
    return [str(neuron) for neuron in range(len(layer.time_constants))]


def _channels(layer: Layer, *names: Sequence[str]) -> list[Channel]:
    """What is remembered comes first."""
    landmarks, inputs, outputs = names
    return [
        *channels(Role.LANDMARK, landmarks),
        *channels(Role.HIDDEN, _neurons(layer)),
        *channels(Role.TIME_CONSTANT, _neurons(layer)),
        *channels(Role.INPUT, inputs),
        *channels(Role.OUTPUT, outputs),
    ]


class Learned:
    def __init__(self, weights: Weights) -> None:
        for key in weights:
            if not key.startswith(("population.", "species.")):
                raise SettingError(f"the row {key!r} is for neither the population nor species")
        self._by_species = any(key.startswith("species.") for key in weights)
        self._allots = any(key.startswith("population.output.favour_") for key in weights)
        inputs = (*INPUTS, *POOLED) if self._by_species else tuple(INPUTS)
        outputs = (*RATES, *TASTES) if self._by_species else RATES
        self._upper = layer_of(weights, "population", inputs, outputs)
        self._lower = layer_of(weights, "species", (*SPECIES_INPUTS, *SIGNALS), RATES)
        shown = (*SIGNALS, *TASTES) if self._by_species else RATES
        self._channels = _channels(self._upper, LANDMARKS, inputs, shown)
        self._width = len(self._channels)
        if self._by_species:
            names = (SPECIES_LANDMARKS, tuple(SPECIES_INPUTS), OUTPUTS)
            self._channels += _channels(self._lower, *names)
        self._numbering: tuple[tuple[Channel, ...], Array] | None = None

    def __call__(self, turn: Turn) -> None:
        state = turn.state
        named, numbers = self._numbers(state)
        kept = len(LANDMARKS) + len(self._upper.time_constants)
        memory = recall(state, numbers[:kept], by_species=False)[0]
        if self._by_species:
            kept = len(SPECIES_LANDMARKS) + len(self._lower.time_constants)
            memories = recall(state, numbers[self._width :][:kept], by_species=True)
        else:
            memories = np.zeros((len(state.species), len(SPECIES_LANDMARKS)))
        seen = observe(state, memory[: len(LANDMARKS)], memories[:, : len(SPECIES_LANDMARKS)])
        values, species_values = self._think(seen, memory, memories)
        ids = state.species["id"][: len(species_values)]
        step = stepped(seen.reward, numbers, values, ids, species_values)
        turn.emit(*named, step, self._actions(turn.rules.is_free, values, ids, species_values))

    def _numbers(self, state: State) -> tuple[Sequence[Event], Array]:
        known = state.part(Control).channels
        if self._numbering and self._numbering[0] is known:
            return (), self._numbering[1]
        named, numbers = numbered(known, self._channels)
        self._numbering = None if named else (known, numbers)
        return named, numbers

    def _think(self, seen: Observation, memory: Array, memories: Array) -> tuple[Array, Array]:
        """The values of the population's channels, and a row of those of each species."""
        values = np.empty(self._width)
        values[: len(memory)], values[: len(LANDMARKS)] = memory, seen.landmarks
        _step_population(self._upper, seen.inputs, seen.species_inputs, self._by_species, values)
        if not self._by_species:
            return values, np.empty((0, 0))
        rows = np.empty((len(memories), len(self._channels) - self._width))
        rows[:, : memories.shape[1]] = memories
        rows[:, : len(SPECIES_LANDMARKS)] = seen.species_landmarks
        above, inputs = values[-_RATES - _FEATURES :], np.empty(_FEATURES + _RATES)
        _step_species(self._lower, seen.species_inputs, above, inputs, rows)
        return values, rows

    def _actions(self, is_free: Array, values: Array, ids: Array, rows: Array) -> Event | None:
        free = is_free.take(_OUTPUT_CODES if self._allots else _OUTPUT_CODES[:_RATES]).nonzero()[0]
        if not len(free):
            return None
        parameters = _OUTPUT_CODES.take(free)
        if not self._by_species:
            return ParameterSet(np.full(len(free), NOBODY), parameters, values[-_RATES:].take(free))
        chosen = rows[:, -len(OUTPUTS) :].take(free, axis=1)
        names = parameters[None].repeat(len(ids), 0)
        return ParameterSet(ids.repeat(len(free)), names.ravel(), chosen.ravel())


@inlined
def bounded(output: int, level: float) -> float:
    """Any level gives a value within the output's bounds."""
    most, depth = BOUNDS[output]
    return most * maths.exp(-depth * maths.sigmoid(-level))


@inlined
def _parts(layer: Layer, values: Array, landmarks: int, inputs: int) -> tuple[Array, ...]:
    """The hidden state, time constants, inputs and outputs among a step's values."""
    count = len(layer.time_constants)
    first_input = landmarks + 2 * count
    return (
        values[landmarks : landmarks + count],
        values[landmarks + count : first_input],
        values[first_input : first_input + inputs],
        values[first_input + inputs :],
    )


@compiled
def _step_population(
    layer: Layer, seen: Array, species_seen: Array, by_species: bool, values: Array
) -> None:
    """Step the slow layer. Where species have a layer, it also sees the means of their inputs."""
    width = len(seen) + by_species * _FEATURES
    hidden, times, inputs, outputs = _parts(layer, values, len(LANDMARKS), width)
    for at in range(len(seen)):
        inputs[at] = seen[at]
    for feature in range(width - len(seen)):  # a mean suits any number and order of species
        total = 0.0
        for row in range(len(species_seen)):
            total += species_seen[row, feature]
        inputs[len(seen) + feature] = total / len(species_seen)
    step_layer(layer, inputs, hidden, times, outputs)
    if not by_species:
        for rate in range(_RATES):
            outputs[rate] = bounded(rate, outputs[rate])


@compiled
def _step_species(layer: Layer, seen: Array, above: Array, inputs: Array, rows: Array) -> None:
    """Step the fast layer for each species. `inputs` is scratch.

    `above` is what the slow layer sent: a signal for each rate, and then the weight with which each
    input of a species counts toward its favour.
    """
    for row in range(len(rows)):
        hidden, times, own, outputs = _parts(layer, rows[row], len(SPECIES_LANDMARKS), _FEATURES)
        appeal = 0.0
        for at in range(_FEATURES):
            inputs[at] = own[at] = seen[row, at]
            appeal += above[_RATES + at] * (own[at] - 0.5)
        for rate in range(_RATES):
            inputs[_FEATURES + rate] = 2.0 * maths.sigmoid(above[rate]) - 1.0
        step_layer(layer, inputs, hidden, times, outputs[:_RATES])
        for rate in range(_RATES):
            outputs[rate] = bounded(rate, above[rate] + outputs[rate])
        outputs[_FAVOUR] = bounded(_FAVOUR, appeal)
