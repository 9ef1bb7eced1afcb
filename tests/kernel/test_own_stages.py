"""Users' own ranking, selection, crossover and speciation, and the arrays that they keep."""

import itertools
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import evotape
from evotape.experiments.runs.plugins import load_plugins
from evotape.kernel.fold.arrays import Arrays
from support.runs import ROOT, SMALL, evolve, rows_of, wild

EXAMPLES = [f"own_{each}" for each in ("selection", "speciation", "crossover", "activation")]


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_in_force_and_its_run_is_like_any_other(name):
    plugin = ROOT / "examples" / f"{name}.py"
    whole = evotape.run("xor", plugin=plugin, out="whole.tape", **SMALL)
    plain = evotape.run("xor", record=False, **SMALL)
    assert list(whole.state.population) != list(plain.state.population)

    evotape.run("xor", plugin=plugin, out="a.tape", **SMALL | {"generations": 5})
    assert evotape.resume("a.tape", plugin=plugin, generations=12).digest == whole.digest
    assert evotape.fork("a.tape", at=3, plugin=plugin, out="b.tape").digest == whole.digest
    assert evotape.verify("a.tape", plugin=plugin, evaluate=True)
    assert evotape.state_digest(evotape.replay("a.tape")) == whole.state_digest
    assert len(evotape.sql("from genomes", "a.tape")) == 12 * 30
    assert "genome" in str(evotape.explain("a.tape", genome=100))
    assert "species" in str(evotape.explain("a.tape", species=0)).lower()
    assert evotape.report("a.tape", out="a.html").stat().st_size


def test_a_run_with_all_of_them_solves_xor_and_reads_without_their_code():
    plugins = [ROOT / "examples" / f"{name}.py" for name in EXAMPLES]
    result = evotape.run("xor", plugin=plugins, seed=1, out="a.tape")
    assert result.solved
    program = """
import sys
sys.modules["evotape.kernel.decide"] = None
import evotape
tape = evotape.open("a.tape")
print(evotape.state_digest(tape.audit()), tape.champion.activate([0, 1]).tolist())
print(len(evotape.sql("from edits where operator = 'union'", "a.tape")) > 0)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed == f"{result.state_digest} {result.champion.activate([0, 1]).tolist()}\nTrue\n"
    with pytest.raises(evotape.SettingError, match=r"ranking 'small_is_beautiful'.*--plugin"):
        evotape.resume("a.tape", keep_going=True)


def test_a_sweep_with_a_stage_compares_with_one_without():
    options = {"seeds": "1..5", "population": 20, "generations": 4, "workers": 1}
    plugin = ROOT / "examples" / "own_speciation.py"
    off = {"stages.speciation": "distance"}
    evotape.sweep("xor", out="a", plugin=plugin, set=off, **options)
    swept = evotape.sweep("xor", out="b", plugin=plugin, **options)
    alone = evotape.run("xor", plugin=plugin, seed=3, population=20, generations=4, record=False)
    assert swept.runs[2].digest == alone.digest
    assert evotape.compare("a", "b").settings["stages.speciation"] == ("distance", "by_behaviour")


def test_a_stage_can_take_over_in_a_fork_and_hand_back():
    plugin = ROOT / "examples" / "own_speciation.py"
    evotape.run("xor", out="a.tape", **SMALL)
    evotape.fork("a.tape", at=4, plugin=plugin, out="b.tape", generations=8)
    evotape.resume("b.tape", set={"stages.speciation": "distance"}, generations=12)
    query = "select distinct generation from speciations where distance is null order by 1"
    assert [row["generation"] for row in evotape.sql(query, "b.tape")] == [5, 6, 7]
    assert evotape.verify("b.tape", plugin=plugin)


def test_selection_sees_the_ranking_and_the_champion_does_not():
    @evotape.ranking
    def backward(view):
        return -view.scores

    def fitness(network):
        return network.activate([1.0])[0]

    options = {"inputs": 1, "outputs": 1, "record": False, **SMALL}
    result = evotape.run(fitness, plugin=backward, **options)
    assert np.median(result.state.population.fitness) < 0.01
    assert result.state.champion.fitness == result.best_fitness > 0.9


def test_children_have_the_parents_that_the_selection_names():
    @evotape.selection
    def fixed(view):
        return [(0, 3) if nth % 2 else 5 for nth in range(len(view.children))]

    history = list(evolve(wild({"stages.selection": "fixed"}), 3, plugins=[fixed]))
    for before, batches, _ in history[1:]:
        first, births = before.population.first_id, rows_of(batches, "genome_born")
        bred = [(r["origin"], r["parent_id"] - first, r["mate_id"] - first) for r in births]
        assert {each for each in bred if each[0] != "elite"} == {
            ("clone", 5, 5),
            ("crossover", 0, 3),
        }
        assert len(births) == 24 and any(each[0] == "elite" for each in bred)


def test_a_label_is_one_species_for_as_long_as_it_lives():
    @evotape.speciation
    def by_turns(view):
        return [
            "always" if row % 2 else ("phase", view.generation // 2) for row in range(len(view))
        ]

    settings = wild({"stages.speciation": "by_turns", "breeding.min_offspring": 1})
    seen = [
        s.population.species_id[:2].tolist() for _, _, s in evolve(settings, 5, plugins=[by_turns])
    ]
    assert seen == [[0, 1], [0, 1], [2, 1], [2, 1], [3, 1]]


def test_a_crossover_can_give_a_child_the_genes_of_both_parents():
    (union,) = load_plugins({"plugin": ROOT / "examples" / "own_crossover.py"})[0]
    own = {"stages.crossover": "union", "constraints.recurrence": "ordered"}
    own |= {"remove_connection_rate": 0.0, "constraints.operators.outsplice": 0.0}
    gained = 0
    for before, batches, state in evolve(wild(own), 8, plugins=[union]):
        for birth in rows_of(batches, "genome_born"):
            if birth["origin"] == "crossover":
                child = state.population.genome(birth["genome_id"])
                parents = [before.population.genome(birth[key]) for key in ("parent_id", "mate_id")]
                first, second = ({n.id for n in g.nodes if n.kind != "output"} for g in parents)
                assert {node.id for node in child.nodes} >= first | second
                gained += len(second - first)
    assert gained > 5


values = st.one_of(
    st.floats(),
    st.integers(-(2**53), 2**53),
    *(
        arrays.arrays(kind, arrays.array_shapes(min_side=0, max_side=3))
        for kind in (np.float64, np.float32, np.int32, np.bool_)
    ),
)


@given(st.lists(st.dictionaries(st.sampled_from(["a", "b'"]), values), min_size=1, max_size=5))
def test_memory_comes_back_as_it_was_left_in_the_run_on_the_tape_and_in_sql(memories):
    found = []

    @evotape.ranking
    def remembering(view):
        found.append(dict(view.memory))
        view.memory.clear()
        view.memory.update(memories[min(view.generation, len(memories) - 1)])
        return view.scores

    options = SMALL | {"population": 3, "generations": len(memories) + 2}
    evotape.run("xor", plugin=remembering, out="a.tape", overwrite=True, **options)
    states = list(evotape.open("a.tape").states())
    assert evotape.state_digest(evotape.replay("a.tape")) == evotape.state_digest(states[-1])
    for left, seen, state in zip(memories, found[1:], states[1:], strict=False):
        assert left.keys() == seen.keys() == state.part(Arrays).by_name.keys()
        for name, value in left.items():
            assert np.array_equal(seen[name], value, equal_nan=True)
            assert np.asarray(seen[name]).dtype.kind == np.asarray(value).dtype.kind


def test_only_what_changes_is_written_and_sql_has_any_array_at_any_time():
    @evotape.ranking
    def archiving(view):
        archive = view.memory.get("archive", np.empty((0, 2)))
        kept = archive[:1] if view.generation == 5 else archive
        view.memory["archive"] = np.vstack([kept, [view.generation, math.nan]])
        return view.scores

    evotape.run("xor", plugin=archiving, out="a.tape", **SMALL)
    counts = evotape.sql("select value_count from array_writes order by seq", "a.tape")
    assert [row["value_count"] for row in counts] == [2, 2, 2, 2, 2, 1, 2, 2, 2, 2, 2]
    for generation, wanted in ((3, [0, None, 1, None, 2, None]), (6, [0, None, 5, None])):
        rows = evotape.sql(f"from array_at('archive', {generation})", "a.tape")
        assert [row["value"] for row in rows] == wanted


def remembers(value):
    def stage(view):
        view.memory["kept"] = value
        return view.scores

    return stage


@pytest.mark.parametrize(
    ("kind", "answer", "message"),
    [
        ("ranking", lambda view: None, "must give a score for each genome"),
        ("ranking", lambda view: np.array(1.0), "must give a score for each genome"),
        ("ranking", lambda view: view.scores[1:], "30 are needed, and it gave 29"),
        ("ranking", lambda view: ["1"] * len(view), "row 0 is '1'"),
        ("ranking", lambda view: np.ma.masked_all(len(view)), "row 0 is masked"),
        ("ranking", lambda view: np.ones((len(view), 2)), "no number"),
        ("ranking", remembers("text"), r"memory\['kept'\] must be a number"),
        ("ranking", remembers([[1], [1, 2]]), r"memory\['kept'\] must be a number"),
        ("ranking", remembers(2**60), "beyond 2"),
        ("selection", lambda view: itertools.repeat(0), "it gave more"),
        ("selection", lambda view: [view.ids[-1]] * len(view.children), "one row from 0 to 29"),
        ("selection", lambda view: [-1] * len(view.children), "one row from 0 to 29"),
        ("selection", lambda view: [(0, 1, 2)] * len(view.children), "or two"),
        ("selection", lambda view: [0.5] * len(view.children), "not 0.5"),
        ("speciation", lambda view: "ab", "must give a label for each genome"),
        ("speciation", lambda view: [0.5] * len(view), "a label is a whole number"),
        ("speciation", lambda view: [math.nan] * len(view), "a label is a whole number"),
        ("crossover", lambda child, mate, view: mate, "must edit the child"),
        ("crossover", lambda child, mate, view: child.set_weight(999, 1), "no such gene"),
        ("crossover", lambda child, mate, view: child.add_neuron(mate.nodes[0]), "hidden neuron"),
    ],
)
def test_nonsense_gets_an_error_that_names_the_stage_and_leaves_the_tape_whole(
    kind, answer, message
):
    def faulty(*arguments):
        return answer(*arguments)

    before = evotape.run("xor", out="a.tape", controller="none", **SMALL | {"generations": 3})
    with pytest.raises(evotape.SettingError, match=f"in the {kind} faulty, in gen.*{message}"):
        evotape.resume("a.tape", plugin=getattr(evotape, kind)(faulty), generations=12)
    assert evotape.info("a.tape").digest == before.digest
    mended = evotape.resume(
        "a.tape", set={f"stages.{kind}": getattr(evotape.Settings().stages, kind)}
    )
    assert mended.digest == evotape.run("xor", controller="none", record=False, **SMALL).digest


def test_an_exception_in_a_stage_says_where_it_was_raised():
    @evotape.speciation
    def dividing(view):
        yield 1 / 0

    with pytest.raises(ZeroDivisionError) as caught:
        evotape.run("xor", plugin=dividing, record=False)
    assert caught.value.__notes__ == ["in the speciation dividing, in generation 0"]


def test_two_plugins_for_one_stage_need_a_choice():
    Path("two.py").write_text(
        "import evotape\n"
        "@evotape.ranking\ndef up(view): return view.scores\n"
        "@evotape.ranking\ndef down(view): return -view.scores\n"
    )
    with pytest.raises(evotape.SettingError, match="up and down are each a ranking"):
        evotape.run("xor", plugin="two.py", out="a.tape")
    assert not Path("a.tape").exists()
    chosen = evotape.run(
        "xor", plugin="two.py", set={"stages.ranking": "up"}, record=False, **SMALL
    )
    assert chosen.digest == evotape.run("xor", controller="none", record=False, **SMALL).digest


def test_an_edit_keeps_the_large_weights_that_small_inputs_need():
    pairs = []

    @evotape.crossover
    def same(child, mate, view):
        for link in child.connections:
            before = child.connections
            child.set_weight(link.innovation, link.weight)
            pairs.append((before, child.connections))

    def fitness(network):
        return network.activate([0.001])[0] - network.activate([-0.001])[0]

    evotape.run(fitness, inputs=1, outputs=1, plugin=[same], record=False, **SMALL)
    assert max(abs(link.weight) for before, _ in pairs for link in before) > 100
    assert all(before == after for before, after in pairs)
