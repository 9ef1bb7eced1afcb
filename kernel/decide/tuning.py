"""The exoself: annealed hill climbing on the weights of a genome's youngest neurons (DXNN2)."""

import math

import numpy as np

from ..arrays import Array, Record
from ..codes import Edit
from ..events import GenomeTuned
from ..genes import Genes
from ..jit import as_int, compiled, inlined
from ..rng import Purpose, around_zero, below, chance, new_stream, seek, uniform
from ..state import State
from .bench import Log, file_mutation, logged_columns, new_log
from .rules import Rules
from .weights import log_weight

_YOUNG = 3  # generations; only the weights of neurons this young add to a genome's patience
_EXTRA_PATIENCE_MAX = 100


def propose(state: State, rules: Rules) -> GenomeTuned | None:
    """The next attempt of each genome that is still climbing, if any is."""
    population, tuning = state.population, state.tuning
    attempt = tuning.attempt + 1 if tuning else 1
    if attempt > rules.settings.exoself.max_attempts:
        return None
    genes = population.genes
    failures = tuning.failures.copy() if tuning else np.zeros(len(population), np.int32)
    failures[population.solved] = np.iinfo(np.int32).max
    stream = new_stream(state.seed, state.generation, Purpose.TUNING, attempt)
    log = new_log(len(genes.nodes) + len(genes.connections) + 1, len(population))
    earlier = tuning.earlier if tuning else genes
    _propose(log, stream, rules.knobs, genes, earlier, failures, state.generation)
    indices, _, lists = logged_columns(log)
    return GenomeTuned(indices + population.first_id, *lists) if len(indices) else None


@compiled
def _propose(
    log: Log,
    stream: Record,
    knobs: Record,
    genes: Genes,
    earlier: Genes,
    failures: Array,
    generation: int,
) -> None:
    for index in range(len(failures)):
        nodes = slice(genes.node_offsets[index], genes.node_offsets[index + 1])
        links = slice(genes.connection_offsets[index], genes.connection_offsets[index + 1])
        now = (genes.nodes[nodes], genes.connections[links])
        young = _count_weights(now, generation - _YOUNG)
        patience = knobs.exoself.patience + min(_EXTRA_PATIENCE_MAX, int(np.sqrt(young) + 0.5))
        if failures[index] < patience:
            log.tally.genome_id = index
            seek(stream, index)
            before = (earlier.nodes[nodes], earlier.connections[links])
            _perturb_genome(log, stream, knobs, now, before, generation)
            file_mutation(log, 0, False)


@compiled
def _fan_in(node: Record, connections: Array) -> int:
    count = as_int(node.has_bias)
    for at in range(len(connections)):
        count += connections[at].enabled & (connections[at].target == node.id)
    return count


@inlined
def _count_weights(genome: tuple[Array, Array], changed_since: int) -> int:
    nodes, connections = genome
    count = 0
    for at in range(len(nodes)):
        if nodes[at].changed >= changed_since:
            count += _fan_in(nodes[at], connections)
    return count


@inlined
def _perturb_genome(
    log: Log,
    stream: Record,
    knobs: Record,
    now: tuple[Array, Array],
    before: tuple[Array, Array],
    generation: int,
) -> None:
    """Of the n neurons no older than a random age, each has chance 1/sqrt(n), and one is sure."""
    nodes, connections = now
    youngest = 0
    for at in range(len(nodes)):
        if _fan_in(nodes[at], connections):
            youngest = max(youngest, as_int(nodes[at].changed))
    since = min(youngest, generation - int(1.0 / np.sqrt(1.0 - uniform(stream))))
    count = 0
    for at in range(len(nodes)):
        count += nodes[at].changed >= since and _fan_in(nodes[at], connections) > 0
    countdown = below(stream, count)
    for at in range(len(nodes)):
        if nodes[at].changed >= since and _fan_in(nodes[at], connections):
            if countdown == 0 or chance(stream, 1.0 / np.sqrt(count)):
                _perturb_neuron(log, stream, knobs, now, before, at, generation)
            countdown -= 1


@inlined
def _perturb_neuron(
    log: Log,
    stream: Record,
    knobs: Record,
    now: tuple[Array, Array],
    before: tuple[Array, Array],
    position: int,
    generation: int,
) -> None:
    """Of its n weights, each has chance 1/sqrt(n), and one is sure."""
    node, connections, exoself = now[0][position], now[1], knobs.exoself
    reach = exoself.range * math.pi / 2
    for _ in range(min(generation - node.changed, 64)):
        reach *= exoself.annealing
    count = _fan_in(node, connections)
    countdown, share = below(stream, count), 1.0 / np.sqrt(count)
    if node.has_bias and (countdown == 0 or chance(stream, share)):
        last_step = np.float64(node.bias) - before[0][position].bias
        new = node.bias + around_zero(stream, reach) + exoself.momentum * last_step
        log_weight(log, Edit.SET_BIAS, node.id, node.bias, new, knobs.weights.limit)
    countdown -= node.has_bias
    for at in range(len(connections)):
        gene = connections[at]
        if gene.enabled and gene.target == node.id:
            if countdown == 0 or chance(stream, share):
                last_step = np.float64(gene.weight) - before[1][at].weight
                new = gene.weight + around_zero(stream, reach) + exoself.momentum * last_step
                limit = knobs.weights.limit
                log_weight(log, Edit.SET_WEIGHT, gene.innovation, gene.weight, new, limit)
            countdown -= 1
