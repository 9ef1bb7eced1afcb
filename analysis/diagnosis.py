"""Why a run stalled, and what the solved runs of a folder had that the others lacked."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import duckdb

from ..kernel.codes import Merit
from ..kernel.errors import SettingError
from ..kernel.fold.judging import Judging
from ..kernel.genes import Genome
from ..kernel.state import Champion, State
from ..replay.files.discover import find_tapes
from ..replay.futures.chances import ALPHA, holm, p_of_difference
from ..replay.futures.findings import Point
from ..replay.read.result import Result
from ..replay.read.tape import Tape
from .sql.database import rows_of
from .stories import Section, Story

_STALL_MIN, _STALL_SHARE = 10, 0.25  # of the run's generations
_FEATURES_SHOWN = 10

_DURING_THE_STALL = """
SELECT avg((fitness IS NULL)::INTEGER) AS unscored, avg((gain = 0)::INTEGER) AS ties,
    avg((gain > 0)::INTEGER) AS better
FROM genomes WHERE generation > $since AND origin NOT IN ('elite', 'founder')"""
_ITS_ENDS = """
SELECT arg_min(mean_nodes + mean_connections, generation) AS genes_then,
    arg_max(mean_nodes + mean_connections, generation) AS genes_now,
    max(mean_nodes) AS most_nodes, max(species_count) AS most_species,
    max(evaluations) - min(evaluations) AS evaluations,
    (SELECT count(DISTINCT generation) FROM genomes
        WHERE generation > $since AND origin = 'founder') AS restarts
FROM generations WHERE generation >= $since"""


def stall_section(db: duckdb.DuckDBPyConnection, state: State) -> Section | None:
    """None unless the run is unsolved, and its champion has stood for a good part of it."""
    champion = state.champion
    since = max(champion.generation, state.part(Judging).since) if champion else 0
    waited = state.generation - since
    is_long = waited >= max(_STALL_MIN, _STALL_SHARE * state.generation)
    if state.progress.solver_id is not None or not is_long:
        return None
    seen: dict[str, Any] = {}
    for query in (_DURING_THE_STALL, _ITS_ENDS):
        seen |= rows_of(db, query.replace("$since", str(since)))[0]
    words = (
        f"No genome has beaten the champion for {waited:,} "
        f"generations, or {seen['evaluations']:,} evaluations."
    )
    signs = list(_signs({key: value or 0 for key, value in seen.items()}, state, since))
    return Section(
        "Why it stalled",
        " ".join([words, *signs, "`evotape rewind` says whether it ever had a chance."]),
    )


def _signs(seen: dict[str, Any], state: State, since: int) -> Iterator[str]:
    champion, is_noisy = cast(Champion, state.champion), state.part(Judging).is_noisy
    if seen["unscored"] > 0.5:
        yield (
            f"{seen['unscored']:.0%} of the children scored NaN, so selection had little to go on."
        )
    if is_noisy:
        yield "The task is noisy, and small gains drown in that. More `repeats` would show them."
    elif champion.merit == Merit.VALIDATED and state.progress.improved > since:
        yield (
            "Fitness still rose, until generation "
            f"{state.progress.improved}, but validation did not: it "
            "overfits."
        )
    elif seen["ties"] > 0.5:
        yield (
            f"It is on a plateau: {seen['ties']:.0%} of the children scored just as their "
            "parent did. A fitness that pays for coming nearer would give it a slope."
        )
    else:
        yield (
            f"It is at a local optimum: {seen['better']:.0%} of the "
            "children beat their parent, and none the champion."
        )
    if seen["most_nodes"] <= state.setup.outputs:
        yield "No genome had a hidden neuron, so it may lack the structure that the task needs."
    elif seen["genes_now"] > 1.5 * seen["genes_then"]:
        yield (
            f"Genomes grew from {seen['genes_then']:.0f} genes to "
            f"{seen['genes_now']:.0f}, for no gain."
        )
    if seen["restarts"]:
        yield (
            f"It started afresh {seen['restarts']:,} "
            f"time{'s' * (seen['restarts'] > 1)}, and got no further."
        )
    elif seen["most_species"] == 1:
        yield "It had one species throughout, so no other approach was kept alive."


def folder_story(folder: Path) -> Story:
    """Each trait of the champions is tested, with a correction for their number."""
    results = [Tape(path, quiet=True).result() for path in find_tapes([folder])]
    if len({(each.task, each.facts.inputs, each.facts.outputs) for each in results}) > 1:
        raise SettingError(f"{folder} has runs of several tasks")
    finished = [each for each in results if each.stopped and each.state.champion]
    solved, failed = (
        [_traits(each) for each in finished if each.solved == way] for way in (True, False)
    )
    words = f"Of {len(finished):,} finished runs, {len(solved):,} were solved."
    title = "What the solved runs had"
    if not (solved and failed):
        return Story([Section(title, f"{words} It takes some of each kind to tell them apart.")])
    rows: list[dict[str, Any]] = []
    for trait in sorted(set().union(*solved, *failed)):
        has = [
            Point(0, len(side), sum(trait in each for each in side), 0, 1)
            for side in (solved, failed)
        ]
        if 0 < has[0].solved + has[1].solved < len(finished):
            shares = {
                name: f"{side.solved} of {side.replays}"
                for name, side in zip(("solved", "others"), has, strict=True)
            }
            rows.append({"the champion has": trait, **shares, "p": p_of_difference(*has)})
    rows.sort(key=lambda row: row["p"])
    rows = [
        row | {"p": float(f"{p:.2g}")}
        for row, p in zip(rows, holm([row["p"] for row in rows]), strict=True)
    ]
    clear = sum(row["p"] < ALPHA for row in rows)
    words += (
        f" Of {len(rows):,} traits in which their champions differ, {clear:,} "
        "clearly go with success or failure, after Holm's correction."
    )
    words += " That shows no cause; `evotape whatif` can test one."
    return Story([Section(title, words, rows[:_FEATURES_SHOWN])])


def _traits(result: Result) -> set[str]:
    """Those that mean the same in any run, as the number of a hidden neuron does not."""
    champion, facts = cast(Champion, result.state.champion), result.facts
    genome = Genome.of(champion.genome_id, champion.genes, 0, result.state.population.formulas)
    links, first_hidden = (
        [link for link in genome.connections if link.enabled],
        facts.inputs + facts.outputs,
    )
    hidden = [node for node in genome.nodes if node.id >= first_hidden]
    traits = {
        f"a hidden {node.activation if node.kind == 'hidden' else node.kind} neuron"
        for node in hidden
    }
    traits |= {
        f"at least {2**n} hidden neuron{'s' * (n > 0)}" for n in range(len(hidden).bit_length())
    }

    def name(node_id: int) -> str:
        return facts.node_name(node_id) if node_id < first_hidden else "a hidden neuron"

    for link in links:
        if link.source == link.target:
            traits.add(f"a loop on {name(link.source)}")
        else:
            is_between_ports = max(link.source, link.target) < first_hidden
            sign = ("negative " if link.weight < 0 else "positive ") * is_between_ports
            traits.add(f"a {sign}link from {name(link.source)} to {name(link.target)}")
    return traits
