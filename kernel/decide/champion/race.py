"""Under noise, a generation's best genomes race the champion on common seeds.

Each lap doubles the seeds and drops half of the challengers, and all that lie behind the champion.
So a lucky genome costs a few repeats, and only a good one costs many. This is successive halving,
with the incumbent's seeds as in SMAC's intensification (Hutter, Hoos and Leyton-Brown, 2011).
"""

import itertools
import math
from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np

from ...codes import Merit
from ...fold.champion import ChampionCrowned, GenomeTested
from ...fold.judging import Judging
from ...fold.strategies import Strategies
from ...genes import Genes
from ...numeric.arrays import are_equal
from ...state import State
from ...task import EvaluationRequest, Scores
from ..stages import Asking, Turn
from .claims import mean_of
from .repeats import common_seed, repeat

_FIRST_LAP = 4  # seeds
_SEEDS_MIN, _SEEDS_MAX = 2, 128  # on which a challenger must win; more as the run can afford them
_SEEDS_TO_SOLVE = 32
_SCORED_TO_SOLVE = 0.9  # of those
_CHALLENGERS_MAX = 8
_REPEATS_EACH = 8  # what a challenger costs on average


class _Repeat(NamedTuple):
    seed: int
    fitness: float
    solved: bool
    validation: float

    @property
    def score(self) -> float:
        return self.fitness if math.isnan(self.validation) else self.validation


class _Standing(NamedTuple):
    """A genome on some seeds. The greater one is better."""

    seems_solved: bool
    scored: int  # seeds on which it got neither NaN nor the worst infinity
    signed_mean: float  # on those


def race(turn: Turn) -> Asking:
    challengers, champion = _challengers(turn), turn.state.champion
    if not challengers:
        return
    winner = yield from _run_laps(turn, challengers, champion.genome_id if champion else None)
    repeats = _repeats_of(turn.state, winner)
    scored, may_solve = _scored(turn.state, repeats), turn.state.progress.solver_id is None
    if may_solve and len(repeats) >= _SEEDS_TO_SOLVE and _standing(turn, repeats).seems_solved:
        verdict = winner, repeats[0].seed, mean_of([each.fitness for each in scored]), True
        turn.emit(GenomeTested.of_rows([verdict]))
    if not champion or winner != champion.genome_id:
        merit = Merit.REPEATED if turn.state.progress.solver_id is None else Merit.SOLVED
        turn.emit(
            ChampionCrowned.of_rows([(winner, merit, mean_of([each.score for each in scored]))])
        )


def _challengers(turn: Turn) -> list[int]:
    """As many of the best as the share of repeats pays for. A seeming solver never has to wait."""
    state, population = turn.state, turn.state.population
    share = turn.rules.settings.champion.repeat_share
    credit = share * state.progress.evaluations - state.part(Judging).spent
    is_urgent = not state.champion or (state.progress.solver_id is None and population.solved.any())
    count = max(int(is_urgent), min(math.ceil(credit / _REPEATS_EACH), _CHALLENGERS_MAX))
    if not count:
        return []
    scores = np.where(np.isnan(population.validation), population.fitness, population.validation)
    # The centre of a strategy tends to be better than its luckiest sample.
    samples = state.part(Strategies).samples
    centres = population.rows_of(samples.genome_id[samples.sign == 0])
    is_centre = np.zeros(len(population), np.bool_)
    is_centre[centres[centres >= 0]] = True  # or else they are of an earlier generation
    rows = (
        row
        for row in np.lexsort((-state.setup.sign * scores, ~is_centre, ~population.solved)).tolist()
        if not np.isnan(population.fitness[row])
        and not (state.champion and _are_alike(population.genes.only(row), state.champion.genes))
    )
    return [population.first_id + row for row in itertools.islice(rows, count)]


def _are_alike(a: Genes, b: Genes) -> bool:
    return are_equal(a.nodes, b.nodes) and are_equal(a.connections, b.connections)


def _run_laps(
    turn: Turn, challengers: list[int], champion_id: int | None
) -> Generator[EvaluationRequest, Scores, int]:
    """The winner's id. The champion wins a tie."""
    state, spent = turn.state, turn.state.part(Judging).spent
    needed = _SEEDS_MIN
    while needed < _SEEDS_MAX and 2 * needed * _REPEATS_EACH <= spent:
        needed *= 2
    # The champion won its first lap partly by luck, so each generation starts at other seeds.
    order = [(nth + _FIRST_LAP * state.generation) % needed for nth in range(needed)]
    order += range(needed, _SEEDS_TO_SOLVE)
    count, defenders = min(_FIRST_LAP, needed), [] if champion_id is None else [champion_id]
    while True:
        seeds = [common_seed(state, nth) for nth in order[:count]]
        for group in (defenders, challengers):
            yield from _fill_in(turn, group, seeds)
        standings = {
            each: _standing(turn, [r for r in _repeats_of(turn.state, each) if r.seed in seeds])
            for each in (*defenders, *challengers)
        }
        leader, *others = sorted(standings, key=standings.__getitem__, reverse=True)
        is_unproven = standings[leader].seems_solved and count < _SEEDS_TO_SOLVE
        if leader == champion_id or (count >= needed and not is_unproven):
            return leader
        ahead = [leader, *itertools.takewhile(lambda each: each != champion_id, others)]
        challengers, count = ahead[: math.ceil(len(challengers) / 2)], 2 * count


def _fill_in(turn: Turn, genome_ids: Sequence[int], seeds: Sequence[int]) -> Asking:
    """Score these genomes on those of the seeds that they have not had."""
    repeats = turn.state.part(Judging).repeats
    had = set(zip(repeats.genome_id.tolist(), repeats.seed.tolist(), strict=True))
    if wanted := [pair for pair in itertools.product(genome_ids, seeds) if pair not in had]:
        yield from repeat(turn, wanted)


def _repeats_of(state: State, genome_id: int) -> list[_Repeat]:
    """They are few, and so Python goes through them sooner than NumPy would."""
    genome_ids, *columns = state.part(Judging).repeats.arrays()
    rows = (genome_ids == genome_id).nonzero()[0]
    return list(map(_Repeat, *(each.take(rows).tolist() for each in columns)))


def _standing(turn: Turn, repeats: Sequence[_Repeat]) -> _Standing:
    """A goal must be reached on average. The task's own `solved` must hold on half of the seeds."""
    facts, scored = turn.rules.facts, _scored(turn.state, repeats)
    solved = sum(each.solved for each in repeats)
    if facts.goal is None:
        seems_solved = 2 * solved >= len(repeats)
    else:
        is_reliable = len(scored) >= int(_SCORED_TO_SOLVE * len(repeats))
        is_reached = is_reliable and facts.reaches_goal(mean_of([each.fitness for each in scored]))
        seems_solved = is_reached or solved == len(repeats)
    mean = turn.state.setup.sign * mean_of([each.score for each in scored]) if scored else 0.0
    return _Standing(bool(seems_solved) and not facts.tested, len(scored), mean)


def _scored(state: State, repeats: Sequence[_Repeat]) -> list[_Repeat]:
    """Those that were no failure. A seed on which every genome fails must not hide the others."""
    sign = state.setup.sign
    return [each for each in repeats if sign * each.score > -math.inf]
