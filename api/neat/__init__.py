"""neat-python's interface over evotape: `from evotape import neat` in place of `import neat`."""

from typing import NoReturn

from evotape.kernel.errors import SettingError
from evotape.neat import (
    checkpoint,
    config,
    export,
    genome,
    math_util,
    nn,
    parallel,
    population,
    reporting,
    species,
    statistics,
)
from evotape.neat.checkpoint import Checkpointer
from evotape.neat.config import Config, DefaultReproduction, DefaultStagnation
from evotape.neat.genome import DefaultGenome
from evotape.neat.parallel import ParallelEvaluator, ThreadedEvaluator
from evotape.neat.population import CompleteExtinctionException, Population
from evotape.neat.reporting import BaseReporter, StdOutReporter
from evotape.neat.species import DefaultSpeciesSet
from evotape.neat.statistics import StatisticsReporter

reproduction = stagnation = config  # where neat-python has those two classes

__all__ = [
    "BaseReporter",
    "Checkpointer",
    "CompleteExtinctionException",
    "Config",
    "DefaultGenome",
    "DefaultReproduction",
    "DefaultSpeciesSet",
    "DefaultStagnation",
    "ParallelEvaluator",
    "Population",
    "StatisticsReporter",
    "StdOutReporter",
    "ThreadedEvaluator",
    "checkpoint",
    "config",
    "export",
    "genome",
    "math_util",
    "nn",
    "parallel",
    "population",
    "reporting",
    "reproduction",
    "species",
    "stagnation",
    "statistics",
]
_UNSUPPORTED = {
    *("iznn", "ctrnn", "genes", "attributes", "activations", "aggregations", "graphs"),
    *("distributed", "DistributedEvaluator", "DefaultNodeGene", "DefaultConnectionGene"),
    *("innovation", "InnovationTracker"),
}


class UnsupportedError(SettingError, AttributeError):
    """A part of neat-python that evotape does not have."""


def __getattr__(name: str) -> NoReturn:
    if name in _UNSUPPORTED:
        raise UnsupportedError(f"neat.{name} is not supported by evotape")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
