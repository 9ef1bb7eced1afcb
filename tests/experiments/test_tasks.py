import itertools
import math

import numpy as np
import pytest

import evotape
from evotape.experiments.tasks import BUILT_IN, double_pole, single_pole
from evotape.experiments.tasks import pole_physics as physics
from evotape.experiments.tasks.boxes import Boxes
from evotape.kernel.codes import Activation
from evotape.kernel.networks.network import GenomeSelection, Networks
from support.networks import network_of


def accelerations(state, force, poles, friction):
    """The published equations, term for term. `state` is x, its velocity, then each pole's pair."""
    angles, spins = state[2::2], state[3::2]
    pulls = [
        -9.8 * math.sin(a) + friction * w / (m * h)
        for a, w, (m, h) in zip(angles, spins, poles, strict=True)
    ]
    parts = list(zip(angles, spins, pulls, poles, strict=True))
    top = force + sum(
        m * h * w * w * math.sin(a) + 0.75 * m * b * math.cos(a) for a, w, b, (m, h) in parts
    )
    push = top / (1 + sum(m * (1 - 0.75 * math.cos(a) ** 2) for a, _, _, (m, _) in parts))
    turns = [(w, -3 * (push * math.cos(a) + b) / (4 * h)) for a, w, b, (_, h) in parts]
    return np.array([state[1], push, *itertools.chain(*turns)])


def slow_action(state, force):
    def slope(at):
        return accelerations(at, force, [(0.1, 0.5), (0.01, 0.05)], 2e-6)

    for _ in range(2):
        a = slope(state)
        b = slope(state + 0.005 * a)
        c = slope(state + 0.005 * b)
        state = state + 0.01 / 6 * (a + 2 * b + 2 * c + slope(state + 0.01 * c))
    return state


def slow_episode(network, limit, start=(0, 0, 0.07, 0)):
    network.reset()
    state, trace = np.array([*start, 0, 0], float), []
    while len(trace) < limit:
        seen = state / [4.8, 2, 0.52, 2, 0.52, 2]
        action = network.activate(seen if network.inputs == 6 else seen[::2])[0]
        state = slow_action(state, 20 * (action - 0.5))
        if abs(state[0]) > 2.4 or max(abs(state[2]), abs(state[4])) > math.radians(36):
            break
        trace.append(state)
    return trace


def test_the_double_poles_test_vector():
    carts = np.zeros((6, physics.LANES))
    carts[2] = 0.07
    physics.push_carts(
        carts.ravel(), np.full(physics.LANES, 10.0), np.empty(physics.SCRATCH_SIZE), 2
    )
    expected = [0.001936, 0.193608, 0.067307, -0.269419, -0.029169, -2.930648]
    assert pytest.approx(np.tile(expected, (physics.LANES, 1)), abs=5e-7) == carts.T


def test_a_lone_cart_gets_the_bits_of_one_among_many():
    random = np.random.default_rng(0)
    for _ in range(100):
        alone, forces = random.uniform(-0.6, 0.6, physics.SIZE), random.normal(0, 5, physics.LANES)
        among = alone.copy()
        for carts, used in ((alone, 1), (among, physics.LANES)):
            physics.push_carts(carts, forces, np.empty(physics.SCRATCH_SIZE), used)
        assert alone[:: physics.LANES].tobytes() == among[:: physics.LANES].tobytes()


def test_a_lone_episode_gets_the_bits_of_one_among_many():
    kinds = ["steep_sigmoid", "tanh", "sin", "relu"]
    mixed = {"constraints.hidden_activations": kinds, "add_neuron_rate": 0.8}
    options = {"population": 60, "generations": 10, "keep_going": True, "record": False}
    state = evotape.run("double-pole", seed=1, preset="classic", set=mixed, **options).state
    genes, everyone = state.population.genes, np.arange(60)
    assert len(set(genes.nodes["activation"])) == len(kinds)
    networks = Networks.build(GenomeSelection(genes, everyone, 0), state.setup, np.full(1, 0.5))
    among = double_pole.run_episodes(networks, everyone, double_pole.START, 150)
    assert among["wobble"].any()
    for one in everyone:
        alone = double_pole.run_episodes(networks, [one], double_pole.START, 150)
        assert alone.tobytes() == among[one].tobytes()


def test_double_pole_scores_are_those_of_a_slow_simulation():
    evotape.run("double-pole", seed=2, population=40, generations=3, out="a.tape")
    tape = evotape.open("a.tape")
    population = tape.state().population
    for genome_id, fitness in zip(population.ids, population.fitness, strict=True):
        assert len(slow_episode(tape.network(genome_id), 200)) == min(fitness, 200)


def test_a_champion_without_velocities_has_gruaus_fitness_and_passes_the_test():
    result = evotape.run("double-pole-no-velocity", seed=1, evaluations=200_000, out="a.tape")
    trace = np.abs(slow_episode(result.champion, 1000))
    assert result.solved and len(trace) == 1000
    expected = 0.1 + 0.9 * 0.75 / trace[-100:, :4].sum()
    assert result.state.champion.fitness == pytest.approx(expected, rel=1e-4)
    tests = evotape.sql("select generation, score, solved from tests order by seq", "a.tape")
    assert [test["generation"] for test in tests] == list(range(result.generations))
    assert all(test["solved"] == (test["score"] >= 200) for test in tests)
    starts = np.array(list(itertools.product([-0.9, -0.5, 0, 0.5, 0.9], repeat=4)))
    starts *= [2.16, 1.35, math.radians(3.6), math.radians(8.6)]
    steps = double_pole.run_episodes(result.champion.alone(), np.zeros(625), starts, 1000)["steps"]
    assert (steps == 1000).sum() == tests[-1]["score"]
    for at in range(0, 625, 52):
        assert len(slow_episode(result.champion, 100, starts[at])) == min(steps[at], 100)


def test_the_single_pole_takes_euler_steps_of_the_equations():
    cart = (0.3, -0.5, 0.15, 1.2)
    expected = cart + 0.02 * accelerations(cart, -10, [(0.1, 0.5)], 0)
    assert single_pole.push(cart, -10.0) == pytest.approx(expected, abs=1e-14)
    starts = np.abs([single_pole.start_of(seed) for seed in range(500)])
    assert starts.max(axis=0) == pytest.approx([2.4, 1, 0.2, 1.5], rel=0.02)


def constant(facts, value):
    outputs = range(facts.inputs, facts.inputs + facts.outputs)
    nodes = {node: {"bias": value} for node in outputs}
    return network_of(facts.inputs, nodes, [], [0.0] * facts.outputs).alone()


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize("value", [0.0, 0.5, 1.0, 0.45, -7.0, math.nan])
def test_zero_and_constant_outputs_solve_nothing(name, value):
    tasks = [BUILT_IN[name](), *([Boxes()] if name == "boxes" else [])]
    for task, seed in itertools.product(tasks, range(3)):
        assert not task.evaluate(constant(task.facts, value), seed).solved.any()
        assert not (task.facts.tested and task.test(constant(task.facts, value), seed).solved.any())


def test_xor_is_solved_by_sides_and_scored_by_errors():
    step = {"activation": Activation.STEP}
    nodes = {2: {"bias": 0.25}, 3: step | {"bias": -1.5}}
    links = [(0, 3, 1), (1, 3, 1), (0, 2, 0.5), (1, 2, 0.5), (3, 2, -1)]
    scores = BUILT_IN["xor"]().evaluate(network_of(2, nodes, links).alone(), 0)
    assert (scores.fitness[0], scores.solved[0]) == ((4 - 4 * 0.25) ** 2, True)


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("parity-5", lambda bits: sum(bits) % 2),
        ("multiplexer-6", lambda bits: bits[2 + 2 * bits[0] + bits[1]]),
        ("multiplexer-11", lambda bits: bits[3 + 4 * bits[0] + 2 * bits[1] + bits[2]]),
    ],
)
def test_a_truth_table_scores_every_case(name, rule):
    result = evotape.run(name, seed=0, population=20, generations=4, record=False)
    cases = list(itertools.product((0, 1), repeat=result.champion.inputs))
    errors = result.champion.activate(cases)[:, 0] - [rule(case) for case in cases]
    assert result.best_fitness == pytest.approx((1 - errors**2).sum())


def maze_runner(learns):
    """Turns right, and left for good once it has met the small reward, if it `learns`."""
    step = {"activation": Activation.STEP}
    nodes = {4: {"bias": 0.5}, 5: step | {"bias": -0.1}, 6: step | {"bias": -0.5}}
    nodes |= {7: step | {"bias": -0.5}, 8: step | {"bias": -1.5}}
    links = [(3, 5, 1), (3, 6, 1), (5, 7, learns), (6, 7, -1), (7, 7, 2), (7, 8, 1), (0, 8, 1)]
    return network_of(4, nodes, [*links, (0, 4, 0.5), (8, 4, -1)]).alone()


def test_the_t_maze_pays_its_target_only_for_noticing_the_swap():
    maze = BUILT_IN["t-maze"]()
    assert {maze.evaluate(maze_runner(1), seed).fitness[0] for seed in range(9)} == {149.2}
    assert maze.test(maze_runner(1), 0).solved[0] and not maze.test(maze_runner(0), 0).solved[0]
    always_right = {maze.evaluate(maze_runner(0), seed).fitness[0] for seed in range(400)}
    assert always_right == {(500 + 10 * swap + 2 * (100 - swap)) / 10 for swap in range(36, 66)}
    assert maze.evaluate(constant(maze.facts, 0.5), 0).fitness[0] == 50 - 40


@pytest.mark.parametrize("zoom", [1, 3])
def test_a_painter_of_near_links_finds_the_boxes_at_any_resolution(zoom):
    boxes = Boxes(zoom)
    assert boxes.pictures.sum(axis=1).tolist() == [10 * zoom**2] * 75
    nodes = {6: {"bias": 0.5}, 7: {"activation": Activation.GAUSSIAN}}
    nodes |= {node: {"activation": Activation.ABS} for node in (8, 9)}
    painter = network_of(6, nodes, [(4, 8, 1), (5, 9, 1), (8, 7, 3), (9, 7, 3), (7, 6, 0.5)])
    scores = boxes.evaluate(boxes.substrate.paint(painter).alone(), 0)
    assert (scores.fitness[0], scores.solved[0]) == (0, True)


@pytest.mark.parametrize("name", ["xor", "single-pole", "double-pole", "parity-3"])
def test_a_solved_runs_champion_solves_the_task(name):
    result = evotape.run(name, seed=3, evaluations=100_000, out="a.tape")
    query = "select seq as first, seed from evaluations where solved order by seq limit 1"
    (row,) = evotape.sql(query, "a.tape")
    assert (
        result.solved and BUILT_IN[name]().evaluate(result.champion.alone(), row["seed"]).solved[0]
    )
    (count,) = evotape.sql(
        f"select count(*) as n from evaluations where seq <= {row['first']}", "a.tape"
    )
    assert count["n"] == result.evaluations_to_solve


def test_evolution_finds_the_useful_sensors_among_decoys():
    start = {"start.sensors": ["clock"], "start.actuators": ["alarm"]}
    result = evotape.run("decoys", seed=1, set=start, evaluations=300_000, record=False)
    sources = {link.source // 2 for link in result.champion.genome.connections if link.enabled}
    names = [sensor.name for sensor in result.facts.sensors]
    assert result.solved and {names.index("heat"), names.index("smoke")} <= sources
