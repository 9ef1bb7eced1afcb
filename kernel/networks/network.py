"""Networks as Python code meets them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import SettingError
from ..genes import Genes, Genome
from ..jit import compiled
from ..state import Setup
from .programs import Programs, lay_out
from .stepping import output, step_lane


class Lineage(NamedTuple):
    """The genomes that a set of networks came from."""

    genes: Genes
    indices: Array
    first_id: int


class Network:
    """One genome's network. If it has loops or LTC neurons, it remembers between calls."""

    def __init__(self, programs: Programs, index: int, lineage: Lineage) -> None:
        self._programs = programs
        self._index = index
        self._lineage = lineage
        self._values = programs.new_values(1)

    @property
    def inputs(self) -> int:
        return self._programs.inputs

    @property
    def outputs(self) -> int:
        return len(self._programs.output_defaults)

    @property
    def genome_id(self) -> int:
        return self._lineage.first_id + int(self._lineage.indices[self._index])

    @property
    def genome(self) -> Genome:
        genes, indices, _ = self._lineage
        return Genome.of(self.genome_id, genes, indices[self._index])

    def activate(self, inputs: ArrayLike) -> Array:
        """The outputs for one row of inputs, or for several rows taken one after another."""
        rows = as_rows(inputs, self.inputs)
        outputs = np.empty((len(rows), self.outputs))
        _run_sequence(self._programs, self._index, self._values, rows, outputs)
        return outputs if np.ndim(inputs) == 2 else outputs[0]

    def reset(self) -> None:
        """Forget, as at the start of an episode."""
        self._values.fill(0.0)

    def alone(self) -> "Networks":
        """This network as a set of one, which a task can evaluate."""
        genes, indices, first_id = self._lineage
        own = slice(self._index, self._index + 1)
        programs = self._programs._replace(
            step_offsets=self._programs.step_offsets[self._index : self._index + 2],
            output_slots=self._programs.output_slots[own],
        )
        return Networks(programs, Lineage(genes, indices[own], first_id))

    def __repr__(self) -> str:
        genome = self.genome
        return (
            f"<Network of genome {genome.id}: {self.inputs} inputs, {self.outputs} outputs, "
            f"{len(genome.nodes)} neurons, {len(genome.connections)} connections>"
        )


class Networks(Sequence[Network]):
    """Many networks, laid out together so that compiled code can run them all."""

    def __init__(self, programs: Programs, lineage: Lineage) -> None:
        self.programs = programs
        self.lineage = lineage

    @classmethod
    def build(cls, lineage: Lineage, setup: Setup, output_defaults: Array) -> "Networks":
        return cls(lay_out(lineage.genes, lineage.indices, setup, output_defaults), lineage)

    @property
    def genome_ids(self) -> Array:
        return self.lineage.indices + self.lineage.first_id

    def __len__(self) -> int:
        return len(self.lineage.indices)

    def __iter__(self) -> Iterator[Network]:
        return (Network(self.programs, index, self.lineage) for index in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Network: ...
    @overload
    def __getitem__(self, index: slice) -> list[Network]: ...
    def __getitem__(self, index: int | slice) -> Network | list[Network]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        return Network(self.programs, chosen, self.lineage)


def as_rows(inputs: ArrayLike, width: int) -> Array:
    rows = np.array(inputs, np.float64, order="C", ndmin=2)
    if rows.ndim != 2 or rows.shape[1] != width:
        given = rows.shape[1] if rows.ndim == 2 else f"an array of shape {rows.shape}"
        raise SettingError(f"the network takes {width} inputs, but was given {given}")
    return rows


@compiled
def _run_sequence(
    programs: Programs, network: int, values: Array, rows: Array, outputs: Array
) -> None:
    for row in range(len(rows)):
        for slot in range(programs.inputs):
            values[slot, 0] = rows[row, slot]
        step_lane(programs, network, values, 0)
        for which in range(outputs.shape[1]):
            outputs[row, which] = output(programs, network, which, values, 0)
