"""Refusing cases, measures and objectives that do not fit the run, before any is taken."""

import itertools

import numpy as np

from ..errors import SettingError
from ..fold.judging import Judging
from ..fold.score_lists import SCORE_LISTS, CasesScored, GenomeMeasured, ScoreList
from ..numeric.arrays import Array
from ..state import State
from ..task import Scores
from .rules import Rules


def check_lists(
    state: State, rules: Rules, genome_ids: Array, scores: Scores, earlier: Scores | None = None
) -> None:
    """`earlier` has the scores of this round that were taken already."""
    for kind in SCORE_LISTS:
        lists, known = getattr(scores, kind.key), getattr(earlier, kind.key, {})
        wanted = _length(state, rules, kind) or len(
            next(itertools.chain(known.values(), lists.values()), ())
        )
        for row, values in lists.items():
            if len(values) != wanted or not wanted:
                raise SettingError(
                    f"genome {genome_ids[row]} has {len(values)} "
                    f"{kind.key}, and all need {wanted or 'some'}"
                )
    search = rules.settings.search
    if rules.needs_measures:
        _check_present("measures", search, genome_ids, scores)
    elif search == "pareto" and not rules.size_is_objective:
        _check_present("objectives", search, genome_ids, scores)


def _length(state: State, rules: Rules, kind: type[ScoreList]) -> int:
    """That which the run has settled on, or 0. Cases may change from one generation to the next."""
    if kind is GenomeMeasured and rules.settings.search == "map-elites":
        return len(rules.measure_ranges)
    latest, since = kind.latest(state), state.part(Judging).since
    is_settled = kind is not CasesScored and latest and state.generation > since
    return int(latest.length[0]) if latest and is_settled else 0


def _check_present(key: str, search: str, genome_ids: Array, scores: Scores) -> None:
    """A genome whose fitness is NaN may have crashed, so it need not have any."""
    lists = getattr(scores, key)
    if len(lists) < len(genome_ids):
        for row in np.flatnonzero(~np.isnan(scores.fitness)).tolist():
            if row not in lists:
                raise SettingError(
                    f"the search {search} needs {key}, and genome {genome_ids[row]} "
                    f"has none; return {{'fitness': ..., '{key}': [...]}}"
                )
