"""neat-python's names for activations, and ours. Its aggregations have the names that ours do."""

import re

ACTIVATIONS = {
    "sigmoid": "sharp_sigmoid",
    "tanh": "sharp_tanh",
    "sin": "sharp_sin",
    "gauss": "sharp_gaussian",
    "lelu": "leaky_relu",
    "inv": "inverse",
    **{name: name for name in ("relu", "elu", "selu", "softplus", "identity", "clamped", "log")},
    **{name: name for name in ("exp", "abs", "hat", "square", "cube")},
}
THEIR_ACTIVATIONS = {ours: theirs for theirs, ours in ACTIVATIONS.items()}


_OWN = "own_"  # so that a program's own `cos` or `step` is not taken for evotape's


def our_activation(name: str) -> str:
    return ACTIVATIONS.get(name) or (name if name.startswith(_OWN) else own_activation(name))


def own_activation(name: str) -> str:
    """What a tape calls one that the program added."""
    return _OWN + re.sub(r"\W", "_", name)


def their_activation(label: str) -> str:
    return THEIR_ACTIVATIONS.get(label) or label.removeprefix(_OWN)
