"""What controllers see, how the LTC layers step, and what their choices do."""

import collections
import math
import statistics

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import evotape
from evotape import Action, Scores
from evotape.experiments.training.designs import untrained
from evotape.kernel.codes import RATES, Parameter
from evotape.kernel.decide.control import learned, liquid
from evotape.kernel.decide.control.inputs import INPUTS, SPECIES_INPUTS
from evotape.kernel.decide.control.outputs import CHOICES, SQUASHED
from evotape.kernel.decide.control.search_inputs import SEARCH_INPUTS
from evotape.kernel.decide.selection import allotment
from evotape.kernel.fold.control import Control
from support.runs import (
    FACTS,
    evolve,
    lively,
    noise,
    of_eight_rates,
    rows_of,
    seeds,
    variations,
    wild,
)

ALL_INPUTS = [*INPUTS, *SEARCH_INPUTS]
TRAINED = {"controller": "trained", "population": 60, "species.threshold": 1.0}


def steps_of(state):
    """By species, or None for the population: the values of each role, by name."""
    found = {}
    for row in rows_of([state.part(Control).last_step], "controller_stepped"):
        own = found[None if row["species_id"] < 0 else row["species_id"]] = collections.defaultdict(
            dict
        )
        for channel, value in zip(row["channel"], row["value"], strict=True):
            role, name = state.part(Control).channels[channel]
            own[role.name.lower()][name] = value
    return found


def climbing(scale=1.0, shift=0.0):
    """Whole numbers that rise for a while, with a validation score that lags."""

    def judge(request):
        scores = Scores.blank(len(request.indices))
        raw = request.genome_ids * 7919 % 23 + 3 * min(request.generation, 4)
        scores.fitness[:] = scale * raw + shift
        scores.validation[:] = scale * (raw - 2) + shift
        return scores

    return judge


def test_the_inputs_are_what_their_definitions_say():
    history = list(evolve(wild(TRAINED), 9, judge=climbing()))
    anchor = sorted(history[0][2].population.fitness)[30]
    record = max(state.population.fitness.max() for *_, state in history)
    before, batches, state = history[-1]
    genomes, fitness = list(state.population), state.population.fitness
    positions = (fitness - anchor) / (record - anchor)
    sizes = [len(g.nodes) + len(g.connections) for g in genomes]
    inherited = before.population.fitness[state.population.parent_id - before.population.first_id]
    is_new = state.population.origin >= 2
    wirings = {tuple(c.innovation for c in g.connections if c.enabled) for g in genomes}

    def squashed(amount, half):
        return amount / (abs(amount) + half)

    def mean(count):
        return statistics.mean(map(count, genomes))

    expected = {
        "best": positions.max(),
        "mean": positions.mean(),
        "worst": squashed(positions.min(), 1),
        "improvement": 0,
        "stagnation": squashed(4, 10),
        "age": squashed(8, 30),
        "success": (fitness > inherited)[is_new].mean(),
        "neutrality": (fitness == inherited)[is_new].mean(),
        "neurons": squashed(mean(lambda g: sum(n.kind != "output" for n in g.nodes)), 4),
        "connections": squashed(mean(lambda g: len(g.connections)), 20),
        "complexity_variance": squashed(np.std(sizes) / np.mean(sizes), 0.2),
        "unique_topologies": len(wirings) / 60,
        "innovation": squashed(len(rows_of(batches, "innovation_assigned")) / 60, 0.2),
        "species": squashed(len(state.species), 6),
        "validation_gap": 2 / (record - anchor),
        "compute": squashed(
            mean(lambda g: len(g.nodes) + sum(c.enabled for c in g.connections)), 20
        ),
    }
    seen = steps_of(state)
    assert {name: seen[None]["input"][name] for name in expected} == pytest.approx(expected)
    for row in state.species:
        members = state.population.species_id == row["id"]
        own = seen[row["id"]]["input"]
        assert own["size"] == members.mean() and own["best"] == pytest.approx(
            positions[members].max()
        )
        assert own["age"] == squashed(8 - row["founded"], 10)
        assert (own["rank"] == 1) == (fitness[members].max() == fitness.max())


@pytest.mark.parametrize(("scale", "shift"), [(2.0**400, 0), (2.0**-20, 0), (4, 1024), (-1, 0)])
def test_nothing_depends_on_the_scale_of_fitness(scale, shift):
    facts = attrs.evolve(FACTS, minimise=scale < 0)
    plain = evolve(wild(TRAINED), 8, judge=climbing())
    scaled = evolve(wild(TRAINED), 8, judge=climbing(scale, shift), facts=facts)
    for (*_, a), (*_, b) in zip(plain, scaled, strict=True):
        assert steps_of(a)[None]["input"] == steps_of(b)[None]["input"]
        assert list(a.population) == list(b.population)


odd = st.sampled_from([0.0, 1.0, 1e-320, 1e308, -1e308, math.inf, -math.inf, math.nan])


@given(
    variations,
    seeds,
    st.lists(odd, min_size=1, max_size=4),
    st.sampled_from(["liquid", "conglomerate"]),
)
@pytest.mark.slow
def test_inputs_and_outputs_stay_within_bounds_whatever_the_scores(changes, seed, values, design):
    def judge(request):
        scores, random = Scores.blank(len(request.indices)), np.random.default_rng(request.seed)
        scores.fitness[:], scores.validation[:] = random.choice(values, (2, len(request.indices)))
        return scores

    settings = wild(changes | {"controller": "trained"})
    for _, batches, state in evolve(settings, 5, seed, judge, weights=untrained(design)):
        assert np.isfinite(state.part(Control).last_step.reward).all()
        for step in steps_of(state).values():
            assert all(-1 <= value <= 1 for value in step["input"].values())
            assert all(0 <= value <= 0.8 for value in step["hidden"].values())
        for action in rows_of(batches, "parameter_set"):
            name, value = action["parameter"], action["value"]
            low, high = CHOICES.get(name) or (0, SQUASHED[name][0])
            assert low <= value <= high


def slow_neurons():
    rows = lively("liquid")
    times = np.linspace(4, 30, len(rows["population.time_constant"]))
    return rows | {"population.time_constant": times.tolist()}


def test_a_layer_follows_the_ltc_equation_and_its_time_constants_follow_the_input():
    layer = liquid.layer_of(slow_neurons(), "population", ALL_INPUTS, RATES)
    taus, times_seen = layer.time_constants, []

    def pulls(x, inputs):
        drive = np.concatenate([[1], inputs, x / liquid.REST - 1]) @ layer.drive
        return liquid.GAIN / taus / (1 + np.exp(-drive))

    ours, exact = np.full(len(taus), np.nan), layer.start.clip(0, 1)
    for inputs in np.random.default_rng(0).uniform(0, 0.6, (4, len(ALL_INPUTS))).repeat(8, axis=0):
        times, outputs = np.empty(len(taus)), np.empty(len(RATES))
        liquid.step_layer(layer, inputs, ours, times, outputs)
        slope = lambda _, x, u=inputs: -(1 / taus + pulls(x, u)) * x + pulls(x, u)  # noqa: E731
        exact = solve_ivp(slope, (0, 1), exact, rtol=1e-8).y[:, -1]
        assert ours == pytest.approx(exact, abs=0.04)
        assert times == pytest.approx(taus / (1 + taus * pulls(ours, inputs)), rel=0.1)
        assert outputs == pytest.approx(layer.readout @ np.append(1, ours / liquid.REST - 1))
        times_seen.append(times)
    assert (np.max(times_seen, axis=0) / np.min(times_seen, axis=0)).max() > 2


@pytest.mark.parametrize(("design", "remembers"), [("liquid", True), ("memoryless", False)])
def test_only_a_design_with_memory_depends_on_its_hidden_state(design, remembers):
    layer = liquid.layer_of(lively(design), "population", ALL_INPUTS, RATES)
    count, outputs = len(layer.time_constants), np.empty((2, len(RATES)))
    for start, row in zip((0.1, 0.7), outputs, strict=True):
        liquid.step_layer(
            layer, np.full(len(ALL_INPUTS), 0.3), np.full(count, start), np.empty(count), row
        )
    assert np.array_equal(*outputs) != remembers


def measure(rate, history):
    """What a rate should move."""
    (_, batches, state), names = history[-1], history[-1][2].operators
    mutations = rows_of(batches, "genome_mutated")
    count = collections.Counter(names[row["operator"]] for row in mutations)
    sizes = state.population.genes.node_counts + state.population.genes.connection_counts
    return {
        "mutation_rate": count["mutate_weights"] + count["shift_weights"],
        "mutation_strength": np.abs(state.population.genes.connections["weight"]).mean(),
        "selection_ratio": len(set(state.population.parent_id)),
        "topology_mutation_rate": count.total() - count["mutate_weights"] - count["shift_weights"],
        "add_neuron_rate": count["add_neuron"],
        "add_connection_rate": count["add_inlink"],
        "remove_connection_rate": count["remove_connection"],
        "complexity_penalty": -sizes.mean(),
    }[rate]


@pytest.mark.parametrize("design", ["liquid", "conglomerate"])
@pytest.mark.parametrize("rate", RATES)
def test_each_output_changes_evolution_unless_it_is_pinned(design, rate):
    def history(level, **changes):
        rows = of_eight_rates(untrained(design))
        key = f"{'species' if design == 'conglomerate' else 'population'}.output.{rate}"
        rows[key] = [level, *rows[key][1:]]
        settings = evotape.Settings(controller="trained", population=300, **changes)
        return list(evolve(settings, 10, weights=rows))

    low, high = measure(rate, history(-12.0)), measure(rate, history(12.0))
    assert high - low > 0.1 * abs(low)
    pinned = [history(level, pinned=[rate]) for level in (-12.0, 12.0)]
    assert list(pinned[0][-1][2].population) == list(pinned[1][-1][2].population)
    assert rate not in {row["parameter"] for row in rows_of(pinned[0][-1][1], "parameter_set")}


def test_the_penalty_leaves_reported_fitness_raw():
    rows = of_eight_rates(untrained("liquid"))
    rows["population.output.complexity_penalty"][0] = 12.0
    told = []
    judge = lambda request: told.append(noise(request)) or told[-1]  # noqa: E731
    for *_, state in evolve(wild(TRAINED), 4, judge=judge, weights=rows):
        assert np.array_equal(state.population.fitness, told[-1].fitness)


def test_the_reward_is_progress_less_the_price_of_growth_that_bought_nothing():
    for before, _, state in list(evolve(wild(TRAINED), 9, judge=climbing()))[1:]:
        seen, reward = steps_of(state)[None]["input"], state.part(Control).last_step.reward[0]
        was, now = (
            len(s.population.genes.nodes) + len(s.population.genes.connections)
            for s in (before, state)
        )
        waste = (now - was) / max(was, now) if state.generation > 4 else 0
        assert (seen["improvement"] > 0) == (state.generation <= 4)
        assert reward == pytest.approx(seen["improvement"] ** 2 * 100 / 60 - 0.15 * waste)


def test_a_species_has_a_hidden_state_of_its_own_from_its_parent_until_its_end():
    layer = liquid.layer_of(lively(), "species", (*SPECIES_INPUTS, *learned.SIGNALS), RATES)
    founded = ended = 0
    for before, _, state in list(evolve(wild(TRAINED), 14, judge=climbing()))[1:]:
        was, now = steps_of(before), steps_of(state)
        assert now.keys() - {None} == set(state.species["id"])
        ended += len(was.keys() - now.keys())
        signals = [math.tanh(now[None]["output"][name] / 2) for name in learned.SIGNALS]
        for row in state.species:
            founded += row["id"] not in was
            hidden = np.array(
                [*was[row["id"] if row["id"] in was else row["parent_id"]]["hidden"].values()]
            )
            inputs = np.array([*now[row["id"]]["input"].values(), *signals])
            liquid.step_layer(layer, inputs, hidden, np.empty(len(hidden)), np.empty(len(RATES)))
            assert hidden == pytest.approx([*now[row["id"]]["hidden"].values()])
    assert founded and ended


def test_the_upper_level_hears_the_mean_of_each_species_input():
    steps = steps_of(list(evolve(wild(TRAINED), 6, judge=climbing()))[-1][2])
    upper = steps.pop(None)["input"]
    for name in SPECIES_INPUTS:
        assert upper[f"mean_{name}"] == pytest.approx(
            statistics.mean(s["input"][name] for s in steps.values())
        )
    assert len(steps) > 2


def test_the_inputs_on_the_search_are_what_their_definitions_say():
    settings = wild(TRAINED | {"strategy_share": 0.5, "species.limit": 1})
    before, _, state = list(evolve(settings, 9, judge=climbing()))[-1]
    now, earlier = state.population, before.population
    order, last_best = np.sort(now.fitness)[::-1], earlier.fitness.max()
    spread, parents = order[0] - order[30], earlier.rows_of(now.parent_id)
    sizes, inherited = (
        each.genes.node_counts + each.genes.connection_counts for each in (now, earlier)
    )
    is_bred, is_alike = np.isin(now.origin, (2, 3)), sizes == inherited[parents]

    def in_spreads(gap):
        return gap / (abs(gap) + spread)

    expected = {
        "input_count": 5 / 15,
        "output_count": 2 / 5,
        "noisy": 1,
        "noise": in_spreads(abs(now.fitness[0] - earlier.fitness[parents[0]])),
        "flatness": (order[1:] == order[0]).mean(),
        "skew": spread / (order[0] - order[-1]),
        "effort": 540 / 1540,
        "restarts": 0,
        "sampled": (now.origin == 4).mean(),
        "sample_yield": in_spreads(now.fitness[now.origin == 4].max() - last_best),
        "structure_yield": in_spreads(now.fitness[is_bred & ~is_alike].max() - last_best),
    }
    seen = steps_of(state)[None]["input"]
    assert {name: seen[name] for name in expected} == pytest.approx(expected)


@given(variations, seeds, st.lists(st.sampled_from([0.0, 1e-9, 1.0, 1e6]), min_size=1, max_size=4))
def test_whatever_the_favour_allotments_are_exact_and_spare_the_young_and_the_best(
    changes, seed, favours
):
    @evotape.controller
    def partial(view):
        return [Action("favour", favours[each % len(favours)], each) for each in view.species]

    size, own = changes["population"], {"controller": "partial", "breeding.min_offspring": 0}
    for before, batches, _ in list(evolve(wild(changes | own), 6, seed, plugins=[partial]))[1:]:
        given = {r["species_id"]: r["offspring"] for r in rows_of(batches, "offspring_allotted")}
        assert sum(given.values()) == size
        best = before.population.species_id[before.population.fitness.argmax()]
        assert given[best] >= max(1, size // allotment.BEST_FLOOR)
        young = before.species["id"][
            before.generation - before.species["founded"] < allotment.YOUTH
        ]
        starved = {
            r["species_id"]
            for r in rows_of(batches, "species_ended")
            if r["reason"] == "outcompeted"
        }
        assert len(young) > size // 2 or not starved & set(young)


def test_favour_moves_offspring():
    def allotted(favour):
        @evotape.controller
        def partial(view):
            return [Action("favour", favour if each == 1 else 1, each) for each in view.species]

        settings = wild({"controller": "partial", "population": 400, "species.limit": 3})
        _, batches, _ = list(
            evolve(settings.changed({"species.threshold": 0.3}), 2, plugins=[partial])
        )[1]
        return rows_of(batches, "offspring_allotted")[1]["offspring"]

    assert allotted(0) == 400 // allotment.YOUNG_FLOOR < allotted(1) / 2 < allotted(100) / 4


def test_a_users_controller_sees_what_the_learned_ones_do_and_keeps_a_memory():
    views = []

    @evotape.controller
    def watcher(view):
        views.append(view)
        view.memory["count"] = view.memory.get("count", 0) + 1

    pins = {"pinned": Parameter.labels()}
    own = list(
        evolve(wild(TRAINED | {"controller": "watcher"}), 6, judge=climbing(), plugins=[watcher])
    )
    seen = steps_of(list(evolve(wild(TRAINED | pins), 6, judge=climbing()))[-1][2])
    assert views[-1].inputs.items() <= seen[None]["input"].items()
    assert views[-1].species == {
        key: step["input"] for key, step in seen.items() if key is not None
    }
    assert steps_of(own[-1][2])[None]["hidden"] == {"count": 6}


@pytest.mark.parametrize("memory", [{"a": "text"}, {3: 1.0}, {"a": math.nan}])
def test_a_memory_that_the_tape_cannot_hold_is_refused(memory):
    @evotape.controller
    def hoarder(view):
        view.memory.update(memory)

    with pytest.raises(evotape.SettingError, match="memory"):
        list(evolve(wild({"controller": "hoarder"}), 1, plugins=[hoarder]))
