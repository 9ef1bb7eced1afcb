"""One generation, phase by phase. Each phase decides on the state that the one before folded."""

import json
from collections.abc import Callable, Generator, Iterable, Mapping
from typing import Any, TypeAlias, cast

import numpy as np

from .. import events
from ..arrays import Array
from ..batch import Batch, is_same_batch
from ..errors import SettingError
from ..fold import fold
from ..genes import Genes
from ..rng import Purpose, derive_key
from ..state import Phase, Setup, State, Tuning
from ..task import Question, Scores
from . import births, champion, editor, genewise, mutation, selection, speciation, tuning
from .bench import bench_events
from .rules import Rules

Asking: TypeAlias = Generator[Question, Scores, None]


def given_events(state: State, rules: Rules, seed: int, changes: Mapping[str, Any]) -> list[Batch]:
    """What the user brings to a generation: the start, a seed, settings or a controller."""
    batches: list[Batch] = []
    if state.phase == Phase.BLANK:
        batches.append(events.RunStarted(*(np.array([value]) for value in rules.setup)))
    else:
        for name, was, now in zip(Setup._fields, state.setup, rules.setup, strict=True):
            if was != now:
                old, new = (getattr(value, "name", str(value)).lower() for value in (was, now))
                raise SettingError(f"{name} cannot change during a run: it is {old}, not {new}")
    if batches or seed != state.seed:
        batches.append(events.Seeded(np.array([seed])))
    if changes:
        keys = sorted(changes)
        values = [json.dumps(changes[key]) for key in keys]
        batches.append(events.SettingChanged(np.array(keys, object), np.array(values, object)))
    if not is_same_batch(state.controller, rules.installed):
        batches.append(rules.installed)
    if "species.threshold" in changes:
        batches.append(events.ThresholdSet(np.array([changes["species.threshold"]])))
    return batches


class Generation:
    """The making of one generation. `watch` sees each batch before it is folded."""

    def __init__(
        self, state: State, rules: Rules, watch: Callable[[State, Batch], None] | None = None
    ) -> None:
        self.state = state
        self.batches: list[Batch] = []
        self._rules = rules
        self._watch = watch

    def play(self, given: Iterable[Batch] = ()) -> Asking:
        """Decide and fold it all, after the `given` events. Yields for the scores that it needs."""
        self._emit(*given)
        self._reproduce()
        yield from self._evaluate()
        self._emit(*speciation.speciate(self.state, self._rules))
        reviewed, leaders = speciation.review(self.state)
        self._emit(reviewed)
        self._emit(speciation.steer_threshold(self.state, self._rules))
        yield from self._find_champion(reviewed, leaders)
        if self._rules.controller:
            self._emit(*self._rules.controller.step(self.state, self._rules.is_free))
        self._emit(events.GenerationCommitted(np.array([self.state.generation])))

    def finish(self, judge: Callable[[Question], Scores], given: Iterable[Batch] = ()) -> State:
        """Play it through, with `judge` giving the scores."""
        questions = self.play(given)
        question = next(questions)
        while True:
            scores = judge(question)
            try:
                question = questions.send(scores)
            except StopIteration:
                return self.state

    def _emit(self, *batches: Batch | None) -> None:
        for batch in batches:
            if batch is not None:
                if self._watch:
                    self._watch(self.state, batch)
                self.state = fold(self.state, batch)
                self.batches.append(batch)

    def _reproduce(self) -> None:
        rules, is_genewise = self._rules, self._rules.settings.genewise.enabled
        if self.state.generation < 0:
            self._emit(births.found(rules))
            is_plain = not is_genewise or rules.founder
            bench = (mutation if is_plain else genewise).mutate_founders(self.state, rules)
        else:
            ranking = selection.rank(self.state, rules)
            ended, allotted, ranking = selection.allot(self.state, rules, ranking)
            self._emit(ended, allotted)
            self._emit(births.breed(self.state, rules, ranking))
            bench = (genewise if is_genewise else mutation).mutate_children(
                self.state, rules, ranking
            )
        self._emit(*bench_events(self.state, rules, bench))
        if rules.own_operators:
            bench = editor.apply_own_operators(self.state, rules, bench)
            self._emit(*bench_events(self.state, rules, bench))

    def _question(self, genes: Genes, indices: Array, attempt: int, purpose: Purpose) -> Question:
        state = self.state
        return Question(
            generation=state.generation,
            attempt=attempt,
            is_test=purpose == Purpose.TEST,
            seed=derive_key(state.seed, state.generation, purpose) >> 32,  # fits any generator
            genes=genes,
            indices=indices,
            first_id=state.population.first_id,
            setup=state.setup,
            output_defaults=self._rules.output_defaults,
        )

    def _evaluate(self) -> Asking:
        population = self.state.population
        question = self._question(population.genes, np.arange(len(population)), 0, Purpose.EPISODE)
        self._emit(_evaluated(self.state, question, (yield question)))
        while self._rules.settings.exoself.enabled and (
            tuned := tuning.propose(self.state, self._rules)
        ):
            self._emit(tuned)
            trial, indices = cast(Tuning, self.state.tuning), tuned.genome_id - population.first_id
            question = self._question(trial.trial, indices, trial.attempt, Purpose.EPISODE)
            self._emit(_evaluated(self.state, question, (yield question)))

    def _find_champion(self, reviewed: events.SpeciesReviewed, leaders: Array) -> Asking:
        tested = None
        if self._rules.facts.tested and self.state.progress.solver_id is None:
            index = champion.candidate(self.state, reviewed, leaders)
            if index is not None:
                genes = self.state.population.genes
                question = self._question(genes, np.array([index]), 0, Purpose.TEST)
                scores = yield question
                ids, seeds = question.genome_ids, np.array([question.seed])
                tested = events.GenomeTested(ids, seeds, scores.fitness, scores.solved)
                self._emit(tested)
        self._emit(champion.crown(self.state, leaders, tested))


def _evaluated(state: State, question: Question, scores: Scores) -> events.GenomeEvaluated:
    """A tuning attempt is kept if it is strictly better, or solves the task."""
    fitness, count = scores.fitness, len(question.indices)
    is_number = fitness == fitness
    solved = scores.solved & is_number
    kept = np.ones(count, np.bool_)
    if question.attempt:
        sign, standing = state.setup.sign, state.population.fitness[question.indices]
        kept = solved | (is_number & ~(sign * fitness <= sign * standing))
    attempts, seeds = np.empty(count, np.int32), np.empty(count, np.int32)
    attempts[:], seeds[:] = question.attempt, question.seed
    return events.GenomeEvaluated(
        question.genome_ids, attempts, seeds, fitness, solved, scores.validation, kept
    )
