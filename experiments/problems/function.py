"""A task made of a user's fitness function."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np

from ...kernel.errors import SettingError
from ...kernel.limits import TEXT_MAX
from ...kernel.networks.network import Networks
from ...kernel.numeric.arrays import Array
from ...kernel.task import LISTS, Facts, Scores
from .scoring import unmasked
from .user_code import SourceFile

_FLOATS = {float, np.float64, np.float32}  # answers that need no closer look
_FLAGS = {bool, np.bool_}


@attrs.frozen
class FunctionTask:
    """`function(network)`, which also gets `seed` if it has a parameter of that name."""

    facts: Facts
    function: Callable[..., Any] | tuple[SourceFile, str]

    def load(self) -> Callable[..., Any]:
        function = self.function
        return function[0].function(function[1]) if isinstance(function, tuple) else function

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        function = functools.partial(self.load(), seed=seed) if self.facts.noisy else self.load()
        scores = Scores.blank(len(networks))
        fitness = scores.fitness.data  # which takes a number faster than the array does
        for at, network in enumerate(networks):
            try:
                answer = function(network)
            except SystemExit:
                raise SettingError(
                    f"{self.facts.name} exited on genome {network.genome_id}"
                ) from None
            except Exception as error:
                error.add_note(f"while {self.facts.name} was scoring genome {network.genome_id}")
                raise
            if type(answer) in _FLOATS:
                fitness[at] = answer
            elif _is_verdict(answer):
                fitness[at], scores.solved[at] = answer["fitness"], answer["solved"]
            else:
                read_answer(answer, network.genome_id, scores, at)
        return scores


def _is_verdict(answer: Any) -> bool:
    """Whether it is a plain fitness and `solved`, which need no closer look either."""
    return (
        type(answer) is dict
        and len(answer) == 2
        and type(answer.get("fitness")) in _FLOATS
        and type(answer.get("solved")) in _FLAGS
    )


def takes_seed(function: Callable[..., Any]) -> bool:
    return "seed" in inspect.signature(function).parameters


def read_answer(answer: Any, genome_id: int, scores: Scores, at: int) -> None:
    """A number, or a mapping of fitness, solved, validation, lists and other named numbers."""
    if type(answer) in _FLOATS:
        scores.fitness[at] = answer
        return
    named = dict(answer) if isinstance(answer, Mapping) else {"fitness": answer}
    if "fitness" not in named and _is_list(named.get("objectives")) and len(named["objectives"]):
        named["fitness"] = named["objectives"][0]
    if "fitness" not in named:
        raise SettingError(f"genome {genome_id} has no 'fitness' among {list(named)}")
    for key in LISTS if len(named) > 1 else ():
        if key in named and _is_list(named[key]):  # a single number of that name is a metric
            getattr(scores, key)[at] = _numbers(key, named.pop(key), genome_id)
    values = {name: _number(name, value, genome_id) for name, value in named.items()}
    scores.fitness[at] = values.pop("fitness")
    scores.solved[at] = values.pop("solved", 0.0) > 0
    scores.validation[at] = values.pop("validation", np.nan)
    if values:
        scores.metrics[at] = values


def _number(name: Any, value: Any, genome_id: int) -> float:
    if not isinstance(name, str) or len(name) > TEXT_MAX or not name.isprintable():
        raise SettingError(f"genome {genome_id} has a metric whose name is not text: {name!r:.80}")
    if type(value) in _FLOATS or type(value) in _FLAGS:
        return float(value)
    if isinstance(value, np.ndarray) and value.size == 1:
        # Such as the error of a network with one output. What lies under a mask is no score.
        value = np.nan if np.ma.is_masked(value) else value.item()
    # Text is refused even where float() would read it, as it is more likely a mistake.
    if hasattr(value, "__float__") and not isinstance(
        value, str | bytes | np.ndarray | np.complexfloating
    ):
        try:
            return float(value)
        except (TypeError, ValueError, OverflowError, RuntimeError):
            pass
    is_several = name == "fitness" and isinstance(value, tuple | list)
    hint = "; give several scores as {'objectives': [...]}" * is_several
    raise SettingError(
        f"the {name} of genome {genome_id} must be a number, not {value!r:.80}{hint}"
    )


def _numbers(name: str, values: Any, genome_id: int) -> Array:
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return np.array(unmasked(values, np.nan), np.float64).ravel()
    if not _FLOATS.issuperset(map(type, values)):
        values = [_number(name, value, genome_id) for value in values]
    return np.array(values, np.float64)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
