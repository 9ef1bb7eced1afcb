from pathlib import Path

import numpy as np
import pytest

import evotape
from evotape.experiments.problems import gym
from evotape.experiments.problems.gym import GymTask
from support import raw_tape
from support.networks import network_of

gymnasium = pytest.importorskip("gymnasium")
spaces = gymnasium.spaces
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # Box2D's bindings


class Probe(gymnasium.Env):
    """Pays 1 a step, and ends itself after `seed % 7 + 1` steps."""

    def __init__(self, acts=None, sees=None):
        self.action_space, self.observation_space = (
            acts or spaces.Discrete(2),
            sees or spaces.Discrete(3),
        )

    def reset(self, seed=None, options=None):
        self.left = seed % 7 + 1
        return 0, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.left -= 1
        return 1, 1.0, self.left == 0, False, {}


gymnasium.register("Probe-v0", Probe, max_episode_steps=5, reward_threshold=4.4)


def constant(outputs, inputs=3):
    nodes = {inputs + at: {"bias": value} for at, value in enumerate(outputs)}
    return network_of(inputs, nodes, [], [0.0] * len(outputs))


@pytest.mark.parametrize(
    ("space", "outputs", "action"),
    [
        (spaces.Discrete(3, start=-1), [0.1, 0.2, 0.9], 1),
        (spaces.MultiDiscrete([2, 3], start=[5, 0]), [0, 1, 0.75, 0.5, 0], [6, 0]),
        (spaces.MultiBinary(2), [0.25, 0.75], [0, 1]),
        (
            spaces.Box(np.float32([-2, 10, 0]), np.float32([2, 20, 1])),
            [0.25, 7, np.nan],
            [-1, 20, 0.5],
        ),
        (spaces.Box(-np.inf, np.inf, (1, 2)), [0, 0.75], [[-1, 0.5]]),
        (spaces.Box(0, 255, (1,), np.uint8), [0.25], [64]),
    ],
)
def test_outputs_become_actions_within_their_space(space, outputs, action):
    given = evotape.Policy(constant(outputs), Probe(space))(0)
    assert space.contains(given) and np.array_equal(given, action)


def test_a_space_that_cannot_be_used_is_refused():
    for environment in (Probe(spaces.Text(3)), Probe(sees=spaces.Sequence(spaces.Discrete(2)))):
        with pytest.raises(evotape.SettingError, match="not supported"):
            evotape.Policy(constant([0, 0]), environment)
    with pytest.raises(evotape.SettingError, match="CartPole"):
        evotape.run("gym:CartPoel-v1")


def test_both_end_flags_end_an_episode_and_resets_are_seeded():
    returns, steps = GymTask(evotape.Environment("Probe-v0"), 1, False, None).play(
        constant([0, 1]).alone(), [0, 3, 6]
    )
    assert returns.tolist() == steps.tolist() == [[1], [4], [5]]


def test_one_lucky_score_does_not_solve():
    result = evotape.run(
        "gym:Probe-v0", episodes=1, population=3, generations=40, seed=0, out="a.tape"
    )
    assert result.best_fitness == 5 > result.facts.goal and not result.solved
    assert result.state.champion.merit.name == "REPEATED"


@pytest.mark.parametrize("name", ["gym:CartPole-v1", "gym:LunarLander-v3", "gym:Pendulum-v1"])
def test_an_episode_does_not_depend_on_its_batch(name, monkeypatch):
    if "Lunar" in name:
        pytest.importorskip("Box2D")
    task = GymTask(evotape.Environment(name), 2, True, None)
    sizes = {"inputs": task.facts.inputs, "outputs": task.facts.outputs, "needs_memory": True}
    with evotape.Evolution(seed=0, population=12, record=False, **sizes) as evolution:
        for _ in range(3):
            evolution.tell(range(len(evolution.ask())))
        networks = evolution.ask()
    together = task.evaluate(networks, 5)
    monkeypatch.setattr(gym, "_TOGETHER_FROM", 10**9)
    apart = [task.evaluate(network.alone(), 5) for network in reversed(networks)][::-1]
    assert together.fitness.tolist() == [each.fitness[0] for each in apart]
    assert list(together.metrics.values()) == [each.metrics[0] for each in apart]
    assert len(set(together.fitness)) > 2


def test_cart_pole_is_solved_over_a_hundred_fresh_episodes_and_resumes_by_name():
    evotape.run("gym:CartPole-v1", seed=2, population=8, generations=1, episodes=2, out="a.tape")
    result = evotape.resume("a.tape", population=60, generations=100)
    tests = evotape.sql("from tests where seed not in (select seed from evaluations)", "a.tape")
    assert result.solved and tests[-1]["score"] >= 475 and len(tests) < result.generations
    assert evotape.verify("a.tape", evaluate=True)


def test_an_id_that_imports_a_module_is_not_taken_from_a_tape():
    evotape.run("gym:Probe-v0", population=3, generations=1, out="a.tape")
    frames = raw_tape.read(Path("a.tape").read_bytes())
    frames[0][1]["task"]["name"] = "gym:this:Probe-v0"
    Path("a.tape").write_bytes(raw_tape.write(frames))
    with pytest.raises(evotape.SettingError, match="--task"):
        evotape.resume("a.tape", generations=2)


class Wearing(Probe):
    """A reset leaves a trace, as BipedalWalker's does."""

    resets = 0

    def reset(self, seed=None, options=None):
        self.resets += 1
        return super().reset(self.resets)


gymnasium.register("Wearing-v0", Wearing)


def test_a_score_does_not_depend_on_the_networks_played_before():
    result = evotape.run("gym:Wearing-v0", population=4, generations=1, episodes=2)
    assert result.state.population.fitness.tolist() == [2.5] * 4


def test_the_largest_float_is_no_bound():
    most = np.finfo(np.float32).max
    policy = evotape.Policy(constant([0, 0.75]), Probe(spaces.Box(-most, most, (2,))))
    assert policy(0).tolist() == [-1, 0.5]


TINY = """
import gymnasium
class Tiny(gymnasium.Env):
    action_space = observation_space = gymnasium.spaces.Discrete(2)
    def __init__(self, pay):
        self.pay = pay
    def reset(self, seed=None, options=None):
        return 0, {}
    def step(self, action):
        return 0, self.pay * action, True, False, {}
gymnasium.register("Tiny-v0", f"{__name__}:Tiny", kwargs={"pay": 2.0})
"""


def test_a_module_in_the_current_folder_is_found():
    Path("tiny_env.py").write_text(TINY)
    result = evotape.run("gym:tiny_env:Tiny-v0", seed=1, population=8, generations=1, workers=2)
    assert result.best_fitness == 2


def test_an_environment_of_the_script_reaches_workers_and_is_known_by_its_kwargs(monkeypatch):
    monkeypatch.setitem(gymnasium.registry, "Own-v0", None)
    options = {"population": 4, "generations": 2, "out": "s"}

    def register(bonus):
        del gymnasium.registry["Own-v0"]
        gymnasium.register("Own-v0", Own, kwargs={"bonus": bonus})

    class Own(gymnasium.Env):
        action_space = observation_space = spaces.Discrete(2)

        def __init__(self, bonus):
            self.bonus = bonus

        def reset(self, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, float(action), True, False, {"bonus": self.bonus}

    register(1)
    swept = evotape.sweep("gym:Own-v0", seeds="0..1", workers=2, **options)
    assert (
        swept.runs[1].digest == evotape.run("gym:Own-v0", seed=1, **options | {"out": "a"}).digest
    )
    register(2)
    with pytest.raises(evotape.SettingError, match="kwargs has changed"):
        evotape.sweep("gym:Own-v0", seeds="0..2", **options)


def test_repeats_that_are_played_together_score_as_they_would_alone(monkeypatch):
    options = {"seed": 1, "population": 12, "generations": 4, "keep_going": True, "record": False}
    together = evotape.run("gym:CartPole-v1", **options)
    monkeypatch.setattr(gym, "_TOGETHER_FROM", 10**9)
    alone = evotape.run("gym:CartPole-v1", **options)
    assert (together.digest, together.report) == (alone.digest, alone.report)
