"""Crossover, distance, speciation, sharing, stagnation, elitism, the champion and the rates."""

import collections
import math

import attrs
import numpy as np
import pytest
from hypothesis import given
from scipy import stats

import evotape
from evotape import Action, Scores
from evotape.kernel.codes import RATES, Merit
from evotape.kernel.decide.rules import Rules
from evotape.kernel.decide.species.distance import distance, distance_per_gene
from evotape.kernel.numeric.records import as_array
from support import slow
from support.runs import FACTS, evolve, last_state, rows_of, seeds, variations, wild


def scoring(function, solved=lambda request: False):
    def judge(request):
        scores = Scores.blank(len(request.indices))
        scores.fitness[:], scores.solved[:] = function(request), solved(request)
        return scores

    return judge


@given(variations, seeds)
def test_distance_agrees_with_a_slow_one(changes, seed):
    own = {"species": {"excess": 1.5, "disjoint": 0.7, "weight": 0.4, "normalise_from": 9}}
    settings = wild(changes | own)
    population = last_state(settings, 8, seed).population
    species = as_array(settings.species)[0]
    measure = distance_per_gene if settings.species.per_gene else distance
    genomes = list(population)[:8]
    for a, first in enumerate(genomes):
        for b, second in enumerate(genomes):
            found = measure(population.genes, a, population.genes, b, species)
            assert found == pytest.approx(slow.distance(first, second, settings.species), abs=1e-12)


@given(variations, seeds)
def test_a_speciation_event_explains_itself(changes, seed):
    settings, genomes = wild(changes), {}
    for _, batches, state in evolve(settings, 5, seed):
        genomes |= {genome.id: genome for genome in state.population}
        for row in rows_of(batches, "genome_speciated"):
            pair = genomes[row["genome_id"]], genomes[row["representative_id"]]
            assert row["distance"] == pytest.approx(
                slow.distance(*pair, settings.species), rel=1e-6
            )
            if changes["species.limit"] == 50 and changes["population"] < 25 and pair[0] != pair[1]:
                is_full = len(state.species) + len(rows_of(batches, "species_ended")) >= 50
                assert row["distance"] < row["threshold"] or is_full


def test_crossover_takes_structure_from_the_fitter_and_matching_genes_from_either():
    counts = collections.Counter()
    for before, batches, _ in evolve(wild({"population": 150}), 14):
        parents = before.population
        for row in rows_of(batches, "genome_born"):
            if row["origin"] != "crossover":
                continue
            parent, mate = parents.genome(row["parent_id"]), parents.genome(row["mate_id"])
            fitness = parents.fitness[[parent.id - parents.first_id, mate.id - parents.first_id]]
            assert fitness[0] > fitness[1]
            theirs = {link.innovation: link for link in mate.connections}
            marks = row["inheritance"][len(parent.nodes) :]
            for link, mark in zip(parent.connections, marks, strict=True):
                other = theirs.get(link.innovation)
                counts["blended" if mark & 4 else "matching" if other else "alone", mark & 1] += 1
                assert other or not mark & 4
                counts[
                    "on" if link.enabled and (other or link).enabled else "off", mark >> 1 & 1
                ] += 1
    assert counts["blended", 0] > 0 and counts["alone", 0] > 0
    assert counts["alone", 1] == counts["on", 0] == 0
    for kind, chance in (("matching", 0.5), ("off", 0.25)):
        assert (
            stats.binomtest(counts[kind, 1], counts[kind, 0] + counts[kind, 1], chance).pvalue
            > 0.01
        )


def test_the_threshold_steers_toward_the_target_count():
    def mean_count(target):
        own = {
            "population": 200,
            "species": {"target": target, "threshold_step": 0.15, "patience": 8},
        }
        return np.mean([len(state.species) for _, _, state in evolve(wild(own), 120)][60:])

    assert mean_count(4) == pytest.approx(4, abs=2.5)
    assert mean_count(20) == pytest.approx(20, abs=6)


def test_offspring_are_allotted_by_mean_fitness():
    own = {
        "population": 300,
        "breeding.sharing": "fitness",
        "species": {"patience": 0, "refocus_after": 0, "threshold": 0.3},
    }
    judge = scoring(lambda request: request.genome_ids % 17 + 1.0)
    for before, batches, _ in list(evolve(wild(own), 8, judge=judge))[1:]:
        population = before.population
        means = {
            s: population.fitness[population.species_id == s].mean() for s in before.species["id"]
        }
        assert len(means) > 1
        for row in rows_of(batches, "offspring_allotted"):
            due = 300 * means[row["species_id"]] / sum(means.values())
            assert row["offspring"] == pytest.approx(due, abs=2)


def test_only_the_top_of_a_species_breeds_and_nan_ranks_below_minus_infinity():
    scores = np.array([math.nan] * 90 + [-math.inf] * 5 + [-3.0, -1.0, -2.0, -5.0, -4.0])
    own = {"population": 100, "species.limit": 1, "breeding.elites": 2}
    for ratio, breeders in ((0.02, {95, 96, 97}), (1.0, set(range(90, 100)))):
        settings = wild(own | {"selection_ratio": ratio})
        children = last_state(settings, 2, judge=scoring(lambda _: scores)).population
        assert {*children.parent_id, *children.mate_id} == breeders
        assert children.parent_id[:2].tolist() == [96, 97]


def test_an_elite_is_an_unchanged_copy_that_is_scored_again():
    for before, batches, state in list(evolve(wild({"breeding.elites": 1}), 6))[1:]:
        best = before.population.first_id + before.population.fitness.argmax()
        elites = {
            r["parent_id"]: r["genome_id"]
            for r in rows_of(batches, "genome_born")
            if r["origin"] == "elite"
        }
        copy = state.population.genome(elites[best])
        assert attrs.evolve(copy, id=best) == before.population.genome(best)
        assert copy.id in [row["genome_id"] for row in rows_of(batches, "genome_evaluated")]


def test_stagnant_species_end_on_time_but_never_the_last():
    own = {"population": 100, "species": {"patience": 3, "threshold": 1.0, "refocus_after": 0}}
    ended = 0
    for before, batches, state in evolve(wild(own), 15, judge=scoring(lambda _: 1.0)):
        stagnant = {
            r["species_id"] for r in rows_of(batches, "species_ended") if r["reason"] == "stagnant"
        }
        overdue = set(before.species["id"][before.generation - before.species["improved"] >= 3])
        assert stagnant == overdue - set(before.population.species_id[:1])
        assert len(state.population) == 100
        ended += len(stagnant)
    assert ended > 3


def test_a_complexity_penalty_shrinks_genomes_and_leaves_fitness_raw():
    def run(penalty):
        return last_state(
            wild({"population": 100, "complexity_penalty": penalty}),
            30,
            judge=scoring(lambda _: 7.0),
        )

    free, taxed = run(0.0), run(0.05)
    assert len(taxed.population.genes.connections) < 0.75 * len(free.population.genes.connections)
    assert set(taxed.population.fitness) == {7.0}


def test_the_first_solver_is_champion_though_others_outscore_it():
    judge = scoring(lambda q: q.genome_ids * 1.0, lambda q: np.isin(q.genome_ids, [30, 33]))
    state = last_state(wild(), 4, judge=judge)
    assert (state.champion.genome_id, state.champion.merit) == (30, Merit.SOLVED)
    assert (state.progress.evaluations_to_solve, state.progress.best_fitness) == (31, 95.0)


def test_a_solver_scored_nan_solves_nothing():
    state = last_state(wild(), 2, judge=scoring(lambda _: math.nan, lambda _: True))
    assert state.champion is state.progress.solver_id is None


def test_the_best_tested_beats_the_best_evaluated_and_tests_are_not_counted():
    tests, facts = [2.0, 9.0, math.nan, 3.0, 1.0, 20.0], attrs.evolve(FACTS, tested=True)
    judge = scoring(
        lambda q: tests[q.generation] if q.is_test else q.genome_ids * 1.0,
        lambda q: q.is_test and q.generation == 4,
    )
    states = [state for _, _, state in evolve(wild(), 6, judge=judge, facts=facts)]
    assert [state.champion.genome_id for state in states] == [23, 47, 47, 47, 119, 119]
    assert [state.champion.merit for state in states[3:5]] == [Merit.TESTED, Merit.SOLVED]
    assert states[-1].progress.evaluations_to_solve == 5 * 24


def controlled(actions, changes, generations=2):
    @evotape.controller
    def steer(view):
        return actions(view.state)

    settings = wild({"controller": "steer", "population": 200} | changes)
    return settings, [steer], list(evolve(settings, generations, plugins=[steer]))


def test_a_pin_beats_the_species_which_beats_the_global_which_beats_the_setting():
    def actions(state):
        names = ("mutation_rate", "selection_ratio")
        yield from (Action(name, 0.3, state.species["id"][0]) for name in names)
        yield from (Action(name, 0.2) for name in (*names, "add_neuron_rate"))

    changes = dict.fromkeys(RATES, 0.1) | {
        "pinned": ["mutation_rate"],
        "species.threshold": 0.3,
    }
    settings, _, history = controlled(actions, changes, 1)
    rates = Rules(settings, FACTS, None, ()).rates(history[0][2])
    assert rates[0, :5].tolist() == [0.1, 0.1, 0.3, 0.1, 0.2]
    assert rates[1, :5].tolist() == [0.1, 0.1, 0.2, 0.1, 0.2]
    uncontrolled = Rules(settings.changed({"controller": "none"}), FACTS, None, ()).rates(
        history[0][2]
    )
    assert set(uncontrolled[:, :8].ravel()) == {0.1}


def test_a_child_uses_the_rates_of_its_first_parents_species():
    def actions(state):
        quiet = ("mutation_rate", "topology_mutation_rate")
        return [Action(name, 0.0, s) for s in state.species["id"] if s % 2 for name in quiet]

    own = {"species.threshold": 0.3, "weights.blend_rate": 0.0, "mutation_rate": 1.0}
    *_, (before, batches, state) = controlled(actions, own)[2]
    parents_species = before.population.species_id[state.population.parent_id]
    mutated = np.isin(
        state.population.ids, [r["genome_id"] for r in rows_of(batches, "genome_mutated")]
    )
    assert set(parents_species[mutated] % 2) == {0} and set(parents_species % 2) == {0, 1}


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (Action("mutation_rat", 0.1), "nearest valid one is 'mutation_rate'"),
        (Action("mutation_rate", 2), "from 0 to 1"),
        (Action("mutation_rate", 0.1, 999), "no living species 999"),
    ],
)
def test_a_wrong_action_is_refused(action, message):
    with pytest.raises(evotape.SettingError, match=message):
        controlled(lambda _: [action], {})
