import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import evotape
from evotape.experiments.runs.plugins import plugin_settings
from evotape.kernel.codes import Role
from evotape.kernel.decide.control.weights import installation
from evotape.kernel.fold.arrays import Arrays
from evotape.kernel.fold.control import Control, ControllerStepped
from evotape.kernel.fold.kinds import KINDS
from evotape.replay.format.frames import FrameFile
from evotape.replay.write import recorder
from support import raw_tape
from support.runs import OWN_STAGES, ROOT, SMALL, NoiseTask, all_variations, seeds, wild


def record(changes, seed, generations=7):
    live = []
    options = {"settings": wild(changes), "seed": seed, "generations": generations}
    options |= {"plugin": OWN_STAGES, "set": plugin_settings(options["settings"])}
    evotape.run(NoiseTask(), out="a.tape", overwrite=True, on_generation=live.append, **options)
    return live


@given(all_variations, seeds)
def test_folding_a_tape_gives_the_live_state_at_every_generation(monkeypatch, changes, seed):
    monkeypatch.setattr(recorder, "SNAPSHOT_EVERY", 3)
    live, tape = record(changes, seed), evotape.open("a.tape")
    for generation, (was, folded) in enumerate(zip(live, tape.states(), strict=True)):
        for state in (folded, tape.state(generation)):
            assert evotape.state_digest(state) == evotape.state_digest(was)
            for ours, theirs in zip(state.population.genes, was.population.genes, strict=True):
                assert ours.tobytes() == theirs.tobytes()
    assert evotape.verify("a.tape", evaluate=True, task=NoiseTask(), plugin=OWN_STAGES)


def test_the_fold_and_sql_work_with_the_decision_code_out_of_reach():
    live = record({"exoself.enabled": True, "exoself.max_attempts": 3}, 1)
    program = """
import importlib.util, json, sys
for name in ("evotape.kernel.decide", "evotape.kernel.numeric.rng"):
    assert importlib.util.find_spec(name), f"{name} has moved"
    sys.modules[name] = None
import evotape
evotape.connect("a.tape")
print(json.dumps([evotape.state_digest(state) for state in evotape.open("a.tape").states()]))
"""
    printed = subprocess.check_output([sys.executable, "-c", program])
    assert json.loads(printed) == [evotape.state_digest(state) for state in live]


def test_the_state_digest_depends_on_every_part_of_the_state():
    import attrs

    state = record({}, 1)[-1]
    genes = state.population.genes
    nudged = genes.connections.copy()
    nudged["weight"][-1] = np.nextafter(nudged["weight"][-1], 99)
    others = {
        "population": attrs.evolve(state.population, genes=genes._replace(connections=nudged)),
        "registry": type(state.registry)(state.registry.first),
        "setup": state.setup._replace(minimise=True),
        "progress": state.progress._replace(nan_evaluations=1),
        "species": state.species[:-1],
        "parameters": np.zeros(9),
        "changes": (("population", "3"),),
        "operators": (),
        "parts": {Control: Control(installed=installation("other", {}))},
        "champion": None,
        **dict.fromkeys(("events", "generation", "seed", "species_founded", "threshold"), 12345),
    }
    transient = {"phase", "parents", "trials"}
    assert others.keys() == attrs.fields_dict(evotape.State).keys() - transient
    parts = [
        Control(channels=((Role.INPUT, "other"),)),
        Arrays({"kept": np.zeros(2)}),
        Control(last_step=ControllerStepped([-1], [0.0], [0], [], [])),
    ]
    changes = [*others.items(), *(("parts", {type(part): part}) for part in parts)]
    digests = {evotape.state_digest(attrs.evolve(state, **dict([each]))) for each in changes}
    assert len(digests - {evotape.state_digest(state)}) == len(changes)


def test_a_late_generation_is_opened_without_reading_the_early_ones(monkeypatch):
    live = []
    evotape.run("xor", out="a.tape", on_generation=live.append, **SMALL | {"generations": 700})
    read, frame_at = [], FrameFile.frame_at
    monkeypatch.setattr(FrameFile, "frame_at", lambda *a: read.append(a[1]) or frame_at(*a))
    assert evotape.state_digest(evotape.replay("a.tape", 650)) == evotape.state_digest(live[650])
    assert len(read) < 50


@pytest.mark.parametrize("path", sorted((ROOT / "fixtures").rglob("*.tape")), ids=lambda p: p.stem)
def test_a_reader_written_from_the_docs_finds_the_same_digest(path):
    digest = bytes(32)
    for kind, content in raw_tape.read(path.read_bytes()):
        if kind == b"E":
            digest = raw_tape.chain(digest, content["batches"])
        elif kind == b"C":
            assert content["digest"] == digest
    assert digest.hex() == evotape.Tape(path, quiet=True).digest


def test_events_can_be_had_singly(xor_tape):
    tape = evotape.open(xor_tape)
    events = list(tape.events())
    assert [event.seq for event in events] == list(range(tape.state().events))
    third = list(tape.events(3))
    assert [event.seq for event in third] == [
        event.seq for event in events if event.generation == 3
    ]
    mutation = next(event for event in events if event.kind == "genome_mutated")
    assert (mutation.fields["operator"], mutation.fields["edit"][0]) == ("initialise", "add_node")
    assert {event.kind for event in events} <= KINDS.keys()


def test_generations_count_from_either_end_and_no_further(xor_tape):
    tape = evotape.open(xor_tape)
    assert (tape.state(-1).generation, tape.state(0).generation) == (11, 0)
    with pytest.raises(evotape.SettingError, match="generations 0 to 11, and not 12"):
        tape.state(12)


def test_nothing_is_overwritten_unless_that_is_asked_for():
    Path("a.tape").write_text("precious")
    for options in ({}, {"resume": True}):
        with pytest.raises(evotape.TapeError, match=r"exists|is not a tape"):
            evotape.run("xor", out="a.tape", **SMALL, **options)
    with pytest.raises(evotape.SettingError):
        evotape.run("xor", out="a.tape", overwrite=True, population=0)
    assert Path("a.tape").read_text() == "precious"
    assert (
        evotape.run("xor", out="a.tape", overwrite=True, **SMALL).digest
        == evotape.info("a.tape").digest
    )


def test_without_a_name_each_run_gets_a_fresh_one(caplog):
    paths = [evotape.run("xor", **SMALL).path for _ in range(2)]
    assert paths == [Path("runs/xor-001.tape"), Path("runs/xor-002.tape")]
    assert "runs/xor-002.tape" in caplog.text


def test_info_has_the_provenance_and_the_runs_own_result():
    result = evotape.run("xor", out="a.tape", set={"species.limit": 33}, **SMALL)
    shown = evotape.info("a.tape").as_json()
    assert result.as_json().items() <= shown.items()
    assert (shown["seed"], shown["settings"]["species.limit"], len(shown["task_sha256"])) == (
        1,
        33,
        64,
    )
    assert shown["versions"]["evotape"] == evotape.__version__ and shown["platform"]
