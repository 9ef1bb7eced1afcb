"""The page of many runs, which compares their groups."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs
import duckdb
import numpy as np

from ...kernel.errors import EvotapeError
from ...replay.sweeps.folder import Sweep
from ...replay.sweeps.intervals import RESAMPLES, interval, lower_median
from ..compare import Measure, compare_sweeps, corrected_for_number
from ..sql.quoting import literal
from . import operators
from .charts import COLOURS, band, columns, figure, line, stairs, text
from .groups import Group, groups_of
from .scales import with_log_switch
from .sections import Listing, Page, Panel, Section

TABLES = ["generations", *operators.TABLES]
_BUDGETS = 200

#: Each group that has finished runs, with those as a sweep, and its colour.
Arm = tuple[Group, Sweep, str]


def page_of_runs(db: duckdb.DuckDBPyConnection, paths: Sequence[Path]) -> Page:
    groups = groups_of(paths)
    arms = [
        (group, Sweep.of_tapes(group.folder, group.finished), COLOURS[at % len(COLOURS)])
        for at, group in enumerate(groups)
        if group.finished
    ]
    tasks = {group.task: [arm for arm in arms if arm[0].task == group.task] for group in groups}
    remarks = [
        f"Lower fitness is better in {task}."
        for task in dict.fromkeys(g.task for g in groups if g.experiment["minimise"])
    ]
    if unfinished := sum(group.unfinished for group in groups):
        remarks.append(
            f"Unfinished runs, {unfinished:,} here, count neither as successes nor as failures. "
            "They tend to be the slow ones, so the others may look too good."
        )
    endings = [[path, g.name, words] for g in groups for path, words in g.outcomes.items()]
    sections = [
        _summary(groups, arms),
        *_comparisons(tasks),
        *_success(arms),
        *_courses(db, tasks),
        *operators.operator_sections(db),
        Section("Why each run stopped", "", listing=Listing(["run", "group", "outcome"], endings)),
    ]
    subtitle = f"{len(paths):,} runs in {len(groups):,} group{'s' * (len(groups) > 1)}"
    return Page(", ".join(tasks), subtitle, {}, remarks, sections)


def _summary(groups: list[Group], arms: list[Arm]) -> Section:
    figures = {group.name: _figures(sweep) for group, sweep, _ in arms}
    rows = [
        {"group": group.name, "differs in": group.differences, "finished": len(group.finished)}
        | {"unfinished": group.unfinished or ""}
        | figures.get(group.name, {})
        for group in groups
    ]
    heading = list(dict.fromkeys(key for row in rows for key in row))
    heading = [key for key in heading if any(row.get(key, "") != "" for row in rows)]
    cells = [[row.get(key, "") for key in heading] for row in rows]
    caption = (
        "A group is the runs of one folder that differ only in their seeds. A solution counts if "
        "it came within the budget. In brackets are 95% intervals."
    )
    return Section("The runs", caption, listing=Listing(heading, cells))


def _figures(sweep: Sweep) -> dict[str, object]:
    found: dict[str, object] = {}
    if _has_goal(sweep):
        value, low, high = np.round([sweep.evaluations_per_success, *sweep.interval])
        cost = _with_interval(value, (low, high))
        found = {"solved": sweep.successes, "evaluations per success": cost}
    scores = sweep.scores(is_held_out := sweep.has_held_out_scores)
    resampled = np.random.default_rng(0).choice(scores, (RESAMPLES, len(scores)))
    name = "median held-out score" if is_held_out else "median best fitness"
    found[name] = _with_interval(float(lower_median(scores)), interval(lower_median(resampled)))
    return found | {
        "median champion genes": _number(float(lower_median(sweep.column("champion_genes"))))
    }


def _has_goal(sweep: Sweep) -> bool:
    return any(run.can_be_solved for run in sweep.runs)


def _number(value: float) -> str:
    if not np.isfinite(value):
        return "none" if np.isnan(value) else "-∞" if value < 0 else "∞"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def _with_interval(value: float, span: tuple[float, float]) -> str:
    low, high = map(_number, span)
    return _number(value) + f" ({low} to {high})" * (low != high)


def _comparisons(tasks: dict[str, list[Arm]]) -> Iterator[Section]:
    found, refusals = [], []
    for (first, base, _), *others in filter(None, tasks.values()):
        for group, sweep, _ in others:
            pair = f"{group.name} against {first.name}"
            if first.unfinished or group.unfinished:
                refusals.append(f"{pair}, as some runs are unfinished.")
                continue
            try:
                found.append(attrs.evolve(compare_sweeps(base, sweep), a=first.name, b=group.name))
            except EvotapeError as error:
                refusals.append(f"{pair}, as {error}.")
    compared = corrected_for_number(found)
    words = [f"{each.b} against {each.a}: {each.verdict}." for each in compared]
    words += [f"Not compared: {each}" for each in refusals]
    rows = [
        [each.b, *_cells(measure)]
        for each in compared
        for measure in (each.overall, *each.measures)
        if measure.a == measure.a and not _is_moot(measure)
    ]
    heading = ["B", "measure", "of A", "of B", "effect", "size", "p"]
    if words:
        caption = " ".join(
            ["A is the first group of a task, and p is corrected for their number.", *words]
        )
        yield Section("What compare finds", caption, listing=Listing(heading, rows))


def _is_moot(measure: Measure) -> bool:
    """Where nothing was solved, the rates and the costs of success say nothing."""
    return measure.a == measure.b and measure.a in (0, np.inf)


def _cells(measure: Measure) -> list[str]:
    size = _with_interval(measure.effect, measure.interval)
    sides = _number(measure.a), _number(measure.b)
    return [measure.name, *sides, measure.effect_name, size, f"{measure.p:.2g}"]


def _success(arms: list[Arm]) -> Iterator[Section]:
    traces = []
    for group, sweep, colour in arms:
        if _has_goal(sweep):
            spent = sorted(run.spent for run in sweep.runs if run.solved)
            x = np.array([0, *spent, max(run.spent for run in sweep.runs)])
            solved = np.minimum(np.arange(len(x)), len(spent))
            traces.append(stairs(x, 100 * solved / len(sweep.runs), text(group.name), colour))
    if traces:
        chart = figure(traces, "evaluations", "solved, %", yaxis_range=[-2, 102], showlegend=True)
        caption = "The share of the finished runs that were solved within a number of evaluations."
        yield Section("Success by budget", caption, [Panel(chart)])


def _courses(db: duckdb.DuckDBPyConnection, tasks: dict[str, list[Arm]]) -> Iterator[Section]:
    """Each task has its own charts, since their scores are not on one scale."""
    fitness, sizes = [], []
    for task, arms in tasks.items():
        traces: dict[str, list[Any]] = {"fitness": [], "genes": []}
        most = max((run.spent for _, sweep, _ in arms for run in sweep.runs), default=0)
        for group, _, colour in arms:
            rows = columns(db, _quartiles(group, most))
            for key, drawn in traces.items():
                drawn.append(band(rows["x"], rows[f"{key}_low"], rows[f"{key}_high"], colour))
                drawn.append(line(rows["x"], rows[key], text(group.name), colour))
        if arms:
            charts = (
                figure(each, "evaluations", key, showlegend=True) for key, each in traces.items()
            )
            fitness.append(with_log_switch(next(charts), task * (len(tasks) > 1)))
            sizes.append(Panel(next(charts), task * (len(tasks) > 1)))
    caption = (
        "The median run, in a band of the middle half. A run that has stopped keeps its last value."
    )
    for title, panels in (("Best fitness so far", fitness), ("Complexity", sizes)):
        if panels:
            yield Section(title, caption, panels, is_wide=len(panels) > 1)


def _quartiles(group: Group, most: int) -> str:
    spread = (
        f"quantile_disc({key}, {share}) AS {key}{suffix}"
        for key in ("fitness", "genes")
        for suffix, share in (("", 0.5), ("_low", 0.25), ("_high", 0.75))
    )
    runs = ", ".join(literal(str(path)) for path in group.finished)
    best = "min" if group.experiment["minimise"] else "max"
    return f"""
        WITH own AS (SELECT unnest([{runs}]) AS run), course AS (
            SELECT run, evaluations, mean_nodes + mean_enabled AS genes,
                {best}(best_fitness) OVER (PARTITION BY run ORDER BY generation) AS fitness
            FROM generations JOIN own USING (run)
        )
        SELECT x, {", ".join(spread)}
        FROM (SELECT DISTINCT run, {most} * range // {_BUDGETS} AS x
            FROM own, range(1, {_BUDGETS} + 1)) budgets
        ASOF JOIN course ON budgets.run = course.run AND x >= course.evaluations
        GROUP BY x ORDER BY x"""
