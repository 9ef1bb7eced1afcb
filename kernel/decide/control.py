"""A controller's actions, checked and turned into events."""

import numpy as np

from ..codes import PARAMETER_MAX, Parameter
from ..errors import SettingError, unknown
from ..events import NOBODY, ParameterSet
from ..setting_fields import number
from ..state import State
from .plugins import Action, Controller


def consult(state: State, controller: Controller) -> ParameterSet | None:
    """If it sets a rate twice, the later value stands."""
    try:
        values = dict(_checked(state, Action(*each)) for each in controller.function(state) or ())
    except Exception as error:
        error.add_note(f"in the controller {controller.name}, in generation {state.generation}")
        raise
    if not values:
        return None
    species_ids, parameters = np.array(list(values)).T
    return ParameterSet(species_ids, parameters, np.array(list(values.values())))


def _checked(state: State, action: Action) -> tuple[tuple[int, int], float]:
    name, value, species_id = action
    if name not in Parameter.labels():
        raise unknown("parameter", name, Parameter.labels())
    if species_id is not None and species_id not in state.species["id"]:
        raise SettingError(f"there is no living species {species_id}")
    parameter = Parameter[name.upper()]
    value = np.nan if value is None else number(0, PARAMETER_MAX[parameter])(name, value)
    return (NOBODY if species_id is None else int(species_id), parameter), value
