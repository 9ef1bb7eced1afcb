import json
from pathlib import Path

import pytest

import evotape
from support.runs import SMALL, NoiseTask
from support.walk import Walk


def told(tape, **which):
    return " ".join(str(evotape.explain(tape, **which)).split())


def connections(tape, **which):
    sections = evotape.explain(tape, **which).sections
    return next(each for each in sections if each.title == "Its connections")


def test_a_connections_worth_is_what_the_champion_loses_without_it():
    result = evotape.run("xor", seed=1, out="a.tape")
    rows = connections("a.tape").rows
    evotape.export(result, out="a.json")
    saved = json.loads(Path("a.json").read_text())

    def fitness(plain):
        Path("b.json").write_text(json.dumps(plain))
        outputs = evotape.load("b.json").activate([[0, 0], [0, 1], [1, 0], [1, 1]])[:, 0]
        return (4 - abs(outputs - [0, 1, 1, 0]).sum()) ** 2

    lost = {}
    for link, gene in zip(saved["connections"], result.champion.genome.connections, strict=True):
        if link["enabled"]:
            others = [each for each in saved["connections"] if each is not link]
            lost[gene.innovation] = fitness(saved) - fitness(saved | {"connections": others})
    assert {row["innovation"]: row["worth"] for row in rows} == pytest.approx(lost)
    assert "solves" not in told("a.tape", genome=3) and "weight arose worth" in told("a.tape")
    assert rows[0]["worth"] == max(row["worth"] for row in rows) > 1


def test_knocking_out_scores_the_champion_again_and_needs_the_users_task():
    def fitness(network):
        return float(network.activate([1.0])[0])

    result = evotape.run(fitness, inputs=1, outputs=1, minimise=True, out="a.tape", **SMALL)
    untried = connections("a.tape")
    assert "--task" in untried.words and "worth" not in untried.rows[0]
    assert "not the code" in told("a.tape", task=lambda network: 1.0)
    tried = connections("a.tape", task=fitness)
    assert f"{result.best_fitness:.6g}" in tried.words and tried.rows[0]["worth"] > 0


def test_a_tables_inputs_and_outputs_go_by_their_categories():
    rows = (f"{'ab'[n % 2]}x,{n % 7 or ''},{('no', 'no', 'yes')[n % 3]}\n" for n in range(90))
    Path("a.csv").write_text("site,age,ill\n" + "".join(rows))
    result = evotape.run("a.csv", target="ill", seed=1, generations=1, out="a.tape")
    table = result.champion.context["table"]
    sites = [f"site {each}" for each in table["features"][0]["categories"]]
    inputs, output = [*sites, "age value", "age missing"], f"ill {table['classes'][1]}"
    assert result.champion.port_names == (*inputs, output)
    links = connections("a.tape").rows
    assert {(row["from"], row["to"]) for row in links} == {(each, output) for each in inputs}


def test_labels_must_fit_their_port_and_may_change_on_a_resume():
    with pytest.raises(evotape.SettingError, match="eye has a size of 3, and 2 labels"):
        evotape.Sensor("eye", 3, labels=["left", "right"])
    given = {"outputs": 1, "out": "a.tape", "resume": True}
    for count, labels in enumerate(([], ["left", "right"]), 1):
        eye = evotape.Sensor("eye", 2, labels=labels)
        evotape.run(lambda _: 0.0, inputs=[eye], generations=count, **given)
    champion = evotape.resume("a.tape", task=lambda _: 0.0, generations=3).champion
    assert champion.port_names[:2] == ("eye left", "eye right")


def test_the_story_of_any_genome(busy_tape):
    walk = Walk(busy_tape)
    for genome_id in (0, 100, 959):
        birth, species, line, genes = evotape.explain(busy_tape, genome=genome_id).sections[:4]
        ancestors = walk.line(genome_id)
        assert f"generation {genome_id // 12}" in birth.words
        assert str(walk.species[genome_id]) in species.words
        assert (
            not genome_id or f"founder {ancestors[0]} through {len(ancestors) - 1} " in line.words
        )
        gains = sorted((walk.gain(g) for g in ancestors[1:] if walk.gain(g) > 0), reverse=True)
        assert sorted((row["gain"] for row in line.rows), reverse=True) == gains[:10]
        assert len(genes.rows) == sum(c.enabled for c in walk.genes[genome_id].connections)
    assert "worth" in connections(busy_tape, task=NoiseTask()).rows[0]


def test_the_story_of_each_fate_of_an_innovation_and_of_a_species(busy_tape):
    query = "select distinct on (fixed is null, died is null, kind) * from innovation_history"
    for row in evotape.sql(query, busy_tape):
        words = told(busy_tape, innovation=row["innovation"])
        assert f"arose in generation {row['arose']}" in words
        assert ("It fixed" in words) == (row["fixed"] is not None)
        assert ("no genome has it" in words) == (row["died"] is not None)
    for row in evotape.sql("select distinct on (reason) * from species_history", busy_tape):
        words = told(busy_tape, species=row["species_id"])
        assert (f"as {row['reason']}" if row["reason"] else "It lives") in words


@pytest.mark.parametrize(
    ("which", "message"),
    [
        ({"genome": 360}, "genomes 0 to 359"),
        ({"innovation": 0}, "innovations 3 to"),
        ({"species": 999}, "species 0 to"),
        ({"genome": "1; drop"}, "whole number"),
        ({"genome": 1, "species": 1}, "one thing at a time"),
        ({"task": "parity-3"}, "a run of xor"),
    ],
)
def test_what_is_not_there_is_named(xor_tape, which, message):
    with pytest.raises(evotape.SettingError, match=message):
        evotape.explain(xor_tape, **which)
