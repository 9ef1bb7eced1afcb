"""The steps of the slider: the champion's ancestors, each drawn with what changed in it."""

import base64
import bisect
import gzip
import itertools
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

import attrs
import duckdb

from ...kernel.formats.svg import draw_genome
from ...kernel.genes import Genome
from ...kernel.state import State
from ...kernel.task import Facts
from ...replay.read.result import Result
from ...replay.read.snapshots import snapshot_generations
from ...replay.read.tape import Tape
from ..sql.database import rows_of
from .changes import changes_between, genes_of
from .sections import Section

TABLES = ["champion_gains"]
STEPS_MAX = 1500
_GENES_MAX = 120_000  # in all the pictures together
_FOLDED_MAX = 1_000_000  # genomes, to get at the ancestors' genes
_WEIGHTS_ONLY = {
    "crossover",
    "mutate_weights",
    "shift_weights",
    "sample_weights",
    "descend",
    "tuning",
}
_KEY = (
    "Blue weights are positive, red negative, and dashed disabled. Pick a neuron to see its links."
)

Row = dict[str, Any]


def ancestors_section(db: duckdb.DuckDBPyConnection, tape: Tape) -> Section:
    caption = (
        f"Slide back along its line. What changed is amber, and what was removed is dotted. {_KEY}"
    )
    return Section("The champion and its ancestors", caption, ancestors=_packed(steps(db, tape)))


def champion_sections(result: Result) -> Iterator[Section]:
    """The champion alone, which takes no pass over the tape."""
    if champion := result.state.champion:
        formulas = result.state.population.formulas
        genome = Genome.of(champion.genome_id, champion.genes, 0, formulas)
        row: Row = champion._asdict() | {"gain": None, "causes": []}
        step = _step([row], genome, genome, result.facts)
        yield Section("The champion so far", _KEY, ancestors=_packed([step]))


def _packed(steps: list[Row]) -> str:
    """As JSON in gzip in Base64, since the pictures are much alike."""
    return base64.b64encode(gzip.compress(json.dumps(steps).encode(), 6, mtime=0)).decode()


def steps(db: duckdb.DuckDBPyConnection, tape: Tape) -> list[Row]:
    line = rows_of(
        db,
        """SELECT generation, genome_id, lineage.fitness, lineage.gain, credit, size,
            coalesce(causes, []) AS causes, node_count + connection_count AS genes
        FROM lineage LEFT JOIN champion_gains USING (generation, genome_id)
        JOIN generations USING (generation) ORDER BY generation""",
    )
    snapshots = [-1, *snapshot_generations(tape.file, tape.latest_snapshot)]
    for row in line:  # from where a fold must start to get at its genes
        row["snapshot"] = snapshots[bisect.bisect_left(snapshots, row["generation"]) - 1]
    chosen = _chosen(line)
    states = _states_of(tape, [line[at] for at in chosen])
    found, before = [], None
    for (last, at), state in zip(itertools.pairwise([-1, *chosen]), states, strict=True):
        genome = state.population.genome(line[at]["genome_id"])
        found.append(_step(line[last + 1 : at + 1], before or genome, genome, tape.start.facts))
        before = genome
    return found


def _chosen(line: list[Row]) -> list[int]:
    """The places of all that changed, if they fit. Otherwise gains, then changes of structure."""
    changed = [at for at in range(1, len(line) - 1) if line[at]["causes"]]
    changed.sort(
        key=lambda at: (
            -max(line[at]["gain"] or 0, 0),
            _WEIGHTS_ONLY.issuperset(line[at]["causes"]),
        )
    )
    most = min(STEPS_MAX, _GENES_MAX // max(row["genes"] + 1 for row in line))
    chosen: list[int] = []
    folded, reached = 0, Counter[int]()  # how many generations are folded after each snapshot
    for at in changed:
        snapshot = line[at]["snapshot"]
        more = max(line[at]["generation"] - snapshot - reached[snapshot], 0)
        if len(chosen) < most and folded + more * line[at]["size"] <= _FOLDED_MAX:
            chosen.append(at)
            folded += more * line[at]["size"]
            reached[snapshot] += more
    return sorted({0, *chosen, len(line) - 1})


def _states_of(tape: Tape, ancestors: list[Row]) -> Iterator[State]:
    for _, near in itertools.groupby(ancestors, lambda row: row["snapshot"]):
        wanted = [row["generation"] for row in near]
        history = itertools.islice(tape.history(wanted[0]), wanted[-1] - wanted[0] + 1)
        yield from (each.after for each in history if each.after.generation in wanted)


def _step(births: list[Row], before: Genome, genome: Genome, facts: Facts) -> Row:
    """The last of the `births`, against the ancestor before the first."""
    row, changed = births[-1], [birth for birth in births if birth["causes"]]
    causes = Counter(cause for birth in births for cause in birth["causes"])
    changes = changes_between(before, genome, facts.node_name)
    score = "Fitness none" if row["fitness"] is None else f"Fitness {row['fitness']:.7g}"
    merged = ""
    if changed and changed != [row]:
        merged = (
            f"This step merges generations {changed[0]['generation']} to {row['generation']}, "
            f"with {len(changed):,} of its births changed."
        )
    elif row["gain"] is not None:
        score += f", gain {row['gain']:+.4g} ({row['credit']})"
    # Marking every weight that moved would hide the changes of structure.
    marked = [each.gene for each in changes if each.is_structural] or [c.gene for c in changes]
    return {
        "title": f"Generation {row['generation']}, genome {row['genome_id']}",
        "score": score,
        "merged": merged,
        "causes": ", ".join(
            f"{name} \N{MULTIPLICATION SIGN}{n}" if n > 1 else name for name, n in causes.items()
        ),
        "changes": [change.words for change in changes],
        "picture": _picture(before, genome, marked, facts),
    }


def _picture(before: Genome, genome: Genome, marked: list[int], facts: Facts) -> str:
    """With the genes that it has lost."""
    lost = genes_of(before).keys() - genes_of(genome).keys()
    both = attrs.evolve(
        genome,
        nodes=(*genome.nodes, *(node for node in before.nodes if node.id in lost)),
        connections=(*genome.connections, *(c for c in before.connections if c.innovation in lost)),
    )
    return draw_genome(both, facts.inputs, facts.outputs, facts.port_names, marked, removed=lost)
