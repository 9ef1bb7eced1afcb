"""Files of format 1 must always open. Those in fixtures/format-1 are never made again."""

import collections
import json
import pickle
import runpy
import shutil
from pathlib import Path

import pytest

import evotape
from evotape import neat
from evotape.experiments.training.controller_file import Trained
from evotape.kernel.decide.control.weights import installed_weights
from evotape.kernel.fold.control import Control
from support.runs import ROOT
from support.stored import probe_rows, sql_answers

pytestmark = pytest.mark.filterwarnings("ignore::evotape.UnfinishedTapeWarning")

FOLDER = ROOT / "fixtures" / "format-1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
#: What the release that wrote the files said of them, and where it took each run next.
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
TAPES = ANSWERS["tapes"]
SCORED = ["classes.tape", "regression.tape", "gym.tape", "sweep/seed-1.tape"]


@pytest.fixture
def in_a_copy():
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True)


def test_the_tape_opens_whole():
    tape = evotape.open(FOLDER / "run.tape")
    assert tape.digest == EXPECTED["digest"] == evotape.info(tape.path).digest
    assert collections.Counter(event.kind for event in tape.events()) == EXPECTED["events"]
    genes = (state.population.genes for state in tape.states())
    assert [[len(each.nodes), len(each.connections)] for each in genes] == EXPECTED["genes"]
    assert evotape.state_digest(tape.audit()) == evotape.state_digest(tape.state())
    assert len(tape.provenance.forks) == 1 and tape.stop.reason == "generations"


def test_the_tape_answers_sql():
    with evotape.connect(FOLDER / "run.tape") as connection:
        counts = connection.sql("select kind, count(*) from events group by 1").fetchall()
        assert dict(counts) == EXPECTED["events"]
        assert connection.sql("select distinct value from metrics").fetchall() == [(1.5,)]


def test_the_network_computes_what_it_did():
    for source in ("network.json", "run.tape"):
        network = evotape.load(FOLDER / source)
        assert network.activate(EXPECTED["rows"]).tolist() == EXPECTED["outputs"]


def test_the_controller_loads_whole_and_runs():
    weights = Trained.load(str(FOLDER / "controller.json")).weights
    assert weights == installed_weights(evotape.replay(FOLDER / "run.tape").part(Control).installed)
    shutil.copy(FOLDER / "controller.json", "a.json")
    result = evotape.run("xor", controller="a.json", generations=3, keep_going=True)
    assert len(evotape.sql("select distinct parameter from meta_actions", result.path)) == 10


@pytest.mark.parametrize("name", TAPES)
def test_each_tape_has_its_digests_outputs_and_sql_answers(name):
    result, was = evotape.info(FOLDER / name), TAPES[name]
    assert (result.digest, result.state_digest) == (was["digest"], was["state_digest"])
    assert sql_answers(FOLDER / name, ANSWERS["tables"]) == was["sql"]
    if "outputs" in was:
        assert result.champion.activate(probe_rows(result.champion)).tolist() == was["outputs"]


@pytest.mark.parametrize("name", ["classes", "regression"])
@pytest.mark.parametrize("suffix", [".json", ".tape"])
def test_a_network_from_a_table_predicts_what_it_did(name, suffix):
    answers = evotape.predict(FOLDER / f"{name}{suffix}", FOLDER / "table.csv")
    assert answers[:8] == ANSWERS["predictions"][name]


@pytest.mark.parametrize("name", SCORED)
def test_a_run_resumes_and_forks_as_it_would_have(in_a_copy, name):
    assert evotape.fork(name, at=1, out="fork.tape").digest == TAPES[name]["digest"]
    resumed = evotape.resume(name, generations=9, keep_going=True)
    assert resumed.digest == evotape.open(name).digest == TAPES[name]["digest_at_9"]
    assert evotape.verify(name, evaluate=True) and evotape.verify("fork.tape")


def test_a_run_that_was_cut_short_keeps_its_saved_scores(in_a_copy):
    with evotape.Evolution(out="told.tape", resume=True, generations=9) as evolution:
        assert len(evolution.ask()) == 12 - 5
        for networks in evolution:
            evolution.tell([float(network.activate([1.0, -0.5])[0]) for network in networks])
    assert evolution.result.digest == TAPES["told.tape"]["digest_at_9"]
    assert len(evotape.sql("from metrics", "told.tape")) == 5


def test_a_checkpoint_of_the_neat_adapter_goes_on_as_it_would_have(in_a_copy):
    program = runpy.run_path(str(ROOT / "examples" / "neat_python_xor.py"))
    population = neat.Checkpointer.restore_checkpoint("neat-checkpoint-3")
    population.run(program["eval_genomes"], 6)
    population.close()
    assert population.digest == TAPES["neat.tape"]["digest_at_9"]


def test_a_sweep_is_compared_with_one_of_today(in_a_copy):
    evotape.sweep("xor", seeds="1..5", population=8, generations=3, workers=1, out="today")
    assert evotape.compare("sweep", "today").runs == (5, 5)
    assert len(evotape.sql("from runs", Path("sweep"))) == 5


def test_pickled_networks_and_genomes_load_and_compute_what_they_did():
    genome, network, champion = pickle.loads((FOLDER / "networks.pickle").read_bytes())
    program = runpy.run_path(str(ROOT / "examples" / "neat_python_xor.py"))
    rebuilt = neat.nn.FeedForwardNetwork.create(genome, program["configure"]())
    assert network.activate([0, 1]) == rebuilt.activate([0, 1]) == [0.9735331026787644]
    assert champion.activate([0, 1]).tolist() == [0.9999999999995954]
