"""Whether `rewind` tells the truth, on tasks where the truth is known, and what a replay costs.

uv run python benchmarks/truth.py [key|nothing|speed]...
"""

import itertools
import sys
from pathlib import Path

from timing import in_turns, main, on_one_core, row, timed

import evotape

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.keys import Lock, Lottery, opened_lock

HERE = {"workers": 1}


def key(tape):
    found, others, seed = 0, 0, 1000
    for _ in range(20):
        result, seq = opened_lock(tape, itertools.count(seed))
        named = [cause.seq for cause in evotape.rewind(tape, task=Lock(), **HERE).causes]
        found, others, seed = (
            found + (seq in named),
            others + len({*named} - {seq}),
            result.seed + 1,
        )
    row("Of 20 solved runs with one key, those in which it is named", found)
    row("Other mutations that are named in them", others)


def nothing(tape):
    """The chance that is left after a generation is that of a win in the evaluations left."""
    options = {"preset": "classic", "population": 10, "evaluations": 200, "overwrite": True}
    runs = (evotape.run(Lottery(), seed=s, out=tape, **options) for s in itertools.count(1000))
    jumps, causes, covered = 0, 0, []
    for _ in itertools.islice((run for run in runs if run.solved and run.generations > 2), 60):
        found = evotape.rewind(tape, task=Lottery(), replays=25, **HERE)
        jumps, causes = jumps + bool(found.jump), causes + bool(found.causes)
        for point in found.points:
            truth = 1 - (1 - 1 / 200) ** (200 - 10 * (point.generation + 1))
            covered.append(point.low <= truth <= point.high)
    row("Of 60 solved runs in which nothing matters, those with a jump claimed", jumps)
    row("Those with a cause claimed", causes)
    row(
        f"Of their {len(covered)} intervals, the share that hold the truth",
        sum(covered) / len(covered),
    )


def speed(tape):
    """Both sides run to the budget, as the goal of the replays is out of reach."""
    options = {"evaluations": 5000, "keep_going": True, **HERE}

    def replays(seed):
        evotape.run("xor", seed=seed, out=tape, overwrite=True, **options)
        _, seconds = timed(evotape.rewind, tape, at=[0], replays=20, goal=17, **HERE)
        return [20 * 5000 / seconds]

    def runs(seed):
        seeds = range(20 * seed, 20 * seed + 20)
        _, seconds = timed(
            list, (evotape.run("xor", seed=s, record=False, **options) for s in seeds)
        )
        return [20 * 5000 / seconds]

    with on_one_core():
        rates = in_turns({"replays": replays, "runs": runs}, rounds=3)
    row("Speed of replays, against unrecorded runs", rates["replays"][0] / rates["runs"][0])


if __name__ == "__main__":
    main({"key": key, "nothing": nothing, "speed": speed})
