import msgpack
import numpy as np
import pytest

from evotape.kernel.fold.kinds import KINDS
from evotape.kernel.fold.mutations import GenomeMutated
from evotape.replay.format.codec import decode, encode
from support import raw_tape

INT32, INT64 = np.iinfo(np.int32), np.iinfo(np.int64)


@pytest.mark.parametrize("count", [100, 101])
@pytest.mark.parametrize("low", [0, -3, INT32.min, "highest"])
@pytest.mark.parametrize(
    ("span", "width"),
    [(0, 0), (1, 0.5), (15, 0.5), (16, 1), (255, 1), (256, 2), (65_535, 2), (65_536, 4)],
)
def test_a_column_takes_the_fewest_bits_and_comes_back_the_same(count, low, span, width):
    low = INT32.max - span if low == "highest" else low
    values = low + np.random.default_rng(0).integers(span + 1, size=count)
    values[[7, -1]] = low, low + span
    ids = np.resize([INT64.min, INT64.max], count)
    batch = GenomeMutated(ids, values, np.ones(count), values % 13, values, values / 7)
    stored = msgpack.unpackb(msgpack.packb(encode(batch)))
    assert len(stored[1]["gene"][3]) == np.ceil(width * count)
    for column, written, read in zip(
        batch.columns, batch.arrays(), decode(stored, KINDS).arrays(), strict=True
    ):
        assert written.tobytes() == read.tobytes()
        assert written.tobytes() == raw_tape.column_values(stored[1][column.name]).tobytes()
