"""An INI file as a program sees it: sections whose attributes it may read, change and add to."""

import os
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

from evotape.experiments.neat_python.ini import SECTIONS, Ini, read_ini
from evotape.kernel.errors import SettingError
from evotape.neat.genome import DefaultGenome
from evotape.neat.species import DefaultSpeciesSet

_SECTIONS = {
    "DefaultGenome": "genome_config",
    "DefaultSpeciesSet": "species_set_config",
    "DefaultStagnation": "stagnation_config",
    "DefaultReproduction": "reproduction_config",
}


class DefaultReproduction:
    """Names the section of the file. The kernel does the breeding."""


class DefaultStagnation:
    """Names the section of the file. The kernel ends the species."""


class GenomeConfig(SimpleNamespace):
    def __getattr__(self, name: str) -> list[int]:
        """The keys follow the sizes, unless a program has set them too."""
        if name == "input_keys":
            return list(range(-1, -self.__dict__["num_inputs"] - 1, -1))
        if name == "output_keys":
            return list(range(self.__dict__["num_outputs"]))
        raise AttributeError(f"evotape's genome_config has no {name}")

    def add_activation(self, name: str, function: object) -> NoReturn:
        raise SettingError(f"functions of your own, such as {name!r}, are not supported by evotape")

    add_aggregation = add_activation


class Config:
    genome_type, reproduction_type = DefaultGenome, DefaultReproduction
    species_set_type, stagnation_type = DefaultSpeciesSet, DefaultStagnation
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
        given = genome_type, reproduction_type, species_set_type, stagnation_type
        ours = DefaultGenome, DefaultReproduction, DefaultSpeciesSet, DefaultStagnation
        for theirs, wanted in zip(given, ours, strict=True):
            if theirs is not wanted:
                name = f"{getattr(theirs, '__module__', '')}.{getattr(theirs, '__name__', theirs)}"
                raise SettingError(
                    f"{name} is not supported by evotape; give evotape.neat.{wanted.__name__} there"
                )
        self.config_information = config_information
        self._adopt(read_ini(Path(filename)))

    @classmethod
    def of(cls, ini: Ini) -> "Config":
        config = cls.__new__(cls)
        config.config_information = None
        config._adopt(ini)
        return config

    def as_ini(self) -> Ini:
        """With the values as they are now."""
        values = {
            key: getattr(self._holder(section), key)
            for section, keys in SECTIONS.items()
            for key in keys
        }
        return Ini(self._name, values, self._strays)

    def own_attributes(self) -> dict[str, Any]:
        """Those that the program hung on it."""
        ours = {*SECTIONS["NEAT"], *_SECTIONS.values(), "_name", "_strays"}
        return {name: value for name, value in vars(self).items() if name not in ours}

    def save(self, filename: str | os.PathLike[str]) -> None:
        values, lines = self.as_ini().values, []
        for section, keys in SECTIONS.items():
            texts = {k: " ".join(v) if isinstance(v := values[k], list) else v for k in keys}
            pairs = (f"{key} = {text}" for key, text in texts.items() if text is not None)
            lines += [f"[{section}]", *pairs, ""]
        Path(filename).write_text("\n".join(lines), "utf-8")

    def _holder(self, section: str) -> Any:
        return getattr(self, _SECTIONS[section]) if section in _SECTIONS else self

    def _adopt(self, ini: Ini) -> None:
        self._name, self._strays = ini.name, ini.strays
        for name in _SECTIONS.values():
            setattr(self, name, GenomeConfig() if name == "genome_config" else SimpleNamespace())
        for section, keys in SECTIONS.items():
            vars(self._holder(section)).update({key: ini.values[key] for key in keys})
