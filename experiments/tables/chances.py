"""From logits to the chances of classes."""

from ...kernel.numeric import maths
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.jit import inlined


@inlined
def to_chances(logits: Array, totals: Array) -> None:
    """Softmax in place. A lone logit is set against one of 0. `totals` gets each lane's divisor."""
    for lane in range(len(totals)):
        totals[lane] = 1.0 if len(logits) == 1 else 0.0
    for which in range(len(logits)):
        row = logits[which]
        for lane in range(len(totals)):
            row[lane] = maths.exp(maths.clip(row[lane], -700.0, 700.0))  # so that sums are finite
            totals[lane] += row[lane]
    for which in range(len(logits)):
        row = logits[which]
        for lane in range(len(totals)):
            row[lane] /= totals[lane]
