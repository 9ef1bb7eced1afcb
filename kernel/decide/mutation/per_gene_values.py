"""The values of genes as neat-python's INI files describe them: drawn afresh, and varied."""

import numpy as np

from ...codes import Aggregation, Edit
from ...errors import not_loaded
from ...genes.edits import ABSENT
from ...genes.formulas import Formulas, activation_codes
from ...numeric.arrays import Array
from ...numeric.jit import compiled, inlined
from ...numeric.records import Record
from ...numeric.rng import Stream, chance, normal, uniform
from ...settings.genewise import Genewise, Wiring
from ...settings.schema import Settings
from .constraints import activations_for, draw_choice
from .edit_log import change
from .workspace import Workspace, add_node_gene, connect, set_enabled


class Distribution(Record):
    """How one kind of number is drawn and varied: a section such as `genewise_bias`."""

    mean: float
    deviation: float
    uniform: bool
    mutate_rate: float
    replace_rate: float
    low: float
    high: float
    power: float  # 0 for weights, whose steps follow mutation_strength


class PerGeneSettings(Record):
    rates: Genewise
    weight: Distribution
    bias: Distribution
    response: Distribution
    time_constant: Distribution
    wiring: int
    activation: int  # this and the next are ABSENT where they are drawn
    aggregation: int


def per_gene_settings(settings: Settings, formulas: Formulas) -> Array:
    """As an array of one record, which numba takes far faster than a lone record of this size."""
    genewise, fields = settings.genewise, Distribution.dtype.names or ()
    distributions = {
        name: tuple(getattr(getattr(settings, f"genewise_{name}"), key, 0.0) for key in fields)
        for name in ("weight", "bias", "response", "time_constant")
    }
    activations = {"random": ABSENT, **activation_codes(formulas)}
    if genewise.activation not in activations:
        raise not_loaded("activation", genewise.activation, activations)
    record = PerGeneSettings.new(
        rates=genewise,
        wiring=Wiring[genewise.wiring.upper()],
        activation=activations[genewise.activation],
        aggregation=getattr(Aggregation, genewise.aggregation.upper(), ABSENT),
        **distributions,
    )
    return np.array([record], PerGeneSettings.dtype)


@compiled
def fresh_value(stream: Stream, number: Distribution) -> float:
    """Normal, or uniform within two deviations of the mean."""
    if number.uniform:
        low = max(number.low, number.mean - 2.0 * number.deviation)
        high = min(number.high, number.mean + 2.0 * number.deviation)
        return _within(number, low + (high - low) * uniform(stream))
    return _within(number, number.mean + number.deviation * normal(stream))


@inlined
def _within(number: Distribution, value: float) -> float:
    """Clipped to the bounds, and rounded as a gene holds it."""
    return np.float64(np.float32(max(min(value, number.high), number.low)))


@compiled
def varied_value(stream: Stream, number: Distribution, power: float, old: float) -> float:
    """After a normal step, or drawn afresh, or as it was."""
    drawn = uniform(stream)
    if drawn < number.mutate_rate:
        return _within(number, old + power * normal(stream))
    return fresh_value(stream, number) if drawn < number.mutate_rate + number.replace_rate else old


@compiled
def add_neuron_with_values(
    workspace: Workspace, per_gene: PerGeneSettings, node_id: int, bias: float
) -> None:
    """Add a neuron with this bias, and with functions and a response as the settings say."""
    draft, log, stream, settings = (
        workspace.draft,
        workspace.log,
        workspace.stream,
        workspace.settings,
    )
    activation, aggregation = per_gene.activation, per_gene.aggregation
    if activation == ABSENT:
        activation = draw_choice(stream, activations_for(draft, settings, node_id))
    if aggregation == ABSENT:
        aggregation = draw_choice(stream, settings.aggregations)
    add_node_gene(draft, log, node_id, activation)
    change(draft, log, Edit.SET_BIAS, node_id, bias)
    response = fresh_value(stream, per_gene.response)
    if response != 1.0:
        change(draft, log, Edit.SET_RESPONSE, node_id, response)
    times = per_gene.time_constant
    # One that cannot vary draws no random number, which would shift all later ones.
    time_constant = fresh_value(stream, times) if times.deviation else _within(times, times.mean)
    if time_constant != 1.0:
        change(draft, log, Edit.SET_TIME_CONSTANT, node_id, time_constant)
    if aggregation != Aggregation.SUM:
        change(draft, log, Edit.SET_AGGREGATION, node_id, float(aggregation))


@compiled
def connect_with_values(
    workspace: Workspace, per_gene: PerGeneSettings, source: int, target: int
) -> None:
    """Add a connection with a fresh weight, which may start out disabled."""
    gene = connect(workspace, source, target, fresh_value(workspace.stream, per_gene.weight))
    if not chance(workspace.stream, per_gene.rates.starts_enabled):
        set_enabled(workspace.draft, workspace.log, gene, False)
