"""Which children of each species its strategy breeds, and whose structure they get."""

from typing import NamedTuple

from ...codes import NOBODY, Origin, Parameter
from ...fold.strategies import Strategies
from ...genes import Genes, node_span
from ...numeric.arrays import Array
from ...numeric.jit import as_int, inlined, unchecked
from ...numeric.records import Record
from ...state import Population, State
from ..stages import Parents, Ranking

_CHILDREN_MIN = 5  # the centre, and two pairs to rank


class Brood(Record):
    """The samples of one species, which are the last of its children."""

    row: int  # of the species
    first: int  # the row of the first child, which is the centre
    count: int


class Elders(NamedTuple):
    """The generation that breeds, and the latest samples, which may be of an earlier one."""

    first_id: int
    origin: Array
    sample_id: Array
    sample_species_id: Array

    @classmethod
    def of(cls, state: State, parents: Population) -> "Elders":
        samples = state.part(Strategies).samples
        return cls(parents.first_id, parents.origin, samples.genome_id, samples.species_id)


@inlined
def _sample_count(species: Array, rates: Array, row: int) -> int:
    """It is odd, or 0."""
    share = rates[row, Parameter.STRATEGY_SHARE.value]
    count = int(share * (species[row].offspring - species[row].elites) + 0.5)
    count -= 1 - count % 2
    return count if count >= _CHILDREN_MIN and rates[row, Parameter.MUTATION_RATE.value] else 0


@inlined
def centre_of(elders: Elders, species_id: int) -> int:
    """The position among the samples of a species' centre, or NOBODY if that is not an elder."""
    for at in range(len(elders.sample_id)):
        if elders.sample_species_id[at] == species_id:
            return (
                at if 0 <= elders.sample_id[at] - elders.first_id < len(elders.origin) else NOBODY
            )
    return NOBODY


@unchecked
def claim_children(species: Array, ranking: Ranking, elders: Elders, parents: Parents) -> None:
    """Make the last children of each species samples, with the structure of its centre.

    If a child of the other operators leads the species, the centre moves to that one.
    """
    stop = 0
    for row in range(len(species)):
        stop += species[row].offspring
        count = _sample_count(species, ranking.rates, row)
        if not count:
            continue
        leader = ranking.members[ranking.groups[row].start]
        origin, centre = elders.origin[leader], centre_of(elders, as_int(species[row].id))
        is_bred = origin == Origin.CLONE or origin == Origin.CROSSOVER or origin == Origin.OFFSHOOT
        moves = is_bred or centre == NOBODY
        model_id = elders.first_id + leader if moves else elders.sample_id[centre]
        for child in range(stop - count, stop):
            parents.origin[child] = Origin.SAMPLE
            parents.parent_id[child] = parents.mate_id[child] = model_id


@unchecked
def list_broods(species: Array, rates: Array, genes: Genes, broods: Array) -> tuple[int, int, bool]:
    """Once the children are born. `broods` has room for each species.

    Returns the count of broods, the count of samples, and whether any neuron of those has no bias.
    """
    stop = found = samples = 0
    lacks_bias = False
    for row in range(len(species)):
        stop += species[row].offspring
        count = _sample_count(species, rates, row)
        if count:
            broods[found].row, broods[found].first, broods[found].count = row, stop - count, count
            found, samples = found + 1, samples + count
            for node in genes.nodes[node_span(genes, stop - count)]:
                lacks_bias |= not node.has_bias
    return found, samples, lacks_bias
