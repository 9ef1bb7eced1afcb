"""neat-python's interface over evotape: `from evotape import neat` in place of `import neat`."""

import sys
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

# neat-python has those four classes in modules of their own.
reproduction = stagnation = config
for _name in ("reproduction", "stagnation"):
    sys.modules[f"{__name__}.{_name}"] = config
for _name in ("feed_forward", "recurrent"):
    sys.modules[f"{nn.__name__}.{_name}"] = vars(nn)[_name] = nn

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
