"""Starting afresh: every species ends, and new founders are born. The champion stays."""

import numpy as np

from ..codes import Ending, Parameter
from ..fold.inputs import observed_units
from ..fold.species import SpeciesEnded, ThresholdSet
from ..numeric.rng import Purpose, is_drawn
from .stages import Turn

#: An input whose spread or mean is off by this factor makes founders with raw weights useless.
_FAR_FROM_STANDARD = 5.0


def start_afresh_by_chance(turn: Turn) -> bool:
    """The built-in restart stage."""
    state, rules = turn.state, turn.rules
    if state.generation < 0:
        return True
    rate = rules.for_all(state, Parameter.RESTART_RATE)
    is_due = rate > 0 and is_drawn((state.seed, state.generation, Purpose.RESTART), rate)
    if not (is_due or (state.generation == 0 and _were_founded_blind(turn))):
        return False
    ids = state.species["id"]
    turn.emit(
        SpeciesEnded(ids, np.full(len(ids), Ending.RESTARTED)),
        ThresholdSet(np.array([rules.settings.species.threshold])),
    )
    return True


def _were_founded_blind(turn: Turn) -> bool:
    """Generation 0 is wired before any input has been seen, as if all were near 0."""
    units = observed_units(turn.state)
    if units is None or turn.rules.founder or turn.rules.settings.genewise.enabled:
        return False
    sizes = np.concatenate([units.spread, 1.0 / units.spread, np.abs(units.mean)])
    return bool((sizes > _FAR_FROM_STANDARD).any())
