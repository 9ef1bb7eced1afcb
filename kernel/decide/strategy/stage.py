"""The sampling stage: a share of each species' children are drawn around its strategy's centre.

One child is the centre itself. Now and then it gets a graft, which leaves its outputs as they are,
and the next generation's samples have the new genes too.
"""

from collections.abc import Iterator

import numpy as np

from ...codes import NOBODY, Origin, Parameter
from ...fold.strategies import NOISE_GRID, Strategies, StrategySet, WeightsSampled, sample_signs
from ...numeric.arrays import Array, filled, frozen
from ...numeric.jit import on_stack, unchecked
from ...numeric.records import as_array
from ...numeric.rng import STREAM, Key, Purpose, Random, keyed, normal, seek
from ...state import Population, State
from ..mutation.grafts import restructure_centre
from ..mutation.operators import Op
from ..mutation.stage import Mutation
from ..mutation.workspace import Workspace
from ..rules import Rules
from ..stages import Parents, Ranking, Turn
from .adaptation import Strategy, adapt
from .values import Renewal, renewed

_SAMPLE, _BRED = Origin.SAMPLE.value, (Origin.CLONE, Origin.CROSSOVER, Origin.OFFSHOOT)
_CHILDREN_MIN = 5  # the centre, and two pairs to rank


_UNLEARNED = Strategy(frozen(np.empty(0, np.int32)), np.empty(0), np.empty(0), np.empty(0))


class Sampling:
    def __init__(self, rules: Rules, mutation: Mutation) -> None:
        self._mutation, self._settings = mutation, as_array(rules.settings.strategy)

    def claim(self, turn: Turn, ranking: Ranking, parents: Parents) -> Parents:
        """Make the last children of each species samples, with the structure of its centre.

        If a child of the other operators leads the species, the centre moves to that one.
        """
        state, (origin, parent_id, mate_id) = turn.state, parents
        for row, children in _sampled_children(state, ranking):
            leader = ranking.members.item(ranking.groups["start"].item(row))
            centre_id = _centre_id(state, state.population, state.species["id"].item(row))
            is_bred = state.population.origin.item(leader) in _BRED
            model = (
                state.population.first_id + leader if is_bred or centre_id == NOBODY else centre_id
            )
            origin[children], parent_id[children], mate_id[children] = _SAMPLE, model, model
        return parents

    def __call__(self, turn: Turn, ranking: Ranking) -> None:
        if not (sampled := list(_sampled_children(turn.state, ranking))):
            return
        rows = np.flatnonzero(turn.state.population.origin == _SAMPLE)
        self._mutation.give_biases(turn, rows)
        state = turn.state
        strategies = [self._strategy(turn, ranking, row, own.start) for row, own in sampled]
        lengths = np.array([len(each.gene) for each in strategies], np.int32)
        species_ids = state.species["id"].take([row for row, _ in sampled])
        turn.emit(
            StrategySet(species_ids, lengths, *map(np.concatenate, zip(*strategies, strict=True)))
        )
        counts = [own.stop - own.start for _, own in sampled]
        signs = np.concatenate([sample_signs(count) for count in counts])
        lengths = lengths.repeat(counts) * (signs == 1)
        noise = np.empty(lengths.sum(), np.int8)
        _draw_noise((state.seed, state.generation, Purpose.SAMPLING), noise)
        operators = filled(len(signs), self._mutation.number_of(turn, Op.SAMPLE_WEIGHTS), np.int32)
        ids, owners = state.population.first_id + rows, species_ids.repeat(counts)
        turn.emit(WeightsSampled.made(ids, operators, owners, signs, lengths, noise))
        random = Random(state.seed, state.generation, Purpose.GROWTH)
        for row, own in sampled:
            rates = ranking.rates[row]
            if (
                random.chance(rates[Parameter.GROWTH_RATE])
                and rates[Parameter.TOPOLOGY_MUTATION_RATE]
            ):
                self._restructure(turn, own.start, rates)

    def _strategy(self, turn: Turn, ranking: Ranking, row: int, child: int) -> Strategy:
        """That of the species at this row, for the structure of this child."""
        state, rates = turn.state, ranking.rates[row]
        species_id, model_id = state.species["id"].item(row), state.population.parent_id.item(child)
        centre_id = _centre_id(state, state.parents, species_id)
        is_of_founder = (
            state.parents.origin.item(model_id - state.parents.first_id) == Origin.FOUNDER
        )
        # A founder's weights are mere noise. With a hidden layer, though, zero is a dead end.
        is_blank = not (turn.rules.founder or turn.rules.settings.start.hidden)
        renewal = Renewal(
            keeps_centre=model_id == centre_id,
            starts_at_zero=is_of_founder and is_blank,
            step=rates.item(Parameter.STRATEGY_STEP),
            floor=rates.item(Parameter.STEP_FLOOR),
            limit=turn.rules.settings.weights.limit,
            output_gain=turn.rules.output_gain(state),
        )
        learned = _UNLEARNED if centre_id == NOBODY else self._learned(state, ranking, row)
        return renewed(learned, state, child, renewal)

    def _learned(self, state: State, ranking: Ranking, row: int) -> Strategy:
        """The last strategy of the species at this row, after the scores of its samples."""
        (latest, samples), species_id = state.part(Strategies), state.species["id"].item(row)
        lengths = latest.length.tolist()
        nth = latest.species_id.tolist().index(species_id)
        own = slice(sum(lengths[:nth]), sum(lengths[: nth + 1]))
        values = (
            each[own].astype(np.float64) for each in (latest.centre, latest.step, latest.path)
        )
        strategy = Strategy(latest.gene[own], *values)
        first, stop = samples.species_id.searchsorted((species_id, species_id + 1)).tolist()
        if genes := lengths[nth]:
            start, pairs = sum(samples.length[:first].tolist()), (stop - first) // 2
            noise = samples.noise[start : start + pairs * genes].reshape(pairs, genes)
            standing = ranking.standing.take(
                state.parents.rows_of(samples.genome_id[first + 1 : stop])
            )
            adapt(strategy, noise, standing, ranking.rates[row], self._settings)
        return strategy

    def _restructure(self, turn: Turn, centre: int, rates: Array) -> None:
        born = turn.state.population

        def work(workspace: Workspace) -> None:
            restructure_centre(workspace, born.genes, born.first_id + centre, centre, rates)

        self._mutation.record(turn, self._mutation.workspaces.run(turn.state, work))


def _sampled_children(state: State, ranking: Ranking) -> Iterator[tuple[int, slice]]:
    """For each species that samples, its row and the rows of those children."""
    stop, species = 0, state.species
    sizes = zip(species["offspring"].tolist(), species["elites"].tolist(), strict=True)
    for row, (offspring, elites) in enumerate(sizes):
        stop += offspring
        count = int(ranking.rates.item(row, Parameter.STRATEGY_SHARE) * (offspring - elites) + 0.5)
        count -= 1 - count % 2
        if count >= _CHILDREN_MIN and ranking.rates.item(row, Parameter.MUTATION_RATE):
            yield row, slice(stop - count, stop)


def _centre_id(state: State, parents: Population, species_id: int) -> int:
    """The genome that is the centre of the species' strategy, if it is among these parents."""
    samples = state.part(Strategies).samples
    first = samples.species_id.searchsorted(species_id)
    has_any = first < len(samples) and samples.species_id.item(first) == species_id
    centre_id = samples.genome_id.item(first) if has_any else NOBODY
    return centre_id if parents.first_id <= centre_id < parents.stop_id else NOBODY


@unchecked
def _draw_noise(key: Key, noise: Array) -> None:
    """Normal draws, rounded to the grid. None can pass 8.6, so each fits a byte."""
    stream = keyed(on_stack(STREAM), key)
    seek(stream, 0)
    for at in range(len(noise)):
        noise[at] = np.floor(NOISE_GRID * normal(stream) + 0.5)
