"""Activations that a run defines for itself. As formulas they are data, and need no code."""

import functools
import math
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from ..codes import FIRST_OWN_ACTIVATION, Activation, Operation
from ..limits import TERMS_MAX


class Term(NamedTuple):
    """One step of a formula. Its operands are the positions of earlier terms, or 0 if unused."""

    operation: Operation
    first: int = 0
    second: int = 0
    third: int = 0
    constant: float = 0.0


class Formula(NamedTuple):
    """The first term is the neuron's drive, and the last is its value."""

    name: str
    terms: tuple[Term, ...]

    def problem(self) -> str | None:
        """Why no network can use it, if that is so."""
        if not self.name.isidentifier() or self.name in Activation.labels():
            return f"{self.name!r:.80} cannot be the name of an activation"
        if not 0 < len(self.terms) <= TERMS_MAX or self.terms[0] != Term(Operation.INPUT):
            return f"a formula starts with its input, and has at most {TERMS_MAX} terms"
        for position, term in enumerate(self.terms[1:], 1):
            if not all(0 <= each < position for each in (term.first, term.second, term.third)):
                return "a term of a formula may use only earlier ones"
            if not math.isfinite(term.constant):
                return "a constant of a formula is not finite"
        return None


Formulas: TypeAlias = tuple[Formula, ...]  # in the order of their codes


@functools.lru_cache(maxsize=16)
def activation_names(formulas: Formulas) -> Mapping[int, str]:
    """The name of each code that a run with these formulas may use."""
    own = enumerate((formula.name for formula in formulas), FIRST_OWN_ACTIVATION)
    return dict([*enumerate(Activation.labels()), *own])


def activation_codes(formulas: Formulas) -> dict[str, int]:
    return {name: code for code, name in activation_names(formulas).items()}
