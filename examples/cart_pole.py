"""A Gymnasium environment: evolve an agent, and let it play. Needs the gym extra."""

import gymnasium

import evotape

result = evotape.run("gym:CartPole-v1", seed=1)

environment = gymnasium.make("CartPole-v1")  # add render_mode="human" to watch
agent = evotape.Policy(result.champion, environment)
observation, _ = environment.reset(seed=2027)
total, is_over = 0.0, False
while not is_over:
    observation, reward, ended, cut, _ = environment.step(agent(observation))
    total, is_over = total + reward, ended or cut
print(f"solved: {result.solved}; a new episode returns {total}")
