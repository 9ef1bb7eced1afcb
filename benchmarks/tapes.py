"""What recording costs: bytes for each gene, and the time of a generation beside an older commit.

    uv run python benchmarks/tapes.py [COMMIT]

The commit, by default the first release, is unpacked into a temporary folder. The two take turns
on one core, each in a process of its own.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import on_one_core

import evotape

ROOT = Path(__file__).parents[1]
FIRST_RELEASE = "e8ecb6a"
ROUNDS = 15
#: So that both sides make the same search. It was the default of releases that lack the preset.
CLASSIC = {"preset": "classic"} if "strategy_share" in evotape.Settings().flat() else {}
#: For each population, the generations of a timed run.
TIMED = {25: 300, 1000: 50}


def bytes_per_gene(path, task, **options):
    """The tape's size, over the genes of all of its generations."""
    genes = []

    def count(state):
        genes.append(len(state.population.genes.nodes) + len(state.population.genes.connections))

    evotape.run(
        task,
        seed=1,
        keep_going=True,
        out=path,
        overwrite=True,
        on_generation=count,
        **CLASSIC,
        **options,
    )
    return path.stat().st_size / sum(genes)


def sizes(path):
    def first_output(network):
        return network.activate([0.5] * 784)[0]

    xor = bytes_per_gene(path, "xor", population=1000, generations=50)
    wide = bytes_per_gene(path, first_output, inputs=784, outputs=10, generations=20)
    evotape.run(
        ROOT / "examples" / "apples.csv",
        target="variety",
        seed=1,
        generations=1000,
        **CLASSIC,
        out=path,
        overwrite=True,
    )
    return xor, wide, path.stat().st_size / 1e6


def generation_seconds(path, population, seed):
    """From the first commit to the last, so without the start of the run."""
    commits = []
    options = {"population": population, "generations": TIMED[population], "keep_going": True}
    options["on_generation"] = lambda _: commits.append(time.perf_counter())
    evotape.run("xor", seed=seed, out=path, overwrite=True, **CLASSIC, **options)
    return (commits[-1] - commits[0]) / (len(commits) - 1)


def serve():
    """Answer each line of standard input, which is a call of one of the functions above."""
    with tempfile.TemporaryDirectory() as folder:
        for line in sys.stdin:
            name, *numbers = line.split()
            work = {"sizes": sizes, "time": lambda *given: [generation_seconds(*given)]}[name]
            print(*work(Path(folder, "run.tape"), *map(int, numbers)), flush=True)


class Contestant:
    def __init__(self, folder=None):
        environment = os.environ | ({"PYTHONPATH": str(folder)} if folder else {})
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self.process = subprocess.Popen(
            [sys.executable, __file__, "--serve"], env=environment, **pipes
        )

    def ask(self, *words):
        print(*words, file=self.process.stdin)
        return list(map(float, self.process.stdout.readline().split()))


def unpack(commit, folder):
    """Lay a commit out as the package that it installs as."""
    package = folder / "evotape"
    package.mkdir()
    for source in ([f"{commit}:api"], [commit, "kernel", "replay", "analysis", "experiments"]):
        archive = subprocess.check_output(["git", "archive", *source], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=package, check=True)


def main(commit=FIRST_RELEASE):
    with tempfile.TemporaryDirectory() as folder, on_one_core():
        unpack(commit, Path(folder))
        then, now = Contestant(folder), Contestant()
        with then.process, now.process:
            print(f"| Measure | {commit} | Now | Ratio |\n" + "| --- " * 4 + "|")
            names = ("Bytes per gene, XOR at 1,000", "The same, 784 by 10", "apples.csv, MB")
            for name, old, new in zip(names, then.ask("sizes"), now.ask("sizes"), strict=True):
                print(f"| {name} | {old:.3g} | {new:.3g} | {new / old:.2f} |")
            for population in TIMED:
                pairs = [
                    [each.ask("time", population, seed)[0] * 1e6 for each in (then, now)]
                    for seed in range(ROUNDS + 1)
                ][1:]
                old, new = map(statistics.median, zip(*pairs, strict=True))
                ratio = statistics.median(b / a for a, b in pairs)
                name = f"µs a generation, XOR at {population:,}"
                print(f"| {name} | {old:,.0f} | {new:,.0f} | {ratio:.2f} |")


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main(*sys.argv[1:])
