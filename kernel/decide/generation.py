"""One generation, stage by stage. Each decides on the state that the one before has left."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from ..fold.event import Event, fold, fold_trusted
from ..fold.run import GenerationCommitted
from ..state import State
from ..task import Judge
from .algorithm import Algorithm
from .by_hand import HAND_KINDS
from .selection.ranking import rank
from .stages import Asking
from .vetoes import undone_actions, without_vetoed_species

Watcher: TypeAlias = Callable[[State, Event], None]


class Generation:
    """The making of one generation. `watch` sees each batch of events before it is folded."""

    def __init__(self, state: State, algorithm: Algorithm, watch: Watcher | None = None) -> None:
        self.start = self.state = state
        self.rules = algorithm.rules
        self.batches: list[Event] = []
        self._stages, self._watch = algorithm.stages, watch
        # The kernel's own decisions need no check, which would slow a small generation.
        self._fold = fold if algorithm.plugins else fold_trusted

    def play(self, given: Sequence[Event] = ()) -> Asking:
        """Decide and fold it all, after the `given` events. Yields for the scores that it needs."""
        stages = self._stages
        self.emit(*(each for each in given if not isinstance(each, HAND_KINDS)))
        if stages.restart(self):
            stages.mutation.found(self)
        else:
            scores = stages.ranking(self)
            ranking = rank(self.state, self.rules, without_vetoed_species(self.state, scores))
            ranking = stages.allotment(self, ranking)
            parents = stages.selection(self, ranking)
            if stages.sampling:
                parents = stages.sampling.claim(self, ranking, parents)
            stages.crossover(self, parents)
            stages.mutation(self, ranking)
            if stages.sampling:
                stages.sampling(self, ranking)
        self.emit(*(each for each in given if isinstance(each, HAND_KINDS)))
        for evaluate in stages.evaluation:
            yield from evaluate(self)
        yield from stages.champion(self, stages.speciation(self))
        if stages.archive:
            stages.archive(self)
        if stages.control:
            unsteered = self.state
            stages.control(self)
            self.emit(undone_actions(unsteered))
        self.emit(GenerationCommitted.made(np.array([self.state.generation], np.int32)))

    def finish(self, judge: Judge, given: Sequence[Event] = ()) -> State:
        """Play it through, with `judge` giving the scores."""
        requests = self.play(given)
        request = next(requests)
        while True:
            scores = judge(request)
            try:
                request = requests.send(scores)
            except StopIteration:
                return self.state

    def emit(self, *batches: Event | None) -> None:
        for batch in batches:
            if batch is not None:
                if self._watch:
                    self._watch(self.state, batch)
                self.state = self._fold(self.state, batch)
                self.batches.append(batch)
