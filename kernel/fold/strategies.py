"""Evolution strategies, and their samples, which take a small whole number for each weight.

A strategy's values are for standardised inputs. The fold turns them into weights for the raw ones,
so that a network needs no scaling beside it.
"""

import itertools
from typing import NamedTuple

import numpy as np

from .. import limits
from ..batch import batch_class, column
from ..codes import Aggregation, Origin
from ..errors import require
from ..genes import Genes, connection_span, node_span
from ..genes.shifts import clipped_weight
from ..numeric.arrays import Array, freeze_all, is_rising, within
from ..numeric.jit import as_int, inlined, unchecked
from ..state import Phase, State
from .event import Changes, Event, StageRecord, Tables, check_genome_ids, evolved, with_part
from .inputs import units_of
from .reweighing import Reweighing

NOISE_GRID = 4.0  # a unit of noise is a step divided by this


@batch_class
class StrategySet(Event):
    """A row for each species that samples. Its lists have each bias, then each enabled weight."""

    kind = "strategy_set"
    species_id: Array = column("int32")
    length: Array = column("int32")
    gene: Array = column("int32", listed=True)
    centre: Array = column("float32", listed=True)
    step: Array = column("float32", listed=True)
    path: Array = column("float32", listed=True)  # the recent moves of the centre, in steps

    follows = (Phase.BORN,)

    def check_against(self, state: State) -> None:
        is_finite = np.isfinite(np.concatenate((self.centre, self.step, self.path))).all()
        require(is_rising(self.species_id) and is_finite, "a strategy is impossible")

    def changes(self, state: State) -> Changes:
        return with_part(state, Strategies(self))


@batch_class
class WeightsSampled(Reweighing):
    """A genome's values become its strategy's centre, plus `sign` times steps times noise."""

    kind = "weights_sampled"
    genome_id: Array = column("int64")
    operator: Array = column("int32")
    species_id: Array = column("int32")
    sign: Array = column("int8")  # only 1 has noise; -1 mirrors the row before, and 0 is the centre
    length: Array = column("int32")
    noise: Array = column("int8", listed=True)

    follows = (Phase.BORN,)

    def check_against(self, state: State) -> None:
        check_genome_ids(self.genome_id, state.population)
        origins = state.population.origin[state.population.rows_of(self.genome_id)]
        require(
            within(origins, Origin.SAMPLE, Origin.SAMPLE + 1), "a genome was not born to be sampled"
        )
        require(within(self.operator, 0, len(state.operators)), "no such operator")
        self.check_fits(state.part(Strategies).latest)

    def check_fits(self, strategies: StrategySet) -> None:
        """Each strategy must have its centre, and then pairs of a sample and its mirror image."""
        require(is_rising(self.genome_id), "a genome is sampled twice at once")
        # Lists, as most batches are too short to repay NumPy's calls.
        broods = [(key, len(list(own))) for key, own in itertools.groupby(self.species_id.tolist())]
        require([key for key, _ in broods] == strategies.species_id.tolist(), "no such strategy")
        signs, lengths = [], []
        for (_, count), genes in zip(broods, strategies.length.tolist(), strict=True):
            signs += [0, *[1, -1] * (count // 2)]
            lengths += [0, *[genes, 0] * (count // 2)]
        is_fitting = signs == self.sign.tolist() and lengths == self.length.tolist()
        require(is_fitting, "the samples do not fit their strategy")

    def changes(self, state: State) -> Changes:
        population, genes = state.population, state.population.genes.writable()
        latest, units = state.part(Strategies).latest, units_of(state)
        samples = _Samples(population.first_id, self.genome_id, self.sign, self.noise)
        values = _Values(latest.length, latest.gene, latest.centre, latest.step)
        scales = _Scales(units.mean, units.spread, np.empty(state.registry.stop))
        require(_give_values(genes, samples, values, scales), "a sample lacks its strategy's genes")
        freeze_all(genes)
        changes = with_part(state, Strategies(latest, self))
        return changes | {"population": evolved(population, {"genes": genes})}


class Strategies(NamedTuple):
    """This stage's own state."""

    latest: StrategySet = StrategySet.of_rows([])
    samples: WeightsSampled = WeightsSampled.of_rows([])  # those that were drawn from it


class _Samples(NamedTuple):
    first_id: int  # of the population
    genome_id: Array
    sign: Array
    noise: Array


class _Values(NamedTuple):
    length: Array
    gene: Array
    centre: Array
    step: Array


class _Scales(NamedTuple):
    mean: Array  # for each input
    spread: Array
    offset: Array  # scratch, by node id: what the inputs' means add to that neuron's sum


@inlined
def _value(values: _Values, at: int, sign: int, noise: Array, nth: int) -> float:
    """For standardised inputs. It is the sample's nth value, and is `at` in the strategies."""
    if sign == 0:
        return np.float64(values.centre[at])
    return values.centre[at] + values.step[at] * (np.float64(sign) * noise[nth] / NOISE_GRID)  # type: ignore[no-any-return]


@unchecked
def _give_values(genes: Genes, samples: _Samples, values: _Values, scales: _Scales) -> bool:
    """False if a genome's biases and enabled connections are not those of its strategy."""
    strategy = start = stop = noise_stop = 0
    for sample in range(len(samples.sign)):
        row, sign = samples.genome_id[sample] - samples.first_id, as_int(samples.sign[sample])
        if sign == 0:  # a centre, with which the next strategy's samples begin
            start, stop, strategy = stop, stop + values.length[strategy], strategy + 1
        noise_stop += (stop - start) * (sign == 1)
        noise = samples.noise[max(noise_stop - (stop - start), 0) :]
        nodes, at, first = genes.nodes[node_span(genes, row)], start, start
        for node in nodes:
            scales.offset[node.id] = 0.0
            at += node.has_bias
        for link in genes.connections[connection_span(genes, row)]:
            if link.enabled:
                if at >= stop or values.gene[at] != link.innovation:
                    return False
                is_input = link.source < len(scales.mean)
                spread = scales.spread[link.source] if is_input else 1.0
                weight = _value(values, at, sign, noise, at - start)
                link.weight = clipped_weight(weight / spread, limits.WEIGHT_MAX)
                if is_input:
                    scales.offset[link.target] += link.weight * scales.mean[link.source]
                at += 1
        if at != stop:
            return False
        for node in nodes:
            if node.has_bias:
                if values.gene[first] != node.id:
                    return False
                bias = _value(values, first, sign, noise, first - start)
                if node.aggregation == Aggregation.SUM:
                    bias -= node.response * scales.offset[node.id]
                node.bias = clipped_weight(bias, limits.WEIGHT_MAX)
                first += 1
    return True


def _tabulate(state: State) -> Tables:
    latest, samples = state.part(Strategies)
    return {"strategy_set": latest, "weights_sampled": samples}


def _restore(state: State, tables: Tables) -> Changes:
    strategies = Strategies(tables["strategy_set"], tables["weights_sampled"])
    strategies.latest.check_against(state)
    if strategies.samples:
        strategies.samples.check_fits(strategies.latest)
    return with_part(state, strategies) if strategies.latest else {}


RECORD = StageRecord(
    (StrategySet, WeightsSampled),
    {"strategy_set": StrategySet, "weights_sampled": WeightsSampled},
    _tabulate,
    _restore,
)
