"""neat-python's interface over evotape: `from evotape import neat` in place of `import neat`."""

import sys
from typing import NoReturn

from evotape.neat import (
    activations,
    aggregations,
    checkpoint,
    config,
    ctrnn,
    export,
    genes,
    genome,
    graphs,
    math_util,
    nn,
    parallel,
    population,
    reporting,
    reproduction,
    species,
    stagnation,
    statistics,
)
from evotape.neat.checkpoint import Checkpointer
from evotape.neat.config import Config
from evotape.neat.genes import DefaultConnectionGene, DefaultNodeGene
from evotape.neat.genome import DefaultGenome
from evotape.neat.parallel import ParallelEvaluator, ThreadedEvaluator
from evotape.neat.population import CompleteExtinctionException, Population
from evotape.neat.reporting import BaseReporter, StdOutReporter
from evotape.neat.reproduction import DefaultReproduction
from evotape.neat.species import DefaultSpeciesSet
from evotape.neat.stagnation import DefaultStagnation
from evotape.neat.statistics import StatisticsReporter
from evotape.neat.unsupported import UnsupportedError

for _name in ("feed_forward", "recurrent"):
    sys.modules[f"{nn.__name__}.{_name}"] = vars(nn)[_name] = nn

__all__ = [
    "BaseReporter",
    "Checkpointer",
    "CompleteExtinctionException",
    "Config",
    "DefaultConnectionGene",
    "DefaultGenome",
    "DefaultNodeGene",
    "DefaultReproduction",
    "DefaultSpeciesSet",
    "DefaultStagnation",
    "ParallelEvaluator",
    "Population",
    "StatisticsReporter",
    "StdOutReporter",
    "ThreadedEvaluator",
    "activations",
    "aggregations",
    "checkpoint",
    "config",
    "ctrnn",
    "export",
    "genes",
    "genome",
    "graphs",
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
_UNSUPPORTED = "iznn gpu attributes distributed DistributedEvaluator innovation InnovationTracker"


def __getattr__(name: str) -> NoReturn:
    if name in _UNSUPPORTED.split():
        raise UnsupportedError(f"neat.{name} is not supported by evotape")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
