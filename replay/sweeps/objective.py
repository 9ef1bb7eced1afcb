"""Whether recorded runs had one objective, as far as their notes and their scores show."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any

from ...kernel.settings.schema import differences, flatten
from ...kernel.state import State
from ..format.notes import BOUND_VALUES, Start

#: Among a task's options: a hash of each piece of the user's code, and of each value it reads.
FINGERPRINT = "fingerprint"
#: Equal scores of genomes that were scored again, from which a task is taken to have no noise.
REPEATS_ENOUGH = 10
_TOLERANCE = 1e-6  # another CPU may round a user's arithmetic otherwise

#: The scores that each genome got, by its genes.
ScoresByGenes = dict[tuple[bytes, bytes], list[float]]


def known_differences(a: Mapping[str, Any], b: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """Of two nested tables. A hash of the user's code or values counts only if both have it.

    Another release or Python takes other hashes, and a value may turn out to be the task's state.
    """
    return {
        key: sides
        for key, sides in differences(dict(flatten(a)), dict(flatten(b))).items()
        if None not in sides or not {FINGERPRINT, BOUND_VALUES} & set(key.split("."))
    }


def changed_piece(key: str) -> str | None:
    """What the user calls the piece of their task that a differing key stands for, if any."""
    return key.partition(f"{FINGERPRINT}.")[2].partition("@")[0] or None


def is_same_task(a: Start, b: Start) -> bool:
    """Whether the scores that one process gave are those that the other would give."""
    return a.task.sha256 == b.task.sha256 and not known_differences(a.task_options, b.task_options)


def is_close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=_TOLERANCE, abs_tol=1e-12)


def scores_by_genes(states: Iterable[State]) -> ScoresByGenes:
    found: ScoresByGenes = {}
    for state in states:
        nodes, node_offsets, links, link_offsets = state.population.genes
        spans = zip(itertools.pairwise(node_offsets), itertools.pairwise(link_offsets), strict=True)
        for (own, linked), fitness in zip(spans, state.population.fitness.tolist(), strict=True):
            if not math.isnan(fitness):
                key = nodes[slice(*own)].tobytes(), links[slice(*linked)].tobytes()
                found.setdefault(key, []).append(fitness)
    return found


def repeats_agree(scores: ScoresByGenes) -> list[bool]:
    """For each time that a genome was scored again, as an elite is, whether it scored the same."""
    return [is_close(first, each) for first, *later in scores.values() for each in later]
