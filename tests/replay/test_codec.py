import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from evotape.kernel.batch import batch_bytes
from evotape.kernel.fold.kinds import KINDS
from evotape.kernel.fold.mutations import GenomeMutated
from evotape.replay.format.codec import Packer, unpack_batches
from support import raw_tape


@st.composite
def batches(draw):
    kind = draw(st.sampled_from(list(KINDS.values())))
    lengths = draw(st.lists(st.integers(0, 40), max_size=9))
    columns = {}
    for name, type_name, dtype, codes, is_listed in kind.columns:
        count = sum(lengths) if is_listed else len(lengths)
        elements = (
            st.integers(0, len(codes) - 1) if codes else st.text() if type_name == "text" else None
        )
        columns[name] = draw(arrays.arrays(dtype, count, elements=elements))
    return kind(**columns | ({"length": lengths} if "length" in columns else {}))


@given(st.lists(batches(), min_size=1, max_size=4))
def test_any_batches_come_back_the_same_from_either_reader(written):
    packed = Packer().pack(written)
    wanted = list(map(batch_bytes, written))
    assert list(map(batch_bytes, unpack_batches(packed, KINDS))) == wanted
    assert list(map(raw_tape.bytes_of, raw_tape.unpack(packed))) == wanted


def test_ids_that_count_up_and_constant_columns_cost_next_to_nothing():
    rows, weights = 10_000, np.random.default_rng(0).normal(size=10_000)
    ones = np.ones(rows)
    batch = GenomeMutated(10**9 + np.arange(rows), ones, ones, 0 * ones, np.arange(rows), weights)
    assert len(Packer().pack([batch])) < 4 * rows


@pytest.mark.parametrize(("width", "span"), [(0, 0), (0.5, 15), (1, 255), (2, 65_535), (4, 2**20)])
def test_each_width_of_format_1_is_read(width, span):
    distances = np.resize([span, 0, span // 3], 101)
    halves = np.append(distances, 0).reshape(2, -1)
    data = (
        (halves[0] | halves[1] << 4).astype("u1")
        if width == 0.5
        else distances.astype(f"<u{width or 1}")
    )
    columns = {
        "species_id": raw_tape.store("int32", np.arange(101)),
        "offspring": ["int32", 101, -3, data.tobytes() if width else b""],
        "elites": raw_tape.store("int32", distances),
    }
    (batch,) = unpack_batches(
        msgpack.unpackb(msgpack.packb([["offspring_allotted", columns]])), KINDS
    )
    assert batch.offspring.tolist() == (distances - 3).tolist()
