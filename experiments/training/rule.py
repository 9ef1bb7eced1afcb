"""The hand-written rule from which training starts: what to notice, and what to do about it.

It is written as a network, so it runs as any controller does, and training can change all of it.
"""

from collections.abc import Mapping
from typing import NamedTuple


class Neuron(NamedTuple):
    time_constant: float
    #: For each input: its weight, and the value at which it is neutral.
    hears: Mapping[str, tuple[float, float]]
    #: What it adds to the level of each output when it is fully on.
    does: Mapping[str, float]


#: While every neuron is off: a few inputs, no noise, and steady progress.
USUAL = {
    "mutation_rate": 0.88,
    "mutation_strength": 3.8,
    "selection_ratio": 0.2,
    "topology_mutation_rate": 0.85,
    "add_neuron_rate": 0.1,
    "add_connection_rate": 0.5,
    "remove_connection_rate": 0.02,
    "complexity_penalty": 0.002,
    "strategy_share": 0.6,
    "graft_rate": 0.2,
    "strategy_step": 0.5,
    "step_floor": 0.15,
    "centre_rate": 0.75,
    "adaptation_rate": 0.9,
    "growth_rate": 0.12,
    "output_gain": 0.12,
    "population": 14.0,
    "repeats": 1.0,
    "restart_rate": 1e-7,
    "descent_steps": 40.0,
}

NEURONS = {
    "table": Neuron(
        0.1,
        {"gradient": (16.0, 0.5)},
        {
            "strategy_share": -5.0,
            "population": -5.0,
            "graft_rate": 2.5,
            "mutation_rate": -10.0,
            "mutation_strength": -6.0,
            "topology_mutation_rate": -10.0,
            "selection_ratio": -6.0,
            "restart_rate": -30.0,
        },
    ),
    "many weights": Neuron(
        0.1,
        {"input_count": (16.0, 0.42), "output_count": (6.0, 0.0), "linear": (2.0, 0.0)},
        {
            "strategy_share": 0.8,
            "strategy_step": 0.2,
            "step_floor": -0.2,
            "population": 0.6,
            "growth_rate": -1.2,
            "add_neuron_rate": 1.5,
            "add_connection_rate": -1.5,
        },
    ),
    "few inputs": Neuron(
        0.1,
        {"input_count": (-30.0, 0.23)},
        {"strategy_share": -0.5, "population": -0.2, "mutation_strength": 0.6, "graft_rate": 0.3},
    ),
    "body": Neuron(
        0.1,
        {"noisy": (24.0, 1.0), "input_count": (30.0, 0.33), "linear": (-24.0, 0.0)},
        {"output_gain": 1.3, "step_floor": 1.2, "population": -0.6, "growth_rate": -1.0},
    ),
    "settling": Neuron(
        4.0,
        {
            "noisy": (24.0, 1.0),
            "input_count": (30.0, 0.33),
            "linear": (-24.0, 0.0),
            "effort": (30.0, 0.85),
            "stall": (12.0, 0.0),
        },
        {"step_floor": -2.0, "adaptation_rate": 0.6},
    ),
    "many outputs": Neuron(
        0.1,
        {"output_count": (20.0, 0.52)},
        {"growth_rate": -2.5, "population": -0.3, "strategy_step": -0.9, "step_floor": -1.8},
    ),
    "memory": Neuron(0.1, {"memory": (12.0, 0.5)}, {"population": 0.2}),
    "linear": Neuron(
        0.1,
        {"linear": (12.0, 0.5)},
        {
            "strategy_step": -0.5,
            "step_floor": -0.9,
            "centre_rate": -0.4,
            "population": 0.2,
            "growth_rate": -0.6,
        },
    ),
    "noisy": Neuron(
        0.1,
        {"noisy": (12.0, 0.5)},
        {
            "restart_rate": -4.0,
            "adaptation_rate": -0.7,
            "graft_rate": -1.0,
            "strategy_step": 0.4,
            "output_gain": 0.4,
            "centre_rate": 0.3,
        },
    ),
    "loud noise": Neuron(
        8.0, {"noise": (12.0, 0.35)}, {"centre_rate": -0.4, "population": 0.4, "step_floor": 0.4}
    ),
    "few good": Neuron(
        10.0,
        {"skew": (20.0, 0.6), "output_count": (-20.0, 0.0)},
        {"output_gain": 2.3, "graft_rate": -1.5, "growth_rate": -1.0, "strategy_share": 0.7},
    ),
    "stalled": Neuron(
        2.0,
        {"stall": (25.0, 0.17)},
        {"growth_rate": 1.5, "step_floor": 0.6, "population": 0.3},
    ),
    "stuck": Neuron(
        0.1,
        {
            "stall": (30.0, 0.42),
            "stall_share": (12.0, 0.6),
            "restarts": (-14.0, 0.0),
            "input_count": (-12.0, 0.2),
        },
        {"restart_rate": 16.0},
    ),
    "flat": Neuron(
        30.0,
        {"flatness": (25.0, 0.25)},
        {
            "strategy_share": -1.5,
            "population": 1.5,
            "complexity_penalty": -5.0,
            "add_neuron_rate": 1.0,
            "graft_rate": 1.5,
            "restart_rate": -12.0,
            "output_gain": 0.5,
        },
    ),
    "other turn": Neuron(0.1, {"odd_attempt": (12.0, 0.5)}, {"strategy_share": -0.4}),
    "restarted": Neuron(0.1, {"restarts": (8.0, 0.5)}, {"population": 0.8}),
    "samples lead": Neuron(
        12.0,
        {"sample_yield": (6.0, 0.0), "weight_yield": (-3.0, 0.0), "structure_yield": (-3.0, 0.0)},
        {},
    ),
    "large": Neuron(
        2.0,
        {"neurons": (20.0, 0.76)},
        {
            "graft_rate": -3.0,
            "growth_rate": -1.0,
            "remove_connection_rate": 1.5,
            "add_neuron_rate": -0.7,
        },
    ),
    "overfitting": Neuron(
        8.0,
        {"validation_gap": (12.0, 0.2), "champion_age": (8.0, 0.5), "waste": (3.0, 0.0)},
        {"graft_rate": -1.0, "growth_rate": -0.5, "remove_connection_rate": 0.7},
    ),
    "steps grow": Neuron(6.0, {"step_trend": (5.0, 0.0), "step_size": (-3.0, 0.5)}, {}),
}

#: The neurons that each species has under `conglomerate`, and what makes one deserve offspring.
SPECIES_NEURONS = {
    "leading": Neuron(1.5, {"rank": (8.0, 0.75)}, {}),
    "stagnant": Neuron(3.0, {"stagnation": (10.0, 0.15)}, {}),
    "large": Neuron(2.0, {"complexity": (5.0, 0.0)}, {}),
}
FIRST_TASTES = {"favour_rank": 1.0}
