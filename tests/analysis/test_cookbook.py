"""The cookbook's queries, as the docs print them, against an independent walk of the tape."""

import collections
import math
import re
import statistics

import pytest

import evotape
from evotape.analysis.sql.catalogue import CATALOGUE, fields_of, is_macro
from support.runs import ARGUMENTS, ROOT, SMALL
from support.walk import Walk

COOKBOOK = (ROOT / "docs" / "cookbook.md").read_text("utf-8")


def recipe(heading, nth=0):
    section = COOKBOOK.split(f"## {heading}")[1].split("\n## ")[0]
    return re.findall(r"```sql\n(.*?)```", section, re.DOTALL)[nth]


@pytest.fixture(scope="module")
def walk(busy_tape):
    return Walk(busy_tape)


@pytest.fixture(scope="module")
def ask(busy_tape):
    with evotape.connect(busy_tape) as connection:
        yield lambda query: connection.sql(query).fetchall()


def test_every_table_has_the_columns_types_and_comments_that_it_lists(ask):
    for name in CATALOGUE:
        call = f"{name}({ARGUMENTS.get(name, '')})" if is_macro(name) else name
        assert [row[:2] for row in ask(f"describe from {call}")] == [f[:2] for f in fields_of(name)]
    assert not ask(
        "from duckdb_columns() where comment is null and not internal and schema_name = 'main'"
    )
    assert not ask("select view_name from duckdb_views() where comment is null and not internal")
    assert ask("select comment from duckdb_functions() where function_name = 'operator_yield'")[0][
        0
    ]


def test_gains_along_the_champions_line(ask, walk):
    line, credit = walk.line(walk.champion), {0: "luck", 1: "alone"}
    walked = [
        (
            walk.born[g]["generation"],
            walk.gain(g),
            walk.causes[g],
            credit.get(len(walk.causes[g]), "shared"),
        )
        for g in line[1:]
    ]
    assert ask(recipe("What gained most")) == sorted(walked, key=lambda row: (-row[1], row[0]))[:5]
    assert ask("select generation, gain, causes, credit from champion_gains order by 1") == walked
    assert ask("select genome_id from lineage order by 1") == [(g,) for g in line]
    other = walk.generations[9][-1]
    assert ask(f"select genome_id from ancestry({other}) order by 1") == [
        (g,) for g in walk.line(other)
    ]
    assert ask("select changes from genomes order by genome_id") == [
        (len(c),) for c in walk.causes.values()
    ]


def test_the_history_of_each_innovation(ask, walk):
    shares = collections.defaultdict(collections.Counter)
    for generation, members in walk.generations.items():
        for genome in map(walk.genes.get, members):
            for number in [n.id for n in genome.nodes] + [c.innovation for c in genome.connections]:
                shares[number][generation] += 1
    walked = {}
    for row in walk.events["innovation_assigned"]:
        counts = shares[row["innovation"]]
        died = max(counts, default=row["generation"] - 1) + 1
        fixed = min((g for g, count in counts.items() if count == 12), default=None)
        peak = max(counts.values(), default=0) / 12
        walked[row["innovation"]] = (
            row["generation"],
            row["genome_id"],
            peak,
            fixed,
            None if died == 80 else died,
        )
    found = ask(
        "select arose, genome_id, peak_share, fixed, died "
        "from innovation_history order by innovation"
    )
    assert found == list(walked.values())
    assert (
        {fixed is None for *_, fixed, _ in found} == {died is None for *_, died in found} == {0, 1}
    )
    assert ask(recipe("Where did an innovation")) == [walked[9]]
    assert ask(recipe("Where did an innovation", 1)) == [
        (g, n / 12) for g, n in sorted(shares[9].items())
    ]


def test_why_each_genome_is_in_its_species(ask, walk):
    def reason(row):
        home = walk.species.get(walk.parent(row["genome_id"]))
        if row["genome_id"] in {each["genome_id"] for each in walk.events["species_founded"]}:
            return "founded"
        if row["distance"] >= row["threshold"]:
            return "nearest"
        return "joined" if home is None else "stayed" if home == row["species_id"] else "moved"

    walked = [
        (r["species_id"], reason(r), r["distance"], r["threshold"])
        for r in walk.events["genome_speciated"]
    ]
    assert (
        ask("select species_id, reason, distance, threshold from placements order by genome_id")
        == walked
    )
    assert ask(recipe("Why is a genome")) == [walked[250]]
    assert len({row[1] for row in walked}) == 5


def test_why_each_species_ended(ask, walk):
    endings = {
        r["species_id"]: (r["generation"], r["reason"]) for r in walk.events["species_ended"]
    }
    walked = []
    for row in walk.events["species_founded"]:
        members = [g for g, species_id in walk.species.items() if species_id == row["species_id"]]
        best = max(members, key=walk.fitness.get)
        record = walk.fitness[best], walk.born[best]["generation"]
        walked.append((row["generation"], *record, *endings.get(row["species_id"], (None, None))))
    assert (
        ask(
            "select founded, record, improved, ended, reason "
            "from species_history order by species_id"
        )
        == walked
    )
    assert ask(recipe("Why is a genome", 1)) == [walked[1]]


def test_which_operators_pay(ask, walk):
    heirs = collections.Counter(
        walk.line(g)[-11] for g, row in walk.born.items() if row["generation"] >= 10
    )
    births = collections.defaultdict(list)
    for genome_id, row in walk.born.items():
        for cause in set(walk.causes[genome_id]) - {"tuning"} if row["generation"] else ():
            births[1 + row["generation"] // 40, cause].append(genome_id)

    def mean(values):
        return pytest.approx(statistics.mean(values)) if values else None

    assert ask(recipe("Which operators pay")) == [
        (
            *key,
            len(ids),
            mean([walk.gain(g) for g in ids]),
            mean([walk.gain(g) > 0 for g in ids if len(walk.causes[g]) == 1]),
            mean([heirs[g] for g in ids if walk.born[g]["generation"] < 70]),
        )
        for key, ids in sorted(births.items())
    ]


def test_what_the_controller_did_before_a_breakthrough(ask, walk):
    bests = [max(map(walk.fitness.get, members)) for members in walk.generations.values()]
    gains = {g: bests[g] - max(bests[:g]) for g in range(1, 80) if bests[g] > max(bests[:g])}
    assert dict(ask("select generation, gain from breakthroughs")) == gains
    leap, names = max(gains, key=gains.get), [row["name"] for row in walk.events["channel_named"]]
    roles, walked = [row["role"] for row in walk.events["channel_named"]], []
    for step in walk.events["controller_stepped"]:
        values = {
            (roles[c], names[c]): v for c, v in zip(step["channel"], step["value"], strict=True)
        }
        if 1 <= leap - step["generation"] <= 5 and step["species_id"] < 0:
            wanted = ("input", "stagnation"), ("input", "success"), ("output", "mutation_strength")
            walked.append((step["generation"], *map(values.get, wanted)))
    assert walked and ask(recipe("What did the controller")) == walked


def test_the_most_recent_common_ancestor(ask, walk):
    walked = []
    for members in walk.generations.values():
        shared = set.intersection(*(set(walk.line(g)) for g in members))
        walked.append(
            (max(shared), walk.born[max(shared)]["generation"]) if shared else (None, None)
        )
    assert (
        ask("select ancestor_id, ancestor_generation from common_ancestors order by generation")
        == walked
    )
    assert len(set(walked)) > 3 and ask(recipe("When did")) == [(79, *walked[-1])]


def test_a_lone_genome_is_its_own_common_ancestor():
    evotape.run("xor", out="a.tape", **SMALL | {"population": 1})
    assert all(
        row["ancestor_id"] == row["generation"]
        for row in evotape.sql("from common_ancestors", "a.tape")
    )


def test_many_runs_of_two_settings():
    shared = {"seeds": "0..4", "evaluations": 900, "workers": 1, "preset": "classic"}
    sweeps = {
        "a": evotape.sweep("xor", out="a", **shared),
        "b": evotape.sweep("xor", out="b", population=40, **shared),
    }
    with evotape.connect("a", "b") as connection:
        budgets, sizes, behind = (
            connection.sql(recipe("How do two settings", nth)).fetchall() for nth in range(3)
        )
    walked, solutions, parts = [], [], collections.Counter()
    for folder in sweeps:
        solved = [
            i for seed in range(5) if (i := evotape.info(f"{folder}/seed-{seed}.tape")).solved
        ]
        costs = sorted(each.evaluations_to_solve for each in solved)
        walked += [(folder, cost, sum(c <= cost for c in costs) / 5) for cost in sorted(set(costs))]
        genomes = [each.champion.genome for each in solved]
        links = statistics.median(sum(c.enabled for c in g.connections) for g in genomes)
        solutions.append((folder, statistics.median(len(g.nodes) for g in genomes), links))
        for walk in (Walk(each.path) for each in solved):
            for g in walk.line(walk.champion)[1:]:
                for cause in walk.causes[g]:
                    parts[folder, cause] += walk.gain(g) / len(walk.causes[g]) / len(solved)
    assert (budgets, sizes) == (walked, solutions)
    assert {row[:2]: row[-1] for row in behind} == pytest.approx(dict(parts))


def test_every_edit_leads_from_its_old_value_to_its_new_one(ask, walk):
    def values(genome):
        found = {}
        for link in genome.connections:
            found |= {
                (link.innovation, "weight"): link.weight,
                (link.innovation, "enabled"): link.enabled,
            }
        for node in genome.nodes:
            fields = ("bias", "response", "time_constant", "kind", "activation", "aggregation")
            found |= {(node.id, field): getattr(node, field) for field in fields}
        return found

    edits = collections.defaultdict(list)
    for genome_id, *row in ask(
        """select genome_id, seq, kept, edit, gene, old_value, new_value, old_name, new_name
        from edits order by seq, position"""
    ):
        edits[genome_id].append(row)
    for genome_id, row in walk.born.items():
        genes = values(walk.genes[row["parent_id"]]) if row["generation"] else {}
        for _, kept, edit, gene, old, new, old_name, new_name in edits[genome_id]:
            field = {"connection": "weight", "node": "activation"}.get(
                part := edit.partition("_")[2], part
            )
            assert genes.get((gene, field)) == (old_name or old)
            if edit == "add_connection":
                genes[gene, "enabled"] = True
            elif edit == "add_node":
                kind = "output" if gene < 8 else "hidden"
                fresh = {
                    "bias": None,
                    "response": 1,
                    "time_constant": 1,
                    "kind": kind,
                    "aggregation": "sum",
                }
                genes |= {(gene, name): value for name, value in fresh.items()}
            if kept:
                genes[gene, field] = new_name or new
            if edit in ("remove_connection", "remove_node"):
                genes = {key: value for key, value in genes.items() if key[0] != gene}
        assert genes == values(walk.genes[genome_id])
    assert {"crossover", "tuning"} < {
        name for (name,) in ask("select distinct operator from edits")
    }
    assert len(ask(recipe("What became of one weight"))) > 0


def test_a_gain_is_an_improvement_when_minimising_and_null_beside_nan():
    def fitness(network):
        return math.nan if network.genome_id % 7 == 0 else float(network.activate([1])[0])

    evotape.run(fitness, inputs=1, outputs=1, minimise=True, out="a.tape", **SMALL)
    walk = Walk("a.tape")
    for row in evotape.sql("select genome_id, gain from genomes where generation > 0", "a.tape"):
        gain = walk.gain(row["genome_id"])
        assert row["gain"] == (None if math.isnan(gain) else gain)
