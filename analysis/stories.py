"""The story of a genome, an innovation or a species: a few sentences, and tables to back them."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import duckdb

from ..kernel.errors import SettingError
from ..kernel.genes import Genome
from ..replay.read.tape import Tape
from . import steering
from .plain_text import table_lines
from .sql.ancestry import line_of
from .sql.database import connect_opened, rows_of

ROWS_SHOWN = 10
_PROSE_WIDTH = 88
Row = dict[str, Any]
_PLACEMENTS = {
    "founded": "It was not within the threshold, {threshold:.3g}, of any species, so it founded "
    "species {species_id}.",
    "stayed": "It stayed in its parent's species, {species_id}: its distance to genome "
    "{representative_id}, which stood for that, was {distance:.3g}, under the threshold of "
    "{threshold:.3g}.",
    "moved": "It was too far from its parent's species, {parent_species_id}, and joined "
    "{species_id}, the first within the threshold of {threshold:.3g}: its distance to genome "
    "{representative_id} was {distance:.3g}.",
    "joined": "It joined species {species_id}, the first within the threshold of {threshold:.3g}: "
    "its distance to genome {representative_id} was {distance:.3g}.",
    "nearest": "No species was within the threshold of {threshold:.3g}, and no more were allowed, "
    "so it joined the nearest, {species_id}, at a distance of {distance:.3g}.",
}
_ENDINGS = {
    "stagnant": "it had not beaten its own record since generation {improved}",
    "outcompeted": "its members ranked so low that its share of the offspring came to none",
    "emptied": "none of that generation's genomes joined it",
    "refocused": "the whole population had stagnated, and it was not among the best two species",
    "restarted": "the run started afresh, with new founders",
    "vetoed": "this fork was to do without it",
}

#: What the story of a genome needs, with why its run stalled.
GENOME_TABLES = ["champion_gains", "placements", "innovations", "runs", *steering.TABLES]


class Section(NamedTuple):
    title: str
    words: str
    rows: Sequence[Row] = ()


@attrs.frozen
class Story:
    sections: list[Section]

    def __str__(self) -> str:
        parts = []
        for title, words, rows in self.sections:
            parts.append("\n  ".join([title, *textwrap.wrap(words, _PROSE_WIDTH)]))
            if rows:
                parts.append("\n".join(table_lines([*rows[0]], [[*r.values()] for r in rows])))
        return "\n\n".join(parts)

    def as_json(self) -> dict[str, Any]:
        return {"sections": [section._asdict() for section in self.sections]}


def _number(value: float | None) -> str:
    return "NaN" if value is None else f"{value:.6g}"


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def changed_ancestors(db: duckdb.DuckDBPyConnection) -> list[int]:
    """The champion's line from its founder on, without the unchanged copies."""
    query = "FROM lineage WHERE changes > 0 OR origin = 'founder' ORDER BY generation"
    return [row["genome_id"] for row in rows_of(db, query)]


def shared_gains(db: duckdb.DuckDBPyConnection) -> dict[int, int]:
    """By genome id, the generation of each of the champion's largest gains with several causes."""
    query = f"FROM champion_gains WHERE gain > 0 ORDER BY gain DESC, generation LIMIT {ROWS_SHOWN}"
    return {
        row["genome_id"]: row["generation"]
        for row in rows_of(db, query)
        if row["credit"] == "shared"
    }


def parts_section(
    generations: Mapping[int, int], parts: Mapping[int, list[tuple[str, float]]]
) -> Section:
    rows = [
        {"generation": generations[genome_id], "genome_id": genome_id, "cause": cause, "gain": gain}
        for genome_id in sorted(parts)
        for cause, gain in parts[genome_id]
    ]
    words = (
        "Each cause of a shared gain was made in the parent alone, and scored on the same seeds. "
        "Where the parts do not add up to the whole, they worked only together."
    )
    return Section("Its shared gains, split", words, rows)


def genome_story(
    db: duckdb.DuckDBPyConnection,
    tape: Tape,
    genome_id: int,
    worth: Mapping[int, float] | None = None,
    remark: str = "",
    measured: Mapping[int, Row] | None = None,
    parts: Sequence[Section] = (),
) -> Story:
    """`worth` is the fitness lost without each connection. `remark` says how that was found.

    `measured` has the fitness and gain of ancestors that were scored again on common seeds.
    `parts` follow the line of descent. The connection's champion_line becomes this genome's.
    """
    is_noisy = bool(rows_of(db, "FROM noise"))
    parents = db.sql("SELECT coalesce(parent_id, -1) AS id FROM genomes").fetchnumpy()["id"]
    if not 0 <= genome_id < len(parents):
        raise SettingError(f"{tape.path} has genomes 0 to {len(parents) - 1}, not {genome_id}")
    # The views of the champion's line serve any genome's.
    line = line_of(parents, genome_id)
    db.execute(
        f"CREATE OR REPLACE VIEW champion_line AS FROM runs SELECT run, unnest({line}) genome_id"
    )
    own = rows_of(
        db, f"SELECT genomes.*, champion_id FROM genomes, runs WHERE genome_id = {genome_id}"
    )[0]
    place = rows_of(db, f"FROM placements WHERE genome_id = {genome_id}")[0]
    births = rows_of(db, "SELECT * EXCLUDE (run) FROM champion_gains ORDER BY generation")
    genome = tape.state(own["generation"]).population.genome(genome_id)
    numbers = [link.innovation for link in genome.connections]
    arose = db.sql(f"SELECT innovation, generation FROM innovations WHERE innovation IN {numbers}")
    genes = _connections(tape, genome, dict(arose.fetchall()), worth)
    steered = steering.steering(db, tape.start.facts)
    who = "The champion, genome" if genome_id == own["champion_id"] else "Genome"
    return Story(
        [
            Section(f"{who} {genome_id}", _birth(own, births, genome, is_noisy)),
            Section("Its species", _placement(place)),
            _line(line[0], births, is_noisy, measured or {}),
            *parts,
            Section("Its connections", remark, genes),
            *([Section("What the controller chose", *steered)] if steered else []),
        ]
    )


def _placement(place: Row) -> str:
    if place["threshold"] is None:  # a user's speciation measures no distance
        return f"The run's own speciation put it in species {place['species_id']}."
    if place["threshold"] == math.inf:
        return f"As a sample, it stayed in the species of its strategy, {place['species_id']}."
    return _PLACEMENTS[place["reason"]].format(**place)


def _birth(own: Row, births: list[Row], genome: Genome, is_noisy: bool) -> str:
    origins = {
        "founder": "as a founder",
        "elite": "as an unchanged copy of genome {parent_id}",
        "clone": "of genome {parent_id}",
        "sample": "of its species' evolution strategy, with the structure of genome {parent_id}",
        "offshoot": "of genome {parent_id}, from the archive",
        "crossover": "of genomes {parent_id} and {mate_id}",
    }
    enabled = sum(link.enabled for link in genome.connections)
    causes = [each for each in births[-1]["causes"] if each != "crossover"] if births else []
    return (
        f"It was born in generation {own['generation']} {origins[own['origin']].format(**own)}"
        + (f", with {', '.join(causes)}" if causes else "")
        + f". Its fitness is {_number(own['fitness'])}"
        + (" on one draw" if is_noisy else ", which solves the task" if own["solved"] else "")
        + f". It has {_count(len(genome.nodes), 'neuron')} and "
        + f"{_count(enabled, 'enabled connection')}."
    )


def _line(founder: int, births: list[Row], is_noisy: bool, measured: Mapping[int, Row]) -> Section:
    if not births:
        return Section("Its line", "It has no ancestors.")
    words = f"It stems from founder {founder} through {_count(len(births), 'birth')}"
    if is_noisy and not measured:
        why = "The task is noisy, and only scoring them again on common seeds could tell"
        return Section("Its line", f"{words}. {why} their gains from luck.")
    if measured:
        births = [row | measured[row["genome_id"]] for row in births if row["causes"]]
    gains = sorted((row for row in births if (row["gain"] or 0) > 0), key=lambda row: -row["gain"])
    shown = sorted(gains[:ROWS_SHOWN], key=lambda row: row["generation"])
    words += f", of which {len(gains):,} beat their parent"
    words += " when all were scored again on the same fresh seeds." if measured else "."
    if shown:
        words += " These gained most. A shared gain had several causes."
    return Section("Its line", words, [row | {"causes": ", ".join(row["causes"])} for row in shown])


def _connections(
    tape: Tape, genome: Genome, arose: Mapping[int, int], worth: Mapping[int, float] | None
) -> list[Row]:
    rows = [
        {
            "innovation": link.innovation,
            "from": tape.start.facts.node_name(link.source),
            "to": tape.start.facts.node_name(link.target),
            "weight": link.weight,
            "arose": arose[link.innovation],
            **({} if worth is None else {"worth": worth[link.innovation]}),
        }
        for link in genome.connections
        if link.enabled
    ]
    return sorted(rows, key=lambda row: -row.get("worth", 0.0))


def innovation_story(tape: Tape, innovation: int) -> Story:
    with connect_opened([tape], ["innovation_history", "mutations", "edits"]) as db:
        found = rows_of(db, f"FROM innovation_history WHERE innovation = {innovation}")
        if not found:
            low, high = db.sql(
                "SELECT min(innovation), max(innovation) FROM innovations"
            ).fetchall()[0]
            span = (
                "no innovations"
                if low is None
                else f"innovations {low} to {high}, not {innovation}"
            )
            raise SettingError(f"{tape.path} has {span}")
        own = found[0]
        mine = f"WHERE genome_id = {own['genome_id']}"
        first = rows_of(db, f"SELECT species_id, gain, changes FROM genomes {mine}")[0]
        by = rows_of(db, f"SELECT operator FROM edits {mine} AND gene = {innovation} ORDER BY seq")
        spread = rows_of(
            db,
            f"""SELECT generation, "genomes", "genomes" / size AS share
            FROM carriers JOIN generations USING (generation) WHERE innovation = {innovation}
            ORDER BY generation""",
        )
    what, name = "a hidden neuron of the founders", tape.start.facts.node_name
    if own["source"] is not None:
        kind = "the connection" if own["kind"] == "connection" else "a neuron on the way"
        what = f"{kind} from {name(own['source'])} to {name(own['target'])}"
    birth = (
        f"It is {what}. It arose in generation {own['arose']}, by {by[0]['operator']}, in genome "
        f"{own['genome_id']} of species {first['species_id']}."
    )
    if first["gain"] is not None:
        cause = "that alone" if first["changes"] == 1 else _count(first["changes"], "change")
        birth += f" That genome gained {_number(first['gain'])} on its parent, from {cause}."
    sections = [Section(f"Innovation {innovation}", birth)]
    return Story([*sections, _thinned("Its spread", _fate(own, tape), spread)])


def _fate(own: Row, tape: Tape) -> str:
    if own["fixed"] is not None:
        words = f"It fixed in generation {own['fixed']}, when every genome had it."
    elif own["peaked"] is not None:
        words = f"It never fixed: it peaked at {own['peak_share']:.1%} "
        words += f"in generation {own['peaked']}."
    else:
        words = "It was gone again before its genome was scored."
    if own["died"] is not None:
        return f"{words} From generation {own['died']} on, no genome has it."
    champion = tape.state().champion
    genes = champion and {*champion.genes.nodes["id"], *champion.genes.connections["innovation"]}
    has = "has it too" if own["innovation"] in (genes or ()) else "does not have it"
    return f"{words} It lives on in the last generation, and the champion {has}."


def _thinned(title: str, words: str, rows: list[Row]) -> Section:
    """With a row for each generation, or else for every few and the last."""
    step = max(1, -(-len(rows) // ROWS_SHOWN))
    spacing = f" The rows are {step:,} generations apart." * (step > 1)
    return Section(title, words + spacing, rows[:-1:step] + rows[-1:])


def species_story(tape: Tape, species_id: int) -> Story:
    with connect_opened([tape], ["species_history", "allotments", "lineage"]) as db:
        mine = f"WHERE species_id = {species_id}"
        if not (found := rows_of(db, f"FROM species_history {mine}")):
            last = db.sql("SELECT max(species_id) FROM species").fetchall()[0][0]
            raise SettingError(f"{tape.path} has species 0 to {last}, not {species_id}")
        own = found[0]
        life = rows_of(
            db,
            f"""SELECT species.generation, size, best_fitness, stagnation,
                coalesce(offspring, 0) AS offspring
            FROM (FROM species {mine}) species LEFT JOIN (FROM allotments {mine}) later
            ON later.generation = species.generation + 1 ORDER BY 1""",
        )
        heirs = rows_of(db, f"FROM species_foundings WHERE parent_species_id = {species_id}")
        ancestors = len(rows_of(db, f"FROM lineage {mine}"))
    if own["ended"] is None:
        life[-1]["offspring"] = None  # not allotted yet
    parent = own["parent_species_id"]
    birth = (
        f"Genome {own['founder_id']} founded it in generation {own['founded']}"
        + ("" if parent is None else f", being too far from its parent's species, {parent}")
        + f". It had at most {_count(own['peak_size'], 'member')}, and its record is "
        f"{_number(own['record'])}, from generation {own['improved']}. It gave rise to "
        f"{len(heirs):,} species, and held {ancestors:,} of the genomes on the champion's line."
    )
    end = "It lives in the last generation."
    if own["ended"] is not None:
        why = _ENDINGS[own["reason"]].format(**own)
        end = f"It ended in generation {own['ended']}, as {own['reason']}: {why}."
    return Story([Section(f"Species {species_id}", birth), _thinned("Its course", end, life)])
