"""The steps of the slider: the champion's ancestors, each drawn with what changed in it."""

import base64
import gzip
import json
from collections import Counter
from collections.abc import Callable
from typing import Any

import attrs
import duckdb

from ...kernel.formats.svg import draw_genome
from ...kernel.genes import Connection, Genome, Node
from ...replay.read.tape import Tape
from ..sql.database import rows_of

STEPS_MAX = 1500
_GENES_MAX = 120_000  # in all the pictures together
_CHANGES_SHOWN = 40
_WEIGHTS_ONLY = {
    "crossover",
    "mutate_weights",
    "shift_weights",
    "sample_weights",
    "descend",
    "tuning",
}


def packed_steps(db: duckdb.DuckDBPyConnection, tape: Tape) -> str:
    """As JSON in gzip in Base64, since the pictures are much alike."""
    packed = gzip.compress(json.dumps(steps(db, tape)).encode(), mtime=0)
    return base64.b64encode(packed).decode()


def steps(db: duckdb.DuckDBPyConnection, tape: Tape) -> list[dict[str, Any]]:
    line = rows_of(
        db,
        """SELECT generation, genome_id, lineage.fitness, lineage.gain, credit,
            coalesce(causes, []) AS causes, node_count + connection_count AS genes
        FROM lineage LEFT JOIN champion_gains USING (generation, genome_id) ORDER BY generation""",
    )
    chosen, facts = _chosen(line), tape.start.facts
    found, causes, before = [], Counter[str](), None
    states = tape.states()
    for row in line:
        causes.update(row["causes"])
        if row["generation"] not in chosen:
            continue
        state = next(each for each in states if each.generation == row["generation"])
        genome = state.population.genome(row["genome_id"])
        changes = _changes(before or genome, genome, facts.node_name)
        births = causes.total() > len(row["causes"])
        found.append(
            {
                "title": f"Generation {row['generation']}, genome {row['genome_id']}",
                "fitness": _number(row["fitness"]),
                "gain": ""
                if births or row["gain"] is None
                else f"{row['gain']:+.4g} ({row['credit']})",
                "causes": [
                    f"{name} \N{MULTIPLICATION SIGN}{n}" if n > 1 else name
                    for name, n in causes.items()
                ],
                "changes": _cut(list(changes.values())),
                "picture": draw_genome(
                    genome, facts.inputs, facts.outputs, facts.port_names, _marked(changes)
                ),
            }
        )
        causes, before = Counter(), genome
    return found


def _chosen(line: list[dict[str, Any]]) -> set[int]:
    """Every ancestor that changed, if they fit. Otherwise gains, then changes of structure."""
    changed = [row for row in line[1:-1] if row["causes"]]
    most = min(STEPS_MAX, _GENES_MAX // max((row["genes"] + 1 for row in line), default=1))
    changed.sort(
        key=lambda row: (-max(row["gain"] or 0, 0), _WEIGHTS_ONLY.issuperset(row["causes"]))
    )
    return {row["generation"] for row in (*line[:1], *changed[:most], *line[-1:])}


def _number(value: float | None) -> str:
    return "none" if value is None else f"{value:.7g}"


def _cut(changes: list[str]) -> list[str]:
    ordered = sorted(changes, key=_is_only_a_number)
    rest = len(ordered) - _CHANGES_SHOWN
    return ordered[:_CHANGES_SHOWN] + [f"and {rest:,} more"] * (rest > 0)


def _is_only_a_number(change: str) -> bool:
    return change.endswith(tuple("0123456789"))


def _marked(changes: dict[int, str]) -> list[int]:
    """The changes of structure, or else all. Marking every weight that moved would hide them."""
    return [gene for gene, words in changes.items() if not _is_only_a_number(words)] or [*changes]


def _changes(before: Genome, after: Genome, name: Callable[[int], str]) -> dict[int, str]:
    old, new = _genes(before), _genes(after)
    changes = {}
    for number, gene in sorted((old | new).items()):
        if old.get(number) != new.get(number):
            is_node = isinstance(gene, Node)
            what = name(number) if is_node else f"{name(gene.source)} → {name(gene.target)}"  # type: ignore[union-attr]
            changes[number] = f"{what}: {_difference(old.get(number), new.get(number))}"
    return changes


def _genes(genome: Genome) -> dict[int, Node | Connection]:
    nodes = {node.id: attrs.evolve(node, changed=0) for node in genome.nodes}
    return {**nodes, **{link.innovation: link for link in genome.connections}}


def _difference(old: Node | Connection | None, new: Node | Connection | None) -> str:
    """Words come after numbers."""
    if old is None or new is None:
        return "added" if old is None else "removed"
    numbers, words = [], []
    for (field, was), now in zip(attrs.asdict(old).items(), attrs.astuple(new), strict=True):
        if was == now:
            continue
        if isinstance(now, bool):
            words.append("enabled" if now else "disabled")
        elif isinstance(now, str):
            words.append(f"{was} to {now}")
        elif None in (was, now):
            words.append(f"{field} {'added' if was is None else 'removed'}")
        else:
            digits = next((n for n in range(3, 9) if f"{was:.{n}g}" != f"{now:.{n}g}"), 9)
            numbers.append(f"{field} {was:.{digits}g} to {now:.{digits}g}")
    return ", ".join(numbers + words)
