"""Walks up and down the tree of first parents, which SQL would take a scan a generation for."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...kernel.codes import NOBODY
from ...kernel.numeric.arrays import Array, offsets_of
from .columns import Columns

GENERATIONS_ON = 10


class Tree(NamedTuple):
    parents: Array  # by genome id
    sizes: Array  # by generation
    champion_id: int | None


def line_of(parents: Array, genome_id: int) -> list[int]:
    """From its founder to the genome."""
    line = []
    while genome_id != NOBODY:
        line.append(genome_id)
        genome_id = parents.item(genome_id)
    return line[::-1]


def _generation_of(tree: Tree, genome_ids: Array) -> Array:
    return tree.sizes.cumsum().searchsorted(genome_ids, "right")


def _champion_line(tree: Tree) -> Columns:
    line = np.array(
        [] if tree.champion_id is None else line_of(tree.parents, tree.champion_id), int
    )
    return {"generation": _generation_of(tree, line), "genome_id": line}


def _common_ancestors(tree: Tree) -> Columns:
    """Each genome is marked with its ancestor just below the common one. While the marks differ,
    the common ancestor stands; when they agree, it is looked for anew."""
    offsets, found = offsets_of(tree.sizes).tolist(), np.full(len(tree.sizes), NOBODY)
    marks, ancestor = np.empty(0, int), NOBODY
    for generation, (first, stop) in enumerate(itertools.pairwise(offsets)):
        parents = tree.parents[first:stop]
        if generation and ((parents != NOBODY) & (parents < offsets[generation - 1])).any():
            break  # from here on, lines through an archive do not keep step
        if generation and len(marks) > 1 and parents.min() != NOBODY:
            marks = marks[parents - offsets[generation - 1]]
        else:
            marks = np.zeros(1, int)
        if marks.min() == marks.max():
            ancestor, marks = _meet(tree.parents, np.arange(first, stop))
        found[generation] = ancestor
    lived = np.where(found == NOBODY, NOBODY, _generation_of(tree, found))
    return {"generation": np.arange(len(found)), "ancestor_id": found, "ancestor_generation": lived}


def _meet(parents: Array, genome_ids: Array) -> tuple[int, Array]:
    """Their most recent common ancestor, and for each of them its ancestor just below that."""
    marks, lines = np.arange(len(genome_ids)), genome_ids
    while len(lines) > 1:
        earlier, places = np.unique(parents[lines], return_inverse=True)
        if len(earlier) == 1 or earlier[0] == NOBODY:
            return int(earlier[0]), marks
        if len(earlier) < len(lines):
            lines, marks = earlier, places[marks]
        else:
            lines = parents[lines]
    return int(lines[0]), marks


def _descendants(tree: Tree) -> Columns:
    """Counts are passed up the tree. A link to a parent in an archive spans several generations."""
    born = np.arange(len(tree.sizes), dtype=np.int32).repeat(tree.sizes)
    nobody = np.empty(0, np.int64), np.empty(0)
    # By how many generations are left to go: some genomes, and how many descendants each carries.
    waiting = [[nobody] for _ in range(GENERATIONS_ON)]
    genome_ids = np.arange(len(born))
    counts: Array = np.ones(len(born))
    for left in range(GENERATIONS_ON, 0, -1):
        parents = tree.parents[genome_ids]
        spans = np.where(parents == NOBODY, left + 1, born[genome_ids] - born[parents])
        for span in np.bincount(spans.clip(0, left + 1))[: left + 1].nonzero()[0]:
            waiting[left - span].append((parents[spans == span], counts[spans == span]))
        totals = np.bincount(*map(np.concatenate, zip(*waiting.pop(), strict=True)))
        genome_ids = totals.nonzero()[0]
        counts = totals[genome_ids]
    return {"generation": born[genome_ids], "genome_id": genome_ids, "descendants": counts}


ANCESTRY_ROWS: dict[str, Callable[[Tree], Columns]] = {
    "champion_line": _champion_line,
    "common_ancestors": _common_ancestors,
    "descendants": _descendants,
}
