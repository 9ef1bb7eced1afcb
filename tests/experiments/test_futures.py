"""Vetoes, rewind and whatif: on tasks whose truth is known, and as runs like any other."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import evotape
from evotape.experiments.futures import replayer
from evotape.replay.futures.chances import holm, paired_interval
from support.keys import ONLY_LINKS, Lock, Lottery, opened_lock
from support.runs import SMALL, NoiseTask, command, wild

HERE = {"workers": 1}
FEW = {"replays": 6, **HERE}


@pytest.fixture(scope="module")
def lock(tmp_path_factory):
    return opened_lock(tmp_path_factory.mktemp("lock") / "lock.tape", range(100))


@pytest.fixture
def xor():
    evotape.run("xor", seed=3, evaluations=600, out="xor.tape", preset="classic", population=30)
    return "xor.tape"


def column(query, *tapes):
    return [next(iter(row.values())) for row in evotape.sql(query, *tapes)]


def test_rewind_finds_the_key_and_shows_it_in_sql_and_the_report(lock):
    result, key = lock
    found = evotape.rewind(result.path, task=Lock(), replays=30, **HERE)
    (cause,) = found.causes
    (generation,) = column(f"select generation from mutations where seq = {key}", result.path)
    assert (cause.seq, found.jump.after.generation, found.likely_from) == (
        key,
        generation,
        generation,
    )
    assert cause.gain > 0 and "from pin 0 to open" in " ".join(found.words)
    assert found.points[-1].generation == found.succeeded - 1
    query = (
        "select sum(solved::int) from replays where arm = "
        "'scan' group by generation order by generation"
    )
    assert column(query, result.path) == [point.solved for point in found.points]
    assert column("select low from chances order by generation", result.path) == [
        p.low for p in found.points
    ]
    seeds = column(
        "select count(*) = count(distinct seed) from replays where arm in ('scan', 'confirmation')",
        result.path,
    )
    assert seeds == [True]
    assert f"A cause was mutation {key}" in evotape.report(result.path, out="a.html").read_text()


def test_whatif_measures_the_key_as_a_mutation_and_as_an_innovation(lock):
    result, key = lock
    (number,) = column("select innovation from innovations where source = 0", result.path)
    undone = evotape.whatif(result.path, without_mutation=key, task=Lock(), replays=30, **HERE)
    banned = evotape.whatif(result.path, without_innovation=number, task=Lock(), replays=30, **HERE)
    assert undone.with_.solved == banned.with_.solved > 20
    assert banned.without.solved == 0 < undone.interval[0] < undone.effect and undone.p < 0.001
    assert column(
        "select solved from whatifs where side = 'without' and subject like 'innov%'", result.path
    ) == [0]


def test_where_nothing_matters_no_cause_is_claimed_and_the_intervals_hold_the_truth():
    options = {"preset": "classic", "population": 10, "evaluations": 200}
    runs = (evotape.run(Lottery(), seed=seed, out=f"{seed}.tape", **options) for seed in range(50))
    late = next(run for run in runs if run.solved and run.generations > 8)
    found = evotape.rewind(late.path, task=Lottery(), replays=30, **HERE)
    assert (found.jump, found.causes) == (None, ())
    truths = [1 - (1 - 1 / 200) ** (200 - 10 * (p.generation + 1)) for p in found.points]
    assert (
        sum(p.low <= truth <= p.high for p, truth in zip(found.points, truths, strict=True))
        >= len(truths) - 1
    )


def test_on_a_failed_run_it_says_when_the_chance_was_lost():
    evotape.run(Lottery(), preset="classic", population=40, evaluations=400, seed=0, out="a.tape")
    runs = (
        evotape.run(
            Lottery(), preset="classic", population=40, evaluations=400, seed=s, out=f"{s}.tape"
        )
        for s in range(99)
    )
    failed = next(run for run in runs if not run.solved)
    found = evotape.rewind(failed.path, task=Lottery(), replays=30, **HERE)
    assert found.succeeded is None and "lost for good by generation" in " ".join(found.words)


def test_without_a_goal_success_is_the_runs_own_score_or_the_one_given():
    def output(network):
        return network.activate([1.0])[0]

    options = {
        "inputs": 1,
        "outputs": 1,
        "linear_outputs": True,
        "minimise": True,
        "preset": "classic",
    }
    result = evotape.run(output, **options, population=10, generations=6, seed=1, out="a.tape")
    assert evotape.rewind("a.tape", task=output, at=[0], **FEW).goal == result.best_fitness
    for goal, solved in ((100, 6), (-1e6, 0)):
        assert (
            evotape.rewind("a.tape", task=output, at="0,2", goal=goal, **FEW).points[1].solved
            == solved
        )
    with pytest.raises(evotape.SettingError, match="--task"):
        evotape.rewind("a.tape", **FEW)


def test_the_numbers_are_the_same_whatever_the_workers_and_an_interrupt_loses_none(
    xor, monkeypatch
):
    def study(out, **options):
        return evotape.rewind(xor, replays=12, at="0,4", out=out, **options)

    alone = study("a", workers=1)
    with ThreadPoolExecutor(2) as threads:
        assert study("b", executor=threads) == study("c", workers=2) == alone
    with pytest.raises(ZeroDivisionError):
        study("d", workers=1, on_replays=lambda *_: 1 / 0)
    (journal,) = Path("d").glob("*.jsonl")
    journal.write_text(journal.read_text() + '\n["Arm(gen')
    played, play = [], replayer.play
    monkeypatch.setattr(
        replayer, "play", lambda job, seeds, fresh: played.extend(seeds) or play(job, seeds, fresh)
    )
    assert study("d", workers=1) == alone and len(played) == 4 * 12 - 6


def test_a_replay_is_the_fork_with_its_seed(xor):
    evotape.whatif(xor, at=2, set={"mutation_strength": 1.0}, **FEW)
    for row in evotape.sql(
        "from replays qualify row_number() over (partition by arm order by seed) < 3", xor
    ):
        changes = {"mutation_strength": 1.0} if row["arm"] == "with" else {}
        fork = evotape.fork(xor, at=2, seed=row["seed"], set=changes)
        assert (fork.evaluations_to_solve or fork.evaluations, fork.state.champion.score) == (
            row["evaluations"],
            row["score"],
        )


def test_findings_of_a_tape_that_was_replaced_are_left_out(xor):
    evotape.rewind(xor, at=[0], **FEW)
    assert column("select count(*) from chances", xor) == [1]
    evotape.run("xor", out=xor, overwrite=True, **SMALL)
    assert column("select count(*) from chances", xor) == [0]


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    path = tmp_path_factory.mktemp("varied") / "a.tape"
    settings = wild(
        {"population": 16, "strategy_share": 0.5, "species.threshold": 2.0, "species.limit": 2}
    )
    evotape.run(NoiseTask(), settings=settings, seed=1, generations=7, out=path)
    return path


def test_undoing_any_mutation_changes_that_genome_alone_and_verifies(varied):
    query = """select distinct on (operator) seq, generation, genome_id, operator, changes
        from mutations join genomes using (run, genome_id, generation)
        where generation > 1 order by seq"""
    mutations = evotape.sql(query, varied)
    assert len(mutations) > 15
    for row in mutations:
        options = {"task": NoiseTask(), "out": "b.tape", "overwrite": True}
        fork = evotape.fork(
            varied, without_mutation=row["seq"], generations=row["generation"] + 1, **options
        )
        was = evotape.open(varied).state(row["generation"]).population
        differing = {a.id for a, b in zip(was, fork.state.population, strict=True) if a != b}
        assert differing <= {row["genome_id"]} and (differing or row["changes"] > 1), row
        assert evotape.verify("b.tape", evaluate=True, task=NoiseTask())


def test_undoing_a_genomes_only_change_gives_its_parent_back():
    evotape.run(
        "parity-4", out="a.tape", **SMALL | {"preset": "classic", "set": {"mutation_rate": 0}}
    )
    query = """from mutations join genomes using (run, genome_id, generation)
        where operator = 'add_neuron' and changes = 1 order by seq limit 1"""
    (row,) = evotape.sql(query, "a.tape")
    fork = evotape.fork(
        "a.tape", without_mutation=row["seq"], generations=row["generation"] + 1, out="b.tape"
    )
    parent = evotape.open("a.tape").state(row["generation"] - 1).population.genome(row["parent_id"])
    assert fork.state.population.genome(row["genome_id"]).connections == parent.connections
    assert column("select what from vetoes", "b.tape") == ["mutation"]


@pytest.mark.parametrize("when", ["= 0", "> 0"])
def test_a_banned_innovation_never_returns_even_after_a_resume_with_a_new_seed(xor, when):
    query = (
        "select innovation from innovation_history where arose "
        f"{when} order by peak_share desc, 1 limit 1"
    )
    (number,) = column(query, xor)
    fork = evotape.fork(xor, without_innovation=number, seed=9, out="b.tape", keep_going=True)
    evotape.resume("b.tape", generations=70)
    assert fork.seed == 9 and fork.evaluations == 600
    assert column(f"select count(*) from carriers where innovation = {number}", "b.tape") == [0]
    assert evotape.verify("b.tape", evaluate=True) and evotape.open("b.tape").audit()


def test_a_vetoed_species_ends_at_once(varied):
    evotape.fork(varied, without_species=1, task=NoiseTask(), out="b.tape")
    (row,) = evotape.sql("from species_history where species_id = 1", "b.tape")
    assert (row["ended"], row["reason"]) == (row["founded"] + 1, "vetoed") and evotape.verify(
        "b.tape"
    )


def test_a_vetoed_action_leaves_the_value_before_it():
    evotape.run("parity-4", seed=1, generations=8, out="a.tape")
    before, vetoed = evotape.sql(
        "from meta_actions where parameter = 'growth_rate' and generation in (2, 3) order by seq",
        "a.tape",
    )
    evotape.fork("a.tape", without_action=vetoed["seq"], out="b.tape")
    query = (
        "select arg_max(value, seq) from meta_actions where "
        "parameter = 'growth_rate' and generation = 3"
    )
    assert column(query, "b.tape") == [before["value"]] != [vetoed["value"]] and evotape.verify(
        "b.tape"
    )


def test_a_veto_outlasts_an_interrupt_before_its_generation_is_committed():
    options = {
        "inputs": 2,
        "outputs": 1,
        "preset": "classic",
        "population": 8,
        "seed": 1,
        "generations": 4,
    }
    with evotape.Evolution(**options, out="a.tape") as evolution:
        for networks in evolution:
            evolution.tell(np.arange(len(networks)))
    (number,) = column("select min(innovation) from innovations where generation > 0", "a.tape")
    evotape.fork("a.tape", without_innovation=number, out="b.tape")
    with evotape.Evolution(**options, out="b.tape", resume=True) as evolution:
        for networks in evolution:
            evolution.tell(np.arange(len(networks)))
    assert column("select subject from vetoes", "b.tape") == [number]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "ask about one thing"),
        ({"at": 1}, "ask about one thing"),
        ({"without_species": 0, "without_innovation": 3}, "one thing at a time"),
        ({"without_mutation": 0}, "is run_started, and no mutation"),
        ({"without_mutation": 10**9}, "has events 0 to"),
        ({"without_action": 40}, "no action"),
        ({"without_innovation": 10**6}, "has no innovation"),
        ({"without_species": 0}, "the only one"),
        ({"at": 1, "set": {"population": 30}}, "has those settings already"),
        ({"at": 1, "population": 9, "replays": 0}, "replays must be"),
        ({"at": 1, "population": 9, "table": "a.doc"}, "must end in .md"),
    ],
)
def test_a_wrong_question_is_refused(xor, options, message):
    with pytest.raises(evotape.SettingError, match=message):
        evotape.whatif(xor, **options)


@pytest.mark.slow
def test_the_commands_give_json_tables_and_figures(xor):
    pytest.importorskip("matplotlib")
    few = ["--replays", 4, "--workers", 1, "--json"]
    found = json.loads(
        command("rewind", xor, "--at", "0,3", *few, "--table", "a.csv", "--figure", "a.svg").stdout
    )
    assert [*found["points"][1]] == ["generation", "replays", "solved", "low", "high"]
    assert [
        row["generation"] for row in csv.DictReader(Path("a.csv").read_text().splitlines())
    ] == ["0", "3"]
    asked = ["--at", 1, "--set", "mutation_rate=0", "--table", "a.tex", "--figure", "a.pdf"]
    found = json.loads(command("whatif", xor, *asked, *few).stdout)
    assert found["with"]["replays"] == found["without"]["replays"] == 4 and 0 <= found["p"] <= 1
    assert "<svg" in Path("a.svg").read_text() and Path("a.pdf").read_bytes().startswith(b"%PDF")
    assert r"\toprule" in Path("a.tex").read_text()


def test_holms_correction_and_the_paired_interval():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    counts = np.random.default_rng(0).multinomial(50, [0.3, 0.1, 0.6], 2000)
    intervals = np.array([paired_interval(wins, losses, 50) for wins, losses, _ in counts])
    assert 0.94 <= np.mean((intervals[:, 0] <= 0.2) & (intervals[:, 1] >= 0.2)) <= 0.98


def test_explain_splits_shared_gains_by_scoring_each_cause_alone():
    def weights(network):
        genome = network.genome
        return sum(link.weight for link in genome.connections if link.enabled) + sum(
            n.bias or 0 for n in genome.nodes
        )

    only_biases = {
        "constraints.operators": ONLY_LINKS["constraints.operators"] | {"add_inlink": 0.0},
        "weights.limit": 1e5,
    }
    evotape.run(
        weights,
        inputs=4,
        outputs=1,
        out="a.tape",
        **SMALL | {"preset": "classic", "set": only_biases},
    )
    (section,) = (s for s in evotape.explain("a.tape", task=weights).sections if "split" in s.title)
    for genome_id in {row["genome_id"] for row in section.rows}:
        *parts, whole = (row["gain"] for row in section.rows if row["genome_id"] == genome_id)
        assert len(parts) > 1 and sum(parts) == pytest.approx(whole, abs=1e-4)
        assert column(f"select gain from genomes where genome_id = {genome_id}", "a.tape") == [
            pytest.approx(whole)
        ]


@pytest.mark.parametrize(
    ("task", "words"),
    [
        (lambda network: 1.0, "on a plateau"),
        (lambda network: -abs(network.activate([1.0])[0] - 2) // 1e-3, "champion for"),
    ],
)
def test_explain_says_why_a_run_stalled(task, words):
    evotape.run(
        task, inputs=1, outputs=1, goal=2, seed=1, generations=40, population=20, out="a.tape"
    )
    stall = evotape.explain("a.tape").sections[-1]
    assert stall.title == "Why it stalled" and words in stall.words


def test_explain_says_what_the_solved_runs_of_a_folder_had():
    evotape.sweep(
        Lock(), seeds="0..39", generations=40, preset="classic", set=ONLY_LINKS, out="a", **HERE
    )
    (section,) = evotape.explain("a").sections
    assert (
        "link from pin 0 to open" in section.rows[0]["the champion has"]
        and section.rows[0]["p"] < 0.05
    )


def test_replays_under_another_controller_are_played_anew(xor):
    def spent(**options):
        evotape.rewind(xor, at=[2], **FEW, **options)
        return column("select evaluations from replays order by all", xor)

    assert set(spent()) != set(spent(controller="liquid"))
