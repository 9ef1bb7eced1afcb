"""Scoring genomes again on other seeds, and noticing that a task is noisy."""

from collections.abc import Generator, Sequence
from typing import cast

import numpy as np

from ...codes import NOBODY, Merit, Origin
from ...fold.champion import ChampionCrowned
from ...fold.judging import GenomeRepeated, Judging, NoiseNoticed, former_champion
from ...numeric.arrays import Array
from ...numeric.jit import inlined, unchecked
from ...numeric.rng import Purpose, task_seed
from ...state import Champion, State
from ...task import EvaluationRequest, Facts, Scores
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
    if judging.is_noisy or facts.noisy:
        if not judging.is_noisy or judging.needs_repeats != _needs_repeats(facts):
            known = NOBODY if facts.noisy else population.first_id
            _noticed(turn, known, np.nan, np.nan)
        return
    if (age := state.generation - judging.since) < 1 or population.parent_id[0] == NOBODY:
        return
    children = population.origin, population.parent_id, population.fitness
    row, compared = _first_moved(children, parents.first_id, parents.fitness)
    if row != NOBODY:
        earlier = parents.fitness[population.parent_id[row] - parents.first_id]
        _noticed(turn, population.first_id + row, earlier, population.fitness[row])
    elif not compared and facts.repeatable and age.bit_count() == 1:  # ever more seldom
        yield from _score_twice(turn, population.first_id)


def confirm_solver(turn: Turn) -> Asking:
    """Noise may be rare, or show only in good genomes. So no single score may end a run."""
    solver_id = turn.state.progress.solver_id
    if solver_id is not None and solver_id >= turn.state.population.first_id:
        yield from _score_twice(turn, solver_id)


def judge_former_champion(turn: Turn) -> Asking:
    """An edit to a task may have changed nothing, and then its champion must not be lost."""
    state, rules = turn.state, turn.rules
    if not (rules.facts.repeatable and (former := former_champion(state))):
        return
    seed = task_seed((state.seed, state.generation, Purpose.EPISODE))
    _, _, fitness, _, validation = (yield from repeat(turn, [(former.genome_id, seed)])).only_row()
    if not np.isnan(fitness):
        may_validate = rules.settings.champion.held_out and not rules.facts.tested
        is_validated = may_validate and not np.isnan(validation)
        merit, score = (Merit.VALIDATED, validation) if is_validated else (Merit.EVALUATED, fitness)
        turn.emit(ChampionCrowned.of_rows([(former.genome_id, merit, score)]))


def _needs_repeats(facts: Facts) -> bool:
    """Whether, under noise, a single score solves nothing. A task may have a rule of its own."""
    return facts.repeatable or (facts.goal is not None and not facts.tested)


def _noticed(turn: Turn, genome_id: int, earlier: float, later: float) -> None:
    turn.emit(NoiseNoticed.of_rows([(genome_id, earlier, later, _needs_repeats(turn.rules.facts))]))


def _score_twice(turn: Turn, genome_id: int) -> Asking:
    population = turn.state.population
    repeated = yield from repeat(turn, [(genome_id, common_seed(turn.state, 0))])
    earlier = population.fitness.item(genome_id - population.first_id)
    if _differ(earlier, later := repeated.fitness.item()):
        _noticed(turn, genome_id, earlier, later)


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
