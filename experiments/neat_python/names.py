"""neat-python's names for activations, and ours. Its aggregations have the names that ours do."""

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
