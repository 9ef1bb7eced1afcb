"""How cost grows with the size of a run, and what starting and querying cost.

    uv run python benchmarks/scale.py [PART]...

The parts are at the end of this file. Long runs use the preset classic, whose generations are all
of one size. `sql` needs 3 GB of disk.
"""

import json
import os
import subprocess
import sys

from timing import in_turns, main, on_one_core, row, timed

import evotape

COMMAND = [sys.executable, "-m", "evotape"]
# Linux counts a parent's memory toward its child's peak, so the parent has to be a small one.
PARENT = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
printed = subprocess.run(sys.argv[1:], check=True, capture_output=True, text=True).stdout
seconds, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([seconds, 1024 * usage.ru_maxrss, printed]))
"""


def process(*words, **environment):
    """Its seconds, its peak memory in bytes, and what it printed. Python may keep its bytecode."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment
    words = [sys.executable, "-c", PARENT, *map(str, words)]
    return json.loads(subprocess.check_output(words, env=environment))


def per_gene(tape, **options):
    """Nanoseconds of an XOR run for each gene of each genome."""

    def measure(seed):
        genes = []

        def count(state):
            genes.append(
                len(state.population.genes.nodes) + len(state.population.genes.connections)
            )

        tape.unlink(missing_ok=True)
        shared = {"seed": seed, "out": tape, "keep_going": True, "on_generation": count}
        shared["preset"] = "classic"
        return [1e9 * timed(evotape.run, "xor", **shared, **options)[1] / sum(genes)]

    return measure


@on_one_core()
def genes(tape):
    def layer(hidden):  # of four genes a neuron
        return {"set": {"start.hidden": [hidden]}, "population": 1000, "generations": 15}

    for what, small, large in (
        (
            "population 100,000 against 10,000",
            *({"population": n, "generations": 15} for n in (10_000, 100_000)),
        ),
        ("genomes of 1,000 genes against 100", layer(25), layer(250)),
    ):
        (a,), (b,) = in_turns({0: per_gene(tape, **small), 1: per_gene(tape, **large)}, 3).values()
        row(f"Cost per gene, {what} ({b:.0f} and {a:.0f} ns)", b / a)


def memory(tape):
    found = []
    for generations in (1000, 10_000):
        words = ["run", "xor", "--seed=1", "--keep-going", "--overwrite", f"--out={tape}"]
        words.append("--preset=classic")
        peak = process(*COMMAND, *words, f"--generations={generations}")[1]
        state = evotape.replay(tape)
        query = "select avg(mean_nodes + mean_connections) as genes from generations where "
        size = evotape.sql(f"{query} generation >= {generations // 2}", tape)[0]["genes"]
        found.append((peak - state.registry.rows.nbytes, size))
    (few, small), (many, large) = found
    what = "Memory beyond the registry, 10,000 generations against 1,000 "
    what += f"({many / 1e6:.0f} and {few / 1e6:.0f} MB)"
    row(what, many / few)
    row(f"Genes in a genome, the same ({large:.1f} and {small:.1f})", large / small)

    whole = timed(lambda: sum(1 for _ in evotape.open(tape).states()))[1]
    # These are the furthest that a generation can be from its snapshot.
    worst = max(timed(evotape.replay, tape, at)[1] for at in (126, 5054, 9982))
    what = f"Opening one of those generations, % of a replay ({1000 * worst:.0f} ms)"
    row(what, 100 * worst / whole)


def start(tape):
    small = [*COMMAND, "run", "xor", "--seed=1", "--generations=2", "--overwrite", f"--out={tape}"]
    contestants = {"evotape": small, "numba": [sys.executable, "-c", "import numba"]}
    found = in_turns({name: lambda _, w=w: process(*w)[:1] for name, w in contestants.items()}, 9)
    (ours,), (numba,) = found.values()
    what = f"A small run, against importing numba ({ours:.2f} and {numba:.2f} s)"
    row(what, ours / numba)
    words = ["run", "double-pole", "--seed=1", "--overwrite", f"--out={tape}"]
    first = process(*COMMAND, *words, NUMBA_CACHE_DIR=str(tape.with_name("empty")))[0]
    row("A first run of `double-pole`, in seconds", first)


def sql(tape):
    words = ["run", "xor", "--seed=1", "--keep-going", "--population=1000", f"--out={tape}"]
    recording = process(*COMMAND, *words, "--preset=classic", "--generations=10000")[0]
    cache = {"EVOTAPE_CACHE": str(tape.with_name("cache"))}

    def measure(what, *words):
        seconds, peak, _ = process(*COMMAND, *words, **cache)
        what += f" ({seconds:.1f} s, {peak / 1e9:.2f} GB), over the recording ({recording:.1f} s)"
        row(what, seconds / recording)

    for what, query in (
        ("First query on 10,000,000 genomes", "select count(*), max(fitness) from genomes"),
        ("A later aggregate", "select generation, avg(fitness) from genomes group by 1"),
        ("The champion's lineage", "from lineage"),
        ("One generation's connections", "from connections where generation = 5054"),
        ("First query on the mutations", "from operator_yield()"),
    ):
        measure(what, "sql", query, tape, "--format=json")
    page = tape.with_suffix(".html")
    measure("A report", "report", tape, f"--out={page}")
    row("That report, in MB", page.stat().st_size / 1e6)
    many = evotape.sweep("xor", seeds="1..100", out=tape.with_name("sweep")).folder
    measure("Operators' yield over 100 solved runs", "sql", "from operator_yield()", many)


if __name__ == "__main__":
    main({"genes": genes, "memory": memory, "start": start, "sql": sql})
