"""Substrate encoding: a genome paints the weights between nodes that fill a hypercube."""

import functools
import itertools
import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from ..codes import Activation, Aggregation, NodeKind, Recurrence
from ..errors import SettingError
from ..limits import GENES_MAX
from ..numeric import maths
from ..numeric.arrays import Array, frozen
from ..numeric.jit import compiled
from ..settings.checks import list_of, one_of, whole
from ..task import Actuator, Sensor
from .network import Network, Networks
from .programs import Link, Programs, Step
from .stepping import output, step_rows

_DEAD_ZONE = 0.2  # of a painter's output, on a scale from -1 to 1, that gives no link
_WEIGHT_MAX = 3.0


def _layers(value: Any) -> tuple[tuple[int, ...], ...]:
    shapes = list_of(list_of(whole(1, 1_000_000), 1, 8), 2)
    return shapes("a substrate's layers", value)  # type: ignore[no-any-return]


def _activation(value: Any) -> str:
    return str(one_of(Activation.labels())("a substrate's output_activation", value))


@attrs.frozen(slots=False)
class Substrate:
    """Layers of nodes, each a grid over [-1, 1] in every dimension, from inputs to outputs.

    The painter sees where a link starts and ends, and has an output for each pair of layers.
    """

    layers: tuple[tuple[int, ...], ...] = attrs.field(converter=_layers)
    output_activation: str = attrs.field(default="sigmoid", converter=_activation)

    def __attrs_post_init__(self) -> None:
        if self._links > GENES_MAX:
            raise SettingError(f"a substrate may have at most {GENES_MAX:,} links")

    @property
    def sizes(self) -> list[int]:
        return [math.prod(shape) for shape in self.layers]

    @property
    def sensors(self) -> tuple[Sensor, ...]:
        """The painter's."""
        return tuple(Sensor(name, self._dimensions) for name in ("source", "target", "offset"))

    @property
    def actuators(self) -> tuple[Actuator, ...]:
        """The painter's. One that it does not use paints no links."""
        return tuple(Actuator(f"layer_{n}", default=0.5) for n in range(1, len(self.layers)))

    @property
    def _links(self) -> int:
        return sum(a * b for a, b in itertools.pairwise(self.sizes))

    @property
    def _dimensions(self) -> int:
        return max(map(len, self.layers))

    @functools.cached_property
    def _coordinates(self) -> list[Array]:
        """For each layer, a row per dimension and a column per node."""
        grids = []
        for shape in self.layers:
            cells = np.indices(shape).reshape(len(shape), -1)
            spans = np.array(shape)[:, None] - 1
            grid = np.zeros((self._dimensions, cells.shape[1]))
            grid[: len(shape)] = (2 * cells - spans) / np.maximum(spans, 1)
            grids.append(frozen(grid))
        return grids

    def paint(self, painter: Network) -> Network:
        """The network that `painter` describes. It may have evolved at another resolution."""
        wanted = (3 * self._dimensions, len(self.actuators))
        if (painter.inputs, painter.outputs) != wanted:
            raise SettingError(
                f"this substrate needs a painter with {wanted[0]} inputs and {wanted[1]} outputs, "
                f"not {painter.inputs} and {painter.outputs}"
            )
        sizes, alone = self.sizes, painter.alone()
        steps = Step.zeros(sum(sizes[1:]))
        steps["slot"] = np.arange(sizes[0], sum(sizes))
        steps["response"] = steps["time_constant"] = 1.0
        steps["kind"], steps["aggregation"] = NodeKind.HIDDEN, Aggregation.SUM
        steps["activation"] = Activation.TANH
        steps["activation"][-sizes[-1] :] = Activation[self.output_activation.upper()]
        links, link, first_slot = Link.empty(self._links), 0, 0
        for layer, (sources, targets) in enumerate(itertools.pairwise(self._coordinates)):
            fed = steps[first_slot + sizes[layer] - sizes[0] :]
            scratch = alone.programs.new_values(sizes[layer]), np.empty(sizes[layer])
            layers = _LayerPair(layer, first_slot, sources, targets)
            link = _paint(alone.programs, layers, scratch, fed, links, link)
            first_slot += sizes[layer]
        painted = Programs(
            steps=steps,
            step_offsets=np.array([0, len(steps)], np.int64),
            links=links[:link],
            output_slots=steps["slot"][None, -sizes[-1] :].copy(),
            remembers=np.zeros(1, np.bool_),
            output_defaults=np.zeros(sizes[-1]),
            inputs=sizes[0],
            slots=sum(sizes),
            pending=0,
            recurrence=Recurrence.NONE.value,
        )
        return Networks(painted.sealed(), alone.genomes._replace(is_painter=True))[0]


class _LayerPair(NamedTuple):
    number: int  # which is also that of the painter's output for it
    first_slot: int  # of the sources
    sources: Array  # their coordinates
    targets: Array


@compiled
def _paint(
    painter: Programs,
    layers: _LayerPair,
    scratch: tuple[Array, Array],
    steps: Array,
    links: Array,
    link: int,
) -> int:
    """Write the links into each target, and return where the next ones go."""
    (layer, first_slot, sources, targets), (values, sums) = layers, scratch
    dimensions, source_count = sources.shape
    for target in range(targets.shape[1]):
        for axis in range(dimensions):
            for source in range(source_count):
                values[axis, source] = sources[axis, source]
                values[dimensions + axis, source] = targets[axis, target]
                values[2 * dimensions + axis, source] = (
                    targets[axis, target] - sources[axis, source]
                )
        step_rows(painter, 0, values, sums)
        steps[target].first_link = link
        for source in range(source_count):
            signed = maths.clip(2.0 * output(painter, 0, layer, values, source) - 1.0, -1.0, 1.0)
            strength = (abs(signed) - _DEAD_ZONE) * (_WEIGHT_MAX / (1.0 - _DEAD_ZONE))
            if strength > 0.0:
                links[link].slot = first_slot + source
                links[link].weight = strength if signed > 0.0 else -strength
                link += 1
        steps[target].stop_link = link
    return link
