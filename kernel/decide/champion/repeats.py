"""Scoring genomes again on other seeds, and noticing that a task is noisy."""

from collections.abc import Generator, Sequence
from typing import cast

import numpy as np

from ...codes import NOBODY, Origin
from ...fold.judging import GenomeRepeated, Judging, NoiseNoticed, former_champion
from ...numeric.arrays import Array
from ...numeric.jit import inlined, unchecked
from ...numeric.rng import Purpose, task_seed
from ...state import Champion, State
from ...task import EvaluationRequest, Scores
from ..evaluation import request_for, settled
from ..stages import Asking, Turn

#: Scores that are nearer than this share of their size differ by rounding, and not by noise.
_TOLERANCE = 1e-6
_ELITE = Origin.ELITE.value


def common_seed(state: State, nth: int) -> int:
    """The same in every generation, so that any two genomes can be compared on it."""
    return task_seed((state.seed, nth, Purpose.REPEAT))


def repeat(
    turn: Turn, wanted: Sequence[tuple[int, int]]
) -> Generator[EvaluationRequest, Scores, GenomeRepeated]:
    """Score each genome on the seed that goes with it. They are all alive, or all the champion."""
    state, (genome_ids, seeds) = turn.state, np.array(wanted, np.int64).T
    genes, first_id = state.population.genes, state.population.first_id
    if genome_ids[0] < first_id:
        champion = cast(Champion, state.champion or former_champion(state))
        genes, first_id = champion.genes, champion.genome_id
    attempt = -1 - state.part(Judging).spent
    request = request_for(turn, genes, genome_ids - first_id, Purpose.REPEAT, attempt)
    scores = yield request._replace(first_id=first_id, seeds=seeds)
    turn.emit(repeated := GenomeRepeated(genome_ids, seeds, *settled(scores)))
    return repeated


def notice_noise(turn: Turn) -> Asking:
    """After the first scores of a generation: whether an unchanged copy has scored otherwise."""
    state, facts = turn.state, turn.rules.facts
    judging, population, parents = state.part(Judging), state.population, state.parents
    if judging.is_noisy:
        return
    if facts.noisy:
        turn.emit(NoiseNoticed.of_rows([(NOBODY, np.nan, np.nan, facts.repeatable)]))
        return
    row, compared = NOBODY, 0
    if state.generation > judging.since:
        children = population.origin, population.parent_id, population.fitness
        row, compared = _first_moved(children, parents.first_id, parents.fitness)
    if row != NOBODY:
        earlier = parents.fitness[population.parent_id[row] - parents.first_id]
        found = population.first_id + row, earlier, population.fitness[row]
        turn.emit(NoiseNoticed.of_rows([(*found, facts.repeatable)]))
    elif not compared and facts.repeatable:
        yield from _confirm_solver(turn)


def _confirm_solver(turn: Turn) -> Asking:
    """Where no copy could have shown noise, a lucky score must not end the run."""
    population, solver_id = turn.state.population, turn.state.progress.solver_id
    if solver_id is not None and solver_id >= population.first_id:
        repeated = yield from repeat(turn, [(solver_id, common_seed(turn.state, 0))])
        earlier, later = population.fitness[solver_id - population.first_id], repeated.fitness[0]
        if _differ(float(earlier), float(later)):
            turn.emit(NoiseNoticed.of_rows([(solver_id, earlier, later, True)]))


@inlined
def _differ(earlier: float, later: float) -> bool:
    """NaN differs from nothing, as it may stand for a genome that was out of time."""
    return abs(earlier - later) > _TOLERANCE * min(abs(earlier), abs(later)) + 1e-12


@unchecked
def _first_moved(
    children: tuple[Array, Array, Array], first_parent: int, parent_fitness: Array
) -> tuple[int, int]:
    """The row of the first elite that scored otherwise than its parent, and how many agreed."""
    origin, parent_id, fitness = children
    compared = 0
    for row in range(len(origin)):
        if origin[row] == _ELITE:
            if _differ(parent_fitness[parent_id[row] - first_parent], fitness[row]):
                return row, compared
            compared += 1
    return NOBODY, compared
