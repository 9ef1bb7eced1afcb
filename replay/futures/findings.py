"""The answers of `rewind` and `whatif`."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import attrs

Table: TypeAlias = tuple[list[str], list[list[Any]]]


class Replay(NamedTuple):
    """One future of a run."""

    solved: bool
    evaluations: int  # of the whole run, up to its success or its end
    score: float  # the champion's


@attrs.frozen
class Point:
    """The chance of success from the state after a generation, with its 95% interval."""

    generation: int
    replays: int
    solved: int
    low: float
    high: float

    @property
    def chance(self) -> float:
        return self.solved / self.replays

    def __str__(self) -> str:
        return f"{self.chance:.0%} ({self.low:.0%} to {self.high:.0%})"


@attrs.frozen
class Jump:
    """A change of the chance, measured on seeds that had no part in finding it."""

    before: Point
    after: Point
    p: float


@attrs.frozen
class Cause:
    """A mutation without which the chance was lower."""

    seq: int
    genome_id: int
    operator: str
    innovations: tuple[int, ...]
    described: tuple[str, ...]  # each of those, in words
    gain: float  # of its genome's fitness, against the same genome without it
    with_: Point
    without: Point
    p: float  # corrected for the number of mutations tried


@attrs.frozen
class Rewind:
    tape: str
    succeeded: int | None  # the generation in which the run itself did
    goal: float | None  # the champion's score that counts as success, if solving the task does not
    budget: str
    points: tuple[Point, ...]
    jump: Jump | None  # the largest rise, or on a failed run the largest fall, if it was confirmed
    causes: tuple[Cause, ...]
    tried: int  # mutations

    @property
    def likely_from(self) -> int | None:
        """The earliest generation tried from which on most replays always succeeded."""
        likely = list(itertools.takewhile(lambda point: point.chance > 0.5, reversed(self.points)))
        return likely[-1].generation if likely else None

    @property
    def words(self) -> list[str]:
        success = (
            "solving the task" if self.goal is None else f"a champion's score of {self.goal:.6g}"
        )
        outcome = (
            "failed" if self.succeeded is None else f"succeeded in generation {self.succeeded}"
        )
        course = self._loss() if self.succeeded is None else self._rise()
        return [f"Success is {success}, within {self.budget}. The run {outcome}.", *course]

    def _rise(self) -> Iterator[str]:
        first, last = self.points[0], self.points[-1]
        if self.likely_from == first.generation:
            yield (
                "Success was likely all along: from generation "
                f"{first.generation} its chance was {first}."
            )
            if not self.jump:
                yield (
                    "To ask why it came as soon as it did, give a "
                    "smaller budget with --evaluations."
                )
        elif self.likely_from is None:
            yield f"It was luck: after generation {last.generation} the chance was still {last}."
        else:
            yield f"Success became likely in generation {self.likely_from}."
        yield self._jump("rise")
        for cause in self.causes:
            added = f", which added {' and '.join(cause.described)}" * bool(cause.described)
            effect = "raised" if cause.gain > 0 else "lowered"
            then = (
                f"{effect} that genome's fitness by {abs(cause.gain):.3g}"
                if cause.gain
                else "did not change that genome's fitness"
            )
            yield (
                f"A cause was mutation {cause.seq}: {cause.operator} "
                f"in genome {cause.genome_id}{added}. "
                f"The chance was {cause.with_} with it, and {cause.without} without it "
                f"(p = {cause.p:.2g}). At the time it {then}."
            )
        if self.tried and not self.causes:
            yield (
                f"None of the {self.tried} likeliest mutations of "
                "that generation explains it alone."
            )

    def _loss(self) -> Iterator[str]:
        peak = max(self.points, key=lambda point: point.chance)
        if not peak.solved:
            yield f"No replay succeeded from any point: even from the first, the chance was {peak}."
            return
        held = max(point.generation for point in self.points if 2 * point.chance >= peak.chance)
        yield f"Its best chance was {peak}, after generation {peak.generation}."
        if lost := [point for point in self.points if point.generation > held]:
            yield (
                "Over half of that was lost for good by generation "
                f"{lost[0].generation}, at {lost[0]}."
            )
        yield self._jump("fall")

    def _jump(self, direction: str) -> str:
        if not self.jump:
            return f"Fresh seeds confirmed no {direction} at any one place, so no cause is claimed."
        before, after = self.jump.before, self.jump.after
        where = f"between generations {before.generation} and {after.generation}"
        where = (
            f"in generation {after.generation}"
            if after.generation - before.generation == 1
            else where
        )
        return (
            f"The largest {direction} was {where}: on fresh seeds, from "
            f"{before} to {after} (p = {self.jump.p:.2g})."
        )

    def as_table(self) -> Table:
        rows = [[p.generation, p.replays, p.solved, p.chance, p.low, p.high] for p in self.points]
        return ["generation", "replays", "solved", "chance", "low", "high"], rows

    def as_json(self) -> dict[str, Any]:
        return dict(_plain(self)) | {"likely_from": self.likely_from, "words": self.words}


@attrs.frozen
class Side(Point):
    evaluations_per_success: float


@attrs.frozen
class WhatIf:
    """The same seeds on both sides. For a setting, `with_` is the side that has the new value."""

    tape: str
    subject: str  # in words
    goal: float | None
    budget: str
    with_: Side
    without: Side
    effect: float  # the chance with it, less that without
    interval: tuple[float, float]
    p: float
    sooner: tuple[int, int]  # the pairs in which the side with it succeeded first, and the other
    p_sooner: float

    @property
    def words(self) -> list[str]:
        low, high = self.interval
        return [
            f"Within {self.budget}, the chance of success was {self.with_} "
            f"with {self.subject}, and {self.without} without.",
            f"The effect is {100 * self.effect:+.0f} points "
            f"({100 * low:+.0f} to {100 * high:+.0f}; p = {self.p:.2g}).",
            f"Success came sooner with it in {self.sooner[0]} pairs, and "
            f"without it in {self.sooner[1]} (p = {self.p_sooner:.2g}).",
        ]

    def as_table(self) -> Table:
        sides = {"with": self.with_, "without": self.without}
        rows = [
            [name, s.replays, s.solved, s.chance, s.low, s.high, s.evaluations_per_success]
            for name, s in sides.items()
        ]
        return [
            "side",
            "replays",
            "solved",
            "chance",
            "low",
            "high",
            "evaluations per success",
        ], rows

    def as_json(self) -> dict[str, Any]:
        return dict(_plain(self)) | {"words": self.words}


def _plain(value: Any) -> Any:
    """As JSON has it, where `with` is no keyword."""
    if attrs.has(type(value)):
        return {
            key.rstrip("_"): _plain(each)
            for key, each in attrs.asdict(value, recurse=False).items()
        }
    return [_plain(each) for each in value] if isinstance(value, tuple) else value
