"""What every stage may read besides the state: the settings, and the facts of the task."""

import functools
import math
from collections.abc import Collection

import numpy as np

from ..codes import LEARNED, Parameter, Recurrence
from ..errors import SettingError
from ..formats.network_json import SavedNetwork
from ..genes.formulas import Formulas
from ..numeric.arrays import Array
from ..numeric.jit import unchecked
from ..numeric.records import as_array
from ..settings.schema import Settings
from ..state import Setup, State
from ..task import Facts


class Rules:
    """It never changes. Other settings make other rules."""

    def __init__(
        self,
        settings: Settings,
        facts: Facts,
        founder: SavedNetwork | None,
        formulas: Formulas,
        steered: Collection[str] = (),
    ) -> None:
        """`steered` has the parameters that the run's controller may choose to set."""
        self.settings, self.facts = settings, facts
        #: The network that generation 0 copies, if the run starts from one.
        self.founder = founder
        #: The run's own activations, in the order of their codes.
        self.formulas = formulas
        self.setup = Setup(facts.inputs, facts.outputs, facts.minimise, self._recurrence())
        self.output_defaults = facts.output_defaults
        #: These sections of the settings, as compiled code takes them.
        self.breeding, self.species = as_array(settings.breeding), as_array(settings.species)
        #: For each Parameter, whether a controller may set it.
        self.is_free = np.array([name not in settings.pinned for name in Parameter.labels()])
        self.needs_measures = settings.search in ("novelty", "map-elites")
        self.size_is_objective = settings.archive.size_objective or facts.has_gradient
        self._steered = {*steered} - {*settings.pinned}
        given = [getattr(settings, name, np.nan) for name in Parameter.labels()]
        self._given_rates = np.array([given], np.float64)

    @functools.cached_property
    def measure_ranges(self) -> Array:
        """A row for each measure of a map, with its least and its most."""
        low, high = self.settings.archive.low, self.settings.archive.high
        if len(low) != len(high) or not (low or self.facts.measure_ranges):
            raise SettingError(
                "a map needs the range of each measure, as in "
                "--set archive.low=0,0 --set archive.high=1,5"
            )
        pairs = list(zip(low, high, strict=True)) or self.facts.measure_ranges
        ranges = np.array(pairs, np.float64)
        if not (ranges[:, 0] < ranges[:, 1]).all():
            raise SettingError("each of archive.low must be below its archive.high")
        return ranges

    def rates(self, state: State) -> Array:
        """A row of Parameters for each living species.

        A pinned one is the setting. Any other is the species' own value, or else the global one, or
        else the setting. One that is no setting, such as favour, is NaN until a controller sets it.
        """
        rates = self._given_rates.repeat(len(state.species), 0)
        if self.settings.controller != "none":
            _override(rates, self.is_free, state.parameters, state.species)
        return rates

    def population(self, state: State) -> int:
        """The size of the next generation."""
        if "population" not in self._steered:
            return self.settings.population
        if self.settings.controller not in LEARNED:
            return max(round(self.for_all(state, Parameter.POPULATION)), 1)
        if state.generation < 0:
            return self.settings.start.population
        # An elite, a centre and pairs of samples make an even number, with no child left over.
        return 2 * max(round(self.for_all(state, Parameter.POPULATION) / 2), 1)

    def output_gain(self, state: State) -> float:
        """That for the generation just born."""
        if self.facts.linear_outputs:
            return 1.0
        if "output_gain" not in self._steered:
            return self.settings.output_gain
        if state.generation == 0 and self.settings.controller in LEARNED:
            return self.settings.start.output_gain
        return max(self.for_all(state, Parameter.OUTPUT_GAIN), 0.001)

    def may_use(self, parameter: str) -> bool:
        """Whether this parameter can ever be above 0, so that the run needs its stage."""
        return bool(getattr(self.settings, parameter)) or parameter in self._steered

    def for_all(self, state: State, parameter: Parameter) -> float:
        """A parameter that no species has for itself: a controller's value, or else the setting."""
        chosen = state.parameters.item(parameter)
        is_chosen = self.is_free[parameter] and not math.isnan(chosen)
        return float(chosen if is_chosen else self._given_rates[0, parameter])

    def _recurrence(self) -> Recurrence:
        choice = self.settings.constraints.recurrence
        if choice == "auto":
            return Recurrence.ORDERED if self.facts.needs_memory else Recurrence.NONE
        return Recurrence[choice.upper()]


@unchecked
def _override(rates: Array, is_free: Array, parameters: Array, species: Array) -> None:
    """Replace the rates that a controller has set, for all species or for one."""
    for row in range(len(species)):
        for at in range(len(parameters)):
            own = species[row].parameters[at]
            value = parameters[at] if np.isnan(own) else own
            if is_free[at] and not np.isnan(value):
                rates[row, at] = value
