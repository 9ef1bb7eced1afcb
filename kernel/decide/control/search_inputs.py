"""What tells problems apart: the task's sizes, its noise, and what each way of breeding yields.

An *attempt* runs from one generation of founders to the next. Differences of fitness are taken in
*spreads*: the gap from a generation's median to its best.
"""

from typing import NamedTuple

import numpy as np

from ...codes import Origin, Recurrence
from ...fold.judging import Judging
from ...fold.strategies import Strategies
from ...genes import Genes, gene_count
from ...numeric import maths
from ...numeric.arrays import Array
from ...numeric.jit import inlined, unchecked
from ...numeric.records import Record
from ...state import State
from ...task import Facts
from .inputs import Seen, squash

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
_FITNESS_MAX = 1e150  # so that no difference overflows


class _Landmarks(Record):
    attempt_start: float  # in evaluations
    level: float  # the best fitness of the last generation, which is smoothed under noise
    last_gain: float  # the level when the last stall ended
    stall_start: float
    attempts: float
    last_best: float


SEARCH_LANDMARKS = tuple(_Landmarks.__annotations__)


class _Genomes(NamedTuple):
    genes: Genes
    origin: Array
    fitness: Array
    parent_row: Array
    parent_genes: Genes
    parent_fitness: Array


def observe_search(state: State, facts: Facts, landmarks: Array, inputs: Array) -> None:
    """Fill in the inputs, and move the landmarks on. They are NaN if there were none."""
    population, parents, latest = state.population, state.parents, state.part(Strategies).latest
    genomes = _Genomes(
        population.genes,
        population.origin,
        population.fitness,
        parents.rows_of(population.parent_id),
        parents.genes,
        parents.fitness,
    )
    setup, champion = state.setup, state.champion
    inputs[:_STATED] = (
        setup.inputs / (setup.inputs + 10),
        (setup.outputs - 1) / (setup.outputs + 2),
        setup.recurrence != Recurrence.NONE,
        facts.linear_outputs,
        facts.has_gradient,
        state.part(Judging).is_noisy,
    )
    ordered = np.sort(population.fitness * -setup.sign)
    run = state.generation, state.progress.evaluations, champion.generation if champion else 0
    records = np.frombuffer(landmarks, _Landmarks.dtype), np.frombuffer(inputs, _SEEN)
    _observe(genomes, setup.sign, ordered, (latest.step, latest.path), run, records)


_STATED = list(SEARCH_INPUTS).index("noise")  # those before it need no look at the genomes


@unchecked
def _observe(
    genomes: _Genomes,
    sign: float,
    costs: Array,
    strategies: tuple[Array, Array],
    run: tuple[int, int, int],
    records: tuple[Array, Array],
) -> None:
    """`costs` has the fitnesses in order, with the lower the better and NaN last."""
    marks, seen, size = records[0][0], records[1][0], len(costs)
    generation, evaluations, crowned = run
    best, ties = _bounded(-costs[0]), 0
    spread = best - _bounded(-costs[size // 2])
    for at in range(1, size):
        ties += costs[at] == costs[0]
    seen.flatness = ties / max(size - 1, 1)
    seen.skew = spread / (best - _bounded(-costs[size - 1])) if spread > 0.0 else 0.0
    seen.champion_age = squash(float(generation - crowned), 10.0)
    if genomes.origin[0] == Origin.FOUNDER or np.isnan(marks.attempts):
        # Generation 1 may be founded again only because the inputs' units are known by then.
        marks.attempts = 1.0 if np.isnan(marks.attempts) else marks.attempts + (generation > 1)
        marks.attempt_start = marks.stall_start = evaluations - size
        marks.level = marks.last_gain = marks.last_best = best
    _see_progress(marks, best, spread, evaluations, seen)
    _see_ways(genomes, sign, marks.last_best, spread, seen)
    _see_steps(*strategies, seen)
    marks.last_best = best


@inlined
def _bounded(fitness: float) -> float:
    return maths.clip(fitness, -_FITNESS_MAX, _FITNESS_MAX) if fitness == fitness else -_FITNESS_MAX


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
def _see_ways(genomes: _Genomes, sign: float, last_best: float, spread: float, seen: Seen) -> None:
    """The inputs on each way of breeding, which are 0 for one that had no child, and on copies."""
    sample = weights = structure = -np.inf
    samples, moved = 0, 0.0
    for row in range(len(genomes.origin)):
        origin, parent = genomes.origin[row], genomes.parent_row[row]
        score = _bounded(sign * genomes.fitness[row])
        if origin == Origin.SAMPLE:
            sample, samples = max(sample, score), samples + 1
        elif origin == Origin.ELITE:
            moved = max(moved, abs(score - _bounded(sign * genomes.parent_fitness[parent])))
        elif origin == Origin.CLONE or origin == Origin.CROSSOVER:
            is_alike = gene_count(genomes.genes, row) == gene_count(genomes.parent_genes, parent)
            weights = max(weights, score) if is_alike else weights
            structure = structure if is_alike else max(structure, score)
    seen.noise, seen.sampled = _in_spreads(moved, spread), samples / len(genomes.origin)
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
