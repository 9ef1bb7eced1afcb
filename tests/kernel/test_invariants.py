"""What holds in every generation, whatever the settings and the scores."""

import graphlib
import math

import attrs
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evotape import Scores
from evotape.kernel.fold import snapshot
from evotape.kernel.fold.judging import Judging
from support.runs import FACTS, all_variations, evolve, rows_of, seeds, wild
from support.slow import SlowFold

odd_scores = st.sampled_from([0.0, -0.0, 1.0, -3.5, 1e308, -1e308, math.inf, -math.inf, math.nan])


@given(all_variations, seeds)
def test_the_population_keeps_its_size_and_ids_are_unique(changes, seed):
    ids = []
    for _, _, state in evolve(wild(changes), 10, seed):
        assert len(state.population) == changes["population"]
        assert set(state.population.species_id) == set(state.species["id"])
        is_limited = changes["stages.speciation"] == "distance"
        assert len(state.species) <= changes["species.limit"] or not is_limited
        ids += state.population.ids.tolist()
    assert ids == list(range(10 * changes["population"]))


@given(all_variations, seeds)
def test_no_feed_forward_genome_has_a_cycle_even_with_every_gene_enabled(changes, seed):
    for _, _, state in evolve(wild(changes | {"constraints.recurrence": "none"}), 14, seed):
        for genome in state.population:
            order = graphlib.TopologicalSorter()
            for connection in genome.connections:
                order.add(connection.target, connection.source)
            assert len(list(order.static_order())) <= len(genome.nodes) + FACTS.inputs


def test_a_recurrent_run_does_make_loops():
    *_, (_, _, state) = evolve(wild({"constraints.recurrence": "ordered"}), 10)
    assert any(c.source == c.target for genome in state.population for c in genome.connections)


@given(all_variations, seeds)
def test_the_compiled_fold_agrees_with_a_slow_one(changes, seed):
    slow = SlowFold()
    for _, batches, state in evolve(wild(changes), 6, seed):
        for batch in batches:
            batch.check()
            slow.take(batch)
        assert list(state.population) == [slow.genomes[each] for each in state.population.ids]


@given(all_variations, seeds)
def test_the_same_change_has_one_number_for_the_whole_run(changes, seed):
    changes_made, numbers = [], {}
    for _, batches, state in evolve(wild(changes), 10, seed):
        new = rows_of(batches, "innovation_assigned")
        changes_made += [(r["gene_kind"], r["source"], r["target"], r["nth"]) for r in new]
        for gene in state.population.genes.connections.tolist():
            assert numbers.setdefault(gene[1:3], gene[0]) == gene[0]
    assert len(set(changes_made)) == len(changes_made)


@given(all_variations, seeds)
def test_a_snapshot_restores_the_state(changes, seed):
    *_, (_, _, state) = evolve(wild(changes), 5, seed)
    restored = snapshot.restore(snapshot.tabulate(state))
    assert snapshot.state_digest(restored) == snapshot.state_digest(state)
    assert list(restored.population) == list(state.population)


@given(all_variations, seeds, st.lists(odd_scores, min_size=1, max_size=5), st.booleans())
def test_any_scores_leave_a_true_best_and_a_living_best_species(changes, seed, values, minimise):
    told, best_of = [], min if minimise else max

    def judge(request):
        scores = Scores.blank(len(request.indices))
        random = np.random.default_rng([request.seed, request.attempt])
        scores.fitness[:] = random.choice(values, len(request.indices))
        told.extend(scores.fitness.tolist())
        return scores

    facts = attrs.evolve(FACTS, minimise=minimise)
    for before, batches, state in evolve(
        wild(changes | {"restart_rate": 0}), 8, seed, judge, facts
    ):
        numbers = [score for score in told if not math.isnan(score)]
        assert state.progress.nan_evaluations == len(told) - len(numbers)
        if numbers:
            assert state.progress.best_fitness == best_of(numbers)
            assert state.champion.fitness in (
                numbers if state.part(Judging).is_noisy else [best_of(numbers)]
            )
        else:
            assert math.isnan(state.progress.best_fitness) and state.champion is None
        fitness, species = before.population.fitness, before.population.species_id
        if changes["stages.ranking"] == "fitness" and not np.isnan(fitness).all():
            best_species = species[fitness == best_of(fitness[~np.isnan(fitness)])][0]
            bred = {r["species_id"]: r["offspring"] for r in rows_of(batches, "offspring_allotted")}
            assert bred[best_species] > 0
            assert sum(bred.values()) == changes["population"]


@given(seeds)
def test_minimising_is_maximising_the_negative(seed):
    def judge(sign):
        def score(request):
            scores = Scores.blank(len(request.indices))
            scores.fitness[:] = sign * (request.genome_ids * 7919 % 13)
            return scores

        return score

    up = evolve(wild(), 6, seed, judge(1.0))
    down = evolve(wild(), 6, seed, judge(-1.0), attrs.evolve(FACTS, minimise=True))
    for (_, _, a), (_, _, b) in zip(up, down, strict=True):
        assert list(a.population) == list(b.population)


@given(all_variations, seeds)
def test_size_limits_hold(changes, seed):
    limits = {"constraints.max_hidden": 2, "constraints.max_connections": 7}
    plain_start = {"start.hidden": [], "start.random_hidden": 0, "remove_connection_rate": 0.0}
    if changes.get("genewise.enabled"):  # whose founders use every sensor and actuator
        plain_start["start.connected"] = 0.2
    for _, _, state in evolve(wild(changes | limits | plain_start), 12, seed):
        for genome in state.population:
            assert sum(node.kind != "output" for node in genome.nodes) <= 2
            assert len(genome.connections) <= 7


@given(all_variations, seeds)
def test_a_shift_does_the_same_whether_it_is_recorded_whole_or_as_edits(changes, seed):
    whole, as_edits = (
        evolve(wild(changes | {"weights.shifts_as_edits": each}), 5, seed) for each in (False, True)
    )
    for (_, _, a), (_, batches, b) in zip(whole, as_edits, strict=True):
        assert list(a.population) == list(b.population)
        assert not rows_of(batches, "weights_shifted")
