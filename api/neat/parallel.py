"""Scoring genomes one by one, on other processes or threads."""

import multiprocessing
import multiprocessing.pool
import random
from collections.abc import Callable, Iterable
from typing import Any, Self

from evotape.neat.genome import DefaultGenome

Score = Callable[[DefaultGenome, Any], Any]


def _score(function: Score, seed: int | None, genome: DefaultGenome, config: Any) -> Any:
    if seed is not None:
        random.seed(seed + genome.key)
    return function(genome, config)


class ParallelEvaluator:
    """It uses multiprocessing, as neat-python does, so that workers see the same globals."""

    _make_pool: Any = staticmethod(multiprocessing.Pool)

    def __init__(
        self,
        num_workers: int,
        eval_function: Score,
        timeout: float | None = None,
        initializer: Callable[..., None] | None = None,
        initargs: Iterable[Any] = (),
        maxtasksperchild: int | None = None,
        seed: int | None = None,
    ) -> None:
        self.num_workers, self.eval_function = num_workers, eval_function
        self.timeout, self.seed = timeout, seed
        limit = () if maxtasksperchild is None else (maxtasksperchild,)
        self.pool = self._make_pool(num_workers, initializer, initargs, *limit)

    def evaluate(self, genomes: Iterable[tuple[int, DefaultGenome]], config: Any) -> None:
        jobs = [
            (genome, self.pool.apply_async(_score, (self.eval_function, self.seed, genome, config)))
            for _, genome in genomes
        ]
        for genome, job in jobs:
            genome.fitness = job.get(self.timeout)

    def close(self) -> None:
        self.pool.terminate()

    stop = close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if hasattr(self, "pool"):
            self.close()


class ThreadedEvaluator(ParallelEvaluator):
    _make_pool = multiprocessing.pool.ThreadPool
