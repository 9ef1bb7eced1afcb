"""The descent stage: before a child is scored, the task improves its weights by their gradient."""

import attrs
import numpy as np

from ..codes import Origin, Parameter
from ..fold.descent import WeightsDescended
from ..numeric.rng import Purpose
from ..task import Descent
from .evaluation import request_for
from .mutation.operators import Op
from .mutation.stage import Mutation
from .stages import Asking, Turn

_ATTEMPT = -(2**31)  # no other request has it


@attrs.frozen
class Descend:
    """An elite stays as it is, and so does a sample, whose score its strategy must learn from."""

    mutation: Mutation

    def __call__(self, turn: Turn) -> Asking:
        population, settings = turn.state.population, turn.rules.settings
        rows = np.flatnonzero(~np.isin(population.origin, (Origin.ELITE, Origin.SAMPLE)))
        steps = round(turn.rules.for_all(turn.state, Parameter.DESCENT_STEPS))
        if not (steps and len(rows)):
            return
        self.mutation.give_biases(turn, rows)
        request = request_for(turn, turn.state.population.genes, rows, Purpose.EPISODE, _ATTEMPT)
        scores = yield request._replace(descent=Descent(steps, settings.descent_decay))
        if answered := sorted(scores.values):
            lists = [scores.values[at] for at in answered]
            operators = np.full(len(lists), self.mutation.number_of(turn, Op.DESCEND))
            ids, lengths = request.genome_ids[answered], np.array([len(each) for each in lists])
            turn.emit(WeightsDescended(ids, operators, lengths, np.concatenate(lists)))
