"""An activation of your own:  evotape run xor --plugin examples/own_activation.py

The tape gets its formula, so the champion runs and exports without this file.
"""

import math

import evotape


@evotape.activation
def sinc(x: float) -> float:
    """A bump at 0, with ripples that die away on both sides."""
    if abs(x) < 1e-6:
        return 1.0
    return math.sin(3 * x) / (3 * x)
