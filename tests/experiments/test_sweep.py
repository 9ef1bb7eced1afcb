import functools
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import evotape
from evotape.experiments.runs.sweep import parse_seeds
from evotape.replay.sweeps.folder import Sweep
from support.runs import ROOT

OPTIONS = {"population": 40, "evaluations": 480, "workers": 1, "out": "s"}


def test_a_sweep_on_processes_has_the_digests_of_single_runs_and_counts_failures():
    plugin = ROOT / "examples" / "own_operator.py"
    found = evotape.sweep("xor", seeds="0..11", plugin=plugin, **OPTIONS | {"workers": 2})
    single = [
        evotape.run("xor", seed=seed, plugin=plugin, population=40, evaluations=480, record=False)
        for seed in range(12)
    ]
    assert [run.digest for run in found.runs] == [run.digest for run in single]
    solved = [run.evaluations_to_solve for run in single if run.solved]
    assert 0 < len(solved) < 12
    assert found.evaluations_per_success == (sum(solved) + 480 * (12 - len(solved))) / len(solved)
    assert found.interval[0] < found.evaluations_per_success < found.interval[1]


def test_run_again_it_finishes_only_what_is_missing():
    first = evotape.sweep("xor", seeds="0..3", **OPTIONS)
    untouched = Path("s/seed-0.tape").stat().st_mtime_ns
    Path("s/seed-1.tape").unlink()
    Path("s/seed-2.tape").write_bytes(Path("s/seed-2.tape").read_bytes()[:6000])
    Path("s/seed-3.tape").write_bytes(b"")
    assert evotape.sweep("xor", seeds="0..4", **OPTIONS).runs[:4] == first.runs
    assert Path("s/seed-0.tape").stat().st_mtime_ns == untouched


@pytest.mark.parametrize(
    ("task", "change", "message"),
    [
        ("xor", {"set": ["species.limit=7"]}, "settings.species.limit"),
        ("xor", {"evaluations": 99}, "stops.evaluations"),
        (
            "xor",
            {"plugin": ROOT / "examples" / "own_operator.py", "controller": "liquid"},
            "rewire",
        ),
        ("parity-3", {}, "task.name"),
    ],
)
def test_a_folder_of_another_experiment_is_refused(task, change, message):
    evotape.sweep("xor", seeds=[0], **OPTIONS)
    with pytest.raises(evotape.SettingError, match=f"other settings or code: .*{message}"):
        evotape.sweep(task, seeds="0..1", **OPTIONS | change)
    assert not Path("s/seed-1.tape").exists()


def test_edited_code_and_swapped_tapes_are_refused():
    own = OPTIONS | {"inputs": 1, "outputs": 1, "evaluations": 80}
    Path("task.py").write_text("def f(network): return 1")
    evotape.sweep("task.py:f", seeds="0..1", **own)
    shutil.copy("s/seed-0.tape", "s/seed-1.tape")
    with pytest.raises(evotape.SettingError, match="does not belong to its sweep: seed"):
        evotape.sweep("task.py:f", seeds="0..1", **own)
    Path("task.py").write_text("def f(network): return 2")
    with pytest.raises(evotape.SettingError, match=r"task\.sha256"):
        evotape.sweep("task.py:f", seeds="0..1", **own)


def test_seeds():
    assert parse_seeds("7, 0..2,2") == [0, 1, 2, 7]
    for wrong in ("0-9", "5..1", "", "0..99999999999", "-1", "1,5..1"):
        with pytest.raises(evotape.SettingError):
            parse_seeds(wrong)


def test_one_function_bound_to_other_values_is_another_experiment():
    def scaled(network, factor):
        return factor

    def closed_over(factor):
        return lambda network: factor

    own = OPTIONS | {"inputs": 1, "outputs": 1, "evaluations": 40, "seeds": [0]}
    for out, make in (("a", closed_over), ("b", lambda k: functools.partial(scaled, factor=k))):
        for _ in range(2):
            evotape.sweep(make(1), **own | {"out": out})
        with pytest.raises(evotape.SettingError, match="factor has changed"):
            evotape.sweep(make(2), **own | {"out": out})


def test_a_solution_past_the_budget_does_not_count():
    own = OPTIONS | {"inputs": 1, "outputs": 1, "evaluations": 50, "seeds": [0]}
    for solver, outcome in ((49, (True, 50)), (50, (False, 50))):
        found = evotape.sweep(
            lambda n, solver=solver: {"fitness": 0, "solved": n.genome_id >= solver},
            **own | {"out": str(solver)},
        )
        assert found.runs[0][1:3] == outcome


def test_jobs_may_share_a_folder():
    with ThreadPoolExecutor(8) as jobs:
        list(jobs.map(lambda seed: evotape.sweep("xor", seeds=[seed], **OPTIONS), range(8)))
    assert [run.seed for run in Sweep.read("s").runs] == list(range(8))


def test_an_axis_cannot_also_be_given_and_a_grids_folder_answers_sql():
    options = {"seeds": [0], "out": "g", "grid": {"population": [8, 9]}, "generations": 2}
    with pytest.raises(evotape.SettingError, match="population is an axis"):
        evotape.sweep("xor", population=20, workers=1, **options)
    evotape.sweep("xor", workers=1, **options)
    for tapes in ("g", "g/*"):
        rows = evotape.sql("select distinct size from generations where generation = 0", tapes)
        assert sorted(row["size"] for row in rows) == [8, 9]
