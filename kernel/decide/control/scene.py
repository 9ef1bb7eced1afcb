"""A generation as the compiled code that observes it takes it."""

from typing import NamedTuple

from ...genes import Genes
from ...numeric import maths
from ...numeric.arrays import Array
from ...numeric.jit import inlined
from ...state import State

FITNESS_MAX = 1e150  # a larger one counts as this, so that no difference overflows


class Scene(NamedTuple):
    genes: Genes
    origin: Array
    parent_id: Array
    species_id: Array
    fitness: Array
    validation: Array
    costs: Array  # the fitnesses in order, signed so that the lower is the better, with NaN last
    first_parent_id: int
    parent_genes: Genes
    parent_fitness: Array
    species: Array
    sign: float
    generation: int
    innovations: int

    @classmethod
    def of(cls, state: State) -> "Scene":
        born, parents, sign = state.population, state.parents, state.setup.sign
        costs = born.fitness * -sign
        costs.sort()
        return cls(
            born.genes,
            born.origin,
            born.parent_id,
            born.species_id,
            born.fitness,
            born.validation,
            costs,
            parents.first_id,
            parents.genes,
            parents.fitness,
            state.species,
            sign,
            state.generation,
            state.registry.stop,
        )


@inlined
def score_of(scene: Scene, row: int) -> float:
    """A genome's fitness, signed so that the higher is the better."""
    return scene.sign * scene.fitness[row]  # type: ignore[no-any-return]


@inlined
def parent_score_of(scene: Scene, row: int) -> float:
    """The same for its parent, which must be of the generation before."""
    return scene.sign * scene.parent_fitness[scene.parent_id[row] - scene.first_parent_id]  # type: ignore[no-any-return]


@inlined
def nth_best(scene: Scene, nth: int) -> float:
    """A score within FITNESS_MAX, or NaN. It is never -0, which sorts among 0 as the CPU likes."""
    return maths.clip(-scene.costs[nth], -FITNESS_MAX, FITNESS_MAX) + 0.0
