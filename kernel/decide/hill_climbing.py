"""The exoself: annealed hill climbing on the weights of a genome's youngest neurons (DXNN2)."""

import math
from typing import NamedTuple, cast

import numpy as np

from ..codes import Edit
from ..fold.evaluation import GenomeEvaluated, GenomeTuned
from ..genes import Genes, NodeGene, choose_genes, connection_span, node_span
from ..numeric.arrays import Array
from ..numeric.jit import as_int, compiled, inlined, on_stack
from ..numeric.records import Record
from ..numeric.rng import (
    STREAM,
    Key,
    Purpose,
    Stream,
    around_zero,
    below,
    chance,
    keyed,
    seek,
    uniform,
)
from ..settings.schema import Exoself
from ..state import Population, Trials
from .evaluation import evaluated, request_for
from .mutation.edit_log import EditLog, end_mutation, log_weight
from .stages import Asking, Turn

_YOUNG = 3  # generations; only the weights of neurons this young add to a genome's patience
_EXTRA_PATIENCE_MAX = 100


class _Climb(NamedTuple):
    """Where each genome's climb stands. It is folded from the evaluations of this generation."""

    failures: Array  # attempts since its last kept one
    earlier: Genes  # its genes before that one, which give the direction of its momentum

    def after(self, batch: GenomeEvaluated, before: Population) -> "_Climb":
        tried, failures = before.rows_of(batch.genome_id), self.failures.copy()
        failures[tried] = np.where(batch.kept, 0, failures[tried] + 1)
        return _Climb(failures, choose_genes(batch.kept_in(before), before.genes, self.earlier))


class _Settings(Record):
    exoself: Exoself
    weight_limit: float
    generation: int


class _Climber(NamedTuple):
    """One genome's genes, now and before its last kept attempt."""

    nodes: Array
    connections: Array
    earlier_nodes: Array
    earlier_connections: Array


def climb(turn: Turn) -> Asking:
    """The tuning stage. An attempt is kept if it is strictly better, or solves the task."""
    population = turn.state.population
    so_far = _Climb(np.zeros(len(population), np.int32), population.genes)
    for attempt in range(1, turn.rules.settings.exoself.max_attempts + 1):
        if not (tuned := _next_attempt(turn, so_far, attempt)):
            return
        turn.emit(tuned)
        population, sign = turn.state.population, turn.state.setup.sign
        trials, rows = cast(Trials, turn.state.trials), population.rows_of(tuned.genome_id)
        request = request_for(turn, trials.genes, rows, Purpose.EPISODE, attempt)
        scores = yield request
        is_no_better = sign * scores.fitness <= sign * population.fitness[rows]
        kept = (scores.solved | ~is_no_better) & ~np.isnan(scores.fitness)
        turn.emit(batch := evaluated(request, scores, kept))
        so_far = so_far.after(batch, population)


def _next_attempt(turn: Turn, so_far: _Climb, attempt: int) -> GenomeTuned | None:
    """That of each genome which is still climbing, if any is."""
    state, population, given = turn.state, turn.state.population, turn.rules.settings
    settings = _Settings.new(
        exoself=given.exoself, weight_limit=given.weights.limit, generation=state.generation
    )
    key = state.seed, state.generation, Purpose.TUNING, attempt
    genes = population.genes
    log = EditLog.with_room(len(genes.nodes) + len(genes.connections) + 1, len(population))
    _propose(log, key, settings, genes, population.solved, so_far)
    rows, _, *edits = log.columns()
    return GenomeTuned(rows + population.first_id, *edits) if len(rows) else None


@compiled
def _propose(
    log: EditLog, key: Key, settings: _Settings, genes: Genes, solved: Array, so_far: _Climb
) -> None:
    """Log an attempt, under its row, for each genome that is unsolved and has patience left."""
    stream = keyed(on_stack(STREAM), key)
    for row in range(len(solved)):
        genome = _Climber(
            genes.nodes[node_span(genes, row)],
            genes.connections[connection_span(genes, row)],
            so_far.earlier.nodes[node_span(so_far.earlier, row)],
            so_far.earlier.connections[connection_span(so_far.earlier, row)],
        )
        young = _count_weights(genome, settings.generation - _YOUNG)
        patience = settings.exoself.patience + min(_EXTRA_PATIENCE_MAX, int(np.sqrt(young) + 0.5))
        if so_far.failures[row] < patience and not solved[row]:
            log.counts.genome_id = row
            seek(stream, row)
            _perturb_genome(log, stream, settings, genome)
            end_mutation(log, 0)


@compiled
def _fan_in(node: NodeGene, connections: Array) -> int:
    """How many weights a neuron has, counting its bias."""
    count = as_int(node.has_bias)
    for at in range(len(connections)):
        count += connections[at].enabled & (connections[at].target == node.id)
    return count


@inlined
def _count_weights(genome: _Climber, changed_since: int) -> int:
    """Those of the neurons that were changed in this generation or later."""
    count = 0
    for node in genome.nodes:
        if node.changed >= changed_since:
            count += _fan_in(node, genome.connections)
    return count


@inlined
def _perturb_genome(log: EditLog, stream: Stream, settings: _Settings, genome: _Climber) -> None:
    """Of the n neurons no older than a random age, each has chance 1/sqrt(n), and one is sure."""
    nodes, connections, youngest = genome.nodes, genome.connections, 0
    for node in nodes:
        if _fan_in(node, connections):
            youngest = max(youngest, as_int(node.changed))
    since = min(youngest, settings.generation - int(1.0 / np.sqrt(1.0 - uniform(stream))))
    count = 0
    for node in nodes:
        count += node.changed >= since and _fan_in(node, connections) > 0
    countdown = below(stream, count)  # to the one that is sure
    for at in range(len(nodes)):
        if nodes[at].changed >= since and _fan_in(nodes[at], connections):
            if countdown == 0 or chance(stream, 1.0 / np.sqrt(count)):
                _perturb_neuron(log, stream, settings, genome, at)
            countdown -= 1


@inlined
def _perturb_neuron(
    log: EditLog, stream: Stream, settings: _Settings, genome: _Climber, position: int
) -> None:
    """Of its n weights, each has chance 1/sqrt(n), and one is sure. Older neurons step less far."""
    node, exoself, limit = genome.nodes[position], settings.exoself, settings.weight_limit
    reach = exoself.range * math.pi / 2
    for _ in range(min(settings.generation - node.changed, 64)):
        reach *= exoself.annealing
    count = _fan_in(node, genome.connections)
    countdown, share = below(stream, count), 1.0 / np.sqrt(count)
    if node.has_bias and (countdown == 0 or chance(stream, share)):
        last_step = np.float64(node.bias) - genome.earlier_nodes[position].bias
        new = node.bias + around_zero(stream, reach) + exoself.momentum * last_step
        log_weight(log, Edit.SET_BIAS, node.id, node.bias, new, limit)
    countdown -= node.has_bias
    for at in range(len(genome.connections)):
        gene = genome.connections[at]
        if gene.enabled and gene.target == node.id:
            if countdown == 0 or chance(stream, share):
                last_step = np.float64(gene.weight) - genome.earlier_connections[at].weight
                new = gene.weight + around_zero(stream, reach) + exoself.momentum * last_step
                log_weight(log, Edit.SET_WEIGHT, gene.innovation, gene.weight, new, limit)
            countdown -= 1
