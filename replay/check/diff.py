"""The first event at which two histories part."""

import itertools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from ...kernel.batch import TEXT, Batch
from ...kernel.fold.mutations import OperatorNamed
from ...kernel.numeric.arrays import Array
from ...kernel.settings.schema import differences
from ..read.tape import StrPath, Tape, named_row


@attrs.frozen
class Difference:
    """`a` and `b` are the two values of `field`. None means that a side has no such event."""

    generation: int
    seq: int
    kind: str
    genome_id: int | None
    field: str
    a: Any
    b: Any

    def describe(self, a_name: str, b_name: str) -> str:
        genome = "" if self.genome_id is None else f", genome {self.genome_id}"
        a, b = ("absent" if value is None else repr(value) for value in (self.a, self.b))
        return (
            f"generation {self.generation}, event {self.seq} ({self.kind}){genome}: "
            f"{self.field} is {a} {a_name} and {b} {b_name}"
        )


def first_difference(
    a: Batch | None, b: Batch | None, generation: int, seq: int, operators: Sequence[str]
) -> Difference | None:
    """`seq` is that of both batches' first event. None stands for the end of a history."""
    if a is None or b is None or a.kind != b.kind:
        kinds = [None if batch is None else batch.kind for batch in (a, b)]
        return Difference(generation, seq, kinds[0] or kinds[1] or "", None, "kind", *kinds)
    index = _first_unequal_row(a, b)
    if index is None:
        return None
    rows = [named_row(each, index, list(operators)) if index < len(each) else {} for each in (a, b)]
    genome_id = (rows[0] or rows[1]).get("genome_id")
    # A list's items say more than its length does, so they are looked at first.
    for name in sorted(rows[0] or rows[1], key=lambda name: name == "length"):
        values: list[Any] = [row.get(name) for row in rows]
        if repr(values[0]) == repr(values[1]):  # as text, NaN equals NaN and 0 is not -0
            continue
        if isinstance(values[0], list) and isinstance(values[1], list):
            pairs = enumerate(itertools.zip_longest(*values))
            at, values = next(
                (at, list(pair)) for at, pair in pairs if repr(pair[0]) != repr(pair[1])
            )
            name = f"{name}[{at}]"
        return Difference(generation, seq + index, a.kind, genome_id, name, *values)
    raise AssertionError("rows with unequal bytes read the same")


def _first_unequal(a: Array, b: Array, is_text: bool) -> int | None:
    shared = min(len(a), len(b))
    if not is_text:
        a, b = a.view(f"u{a.itemsize}"), b.view(f"u{b.itemsize}")
    unequal = np.flatnonzero(a[:shared] != b[:shared])
    return int(unequal[0]) if len(unequal) else shared if len(a) != len(b) else None


def _first_unequal_row(a: Batch, b: Batch) -> int | None:
    rows = []
    for name, type_name, _, _, listed in a.columns:
        at = _first_unequal(getattr(a, name), getattr(b, name), type_name == TEXT)
        if at is not None and listed:
            at = int(getattr(a, "length").cumsum().searchsorted(at, side="right"))  # noqa: B009
        if at is not None:
            rows.append(at)
    return min(rows, default=None)


@attrs.frozen
class Diff:
    """How two tapes differ."""

    a: str
    b: str
    settings: dict[str, tuple[Any, Any]]  # with the task and the seed
    difference: Difference | None
    generations: tuple[int, int]

    @property
    def same(self) -> bool:
        return self.difference is None

    def __str__(self) -> str:
        lines = [f"{key}: {a!r} in A, {b!r} in B" for key, (a, b) in self.settings.items()]
        if self.difference is None:
            lines.append(f"The events are the same, over {self.generations[0]} generations.")
        elif self.difference.generation == min(self.generations):
            shorter, longer = "AB" if self.generations[0] < self.generations[1] else "BA"
            lines.append(
                f"{shorter} is the first {min(self.generations)} generations of {longer}, "
                f"which has {max(self.generations)}."
            )
        else:
            lines.append(f"They part at {self.difference.describe('in A', 'in B')}.")
        return "\n".join([f"A: {self.a}", f"B: {self.b}", *lines])

    def as_json(self) -> dict[str, Any]:
        return attrs.asdict(self) | {"same": self.same}


def diff(a: StrPath, b: StrPath) -> Diff:
    """Compare two tapes, event by event."""
    tapes = Tape(a), Tape(b)
    settings = [
        {"task": start.facts.name, "seed": start.seed, **start.settings}
        for start in (tape.skimmed_provenance.starts[-1] for tape in tapes)
    ]
    generations = (tapes[0].generations, tapes[1].generations)
    return Diff(str(a), str(b), differences(*settings), _first_divergence(*tapes), generations)


def _first_divergence(a: Tape, b: Tape) -> Difference | None:
    seq, operators = 0, list[str]()
    for generation, recorded_generations in enumerate(
        itertools.zip_longest(a.recorded_generations(), b.recorded_generations())
    ):
        are_same = (
            all(recorded_generations)
            and recorded_generations[0].position.digest == recorded_generations[1].position.digest
        )
        sides = (recorded.batches if recorded else [] for recorded in recorded_generations)
        for ours, theirs in itertools.zip_longest(*sides):
            if not are_same and (
                found := first_difference(ours, theirs, generation, seq, operators)
            ):
                return found
            if isinstance(ours, OperatorNamed):
                operators += ours.name.tolist()
            seq += len(ours)
    return None
