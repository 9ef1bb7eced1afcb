"""What the user brings to a generation. Like scores, these events are facts and not decisions."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..batch import is_same_batch
from ..errors import SettingError
from ..fold.activations import ActivationDefined
from ..fold.control import Control
from ..fold.event import Event
from ..fold.judging import JudgedAnew
from ..fold.run import RunStarted, Seeded, SettingChanged
from ..fold.species import ThresholdSet
from ..fold.vetoes import Vetoed
from ..state import Phase, Setup, State
from .algorithm import Algorithm


def given_events(
    state: State,
    algorithm: Algorithm,
    seed: int,
    changes: Mapping[str, Any],
    anew: JudgedAnew | None = None,
    vetoes: Sequence[Sequence[int]] = (),
) -> list[Event]:
    """The start of the run, and what is new, from the seed and the settings to the objective."""
    batches: list[Event] = []
    setup = algorithm.rules.setup
    if state.phase == Phase.BLANK:
        batches.append(RunStarted.of_rows([setup]))
    else:
        for name, was, now in zip(Setup._fields, state.setup, setup, strict=True):
            if was != now:
                old, new = (getattr(value, "name", str(value)).lower() for value in (was, now))
                raise SettingError(f"{name} cannot change during a run: it is {old}, not {new}")
    if batches or seed != state.seed:
        batches.append(Seeded(np.array([seed])))
    if changes:
        keys = sorted(changes)
        values = [json.dumps(changes[key]) for key in keys]
        batches.append(SettingChanged(np.array(keys, object), np.array(values, object)))
    if not is_same_batch(state.part(Control).installed, algorithm.installed):
        batches.append(algorithm.installed)
    if new := algorithm.rules.formulas[len(state.population.formulas) :]:
        batches.append(ActivationDefined.of(new))
    if "species.threshold" in changes:
        batches.append(ThresholdSet(np.array([changes["species.threshold"]])))
    if vetoes:
        batches.append(Vetoed.of_rows(vetoes))
    return [*batches, anew] if anew else batches
