"""Choosing a run's stages, once, from its settings and the user's plugins."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ..codes import LEARNED
from ..errors import SettingError, not_loaded
from ..formats.network_json import SavedNetwork
from ..genes.formulas import Formula, Formulas
from ..settings.schema import Settings
from ..task import Facts
from .archives.map_elites import MapElites
from .archives.novelty import Novelty
from .archives.pareto import Pareto
from .archives.stage import Archiving, WithArchivedParents, by_archive
from .champion.held_out import choose_by_held_out_score
from .champion.repeats import notice_noise
from .champion.single_score import choose_by_single_score
from .control.learned import Learned
from .control.user import Controller, OwnControl
from .control.weights import Weights, installation
from .crossover import cross_aligned
from .descent import Descend
from .evaluation import evaluate_once, score_on_more_seeds
from .hill_climbing import climb
from .mutation.draw_one import DrawOne
from .mutation.operators import BUILT_IN, operator_table
from .mutation.per_gene import PerGene
from .mutation.stage import Mutation
from .plugins.declaring import Operator, OwnActivation, OwnStage, Plugin
from .plugins.operators import WithOwnOperators
from .plugins.stages import OwnCrossover, OwnRanking, OwnSelection, OwnSpeciation
from .restart import start_afresh_by_chance
from .rules import Rules
from .selection.allotment import allot
from .selection.lexicase import WithLexicase
from .selection.parents import select_by_truncation
from .selection.ranking import by_fitness
from .species.assignment import speciate_by_distance
from .stages import Archiver, Evaluator, Stages, Steerer
from .strategy.stage import Sampling
from .vetoes import UndoMutations

Kind = TypeVar("Kind", bound=Plugin)
#: For each key under `stages.`, the values that need no plugin.
_BUILT_IN_STAGES: dict[str, dict[str, Any]] = {
    "ranking": {"fitness": by_fitness},
    "selection": {"truncation": select_by_truncation},
    "crossover": {"aligned": cross_aligned},
    "speciation": {"distance": speciate_by_distance},
}


class Algorithm:
    """All that decides a run, apart from its state and its seed."""

    def __init__(
        self,
        settings: Settings,
        facts: Facts,
        plugins: Sequence[Plugin] = (),
        founder: SavedNetwork | None = None,
        weights: Weights | None = None,
        formulas: Formulas = (),
    ) -> None:
        """`formulas` are the activations that the run has defined so far."""
        _check_names(plugins)
        self.settings, self.facts, self.founder = settings, facts, founder
        self.plugins, self.weights = plugins, weights
        control = self._controller()
        steered = control.parameters if control else ()
        self.rules = Rules(settings, facts, founder, self._formulas(formulas), steered)
        self.installed = installation(settings.controller, weights or {})
        operators, mutation = self._own(Operator), self._mutation()
        held_out = settings.champion.held_out
        ranking, may_use = self._stage("ranking", OwnRanking), self.rules.may_use
        selection = self._stage("selection", OwnSelection)
        selection = WithLexicase(selection) if may_use("lexicase_share") else selection
        if archive := self._archive():
            ranking = by_archive if ranking is by_fitness else ranking
            selection = WithArchivedParents(selection)
        self.stages = Stages(
            restart=start_afresh_by_chance,
            ranking=ranking,
            allotment=allot,
            selection=selection,
            crossover=self._stage("crossover", functools.partial(OwnCrossover, mutation=mutation)),
            mutation=WithOwnOperators(mutation, operators) if operators else mutation,
            sampling=Sampling(self.rules, mutation) if may_use("strategy_share") else None,
            evaluation=self._evaluation(mutation),
            speciation=self._stage("speciation", OwnSpeciation),
            champion=choose_by_held_out_score if held_out else choose_by_single_score,
            archive=archive,
            control=control,
        )

    @property
    def arguments(self) -> tuple[Any, ...]:
        """Those that make another like it."""
        return (
            self.settings,
            self.facts,
            self.plugins,
            self.founder,
            self.weights,
            self.rules.formulas,
        )

    def with_settings(self, settings: Settings) -> "Algorithm":
        return Algorithm(settings, *self.arguments[1:])

    def _own(self, kind: type[Kind]) -> dict[str, Kind]:
        """The user's plugins of one kind, by name."""
        by_name = {plugin.name: plugin for plugin in self.plugins if isinstance(plugin, kind)}
        return dict(sorted(by_name.items()))

    def _stage(self, stage: str, adapt: Callable[[OwnStage], Any]) -> Any:
        """The one that the settings name: built in, or a user's behind the same protocol."""
        name, built_in = getattr(self.settings.stages, stage), _BUILT_IN_STAGES[stage]
        own = {key: each for key, each in self._own(OwnStage).items() if each.stage == stage}
        if name not in {**built_in, **own}:
            raise not_loaded(stage, name, {**built_in, **own})
        return adapt(own[name]) if name in own else built_in[name]

    def _formulas(self, defined: Formulas) -> Formulas:
        """A code lasts for the whole run, so new activations come after those that it has."""
        loaded = (plugin.formula for plugin in self._own(OwnActivation).values())
        by_name: dict[str, Formula] = {}
        for formula in (*(self.founder.formulas if self.founder else ()), *defined, *loaded):
            if by_name.setdefault(formula.name, formula) != formula:
                raise SettingError(
                    f"this run's neurons have another formula for the activation {formula.name}; "
                    "give the new one a name of its own"
                )
        return tuple(by_name.values())

    def _mutation(self) -> Mutation:
        own = self._own(Operator)
        table = operator_table(self.settings, {name: each.group for name, each in own.items()})
        scheme = PerGene if self.settings.genewise.enabled else DrawOne
        # The edits of a user's crossover are logged under its name, as an operator's are.
        names = (*BUILT_IN, *own, *self._own(OwnStage))
        return Mutation(self.rules, scheme(self.rules, table), names)

    def _evaluation(self, mutation: Mutation) -> list[Evaluator]:
        settings = self.settings
        if settings.descent_steps and not self.facts.has_gradient:
            raise SettingError(
                f"descent_steps needs a table, and {self.facts.name} has no gradient"
            )
        descends = self.rules.may_use("descent_steps") and self.facts.has_gradient
        stages: list[tuple[Evaluator, object]] = [
            (UndoMutations(mutation), True),
            (Descend(mutation), descends),
            (UndoMutations(mutation), descends),
            (evaluate_once, True),
            (notice_noise, settings.champion.held_out),
            (climb, settings.exoself.enabled),
            (score_on_more_seeds, settings.repeats > 1 or settings.controller != "none"),
        ]
        return [stage for stage, is_wanted in stages if is_wanted]

    def _archive(self) -> Archiver | None:
        if (search := self.settings.search) == "fitness":
            return None
        if search == "map-elites":
            return Archiving(MapElites(self.rules))
        return Archiving(Novelty() if search == "novelty" else Pareto())

    def _controller(self) -> Steerer | None:
        name, own = self.settings.controller, self._own(Controller)
        if name == "none":
            return None
        if name in own:
            return OwnControl(own[name], self.settings.controller_sees_search)
        if name in LEARNED and self.weights:
            return Learned(self.weights)
        raise not_loaded("controller", name, ["none", "liquid", "conglomerate", *own])


def _check_names(plugins: Sequence[Plugin]) -> None:
    taken = {*BUILT_IN, "none", "auto", *LEARNED}
    for plugin in plugins:
        if not plugin.name.isidentifier():
            raise SettingError(f"a plugin must be a function with a name, not {plugin.name}")
        is_stage = isinstance(plugin, OwnStage) and plugin.name in _BUILT_IN_STAGES[plugin.stage]
        if plugin.name in taken or is_stage:
            raise SettingError(f"the name {plugin.name!r} is taken; rename the plugin's function")
        taken.add(plugin.name)
