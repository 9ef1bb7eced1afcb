"""Controllers that users write in plain Python."""

from collections.abc import Callable, Iterable
from numbers import Real
from typing import NamedTuple

import attrs
import numpy as np

from ...codes import NOBODY, PARAMETER_MAX, RUN_WIDE, Parameter, Role
from ...errors import SettingError, unknown
from ...fold.control import Control, ParameterSet
from ...limits import TEXT_MAX
from ...settings.checks import number
from ...state import State
from ..stages import Turn
from .channels import channels, numbered, stepped
from .inputs import INPUTS, LANDMARKS, SPECIES_INPUTS, SPECIES_LANDMARKS
from .observing import Memory, Observation, observe
from .search_inputs import SEARCH_INPUTS, SEARCH_LANDMARKS


class Action(NamedTuple):
    """A controller's choice of one parameter, for one species or for all. None unsets it."""

    parameter: str
    value: float | None
    species_id: int | None = None


@attrs.frozen
class View:
    """What a controller is shown after each generation."""

    state: State
    inputs: dict[str, float]  # those that the learned controllers see
    species: dict[int, dict[str, float]]  # the inputs of each living species
    memory: dict[str, float]  # its own to change; the tape keeps it for the next step


@attrs.frozen
class Controller:
    function: Callable[[View], Iterable[Action] | None]

    @property
    def name(self) -> str:
        return self.function.__name__


def controller(function: Callable[[View], Iterable[Action] | None]) -> Controller:
    """Make `function(view)`, which gives Actions after each generation, a controller."""
    return Controller(function)


_OWN = [*channels(Role.LANDMARK, LANDMARKS), *channels(Role.INPUT, [*INPUTS])]
_OF_SEARCH = [*channels(Role.LANDMARK, SEARCH_LANDMARKS), *channels(Role.INPUT, [*SEARCH_INPUTS])]
_OF_SPECIES = [
    *channels(Role.LANDMARK, SPECIES_LANDMARKS),
    *channels(Role.INPUT, [*SPECIES_INPUTS]),
]


@attrs.frozen
class OwnControl:
    """Steps a user's controller, and records it as a learned one is recorded."""

    controller: Controller
    sees_search: bool
    parameters = Parameter.labels()

    def __call__(self, turn: Turn) -> None:
        state, is_free = turn.state, turn.rules.is_free
        known = state.part(Control).channels
        observed = [*_OWN, *_OF_SEARCH * self.sees_search]
        landmarks = [each for each in observed if each[0] == Role.LANDMARK]
        names = [name for role, name in observed if role == Role.INPUT]
        _, marks = numbered(known, landmarks + _OF_SPECIES[:1])
        recalled, ids = Memory(marks[:-1], marks[-1:]), state.species["id"]
        seen = Observation.into(np.empty(len(landmarks)), np.empty(len(names)), recalled, len(ids))
        reward, rows = observe(turn, recalled, seen), seen.species_inputs.tolist()
        view = View(
            state,
            dict(zip(names, seen.inputs.tolist(), strict=True)),
            {
                i: dict(zip(SPECIES_INPUTS, r, strict=True))
                for i, r in zip(ids.tolist(), rows, strict=True)
            },
            _memory(state),
        )
        actions, memory = self._consult(view)
        outputs = {Parameter.labels()[p]: v for (i, p), v in actions.items() if i == NOBODY}
        own = [
            *observed,
            *channels(Role.HIDDEN, [*memory]),
            *channels(Role.OUTPUT, [*outputs]),
        ]
        named, numbers = numbered(known, own + _OF_SPECIES)
        plain = seen.remembered[: len(LANDMARKS)], seen.inputs[: len(INPUTS)]
        of_search = seen.remembered[len(LANDMARKS) :], seen.inputs[len(INPUTS) :]
        values = np.concatenate([*plain, *of_search, [*memory.values(), *outputs.values()]])
        species_values = np.hstack([seen.species_remembered, seen.species_inputs])
        turn.emit(*named, stepped(reward, numbers, values, ids, species_values))
        if free := {key: value for key, value in actions.items() if is_free[key[1]]}:
            owners, parameters = np.array(list(free)).T
            turn.emit(ParameterSet(owners, parameters, np.array(list(free.values()))))

    def _consult(self, view: View) -> tuple[dict[tuple[int, int], float], dict[str, float]]:
        """Its checked actions and memory. If it sets a parameter twice, the later value stands."""
        place = f"in the controller {self.controller.name}, in generation {view.state.generation}"
        try:
            given = self.controller.function(view) or ()
            listed = [given] if isinstance(given, Action) else list(given)
        except Exception as error:
            error.add_note(place)
            raise
        try:
            actions = dict(_checked(view.state, each) for each in listed)
            return actions, dict(sorted(map(_remembered, view.memory.items())))
        except SettingError as error:
            raise SettingError(f"{place}: {error}") from None


def _memory(state: State) -> dict[str, float]:
    _, known, last = state.part(Control)
    own = slice(last.length[0] if len(last) else 0)
    pairs = zip(last.channel[own].tolist(), last.value[own].tolist(), strict=True)
    return {known[at][1]: v for at, v in pairs if known[at][0] == Role.HIDDEN}


def _remembered(item: tuple[str, float]) -> tuple[str, float]:
    key, value = item
    if not (isinstance(key, str) and key.isprintable() and len(key) <= TEXT_MAX):
        raise SettingError(f"a key of the memory must be a name, not {key!r:.80}")
    if not isinstance(value, Real) or value != value:
        raise SettingError(f"memory[{key!r}] must be a number, not {value!r:.60}")
    return key, float(value)


def _checked(state: State, action: Action) -> tuple[tuple[int, int], float]:
    if not isinstance(action, Action):
        raise SettingError(f"a controller yields evotape.Action, not {action!r:.60}")
    name, value, species_id = action
    if name not in Parameter.labels():
        raise unknown("parameter", name, Parameter.labels())
    if species_id is not None and species_id not in state.species["id"]:
        raise SettingError(f"there is no living species {species_id}")
    if species_id is not None and name in RUN_WIDE:
        raise SettingError(f"{name} is for the whole run, and not for one species")
    parameter = Parameter[name.upper()]
    value = np.nan if value is None else number(0, PARAMETER_MAX[parameter])(name, value)
    return (NOBODY if species_id is None else int(species_id), parameter), value
