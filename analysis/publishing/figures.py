"""The figures of `rewind`, `whatif` and `compare`, as wide as a column of a paper."""

import textwrap
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...replay.futures.findings import Point, Rewind, WhatIf
from ...replay.optional import import_extra
from ...replay.sweeps.folder import Sweep

_STYLE = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a folder's name may have dollar signs
    "pdf.fonttype": 42,  # journals refuse the default type of font
    "svg.hashsalt": "evotape",  # so that the same figure is the same file
}
_BLUE, _ORANGE, _GREY = "#0072b2", "#d55e00", "#666666"


def save(draw: Callable[[Any], None], path: Path) -> None:
    matplotlib = import_extra("matplotlib", "figures")
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a letter that the font lacks is shown as a box
        figure = import_extra("matplotlib.figure", "figures").Figure(
            (3.5, 2.4), layout="constrained"
        )
        draw(figure.subplots())
        figure.savefig(
            path, metadata={"Date" if path.suffix.lower() == ".svg" else "CreationDate": None}
        )


def _chance_axis(axes: Any, label: str) -> None:
    axes.set(ylim=(-0.03, 1.03), ylabel=label)
    axes.yaxis.set_major_formatter(lambda share, _: f"{share:.0%}")


def _with_intervals(
    axes: Any, places: Sequence[float], points: Sequence[Point], **style: Any
) -> None:
    reaches = [[p.chance - p.low for p in points], [p.high - p.chance for p in points]]
    axes.errorbar(places, [p.chance for p in points], reaches, linestyle="none", capsize=2, **style)


def draw_rewind(found: Rewind, axes: Any) -> None:
    points = found.points
    generations = [point.generation for point in points]
    lows, highs = [p.low for p in points], [p.high for p in points]
    axes.fill_between(generations, lows, highs, color=_BLUE, alpha=0.2, linewidth=0)
    axes.plot(
        generations, [p.chance for p in points], ".-", color=_BLUE, label="scan, with 95% interval"
    )
    if found.jump:
        ends = found.jump.before, found.jump.after
        style = {"marker": "s", "markersize": 3, "color": _ORANGE, "label": "on fresh seeds"}
        _with_intervals(axes, [end.generation for end in ends], ends, **style)
    if found.succeeded is not None:
        axes.axvline(found.succeeded, color=_GREY, linestyle=":", label="the run's own success")
    _chance_axis(axes, "chance of success")
    axes.set(xlabel="replayed from generation")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.figure.legend(loc="outside upper center", ncols=2)


def draw_what_if(found: WhatIf, axes: Any) -> None:
    sides = found.with_, found.without
    axes.bar(["with", "without"], [side.chance for side in sides], 0.5, color=[_BLUE, _ORANGE])
    _with_intervals(axes, [0, 1], sides, color="black")
    _chance_axis(axes, "chance of success")
    axes.set_xlabel(textwrap.fill(f"{found.subject} (p = {found.p:.2g})", 55))


def draw_arms(sweeps: Sequence[Sweep], axes: Any) -> None:
    """The share solved by each budget, or for a task that nothing solves the runs' scores."""
    names = [sweep.folder.name for sweep in sweeps]
    if not any(run.can_be_solved for sweep in sweeps for run in sweep.runs):
        score = (
            "held_out_score" if all(each.has_held_out_scores for each in sweeps) else "best_fitness"
        )
        axes.boxplot(
            [each.column(score) for each in sweeps],
            tick_labels=names,
            medianprops={"color": _ORANGE},
        )
        axes.set(ylabel=score.replace("_", " "))
        return
    most = max(run.spent for sweep in sweeps for run in sweep.runs)
    for nth, sweep in enumerate(sweeps):
        spent = sorted(run.spent for run in sweep.runs if run.solved)
        shares = np.array([*range(len(spent) + 1), len(spent)]) / len(sweep.runs)
        axes.step(
            [0, *spent, most], shares, where="post", linestyle=("-", "--", ":", "-.")[nth % 4]
        )
    _chance_axis(axes, "runs solved")
    axes.set(xlabel="evaluations")
    axes.legend(axes.get_lines(), names)
