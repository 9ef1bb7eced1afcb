"""The activation functions."""

import numpy as np

from ..codes import Activation
from ..numeric import maths
from ..numeric.jit import compiled

STEEPNESS = 4.9  # Stanley and Miikkulainen's
LEAK, SELU_SCALE, SELU_ALPHA = 0.005, 1.0507009873554805, 1.6732632423543772


@compiled
def activate(activation: int, x: float) -> float:
    if activation == Activation.STEEP_SIGMOID:
        return maths.sigmoid(STEEPNESS * x)
    if activation == Activation.SIGMOID:
        return maths.sigmoid(x)
    if activation == Activation.TANH:
        return maths.tanh(x)
    if activation == Activation.GAUSSIAN:
        return maths.exp(-x * x)
    if activation == Activation.RELU:
        return 0.0 if x < 0.0 else x
    if activation == Activation.SIN:
        return maths.sin(x)
    if activation == Activation.COS:
        return maths.cos(x)
    if activation == Activation.ABS:
        return -x if x < 0.0 else x
    if activation == Activation.STEP:
        return 1.0 if x > 0.0 else 0.0
    if activation == Activation.CLAMPED:
        return maths.clip(x, -1.0, 1.0)
    return x if activation == Activation.IDENTITY else _activate_rarely(activation, x)


@compiled
def _activate_rarely(activation: int, x: float) -> float:
    """Those that came for neat-python's programs, with the bounds that it puts on their input."""
    sharp = maths.clip(5.0 * x, -60.0, 60.0)
    if activation == Activation.SHARP_SIGMOID:
        return maths.sigmoid(sharp)
    if activation == Activation.SHARP_TANH:
        return 2.0 * maths.sigmoid(sharp) - 1.0
    if activation == Activation.SHARP_SIN:
        return maths.sin(sharp)
    if activation == Activation.SHARP_GAUSSIAN:
        return maths.exp(-5.0 * maths.clip(x * x, 0.0, 3.4 * 3.4))
    if activation == Activation.ELU:
        return x if x > 0.0 else maths.exp(x) - 1.0
    if activation == Activation.LEAKY_RELU:
        return x if x > 0.0 else LEAK * x
    if activation == Activation.SELU:
        return SELU_SCALE * (x if x > 0.0 else SELU_ALPHA * (maths.exp(x) - 1.0))
    if activation == Activation.SOFTPLUS:
        return 0.2 * maths.log(1.0 + maths.exp(sharp))
    if activation == Activation.INVERSE:
        return 1.0 / x if x != 0.0 else 0.0
    if activation == Activation.LOG:
        return maths.log(maths.clip(x, 1e-7, np.inf))
    if activation == Activation.EXP:
        return maths.exp(maths.clip(x, -60.0, 60.0))
    if activation == Activation.HAT:
        return maths.clip(1.0 - abs(x), 0.0, 1.0)
    return x * x if activation == Activation.SQUARE else x * x * x
