"""Tapes with valid checksums and impossible content."""

import contextlib
import copy
import tracemalloc
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

import evotape
from evotape.kernel.fold import snapshot
from support import raw_tape
from support.runs import ROOT, NoiseTask, wild

pytestmark = pytest.mark.filterwarnings("ignore::evotape.UnfinishedTapeWarning")
NUMBERS = [0, 1, -1, 2, 3, 5, 7, 8, 12, 30, 255, -2, 2**20, 2**31 - 1, -(2**31), 2**62, -(2**63)]
PLUGINS = [ROOT / "fixtures" / "plugin.py", ROOT / "fixtures" / "stages.py"]
OF_STRATEGIES_AND_NOISE = {
    *("strategy_set", "weights_sampled", "inputs_observed"),
    *("genome_repeated", "noise_noticed", "judged_anew", "judging"),
}
junk = st.recursive(
    st.sampled_from([*NUMBERS, None, True, 1.5, float("nan"), "", "text", b"", b"\1\2\3\4"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)
many = settings(max_examples=max(600, settings().max_examples))


@pytest.fixture(scope="module")
def genuine(tmp_path_factory):
    path = tmp_path_factory.mktemp("genuine") / "a.tape"
    own = {
        "population": 6,
        "weights.difference_rate": 0.7,
        "exoself": {"enabled": True, "max_attempts": 1},
        "controller": "cooling",
    }
    options = {"plugin": PLUGINS, "seed": 3}
    evotape.run(
        NoiseTask(),
        settings=wild(own | {"species.threshold": 0.8}),
        generations=2,
        out=path,
        **options,
    )
    evotape.resume(path, task=NoiseTask(), generations=4, population=5, **options)
    return raw_tape.read(path.read_bytes())


def use_every_way(frames, packed=True):
    """Each use is refused with our own error, or gives whole genomes. Returns the refusals."""
    Path("a.tape").write_bytes(raw_tape.write(frames, packed=packed))
    uses = [
        lambda: [check(state) for state in evotape.open("a.tape").states()],
        lambda: [check(evotape.replay("a.tape", generation)) for generation in (2, -1)],
        lambda: evotape.info("a.tape").as_json(),
        lambda: list(evotape.open("a.tape").events(1)),
        lambda: run_champion(evotape.open("a.tape").champion),
        lambda: evotape.verify("a.tape", plugin=PLUGINS),
        lambda: evotape.salvage("a.tape", out="b.tape"),
    ]
    refusals = []
    for use in uses:
        try:
            use()
        except evotape.EvotapeError as error:
            refusals.append(error)
    Path("b.tape").unlink(missing_ok=True)
    return refusals


def check(state):
    assert len(list(state.population)) == len(state.population.fitness)
    try:
        snapshot.restore(snapshot.tabulate(state))
    except evotape.EvotapeError as error:
        pytest.fail(f"a state was accepted that is not whole: {error}")


def run_champion(network):
    if network:
        network.activate(np.ones(network.inputs))


def batches_of(frames):
    return [b for _, c in frames for b in c.get("batches") or c.get("tables", {}).values()]


@pytest.mark.parametrize("packed", [True, False])
def test_the_control_which_is_written_again_but_not_forged_is_accepted_every_way(genuine, packed):
    assert use_every_way(genuine, packed) == []
    assert evotape.verify("a.tape", plugin=PLUGINS)
    kinds = {kind for kind, _ in batches_of(genuine)}
    assert kinds >= {"weights_shifted", "array_written", "activation_defined", "genome_tuned"}


@pytest.mark.slow
@given(st.data())
@settings(max_examples=300)
def test_any_byte_among_packed_batches(genuine, data):
    frames = copy.deepcopy(genuine)
    content = data.draw(st.sampled_from([c for kind, c in frames if kind == b"E"]))
    plain = bytearray(b"".join(raw_tape.bytes_of(each, True) for each in content["batches"]))
    at = data.draw(st.integers(0, len(plain) - 1))
    plain[at : at + 1] = data.draw(st.binary(max_size=2).filter(lambda b: b != plain[at : at + 1]))
    content["batches"] = raw_tape.compress(plain)
    assert use_every_way(frames)


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    """A noisy run of an evolution strategy, which is judged anew."""
    path = tmp_path_factory.mktemp("sampled") / "a.tape"

    def fitness(network, seed):
        return network.activate([seed % 7, 300.0])[0]

    own = {"preset": "strategy", "population": 6, "set": {"growth_rate": 0.5}, "seed": 1}
    evotape.run(fitness, inputs=2, outputs=1, generations=3, out=path, **own)
    evotape.resume(path, task=fitness, goal=5, generations=5)
    frames = raw_tape.read(path.read_bytes())
    assert {kind for kind, _ in batches_of(frames)} >= OF_STRATEGIES_AND_NOISE
    return frames


def test_the_control_of_a_noisy_strategy_is_accepted_too(sampled):
    assert use_every_way(sampled) == []


@pytest.mark.slow
@many
@given(st.data())
def test_any_value_in_any_column(genuine, data):
    forge_values(copy.deepcopy(genuine), data)


@pytest.mark.slow
@given(st.data())
@settings(max_examples=300)
def test_any_value_in_a_column_of_strategies_and_noise(sampled, data):
    forge_values(copy.deepcopy(sampled), data, OF_STRATEGIES_AND_NOISE)


def forge_values(frames, data, kinds=None):
    batches = [batch for batch in batches_of(frames) if kinds is None or batch[0] in kinds]
    for _ in range(data.draw(st.integers(1, 2))):
        _, columns = data.draw(st.sampled_from(batches))
        name = data.draw(st.sampled_from(list(columns)))
        type_name, values = columns[name][0], list(raw_tape.column_values(columns[name]))
        choices = ["", "x", "[" * 5000, "add_neuron"] if type_name == "text" else NUMBERS
        choices = [*choices, *values[:9], *([np.nan, np.inf] if "float" in type_name else [])]
        value, at = (
            data.draw(st.sampled_from(choices)),
            data.draw(st.integers(0, max(len(values) - 1, 0))),
        )
        if type_name != "text":
            value = np.array(value).astype(type_name)
        values[at : at + 1] = data.draw(
            st.sampled_from([[value], [value], [value], [value, value], []])
        )
        columns[name] = raw_tape.store(type_name, values)
    use_every_way(frames)


@pytest.mark.slow
@many
@given(st.data())
def test_any_junk_anywhere_in_any_frame(genuine, data):
    frames = copy.deepcopy(genuine)
    holder, key = data.draw(st.sampled_from(frames)), 1
    while isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 9)):
        holder = holder[key]
        key = data.draw(
            st.sampled_from(list(holder if isinstance(holder, dict) else range(len(holder))))
        )
    holder[key] = data.draw(junk)
    with contextlib.suppress(MemoryError), pytest.MonkeyPatch.context() as patch:
        # The forger's own digest must not expand a huge count.
        expand = raw_tape.column_values
        patch.setattr(
            raw_tape, "column_values", lambda s: expand(s) if abs(s[1]) < 2**21 else 1 / 0
        )
        data = raw_tape.write(frames, packed=data.draw(st.booleans()))
    use_every_way([[kind, frame[24:]] for kind, frame in raw_tape.split(data)])


@pytest.mark.slow
@given(st.data())
@settings(max_examples=200)
def test_batches_dropped_repeated_and_moved(genuine, data):
    frames = copy.deepcopy(genuine)
    batches = data.draw(st.sampled_from([c["batches"] for kind, c in frames if kind == b"E"]))
    if data.draw(st.booleans()):
        batches.pop(data.draw(st.integers(0, len(batches) - 1)))
    if data.draw(st.booleans()):
        others = [b for kind, c in frames if kind == b"E" for b in c["batches"]]
        batches.insert(data.draw(st.integers(0, len(batches))), data.draw(st.sampled_from(others)))
    use_every_way(frames)


@pytest.mark.parametrize(
    ("generation", "kind", "column", "value", "message"),
    [
        (1, "genome_born", "parent_id", 10**9, "no such genome"),
        (1, "genome_born", "length", -5, "negative length"),
        (1, "genome_mutated", "gene", 2**31 - 1, "no such gene"),
        (1, "weights_shifted", "toward_id", 10**6, "no such genome"),
        (1, "weights_shifted", "scale", np.nan, "out of range"),
        (0, "activation_defined", "first", 9, "starts with its input"),
        (1, "array_written", "position", 7, "do not fit its shape"),
        (1, "genome_mutated", "value", np.inf, "out of range"),
        (1, "genome_mutated", "operator", 99, "no such operator"),
        (0, "innovation_assigned", "target", 10**6, "joins no such nodes"),
        (0, "run_started", "outputs", 2**31 - 1, "at most 1,000,000"),
        (1, "genome_speciated", "species_id", 77, "no living species"),
        (1, "species_reviewed", "representative_id", 0, "not one of its members"),
    ],
)
def test_an_impossible_event_is_named(genuine, generation, kind, column, value, message):
    frames = copy.deepcopy(genuine)
    raw_tape.set_value(raw_tape.batch_in(frames, generation, kind), column, 0, value)
    Path("a.tape").write_bytes(raw_tape.write(frames))
    with pytest.raises(evotape.TapeError, match=f"damaged at offset.*{message}"):
        evotape.open("a.tape").audit()


def with_a_new_code(frames):
    raw_tape.set_value(raw_tape.batch_in(frames, 1, "genome_mutated"), "edit", 0, 200)


def with_a_new_table(frames):
    tables = next(content["tables"] for kind, content in frames if kind == b"S")
    tables["archive"] = tables["run"]


@pytest.mark.parametrize("change", [with_a_new_code, with_a_new_table])
def test_what_a_later_release_added_is_no_damage(genuine, change):
    frames = copy.deepcopy(genuine)
    change(frames)
    Path("a.tape").write_bytes(raw_tape.write(frames))
    with pytest.raises(evotape.TapeError, match=r"(code 200|table 'archive').*upgrade evotape"):
        evotape.open("a.tape").audit()


def test_a_forged_snapshot_is_found_by_verify(genuine):
    frames = copy.deepcopy(genuine)
    tables = next(content["tables"] for kind, content in frames if kind == b"S")
    raw_tape.set_value(tables["connections"][1], "weight", 0, 0.125)
    Path("a.tape").write_bytes(raw_tape.write(frames))
    with pytest.raises(evotape.TapeError, match="a snapshot is not true"):
        evotape.verify("a.tape")


def huge_count(frames):
    for stored in raw_tape.batch_in(frames, 0, "genome_born").values():
        stored[1:] = [10**9, 0, b""]
    frames[1][1] = msgpack.packb(frames[1][1])


def huge_packed_count(frames):
    frames[1][1]["batches"] = raw_tape.compress(b"seeded\0" + (10**9).to_bytes(8, "little"))


def huge_content(frames):
    compressor = zstandard.ZstdCompressor(1).compressobj(size=300 * 2**20)
    parts = [compressor.compress(bytes(2**20)) for _ in range(300)]
    frames[1][1]["batches"] = b"".join([*parts, compressor.flush()])


def deep_nesting(frames):
    frames[1][1] = b"\x81\xa7batches" + b"\x91" * 100_000 + b"\x00"


def huge_array(frames):
    frames[1][1] = b"\x81\xa7batches\xdd\xff\xff\xff\xff"


def huge_population(frames):
    frames[0][1]["settings"]["population"] = 1_000_000


@pytest.mark.parametrize(
    "forge",
    [huge_count, huge_packed_count, huge_content, deep_nesting, huge_array, huge_population],
)
def test_a_small_tape_cannot_claim_much_memory(genuine, forge):
    frames = copy.deepcopy(genuine)
    forge(frames)
    Path("a.tape").write_bytes(raw_tape.write(frames, reseal=forge is huge_population))
    tracemalloc.start()
    try:
        with contextlib.suppress(evotape.TapeError):
            assert not evotape.verify("a.tape", plugin=PLUGINS)
        assert tracemalloc.get_traced_memory()[1] < 200_000_000
    finally:
        tracemalloc.stop()


def test_code_that_a_tape_names_is_never_run(genuine):
    Path("trap.py").write_text("open('sprung', 'w')\ndef f(network): return 0")
    frames = copy.deepcopy(genuine)
    for _, content in frames:
        if content.get("note") == "start":
            content["task"]["name"] = "trap.py:f"
    Path("a.tape").write_bytes(raw_tape.write(frames))
    for use in (evotape.resume, lambda path: evotape.verify(path, evaluate=True)):
        with pytest.raises(evotape.SettingError, match=r"trap\.py:f.*--task"):
            use("a.tape")
    assert not Path("sprung").exists()
