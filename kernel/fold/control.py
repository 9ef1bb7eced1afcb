"""A controller's weights, its steps, and the parameters that it sets."""

from typing import NamedTuple, TypeAlias

import numpy as np

from .. import limits
from ..batch import TEXT, batch_class, column
from ..codes import NOBODY, Parameter, Role
from ..errors import require
from ..numeric.arrays import Array, copy_of, frozen, within
from ..numeric.jit import unchecked
from ..state import Phase, State, species_row
from .event import OPENING, Changes, Event, StageRecord, Tables, evolved, with_part
from .parameters import check_parameters
from .species import species_rows

Channel: TypeAlias = tuple[Role, str]  # what one number in a step stands for


@batch_class
class ControllerInstalled(Event):
    """It takes over with no memory, and all parameters unset. The first row is its name alone."""

    kind = "controller_installed"
    name: Array = column(TEXT)
    length: Array = column("int32")
    weight: Array = column("float64", listed=True)

    follows, leads_to = OPENING, Phase.OPENED

    def check_against(self, state: State) -> None:
        require(len(self) and np.isfinite(self.weight).all(), "a controller is impossible")

    def changes(self, state: State) -> Changes:
        species = copy_of(state.species)
        species["parameters"] = np.nan
        control = Control(self, state.part(Control).channels)
        unset = {"parameters": State().parameters, "species": frozen(species)}
        return with_part(state, control) | unset


@batch_class
class ChannelNamed(Event):
    """The numbers in a controller's steps go by channel. Channels are numbered as they come."""

    kind = "channel_named"
    role: Array = column("uint8", Role)
    name: Array = column(TEXT)

    follows = (Phase.REVIEWED,)

    def changes(self, state: State) -> Changes:
        control = state.part(Control)
        return with_part(state, control._replace(channels=self.after(control.channels)))

    def after(self, channels: tuple[Channel, ...]) -> tuple[Channel, ...]:
        """All channels, given those that were named before."""
        channels += tuple(zip(map(Role, self.role.tolist()), self.name, strict=True))
        require(len(channels) <= limits.CHANNELS_MAX, f"over {limits.CHANNELS_MAX:,} channels")
        require(len(set(channels)) == len(channels), "a channel is named twice")
        return channels


@batch_class
class ControllerStepped(Event):
    """What a controller saw, kept in mind and chose."""

    kind = "controller_stepped"
    species_id: Array = column("int32")  # NOBODY for the whole population
    reward: Array = column("float64")
    length: Array = column("int32")
    channel: Array = column("int32", listed=True)
    value: Array = column("float64", listed=True)

    follows = (Phase.REVIEWED,)

    def check_against(self, state: State) -> None:
        require(within(self.channel, 0, len(state.part(Control).channels)), "no such channel")
        require(within(self.species_id, NOBODY, state.species_founded), "no such species")

    def changes(self, state: State) -> Changes:
        installed, channels, _ = state.part(Control)
        return with_part(state, Control(installed, channels, self))


@batch_class
class ParameterSet(Event):
    kind = "parameter_set"
    species_id: Array = column("int32")  # NOBODY sets the global value
    parameter: Array = column("uint8", Parameter)
    value: Array = column("float64")  # NaN unsets it

    follows = (Phase.REVIEWED,)

    def check_against(self, state: State) -> None:
        check_parameters(self.parameter, self.value)
        species_rows(state, self.species_id[self.species_id != NOBODY])

    def changes(self, state: State) -> Changes:
        parameters, species = state.parameters.copy(), copy_of(state.species)
        _set_parameters(self.species_id, self.parameter, self.value, parameters, species)
        return {"parameters": frozen(parameters), "species": frozen(species)}


@unchecked
def _set_parameters(
    species_ids: Array, names: Array, values: Array, parameters: Array, species: Array
) -> None:
    """Write each value into the global `parameters`, or into those of its species."""
    for at in range(len(names)):
        if species_ids[at] == NOBODY:
            parameters[names[at]] = values[at]
        else:
            species[species_row(species, species_ids[at])].parameters[names[at]] = values[at]


_NO_CONTROLLER = ControllerInstalled(np.array(["none"], object), np.zeros(1), np.empty(0))


class Control(NamedTuple):
    """This stage's own state."""

    installed: ControllerInstalled = _NO_CONTROLLER
    channels: tuple[Channel, ...] = ()
    last_step: ControllerStepped = ControllerStepped.of_rows([])  # all that it remembers


def _tabulate(state: State) -> Tables:
    installed, channels, last_step = state.part(Control)
    return {
        "controller_installed": installed,
        "channel_named": ChannelNamed.of_rows(channels),
        "controller_stepped": last_step,
    }


def _restore(state: State, tables: Tables) -> Changes:
    installed = tables["controller_installed"] or Control().installed
    control = Control(installed, tables["channel_named"].after(()), tables["controller_stepped"])
    changes = with_part(state, control)
    for batch in (installed, control.last_step):
        batch.check_against(evolved(state, changes))
    return changes


RECORD = StageRecord(
    (ControllerInstalled, ChannelNamed, ControllerStepped, ParameterSet),
    {each.kind: each for each in (ControllerInstalled, ChannelNamed, ControllerStepped)},
    _tabulate,
    _restore,
)
