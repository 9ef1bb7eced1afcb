"""Learned controllers in recorded runs, their files, and their training."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import evotape
from evotape.cli.display import settings_toml
from evotape.experiments.training import controller_file, designs, trainer
from evotape.experiments.training.controller_file import Trained, to_json
from evotape.experiments.training.curriculum import TRAINING
from evotape.experiments.training.trials import Attempt, rewards
from evotape.kernel.codes import RATES
from evotape.kernel.decide.control.outputs import CHOICES
from support.runs import ROOT, SMALL, lively

SHIPPED = ["liquid", "conglomerate"]
BRIEF = {"rounds": 3, "runs": 1, "candidates": 4, "workers": 1}
ON_XOR = {"task": "xor", "evaluations": 400, **BRIEF}


def run(out, controller, **options):
    return evotape.run("parity-4", out=out, controller=controller, **SMALL | options)


@pytest.mark.parametrize("name", SHIPPED)
def test_resume_fork_and_verify_are_exact_even_after_the_shipped_weights_change(name, monkeypatch):
    whole = run("whole.tape", name)
    run("half.tape", name, generations=5)
    run("again.tape", name, generations=5)
    monkeypatch.setattr(
        controller_file, "_shipped", lambda _: controller_file.Trained(name, lively(name))
    )
    assert run("other.tape", name).digest != whole.digest
    assert evotape.verify("whole.tape", evaluate=True)
    for result in (
        evotape.resume("half.tape", generations=12),
        run("again.tape", name, resume=True),
        evotape.fork("whole.tape", at=6, out="fork.tape"),
    ):
        assert (result.digest, result.state_digest) == (whole.digest, whole.state_digest)


def test_a_file_is_on_the_tape_and_its_path_is_not():
    for name in ("a.json", "b.JSON"):
        Path(name).write_text(to_json(lively(), {}))
    whole = run("whole.tape", "a.json")
    assert run("half.tape", None, set={"controller": "b.JSON"}, generations=5).generations == 5
    swept = evotape.sweep(
        "parity-4",
        seeds="1",
        out="s",
        controller=Path("a.json"),
        **{k: v for k, v in SMALL.items() if k != "seed"},
    )
    Path("a.json").unlink(), Path("b.JSON").unlink()
    assert (
        evotape.resume("half.tape", generations=12).digest == whole.digest == swept.runs[0].digest
    )
    assert evotape.verify("whole.tape")


def test_a_controller_can_change_during_a_run_and_leaves_nothing_behind():
    Path("a.json").write_text(to_json(lively(), {}))
    Path("b.json").write_text(to_json(lively("liquid"), {}))
    run("a.tape", "none", generations=2)
    for generations, name in enumerate(["conglomerate", "liquid", "a.json", "b.json", "none"], 2):
        state = evotape.resume("a.tape", controller=name, generations=2 * generations).state
        has_own = not np.isnan(state.species["parameters"]).all()
        assert has_own == (name in ("conglomerate", "a.json"))
    assert np.isnan(state.parameters).all() and evotape.verify("a.tape")
    query = "select generation from controller_steps where name = 'age' and role = 'input' and "
    fresh = evotape.sql(query + "value = 0 and species_id is null order by 1", "a.tape")
    assert [row["generation"] for row in fresh] == [2, 4, 6, 8]
    assert (
        evotape.fork("a.tape", at=8, out="b.tape", generations=10).digest
        == list(evotape.open("a.tape").recorded_generations())[9].position.digest.hex()
    )


def test_a_file_that_has_made_no_generation_yet_is_asked_for_again():
    Path("a.json").write_text(to_json(lively(), {}))
    Path("b.json").write_text(to_json(lively(seed=1), {}))
    run("a.tape", "a.json", generations=3)
    evotape.fork("a.tape", at=2, controller="b.json", out="b.tape")
    with pytest.raises(evotape.SettingError, match="say which trained controller"):
        evotape.resume("b.tape", generations=5)


def test_each_step_is_in_sql_with_all_its_parts():
    run("a.tape", "conglomerate")
    rows = evotape.sql(
        """select species_id is null as upper, role, count(distinct name) as names
        from controller_steps where reward is not null group by all""",
        "a.tape",
    )
    assert {(row["upper"], row["role"]) for row in rows} >= {
        (upper, role)
        for upper in (True, False)
        for role in ("input", "hidden", "time_constant", "output")
    }
    query = "select generation, sum(value) as total, count(species_id) = count(*) as own "
    allotted = evotape.sql(
        query + "from meta_actions where parameter = 'offspring' group by 1", "a.tape"
    )
    assert len(allotted) == 11 and all(row["total"] == 30 and row["own"] for row in allotted)


def test_a_rate_that_the_user_gives_is_pinned():
    Path("a.toml").write_text(settings_toml(evotape.Settings(selection_ratio=0.5)))
    run("a.tape", "liquid", set=["mutation_rate=0.25"])
    run("b.tape", "liquid", config="a.toml")
    with evotape.Evolution(inputs=1, outputs=1, controller="liquid", out="c.tape") as evolution:
        evolution.change({"add_neuron_rate": 0.5})
        evolution.tell(np.zeros(len(evolution.ask())))
    pins = {"a.tape": "mutation_rate", "b.tape": "selection_ratio", "c.tape": "add_neuron_rate"}
    for tape, pinned in pins.items():
        steered = {row["parameter"] for row in evotape.sql("from meta_actions", tape)}
        assert steered == {*RATES, *CHOICES} - {pinned, *["population"] * (tape != "c.tape")}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda plain: "{", "not JSON"),
        (lambda plain: plain | {"format": "evotape-network"}, "not a controller"),
        (lambda plain: plain | {"version": 2}, "upgrade evotape"),
        (lambda plain: plain | {"weights": {}}, "no weights"),
        (lambda plain: plain | {"weights": {"population.input.bets": []}}, "population.input.best"),
        (lambda plain: plain | {"weights": {"population.bias": [1]}}, "must be 0 numbers"),
        (lambda plain: plain | {"weights": {"population.time_constant": [-1]}}, "from 0 up"),
        (lambda plain: plain | {"weights": {"population.output.mutation_rate": ["x"]}}, "not 'x'"),
        (lambda plain: plain | {"weights": {"other": [1]}}, "neither the population nor"),
    ],
)
def test_a_bad_file_is_named_before_a_tape_is_made(change, message):
    changed = change(json.loads(to_json(lively(), {})))
    Path("a.json").write_text(changed if isinstance(changed, str) else json.dumps(changed))
    with pytest.raises(evotape.SettingError, match=f"a.json: .*{message}"):
        run("a.tape", "a.json")
    assert not Path("a.tape").exists()


@pytest.mark.parametrize("name", SHIPPED)
def test_the_shipped_weights_say_how_they_were_made(name):
    path = Path(controller_file.__file__).with_name(f"{name}.json")
    words = shlex.split(json.loads(path.read_text())["training"]["command"])
    assert words[:2] == ["evotape", "train"] and "--seed" in words
    assert words[words.index("--design") + 1] == name


def test_rewards_are_relative_to_the_rivals_and_price_size():
    rivals = [Attempt(True, 100, 1.0, 9), Attempt(True, 100, 1.0, 19), Attempt(True, 900, 1.0, 9)]
    rivals += [Attempt(False, 1000, 0.7, 9), Attempt(False, 1000, 0.2, 9)]
    found = rewards(rivals)
    assert (np.diff(found) < 0).all() and found[0] - found[1] == pytest.approx(0.4 * np.log(2))
    scaled = [each._replace(spent=7 * each.spent, score=each.score * 100 - 5) for each in rivals]
    assert rewards(scaled) == pytest.approx(found)


def test_lessons_give_the_same_however_they_are_run_or_interrupted():
    needs_cma()
    options = ON_XOR | {"lessons": 2, "rounds": 1, "candidates": 16}
    evotape.train(out="a.json", **options)
    with pytest.raises(ZeroDivisionError):
        evotape.train(out="b.json", on_round=lambda _: 1 / 0, **options)
    with ThreadPoolExecutor(2) as executor:
        evotape.train(out="b.json", executor=executor, **options)
    assert weights_in("a.json") == weights_in("b.json") != weights_in("liquid")


@pytest.mark.parametrize(
    "given",
    [
        {"population": 100},
        {"set": {"population": 100}},
        {"settings": evotape.Settings(population=100)},
        {"config": "a.toml"},
    ],
)
def test_a_population_that_is_given_holds_though_it_is_the_default(given):
    Path("a.toml").write_text("population = 100")
    for options, is_pinned in ((given, True), ({}, False)):
        evotape.run("parity-4", seed=1, generations=4, out="a.tape", overwrite=True, **options)
        sizes = {row["size"] for row in evotape.sql("from generations", "a.tape")}
        assert (sizes == {100}) == is_pinned


def test_the_default_budget_is_of_evaluations():
    start = evotape.open(evotape.run("xor", seed=1).path).start
    assert (start.stops.evaluations, start.stops.generations) == (100_000, None)
    assert start.settings["controller"] == "liquid"


def test_a_controller_of_format_1_sets_only_the_eight_rates_and_can_be_fine_tuned():
    old = ROOT / "fixtures" / "format-1" / "controller.json"
    evotape.run("parity-4", controller=old, seed=1, generations=3, out="a.tape")
    steered = {row["parameter"] for row in evotape.sql("from meta_actions", "a.tape")}
    assert steered - {"favour", "offspring"} == set(RATES)
    needs_cma()
    evotape.train(out="a.json", start_from=old, **ON_XOR)
    assert weights_in("a.json").keys() == weights_in(str(old)).keys()


@pytest.mark.slow
@pytest.mark.parametrize("family", dict.fromkeys(TRAINING), ids=lambda family: family.__name__)
def test_each_family_gives_a_task_that_a_seed_fixes_and_that_tells_genomes_apart(family):
    tasks = (family(np.random.default_rng(3)).task for _ in range(2))
    a, b = (
        evotape.run(task, seed=1, generations=3, keep_going=True, record=False) for task in tasks
    )
    assert a.digest == b.digest and len(set(a.state.population.fitness)) > 1


def needs_cma():
    if not find_spec("cma"):
        pytest.skip("the train extra is not installed")


def weights_in(path):
    return Trained.load(path).weights


def test_training_gives_the_same_however_it_is_run_or_interrupted():
    needs_cma()
    done = evotape.train(out="a.json", **ON_XOR)
    assert done.runs == 12 and weights_in("a.json") != weights_in("liquid")
    with ThreadPoolExecutor(2) as executor:
        evotape.train(out="b.json", executor=executor, **ON_XOR)
    evotape.train(out="c.json", **ON_XOR | {"workers": 2})
    with pytest.raises(ZeroDivisionError):
        evotape.train(out="d.json", on_round=lambda _: 1 / 0, **ON_XOR)
    with Path("d.json.rounds").open("a") as journal:
        journal.write('{"findings": [0.1, ')
    played = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer, "rewards", lambda rivals: played.append(1) or rewards(rivals))
        evotape.train(out="d.json", **ON_XOR)
    assert len(played) == 2
    assert all(weights_in(name) == weights_in("a.json") for name in ("b.json", "c.json", "d.json"))


def test_training_on_dask_gives_the_same():
    needs_cma()
    distributed = pytest.importorskip("distributed")
    evotape.train(out="a.json", **ON_XOR)
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": False, "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        evotape.train(out="b.json", scheduler=cluster.scheduler_address, **ON_XOR)
    assert weights_in("a.json") == weights_in("b.json")


@pytest.mark.parametrize(
    "teaching", [{"rounds": 12, "candidates": 16}, {"lessons": 6, "rounds": 0, "candidates": 32}]
)
@pytest.mark.slow
def test_fine_tuning_learns_what_a_task_needs(teaching):
    needs_cma()
    rows = designs.untrained("fixed") | {"population.output.graft_rate": [-3.0]}
    Path("start.json").write_text(to_json(rows, {}))

    def neurons(network):
        return float(len(network.genome.nodes))

    own = {
        "task": neurons,
        "inputs": 1,
        "outputs": 1,
        "evaluations": 500,
        "start_from": "start.json",
    }
    evotape.train(out="a.json", design="fixed", **own | BRIEF | teaching)
    assert weights_in("a.json")["population.output.graft_rate"][0] > -2.8


@pytest.mark.parametrize("design", designs.DESIGNS)
def test_every_design_begins_as_the_controller_that_it_starts_from(design):
    space = designs.Space(designs.untrained("liquid" if design == "conglomerate" else "fixed"))
    earlier = space.weights(np.random.default_rng(0).standard_normal(space.size))
    rows = designs.Space(designs.started_from(designs.untrained(design), earlier)).start
    pins = {"set": {"pinned": ["favour"]}, "record": False}
    a, b = (run(None, Trained("trained", each), **pins) for each in (earlier, rows))
    assert list(a.state.population) == list(b.state.population)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "a.txt"}, "must end in .json"),
        ({"out": "taken.json"}, "exists"),
        ({"design": "liqid"}, "nearest valid one is 'liquid'"),
        ({"candidates": 5}, "mirrored pairs"),
        ({"task": None}, "evaluations applies only with a --task"),
        ({"rounds": 1}, "already has 2 rounds"),
        ({"seed": 2}, "another training: seed is 1 there"),
        ({"evaluations": 500}, "another training: evaluations is 400"),
    ],
)
def test_a_wrong_training_is_refused_and_loses_nothing(options, message):
    needs_cma()
    evotape.train(out="a.json", **ON_XOR | {"rounds": 2})
    Path("taken.json").write_text("mine")
    files = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(evotape.SettingError, match=message):
        evotape.train(**{"out": "a.json"} | ON_XOR | options)
    assert {path: path.read_bytes() for path in Path().iterdir()} == files


def test_training_refuses_a_task_without_scores_and_then_takes_the_mended_one():
    pytest.importorskip("cma")
    options = {"inputs": 1, "outputs": 1, "evaluations": 100, "workers": 1, "out": "a.json"}
    options |= {"candidates": 4, "runs": 1, "rounds": 1}
    with pytest.raises(evotape.SettingError, match="NaN"):
        evotape.train(task=lambda _: float("nan"), **options)
    assert evotape.train(task=lambda network: network.activate([1])[0], **options).runs == 4
