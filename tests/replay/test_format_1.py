"""Files of format 1 must always open. Those in fixtures/format-1 are never made again."""

import collections
import json
import shutil

import evotape
from evotape.experiments.controller_file import Trained
from evotape.kernel.control.weights import installed_weights
from support.runs import ROOT

FOLDER = ROOT / "fixtures" / "format-1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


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
    assert weights == installed_weights(evotape.replay(FOLDER / "run.tape").controller)
    shutil.copy(FOLDER / "controller.json", "a.json")
    result = evotape.run("xor", controller="a.json", generations=3, keep_going=True)
    assert len(evotape.sql("select distinct parameter from meta_actions", result.path)) == 10
