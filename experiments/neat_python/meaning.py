"""What the keys of neat-python's INI files come to as settings, and which of them do not."""

import configparser
import logging
import sys
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ...kernel.errors import SettingError, nearest
from ...kernel.limits import SPECIES_MAX, WEIGHT_MAX
from ...kernel.settings.presets import CLASSIC
from ...kernel.settings.schema import Settings
from ...kernel.task import Facts
from .ini import SECTION_OF, SECTIONS, Ini
from .names import ACTIVATIONS, our_activation

CRITERIA = ("max", "min", "mean")
#: The top-level rates that keys of the file give.
RATES_OF_KEYS = (
    "mutation_strength",
    "selection_ratio",
    "add_neuron_rate",
    "add_connection_rate",
    "remove_connection_rate",
)
_MOST = 1_000_000  # of a count or a size among the settings
_BOOLEANS = configparser.ConfigParser.BOOLEAN_STATES
_WIRINGS = {"direct": "direct", "hidden": "one_input_to_all", "nohidden": "one_input"}
_told: set[tuple[str, str]] = set()

_WITHOUT_EFFECT = {
    "compatibility_excess_coefficient": "excess genes count as disjoint ones",
    "threshold_min": "the threshold is steered without that bound",
    "threshold_max": "the threshold is steered without that bound",
    "fitness_sharing": "shares go by mean fitness above the generation's worst",
    "spawn_method": "offspring always go in proportion to the shares",
}
#: What no key speaks of.
_ALWAYS = {
    "genewise.enabled": True,
    "mutation_rate": 1.0,
    "topology_mutation_rate": 1.0,
    "complexity_penalty": 0.0,
    "weights.blend_rate": 0.0,
    "breeding.crossover_rate": 0.3,
    "breeding.disabled_rate": 0.25,
    "breeding.sharing": "fitness",
    "breeding.elite_min_size": 0,
    "species.per_gene": True,
    **CLASSIC,
    "champion.held_out": False,
    "species.limit": SPECIES_MAX // 2,
}


def with_ini(settings: Settings, ini: Ini) -> Settings:
    values = ini.values
    try:
        changes = _ALWAYS | _population(values) | _structure(values) | _genes(values)
        if not settings.genewise.enabled:  # or else the run has its founders already
            changes["genewise.own_hidden"] = True
        return settings.changed(changes)
    except SettingError as error:
        raise SettingError(f"{ini.name}: {error}") from None


def task_options(ini: Ini) -> dict[str, Any]:
    """What the file says of a task, for one that does not say so itself."""
    values = ini.values
    is_goal = values["fitness_criterion"] == "max" and not values["no_fitness_termination"]
    is_goal &= abs(values["fitness_threshold"]) <= sys.float_info.max
    goal = values["fitness_threshold"] if is_goal else None
    return {"inputs": values["num_inputs"], "outputs": values["num_outputs"], "goal": goal}


def check_ini(ini: Ini, facts: Facts, is_told: bool) -> None:
    """Refuse a file that is for another task, and say once which keys have no effect.

    Where scores are told, the caller applies the criterion.
    """
    values = ini.values
    for key, size in (("num_inputs", facts.inputs), ("num_outputs", facts.outputs)):
        if values[key] != size:
            raise SettingError(
                f"{ini.name}, [DefaultGenome]: {key} is {values[key]}, and {facts.name} has {size}"
            )
    check_criterion(ini)
    idle = [f"{stray} is not a key of neat-python" for stray in ini.strays]
    idle += [f"[{SECTION_OF[key]}] {key}: {why}" for key, why in _idle_keys(values, facts, is_told)]
    if new := [each for each in idle if (ini.name, each) not in _told]:
        _told.update((ini.name, each) for each in new)
        message = "\n  ".join([f"{ini.name}: these keys do not have their usual effect", *new])
        logging.getLogger("evotape").warning("%s", message)


def check_activations(ini: Ini, added: Collection[str] = ()) -> None:
    """Each is one of neat-python's, or one that the program has `added`."""
    known = [*ACTIVATIONS, *added]
    for key in ("activation_default", "activation_options"):
        for name in names if isinstance(names := ini.values[key], list) else [names]:
            if name not in (*known, "random", "none"):
                raise SettingError(
                    f"{ini.name}, [DefaultGenome]: {key} has {name!r}, which was not added with "
                    f"add_activation; the nearest known one is {nearest(name, known)!r}"
                )


def check_criterion(ini: Ini) -> None:
    criterion = ini.values["fitness_criterion"]
    if criterion not in CRITERIA and not ini.values["no_fitness_termination"]:
        raise SettingError(
            f"{ini.name}, [NEAT]: fitness_criterion must be one of {', '.join(CRITERIA)}, "
            f"not {criterion!r}"
        )


def _idle_keys(values: Mapping[str, Any], facts: Facts, is_told: bool) -> Iterator[tuple[str, str]]:
    if values["species_fitness_func"] != "max":
        yield "species_fitness_func", "a species is judged by its best member"
    if not values["species_elitism"]:
        yield "species_elitism", "the best species always lives, so there is no extinction to reset"
    for key, why in _WITHOUT_EFFECT.items():
        if values[key] != SECTIONS[SECTION_OF[key]][key].default:
            yield key, why
    if is_told:
        return
    if values["no_fitness_termination"]:
        if facts.goal is not None or not facts.name.startswith("python:"):
            yield "no_fitness_termination", "a run goes on after a solution only with --keep-going"
    elif values["fitness_criterion"] != "max" or facts.goal != values["fitness_threshold"]:
        yield "fitness_threshold", "the task, or --goal, says when a genome has solved it"


def _population(values: Mapping[str, Any]) -> dict[str, Any]:
    elites = min(values["elitism"], _MOST)
    return {
        "population": values["pop_size"],
        "selection_ratio": min(values["survival_threshold"], 1.0),
        "breeding.elites": elites,
        "breeding.min_offspring": min(max(values["min_species_size"], elites), _MOST),
        "species.threshold": min(values["compatibility_threshold"], _MOST),
        "species.disjoint": min(values["compatibility_disjoint_coefficient"], _MOST),
        "species.weight": min(values["compatibility_weight_coefficient"], _MOST),
        "species.per_gene_enabled": min(values["compatibility_enable_penalty"], _MOST),
        "species.per_gene_nodes": values["compatibility_include_node_genes"],
        **_steering_of_species(values),
        "breeding.interspecies_rate": min(values["interspecies_crossover_prob"], 1.0),
        "species.patience": min(max(values["max_stagnation"], 1), _MOST),
        "species.protected": min(max(values["species_elitism"], 1), _MOST),
    }


def _steering_of_species(values: Mapping[str, Any]) -> dict[str, Any]:
    if values["target_num_species"] == "none":
        return {"species.target": 0}
    # neat-python adds its step to the threshold, and evotape multiplies.
    step = min(values["threshold_adjust_rate"] / (values["compatibility_threshold"] or 1.0), 1.0)
    return {"species.target": int(values["target_num_species"]), "species.threshold_step": step}


def _structure(values: Mapping[str, Any]) -> dict[str, Any]:
    connection, *share = values["initial_connection"].split()
    wiring = _WIRINGS.get(connection.rpartition("_")[2], "layers")
    single, surer = values["single_structural_mutation"], values["structural_mutation_surer"]
    rates = {
        "add_neuron_rate": values["node_add_prob"],
        "add_connection_rate": values["conn_add_prob"],
        "remove_connection_rate": values["conn_delete_prob"],
        "genewise.remove_neuron_rate": values["node_delete_prob"],
    }
    # A single mutation is drawn in proportion to these, so one above 1 scales them all.
    scale = max(1.0, *rates.values()) if single else 1.0
    return {
        **{key: min(rate / scale, 1.0) for key, rate in rates.items()},
        "start.hidden": [values["num_hidden"]] if values["num_hidden"] else [],
        "start.connected": float(share[0]) if share else float(connection != "unconnected"),
        "genewise.wiring": "one_input" if connection == "fs_neat" else wiring,
        "genewise.single": single,
        "genewise.surer": _BOOLEANS.get(str(surer).lower(), single),
        "constraints.recurrence": "none" if values["feed_forward"] else "driven",
    }


def _genes(values: Mapping[str, Any]) -> dict[str, Any]:
    def switching(extra: float) -> float:
        """A gene that mutates is enabled or not at random, so half of the time nothing changes."""
        return min(max(float(values["enabled_mutate_rate"]) + extra, 0.0), 1.0) / 2

    activations = list(map(our_activation, values["activation_options"]))
    activation, aggregation = values["activation_default"], values["aggregation_default"]
    activation = "random" if activation in ("random", "none") else our_activation(activation)
    times = _number(values, "time_constant")
    for end in ("genewise_time_constant.low", "genewise_time_constant.high"):
        times[end] = max(times[end], 1 / WEIGHT_MAX)
    return {
        "genewise.starts_enabled": float(
            _BOOLEANS.get(str(values["enabled_default"]).lower(), 0.5)
        ),
        "genewise.enable_rate": switching(values["enabled_rate_to_true_add"]),
        "genewise.disable_rate": switching(values["enabled_rate_to_false_add"]),
        "genewise.activation": activation,
        "genewise.activation_rate": min(values["activation_mutate_rate"], 1.0),
        "genewise.aggregation": "random" if aggregation == "none" else aggregation,
        "genewise.aggregation_rate": min(values["aggregation_mutate_rate"], 1.0),
        "constraints.hidden_activations": activations,
        "constraints.output_activations": activations,
        "constraints.aggregations": values["aggregation_options"],
        "mutation_strength": min(abs(values["weight_mutate_power"]), _MOST),
        "genewise_bias.power": _bounded(abs(values["bias_mutate_power"])),
        "genewise_response.power": _bounded(abs(values["response_mutate_power"])),
        "genewise_time_constant.power": _bounded(abs(values["time_constant_mutate_power"])),
        **times,
        **_number(values, "weight"),
        **_number(values, "bias"),
        **_number(values, "response"),
    }


def _number(values: Mapping[str, Any], name: str) -> dict[str, Any]:
    own = {
        "mean": _bounded(values[f"{name}_init_mean"]),
        "deviation": _bounded(abs(values[f"{name}_init_stdev"])),
        "uniform": values[f"{name}_init_type"] == "uniform",
        "mutate_rate": min(values[f"{name}_mutate_rate"], 1.0),
        "replace_rate": min(values[f"{name}_replace_rate"], 1.0),
        "low": _bounded(values[f"{name}_min_value"]),
        "high": _bounded(values[f"{name}_max_value"]),
    }
    return {f"genewise_{name}.{key}": value for key, value in own.items()}


def _bounded(value: float) -> float:
    return min(max(value, -WEIGHT_MAX), WEIGHT_MAX)
