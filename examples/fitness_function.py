"""A fitness function of your own: fit a curve on fresh points each generation.

python examples/fitness_function.py
evotape run examples/fitness_function.py:fitness --inputs 1 --outputs 1 --minimise --goal 0.001
"""

import numpy as np

import evotape


def fitness(network: evotape.Network, seed: int) -> dict[str, float]:
    x = np.random.default_rng(seed).uniform(-2, 2, (50, 1))
    errors = network.activate(x) - 1 / (1 + x**2)
    return {"fitness": np.mean(errors**2), "worst_error": np.abs(errors).max()}


if __name__ == "__main__":
    result = evotape.run(fitness, inputs=1, outputs=1, minimise=True, goal=0.001, seed=1)
    print(f"solved: {result.solved}; f(1) = {result.champion.activate([1])[0]:.2f}")
    print(evotape.sql("select min(value) from metrics where name = 'worst_error'", result.path))
