"""`explain`: stories from the tape, and for the champion some trials on the task."""

import itertools
from pathlib import Path
from typing import Unpack, cast

import duckdb

from evotape.analysis import stories
from evotape.analysis.diagnosis import folder_story, stall_section
from evotape.analysis.sql.database import connect_opened
from evotape.experiments.problems.resolve import TaskLike
from evotape.experiments.runs.knockout import try_again
from evotape.experiments.runs.options import Options, Use, options_for
from evotape.experiments.runs.resolving import check_names
from evotape.kernel.errors import EvotapeError, SettingError
from evotape.kernel.fold.judging import Judging
from evotape.kernel.settings.checks import whole
from evotape.kernel.state import Champion, State
from evotape.replay.read.tape import StrPath, Tape

_id = whole(0, 2**62)


def explain(
    tape: StrPath,
    *,
    genome: int | None = None,
    innovation: int | None = None,
    species: int | None = None,
    task: TaskLike | None = None,
    **options: Unpack[Options],
) -> stories.Story:
    """The story of the champion, of one genome, innovation or species, or of a folder of runs."""
    check_names(options, options_for(Use.SCORING))
    if sum(each is not None for each in (genome, innovation, species)) > 1:
        raise SettingError("explain one thing at a time: a genome, an innovation or a species")
    if Path(tape).is_dir():
        if (genome, innovation, species) != (None, None, None):
            raise SettingError(f"{tape} is a folder; name one of its tapes")
        return folder_story(Path(tape))
    opened = Tape(tape, quiet=True)
    state = opened.state()
    if innovation is not None:
        return stories.innovation_story(opened, _id("innovation", innovation))
    if species is not None:
        return stories.species_story(opened, _id("species", species))
    is_other = genome is not None and not (state.champion and genome == state.champion.genome_id)
    if not is_other and state.champion is None:
        raise SettingError(f"{opened.path} has no champion, as no genome has a score")
    with connect_opened([opened], stories.GENOME_TABLES) as db:
        if is_other:
            return stories.genome_story(db, opened, _id("genome", genome))
        sections = _champion_story(db, opened, state, task, options).sections
        stall = stall_section(db, state)
    return stories.Story([*sections, stall] if stall else sections)


def _champion_story(
    db: duckdb.DuckDBPyConnection,
    opened: Tape,
    state: State,
    task: TaskLike | None,
    options: Options,
) -> stories.Story:
    champion, shared = cast(Champion, state.champion), stories.shared_gains(db)
    line = stories.changed_ancestors(db) if state.part(Judging).is_noisy else []
    try:
        trials = try_again(opened, state, line, shared, task, options)
    except EvotapeError as error:
        if task is not None:
            raise
        remark = f"What each is worth was not measured: {error}."
        return stories.genome_story(db, opened, champion.genome_id, None, remark)
    sign, seeds = state.setup.sign, f" on {trials.seeds} fresh seeds" * (trials.seeds > 1)
    worth = {key: sign * (trials.whole - each) + 0.0 for key, each in trials.without.items()}
    measured = {
        child: {"fitness": fitness, "gain": sign * (fitness - inherited) + 0.0}
        for (_, inherited), (child, fitness) in itertools.pairwise(trials.ancestors.items())
    }
    remark = (
        f"Scored again{seeds}, its fitness is {trials.whole:.6g}. "
        "A connection's worth is how much of "
        "that is lost when it alone is disabled."
        + " The task is not the code that the run was scored by."
        * trials.is_other_code
    )
    parts = [stories.parts_section(shared, trials.parts)] if shared else []
    return stories.genome_story(db, opened, champion.genome_id, worth, remark, measured, parts)
