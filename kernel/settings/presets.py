"""Named sets of settings."""

from typing import Any

from ..codes import SEARCHES
from ..errors import unknown
from .schema import Settings

_NO_OPERATORS = dict.fromkeys(Settings().constraints.operators, 0.0)

#: NEAT's operators alone, at fixed rates and on the inputs as they come.
CLASSIC: dict[str, Any] = {
    "controller": "none",
    "weights.scale_inputs": False,
    "species.room": 0,
}

# Stanley and Miikkulainen (2002), with Stanley's C++ code where the paper is silent.
_NEAT_2002: dict[str, Any] = {
    **CLASSIC,
    "population": 150,
    "mutation_rate": 0.8,
    "mutation_strength": 2.5,
    "selection_ratio": 0.2,
    # A neuron is added with chance 0.03, and a link with 0.05.
    "topology_mutation_rate": 0.08,
    "add_neuron_rate": 0.03,
    "add_connection_rate": 0.05,
    "remove_connection_rate": 0.0,
    "complexity_penalty": 0.0,
    "start": {"bias": True, "connected": 1.0},
    "weights": {
        "share": 1.0,
        "replace_rate": 0.1,
        "spread": 0.0,
        "fresh_range": 1.0,
        "replace_range": 2.5,
        "limit": 8.0,
        "bias_scale": 1.0,
        "blend_rate": 0.4,
        "difference_rate": 0.0,
    },
    "topology": {"several": False, "redraw": False, "exclusive": False, "neuron_bias": False},
    "breeding": {
        "crossover_rate": 0.75,
        "interspecies_rate": 0.001,
        "disabled_rate": 0.75,
        "elites": 1,
        "elite_min_size": 6,
        "tournament": 1,
        "sharing": "fitness",
    },
    "species": {
        "excess": 1.0,
        "disjoint": 1.0,
        "weight": 0.4,
        "normalise_from": 1_000_000,
        "threshold": 3.0,
        "target": 0,
        "limit": 1000,
        "patience": 15,
        "refocus_after": 20,
        "protected": 1,
    },
    "constraints": {
        # The paper's bias is an input, so some of its new links are biases.
        "operators": {**_NO_OPERATORS, "add_neuron": 1.0, "add_inlink": 0.7, "add_bias": 0.3},
        "hidden_activations": ["steep_sigmoid"],
        "output_activations": [],
        "aggregations": ["sum"],
    },
}

# The paper has a second column of settings for its hardest task.
_NEAT_2002_NO_VELOCITY: dict[str, Any] = {
    "population": 1000,
    "mutation_strength": 1.8,
    "weights.replace_range": 1.8,
    "selection_ratio": 0.4,
    "topology_mutation_rate": 0.31,
    "add_neuron_rate": 0.01,
    "add_connection_rate": 0.3,
    "species": {"weight": 3.0, "threshold": 4.0},
}

_HALF_BIAS = {"weights.bias_scale": 0.5}  # on the double poles, the bias input is 0.5
_NEAT_2002_BY_TASK = {
    "double-pole": _HALF_BIAS,
    "double-pole-no-velocity": _HALF_BIAS | _NEAT_2002_NO_VELOCITY,
}

# After Sher's DXNN2: no crossover, several structural mutations a child, and weights by tuning.
_DXNN2: dict[str, Any] = {
    **CLASSIC,
    "population": 20,
    "mutation_rate": 0.0,
    "selection_ratio": 0.5,
    "topology_mutation_rate": 1.0,
    "add_neuron_rate": 1.0,
    "add_connection_rate": 1.0,
    "complexity_penalty": 0.01,
    "start": {"bias": False},
    "weights": {"fresh_range": 0.5, "limit": 31.4159},
    "topology": {"several": True, "redraw": True, "neuron_bias": False},
    "breeding": {"crossover_rate": 0.0, "elites": 1},
    "species": {"target": 2},
    "constraints": {
        "operators": {
            **_NO_OPERATORS,
            **dict.fromkeys(("add_neuron", "outsplice", "add_outlink", "add_inlink"), 40.0),
            **dict.fromkeys(("add_sensorlink", "add_sensor", "add_actuator"), 1.0),
            "add_bias": 10.0,
        },
        "hidden_activations": ["tanh", "cos", "gaussian"],
    },
    "exoself": {"enabled": True},
}

# One evolution strategy from the zero network, whose structure grows by grafts.
_STRATEGY: dict[str, Any] = {
    "controller": "none",
    "population": 34,
    "strategy_share": 1.0,
    "species": {"limit": 1, "target": 0},
    "constraints": {"hidden_activations": ["tanh"]},
}

# For tables: a few networks grow by grafts, and gradient descent finds their weights.
_DESCENT: dict[str, Any] = {
    "controller": "none",
    "population": 5,
    "descent_steps": 40,
    "mutation_rate": 0.0,
    "selection_ratio": 0.0,
    "topology_mutation_rate": 0.0,
    "graft_rate": 1.0,
    "weights": {"fresh_range": 0.0},
    "breeding": {"crossover_rate": 0.0},
    "species": {"limit": 1, "target": 0},
    "constraints": {"hidden_activations": ["tanh"], "max_hidden": 32},
}

# A run that goes on keeps its start, its stages and its controller.
_DEFAULT = {
    key: value
    for key, value in Settings().flat().items()
    if not key.startswith(("start.", "stages.", "controller", "pinned", "search", "archive."))
}

# So that a run which goes on under a published algorithm leaves any other way of breeding behind.
_OPERATORS_ALONE = {
    key: _DEFAULT[key]
    for key in (
        *("strategy_share", "lexicase_share", "graft_rate", "descent_steps"),
        *("restart_rate", "output_gain", "repeats"),
    )
}

PRESETS = {
    "default": _DEFAULT,
    "classic": _DEFAULT | CLASSIC,
    "neat2002": _OPERATORS_ALONE | _NEAT_2002,
    "dxnn2": _OPERATORS_ALONE | _DXNN2,
    "strategy": _DEFAULT | _STRATEGY,
    "descent": _DEFAULT | _DESCENT,
}


def with_preset(settings: Settings, preset: str, task: str) -> Settings:
    """`settings` with the preset's values for the task of that name."""
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    settings = settings.changed(PRESETS[preset])
    return settings.changed(_NEAT_2002_BY_TASK.get(task, {}) if preset == "neat2002" else {})


# Fitness neither ends a species nor steers the run, as the learned controllers would have it.
_WITH_AN_ARCHIVE: dict[str, Any] = {"controller": "none", "species.patience": 0}
# The archive keeps the variety, so one species will do. Half of it follows an evolution strategy.
_ONE_STRATEGY: dict[str, Any] = {
    "strategy_share": 0.5,
    "step_floor": 0.15,
    "output_gain": 0.3,
    "species.limit": 1,
    "species.target": 0,
}
_SEARCHES: dict[str, dict[str, Any]] = {
    "novelty": _ONE_STRATEGY
    | {
        "population": 40,
        "archive.parent_share": 0.4,
        "archive.novelty_share": 0.1,
        "restart_rate": 0.015,
    },
    "pareto": {
        "archive.limit": 200,
        "complexity_penalty": 0.0,
        "output_gain": 0.2,
        "remove_connection_rate": 0.3,
    },
    "map-elites": _ONE_STRATEGY
    | {"archive.parent_share": 1.0, "topology_mutation_rate": 0.3, "complexity_penalty": 0.0},
}
# Descent finds the weights, so the operators only have to add and remove.
_FRONT_OF_A_TABLE: dict[str, Any] = {
    "population": 20,
    "descent_steps": 20,
    "mutation_rate": 0.0,
    "graft_rate": 0.15,
    "remove_connection_rate": 1.0,
    "add_connection_rate": 0.2,
    "topology.several": True,
    "archive.parent_share": 0.9,
    "start.connected": 0.5,
}


def search_settings(search: str, has_gradient: bool) -> dict[str, Any]:
    """Those that suit a search other than by fitness."""
    if search not in SEARCHES:
        raise unknown("search", search, SEARCHES)
    own = _WITH_AN_ARCHIVE | _SEARCHES[search] if search in _SEARCHES else {}
    return own | _FRONT_OF_A_TABLE if search == "pareto" and has_gradient else own
