"""The evolution strategy, set up for rewards that are mostly noise."""

import warnings

import numpy as np

from ...kernel.numeric.arrays import Array
from ...replay.optional import import_extra

_PACE = 0.6  # of the mean; with a thousand weights, a faster one would mostly follow noise
_PULL = 0.035  # toward the start, each round, so that only a weight with a steady effect moves


class Search:
    """pycma's strategy with mirrored pairs, and every candidate weighed by its rank.

    Its step size and covariance stay fixed, as noise would shrink them.
    """

    def __init__(self, size: int, candidates: int, seed: int) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # it warns on import that it cannot plot
            cma = import_extra("cma", "train")
        random = np.random.default_rng([seed, size])
        options = {
            "CMA_recombination_weights": list(range(candidates - 1, -1, -1)),
            "CMA_mirrors": candidates // 2,
            "CMA_mirrormethod": 0,
            "CMA_cmean": _PACE,
            "CMA_on": 0,
            "CMA_diagonal": True,
            "AdaptSigma": False,
            "randn": lambda *shape: random.standard_normal(shape),
            "seed": np.nan,  # leave NumPy's global generator alone
            "verbose": -9,
        }
        self._strategy = cma.CMAEvolutionStrategy(np.zeros(size), 1.0, options)
        self._means = [np.zeros(size)]

    def ask(self) -> list[Array]:
        return self._strategy.ask()  # type: ignore[no-any-return]

    def tell(self, points: list[Array], rewards: list[float]) -> None:
        self._strategy.tell(points, [-reward for reward in rewards])
        self._strategy.mean -= self._strategy.mean.clip(-_PULL, _PULL)
        self._means.append(self._strategy.mean.copy())

    @property
    def answer(self) -> Array:
        """The average over the later half of the rounds, which is steadier than the last."""
        return np.mean(self._means[len(self._means) // 2 :], axis=0)  # type: ignore[no-any-return]
