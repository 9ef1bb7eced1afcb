"""The activations that a run defines for itself."""

import itertools
from typing import Self

import numpy as np

from ..batch import TEXT, batch_class, column
from ..codes import Operation
from ..errors import ImpossibleEventError, require
from ..genes.formulas import Formula, Formulas, Term
from ..limits import OWN_ACTIVATIONS_MAX, TERMS_MAX
from ..numeric.arrays import Array, within
from ..state import Phase, State
from .event import OPENING, Changes, Event, StageRecord, evolved


@batch_class
class ActivationDefined(Event):
    """A formula, with a term for each item of its lists. They get codes in the order they come."""

    kind = "activation_defined"
    name: Array = column(TEXT)
    length: Array = column("int32")
    operation: Array = column("uint8", Operation, listed=True)
    first: Array = column("int32", listed=True)
    second: Array = column("int32", listed=True)
    third: Array = column("int32", listed=True)
    constant: Array = column("float64", listed=True)

    follows, leads_to = OPENING, Phase.OPENED

    @classmethod
    def of(cls, formulas: Formulas) -> Self:
        terms = [term for formula in formulas for term in formula.terms]
        return cls(
            np.array([formula.name for formula in formulas], object),
            np.array([len(formula.terms) for formula in formulas]),
            *(np.array([getattr(term, field) for term in terms]) for field in Term._fields),
        )

    def formulas(self) -> Formulas:
        is_small = len(self) <= OWN_ACTIVATIONS_MAX and within(self.length, 0, TERMS_MAX + 1)
        require(is_small, "there are too many activations, or terms in one")
        columns = (getattr(self, field).tolist() for field in Term._fields)
        terms = (Term(Operation(code), *rest) for code, *rest in zip(*columns, strict=True))
        return tuple(
            Formula(name, tuple(itertools.islice(terms, length)))
            for name, length in zip(self.name, self.length.tolist(), strict=True)
        )

    def changes(self, state: State) -> Changes:
        formulas = (*state.population.formulas, *self.formulas())
        require(len(formulas) <= OWN_ACTIVATIONS_MAX, f"over {OWN_ACTIVATIONS_MAX} own activations")
        require(
            len({each.name for each in formulas}) == len(formulas), "an activation is named twice"
        )
        for formula in formulas:
            if problem := formula.problem():
                raise ImpossibleEventError(problem)
        return {"population": evolved(state.population, {"formulas": formulas})}


RECORD = StageRecord(
    (ActivationDefined,),
    {"activation_defined": ActivationDefined},
    lambda state: {"activation_defined": ActivationDefined.of(state.population.formulas)},
    lambda state, tables: tables["activation_defined"].changes(state),
)
