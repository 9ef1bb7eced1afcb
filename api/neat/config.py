"""An INI file as a program sees it: sections whose attributes it may read, change and add to."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

from evotape.experiments.neat_python.ini import (
    SECTIONS,
    Ini,
    ini_of_sections,
    read_sections,
)
from evotape.experiments.neat_python.meaning import check_activations, check_criterion, with_ini
from evotape.experiments.neat_python.names import own_activation, their_activation
from evotape.experiments.runs.plugins import plugin_settings
from evotape.kernel.decide.plugins.declaring import OwnActivation
from evotape.kernel.errors import SettingError
from evotape.kernel.genes import Genes
from evotape.kernel.genes.formulas import Formula, Formulas
from evotape.kernel.settings.schema import Settings
from evotape.neat import aggregations
from evotape.neat.activations import ActivationFunctionSet, function_of
from evotape.neat.genes import DefaultConnectionGene, DefaultNodeGene, GeneObjects, Pair
from evotape.neat.genome import DefaultGenome
from evotape.neat.reproduction import DefaultReproduction
from evotape.neat.species import DefaultSpeciesSet
from evotape.neat.stagnation import DefaultStagnation
from evotape.neat.unsupported import Partial, UnsupportedError

HOLDERS = {
    "DefaultGenome": "genome_config",
    "DefaultSpeciesSet": "species_set_config",
    "DefaultStagnation": "stagnation_config",
    "DefaultReproduction": "reproduction_config",
}


#: For the kernel, where a class of the program's own ends species.
_NO_STAGNATION = {"species_fitness_func": "max", "max_stagnation": 10**9, "species_elitism": 1}
_FIRST_KEY_BY_HAND = 10_000_000  # beyond those that a run is likely to have


def holder_of(config: Any, section: str) -> Any:
    """The object with this section's values. The config may be neat-python's own."""
    return getattr(config, HOLDERS[section]) if section in HOLDERS else config


class GenomeConfig(SimpleNamespace):
    node_gene_type, connection_gene_type = DefaultNodeGene, DefaultConnectionGene
    whole: "Config"
    formulas: Formulas = ()  # of the activations that the program added
    sign = 1.0  # or -1, once a population has found that lower fitness is better

    def __getattr__(self, name: str) -> Any:
        """The keys follow the sizes, unless a program has set them too."""
        if name == "input_keys":
            return list(range(-1, -self.__dict__["num_inputs"] - 1, -1))
        if name == "output_keys":
            return list(range(self.__dict__["num_outputs"]))
        if name == "activation_defs":
            return self.__dict__.setdefault(name, ActivationFunctionSet())
        if name == "aggregation_function_defs":
            return aggregations.BY_NAME
        raise UnsupportedError(f"evotape's genome_config has no {name}")

    def add_activation(self, name: str, function: Callable[[float], float]) -> None:
        """It must be a formula of its input, as it goes on the tape."""
        self.activation_defs.add(name, function)
        self._keep(OwnActivation(function, own_activation(name)).formula)

    def add_formula(self, formula: Formula) -> None:
        """An activation that a tape has."""
        self.activation_defs.add(
            their_activation(formula.name), function_of(formula.name, (formula,))
        )
        self._keep(formula)

    def _keep(self, formula: Formula) -> None:
        self.formulas = (*(each for each in self.formulas if each.name != formula.name), formula)

    def add_aggregation(self, name: str, function: object) -> NoReturn:
        raise SettingError(f"aggregations of your own, such as {name!r}, are not supported")

    def get_new_node_key(self, node_dict: Iterable[int]) -> int:
        """It holds until the genome joins a population, where the tape gives the node its id."""
        latest = max(self.__dict__.get("_latest_key", _FIRST_KEY_BY_HAND), *node_dict, 0)
        self._latest_key = latest + 1
        return latest + 1

    def rows_of(self, genes: GeneObjects, numbers: Mapping[Pair, int] | None = None) -> Genes:
        return genes.as_rows(self.num_inputs, self.num_outputs, self.formulas, numbers)


class Config(Partial):
    _lacks = "is_better_fitness meets_threshold worst_fitness"
    genome_type, reproduction_type = DefaultGenome, DefaultReproduction
    species_set_type = DefaultSpeciesSet
    stagnation_type: Any = DefaultStagnation
    stagnation_config: Any
    genome_config: GenomeConfig
    pop_size: int
    seed: int | None
    fitness_criterion: str
    fitness_threshold: float
    no_fitness_termination: bool

    def __init__(
        self,
        genome_type: type,
        reproduction_type: type,
        species_set_type: type,
        stagnation_type: type,
        filename: str | os.PathLike[str],
        config_information: Any = None,
    ) -> None:
        given = genome_type, reproduction_type, species_set_type
        ours = DefaultGenome, DefaultReproduction, DefaultSpeciesSet
        for theirs, wanted in zip(given, ours, strict=True):
            if theirs is not wanted:
                name = f"{getattr(theirs, '__module__', '')}.{getattr(theirs, '__name__', theirs)}"
                raise SettingError(
                    f"{name} is not supported by evotape; give evotape.neat.{wanted.__name__} there"
                )
        self.config_information = config_information
        sections = read_sections(Path(filename))
        self._adopt(ini_of_sections(Path(filename), sections))
        if stagnation_type is not DefaultStagnation:
            self.stagnation_type, own = stagnation_type, sections.get(stagnation_type.__name__, {})
            self.stagnation_config = self.stagnation_type.parse_config(own)

    @classmethod
    def of(cls, ini: Ini) -> "Config":
        config = cls.__new__(cls)
        config.config_information = None
        config._adopt(ini)
        return config

    def as_ini(self) -> Ini:
        """With the values as they are now."""
        values = {
            key: getattr(holder, key, spec.default)
            for section, keys in SECTIONS.items()
            for holder in [holder_of(self, section)]
            for key, spec in keys.items()
        }
        if self.stagnation_type is not DefaultStagnation:
            values |= _NO_STAGNATION
        return Ini(self._name, values, self._strays)

    @property
    def options(self) -> dict[str, Any]:
        """For an Evolution. The criterion is applied by the Population, so it gets no goal."""
        ini, genes = self.as_ini(), self.genome_config
        check_criterion(ini)
        check_activations(ini, genes.activation_defs.own)

        def named(name: str) -> str:
            return own_activation(name) if name in genes.activation_defs.own else name

        values = ini.values | {
            "no_fitness_termination": True,
            "activation_default": named(ini.values["activation_default"]),
            "activation_options": list(map(named, ini.values["activation_options"])),
        }
        plugins = list(map(OwnActivation.of_formula, genes.formulas))
        settings = with_ini(Settings(), ini._replace(values=values))
        kept = {key: each for key, each in plugin_settings(settings).items() if "activation" in key}
        return {"config": ini._replace(values=values), "plugin": plugins, "set": kept}

    def own_attributes(self) -> dict[str, Any]:
        """Those that the program hung on it."""
        ours = {*SECTIONS["NEAT"], *HOLDERS.values(), "_name", "_strays", "stagnation_type"}
        return {name: value for name, value in vars(self).items() if name not in ours}

    def save(self, filename: str | os.PathLike[str]) -> None:
        values, lines = self.as_ini().values, []
        for section, keys in SECTIONS.items():
            texts = {k: " ".join(v) if isinstance(v := values[k], list) else v for k in keys}
            pairs = (f"{key} = {text}" for key, text in texts.items() if text is not None)
            lines += [f"[{section}]", *pairs, ""]
        Path(filename).write_text("\n".join(lines), "utf-8")

    def _adopt(self, ini: Ini) -> None:
        self._name, self._strays = ini.name, ini.strays
        for name in HOLDERS.values():
            setattr(self, name, GenomeConfig() if name == "genome_config" else SimpleNamespace())
        for section, keys in SECTIONS.items():
            vars(holder_of(self, section)).update(
                {k: ini.values.get(k, v.default) for k, v in keys.items()}
            )
        self.genome_config.whole = self
