"""Reading neat-python's INI files: all that its releases 0.92 to 2.1 load, and a few more."""

import configparser
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ...kernel import limits
from ...kernel.codes import Aggregation
from ...kernel.errors import SettingError, nearest
from ...kernel.settings.checks import one_of
from ..user_files import decode, read_bytes
from .names import ACTIVATIONS

REQUIRED: Any = object()
CONNECTIONS = (
    *("unconnected", "full", "full_direct", "full_nodirect"),
    *("partial", "partial_direct", "partial_nodirect"),
    *("fs_neat", "fs_neat_hidden", "fs_neat_nohidden"),
)
_BOOLEANS = configparser.ConfigParser.BOOLEAN_STATES


class Ini(NamedTuple):
    name: str  # of its file
    values: dict[str, Any]  # of every key; no two sections share one
    strays: tuple[str, ...]  # keys that neat-python does not have, each with its section


class Key(NamedTuple):
    read: Callable[[str], Any]  # raises ValueError with what it wanted
    default: Any = REQUIRED


def _number(text: str) -> float:
    try:
        if not math.isnan(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError("a number")


def _size(text: str) -> float:
    if (value := _number(text)) < 0:
        raise ValueError("a number from 0 up")
    return value


def _whole(low: float, high: float = math.inf) -> Callable[[str], int]:
    def read(text: str) -> int:
        try:
            if low <= (value := int(text)) <= high:
                return value
        except ValueError:
            pass
        span = f" from {low:,}" + (f" to {high:,}" if high < math.inf else " up")
        raise ValueError("a whole number" + (span if low > -math.inf else ""))

    return read


def _boolean(text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise ValueError("True or False")
    return _BOOLEANS[text.lower()]


def _word(choices: Iterable[str], hint: str = "") -> Callable[[str], str]:
    options = tuple(choices)

    def read(text: str) -> str:
        try:
            return one_of(options)("", text.lower())  # type: ignore[no-any-return]
        except SettingError:
            raise ValueError(f"one of {', '.join(options)}{hint}") from None

    return read


def _words(word: Callable[[str], str]) -> Callable[[str], list[str]]:
    return lambda text: [word(each) for each in text.replace(",", " ").split() or [""]]


def _connection(text: str) -> str:
    """With the share after it, for the partial ones."""
    kind, *shares = text.split() or [""]
    kind = _word(CONNECTIONS)(kind)
    if len(shares) != kind.startswith("partial") or not all(_size(each) <= 1 for each in shares):
        raise ValueError("a kind of connection, with a share from 0 to 1 if it is a partial one")
    return " ".join([kind, *shares])


def _init_type(text: str) -> str:
    if "gauss" in text.lower() or "normal" in text.lower():
        return "gaussian"
    return _word(["gaussian", "normal", "uniform"])(
        "uniform" if "uniform" in text.lower() else text
    )


def _gene_number(name: str, *defaults: float) -> dict[str, Key]:
    readers = {"init_mean": _number, "min_value": _number, "max_value": _number}
    readers |= {"init_stdev": _number, "mutate_power": _number}
    readers |= {"mutate_rate": _size, "replace_rate": _size}
    pairs = zip(readers.items(), defaults or [REQUIRED] * len(readers), strict=True)
    keys = {f"{name}_{key}": Key(read, default) for (key, read), default in pairs}
    return keys | {f"{name}_init_type": Key(_init_type, "gaussian")}


def _name(text: str) -> str:
    """Of an activation. The program may add one of its own after the file is read."""
    if not text:
        raise ValueError("the name of an activation")
    return text.lower() if text.lower() in (*ACTIVATIONS, "random", "none") else text


def _or(word: str, read: Callable[[str], Any]) -> Callable[[str], Any]:
    return lambda text: word if text.lower() == word else read(text)


def _gene_function(name: str, read: Callable[[str], str], usual: str) -> dict[str, Key]:
    return {
        f"{name}_default": Key(_or("random", _or("none", read)), "random"),
        f"{name}_options": Key(_words(read), [usual]),
        f"{name}_mutate_rate": Key(_size),
    }


_aggregation = _word(Aggregation.labels(), " (aggregations of your own are not supported)")


SECTIONS: dict[str, dict[str, Key]] = {
    "NEAT": {
        "pop_size": Key(_whole(0, limits.POPULATION_MAX)),  # with 0, the program sets it later
        "fitness_criterion": Key(str.lower),
        "fitness_threshold": Key(_number),
        "reset_on_extinction": Key(_boolean, False),
        "no_fitness_termination": Key(_boolean, False),
        "seed": Key(_whole(0, limits.SEED_MAX), None),
    },
    "DefaultGenome": {
        "num_inputs": Key(_whole(1, limits.PORTS_MAX)),
        "num_outputs": Key(_whole(1, limits.PORTS_MAX)),
        "num_hidden": Key(_whole(0, 10_000)),
        "feed_forward": Key(_boolean),
        "initial_connection": Key(_connection, "unconnected"),
        "compatibility_disjoint_coefficient": Key(_size),
        "compatibility_weight_coefficient": Key(_size),
        "compatibility_excess_coefficient": Key(_or("auto", _size), "auto"),
        "compatibility_include_node_genes": Key(_boolean, True),
        "compatibility_enable_penalty": Key(_size, 1.0),
        "conn_add_prob": Key(_size),
        "conn_delete_prob": Key(_size),
        "node_add_prob": Key(_size),
        "node_delete_prob": Key(_size),
        "single_structural_mutation": Key(_boolean, False),
        "structural_mutation_surer": Key(_word([*_BOOLEANS, "default"]), "default"),
        "enabled_default": Key(_word([*_BOOLEANS, "random", "none"])),
        "enabled_mutate_rate": Key(_size),
        "enabled_rate_to_true_add": Key(_number, 0.0),
        "enabled_rate_to_false_add": Key(_number, 0.0),
        **_gene_function("activation", _name, "sigmoid"),
        **_gene_function("aggregation", _aggregation, "sum"),
        **_gene_number("weight"),
        **_gene_number("bias"),
        **_gene_number("response"),
        **_gene_number("time_constant", 1.0, 0.01, 10.0, 0.0, 0.0, 0.0, 0.0),
    },
    "DefaultSpeciesSet": {
        "compatibility_threshold": Key(_size),
        "target_num_species": Key(_or("none", _whole(1, limits.SPECIES_MAX // 2)), "none"),
        "threshold_adjust_rate": Key(_size, 0.1),
        "threshold_min": Key(_size, 0.1),
        "threshold_max": Key(_size, 100.0),
    },
    "DefaultStagnation": {
        "species_fitness_func": Key(_word(["max", "min", "mean", "median", "median2"]), "mean"),
        "max_stagnation": Key(_whole(-math.inf), 15),
        "species_elitism": Key(_whole(0), 0),
    },
    "DefaultReproduction": {
        "elitism": Key(_whole(0), 0),
        "survival_threshold": Key(_size, 0.2),
        "min_species_size": Key(_whole(0), 1),
        "fitness_sharing": Key(_word(["normalized", "canonical"]), "normalized"),
        "spawn_method": Key(_word(["smoothed", "proportional"]), "smoothed"),
        "interspecies_crossover_prob": Key(_size, 0.0),
    },
}
SECTION_OF = {key: section for section, keys in SECTIONS.items() for key in keys}


def read_ini(path: Path) -> Ini:
    return ini_of_sections(path, read_sections(path))


def read_sections(path: Path) -> dict[str, dict[str, str]]:
    """The text of every key, without those that it has only from [DEFAULT] and cannot use."""
    parser = configparser.ConfigParser(inline_comment_prefixes=("#", ";"))
    # No value takes several lines, so an indented key is a key.
    lines = [line.strip() for line in decode(read_bytes(path), "replace").splitlines()]
    try:
        parser.read_file(lines, str(path))
        given = {name: dict(parser[name]) for name in parser.sections()}
    except configparser.Error as error:
        hint = "; settings in TOML need a name that ends in .toml" if "[NEAT]" not in lines else ""
        raise SettingError(
            f"{path} is not an INI file: {' '.join(str(error).split())}{hint}"
        ) from None
    for name, keys in given.items():
        for key in parser.defaults().keys() - SECTIONS.get(name, keys).keys():
            del keys[key]
    return given


def ini_of_sections(path: Path, given: dict[str, dict[str, str]]) -> Ini:
    if "NEAT" not in given:
        raise SettingError(
            f"{path} has no section [NEAT]; settings in TOML need a name that ends in .toml"
        )
    if "DefaultGenome" not in given:
        others = [name for name in given if name not in SECTIONS]
        own = f", and [{others[0]}] is not supported" if others else ""
        raise SettingError(f"{path} has no section [DefaultGenome]{own}")
    values = {
        key: _value(f"{path}, [{section}]", key, spec, given.get(section, {}))
        for section, keys in SECTIONS.items()
        for key, spec in keys.items()
    }
    strays = (
        f"[{section}] {key}"
        for section, keys in given.items()
        for key in keys
        if key not in SECTIONS.get(section, keys)
    )
    return Ini(str(path), values, tuple(strays))


def _value(place: str, key: str, spec: Key, given: dict[str, str]) -> Any:
    if key not in given:
        if spec.default is REQUIRED:
            strays = given.keys() - SECTION_OF.keys()
            hint = f"; is it {nearest(key, sorted(strays))!r}?" if strays else ""
            raise SettingError(f"{place}: {key} is missing{hint}")
        return spec.default
    text = given[key].partition("#")[0].partition(";")[0].strip()  # a comment with no space before
    try:
        return spec.read(text)
    except ValueError as error:
        raise SettingError(f"{place}: {key} must be {error}, not {text!r:.80}") from None
