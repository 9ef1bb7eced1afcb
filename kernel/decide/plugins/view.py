"""What a user's stage is shown of a generation, and the memory that it may keep."""

import functools
from typing import Any

import numpy as np

from ...errors import SettingError
from ...fold.arrays import DIMENSIONS_MAX, INTEGER_MAX, Arrays, ArrayWritten
from ...genes import Genome
from ...limits import ARRAY_VALUES_MAX, ARRAYS_MAX, TEXT_MAX
from ...networks.network import GenomeSelection, Networks
from ...numeric.arrays import Array, frozen, within
from ...numeric.rng import Purpose, Random
from ...state import Population
from ..stages import Ranking, Turn

#: Arrays with such names belong to the kernel's own stages.
RESERVED = "evotape."


class StageView:
    """A generation in columns, with a row for each genome. Only `memory` may be changed."""

    def __init__(self, turn: Turn, population: Population, purpose: int) -> None:
        state = self.state = turn.state
        self._population, self._output_defaults = population, turn.rules.output_defaults
        self.settings = turn.rules.settings
        self.generation = state.generation
        self.ids, self.fitness = population.ids, population.fitness
        self.species_id = population.species_id
        #: The only source of chance that keeps a run repeatable.
        self.random = Random(state.seed, state.generation, purpose)
        #: Numbers and arrays by name. The tape keeps them for later stages and generations.
        self.memory: dict[str, Any] = {
            name: array.copy() if array.ndim else array.item()
            for name, array in state.part(Arrays).by_name.items()
            if not name.startswith(RESERVED)
        }

    def __len__(self) -> int:
        return len(self._population)

    @functools.cached_property
    def scores(self) -> Array:
        """The fitness, negated if the task minimises, so that higher is always better."""
        return frozen(self.fitness * self.state.setup.sign)

    @functools.cached_property
    def sizes(self) -> Array:
        """Each genome's node and connection genes together."""
        genes = self._population.genes
        return frozen(genes.node_counts + genes.connection_counts)

    @functools.cached_property
    def genomes(self) -> tuple[Genome, ...]:
        return tuple(self._population)

    @functools.cached_property
    def networks(self) -> Networks:
        population = self._population
        rows = np.arange(len(population))
        genomes = GenomeSelection(
            population.genes, rows, population.first_id, False, population.formulas
        )
        return Networks.build(genomes, self.state.setup, self._output_defaults)

    def memory_written(self) -> ArrayWritten | None:
        """The events for what the stage has changed in its memory, if it has."""
        if not isinstance(self.memory, dict):
            raise SettingError(f"its memory must stay a dict, and not {self.memory!r:.60}")
        old = {
            k: v for k, v in self.state.part(Arrays).by_name.items() if not k.startswith(RESERVED)
        }
        new = {_checked_name(name): _as_array(name, value) for name, value in self.memory.items()}
        if len(new) > ARRAYS_MAX or sum(array.size for array in new.values()) > ARRAY_VALUES_MAX:
            raise SettingError(
                f"its memory may hold {ARRAYS_MAX:,} arrays, of {ARRAY_VALUES_MAX:,} values in all"
            )
        return ArrayWritten.between(old, new) or None


class SelectionView(StageView):
    """What the choice of parents is shown. Elites are copied already, and are not counted here."""

    def __init__(self, turn: Turn, ranking: Ranking) -> None:
        super().__init__(turn, turn.state.population, Purpose.OWN_SELECTION)
        species, groups = self.state.species, ranking.groups
        ids, bred = species["id"].tolist(), species["offspring"] - species["elites"]
        #: Each genome's rank from 0 to 1, less its complexity penalty. Higher is better.
        self.standing = frozen(ranking.standing.view())
        #: For each species that breeds, the rows of its members, with the best first.
        self.members: dict[int, list[int]] = {
            species_id: ranking.members[start : start + size].tolist()
            for species_id, start, size in zip(ids, groups["start"], groups["size"], strict=True)
        }
        #: For each child that needs parents, the species that it was allotted to.
        self.children: tuple[int, ...] = tuple(species["id"].repeat(bred).tolist())


def _checked_name(name: object) -> str:
    if not (isinstance(name, str) and name.isprintable() and len(name) <= TEXT_MAX):
        raise SettingError(f"a key of its memory must be a name, not {name!r:.80}")
    if name.startswith(RESERVED):
        raise SettingError(f"a key of its memory must not start with {RESERVED!r}")
    return name


def _as_array(name: str, value: Any) -> Array:
    array = numbers_in(value)
    if array is None or array.ndim > DIMENSIONS_MAX:
        raise SettingError(
            f"memory[{name!r}] must be a number, or an array of at most {DIMENSIONS_MAX} "
            f"dimensions, and not {value!r:.60}"
        )
    if array.dtype.kind in "iu" and not within(array.ravel(), -INTEGER_MAX, INTEGER_MAX + 1):
        raise SettingError(f"memory[{name!r}] has a whole number beyond 2**53")
    return array.astype({"f": np.float64, "b": np.bool_}.get(array.dtype.kind, np.int64))


def numbers_in(value: Any) -> Array | None:
    """The value as an array, or None if it is not made of real numbers alone."""
    try:
        array = np.array(value)
    except (TypeError, ValueError):  # such as lists of unequal lengths
        return None
    return array if array.dtype.kind in "biuf" and not np.ma.is_masked(value) else None
