"""What choosing the settings for each kind of task would be worth, with hindsight.

    uv run python benchmarks/hindsight.py tasks       # built-in tasks, each with its own settings
    uv run python benchmarks/hindsight.py families    # the best for each family, and for all

Settings are chosen on some seeds, and then measured on fresh ones. A cost is evaluations per
success, failures included.
"""

import functools
import math
import statistics
import sys
import tomllib
from pathlib import Path

import numpy as np

from evotape.experiments.tasks import BUILT_IN
from evotape.experiments.training import families
from evotape.experiments.training.curriculum import TRAINING
from evotape.experiments.training.gaits import gait
from evotape.experiments.training.trials import attempt
from evotape.kernel.decide.algorithm import Algorithm
from evotape.kernel.settings.presets import with_preset
from evotape.kernel.settings.schema import Settings

FILES = sorted((Path(__file__).parents[1] / "examples" / "settings").glob("*.toml"))
CANDIDATES = {
    **{name: with_preset(Settings(), name, "") for name in ("classic", "strategy")},
    **{path.stem: Settings().changed(tomllib.loads(path.read_text())) for path in FILES},
    "gentle": Settings(controller="none", population=20, output_gain=0.15, graft_rate=0.2),
    "growing": Settings(
        controller="none", population=20, output_gain=0.15, strategy_share=1.0, growth_rate=0.2
    ),
}
FAMILIES = [each for each in dict.fromkeys(TRAINING) if each is not gait]  # which nothing solves
CHOOSING, FRESH = range(500, 503), range(1000, 1010)
#: For each task: its settings, its cap on evaluations, and its number of runs.
TASKS = {
    "xor": ("few_bits", 10_000, 100),
    "double-pole": ("balance", 10_000, 100),
    "double-pole-no-velocity": ("balance_by_memory", 30_000, 50),
}


@functools.cache
def runs(family, settings, seeds):
    trials = ((family(np.random.default_rng(seed)), seed) for seed in seeds)
    return [attempt(t, Algorithm(CANDIDATES[settings], t.task.facts), seed) for t, seed in trials]


def cost(attempts):
    """With no success, it is counted as if there had been half of one."""
    return sum(each.spent for each in attempts) / max(sum(each.solved for each in attempts), 0.5)


def in_words(attempts):
    solved = sum(each.solved for each in attempts)
    return f"{cost(attempts):,.0f} ({solved}/{len(attempts)})" if solved else "unsolved"


def tasks():
    print("| Task | Settings | Cost | Median genes |\n" + "| --- " * 4 + "|")
    for name, (settings, cap, count) in TASKS.items():
        trial = families.Trial(BUILT_IN[name](), cap)
        found = runs(lambda _, trial=trial: trial, settings, range(1000, 1000 + count))
        genes = statistics.median(each.genes for each in found)
        print(f"| {name} | {settings} | {in_words(found)} | {genes:.0f} |", flush=True)


def best_for(some_families):
    def log_cost(settings):
        return sum(math.log(cost(runs(family, settings, CHOOSING))) for family in some_families)

    return min(CANDIDATES, key=log_cost)


def hindsight():
    everything, ratios = FAMILIES, []
    for_all = best_for(everything)
    print(f"| Family | classic | {for_all} | Its own best | Cost |")
    print("| --- " * 5 + "|")
    for family in everything:
        own = best_for([family])
        *others, shared, best = (runs(family, s, FRESH) for s in ("classic", for_all, own))
        ratios.append(cost(shared) / cost(best))
        cells = (family.__name__, *map(in_words, (*others, shared)), own, in_words(best))
        print("|", " | ".join(cells), "|", flush=True)
    print(f"\nHindsight gains a factor of {statistics.geometric_mean(ratios):.2f} over {for_all}.")


if __name__ == "__main__":
    {"tasks": tasks, "families": hindsight}[sys.argv[1]]()
