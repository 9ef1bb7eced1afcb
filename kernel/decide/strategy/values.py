"""A strategy for a genome's genes, with all that was learned of them under another structure."""

import numpy as np

from ...codes import Aggregation
from ...fold.strategies import VALUE_MAX
from ...genes import Genes
from ...genes.moments import Moments
from ...numeric.arrays import Array
from ...settings.schema import StrategySettings
from .adaptation import Strategy


def fresh_strategy(genome: Genes, moments: Moments | None, settings: StrategySettings) -> Strategy:
    """Centred on the genome. Without `moments`, its values are taken as standardised already."""
    nodes = genome.nodes[genome.nodes["has_bias"] != 0]
    links = genome.connections[genome.connections["enabled"] != 0]
    biases, weights = nodes["bias"].astype(np.float64), links["weight"].astype(np.float64)
    if moments:
        sources = np.flatnonzero(links["source"] < len(moments.mean))
        inputs, targets = links["source"][sources], links["target"][sources]
        offsets = _sum_by(targets, weights[sources] * moments.mean[inputs], nodes["id"])
        biases += np.where(nodes["aggregation"] == Aggregation.SUM, nodes["response"] * offsets, 0)
        weights[sources] *= moments.spread[inputs]
    neurons = np.concatenate([nodes["id"], links["target"]])
    fan_in = _sum_by(neurons, np.ones(len(neurons)), neurons)
    return Strategy(
        gene=np.concatenate([nodes["id"], links["innovation"]]),
        centre=np.concatenate([biases, weights]).clip(-VALUE_MAX, VALUE_MAX),
        step=settings.step / np.sqrt(fan_in),
        path=np.zeros(len(neurons)),
    )


def carry_over(learned: Strategy, fresh: Strategy, with_centre: bool) -> None:
    """Give the fresh strategy what is known of each gene that both have."""
    if np.array_equal(learned.gene, fresh.gene):
        old = new = slice(None)
    else:
        _, old, new = np.intersect1d(learned.gene, fresh.gene, return_indices=True)  # type: ignore[assignment]
    fresh.step[new], fresh.path[new] = learned.step[old], learned.path[old]
    if with_centre:
        fresh.centre[new] = learned.centre[old]


def _sum_by(keys: Array, values: Array, wanted: Array) -> Array:
    """For each wanted key, the sum of its values. bincount adds them in order."""
    return np.bincount(keys, values, minlength=int(wanted.max(initial=0)) + 1)[wanted]
