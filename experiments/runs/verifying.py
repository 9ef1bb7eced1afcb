"""Verifying a tape, with the plugins and the task that a user names."""

import contextlib
from typing import Unpack

from ...kernel.task import EvaluationRequest, Scores
from ...replay.check import verify as checking
from ...replay.read.tape import StrPath, Tape
from ...replay.run import lifecycle
from ..parallel.pools import outside_executor
from ..parallel.workers import Workers
from ..problems.resolve import TaskLike, load_task
from .options import TASK_USES, Options, Use, options_for
from .plugins import load_plugins
from .resolving import check_names


def verify(
    tape: StrPath,
    *,
    evaluate: bool = False,
    task: TaskLike | None = None,
    **options: Unpack[Options],
) -> checking.Verdict:
    """Decide everything again from the recorded scores. With `evaluate`, score again too.

    The verdict is true if nothing differs. A damaged tape raises TapeError.
    """
    check_names(options, [*options_for(*TASK_USES, Use.CODE, Use.SCORING), "controller"])
    opened, (plugins, code) = Tape(tape), load_plugins(options)
    if not evaluate:
        return checking.verify(opened, plugins, None, code)
    with outside_executor(options) as outside, contextlib.ExitStack() as closing:
        # A resume may have changed the task's options, such as its goal.
        judges = {}
        for start in opened.skimmed_provenance.starts:
            if (key := repr((start.task_options, start.time_limit))) not in judges:
                loaded = load_task(task, options, start)
                lifecycle.check_same_problem(opened, loaded.task.facts)
                workers = closing.enter_context(
                    contextlib.closing(Workers(loaded, options, *outside))
                )
                judges[key] = workers.judge

        def judge(request: EvaluationRequest) -> Scores:
            start = opened.skimmed_provenance.start_of(request.generation)
            return judges[repr((start.task_options, start.time_limit))](request)

        return checking.verify(opened, plugins, judge, (loaded.code, *code))
