"""Networks as Python code meets them."""

import functools
import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from ..errors import SettingError
from ..formats.svg import draw_genome
from ..genes import Genes, Genome
from ..genes.formulas import Formulas
from ..genes.moments import Moments, add_rows
from ..numeric.arrays import Array, filled, offsets_of
from ..numeric.jit import inlined, unchecked, unchecked_and_brief
from ..numeric.python_rows import read_row
from ..state import Setup
from .programs import Programs, lay_out
from .stepping import output, step_lane, step_rows

ROWS_AT_ONCE = 256  # so that a network's values stay in the first-level cache
PLAIN_ROWS = {list, tuple}
_empty = np.empty


class GenomeSelection(NamedTuple):
    """The genomes that a set of networks came from."""

    genes: Genes
    indices: Array
    first_id: int
    is_painter: bool = False  # the genomes painted these networks, and do not describe them
    formulas: Formulas = ()  # of the activations that their run defined


#: Networks that users pickled under format 1 name the class so.
Lineage = GenomeSelection


class Network:
    """One genome's network. If it has loops or LTC neurons, it remembers between calls."""

    #: Of a champion or a saved network: what its task says it needs in order to be used.
    context: Mapping[str, Any] = MappingProxyType({})
    #: Of a champion: what the task calls its inputs and outputs.
    port_names: Sequence[str] = ()

    def __init__(self, networks: "Networks", index: int) -> None:
        # One is made for every evaluation, so it holds no more than this.
        self._networks = networks
        self._index = index

    @property
    def inputs(self) -> int:
        return self._networks.programs.inputs

    @property
    def outputs(self) -> int:
        return len(self._programs.output_defaults)

    @property
    def _programs(self) -> Programs:
        return self._networks.programs

    @property
    def _memory(self) -> Array:
        return self._networks.memory

    @property
    def genome_id(self) -> int:
        genomes = self._networks.genomes
        return genomes.first_id + int(genomes.indices[self._index])

    @property
    def genome(self) -> Genome:
        genomes = self._networks.genomes
        return Genome.of(
            self.genome_id, genomes.genes, genomes.indices[self._index], genomes.formulas
        )

    @property
    def has_memory(self) -> bool:
        """Whether its outputs can depend on earlier inputs."""
        return self._networks.programs.remembers.item(self._index)  # type: ignore[no-any-return]

    @property
    def workings(self) -> tuple[Programs, int, Array]:
        """For compiled code: the programs, its position among them, and its values."""
        return self._programs, self._index, self._memory[self._index]

    def activate(self, inputs: ArrayLike) -> Array:
        """The outputs for one row of inputs, or for several rows taken one after another."""
        # Nearly all the time of a small network goes to Python. The usual kinds of row are written
        # straight into its first slots. All else takes the long way, with its errors.
        row: Any = inputs
        if type(row) in PLAIN_ROWS:
            programs, memory, _, count = self._networks.shortcuts
            outputs = _empty(count)
            if _step_on_row(programs, self._index, memory, row, outputs):
                return outputs
        elif type(row) is np.ndarray and row.ndim == 1:
            programs, memory, first_slots, count = self._networks.shortcuts
            if len(row) == programs.inputs and row.dtype.kind in "fiub":
                first_slots[self._index], outputs = row, _empty(count)
                _step_in_place(programs, self._index, memory, outputs)
                return outputs
        return self._activate_rows(inputs)

    def reset(self) -> None:
        """Forget, as at the start of an episode."""
        self._memory[self._index] = 0.0

    def alone(self) -> "Networks":
        """This network as a set of one, which a task can evaluate."""
        genomes, own = self._networks.genomes, slice(self._index, self._index + 1)
        programs = self._networks.programs
        programs = programs._replace(
            step_offsets=programs.step_offsets[self._index : self._index + 2],
            output_slots=programs.output_slots[own],
            remembers=programs.remembers[own],
        )
        return Networks(programs, genomes._replace(indices=genomes.indices[own]))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has a memory of its own, which starts out empty."""
        described = {"context": dict(self.context), "port_names": self.port_names}
        return Network, (self.apart(), 0), described

    def apart(self) -> "Networks":
        """As `alone`, but with copies of its own rows, so that it keeps no other network's."""
        programs, genomes = (alone := self.alone()).programs, alone.genomes
        steps = programs.steps[slice(*programs.step_offsets)].copy()
        first, stop = steps["first_link"].min(initial=2**31 - 1), steps["stop_link"].max(initial=0)
        steps["first_link"] -= first
        steps["stop_link"] -= first
        offsets, links = np.array([0, len(steps)]), programs.links[first:stop].copy()
        genes, indices = genomes.genes.only(genomes.indices[0]), np.zeros(1, np.int64)
        return Networks(
            programs._replace(steps=steps, step_offsets=offsets, links=links).sealed(),
            genomes._replace(genes=genes, indices=indices, first_id=self.genome_id),
        )

    def __repr__(self) -> str:
        genome = self.genome
        return (
            f"<Network of genome {genome.id}: {self.inputs} inputs, {self.outputs} outputs, "
            f"{len(genome.nodes)} neurons, {len(genome.connections)} connections>"
        )

    def _repr_svg_(self) -> str | None:
        """For notebooks. A painted network has no genes to draw."""
        if self._networks.genomes.is_painter:
            return None
        return draw_genome(self.genome, self.inputs, self.outputs, self.port_names)

    def _activate_rows(self, inputs: ArrayLike) -> Array:
        networks, index = self._networks, self._index
        programs = networks.programs
        rows = _as_rows(inputs, programs.inputs)
        outputs = _empty((len(rows), len(programs.output_defaults)))
        if programs.remembers.item(index):
            _step_each(programs, filled(len(rows), index, np.int64), networks.memory, rows, outputs)
        elif lanes := min(len(rows), ROWS_AT_ONCE):
            _step_all_rows(
                programs, index, programs.new_values(lanes), _empty(lanes), rows, outputs
            )
        return outputs if len(rows) != 1 or np.ndim(inputs) == 2 else outputs[0]


class _WatchedNetwork(Network):
    """It takes note of its inputs."""

    def activate(self, inputs: ArrayLike) -> Array:
        outputs = super().activate(inputs)
        add_rows(self._networks.watched[self._index], _as_rows(inputs, self.inputs))
        return outputs


class Networks(Sequence[Network]):
    """Many networks, laid out together so that compiled code can run them all."""

    #: For some positions, the moments of all that the network there has been given.
    watched: Mapping[int, Moments] = MappingProxyType({})

    #: Whether the run uses scores by case, so that a task need not list them in vain.
    wants_cases = False

    def __init__(self, programs: Programs, genomes: GenomeSelection) -> None:
        self.programs = programs
        self.genomes = genomes

    @classmethod
    def build(cls, genomes: GenomeSelection, setup: Setup, output_defaults: Array) -> "Networks":
        return cls(
            lay_out(genomes.genes, genomes.indices, setup, output_defaults, genomes.formulas),
            genomes,
        )

    @property
    def genome_ids(self) -> Array:
        return self.genomes.indices + self.genomes.first_id

    @functools.cached_property
    def memory(self) -> Array:
        """Each network's values, whether it is stepped alone or with the others."""
        return np.zeros((len(self.genomes.indices), self.programs.height, 1))

    @functools.cached_property
    def shortcuts(self) -> tuple[Programs, Array, Array, int]:
        """What `Network.activate` needs, in a plain tuple, which is the quickest to take apart.

        After the programs and the memory come each network's input slots, and the count of outputs.
        """
        programs, memory = self.programs, self.memory
        return programs, memory, memory[:, : programs.inputs, 0], len(programs.output_defaults)

    def activate(self, rows: ArrayLike, alive: ArrayLike | None = None) -> Array:
        """Step every network on its own row, or only those `alive`: a mask, or positions.

        Rows are in the order of the networks stepped. With a mask there may instead be a row for
        every network, and then those not alive get outputs of 0.
        """
        inputs, (which, is_mask) = _as_rows(rows, self.programs.inputs), self._choose(alive)
        if is_mask and len(which) < len(inputs) == len(self):
            outputs = np.zeros((len(self), len(self.programs.output_defaults)))
            outputs[which] = self.activate(inputs[which], which)
            return outputs
        if len(inputs) != len(which):
            raise SettingError(
                f"{len(which)} networks need a row each, but there are {len(inputs)}"
            )
        outputs = np.empty((len(which), len(self.programs.output_defaults)))
        _step_each(self.programs, which, self.memory, inputs, outputs)
        for position, moments in self.watched.items():
            add_rows(moments, inputs[which == position])
        return outputs

    def note_inputs(self, rows: Array) -> None:
        """For a task that steps the networks in compiled code: all were given these rows."""
        for moments in self.watched.values():
            add_rows(moments, np.array(rows, np.float64, order="C"))

    def reset(self, which: ArrayLike | None = None) -> None:
        """Make all forget, or those given by a mask or by positions."""
        self.memory[self._choose(which)[0]] = 0.0

    def repeated(self, times: int) -> "Networks":
        """All of the networks, and then all again, each copy with its own memory."""
        offsets, slots = self.programs.step_offsets, self.programs.output_slots
        steps = self.programs.steps[offsets[0] : offsets[-1]]
        programs = self.programs._replace(
            steps=np.tile(steps, times),
            step_offsets=offsets_of(np.tile(np.diff(offsets), times)),
            output_slots=np.tile(slots, (times, 1)),
            remembers=np.tile(self.programs.remembers, times),
        )
        genomes = self.genomes._replace(indices=np.tile(self.genomes.indices, times))
        return Networks(programs.sealed(), genomes)

    def __len__(self) -> int:
        return len(self.genomes.indices)

    def __iter__(self) -> Iterator[Network]:
        kinds = [Network] * len(self.genomes.indices)
        for index in self.watched:
            kinds[index] = _WatchedNetwork
        return map(operator.call, kinds, itertools.repeat(self), itertools.count())

    def _at(self, index: int) -> Network:
        return (_WatchedNetwork if index in self.watched else Network)(self, index)

    @overload
    def __getitem__(self, index: int) -> Network: ...
    @overload
    def __getitem__(self, index: slice) -> list[Network]: ...
    def __getitem__(self, index: int | slice) -> Network | list[Network]:
        chosen = range(len(self))[index]
        return [self[at] for at in chosen] if isinstance(chosen, range) else self._at(chosen)

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            _unpickle,
            (self.programs, self.genomes),
            {"watched": dict(self.watched), "wants_cases": self.wants_cases},
        )

    def __repr__(self) -> str:
        return f"<{len(self)} networks>"

    def _choose(self, chosen: ArrayLike | None) -> tuple[Array, bool]:
        """Their positions, and whether they were given as a mask."""
        everyone, given = np.arange(len(self)), np.asarray(chosen)
        if chosen is None or given.size == 0:
            return everyone[: None if chosen is None else 0], False
        try:
            which = everyone[given].reshape(-1)
        except IndexError as error:
            raise SettingError(f"there are {len(self)} networks to choose from: {error}") from None
        if given.dtype != np.bool_ and len(which) and np.bincount(which).max() > 1:
            raise SettingError("a network is chosen twice; a mask must be of booleans, not 0 and 1")
        return which, given.dtype == np.bool_


def _unpickle(programs: Programs, genomes: GenomeSelection) -> Networks:
    return Networks(programs.sealed(), genomes)


def _as_rows(inputs: ArrayLike, width: int) -> Array:
    try:
        rows = np.array(inputs, np.float64, order="C", ndmin=2)
    except (TypeError, ValueError) as error:
        raise SettingError(f"the network takes rows of {width} numbers: {error}") from None
    if rows.ndim != 2 or rows.shape[1] != width:
        given = rows.shape[1] if rows.ndim == 2 else f"an array of shape {rows.shape}"
        raise SettingError(f"the network takes {width} inputs, but was given {given}")
    return rows


@inlined
def _step(programs: Programs, network: int, values: Array, outputs: Array) -> None:
    step_lane(programs, network, values, 0)
    for which in range(len(outputs)):
        outputs[which] = output(programs, network, which, values, 0)


@unchecked_and_brief
def _step_on_row(
    programs: Programs, network: int, memory: Array, row: object, outputs: Array
) -> bool:
    """False, with no step taken, unless this list or tuple has a number for each input."""
    if not read_row(row, programs.inputs, memory[network]):
        return False
    _step(programs, network, memory[network], outputs)
    return True


@unchecked_and_brief
def _step_in_place(programs: Programs, network: int, memory: Array, outputs: Array) -> None:
    """Its inputs are in place."""
    _step(programs, network, memory[network], outputs)


@unchecked
def _step_each(
    programs: Programs, which: Array, memory: Array, rows: Array, outputs: Array
) -> None:
    """For each row in turn, step the network that `which` names, with its own memory."""
    for row in range(len(rows)):
        values = memory[which[row]]
        for slot in range(programs.inputs):
            values[slot, 0] = rows[row, slot]
        _step(programs, which[row], values, outputs[row])


@unchecked
def _step_all_rows(
    programs: Programs, network: int, values: Array, sums: Array, rows: Array, outputs: Array
) -> None:
    """Answer many rows with a network that has no memory, a block of rows at a time."""
    for start in range(0, len(rows), len(sums)):
        lanes = min(len(sums), len(rows) - start)
        for lane in range(lanes):
            for slot in range(programs.inputs):
                values[slot, lane] = rows[start + lane, slot]
        step_rows(programs, network, values, sums)
        for lane in range(lanes):
            for which in range(outputs.shape[1]):
                outputs[start + lane, which] = output(programs, network, which, values, lane)
