"""Is a folder of runs, B, better or worse than another, A?"""

import collections
import functools
import itertools
import math
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ..kernel.errors import SettingError
from ..kernel.numeric.arrays import Array
from ..kernel.settings.checks import number
from ..kernel.settings.schema import differences, flatten
from ..replay.futures.chances import holm
from ..replay.optional import import_extra
from ..replay.read.tape import StrPath, Tape
from ..replay.sweeps.folder import Sweep, arms_in, is_built_in
from ..replay.sweeps.intervals import interval, lower_median
from ..replay.sweeps.objective import (
    REPEATS_ENOUGH,
    ScoresByGenes,
    changed_piece,
    is_close,
    known_differences,
    repeats_agree,
    scores_by_genes,
)
from .publishing.figures import draw_arms
from .publishing.files import Outputs

_RUNS_MIN = 5
_EVEN_WITHIN = 1.1  # the factor between budgets up to which scores are still compared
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
    #: The evaluations up to which runs were compared, if their own budgets were not equal.
    common_budget: int | None = None

    @property
    def is_worse(self) -> bool:
        return self.verdict == "worse"

    def as_table(self) -> tuple[list[str], list[list[Any]]]:
        names = ["measure", "A", "B", "effect", "size", "95% from", "to", "p"]
        measures = *self.measures, self.overall
        return names, [
            [m.name, m.a, m.b, m.effect_name, m.effect, *m.interval, m.p] for m in measures
        ]

    def as_json(self) -> dict[str, Any]:
        return attrs.asdict(self)


@attrs.frozen
class Comparisons:
    """Each of several arms against the first. Every p is corrected for their number."""

    comparisons: tuple[Comparison, ...]

    @property
    def is_worse(self) -> bool:
        return any(each.is_worse for each in self.comparisons)

    def as_table(self) -> tuple[list[str], list[list[Any]]]:
        tables = [(each.b, *each.as_table()) for each in self.comparisons]
        return ["arm B", *tables[0][1]], [[arm, *row] for arm, _, rows in tables for row in rows]

    def as_json(self) -> dict[str, Any]:
        return attrs.asdict(self)


def compare(
    *folders: StrPath,
    alpha: float = 0.05,
    table: StrPath | None = None,
    figure: StrPath | None = None,
    overwrite: bool = False,
) -> Comparison | Comparisons:
    """Compare folders of finished runs of one task, each against the first. Unsolved runs count.

    Each verdict rests on one two-sided test, and together they have the level `alpha`. So equal
    settings are called worse in at most alpha / 2 of comparisons of two.
    """
    outputs, alpha = Outputs(table, figure, overwrite), number(0, 1)("alpha", alpha)
    sweeps = [Sweep.read(arm) for folder in folders for arm in arms_in(Path(folder))]
    if len(sweeps) < 2:
        raise SettingError("compare needs two folders of runs, or the folder of a grid")
    pairs = [compare_sweeps(sweeps[0], other, alpha) for other in sweeps[1:]]
    found = pairs[0] if len(pairs) == 1 else Comparisons(corrected_for_number(pairs, alpha))
    outputs.write(found, functools.partial(draw_arms, sweeps))
    return found


def corrected_for_number(pairs: list[Comparison], alpha: float = 0.05) -> tuple[Comparison, ...]:
    """By Holm's method, for each measure over the arms."""
    family = collections.defaultdict[str, list[float]](list)
    for measure in (m for pair in pairs for m in (*pair.measures, pair.overall)):
        family[measure.name].append(measure.p)
    ps = {name: iter(holm(each)) for name, each in family.items()}
    corrected = []
    for pair in pairs:
        *measures, overall = (
            attrs.evolve(m, p=next(ps[m.name])) for m in (*pair.measures, pair.overall)
        )
        corrected.append(
            attrs.evolve(
                pair, measures=tuple(measures), overall=overall, verdict=_verdict(overall, alpha)
            )
        )
    return tuple(corrected)


def _verdict(overall: Measure, alpha: float) -> str:
    if overall.p < alpha:
        return "better" if overall.effect > 0.5 else "worse"
    return "no clear difference"


def compare_sweeps(a: Sweep, b: Sweep, alpha: float = 0.05, may_differ: bool = False) -> Comparison:
    """`may_differ` says that their tasks are meant to be two forms of one problem."""
    _check_comparable(a, b, may_differ)
    left_out, (budget, are_even) = _other_scales(a, b), _common_budget(a, b)
    if budget:
        left_out = left_out or (None if are_even else "the runs that failed had unequal budgets")
        a, b = a.within(budget), b.within(budget)
    sweeps = a, b
    # A best fitness rewards luck and overfitting, so it stands in only for want of a better score.
    is_held_out = a.has_held_out_scores and b.has_held_out_scores
    fitness = [sweep.scores(is_held_out) for sweep in sweeps]
    sizes = [sweep.column("champion_genes") for sweep in sweeps]
    goodness = [a.sign * each for each in fitness]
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
    settings = [
        sweep.manifest["settings"]
        | dict(flatten({k: sweep.manifest[k] for k in ("code", "plugins")}))
        for sweep in sweeps
    ]
    runs = (len(sweeps[0].runs), len(sweeps[1].runs))
    folders = str(a.folder), str(b.folder)
    return Comparison(
        *folders,
        runs,
        differences(*settings),
        measures,
        overall,
        _verdict(overall, alpha),
        left_out,
        budget,
    )


def _common_budget(a: Sweep, b: Sweep) -> tuple[int | None, bool]:
    """If the runs had unequal budgets, the fewest evaluations that a failed run spent.

    With it comes whether no run spent much more than that.
    """
    is_steered = any(each.manifest["settings"]["controller"] != "none" for each in (a, b))
    is_by_generations = a.manifest["stops"]["generations"] is not None
    runs = *a.runs, *b.runs
    most = max(run.spent for run in runs)
    least = min((run.spent for run in runs if not run.solved), default=most)
    if least < most and (a.paths or b.paths or (is_steered and is_by_generations)):
        return least, most <= _EVEN_WITHIN * least
    return None, True


def _check_comparable(a: Sweep, b: Sweep, may_differ: bool) -> None:
    are_sweeps = not (a.paths or b.paths)
    tasks = ("minimise",) if may_differ else ("task", "task_options", "minimise")
    for what, keys in (("tasks", tasks), ("budgets", ("stops",) * are_sweeps)):
        sides = ({key: sweep.manifest[key] for key in keys} for sweep in (a, b))
        for key, (in_a, in_b) in known_differences(*sides).items():
            if key != "task.sha256" or not is_built_in(a.manifest):
                raise SettingError(
                    f"the sweeps have different {what}: {changed_piece(key) or key} is {in_a} in "
                    f"{a.folder}, and {in_b} in {b.folder}"
                )
    stops = a.manifest["stops"]
    if are_sweeps and stops["generations"] is not None:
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
    is_edited = a.manifest["task"] != b.manifest["task"]
    if is_built_in(a.manifest) and not is_edited:
        return None
    seeds = sorted({run.seed for run in a.runs} & {run.seed for run in b.runs})[:_SEEDS_READ]
    agreed, repeats, example = list[bool](), list[bool](), (0.0, 0.0)
    for seed in seeds:
        tapes = [Tape(sweep.tapes[seed], quiet=True) for sweep in (a, b)]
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
    stats = import_extra("scipy.stats", "stats")
    ranks = np.split(np.unique(np.concatenate(sides), return_inverse=True)[1], [len(sides[0])])
    random = np.random.default_rng(0)
    estimates = [_chance_above(*(random.choice(r, len(r)) for r in ranks)) for _ in range(1000)]
    p = stats.mannwhitneyu(*ranks).pvalue if max(map(max, ranks)) else 1.0
    medians = [lower_median(side) for side in shown or sides]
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
    stats = import_extra("scipy.stats", "stats")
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
    stats = import_extra("scipy.stats", "stats")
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
