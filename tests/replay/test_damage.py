"""Each kind of harm gives a committed prefix that says it is one, or a precise error."""

import contextlib
import itertools
import os
import re
import threading
import time
import warnings
from pathlib import Path

import pytest

import evotape
from evotape.replay.write import recorder, writer
from support import raw_tape
from support.runs import SMALL

#: With no controller, whose weights would be most of the bytes.
TINY = {"seed": 1, "population": 3, "generations": 3, "keep_going": True, "preset": "classic"}


class Original:
    def __init__(self, path):
        self.data = path.read_bytes()
        self.states = [evotape.state_digest(state) for state in evotape.open(path).states()]
        self.digest = evotape.open(path).digest
        self.frames = raw_tape.split(self.data)
        self.stops = list(itertools.accumulate((len(f) for _, f in self.frames), initial=16))
        self.commits = [
            s for (kind, _), s in zip(self.frames, self.stops[1:], strict=True) if kind == b"C"
        ]

    def committed_by(self, offset):
        return sum(stop <= offset for stop in self.commits)

    def check(self, data, intact, salvage=True):
        """`data` is the original up to the offset `intact`. Returns the info or the error."""
        Path("a.tape").write_bytes(data)
        good = self.committed_by(intact)
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            try:
                found = evotape.info("a.tape")
                assert found.generations == good
                assert not good or found.state_digest == self.states[good - 1]
                assert found.whole != bool(said)
                assert found.stopped is None or good == len(self.states)
            except evotape.TapeError as error:
                found = error
                if good:
                    assert re.search(
                        rf"offset \d+.*last good generation is {good - 1};", str(error)
                    )
            self.check_random_access()
        if salvage and intact >= self.stops[1]:
            assert evotape.salvage("a.tape", out="b.tape").generations == good
            assert [
                evotape.state_digest(s) for s in evotape.open("b.tape").states()
            ] == self.states[:good]
            Path("b.tape").unlink()
        assert Path("a.tape").read_bytes() == data
        return found

    def check_random_access(self):
        try:
            tape = evotape.open("a.tape")
            if tape.generations:
                assert evotape.state_digest(tape.state()) == self.states[tape.generations - 1]
        except evotape.TapeError:
            pass


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("tiny") / "tiny.tape"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recorder, "SNAPSHOT_EVERY", 2)
        evotape.run("xor", out=path, **TINY)
    return Original(path)


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def near_an_edge(original, offset):
    return offset % 61 == 0 or any(abs(offset - stop) < 26 for stop in original.stops)


@pytest.mark.slow
def test_a_cut_at_every_byte(original):
    for cut in range(len(original.data)):
        is_sampled = near_an_edge(original, cut)
        found = original.check(original.data[:cut], cut, is_sampled)
        if cut < original.stops[1]:
            assert "holds no run" in str(found)
        else:
            assert found.stopped is None and (not found.whole or cut in original.stops)
        if is_sampled and cut % 5 == 0:
            assert evotape.run("xor", out="a.tape", resume=True, **TINY).digest == original.digest


@pytest.mark.slow
def test_a_flipped_bit_in_every_byte(original):
    for offset in range(len(original.data)):
        data = bytearray(original.data)
        data[offset] ^= 1 << offset % 8
        found = original.check(bytes(data), offset, near_an_edge(original, offset))
        last_commit = original.commits[-1] - len(
            next(f for k, f in original.frames[::-1] if k == b"C")
        )
        assert isinstance(found, evotape.TapeError) if offset < last_commit else not found.whole


def test_a_damaged_preamble_is_salvaged_whole(original):
    Path("a.tape").write_bytes(b"?" + original.data[1:])
    assert evotape.salvage("a.tape", out="b.tape").digest == original.digest


def test_frames_dropped_repeated_and_swapped(original):
    frames = [frame for _, frame in original.frames]
    for at in range(1, len(frames)):
        before, own, after = frames[:at], frames[at], frames[at + 1 :]
        start, stop = original.stops[at : at + 2]
        cases = [([*before, *after], start), ([*before, own, own, *after], stop)]
        cases += [
            ([*before, other, *after[:n], own, *after[n + 1 :]], start)
            for n, other in enumerate(after)
        ]
        for arranged, intact in cases:
            found = original.check(original.data[:16] + b"".join(arranged), intact)
            assert isinstance(found, evotape.TapeError) or found.stopped is None


def test_frames_of_another_run_in_just_the_right_place(original):
    evotape.run("xor", out="other.tape", **TINY | {"seed": 2})
    ours, theirs = raw_tape.read(original.data), raw_tape.read(Path("other.tape").read_bytes())
    ours[3:5] = theirs[3:5]
    found = original.check(raw_tape.write(ours, reseal=False), original.stops[3])
    assert "do not match their commit" in str(found)


def test_a_zeroed_tail(original):
    for start in range(original.stops[1], len(original.data), 37):
        data = original.data[:start].ljust(len(original.data), b"\0")
        intact = len(os.path.commonprefix([data, original.data]))  # noqa: RUF071
        assert not original.check(data, intact).whole


def test_resume_refuses_damage_and_leaves_it_for_salvage(original):
    data = bytearray(original.data)
    data[original.commits[0] + 40] ^= 1
    Path("a.tape").write_bytes(data)
    with pytest.raises(evotape.TapeError, match="last good generation is 0"):
        evotape.resume("a.tape", generations=9)
    assert Path("a.tape").read_bytes() == data
    evotape.salvage("a.tape", out="b.tape")
    assert evotape.resume("b.tape").digest == original.digest
    with pytest.raises(evotape.TapeError, match="exists"):
        evotape.salvage("a.tape", out="b.tape")


def test_a_newer_format_or_an_unknown_kind_says_to_upgrade(original):
    frames = raw_tape.read(original.data)
    Path("format.tape").write_bytes(raw_tape.write(frames, version=3))
    frames[3][1]["batches"].insert(0, ["comet_seen", {"size": raw_tape.store("int32", [1])}])
    Path("kind.tape").write_bytes(raw_tape.write(frames))
    for action in (evotape.info, lambda path: evotape.salvage(path, out="b.tape")):
        with pytest.raises(evotape.TapeError, match=r"format 3.*upgrade"):
            action("format.tape")
        with pytest.raises(evotape.TapeError, match=r"comet_seen.*upgrade"):
            action("kind.tape")


def test_unknown_notes_and_fields_are_skipped(original):
    frames = raw_tape.read(original.data)
    frames[0][1]["weather"] = "fine"
    frames.insert(3, [b"N", {"note": "postcard", "text": "hello"}])
    Path("a.tape").write_bytes(raw_tape.write(frames))
    assert evotape.info("a.tape").digest == original.digest and evotape.verify("a.tape")


def test_a_second_writer_is_refused_and_a_reader_sees_each_commit():
    seen = []

    def meanwhile(state):
        for options in ({"resume": True}, {"overwrite": True}):
            with pytest.raises(evotape.TapeError, match="being written by another run"):
                evotape.run("xor", out="a.tape", **SMALL, **options)
        seen.append(evotape.info("a.tape").state_digest == evotape.state_digest(state))

    evotape.run("xor", out="a.tape", on_generation=meanwhile, **SMALL)
    assert seen == [True] * 12 and evotape.verify("a.tape")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::evotape.UnfinishedTapeWarning")
def test_a_reader_racing_a_writer_gets_true_states():
    states, seen, started = [], {}, threading.Event()

    def observe(state):
        states.append(state)
        started.set()

    options = SMALL | {"generations": 1500, "out": "a.tape", "on_generation": observe}
    thread = threading.Thread(target=evotape.run, args=["xor"], kwargs=options)
    thread.start()
    assert started.wait(300)
    while thread.is_alive() or not seen:
        state = evotape.open("a.tape").state()
        seen[state.generation] = evotape.state_digest(state)
    assert seen == {generation: evotape.state_digest(states[generation]) for generation in seen}


def test_a_commit_is_synced_while_the_next_evaluation_runs_and_at_the_end(monkeypatch):
    synced, path = [], Path("a.tape").absolute()
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(path.stat().st_size))
    assert writer.SYNC_SECONDS < 1

    def slow(network):
        deadline = time.monotonic() + 60
        while network.genome_id == 3 and path.stat().st_size not in synced:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return 0.0

    evotape.run(slow, inputs=1, outputs=1, out=path, **TINY)
    assert synced[-1] == path.stat().st_size


def test_a_forked_child_does_not_keep_the_lock():
    (reading, writing), (is_ready, say_ready) = os.pipe(), os.pipe()
    children = []

    def fork(state):
        with warnings.catch_warnings(action="ignore"):  # about forking beside threads
            children.append(os.fork())
        if children[-1] == 0:
            os.write(say_ready, b"x")
            os.read(reading, 1)
            os._exit(0)

    try:
        evotape.run("xor", out="a.tape", on_generation=fork, **TINY | {"generations": 1})
        os.read(is_ready, 1)
        assert evotape.resume("a.tape", generations=2).generations == 2
    finally:
        os.write(writing, b"x")
        os.waitpid(children[0], 0)


def test_a_write_may_have_more_parts_than_one_system_call_takes():
    with contextlib.closing(writer.Writer(Path("a.tape"), exist_ok=False)) as file:
        assert file.write(0, [b"ab"] * 3000) == 6000
    assert Path("a.tape").read_bytes() == b"ab" * 3000
