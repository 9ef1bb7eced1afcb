"""What tells problems apart: the task's sizes, its noise, and what each way of breeding yields.

An *attempt* runs from one generation of founders to the next. Differences of fitness are taken in
*spreads*: the gap from a generation's median to its best.
"""

from typing import NamedTuple

import numpy as np

from ...codes import Origin, Recurrence
from ...fold.judging import Judging
from ...fold.strategies import Strategies
from ...genes import gene_count
from ...numeric import maths
from ...numeric.arrays import Array
from ...numeric.jit import inlined
from ...numeric.records import Record
from ...state import State
from ...task import Facts
from .inputs import Seen, squash
from .scene import FITNESS_MAX, Scene, nth_best, parent_score_of, score_of

#: Each with its meaning. All lie between -1 and 1.
SEARCH_INPUTS = {
    "input_count": "The task's inputs. 10 give 0.5.",
    "output_count": "Its outputs past the first. 3 give 0.5.",
    "memory": "1 if networks may have loops.",
    "linear": "1 if outputs are unbounded.",
    "gradient": "1 if children can descend.",
    "noisy": "1 once the task is known to be noisy.",
    "noise": "How far an unchanged copy's fitness moved. One spread gives 0.5.",
    "flatness": "The share of the other genomes that tie with the best.",
    "skew": "The spread, as a share of the gap from the worst to the best.",
    "effort": "Evaluations in this attempt. 1,000 give 0.5.",
    "stall": "Evaluations since the attempt last gained a sixth of a spread. 1,000 give 0.5.",
    "stall_share": "The same, as a share of the attempt's.",
    "restarts": "Attempts before this one. 2 give 0.5.",
    "odd_attempt": "1 in every other attempt, so that they can take turns.",
    "champion_age": "Generations since the champion's. 10 give 0.5.",
    "sampled": "The share of the generation that strategies sampled.",
    "sample_yield": "The best sample's lead over the last generation's best. One spread gives 0.5.",
    "weight_yield": "The same for children whose weights alone were changed by the operators.",
    "structure_yield": "The same for children with more or fewer genes than their parent.",
    "step_size": "The strategies' mean step. 0.2 gives 0.5.",
    "step_trend": "Above 0 while the moves of their centres agree, and steps grow.",
}
_SEEN = np.dtype([(name, np.float64) for name in SEARCH_INPUTS])
_GAIN_MIN = 1 / 6  # of a spread, to end a stall
_SMOOTHING = 0.1  # of the best fitness under noise, in each generation


class _Landmarks(Record):
    attempt_start: float  # in evaluations
    level: float  # the best fitness of the last generation, which is smoothed under noise
    last_gain: float  # the level when the last stall ended
    stall_start: float
    attempts: float
    last_best: float


SEARCH_LANDMARKS, _MARKS = tuple(_Landmarks.__annotations__), _Landmarks.dtype


class Search(NamedTuple):
    """What these inputs need to know besides the generation."""

    inputs: int
    outputs: int
    has_memory: bool
    is_linear: bool
    has_gradient: bool
    is_noisy: bool
    evaluations: int
    crowned: int  # the champion's generation
    step: Array  # this and the next are those of the latest strategies
    path: Array

    @classmethod
    def of(cls, state: State, facts: Facts) -> "Search":
        setup, champion, latest = state.setup, state.champion, state.part(Strategies).latest
        return cls(
            setup.inputs,
            setup.outputs,
            setup.recurrence != Recurrence.NONE,
            facts.linear_outputs,
            facts.has_gradient,
            state.part(Judging).is_noisy,
            state.progress.evaluations,
            champion.generation if champion else 0,
            latest.step,
            latest.path,
        )


@inlined
def see_search(now: Scene, search: Search, landmarks: Array, inputs: Array) -> None:
    """Fill in the inputs, and move the landmarks on. They are NaN if there were none."""
    marks, seen, size = landmarks.view(_MARKS)[0], inputs.view(_SEEN)[0], len(now.costs)
    seen.input_count = search.inputs / (search.inputs + 10)
    seen.output_count = (search.outputs - 1) / (search.outputs + 2)
    seen.memory, seen.linear = search.has_memory, search.is_linear
    seen.gradient, seen.noisy = search.has_gradient, search.is_noisy
    best, ties = _bounded(nth_best(now, 0)), 0
    spread = best - _bounded(nth_best(now, size // 2))
    for at in range(1, size):
        ties += now.costs[at] == now.costs[0]
    seen.flatness = ties / max(size - 1, 1)
    seen.skew = spread / (best - _bounded(nth_best(now, size - 1))) if spread > 0.0 else 0.0
    seen.champion_age = squash(float(now.generation - search.crowned), 10.0)
    if now.origin[0] == Origin.FOUNDER or np.isnan(marks.attempts):
        # Generation 1 may be founded again only because the inputs' units are known by then.
        marks.attempts = 1.0 if np.isnan(marks.attempts) else marks.attempts + (now.generation > 1)
        marks.attempt_start = marks.stall_start = search.evaluations - size
        marks.level = marks.last_gain = marks.last_best = best
    _see_progress(marks, best, spread, search.evaluations, seen)
    _see_ways(now, marks.last_best, spread, seen)
    _see_steps(search.step, search.path, seen)
    marks.last_best = best


@inlined
def _bounded(fitness: float) -> float:
    return maths.clip(fitness, -FITNESS_MAX, FITNESS_MAX) if fitness == fitness else -FITNESS_MAX


@inlined
def _in_spreads(gap: float, spread: float) -> float:
    return squash(gap, spread) if gap else 0.0


@inlined
def _see_progress(
    marks: _Landmarks, best: float, spread: float, evaluations: int, seen: Seen
) -> None:
    marks.level = marks.level + _SMOOTHING * (best - marks.level) if seen.noisy else best
    if marks.level - marks.last_gain > _GAIN_MIN * spread:
        marks.last_gain, marks.stall_start = marks.level, evaluations
    effort, stall = evaluations - marks.attempt_start, evaluations - marks.stall_start
    seen.effort, seen.stall = squash(effort, 1000.0), squash(stall, 1000.0)
    seen.stall_share = stall / max(effort, 1.0)
    seen.restarts, seen.odd_attempt = (
        squash(marks.attempts - 1.0, 2.0),
        (marks.attempts - 1.0) % 2.0,
    )


@inlined
def _see_ways(now: Scene, last_best: float, spread: float, seen: Seen) -> None:
    """The inputs on each way of breeding, which are 0 for one that had no child, and on copies."""
    sample = weights = structure = -np.inf
    samples, moved = 0, 0.0
    for row in range(len(now.origin)):
        origin, parent = now.origin[row], now.parent_id[row] - now.first_parent_id
        score = _bounded(score_of(now, row))
        if origin == Origin.SAMPLE:
            sample, samples = max(sample, score), samples + 1
        elif origin == Origin.ELITE:
            moved = max(moved, abs(score - _bounded(parent_score_of(now, row))))
        elif origin == Origin.CLONE or origin == Origin.CROSSOVER:
            is_alike = gene_count(now.genes, row) == gene_count(now.parent_genes, parent)
            weights = max(weights, score) if is_alike else weights
            structure = structure if is_alike else max(structure, score)
    seen.noise, seen.sampled = _in_spreads(moved, spread), samples / len(now.origin)
    seen.sample_yield = _in_spreads(sample - last_best, spread) if samples else 0.0
    seen.weight_yield = _in_spreads(weights - last_best, spread) if weights > -np.inf else 0.0
    seen.structure_yield = (
        _in_spreads(structure - last_best, spread) if structure > -np.inf else 0.0
    )


@inlined
def _see_steps(step: Array, path: Array, seen: Seen) -> None:
    steps = squares = 0.0
    for at in range(len(step)):
        steps, squares = steps + step[at], squares + np.float64(path[at]) * path[at]
    is_current = seen.sampled > 0 and len(step) > 0
    seen.step_size = squash(steps / len(step), 0.2) if is_current else 0.0
    seen.step_trend = squash(squares / len(step) - 1.0, 1.0) if is_current else 0.0
