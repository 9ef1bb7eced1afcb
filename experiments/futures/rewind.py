"""The chance of success from each point of a run, and what made it jump.

Biologists call it potentiation (Blount, Borland and Lenski, 2008). The chance need not rise
steadily, so each window is scanned, and not bisected. The largest of many differences is large by
chance, so it is claimed only if fresh seeds confirm it.
"""

import itertools
import math
from collections.abc import Sequence

from ...kernel.errors import SettingError
from ...replay.futures.chances import ALPHA, holm, p_of_difference, point_of, sign_test
from ...replay.futures.findings import Cause, Jump, Point, Rewind
from ..runs.vetoes import to_mutation
from .replayer import Arm, Replayer, Series
from .suspects import Suspect, gain_then, in_words, suspects_in
from .what_if import arms_of, discordant

_POINTS = 9  # in the scan of one window, with both of its ends
_SUSPECTS_MAX = 6
_CONFIRMING, _CAUSES = 2**32, 2**33  # added to a generation, for the numbers of fresh seeds


def rewind(replayer: Replayer, at: Sequence[int] | None, replays: int) -> Rewind:
    tape = replayer.tape
    succeeded = next(
        (
            s
            for s in tape.states()
            if s.generation >= replayer.first and replayer.success.is_reached(s)
        ),
        None,
    )
    # From its last generation a run's outcome is settled, so that would always seem the key.
    last = max((succeeded or replayer.end).generation - 1, replayer.first)
    sign, scanned = 1 if succeeded else -1, dict[int, Point]()
    generations = _chosen(replayer, at) if at else _spread(replayer.first, last)
    levels = 1 if at else max(1, math.ceil(math.log(max(last - replayer.first, 1), _POINTS - 1)))
    replayer.expected = replays * (len(generations) + (levels - 1) * (_POINTS - 2) + 4)
    windows = []
    while True:
        new = [each for each in generations if each not in scanned]
        scanned |= dict(zip(new, _points(replayer, "scan", new, 0, replays), strict=True))
        if len(generations) < 2:
            break
        windows.append(
            max(
                itertools.pairwise(generations),
                key=lambda w: sign * (scanned[w[1]].solved - scanned[w[0]].solved),
            )
        )
        if at or windows[-1][1] - windows[-1][0] == 1:
            break
        generations = _spread(*windows[-1])
    jump, causes, suspects = _confirmed(replayer, windows, sign, replays), [], []
    if succeeded and jump and jump.after.generation - jump.before.generation == 1:
        suspects = suspects_in(tape, jump.after.generation, succeeded)[:_SUSPECTS_MAX]
        causes = _causes(replayer, jump.after.generation, suspects, replays)
    found = Rewind(
        tape=str(tape.path),
        succeeded=succeeded.generation if succeeded else None,
        goal=replayer.success.goal,
        budget=replayer.budget,
        points=tuple(point for _, point in sorted(scanned.items())),
        jump=jump,
        causes=tuple(causes),
        tried=len(suspects),
    )
    replayer.save(found, at)
    return found


def _chosen(replayer: Replayer, at: Sequence[int]) -> list[int]:
    generations = sorted({replayer.tape.generation_number(each) for each in at})
    if generations[0] < replayer.first:
        raise SettingError(f"the run has had its objective only since generation {replayer.first}")
    return generations


def _spread(first: int, last: int) -> list[int]:
    return sorted({first + (last - first) * nth // (_POINTS - 1) for nth in range(_POINTS)})


def _points(
    replayer: Replayer, label: str, generations: Sequence[int], seeds: int, replays: int
) -> list[Point]:
    played = replayer.play(
        [Series(label, Arm(each), seeds + each, replays) for each in generations]
    )
    return list(map(point_of, generations, played))


def _confirmed(
    replayer: Replayer, windows: list[tuple[int, int]], sign: int, replays: int
) -> Jump | None:
    """The narrowest window, or else the widest, since a change may be spread over generations.

    Each test is two-sided and only one side counts, so together they err in at most ALPHA.
    """
    for window in dict.fromkeys(windows[-1:] + windows[:1]):
        before, after = _points(replayer, "confirmation", window, _CONFIRMING, replays)
        if (
            sign * (after.solved - before.solved) > 0
            and (p := p_of_difference(before, after)) < ALPHA
        ):
            return Jump(before, after, p)
    return None


def _causes(
    replayer: Replayer, generation: int, suspects: list[Suspect], replays: int
) -> list[Cause]:
    """Those without which fewer of the same futures succeed."""
    if not suspects:
        return []
    tape, seeds = replayer.tape, _CAUSES + generation
    arms = [arms_of(to_mutation(tape, each.change.seq)) for each in suspects]
    labels = [f"without mutation {each.change.seq}" for each in suspects]
    replayer.expected += replays * len(suspects)
    with_all, *others = replayer.play(
        [
            Series("with", arms[0][0], seeds, replays),
            *(
                Series(label, arm, seeds, replays)
                for label, (_, arm) in zip(labels, arms, strict=True)
            ),
        ]
    )
    counts = [discordant(with_all, without) for without in others]
    causes = []
    for suspect, without, (wins, losses), p in zip(
        suspects, others, counts, holm([sign_test(*each) for each in counts]), strict=True
    ):
        if wins > losses and p < ALPHA:
            cause, _, _, seq = change = suspect.change
            gain = gain_then(replayer, generation, suspect)
            chances = point_of(generation, with_all), point_of(generation, without)
            described = in_words(change, tape.start.facts)
            causes.append(
                Cause(
                    seq, suspect.genome_id, cause, tuple(change.added), described, gain, *chances, p
                )
            )
    return causes
