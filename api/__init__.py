"""Evolve neural networks, and keep every decision on a tape that replays and answers SQL."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import neat as neat
    from . import replay as replay
    from .analysis.compare import Comparison as Comparison
    from .analysis.compare import compare as compare
    from .analysis.database import connect as connect
    from .analysis.database import sql as sql
    from .analysis.report.page import report as report
    from .experiments.evolution import Evolution as Evolution
    from .experiments.gym_task import Policy as Policy
    from .experiments.launch import fork as fork
    from .experiments.launch import resume as resume
    from .experiments.launch import run as run
    from .experiments.launch import verify as verify
    from .experiments.saved import load as load
    from .experiments.saved import predict as predict
    from .experiments.sweep import sweep as sweep
    from .experiments.training.trainer import train as train
    from .explaining import explain as explain
    from .exporting import export as export
    from .kernel.control.own import Action as Action
    from .kernel.control.own import View as View
    from .kernel.control.own import controller as controller
    from .kernel.decide.editor import GenomeEditor as GenomeEditor
    from .kernel.decide.plugins import operator as operator
    from .kernel.errors import EvotapeError as EvotapeError
    from .kernel.errors import SettingError as SettingError
    from .kernel.errors import TapeError as TapeError
    from .kernel.genes import Genome as Genome
    from .kernel.networks.network import Network as Network
    from .kernel.networks.network import Networks as Networks
    from .kernel.networks.substrate import Substrate as Substrate
    from .kernel.rng import Random as Random
    from .kernel.settings import Settings as Settings
    from .kernel.snapshot import state_digest as state_digest
    from .kernel.state import State as State
    from .kernel.task import Actuator as Actuator
    from .kernel.task import Facts as Facts
    from .kernel.task import Scores as Scores
    from .kernel.task import Sensor as Sensor
    from .replay.difference import diff as diff
    from .replay.info import info as info
    from .replay.result import Result as Result
    from .replay.salvage import salvage as salvage
    from .replay.tape import Tape as Tape
    from .replay.tape import UnfinishedTapeWarning as UnfinishedTapeWarning
    from .replay.tape import open as open

# Each name is imported when it is first used, so `import evotape` costs next to nothing.
_NAMES = {
    "analysis.compare": "Comparison compare",
    "analysis.database": "connect sql",
    "analysis.report.page": "report",
    "experiments.evolution": "Evolution",
    "experiments.gym_task": "Policy",
    "experiments.saved": "load predict",
    "experiments.launch": "fork resume run verify",
    "experiments.sweep": "sweep",
    "experiments.training.trainer": "train",
    "explaining": "explain",
    "exporting": "export",
    "kernel.control.own": "Action View controller",
    "kernel.decide.editor": "GenomeEditor",
    "kernel.decide.plugins": "operator",
    "kernel.errors": "EvotapeError SettingError TapeError",
    "kernel.genes": "Genome",
    "kernel.networks.network": "Network Networks",
    "kernel.networks.substrate": "Substrate",
    "kernel.rng": "Random",
    "kernel.settings": "Settings",
    "kernel.snapshot": "state_digest",
    "kernel.state": "State",
    "kernel.task": "Actuator Facts Scores Sensor",
    "replay.difference": "diff",
    "replay.info": "info",
    "replay.result": "Result",
    "replay.salvage": "salvage",
    "replay.tape": "Tape UnfinishedTapeWarning open",
}
_PACKAGES = ("neat", "replay")
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f".{name}", __name__)
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_PACKAGES])
