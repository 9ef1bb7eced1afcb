"""The golden tapes hold the algorithm still, and verify points at what moved it."""

import shutil
from pathlib import Path

import attrs
import numpy as np
import pytest

import evotape
from evotape.kernel.codes import Edit
from evotape.kernel.decide import rules
from evotape.kernel.decide.generation import Generation
from evotape.kernel.decide.mutation.operators import BUILT_IN
from evotape.kernel.fold.births import GenomeBorn
from evotape.kernel.fold.kinds import KINDS
from evotape.kernel.fold.mutations import GenomeMutated
from support import raw_tape
from support.runs import ROOT, SMALL

GOLDENS = sorted((ROOT / "fixtures").glob("*.tape"))
PLUGINS = [ROOT / "fixtures" / "plugin.py", ROOT / "fixtures" / "stages.py"]
NEAT = ROOT / "fixtures" / "xor-neat2002.tape"


@pytest.mark.parametrize("path", GOLDENS, ids=lambda path: path.stem)
def test_a_golden_is_decided_and_scored_again_the_same(path, monkeypatch):
    monkeypatch.chdir(path.parent)  # where its table is
    task = {
        "noisy": "noisy.py:fitness",
        "strategy": "noisy.py:unscaled",
        "default": "noisy.py:by_cases",
        "vetoed": "noisy.py:by_cases",
        "pareto": "noisy.py:apart",
    }.get(path.stem)
    verdict = evotape.verify(path, evaluate=path.stem != "by-hand", plugin=PLUGINS, task=task)
    assert verdict, str(verdict)


def test_the_goldens_cover_every_kind_of_event_edit_and_operator():
    events = [event for path in GOLDENS for event in evotape.open(path).events()]
    mutations = [event.fields for event in events if event.kind == "genome_mutated"]
    assert {event.kind for event in events} == KINDS.keys()
    operators = {event.fields["operator"] for event in events if "operator" in event.fields}
    assert operators == {*BUILT_IN, "unbias", "with_new_neurons"}
    assert {edit for fields in mutations for edit in fields["edit"]} == set(Edit.labels())


def first(kind, matches):
    return next(e for e in evotape.open(NEAT).events() if e.kind == kind and matches(e.fields))


def plant(monkeypatch, kind, change):
    """Make the algorithm decide other events of this kind than it did."""
    emit = Generation.emit

    def planted(generation, *batches):
        emit(generation, *(change(each) if isinstance(each, kind) else each for each in batches))

    monkeypatch.setattr(Generation, "emit", planted)


def assert_caught_at(event, field):
    verdict = evotape.verify(NEAT)
    found = verdict.difference
    assert (verdict.ok, verdict.changed) == (False, "algorithm")
    assert (found.generation, found.seq, found.kind) == (event.generation, event.seq, event.kind)
    assert (found.genome_id, found.field) == (event.fields["genome_id"], field)
    assert all(
        str(part) in str(verdict) for part in (found.seq, found.a, found.b, evotape.__version__)
    )
    return found


def test_a_crossover_that_never_takes_from_the_mate_is_caught(monkeypatch):
    def change(born):
        return attrs.evolve(born, inheritance=born.inheritance & 0b110)

    plant(monkeypatch, GenomeBorn, change)
    event = first("genome_born", lambda fields: any(mark & 1 for mark in fields["inheritance"]))
    at = [mark & 1 for mark in event.fields["inheritance"]].index(1)
    found = assert_caught_at(event, f"inheritance[{at}]")
    assert found.a - found.b == 1


def test_a_distance_that_is_a_little_off_is_caught(monkeypatch):
    measure = rules.as_array

    def planted(section):
        is_species = hasattr(section, "disjoint")
        return measure(
            attrs.evolve(section, disjoint=1.001, excess=1.001) if is_species else section
        )

    monkeypatch.setattr(rules, "as_array", planted)
    tape = evotape.open(NEAT)
    genomes = {genome.id: genome for state in tape.states() for genome in state.population}

    def differ_in_structure(fields):
        pair = genomes[fields["genome_id"]], genomes[fields["representative_id"]]
        return len({tuple(c.innovation for c in genome.connections) for genome in pair}) == 2

    assert_caught_at(first("genome_speciated", differ_in_structure), "distance")


def test_an_add_neuron_with_another_incoming_weight_is_caught(monkeypatch):
    def change(mutated):
        is_incoming = (mutated.edit == Edit.ADD_CONNECTION) & (mutated.value == 1)
        return attrs.evolve(mutated, value=np.where(is_incoming, 0.5, mutated.value))

    plant(monkeypatch, GenomeMutated, change)
    found = assert_caught_at(
        first("genome_mutated", lambda f: f["operator"] == "add_neuron"), "value[2]"
    )
    assert (found.a, found.b) == (1.0, 0.5)


def test_a_changed_evaluator_is_told_from_a_changed_algorithm_and_from_damage():
    Path("task.py").write_text("def f(network):\n    return float(network.activate([1])[0])\n")
    evotape.run("task.py:f", inputs=1, outputs=1, out="a.tape", **SMALL)
    assert evotape.verify("a.tape", evaluate=True, task="task.py:f")
    Path("task.py").write_text(Path("task.py").read_text()[:-1] + " + (network.genome_id == 100)\n")
    assert evotape.verify("a.tape")
    verdict = evotape.verify("a.tape", evaluate=True, task="task.py:f")
    found = verdict.difference
    assert (verdict.changed, found.generation, found.genome_id, found.field) == (
        "evaluator",
        3,
        100,
        "fitness",
    )
    assert found.b == found.a + 1 and "The source of task.py:f" in str(verdict)
    data = bytearray(Path("a.tape").read_bytes())
    data[len(data) // 2] ^= 4
    Path("a.tape").write_bytes(data)
    with pytest.raises(evotape.TapeError, match="damaged"):
        evotape.verify("a.tape", evaluate=True, task="task.py:f")


def test_a_setting_of_a_later_release_names_that_release():
    frames = raw_tape.read(NEAT.read_bytes())
    frames[0][1]["settings"]["species.charm"] = 1
    frames[0][1]["versions"]["evotape"] = "9.9"
    Path("a.tape").write_bytes(raw_tape.write(frames))
    assert evotape.replay("a.tape").generation == 11
    with pytest.raises(evotape.SettingError, match=r"evotape 9\.9.*species\.charm"):
        evotape.verify("a.tape")


def test_diff_shows_settings_and_the_first_differing_event(xor_tape):
    shutil.copy(xor_tape, "same.tape")
    assert evotape.diff(xor_tape, "same.tape").same
    evotape.run("xor", out="b.tape", preset="classic", set={"mutation_strength": 0.123}, **SMALL)
    xor_tape = evotape.run("xor", out="a.tape", preset="classic", **SMALL).path
    found = evotape.diff(xor_tape, "b.tape")
    assert found.settings == {"mutation_strength": (evotape.Settings().mutation_strength, 0.123)}
    events = (evotape.open(path).events() for path in (xor_tape, "b.tape"))
    a, b = next(pair for pair in zip(*events, strict=False) if repr(pair[0]) != repr(pair[1]))
    assert attrs.astuple(found.difference)[:4] == (
        1,
        a.seq,
        "genome_mutated",
        a.fields["genome_id"],
    )
    assert found.difference.a in a.fields["value"] and found.difference.b in b.fields["value"]
    assert np.isfinite(found.difference.a)


def test_diff_says_when_one_tape_is_the_start_of_the_other(xor_tape):
    evotape.run("xor", out="b.tape", **SMALL | {"generations": 4})
    found = evotape.diff(xor_tape, "b.tape")
    assert not found.same and "B is the first 4 generations of A" in str(found)
