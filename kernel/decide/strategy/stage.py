"""The sampling stage: a share of each species' children are drawn around its strategy's centre.

One child is the centre itself. Now and then it gets a graft, which leaves its outputs as they are,
and the next generation's samples have the new genes too.
"""

import numpy as np

from ...codes import Origin, Parameter
from ...fold.strategies import NOISE_GRID, StrategySet, WeightsSampled
from ...numeric.arrays import Array, filled
from ...numeric.jit import on_stack, unchecked
from ...numeric.records import as_array
from ...numeric.rng import STREAM, Key, Purpose, keyed, normal, nth_uniform, seek
from ..mutation.grafts import restructure_centre
from ..mutation.operators import Op
from ..mutation.stage import Mutation
from ..mutation.workspace import Workspace
from ..rules import Rules
from ..stages import Parents, Ranking, Turn
from .broods import Brood, Elders, claim_children, list_broods
from .learning import next_strategies


class Sampling:
    def __init__(self, rules: Rules, mutation: Mutation) -> None:
        self._mutation, self._settings = mutation, as_array(rules.settings.strategy)

    def claim(self, turn: Turn, ranking: Ranking, parents: Parents) -> Parents:
        state = turn.state
        claim_children(state.species, ranking, Elders.of(state, state.population), parents)
        return parents

    def __call__(self, turn: Turn, ranking: Ranking) -> None:
        state, born = turn.state, turn.state.population
        broods = Brood.empty(len(state.species))
        count, samples, lacks_bias = list_broods(state.species, ranking.rates, born.genes, broods)
        if not count:
            return
        if lacks_bias:
            self._mutation.give_biases(turn, (born.origin == Origin.SAMPLE.value).nonzero()[0])
        broods = broods[:count]
        turn.emit(strategies := next_strategies(turn, ranking, broods, self._settings))
        turn.emit(self._sampled(turn, broods, strategies, samples))
        key = state.seed, state.generation, Purpose.GROWTH
        for brood in broods[: _keep_growing(key, ranking.rates, broods)]:
            self._restructure(turn, int(brood["first"]), ranking.rates[brood["row"]])

    def _sampled(
        self, turn: Turn, broods: Array, strategies: StrategySet, count: int
    ) -> WeightsSampled:
        state, operator = turn.state, self._mutation.number_of(turn, Op.SAMPLE_WEIGHTS)
        ids, owners = np.empty(count, np.int64), np.empty(count, np.int32)
        signs, lengths = np.empty(count, np.int8), np.empty(count, np.int32)
        of_broods = broods, strategies.species_id, strategies.length
        size = _list_samples(state.population.first_id, of_broods, (ids, owners, signs, lengths))
        noise = np.empty(size, np.int8)
        _draw_noise((state.seed, state.generation, Purpose.SAMPLING), noise)
        operators = filled(count, operator, np.int32)
        return WeightsSampled.made(ids, operators, owners, signs, lengths, noise)

    def _restructure(self, turn: Turn, centre: int, rates: Array) -> None:
        born = turn.state.population

        def work(workspace: Workspace) -> None:
            restructure_centre(workspace, born.genes, born.first_id + centre, centre, rates)

        self._mutation.record(turn, self._mutation.workspaces.run(turn.state, work))


@unchecked
def _list_samples(first_id: int, of_broods: tuple[Array, ...], columns: tuple[Array, ...]) -> int:
    """Each brood's centre, and then its pairs. Returns how much noise they need."""
    (broods, species_ids, genes), (ids, owners, signs, lengths) = of_broods, columns
    at = size = 0
    for nth in range(len(broods)):
        for child in range(broods[nth].count):
            ids[at], owners[at] = first_id + broods[nth].first + child, species_ids[nth]
            signs[at] = 0 if child == 0 else 1 if child % 2 else -1
            lengths[at] = genes[nth] * (child % 2)
            at, size = at + 1, size + lengths[at]
    return size


@unchecked
def _draw_noise(key: Key, noise: Array) -> None:
    """Normal draws, rounded to the grid. None can pass 8.6, so each fits a byte."""
    stream = keyed(on_stack(STREAM), key)
    seek(stream, 0)
    for at in range(len(noise)):
        noise[at] = np.floor(NOISE_GRID * normal(stream) + 0.5)


@unchecked
def _keep_growing(key: Key, rates: Array, broods: Array) -> int:
    """Move the broods whose centres are to change their structure to the front, and count them."""
    count = 0
    for nth in range(len(broods)):
        own = rates[broods[nth].row]
        is_drawn = nth_uniform(key, nth + 1) < own[Parameter.GROWTH_RATE.value]
        broods[count] = broods[nth]
        count += is_drawn and own[Parameter.TOPOLOGY_MUTATION_RATE.value] != 0
    return count
