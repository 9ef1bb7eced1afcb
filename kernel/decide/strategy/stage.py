"""The sampling stage: a share of each species' children are drawn around its strategy's centre.

One child is the centre itself. Now and then it gets a graft, which leaves its outputs as they are,
and the next generation's samples have the new genes too.
"""

from collections.abc import Iterator

import numpy as np

from ...codes import NOBODY, Origin, Parameter
from ...fold.inputs import moments_of
from ...fold.strategies import NOISE_GRID, Strategies, StrategySet, WeightsSampled, sample_signs
from ...genes import Genes
from ...genes.edits import load
from ...numeric.arrays import Array, offsets_of
from ...numeric.jit import compiled, on_stack
from ...numeric.records import as_array
from ...numeric.rng import STREAM, Key, Purpose, Random, chance, keyed, normal, seek
from ...state import Population, State
from ..mutation import add
from ..mutation.edit_log import end_mutation
from ..mutation.operators import Op
from ..mutation.stage import Mutation
from ..mutation.workspace import Workspace
from ..rules import Rules
from ..stages import Parents, Ranking, Turn
from .adaptation import Strategy, adapt
from .values import carry_over, fresh_strategy

_CHILDREN_MIN = 5  # the centre, and two pairs to rank


class Sampling:
    def __init__(self, rules: Rules, mutation: Mutation) -> None:
        self._mutation, self._settings = mutation, as_array(rules.settings.strategy)

    def claim(self, turn: Turn, ranking: Ranking, parents: Parents) -> Parents:
        """Make the last children of each species samples, with the structure of its centre.

        If a child of the other operators leads the species, the centre moves to that one.
        """
        state, (origin, parent_id, mate_id) = turn.state, map(np.array, parents)
        for row, children in _sampled_children(state, ranking):
            leader = ranking.members[ranking.groups[row]["start"]]
            centre_id = _centre_id(state, state.population, int(state.species[row]["id"]))
            is_bred = state.population.origin[leader] in (Origin.CLONE, Origin.CROSSOVER)
            model = state.population.ids[leader] if is_bred or centre_id == NOBODY else centre_id
            origin[children], parent_id[children], mate_id[children] = Origin.SAMPLE, model, model
        return Parents(origin, parent_id, mate_id)

    def __call__(self, turn: Turn, ranking: Ranking) -> None:
        state = turn.state
        if not (sampled := list(_sampled_children(state, ranking))):
            return
        rows = [row for row, _ in sampled]
        centres = np.array([children.start for _, children in sampled])
        strategies = [
            self._strategy(turn, ranking, row, children.start) for row, children in sampled
        ]
        lengths = np.array([len(each.gene) for each in strategies])
        species_ids = state.species["id"][rows]
        turn.emit(
            StrategySet(species_ids, lengths, *map(np.concatenate, zip(*strategies, strict=True)))
        )
        children = np.concatenate([np.arange(each.start, each.stop) for _, each in sampled])
        counts = [each.stop - each.start for _, each in sampled]
        signs = np.concatenate([sample_signs(count) for count in counts])
        lengths = lengths.repeat(counts) * (signs == 1)
        noise = np.empty(lengths.sum(), np.int8)
        _draw_noise((state.seed, state.generation, Purpose.SAMPLING), noise)
        operators = np.full(len(signs), self._mutation.number_of(turn, Op.SAMPLE_WEIGHTS))
        ids = state.population.ids[children]
        turn.emit(WeightsSampled(ids, operators, species_ids.repeat(counts), signs, lengths, noise))
        self._grow(turn, centres, ranking.rates[rows, Parameter.GROWTH_RATE])

    def _strategy(self, turn: Turn, ranking: Ranking, row: int, child: int) -> Strategy:
        """That of the species at this row, for the structure of this child."""
        state, settings = turn.state, turn.rules.settings.strategy
        species = state.species[row]
        centre_id = _centre_id(state, state.parents, int(species["id"]))
        goes_on = state.population.parent_id[child] == centre_id
        genome = state.population.genes.only(child)
        strategy = fresh_strategy(genome, None if goes_on else moments_of(state), settings)
        waited = state.generation - 1 - int(species["improved"])
        if settings.restart_after and waited and waited % settings.restart_after == 0:
            strategy.centre[:] = 0.0
        elif centre_id != NOBODY:
            least = settings.step_min * strategy.step
            carry_over(self._learned(state, ranking, int(species["id"])), strategy, goes_on)
            np.maximum(strategy.step, least, out=strategy.step)
        return strategy

    def _learned(self, state: State, ranking: Ranking, species_id: int) -> Strategy:
        """The species' last strategy, after the scores of its samples."""
        latest, samples = state.part(Strategies)
        row = latest.species_id.searchsorted(species_id)
        own = slice(*offsets_of(latest.length)[row : row + 2])
        values = (
            each[own].astype(np.float64) for each in (latest.centre, latest.step, latest.path)
        )
        strategy = Strategy(latest.gene[own], *values)
        first, stop = samples.species_id.searchsorted([species_id, species_id + 1])
        if len(strategy.gene):
            noise = samples.noise[slice(*offsets_of(samples.length)[[first, stop]])]
            standing = ranking.standing[state.parents.rows_of(samples.genome_id[first + 1 : stop])]
            adapt(strategy, noise.reshape(-1, len(strategy.gene)), standing, self._settings)
        return strategy

    def _grow(self, turn: Turn, centres: Array, rates: Array) -> None:
        state, settings = turn.state, turn.rules.settings
        random = Random(state.seed, state.generation, Purpose.GROWTH)
        growing = centres[[random.chance(rate) for rate in rates.tolist()]]
        if len(growing) and not settings.constraints.fixed_topology:
            born = state.population
            work = lambda workspace: _graft(  # noqa: E731
                workspace, born.genes, born.first_id, growing, settings.strategy.link_share
            )
            self._mutation.record(turn, self._mutation.workspaces.run(state, work))


def _sampled_children(state: State, ranking: Ranking) -> Iterator[tuple[int, slice]]:
    """For each species that samples, its row and the rows of those children."""
    stop, shares = 0, ranking.rates[:, Parameter.STRATEGY_SHARE].tolist()
    for row, (offspring, elites) in enumerate(state.species[["offspring", "elites"]].tolist()):
        stop += offspring
        count = int(shares[row] * (offspring - elites) + 0.5)
        count -= 1 - count % 2
        if count >= _CHILDREN_MIN:
            yield row, slice(stop - count, stop)


def _centre_id(state: State, parents: Population, species_id: int) -> int:
    """The genome that is the centre of the species' strategy, if it is among these parents."""
    samples = state.part(Strategies).samples
    ids = samples.genome_id[samples.species_id == species_id]
    is_there = len(ids) and parents.first_id <= ids[0] and ids[-1] < parents.stop_id
    return int(ids[0]) if is_there else NOBODY


@compiled
def _draw_noise(key: Key, noise: Array) -> None:
    """Normal draws, rounded to the grid. None can pass 8.6, so each fits a byte."""
    stream = keyed(on_stack(STREAM), key)
    seek(stream, 0)
    for at in range(len(noise)):
        noise[at] = np.floor(NOISE_GRID * normal(stream) + 0.5)


@compiled
def _graft(
    workspace: Workspace, genes: Genes, first_id: int, rows: Array, link_share: float
) -> None:
    for row in rows:
        workspace.log.counts.genome_id = first_id + row
        seek(workspace.stream, row)  # a sample has no other mutation, so these numbers are unused
        load(workspace.draft, genes, row)
        if chance(workspace.stream, link_share):
            add.add_inlink(workspace, True)
        if not end_mutation(workspace.log, Op.GRAFT_LINK.value):
            add.graft_neuron(workspace)
            end_mutation(workspace.log, Op.GRAFT_NEURON.value)
        if workspace.log.counts.is_full:
            return
