"""Ways to make runs, and Hypothesis strategies for their settings."""

import functools
import runpy
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from evotape import Actuator, Facts, Scores, Sensor, Settings
from evotape.experiments.training.designs import Space, untrained
from evotape.kernel.codes import LEARNED, Activation, Aggregation
from evotape.kernel.decide.algorithm import Algorithm
from evotape.kernel.decide.control.outputs import CHOICES
from evotape.kernel.decide.generation import Generation
from evotape.kernel.decide.given import given_events
from evotape.kernel.decide.plugins.declaring import OwnStage
from evotape.kernel.settings.genewise import Wiring
from evotape.kernel.state import State

ROOT = Path(__file__).parents[2]
SMALL = {"seed": 1, "population": 30, "generations": 12, "keep_going": True}
#: For the SQL macros that need some.
ARGUMENTS = {"ancestry": "359", "array_at": "'kept', 1", "stepping_stones": "359"}
COMMAND = [sys.executable, "-m", "evotape"]

FACTS = Facts(
    "probe",
    (Sensor("a", 2), Sensor("b"), Sensor("c", 2)),
    (Actuator("x"), Actuator("y", 2, default=0.25)),
)
OPERATORS = list(Settings().constraints.operators)
#: The activations that do not blow a rounding error up.
TAME = [
    name for name in Activation.labels() if name not in ("inverse", "log", "exp", "square", "cube")
]

#: Every operator, often, with nothing holding growth back.
WILD = {
    "population": 24,
    "controller": "none",
    "species.room": 0,
    "topology_mutation_rate": 1.0,
    "add_neuron_rate": 0.6,
    "add_connection_rate": 1.0,
    "remove_connection_rate": 0.4,
    "complexity_penalty": 0.0,
    "selection_ratio": 0.7,
    "start": {"sensors": ["a"], "actuators": ["x"], "bias": False},
    "weights": {"difference_rate": 0.3, "blend_rate": 0.4},
    "topology": {
        "change_neuron_rate": 0.4,
        "several": True,
        "ltc_share": 0.2,
        "neuron_bias": False,
    },
    "breeding": {"interspecies_rate": 0.2, "crossover_rate": 0.6, "disabled_rate": 0.75},
    "constraints": {
        "operators": dict.fromkeys(OPERATORS, 1.0),
        "hidden_activations": TAME,
        "output_activations": ["sigmoid", "tanh"],
        "aggregations": ["sum", *Aggregation.labels()],
    },
}

seeds = st.integers(0, 2**63 - 1)
_variations = st.fixed_dictionaries(
    {
        "population": st.sampled_from([24, 1, 2, 5, 40]),
        "complexity_penalty": st.sampled_from([0.0, 0.05]),
        "start.hidden": st.sampled_from([[], [2], [2, 3]]),
        "start.random_hidden": st.sampled_from([0, 3]),
        "start.connected": st.sampled_from([1.0, 0.5, 0.0]),
        "start.bias": st.booleans(),
        "topology.redraw": st.booleans(),
        "topology.exclusive": st.booleans(),
        "breeding.sharing": st.sampled_from(["rank", "fitness"]),
        "breeding.elites": st.integers(0, 3),
        "species.threshold": st.sampled_from([3.0, 0.0, 0.5, 100.0]),
        "species.target": st.sampled_from([4, 0, 100]),
        "species.limit": st.sampled_from([50, 1, 3]),
        "species.patience": st.sampled_from([15, 1, 2]),
        "species.refocus_after": st.sampled_from([0, 2]),
        "constraints.recurrence": st.sampled_from(["none", "ordered", "synchronous", "driven"]),
        "controller": st.sampled_from(["none", "none", "conglomerate"]),
        "breeding.min_offspring": st.sampled_from([0, 0, 3]),
        "species.per_gene": st.sampled_from([False, False, True]),
        "exoself.enabled": st.sampled_from([False, False, True]),
        "strategy_share": st.sampled_from([0.0, 0.0, 0.6, 1.0]),
        "growth_rate": st.just(0.5),
        "graft_rate": st.sampled_from([0.0, 0.0, 0.3]),
        "output_gain": st.sampled_from([1.0, 1.0, 0.2]),
        "restart_rate": st.sampled_from([0.0, 0.0, 0.3]),
        "exoself.max_attempts": st.just(3),
        "weights.shifts_as_edits": st.sampled_from([False, False, True]),
        "stages.ranking": st.sampled_from(["fitness", "fitness", "with_history"]),
        "stages.selection": st.sampled_from(["truncation", "truncation", "any_two"]),
        "stages.crossover": st.sampled_from(["aligned", "aligned", "with_new_neurons"]),
        "stages.speciation": st.sampled_from(["distance", "distance", "by_size"]),
    }
)
_genewise = st.fixed_dictionaries(
    {
        "genewise.enabled": st.just(True),
        "genewise.wiring": st.sampled_from(Wiring.labels()),
        "genewise.single": st.booleans(),
        "genewise.surer": st.booleans(),
        "genewise.starts_enabled": st.sampled_from([1.0, 0.6]),
        "genewise.enable_rate": st.just(0.1),
        "genewise.disable_rate": st.just(0.1),
        "genewise.activation_rate": st.just(0.2),
        "genewise.aggregation_rate": st.just(0.2),
        "start.hidden": st.sampled_from([[], [2]]),
        **{f"start.{key}": st.just(()) for key in ("sensors", "actuators")},
        "start.random_hidden": st.just(0),
    }
)
_WAYS = ("stages.", "strategy_", "graft_", "output_", "restart_")
#: Every scheme of mutation, and users' stages in place of any of the built-in ones.
all_variations = st.builds(dict.__or__, _variations, st.just({}) | _genewise)
#: The same with the built-in stages, for tests of what those do.
variations = all_variations.map(
    lambda changes: {k: v for k, v in changes.items() if not k.startswith(_WAYS)}
)
STAGES = ROOT / "fixtures" / "stages.py"
OWN_STAGES = [each for each in runpy.run_path(str(STAGES)).values() if isinstance(each, OwnStage)]


def noise(request):
    """Scores that have nothing to do with the genomes."""
    scores = Scores.blank(len(request.indices))
    scores.fitness[:] = np.random.default_rng([request.seed, request.attempt]).normal(
        size=len(request.indices)
    )
    return scores


class NoiseTask:
    facts = FACTS

    def evaluate(self, networks, seed):
        scores = Scores.blank(len(networks))
        # Not hash(), which differs from one process to the next.
        texts = (repr((seed, network.genome.connections)) for network in networks)
        scores.fitness[:] = [zlib.crc32(text.encode()) % 101 for text in texts]
        return scores


def wild(changes=()):
    return Settings().changed(WILD).changed(dict(changes))


@functools.cache
def lively(design="conglomerate", seed=0):
    """The weights of a controller that heeds everything, at random, and sets the eight rates."""
    space = Space(of_eight_rates(untrained(design)))
    return space.weights(np.random.default_rng(seed).standard_normal(space.size))


def of_eight_rates(rows):
    return {key: row for key, row in rows.items() if key.rpartition(".")[2] not in CHOICES}


def evolve(settings, generations, seed=0, judge=noise, facts=FACTS, plugins=(), weights=None):
    """Each generation's state before, its batches, and its state after, with no tape."""
    settings = settings.changed({"controller": "none"} if settings.controller == "auto" else {})
    weights = weights or (lively() if settings.controller in LEARNED else None)
    algorithm, state = Algorithm(settings, facts, [*plugins, *OWN_STAGES], None, weights), State()
    for _ in range(generations):
        generation, before = Generation(state, algorithm), state
        state = generation.finish(judge, given_events(state, algorithm, seed, {}))
        yield before, generation.batches, state


def last_state(*arguments, **options):
    return list(evolve(*arguments, **options))[-1][2]


def rows_of(batches, kind):
    return [batch.row(at) for batch in batches if batch.kind == kind for at in range(len(batch))]


def command(*arguments, **options):
    """Run the command line in a process of its own."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )
