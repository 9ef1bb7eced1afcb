"""Files of format 2 must always open. Those in fixtures/format-2 are never made again."""

import collections
import json
import pickle
import runpy
import shutil

import pytest

import evotape
from evotape import neat
from support.runs import ROOT
from support.stored import probe_rows, sql_answers

FOLDER = ROOT / "fixtures" / "format-2"
#: What release 0.2.0 said of the files that it wrote, and where it took some runs next.
ANSWERS = json.loads((FOLDER / "answers.json").read_text())


@pytest.fixture
def in_a_copy():
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True)


def outputs_of(network):
    return network.activate(probe_rows(network)).tolist()


def test_the_tapes_have_every_event_that_they_had():
    events = (each for name in ANSWERS["tapes"] for each in evotape.open(FOLDER / name).events())
    assert collections.Counter(event.kind for event in events) == ANSWERS["events"]


@pytest.mark.parametrize("name", ANSWERS["tapes"])
def test_each_tape_has_its_digests_and_sql_answers(name):
    tape, was = evotape.open(FOLDER / name), ANSWERS["tapes"][name]
    assert (tape.digest, evotape.state_digest(tape.audit())) == (was["digest"], was["state_digest"])
    assert sql_answers(tape.path, {key: ANSWERS["tables"][key] for key in was["sql"]}) == was["sql"]


@pytest.mark.parametrize("name", ANSWERS["resumed"])
def test_a_run_resumes_as_it_would_have(in_a_copy, name):
    generations = evotape.open(name).generations + 3
    resumed = evotape.resume(name, generations=generations, keep_going=True)
    assert resumed.digest == ANSWERS["resumed"][name] and evotape.verify(name, evaluate=True)


def test_networks_compute_what_they_did():
    assert outputs_of(evotape.load(FOLDER / "own-activation.json")) == ANSWERS["outputs"]
    assert outputs_of(pickle.loads((FOLDER / "network.pickle").read_bytes())) == ANSWERS["outputs"]
    assert evotape.predict(FOLDER / "table.json", FOLDER / "sums.csv") == ANSWERS["predictions"]


def test_a_controller_steers_as_it_did():
    settings = evotape.info(FOLDER / "sweep" / "seed-1.tape").settings
    settings = {key: value for key, value in settings.items() if key != "controller"}
    options = {"settings": evotape.Settings().changed(settings), "seed": 1, "evaluations": 300}
    result = evotape.run("xor", controller=FOLDER / "controller.json", record=False, **options)
    assert result.digest == ANSWERS["steered"]


def test_a_sweep_and_the_findings_of_replays_are_read():
    assert evotape.compare(FOLDER / "sweep", FOLDER / "sweep").runs == (5, 5)
    query = "select generation, solved from chances order by 1"
    assert evotape.sql(query, FOLDER / "sweep" / "seed-1.tape") == ANSWERS["chances"]


def test_a_checkpoint_goes_on_as_it_would_have(in_a_copy):
    program = runpy.run_path(str(ROOT / "examples" / "neat_python_xor.py"))
    population = neat.Checkpointer.restore_checkpoint("neat-checkpoint-2")
    population.run(program["eval_genomes"], 2)
    population.close()
    assert population.digest == ANSWERS["checkpoint"]
