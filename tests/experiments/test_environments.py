"""Environments from factories, kwargs and wrappers, and scoring a genome anew."""

import functools
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import evotape
from evotape.cli import execute
from evotape.experiments.problems import gym

gymnasium = pytest.importorskip("gymnasium")
QUICK = {"seed": 1, "generations": 3, "population": 6}
SHORT = {"g": 5.0, "max_episode_steps": 20}


def short_pendulum():
    return evotape.Environment("Pendulum-v1", **SHORT)


def test_every_way_to_give_an_environment_makes_the_same_run():
    limit = functools.partial(gymnasium.wrappers.TimeLimit, max_episode_steps=20)
    Path("made.py").write_text(
        "import evotape, gymnasium\n"
        f"def make():\n    return gymnasium.make('Pendulum-v1', **{SHORT})\n"
        "task = evotape.Environment(make)\n"
    )
    expected = evotape.run(short_pendulum(), **QUICK).digest
    for task, options in (
        ("gym:Pendulum-v1", {"env": ["g=5.0", "max_episode_steps=20"]}),
        (evotape.Environment("Pendulum-v1", g=5.0, wrappers=[limit]), {}),
        (evotape.Environment(lambda: gymnasium.make("Pendulum-v1", **SHORT)), {"workers": 2}),
        ("made.py:task", {"workers": 2}),
    ):
        assert evotape.run(task, **QUICK | options).digest == expected
    assert evotape.run("gym:Pendulum-v1", env=SHORT | {"g": 9.0}, **QUICK).digest != expected


def test_plain_kwargs_are_on_the_tape_and_a_factory_must_be_given_again():
    whole = evotape.run(short_pendulum(), **QUICK | {"generations": 4})
    factory = evotape.Environment(gymnasium.make, id="Pendulum-v1", **SHORT)
    for name, task in (("a", short_pendulum()), ("b", factory)):
        evotape.run(task, out=f"{name}.tape", **QUICK)
    with pytest.raises(evotape.SettingError, match="--task"):
        evotape.resume("b.tape", generations=4)
    assert evotape.resume("a.tape", generations=4).digest == whole.digest
    assert evotape.resume("b.tape", task=factory, generations=4).digest == whole.digest
    options = {"seeds": "1..2", "generations": 4, "population": 6, "out": "s"}
    with ThreadPoolExecutor(2) as threads:
        assert evotape.sweep(factory, executor=threads, **options).runs[0].digest == whole.digest
    with pytest.raises(evotape.SettingError, match="kwargs has changed"):
        evotape.sweep(evotape.Environment(gymnasium.make, id="Pendulum-v1"), **options)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gymnasium.make("CartPole-v1"), r"as evotape.Environment\(id\)"),
        (lambda: lambda: gymnasium.make("CartPole-v1"), r"evotape.Environment\(function\)"),
        (lambda: evotape.Environment(gymnasium.make("CartPole-v1")), "an environment of its own"),
        (lambda: evotape.Environment(list), "no gymnasium.Env"),
        (lambda: evotape.Environment("CartPole-v1", gravity=1), "gravity"),
    ],
)
def test_a_wrong_environment_is_told_the_right_way(make, message):
    with pytest.raises(evotape.SettingError, match=message):
        evotape.run(make())


class Torque(gymnasium.spaces.Box):
    pass


class Drift(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(-99, 99, (1,)), Torque(-1, 1, (1,))

    def __init__(self, bias=0):
        pass

    def reset(self, seed=None, options=None):
        self.at, self.steps = np.float32([seed % 9 + 40]), 0
        return self.at, {}

    def step(self, action):
        self.at, self.steps = self.at + action, self.steps + 1
        return self.at, -abs(self.at[0] - 44), self.steps == 5, False, {}


class Drifts(gymnasium.vector.VectorEnv):
    def __init__(self, num_envs, bias=0):
        self.num_envs, self.bias = num_envs, bias
        self.metadata = {"autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP}

    def reset(self, seed=None, options=None):
        self.at, self.steps = np.float32(seed)[:, None], np.zeros(len(seed))
        self.at[:, 0] = np.array(seed) % 9 + 40
        return self.at, {}

    def step(self, actions):
        self.at, self.steps = self.at + actions + self.bias, self.steps + 1
        return self.at, -abs(self.at[:, 0] - 44), self.steps == 5, self.steps < 0, {}


gymnasium.register("Drift-v0", Drift, vector_entry_point=Drifts)


@pytest.mark.parametrize("bias", [0, 1])
def test_a_vector_form_is_used_only_if_it_gives_the_same_episodes(bias, monkeypatch):
    played, play = [], gym.VectorForm.play
    monkeypatch.setattr(gym.VectorForm, "play", lambda *given: played.append(1) or play(*given))
    task, options = evotape.Environment("Drift-v0", bias=bias), QUICK | {"population": 40}
    assert (
        evotape.run(task, **options).digest
        == evotape.run(evotape.Environment(Drift), **options).digest
    )
    assert bool(played) == (bias == 0)


def test_evaluate_plays_fresh_episodes_of_any_genome(capfd):
    result = evotape.run(short_pendulum(), out="a.tape", episodes=2, **QUICK)
    found = evotape.evaluate("a.tape", episodes=30)
    assert found.genome_id == result.champion.genome_id and len(set(found.scores)) == 30
    assert (
        found.low < found.score == pytest.approx(np.mean(found.scores)) and found.score < found.high
    )
    assert execute(["evaluate", "a.tape", "--genome", "2", "--episodes", "5", "--json"]) == 0
    other = json.loads(capfd.readouterr().out)
    assert (other["genome_id"], other["count"]) == (2, 5) and other["scores"] != [*found.scores[:5]]


def test_evaluate_gives_a_function_fresh_seeds_and_refuses_what_does_not_apply():
    def fitness(network, seed):
        return seed % 10

    evotape.run(fitness, inputs=1, outputs=1, out="a.tape", **QUICK)
    found = evotape.evaluate("a.tape", task=fitness, episodes=400)
    assert found.low < 4.5 < found.high < found.low + 0.7
    for options, message in (
        ({"video": "a.gif"}, "only a Gymnasium"),
        ({"rows": "a.csv"}, "table"),
    ):
        with pytest.raises(evotape.SettingError, match=message):
            evotape.evaluate("a.tape", task=fitness, **options)


@pytest.mark.filterwarnings("ignore")  # of pygame's packaging, and imageio's pipes
@pytest.mark.parametrize("ending", ["gif", "mp4"])
def test_an_episode_is_shown_and_saved(ending, monkeypatch):
    imageio = pytest.importorskip("imageio.v2")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    task = evotape.Environment(lambda: gymnasium.make("Pendulum-v1", max_episode_steps=8))
    evotape.run(task, out="a.tape", **QUICK)
    evotape.evaluate("a.tape", task=task, episodes=2, video=f"a.{ending}", render=ending == "gif")
    frames = imageio.mimread(f"a.{ending}")
    assert len(frames) == 9 and not np.array_equal(frames[0], frames[-1])
