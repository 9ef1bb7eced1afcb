import collections
import math

import numpy as np

from evotape import Scores
from support.runs import evolve, rows_of, wild

TUNED = {"population": 6, "exoself.enabled": True, "start.sensors": [], "weights.limit": 30}


def closeness(request):
    """Best when every weight is 1. It solves the task within 0.02 of that."""
    scores = Scores.blank(len(request.indices))
    for at, network in enumerate(request.networks()):
        scores.fitness[at] = -sum((link.weight - 1) ** 2 for link in network.genome.connections)
    scores.solved[:] = scores.fitness > -0.02
    return scores


def attempts_by_genome(batches):
    attempts = collections.defaultdict(list)
    for row in rows_of(batches, "genome_evaluated"):
        attempts[row["genome_id"]].append(row)
    return attempts


def test_only_strict_improvements_are_kept_and_written_back():
    for _, batches, state in evolve(wild(TUNED), 3, judge=closeness):
        for genome_id, attempts in attempts_by_genome(batches).items():
            best = -math.inf
            assert [row["attempt"] for row in attempts] == list(range(len(attempts)))
            for row in attempts:
                assert row["kept"] == (row["fitness"] > best)
                best = max(best, row["fitness"])
            genome = state.population.genome(genome_id)
            assert state.population.fitness[genome_id - state.population.first_id] == best
            assert -sum((link.weight - 1) ** 2 for link in genome.connections) == best


def test_a_genome_stops_after_its_patience_and_every_attempt_counts():
    ((_, batches, state),) = evolve(wild(TUNED), 1, judge=closeness)
    attempts = attempts_by_genome(batches)
    patience = 10 + round(math.sqrt(5))
    for rows in attempts.values():
        kept = "".join("k" if row["kept"] else "." for row in rows)
        assert kept.count("k") > 1 and "." * patience not in kept[:-1]
        assert kept.endswith("k" + "." * patience) or rows[-1]["solved"]
    assert state.progress.evaluations == sum(map(len, attempts.values()))


def test_evaluations_to_solve_counts_by_generation_attempt_and_genome():
    def judge(request):
        scores = Scores.blank(len(request.indices))
        scores.fitness[:] = 0.0
        scores.solved[:] = (request.attempt == 2) & (request.genome_ids >= 3)
        return scores

    ((_, _, state),) = evolve(wild(TUNED), 1, judge=judge)
    assert (state.progress.evaluations_to_solve, state.champion.genome_id) == (6 + 6 + 4, 3)


def test_steps_shrink_with_a_neurons_age():
    def flat(request):
        scores = Scores.blank(len(request.indices))
        scores.fitness[:] = 0.0
        return scores

    still = {"mutation_rate": 0, "topology_mutation_rate": 0, "breeding.crossover_rate": 0}
    for _, batches, state in evolve(wild(TUNED | still), 4, judge=flat):
        steps = []
        for row in rows_of(batches, "genome_tuned"):
            weights = {
                c.innovation: c.weight
                for c in state.population.genome(row["genome_id"]).connections
            }
            steps += [
                value - weights[gene] for gene, value in zip(row["gene"], row["value"], strict=True)
            ]
        assert 0.9 < np.abs(steps).max() / (math.pi / 2 * 0.5**state.generation) <= 1.0001
