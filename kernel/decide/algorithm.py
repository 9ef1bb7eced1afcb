"""Choosing a run's stages, once, from its settings and the user's plugins."""

from collections.abc import Sequence
from typing import TypeVar

from ..errors import SettingError, not_loaded
from ..formats.network_json import SavedNetwork
from ..settings.schema import Settings
from ..task import Facts
from .champion import choose_champion
from .control.learned import LEARNED, Learned
from .control.user import Controller, OwnControl
from .control.weights import Weights, installation
from .crossover import cross_aligned
from .evaluation import evaluate_once
from .hill_climbing import climb
from .mutation.draw_one import DrawOne
from .mutation.operators import BUILT_IN, operator_table
from .mutation.per_gene import PerGene
from .mutation.stage import Mutation
from .plugins.declaring import Operator, Plugin
from .plugins.operators import WithOwnOperators
from .rules import Rules
from .selection.allotment import allot
from .selection.parents import select_by_truncation
from .selection.ranking import by_fitness
from .species.assignment import speciate_by_distance
from .stages import Mutator, Stages, Steerer

Kind = TypeVar("Kind", bound=Plugin)


class Algorithm:
    """All that decides a run, apart from its state and its seed."""

    def __init__(
        self,
        settings: Settings,
        facts: Facts,
        plugins: Sequence[Plugin] = (),
        founder: SavedNetwork | None = None,
        weights: Weights | None = None,
    ) -> None:
        _check_names(plugins)
        self.settings, self.facts, self.founder = settings, facts, founder
        self.plugins, self.weights = plugins, weights
        self.rules = Rules(settings, facts, founder)
        self.installed = installation(settings.controller, weights or {})
        self.stages = Stages(
            ranking=by_fitness,
            allotment=allot,
            selection=select_by_truncation,
            crossover=cross_aligned,
            mutation=self._mutation(),
            evaluation=[evaluate_once, climb] if settings.exoself.enabled else [evaluate_once],
            speciation=speciate_by_distance,
            champion=choose_champion,
            control=self._controller(),
        )

    def with_settings(self, settings: Settings) -> "Algorithm":
        return Algorithm(settings, self.facts, self.plugins, self.founder, self.weights)

    def _own(self, kind: type[Kind]) -> dict[str, Kind]:
        """The user's plugins of one kind, by name."""
        by_name = {plugin.name: plugin for plugin in self.plugins if isinstance(plugin, kind)}
        return dict(sorted(by_name.items()))

    def _mutation(self) -> Mutator:
        own = self._own(Operator)
        table = operator_table(self.settings, {name: each.group for name, each in own.items()})
        scheme = PerGene if self.settings.genewise.enabled else DrawOne
        mutation = Mutation(self.rules, scheme(self.rules, table), (*BUILT_IN, *own))
        return WithOwnOperators(mutation, own) if own else mutation

    def _controller(self) -> Steerer | None:
        name, own = self.settings.controller, self._own(Controller)
        if name == "none":
            return None
        if name in own:
            return OwnControl(own[name])
        if name in LEARNED and self.weights:
            return Learned(self.weights)
        raise not_loaded("controller", name, ["none", "liquid", "conglomerate", *own])


def with_plugins(settings: Settings, plugins: Sequence[Plugin]) -> Settings:
    """`settings` with a weight for each of the user's operators that has none."""
    weights = {
        f"constraints.operators.{plugin.name}": plugin.weight
        for plugin in plugins
        if isinstance(plugin, Operator) and plugin.name not in settings.constraints.operators
    }
    return settings.changed(weights)


def _check_names(plugins: Sequence[Plugin]) -> None:
    taken = {*BUILT_IN, "none", *LEARNED}
    for plugin in plugins:
        if not plugin.name.isidentifier():
            raise SettingError(f"a plugin must be a function with a name, not {plugin.name}")
        if plugin.name in taken:
            raise SettingError(f"the name {plugin.name!r} is taken; rename the plugin's function")
        taken.add(plugin.name)
