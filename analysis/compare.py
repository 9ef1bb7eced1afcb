"""Is sweep B better or worse than sweep A?"""

import itertools
import math
from typing import Any

import attrs
import numpy as np

from ..kernel.errors import SettingError
from ..kernel.numeric.arrays import Array
from ..kernel.settings.checks import number
from ..kernel.settings.schema import differences, flatten
from ..replay.read.tape import StrPath, Tape
from ..replay.sweeps.folder import Sweep, tape_of
from ..replay.sweeps.intervals import interval
from ..replay.sweeps.objective import (
    REPEATS_ENOUGH,
    ScoresByGenes,
    changed_piece,
    is_close,
    known_differences,
    repeats_agree,
    scores_by_genes,
)

_RUNS_MIN = 5
_SEEDS_READ, _GENERATIONS_READ = 5, 5  # in search of genomes that both sweeps scored


@attrs.frozen
class Measure:
    name: str
    a: float
    b: float
    effect_name: str
    effect: float
    interval: tuple[float, float]  # 95%, of the effect
    p: float  # two-sided


@attrs.frozen
class Comparison:
    a: str
    b: str
    runs: tuple[int, int]
    settings: dict[str, tuple[Any, Any]]  # those that differ, and code that does
    measures: tuple[Measure, ...]
    overall: Measure  # the one test that the verdict rests on
    verdict: str  # of B: better, worse, or no clear difference
    #: Why fitness was left out of the measures and the verdict, if it was.
    fitness_left_out: str | None = None

    @property
    def is_worse(self) -> bool:
        return self.verdict == "worse"

    def as_json(self) -> dict[str, Any]:
        return attrs.asdict(self)


def compare(a: StrPath, b: StrPath, *, alpha: float = 0.05) -> Comparison:
    """Compare two sweeps of one task at one budget. Unsolved runs count.

    The verdict rests on one two-sided test at level `alpha`, so equal settings are called worse
    in at most alpha / 2 of comparisons.
    """
    return compare_sweeps(Sweep.read(a), Sweep.read(b), number(0, 1)("alpha", alpha))


def compare_sweeps(a: Sweep, b: Sweep, alpha: float = 0.05) -> Comparison:
    sweeps = a, b
    _check_comparable(*sweeps)
    sign = -1.0 if sweeps[0].manifest["minimise"] else 1.0
    # A best fitness rewards luck and overfitting, so it stands in only for want of a better score.
    is_held_out = a.has_held_out_scores and b.has_held_out_scores
    fitness = [s.column("held_out_score" if is_held_out else "best_fitness") for s in sweeps]
    sizes = [sweep.column("champion_genes") for sweep in sweeps]
    goodness = [np.nan_to_num(sign * f, nan=-np.inf, neginf=np.finfo(float).min) for f in fitness]
    left_out = _other_scales(a, b)
    ranked_by = [np.zeros(len(each)) for each in goodness] if left_out else goodness
    overall = _ranked("overall", "chance B's run is better", _standings(sweeps, ranked_by))
    overall = attrs.evolve(overall, a=1 - overall.effect, b=overall.effect)
    name = "median held-out score" if is_held_out else "median best fitness"
    best = _ranked(name, "chance B's is better", goodness, shown=fitness)
    measures = (
        _success_rate(*sweeps),
        _cost(*sweeps),
        *([] if left_out else [best]),
        _ranked("median champion genes", "chance B's is larger", sizes),
    )
    verdict = "no clear difference"
    if overall.p < alpha:
        verdict = "better" if overall.effect > 0.5 else "worse"
    settings = [
        sweep.manifest["settings"]
        | dict(flatten({k: sweep.manifest[k] for k in ("code", "plugins")}))
        for sweep in sweeps
    ]
    runs = (len(sweeps[0].runs), len(sweeps[1].runs))
    folders = str(a.folder), str(b.folder)
    return Comparison(*folders, runs, differences(*settings), measures, overall, verdict, left_out)


def _check_comparable(a: Sweep, b: Sweep) -> None:
    for what, keys in (("tasks", ("task", "task_options")), ("budgets", ("stops",))):
        sides = ({key: sweep.manifest[key] for key in keys} for sweep in (a, b))
        for key, (in_a, in_b) in known_differences(*sides).items():
            # A built-in task is its name; its source changes with every edit to any of them.
            if (
                key != "task.sha256"
                or ":" in a.manifest["task"]["name"]
                or a.manifest["task_options"]
            ):
                raise SettingError(
                    f"the sweeps have different {what}: {changed_piece(key) or key} is {in_a} in "
                    f"{a.folder}, and {in_b} in {b.folder}"
                )
    stops = a.manifest["stops"]
    if stops["generations"] is not None:
        sizes = [sweep.manifest["settings"]["population"] for sweep in (a, b)]
        is_tuned = any(sweep.manifest["settings"]["exoself.enabled"] for sweep in (a, b))
        if sizes[0] != sizes[1] or is_tuned:
            cause = "tuning" if is_tuned else f"populations of {sizes[0]} and {sizes[1]}"
            raise SettingError(
                f"the sweeps have different budgets: with {cause}, a generation is not an equal "
                "number of evaluations; run both with --evaluations"
            )
    for sweep in (a, b):
        if len(sweep.runs) < _RUNS_MIN:
            raise SettingError(
                f"a test needs {_RUNS_MIN} runs a side; {sweep.folder} has {len(sweep.runs)}"
            )


def _other_scales(a: Sweep, b: Sweep) -> str | None:
    """Why a fitness in one sweep may not mean what it does in the other.

    Runs of one seed begin with the same genomes, so the tapes often show what no hash does.
    """
    is_edited = a.manifest["task"]["sha256"] != b.manifest["task"]["sha256"]
    is_built_in = ":" not in a.manifest["task"]["name"] and not a.manifest["task_options"]
    if is_built_in and not is_edited:
        return None
    seeds = sorted({run.seed for run in a.runs} & {run.seed for run in b.runs})[:_SEEDS_READ]
    agreed, repeats, example = list[bool](), list[bool](), (0.0, 0.0)
    for seed in seeds:
        tapes = [Tape(tape_of(sweep.folder, seed), quiet=True) for sweep in (a, b)]
        if tapes[0].state(0).setup != tapes[1].state(0).setup:  # the same genes, another network
            continue
        in_a, in_b = map(_early_scores, tapes)
        repeats += repeats_agree(in_a) + repeats_agree(in_b)
        for pair in (
            (scores[0], in_b[genes][0]) for genes, scores in in_a.items() if genes in in_b
        ):
            agreed.append(is_close(*pair))
            example = example if agreed[-1] else pair
    # Noise explains a difference, unless genomes that were scored again show that there is none.
    is_steady = all(repeats) and len(repeats) >= REPEATS_ENOUGH
    if not all(agreed) and (is_edited or is_steady):
        return f"one genome scores {example[0]:.8g} in A, and {example[1]:.8g} in B"
    if is_edited and not agreed:
        return "the task's code differs, and no genome was scored in both sweeps"
    return None


def _early_scores(tape: Tape) -> ScoresByGenes:
    return scores_by_genes(itertools.islice(tape.states(), _GENERATIONS_READ))


def _standings(sweeps: tuple[Sweep, Sweep], goodness: list[Array]) -> list[Array]:
    """One order of all runs: solvers by speed, then failures by their scores."""
    solved, spent = (
        np.concatenate([s.column(name) for s in sweeps]) for name in ("solved", "spent")
    )
    keys = np.stack([solved, np.where(solved, -spent, np.concatenate(goodness))], axis=1)
    standings = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    return np.split(standings, [len(sweeps[0].runs)])


def _ranked(
    name: str, effect: str, sides: list[Array], shown: list[Array] | None = None
) -> Measure:
    """Mann and Whitney's test, with Vargha and Delaney's A as the effect size."""
    from scipy import stats

    ranks = np.split(np.unique(np.concatenate(sides), return_inverse=True)[1], [len(sides[0])])
    random = np.random.default_rng(0)
    estimates = [_chance_above(*(random.choice(r, len(r)) for r in ranks)) for _ in range(1000)]
    p = stats.mannwhitneyu(*ranks).pvalue if max(map(max, ranks)) else 1.0
    medians = [np.sort(side)[(len(side) - 1) // 2] for side in shown or sides]
    span = interval(np.array(estimates))
    return Measure(
        name, float(medians[0]), float(medians[1]), effect, _chance_above(*ranks), span, float(p)
    )


def _chance_above(a: Array, b: Array) -> float:
    """That a value of b is above one of a. A tie counts a half."""
    a = np.sort(a)
    return float((a.searchsorted(b, "left") + a.searchsorted(b, "right")).mean() / (2 * len(a)))


def _success_rate(a: Sweep, b: Sweep) -> Measure:
    """Fisher's exact test, and Newcombe's interval, which holds near 0 and 100% too."""
    from scipy import stats

    counts = [(sweep.successes, len(sweep.runs)) for sweep in (a, b)]
    rate_a, rate_b = (won / runs for won, runs in counts)
    in_a, in_b = (stats.binomtest(*count).proportion_ci(method="wilson") for count in counts)
    gain = rate_b - rate_a
    low = gain - math.hypot(rate_b - in_b.low, in_a.high - rate_a)
    high = gain + math.hypot(in_b.high - rate_b, rate_a - in_a.low)
    p = stats.fisher_exact([(won, runs - won) for won, runs in counts]).pvalue
    return Measure("success rate", rate_a, rate_b, "B - A", gain, (low, high), float(p))


def _cost(a: Sweep, b: Sweep) -> Measure:
    """A bootstrap interval of the ratio, and a permutation test of its inverse's difference."""
    from scipy import stats

    solved, spent = (
        np.concatenate([s.column(name) for s in (a, b)]) for name in ("solved", "spent")
    )

    def gap(these: Array, those: Array, axis: int) -> Array:
        rates = (solved[runs].sum(axis) / spent[runs].sum(axis) for runs in (these, those))
        return next(rates) - next(rates)  # type: ignore[no-any-return]

    sides = np.split(np.arange(len(spent)), [len(a.runs)])
    test = stats.permutation_test(
        sides,
        lambda x, y, axis: gap(x.astype(int), y.astype(int), axis),
        vectorized=True,
        batch=200,
        rng=0,
    )
    costs = a.evaluations_per_success, b.evaluations_per_success
    with np.errstate(invalid="ignore"):
        ratios = b.resampled_costs(stream=1) / a.resampled_costs()
    ratios = ratios[~np.isnan(ratios)]  # where neither side had a success
    span = interval(ratios) if len(ratios) else (math.nan, math.nan)
    return Measure(
        "evaluations per success", *costs, "B / A", costs[1] / costs[0], span, float(test.pvalue)
    )
